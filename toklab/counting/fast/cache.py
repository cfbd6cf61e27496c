"""The counters and ids of pieces that have been measured, by piece number."""

from collections.abc import Callable, Iterator

import numpy as np

from toklab.counting.job import Job
from toklab.counting.measuring import Measured
from toklab.counting.tally import Uses, add_uses, count_uses
from toklab.metrics.arrays import ranges

SumRows = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From a table, piece numbers and where each text starts among them, to each text's sum of rows."""

_PIECES_AT_ONCE = 50_000  # bounds the working memory of counting ids
_USUAL_TOKENS = 8  # in a piece, for a generous first guess at the room for ids


class _Growing:
    """An array that grows along its first axis. Room that is never used takes no memory."""

    def __init__(self, room: int, *columns: int) -> None:
        self._buffer = np.empty((room, *columns), np.int32)
        self.values = self._buffer[:0]

    def extend(self, more: np.ndarray) -> None:
        used = len(self.values)
        size = used + len(more)
        if size > len(self._buffer):
            self._buffer = np.empty((2 * size, *more.shape[1:]), np.int32)
            self._buffer[:used] = self.values
        self._buffer[used:size] = more
        self.values = self._buffer[:size]


class _CachedIds:
    def __init__(self, pieces: int) -> None:
        self._ids, self._offsets = _Growing(_USUAL_TOKENS * pieces), _Growing(pieces)
        self._offsets.extend(np.zeros(1, np.int32))

    def extend(self, measured: Measured) -> None:
        self._offsets.extend(len(self._ids.values) + measured.offsets[1:])
        self._ids.extend(measured.ids)

    def of(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The ids of these pieces, one piece after another, and how many each has."""
        starts = self._offsets.values[numbers]
        lengths = self._offsets.values[numbers + 1] - starts
        return self._ids.values[ranges(starts, lengths)], lengths

    def uses(self, pieces: Uses) -> Uses:
        """How often each id occurs, given how often each piece does."""
        parts = []
        for first in range(0, len(pieces.ids), _PIECES_AT_ONCE):
            some = slice(first, first + _PIECES_AT_ONCE)
            ids, lengths = self.of(pieces.ids[some])
            parts.append(count_uses(ids, np.repeat(pieces.counts[some].astype(float), lengths)))
        return add_uses(*parts)


class PieceCache:
    """A row for each piece: the text's own counters, then those of each of some tokenizers."""

    def __init__(
        self, job: Job, tokenizers: list[int], room: int, sum_rows: SumRows | None = None
    ) -> None:
        self._job, self._sum_rows = job, sum_rows or _sum_rows
        self._ids = {index: _CachedIds(room) for index in tokenizers}
        self._text_width, self._token_width = len(job.text_counters), len(job.token_counters)
        self._rows = _Growing(room, self._text_width + self._token_width * len(tokenizers))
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
        sums = self._sum_rows(self._rows.values, numbers, firsts).T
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
                yield group, index, self._ids[index].uses(pieces)


def _sum_rows(table: np.ndarray, numbers: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    return np.add.reduceat(table[numbers[: firsts[-1]]], firsts[:-1])
