"""The counters and ids of pieces that have been measured, by piece number."""

from collections.abc import Iterator

import numpy as np

from toklab.counting.job import Job
from toklab.counting.measuring import Measured
from toklab.counting.tally import Uses, count_uses
from toklab.metrics.arrays import ranges

_USUAL_TOKENS = 8  # in a piece, for a generous first guess at the room for ids


def as_rows(counters: list[np.ndarray]) -> np.ndarray:
    """From rows of counters to a row for each piece, in half the memory unless one is very long."""
    wide = np.concatenate(counters)
    narrow = wide.astype(np.uint16)
    return (narrow if np.array_equal(narrow, wide) else wide).T.copy()


class _Growing:
    """An array that grows along its first axis. Room that is never used takes no memory.

    Its type widens if it is given wider elements.
    """

    def __init__(self, room: int, *columns: int, dtype: type = np.int32) -> None:
        self._buffer: np.ndarray = np.empty((room, *columns), dtype)
        self.values = self._buffer[:0]

    def extend(self, more: np.ndarray) -> None:
        used = len(self.values)
        size, dtype = used + len(more), np.promote_types(self._buffer.dtype, more.dtype)
        if size > len(self._buffer) or dtype != self._buffer.dtype:
            self._buffer = np.empty((max(2 * size, len(self._buffer)), *more.shape[1:]), dtype)
            self._buffer[:used] = self.values
        self._buffer[used:size] = more
        self.values = self._buffer[:size]


class CachedIds:
    def __init__(self, pieces: int) -> None:
        self.ids, self.offsets = _Growing(_USUAL_TOKENS * pieces), _Growing(pieces)
        self.offsets.extend(np.zeros(1, np.int32))

    def extend(self, measured: Measured) -> None:
        self.offsets.extend(len(self.ids.values) + measured.offsets[1:].astype(np.int32))
        self.ids.extend(measured.ids)

    def of(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ids of these pieces, one piece after another, and how many each has."""
        starts = self.offsets.values[numbers]
        lengths = self.offsets.values[numbers + 1] - starts
        return self.ids.values[ranges(starts, lengths)], lengths


class PieceCache:
    """A row for each piece: the text's own counters, then those of each of some tokenizers."""

    def __init__(self, job: Job, tokenizers: list[int], room: int) -> None:
        self._job = job
        self._ids = {index: CachedIds(room) for index in tokenizers}
        self._text_width, self._token_width = len(job.text_counters), len(job.token_counters)
        width = self._text_width + self._token_width * len(tokenizers)
        self._rows = _Growing(room, width, dtype=np.uint16)
        self._occurrences: dict[str, list[np.ndarray]] = {}
        self.noted = 0

    def extend(self, rows: np.ndarray, measured: dict[int, Measured]) -> None:
        """Add the next pieces. A tokenizer that has failed is not in `measured`."""
        self._rows.extend(rows)
        for index, found in measured.items():
            self._ids[index].extend(found)

    def sums(
        self, numbers: np.ndarray, firsts: np.ndarray
    ) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """For texts whose pieces start at `firsts`: the text's counters, and each tokenizer's."""
        sums = self._sum_rows(numbers, firsts).T
        by_tokenizer = np.split(sums[self._text_width :], len(self._ids))
        return sums[: self._text_width], dict(zip(self._ids, by_tokenizer, strict=True))

    def ids(self, tokenizer: int, numbers: np.ndarray) -> np.ndarray:
        return self._ids[tokenizer].of(numbers)[0]

    def note(self, group: str, numbers: np.ndarray) -> None:
        """Note that these pieces occur in `group`, for `take_uses`."""
        self._occurrences.setdefault(group, []).append(numbers)
        self.noted += len(numbers)

    def take_uses(self, tokenizers: list[int]) -> Iterator[tuple[str, int, Uses]]:
        """Each group, tokenizer and its id counts in the pieces that were noted since last time."""
        occurrences, self._occurrences, self.noted = self._occurrences, {}, 0
        for group, parts in occurrences.items():
            pieces = count_uses(np.concatenate(parts))
            for index in tokenizers:
                yield group, index, self._uses(index, pieces)

    def _sum_rows(self, numbers: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        rows = self._rows.values[numbers[: firsts[-1]]]
        return np.add.reduceat(rows, firsts[:-1], dtype=np.int64)

    def _uses(self, tokenizer: int, pieces: Uses) -> Uses:
        """How often each id occurs, given how often each piece does."""
        ids, lengths = self._ids[tokenizer].of(pieces.ids)
        return count_uses(ids, np.repeat(pieces.counts.astype(float), lengths))
