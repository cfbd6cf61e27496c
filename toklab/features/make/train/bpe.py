"""Train a BPE model: by frequency or for parity, and then perhaps across spaces."""

from collections.abc import Mapping
from dataclasses import replace

from tokenizers import models, pre_tokenizers

from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.core.progress import Advance
from toklab.corpus.training.passages import TrainingText
from toklab.features.make.train.growing import WordsByLanguage, grow
from toklab.features.make.train.recipes import Recipe
from toklab.features.make.train.trainers import BYTE_TOKENS, assembled
from toklab.features.make.train.weights import weighted
from toklab.features.make.train.words import Words
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.vocabulary import Draft

SUPERWORD_SAMPLE_MB = 20  # the second stage holds whole lines in memory
_MOST_WORDS = 4  # in a superword token, as in SuperBPE (Liu et al. 2025)


def alphabet(recipe: Recipe) -> list[str]:
    """With byte fallback, every other character has to earn its place as a merge does."""
    if recipe.pipeline.byte_fallback:
        return [*BYTE_TOKENS, "▁"]
    return sorted(pre_tokenizers.ByteLevel.alphabet())


def fit(recipe: Recipe, words: Words, size: int, advance: Advance) -> HuggingFaceEngine:
    start = list(dict.fromkeys([*recipe.special_tokens, *alphabet(recipe)]))
    subwords = max(size - round(recipe.superwords * size), len(start))
    vocab = {token: token_id for token_id, token in enumerate(start)}
    model = models.BPE(vocab, [], byte_fallback=recipe.pipeline.byte_fallback)
    engine = assembled(model, recipe.pipeline, recipe.special_tokens)
    engine = _grown(engine, recipe, words, subwords, advance)
    if not recipe.superwords:
        return engine
    pipeline = replace(recipe.pipeline, across_words=True)
    lines = Words(words.text.sampled(SUPERWORD_SAMPLE_MB), pipeline)
    engine = assembled(engine.backend.model, pipeline, recipe.special_tokens)
    return _grown(engine, recipe, lines, size, advance)


def _grown(
    engine: HuggingFaceEngine, recipe: Recipe, words: Words, size: int, advance: Advance
) -> HuggingFaceEngine:
    draft = Draft(engine)
    languages = _languages(words) if recipe.parity else {"": _together(recipe, words)}
    grow(
        draft,
        languages,
        size - engine.size,
        recipe.min_frequency,
        advance,
        costs=_cost_words(recipe, words),
        most_words=_MOST_WORDS if words.pipeline.across_words else None,
    )
    return draft.engine()


def _together(recipe: Recipe, words: Words) -> Mapping[str, int]:
    return weighted(words.counts(), recipe.weights, words.text.group_bytes)


def _languages(words: Words) -> WordsByLanguage:
    counts = words.counts()
    if len(counts) < 2:
        raise ToklabError(
            f"Parity is between languages, and {words.text.corpus.name} has only the group "
            f"{next(iter(counts))}. Give a file for each language. Or name the language's "
            "column with ",
            Option("group_column"),
            ".",
        )
    return counts


def _cost_words(recipe: Recipe, words: Words) -> WordsByLanguage | None:
    """The translations on which each language's cost is counted, if they are another corpus."""
    if recipe.parity_corpus is None:
        return None
    text = TrainingText(recipe.parity_corpus, recipe.special_tokens, by_group=True)
    costs = Words(text, words.pipeline).counts()
    if lacking := [group for group in words.counts() if group not in costs]:
        raise ToklabError(
            Option("parity_corpus"),
            f" has no group {lacking[0]!r}, so that language's cost is unknown. It has: "
            f"{', '.join(costs)}. Give the groups of both corpora the same names.",
        )
    return {group: costs[group] for group in words.counts()}
