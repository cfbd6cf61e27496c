"""The substrings of some words that Unigram training starts from, and where each occurs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from toklab.counting.learning.words import CountedWords, check_places
from toklab.metrics.arrays import CODE_POINTS, offsets_of, ranges, text_of

LONGEST_PIECE = 16  # characters, as in SentencePiece
_LEAST_COUNT = 2
_END = -1  # stands after each word, and has a place of its own


class Substrings(NamedTuple):
    """Characters come first. A place counts the characters before it, and one for each word."""

    spellings: list[str]
    lengths: np.ndarray
    counts: np.ndarray
    examples: np.ndarray  # a place at which each starts
    starts: np.ndarray  # of every occurrence, ascending
    pieces: np.ndarray  # which substring occurs there


class _OfOneLength(NamedTuple):
    counts: np.ndarray
    prefixes: np.ndarray  # which of those that are one character shorter each starts with
    places: np.ndarray  # where each occurs, one substring after another
    offsets: np.ndarray  # where each one's places start


def frequent_substrings(words: CountedWords, most: int) -> Substrings:
    """Every character, and the `most` longer substrings that cover the most text."""
    text = np.insert(words.points, words.offsets[1:], _END)
    check_places(len(text), 2**31 - 1)
    found = list(_by_length(text, np.repeat(words.counts, np.diff(words.offsets) + 1)))
    sizes = [len(each.counts) for each in found]
    counts = np.concatenate([each.counts for each in found])
    lengths = np.repeat(np.arange(1, LONGEST_PIECE + 1), sizes)
    is_useful = np.concatenate(list(map(_stands_alone, found, [*found[1:], None])))
    longer = np.flatnonzero(is_useful & (lengths > 1))
    best = longer[np.argsort(-(counts * lengths)[longer], kind="stable")[:most]]
    chosen = np.concatenate([np.arange(sizes[0]), np.sort(best)])

    occurrences, examples = [], []
    for length, first in enumerate(offsets_of(sizes)[:-1], 1):
        _, _, places, offsets = found.pop(0)
        pieces = np.flatnonzero(lengths[chosen] == length)
        firsts, times = offsets[chosen[pieces] - first], np.diff(offsets)[chosen[pieces] - first]
        starts = places[ranges(firsts, times)].astype(np.int64)
        occurrences.append(starts << 32 | np.repeat(pieces, times))
        examples.append(places[firsts])
    packed, example = np.concatenate(occurrences), np.concatenate(examples)
    occurrences.clear()
    packed.sort()

    letters, ends = text_of(np.maximum(text, 0)), example + lengths[chosen]
    spellings = list(map(letters.__getitem__, map(slice, example.tolist(), ends.tolist())))
    starts, pieces = (packed >> 32).astype(np.int32), packed.astype(np.int32)
    return Substrings(spellings, lengths[chosen], counts[chosen], example, starts, pieces)


def _stands_alone(some: _OfOneLength, longer: _OfOneLength | None) -> np.ndarray:
    """False for one that the same character always follows, since the longer one serves better."""
    flags = np.ones(len(some.counts), bool)
    if longer is not None:
        flags[longer.prefixes[longer.counts == some.counts[longer.prefixes]]] = False
    return flags


def _by_length(text: np.ndarray, weights: np.ndarray) -> Iterator[_OfOneLength]:
    """The characters, and then each time the frequent substrings that are one character longer."""
    places = np.arange(len(text), dtype=np.int32)
    offsets = np.array([0, len(text)])
    for length in range(LONGEST_PIECE):
        following = text[places + length]
        keys = np.repeat(np.arange(len(offsets) - 1) * CODE_POINTS, np.diff(offsets)) + following
        order = np.flatnonzero(following != _END)
        order = order[np.argsort(keys[order])]
        places, keys = places[order], keys[order]
        offsets = np.append(np.flatnonzero(np.diff(keys, prepend=-1)), len(keys))
        counts, times = np.diff(offsets_of(weights[places])[offsets]), np.diff(offsets)
        frequent = counts >= (_LEAST_COUNT if length else 0)
        prefixes = keys[offsets[:-1][frequent]] // CODE_POINTS
        places, offsets = places[np.repeat(frequent, times)], offsets_of(times[frequent])
        yield _OfOneLength(counts[frequent], prefixes, places, offsets)
