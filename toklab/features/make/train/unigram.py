"""Train a Unigram model with the library's trainer, repeatably and within its size."""

import json
from collections import Counter
from collections.abc import Mapping

import tokenizers
from tokenizers import models, trainers

from toklab.features.make.train.recipes import Recipe
from toklab.features.make.train.trainers import BYTE_TOKENS, train_on_counts

Piece = tuple[str, float]

LONGEST_WORD = 500  # characters; the trainer's time grows with the square of a word's length
_ALWAYS = ["\n", "\t"]  # rows of a table may hold neither, and real text does
_FILLER_STEP = 0.0001


def alphabet(recipe: Recipe, counts: Mapping[str, int]) -> list[str]:
    return [*_byte_tokens(recipe), *set("".join([*_ALWAYS, *counts]))]


def fit(recipe: Recipe, counts: Mapping[str, int], size: int) -> models.Model:
    special, fallback = list(recipe.special_tokens), _byte_tokens(recipe)
    trainer = trainers.UnigramTrainer(
        vocab_size=size - len(fallback),
        special_tokens=special,
        unk_token=recipe.unknown,
        initial_alphabet=_ALWAYS,
        show_progress=False,
    )
    backend = tokenizers.Tokenizer(models.Unigram())
    train_on_counts(backend, trainer, _shortened(counts))
    trained = json.loads(backend.to_str())["model"]
    learnt = [(text, score) for text, score in trained["vocab"][len(special) :]]
    learnt = _repeatable([piece for piece in learnt if piece[0] not in fallback])
    learnt = _within(learnt, size - len(special) - len(fallback))
    # The six characters of the text `<0x41>` must together score better than that byte.
    byte_score = 7 * learnt[-1][1]
    pieces = [(token, 0.0) for token in special] + [(token, byte_score) for token in fallback]
    return models.Unigram(pieces + learnt, trained["unk_id"], byte_fallback=bool(fallback))


def _byte_tokens(recipe: Recipe) -> tuple[str, ...]:
    return BYTE_TOKENS if recipe.pipeline.byte_fallback else ()


def _shortened(counts: Mapping[str, int]) -> Counter[str]:
    parts: Counter[str] = Counter()
    for word, count in counts.items():
        for at in range(0, len(word), LONGEST_WORD):
            parts[word[at : at + LONGEST_WORD]] += count
    return parts


def _repeatable(pieces: list[Piece]) -> list[Piece]:
    """The pieces, likeliest first, without what differs from run to run.

    The trainer sums in threads, and scores the characters that it pruned a step apart from the
    lowest score upward, in hash order.
    """
    lowest = min(score for _, score in pieces)
    settled = []
    for text, score in pieces:
        steps = (score - lowest) / _FILLER_STEP
        is_filler = len(text) == 1 and abs(steps - round(steps)) < 1e-5
        settled.append((text, round(lowest if is_filler else score, 6)))
    return sorted(settled, key=lambda piece: (-piece[1], piece[0]))


def _within(pieces: list[Piece], size: int) -> list[Piece]:
    """The trainer overshoots when the characters nearly fill the vocabulary."""
    least_likely = [text for text, _ in reversed(pieces) if len(text) > 1]
    dropped = set(least_likely[: max(len(pieces) - size, 0)])
    return [piece for piece in pieces if piece[0] not in dropped]
