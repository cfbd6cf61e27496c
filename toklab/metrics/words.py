"""Find the words of many texts at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from toklab.metrics.arrays import ByCharacter, is_visible, offsets_of, text_of

RULES = ("icu", "whitespace")


class Words(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    offsets: np.ndarray  # where each text's words start among them, and where the last ones end


def icu_words(points: np.ndarray, offsets: np.ndarray) -> Words:
    """ICU's segments that hold a letter or a number."""
    lines = _as_lines(points, offsets)
    ends = icu_segment_ends(lines)
    seen = np.cumsum(_IS_LETTER_OR_NUMBER(lines), dtype=np.int32)[ends - 1]
    words = np.flatnonzero(np.diff(seen, prepend=0))
    return _in_texts(np.concatenate(([0], ends))[words], ends[words], offsets)


def whitespace_words(points: np.ndarray, offsets: np.ndarray) -> Words:
    edges = np.flatnonzero(np.diff(is_visible(_as_lines(points, offsets)), prepend=False))
    return _in_texts(edges[::2], edges[1::2], offsets)


def _as_lines(points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A line feed after each text keeps both rules from joining two texts."""
    return np.insert(points, offsets[1:], ord("\n"))


def _in_texts(starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray) -> Words:
    """Words that were found in the lines, at their places in the texts."""
    firsts = np.searchsorted(starts, offsets + np.arange(len(offsets)))
    inserted = np.repeat(np.arange(len(offsets) - 1), np.diff(firsts))
    return Words(starts - inserted, ends - inserted, firsts)


def word_breaks(text: str) -> np.ndarray:
    """Where each of ICU's segments ends, in UTF-16 units."""
    from icu4py.breakers import WordBreaker

    # A loop in C would keep the interpreter's lock from the other threads until it ended.
    return np.fromiter((end for _, end in WordBreaker(text, "en").segments()), np.int64)


def icu_segment_ends(
    points: np.ndarray, find: Callable[[str], np.ndarray] = word_breaks
) -> np.ndarray:
    ends = find(text_of(points))
    if (astral := points > 0xFFFF).any():
        ends = np.searchsorted(offsets_of(astral + 1), ends)
    return ends


def are_letters_or_numbers(characters: str) -> list[bool]:
    import regex

    found = set(regex.findall(r"[\p{L}\p{N}]", characters))
    return [character in found for character in characters]


_IS_LETTER_OR_NUMBER = ByCharacter(are_letters_or_numbers)
