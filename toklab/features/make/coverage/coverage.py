"""How much held-out text a vocabulary covers at each size: a sweep of one design."""

from collections.abc import Iterable
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.progress import Progress, tracking
from toklab.corpus import CorpusSource
from toklab.corpus.training.arguments import check_sizes
from toklab.corpus.training.holdout import Split, hold_out, rereadable
from toklab.corpus.training.passages import TrainingText
from toklab.counting.totals import count_corpus
from toklab.features.make.coverage.result import Coverage, Point
from toklab.features.make.sweep.candidates import train_candidates
from toklab.features.make.train.recipes import Recipe, make_recipe
from toklab.features.make.train.words import Words
from toklab.tokenizer.formats.huggingface.vocabulary import as_hugging_face
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.presets import Tokens
from toklab.tokenizer.tokenizer import Tokenizer

_LARGEST = 128_000
_METRICS = ("lost_share", "fertility", "bytes_per_token")


def coverage(
    corpus: CorpusSource,
    *,
    model: str = "wordlevel",
    sizes: Iterable[int] | None = None,
    held_out: CorpusSource | None = None,
    min_frequency: int = 2,
    special_tokens: Tokens | None = None,
    words: str = "whitespace",
    progress: Progress = True,
    **options: Any,
) -> Coverage:
    """Train one design at several sizes, and give the share of unseen words that each holds whole.

    Args:
        corpus: The text to learn from.
        model: As in `train`.
        sizes: By default doublings up to 128,000, or up to what the corpus yields.
        held_out: The text to measure on, less any that `corpus` holds. By default a tenth of
            `corpus` is set aside.
        min_frequency: As in `train`.
        special_tokens: As in `train`.
        words: As in `train`.
        progress: True for a bar, False for none, or a callback that may raise to cancel.
        options: The other options of `train`.
    """
    recipe = make_recipe(model, min_frequency, special_tokens, words, **options)
    wanted = check_sizes([_LARGEST] if sizes is None else sizes)
    with rereadable(recipe.read(corpus), held_out) as (source, given):
        with tracking(progress, "Reading") as advance:
            split = hold_out(source, given, advance)
        return measure_sizes(recipe, split, wanted, progress, add_smaller=sizes is None)[0]


def measure_sizes(
    recipe: Recipe, split: Split, sizes: list[int], progress: Progress, *, add_smaller: bool
) -> tuple[Coverage, list[Tokenizer]]:
    """The curve, and its tokenizers from the smallest. `add_smaller` adds some round sizes."""
    candidates, _ = train_candidates(
        {recipe.model: recipe},
        sizes,
        split.train,
        progress,
        every_size=True,
        add_smaller=add_smaller,
    )
    tokenizers = [candidate.tokenizer for candidate in candidates]
    totals = count_corpus(tokenizers, split.test, metrics=_METRICS, progress=progress)
    for index, message in totals.failures.items():
        raise ToklabError(f"The vocabulary {tokenizers[index].name} failed: ", message)

    held_out = TrainingText(split.test, recipe.special_tokens)
    [counts] = Words(held_out, recipe.pipeline).counts().values()
    total = sum(counts.values())
    points = []
    for index, tok in enumerate(tokenizers):
        id_of = as_hugging_face(engine_of(tok)).token_id
        known = sum(count for word, count in counts.items() if id_of(word) is not None)
        figures = {name: totals.value(name, index) for name in _METRICS}
        points.append(Point(tok.vocab_size, known / total, **figures))
    exhausted = tokenizers[-1].vocab_size < max(sizes)
    return Coverage(recipe.label, split.description, total, tuple(points), exhausted), tokenizers
