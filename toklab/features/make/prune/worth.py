"""How often each token can be expected in more text like the corpus.

A corpus uses only part of the tokens that its language needs. So each token gets its count, plus
an estimate from two things: how common the vocabulary itself takes it to be, and how much the
corpus uses tokens of its sort. English prose uses many lower-case words and few runs of brackets.
"""

import numpy as np

from toklab.features.make.prune.letters import Letters
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine

_CHARACTER_BONUS = 30  # without a character's own token, it is lost or falls apart into bytes
_FOREIGN_PENALTY = 0.01  # for a token with a character that the corpus lacks


def expected_uses(
    engine: HuggingFaceEngine, letters: Letters, wanted: np.ndarray, uses: np.ndarray | None
) -> np.ndarray:
    """For each of `letters.ids`, and 0 if not `wanted`. Without `uses`, the order decides."""
    expected = _zipf(engine, letters.ids, wanted)
    if uses is not None and expected.any():
        expected = _calibrated(expected, letters.sorts, uses * wanted)
        seen = letters.characters(uses)
        foreign = ~letters.all(seen.__contains__) & ~letters.is_single & ~letters.is_partial
        expected[foreign] *= _FOREIGN_PENALTY
        expected += uses * wanted
    if not engine.notation.byte_level and engine.model != "WordLevel":
        expected[letters.visible <= 1] *= _CHARACTER_BONUS
    return expected


def _zipf(engine: HuggingFaceEngine, ids: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Zipf's law on the vocabulary's order: by score for Unigram, and by id for the others."""
    places = np.flatnonzero(wanted)
    keys = -engine.arrays.scores[ids[places]] if engine.model == "Unigram" else ids[places]
    prior = np.zeros(len(ids))
    prior[places[np.argsort(keys, kind="stable")]] = 1 / (np.arange(len(places)) + 100)
    return prior


def _calibrated(prior: np.ndarray, sorts: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """The chance that each token occurs in as much text again, given how many of its sort did."""
    rate = prior * max(uses.sum(), 1) / prior.sum()
    chance = rate / (1 + rate)
    occurred, predicted = 0.01 + np.bincount(sorts, uses > 0), 1 + np.bincount(sorts, chance)
    return chance * (occurred / predicted)[sorts]
