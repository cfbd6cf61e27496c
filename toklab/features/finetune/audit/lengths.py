"""How long the rows are, and what each maximum length would cost."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from toklab.features.finetune.audit.encoding import Encoded
from toklab.features.finetune.audit.result import Bin, LengthCost

CANDIDATES = tuple(size * 2**power for power in range(6, 21) for size in (2, 3))  # 128, 192, 256…
TOLERATED_LOSS = 0.01  # of the rows, and of the trained tokens
_BINS = 24
_SHOWN = 8


class TruncationTally:
    """Counts, a row at a time, what each candidate length would cut."""

    def __init__(self, side: str, extra: Sequence[int | None]) -> None:
        self._side = side
        self._extra = set(filter(None, extra))
        self._lengths = sorted({*CANDIDATES, *self._extra})
        self._cut: Counter[int] = Counter()
        self._emptied: Counter[int] = Counter()
        self._lost: Counter[int] = Counter()
        self._rows = self._trained = 0

    def add(self, sequences: Sequence[Encoded], length: int, trained: int) -> None:
        self._rows += 1
        self._trained += trained
        for candidate in self._lengths:
            if candidate >= length:
                break
            kept = sum(sequence.trained_within(candidate, self._side) for sequence in sequences)
            self._cut[candidate] += 1
            self._emptied[candidate] += trained > 0 and kept == 0
            self._lost[candidate] += trained - kept

    def recommended(self, limit: int | None) -> int | None:
        """The shortest that loses next to nothing, or else the model's `limit`."""
        if not self._rows:
            return None
        for length in self._lengths:
            few_rows = self._cut[length] <= TOLERATED_LOSS * self._rows
            few_tokens = self._lost[length] <= TOLERATED_LOSS * self._trained
            if length == limit or (few_rows and few_tokens and length in CANDIDATES):
                return length
        return self._lengths[-1]

    def costs(self, recommended: int | None) -> tuple[LengthCost, ...]:
        """The candidates up to the first that cuts nothing, and those that the caller named."""
        if recommended is None:
            return ()
        cutting = [length for length in self._lengths if self._cut[length]]
        whole = self._lengths[len(cutting) : len(cutting) + 1]
        shorter = [length for length in cutting if length <= recommended][-_SHOWN // 2 - 1 :]
        longer = [length for length in cutting if length > recommended][: _SHOWN // 2 - 1]
        named = [length for length in self._extra if self._cut[length]]
        return tuple(
            LengthCost(length, self._cut[length], self._emptied[length], self._lost[length])
            for length in sorted({*shorter, recommended, *longer, *whole, *named})
        )


def quantiles(lengths: np.ndarray) -> dict[str, int]:
    marks = {"min": 0, "median": 0.5, "p90": 0.9, "p99": 0.99, "max": 1} if len(lengths) else {}
    return {key: int(np.quantile(lengths, q, method="inverted_cdf")) for key, q in marks.items()}


def histogram(lengths: np.ndarray, max_length: int | None) -> tuple[Bin, ...]:
    """Bins of equal width, none across `max_length`. Far outliers share the last one."""
    if not len(lengths):
        return ()
    low, high = int(lengths.min()), int(lengths.max())
    reach = min(high, 2 * int(np.quantile(lengths, 0.99)) + 1)
    width = -(-(reach - low + 1) // _BINS)
    anchor = max_length if max_length is not None and low <= max_length < high else low - 1
    edges = {edge for edge in range(anchor % width, reach, width) if edge >= low}
    edges = {low - 1, anchor, high, *edges}
    bounds = sorted(edges)
    counts = np.bincount(np.searchsorted(bounds, lengths) - 1, minlength=len(bounds) - 1)
    return tuple(Bin(bounds[at] + 1, bounds[at + 1], int(rows)) for at, rows in enumerate(counts))
