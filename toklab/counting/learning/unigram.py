"""Learn a Unigram vocabulary (Kudo 2018).

It starts from many substrings. Each round estimates their probabilities by expectation
maximisation, and drops the quarter without which the words would lose the least likelihood.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from toklab.core.progress import Advance
from toklab.counting.learning.lattice import LEAST_PROBABILITY, LONGEST_WORD, SCALE, Lattice
from toklab.counting.learning.substrings import LONGEST_PIECE, Substrings, frequent_substrings
from toklab.counting.learning.words import CountedWords
from toklab.metrics.arrays import offsets_of, ranges

Block = tuple[Lattice, np.ndarray]
"""The lattice of some words, and their counts."""

_CANDIDATES_A_PIECE = 12  # with fewer, the pieces are a little longer and follow morphemes less
_KEPT_A_ROUND = 0.75
_STEPS_A_ROUND = 2
_PRIOR = 0.5  # uses taken from each piece, so that rare ones die out: exp(digamma(n)) ≈ n - 0.5
_BLOCK = 100_000  # nodes; a lattice of this size stays in the processor's cache


def learn_unigram(counts: Mapping[str, int], size: int, advance: Advance) -> dict[str, float]:
    """Every character, and longer pieces up to `size` in all, with their log probabilities."""
    advance(0, size)
    in_order = {word: counts[word] for word in sorted(counts)}  # so that sums round alike
    words = _in_parts(CountedWords.of(in_order))
    found = frequent_substrings(words, _CANDIDATES_A_PIECE * size)
    blocks, alternatives = list(_blocks(words, found)), list(_alternatives(found))
    spellings, lengths, uses = found.spellings, found.lengths, found.counts * found.lengths
    del found  # the blocks hold its occurrences now
    is_character, scales = lengths == 1, SCALE**lengths
    size, kept = max(size, int(is_character.sum())), np.ones(len(lengths), bool)
    while True:
        uses = _estimated(blocks, uses, scales, spared=is_character)
        weights, used = _probabilities(uses) * scales, np.flatnonzero((uses > 0) & ~is_character)
        without = np.concatenate([lattice.totals(weights) for lattice in alternatives])
        losses = uses[used] * np.log1p(weights[used] / without[used])

        before, kept = int(kept.sum()), is_character.copy()
        room = max(size, int(_KEPT_A_ROUND * before)) - kept.sum()
        kept[used[np.argsort(-losses, kind="stable")[:room]]] = True
        uses *= kept
        for lattice in (*alternatives, *(lattice for lattice, _ in blocks)):
            lattice.keep(kept)
        advance(size * size // max(size, before), size)
        if kept.sum() in (size, before):
            break
    probabilities = _probabilities(_estimated(blocks, uses, scales, spared=kept))
    return {spellings[i]: math.log(probabilities[i]) for i in np.flatnonzero(kept)}


def _estimated(
    blocks: list[Block], uses: np.ndarray, scales: np.ndarray, spared: np.ndarray
) -> np.ndarray:
    """Each piece's uses, estimated anew. A rare one's fall to zero, unless it is `spared`."""
    for _ in range(_STEPS_A_ROUND):
        expected = _expected_uses(blocks, _probabilities(uses) * scales)
        uses = np.maximum(expected - _PRIOR, _PRIOR * spared)
    return uses


def _probabilities(uses: np.ndarray) -> np.ndarray:
    return np.maximum(uses / uses.sum(), LEAST_PROBABILITY)


def _expected_uses(blocks: list[Block], weights: np.ndarray) -> np.ndarray:
    uses = np.zeros(len(weights))
    for lattice, counts in blocks:
        lattice.add_uses(weights, counts, uses)
    return uses


def _in_parts(words: CountedWords) -> CountedWords:
    """A word that is too long for a lattice is learnt as several."""
    parts = -(-np.diff(words.offsets) // LONGEST_WORD)
    within = LONGEST_WORD * ranges(np.zeros_like(parts), parts)
    offsets = np.append(np.repeat(words.offsets[:-1], parts) + within, len(words.points))
    return CountedWords(words.points, offsets, np.repeat(words.counts, parts))


def _blocks(words: CountedWords, found: Substrings) -> Iterator[Block]:
    lengths = np.diff(words.offsets)
    nodes = offsets_of(lengths + 1).astype(np.int32)
    cuts = np.searchsorted(nodes, np.arange(0, nodes[-1], _BLOCK))
    for first, last in pairwise(sorted({*cuts.tolist(), len(words)})):
        edges = slice(*np.searchsorted(found.starts, nodes[[first, last]]))
        starts, pieces = found.starts[edges] - nodes[first], found.pieces[edges]
        lattice = Lattice(lengths[first:last], starts, starts + found.lengths[pieces], pieces)
        yield lattice, words.counts[first:last]


def _alternatives(found: Substrings) -> Iterator[Lattice]:
    """The pieces as words, some at a time, each with the ways to spell it from the others."""
    every, at_once = np.arange(len(found.lengths)), _BLOCK // LONGEST_PIECE
    for some in np.split(every, every[at_once::at_once]):
        places, lengths = found.examples[some], found.lengths[some]
        limits = (places + lengths).astype(np.int32)
        firsts = np.searchsorted(found.starts, places)
        times = np.searchsorted(found.starts, limits) - firsts
        edges, owners = ranges(firsts, times), np.repeat(np.arange(len(some)), times)
        starts, pieces = found.starts[edges], found.pieces[edges]
        ends = starts + found.lengths[pieces]
        inside = (ends <= limits[owners]) & (pieces != some[owners])
        shifts = (offsets_of(lengths + 1)[:-1] - places)[owners[inside]]
        yield Lattice(lengths, starts[inside] + shifts, ends[inside] + shifts, pieces[inside])
