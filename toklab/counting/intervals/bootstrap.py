"""Paired Poisson bootstrap: every tokenizer, and every aligned group, gets the same weights.

It is written by hand because a document's weights must follow from the seed and its position
alone, whichever batch, thread or machine counted it.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np
import xxhash

from toklab.counting.intervals import student
from toklab.counting.tally import SLOTS

REPLICATES = 1000


class Bootstrap:
    def __init__(self, seed: int, parallel: bool) -> None:
        self._seed, self._parallel = seed, parallel
        self._weights = np.empty((SLOTS, REPLICATES), np.uint8)
        self._drawn = np.zeros(SLOTS, bool)

    def replicates(self, group: str | None, slots: np.ndarray) -> np.ndarray:
        """The totals of each column of `slots` under each of the replicates' weights."""
        # Groups that are not aligned start at different rows, so their weights are unrelated.
        first = 0 if self._parallel or group is None else self._hash(group) % SLOTS
        rows = (first + np.arange(len(slots))) % SLOTS
        self._draw(rows[~self._drawn[rows]])
        # Sums of whole numbers are exact in floating point, in whatever order they are taken.
        return slots.T.astype(float) @ self._weights[rows].astype(float)

    def _hash(self, text: str) -> int:
        return xxhash.xxh3_64_intdigest(f"{self._seed}:{text}".encode())

    def _draw(self, rows: np.ndarray) -> None:
        """SplitMix64 of the seed, the row and the replicate; each hash gives four weights."""
        width = REPLICATES // 4
        keys = (rows[:, None] * width + np.arange(width)).astype(np.uint64)
        state = keys * np.uint64(0x9E3779B97F4A7C15) + np.uint64(self._hash(""))
        for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            state = (state ^ (state >> np.uint64(shift))) * np.uint64(multiplier)
        state ^= state >> np.uint64(31)
        self._weights[rows] = _poisson()[state.astype("<u8").view("<u2")]
        self._drawn[rows] = True


@cache
def _poisson() -> np.ndarray:
    """The quantiles of a Poisson distribution of mean 1, for each 16-bit number."""
    cumulative = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(12)])
    return np.searchsorted(cumulative, (np.arange(2**16) + 0.5) / 2**16).astype(np.uint8)


def effective_documents(sizes: np.ndarray) -> int:
    """Kish's effective sample size, from the replicates of a total such as the tokens.

    It is the number of documents if all are equally long, and fewer if a few long ones dominate.
    """
    variance = float(np.var(sizes))
    effective = float(np.mean(sizes)) ** 2 / variance if variance else 0
    return min(max(round(effective), 2), SLOTS)


def interval(
    replicates: np.ndarray | float, documents: int = SLOTS
) -> tuple[float | None, float | None]:
    """A 95% interval from a figure's replicates, among those in which it is defined.

    Their central 95% is too narrow for few `documents`, so it is widened as a t interval is
    against a normal one: Hesterberg's expanded percentile interval.
    """
    values = np.atleast_1d(replicates)
    values = np.sort(values[~np.isnan(values)])
    if not len(values):
        return None, None
    reach = student.critical_value(documents - 1) * _small_sample_factor(documents)
    tail = round((len(values) - 1) * NormalDist().cdf(-reach))
    return float(values[tail]), float(values[-1 - tail])


def _small_sample_factor(documents: int) -> float:
    """A bootstrap divides the variance by n where it should by n - 1."""
    return math.sqrt(documents / (documents - 1))
