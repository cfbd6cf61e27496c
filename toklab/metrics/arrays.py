"""NumPy idioms for text as code points, and for runs of values laid end to end."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

CODE_POINTS = 0x110000

_LONGEST_STRING = 2**29 - 1  # that NumPy holds


def points_of(text: str) -> np.ndarray:
    if len(text) > _LONGEST_STRING:
        return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
    return np.array([text]).view(np.int32)[: len(text)]


def text_of(points: np.ndarray) -> str:
    return str(np.ascontiguousarray(points, np.int32).data, "utf-32-le", "surrogatepass")


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of some consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def sums(flags: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """How many of `flags` are set in each run; runs may be empty."""
    if not flags.any():
        return np.zeros(len(offsets) - 1, np.int32)
    running = np.zeros(len(flags) + 1, np.int32)
    np.cumsum(flags, dtype=np.int32, out=running[1:])
    return np.diff(running.take(offsets))


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices of each run, one run after another."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


class ByCharacter:
    """A small number for each code point of an array. `ask` hears of each character only once."""

    def __init__(self, ask: Callable[[str], Iterable[int]]) -> None:
        self._ask, self._table = ask, np.full(CODE_POINTS, -1, np.int8)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        answers = self._look_up(points)
        if answers.min(initial=0) < 0:
            places = np.flatnonzero(answers < 0)
            new = distinct(points[places])
            self._table[new] = list(self._ask(text_of(new)))
            answers[places] = self._table[points[places]]
        return answers

    def _look_up(self, points: np.ndarray) -> np.ndarray:
        return self._table.take(points)


def distinct(numbers: np.ndarray) -> np.ndarray:
    """The same as `np.unique` for numbers from 0 up, and several times faster."""
    seen = np.zeros(numbers.max(initial=0) + 1, bool)
    seen[numbers] = True
    return np.flatnonzero(seen)


def is_visible(points: np.ndarray) -> np.ndarray:
    """Which code points are not whitespace."""
    return _visible().take(points)


@cache
def _visible() -> np.ndarray:
    table = np.ones(CODE_POINTS, bool)
    table[[point for point in range(0x3001) if chr(point).isspace()]] = False
    return table
