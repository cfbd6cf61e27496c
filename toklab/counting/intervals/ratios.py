"""The interval and the test of a ratio of two tokenizers' tokens on the same documents.

A bootstrap is too narrow here. In mixed text the difference rests on a few long documents, which a
small sample often lacks, and no resampling can bring them in. So this is a t interval of the
ratio's logarithm that allows for them. `benchmarks/interval_coverage.py` measures its coverage.
"""

import math
from typing import NamedTuple

import numpy as np

from toklab.counting.intervals import student
from toklab.counting.tally import SLOTS

FEWEST_DOCUMENTS = 5  # fewer can agree by chance


class RatioTest(NamedTuple):
    """A 95% interval, and the two-sided p-value of "the ratio is 1"."""

    low: float | None = None
    high: float | None = None
    p_value: float | None = None


def paired_ratio(ours: np.ndarray, theirs: np.ndarray) -> RatioTest:
    """Of the sum of `ours` over the sum of `theirs`, which hold the tokens of each document."""
    sizes = (ours + theirs).astype(float)
    documents = int(np.count_nonzero(sizes))
    if documents < FEWEST_DOCUMENTS or not ours.any() or not theirs.any():
        return RatioTest()
    if np.array_equal(ours, theirs):
        return RatioTest(1.0, 1.0, 1.0)
    ratio = float(ours.sum() / theirs.sum())
    influence = ours / ours.sum() - theirs / theirs.sum()  # of each document on the logarithm
    by_length = _effective_count(sizes)
    variance = float(influence @ influence) * by_length / (by_length - 1)
    # Allow for a long document that the sample lacks, on which the two differ as much as on any
    # here. It would move the logarithm by that much, times its excess share of the text.
    furthest = min(float(np.abs(np.log((ours + 1) / (theirs + 1))).max()), 1)
    unseen = furthest * max(1 / by_length - 1 / documents, 0)
    error = math.sqrt(variance + unseen**2)
    if error < 1e-12:  # equally long documents, all with the same ratio
        return RatioTest(ratio, ratio, 0.0)
    # The variance is known only as well as the number of documents that really make it up.
    by_influence = _effective_count(influence**2) if variance > 1e-24 else by_length
    degrees = min(round(min(by_length, by_influence)), SLOTS) - 1
    reach = math.exp(student.critical_value(degrees) * error)
    p_value = student.two_sided_p(math.log(ratio) / error, degrees)
    return RatioTest(ratio / reach, ratio * reach, p_value)


def _effective_count(weights: np.ndarray) -> float:
    """Kish's effective sample size: the count if all weigh the same, and less if a few dominate."""
    return max(float(weights.sum() ** 2 / (weights @ weights)), 2)
