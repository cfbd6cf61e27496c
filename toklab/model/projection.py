"""Rows for new tokens from a donor model that already has them, of any width.

A ridge regression from the donor's rows to the model's is fitted on the tokens that both have.
"""

import numpy as np

from toklab.model.checkpoint import Checkpoint
from toklab.model.names import Part
from toklab.model.rows import Refine, Source
from toklab.model.tensors import Tensor

_SHARE = 0.7  # of the regression in a new row; the rest is the mean of the token's pieces
_RIDGE = 0.01  # the penalty, as a share of the mean variance of the donor's columns
_MOST_PAIRS = 50_000
_BLOCK = 4096


def projection(tensor: Tensor, source: Source, donor: Checkpoint, part: Part) -> Refine | None:
    """None where the two share too few tokens to fit it. The new ids must be the donor's."""
    theirs = donor.counterpart(tensor.name, part)
    shared = np.flatnonzero(source.own[: donor.rows] >= 0)
    if theirs is None or len(shared) < 2 * theirs.shape[-1]:
        return None
    shared = shared[:: -(-len(shared) // _MOST_PAIRS)]

    def features(ids: np.ndarray) -> np.ndarray:
        rows = theirs.rows(donor.rows, ids).astype(np.float32)
        return np.column_stack([rows, np.ones(len(ids), np.float32)])

    width = theirs.shape[-1]
    gram = np.zeros((width + 1, width + 1))
    cross = np.zeros((width + 1, tensor.shape[-1]))
    for start in range(0, len(shared), _BLOCK):
        ids = shared[start : start + _BLOCK]
        x = features(ids)
        gram += x.T @ x
        cross += x.T @ tensor.rows(source.rows, source.own[ids]).astype(np.float32)
    variance = (np.diag(gram) - gram[-1] ** 2 / len(shared))[:width].mean()
    gram[range(width), range(width)] += _RIDGE * variance + 1e-9  # the intercept is not penalised
    weights = np.linalg.solve(gram, cross).astype(np.float32)

    def refine(ids: np.ndarray, means: np.ndarray) -> np.ndarray:
        known = ids < donor.rows
        means[known] = _SHARE * features(ids[known]) @ weights + (1 - _SHARE) * means[known]
        return means

    return refine
