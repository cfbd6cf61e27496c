"""Rows for new tokens from a donor model that already has them, of any width.

A new token takes the rows of the shared tokens that lie nearest to it in the donor. How it differs
from those is carried over by a ridge regression from the donor's rows to the model's.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from toklab.model.checkpoint import Checkpoint
from toklab.model.names import Part
from toklab.model.rows import Refine, Source
from toklab.model.tensors import Tensor

_SHARE = 0.8  # of this estimate in a new row; the rest is the mean of the token's pieces
_RIDGE = 0.01  # the penalty, as a share of the mean variance of the donor's columns
_NEIGHBOURS = 32
_SHARPNESS = 15  # a neighbour's weight is the softmax of its cosine times this
_WIDEST_SEARCH = 1024  # wider rows are compared in a random projection
_MOST_PAIRS = 50_000
_FITTED_AT_ONCE, _ESTIMATED_AT_ONCE = 4096, 256

Rows = Callable[[np.ndarray], np.ndarray]
"""From the donor's ids to rows."""


def projection(tensor: Tensor, source: Source, donor: Checkpoint, part: Part) -> Refine | None:
    """None where the two share too few tokens to fit it. The new ids must be the donor's."""
    lent = donor.counterpart(tensor.name, part)
    shared = np.flatnonzero(source.own[: donor.rows] >= 0)
    # A new token that took after a marker would be written in its place.
    shared = np.setdiff1d(shared, list(donor.tokenizer.special_tokens.values()))
    if lent is None or len(shared) < max(2 * lent.shape[-1], _NEIGHBOURS):
        return None
    shared = shared[:: -(-len(shared) // _MOST_PAIRS)]

    def theirs(ids: np.ndarray) -> np.ndarray:
        return lent.rows(donor.rows, ids).astype(np.float32, copy=False)

    def ours(ids: np.ndarray) -> np.ndarray:
        return tensor.rows(source.rows, source.own[ids]).astype(np.float32, copy=False)

    centre = sum(theirs(ids).sum(axis=0) for ids in _blocks(shared)) / np.float32(len(shared))
    slopes = _ridge(lambda ids: theirs(ids) - centre, ours, shared)
    nearest = _Search(lambda ids: theirs(ids) - centre, shared, lent.shape[-1])

    def refine(ids: np.ndarray, means: np.ndarray) -> np.ndarray:
        for places in _blocks(np.flatnonzero(ids < donor.rows), _ESTIMATED_AT_ONCE):
            around = partial(_weighted_mean, *nearest(ids[places]))
            estimate = around(ours) + (theirs(ids[places]) - around(theirs)) @ slopes
            means[places] = _SHARE * estimate + (1 - _SHARE) * means[places]
        return means

    return refine


def _ridge(centred: Rows, targets: Rows, shared: np.ndarray) -> np.ndarray:
    gram = cross = np.zeros(())
    for ids in _blocks(shared):
        rows = centred(ids)
        gram = gram + rows.T @ rows
        cross = cross + rows.T @ targets(ids)
    penalty = _RIDGE * np.diag(gram).mean() + 1e-9
    return np.linalg.solve(gram + penalty * np.eye(len(gram)), cross).astype(np.float32)


class _Search:
    """The shared tokens nearest to some others, by the cosine of the donor's centred rows."""

    def __init__(self, centred: Rows, shared: np.ndarray, width: int) -> None:
        self._centred, self._shared = centred, shared
        self._axes = None
        if width > _WIDEST_SEARCH:
            random = np.random.default_rng(0)
            self._axes = random.standard_normal((width, _WIDEST_SEARCH), np.float32)
        self._keys = np.concatenate([self._directions(ids) for ids in _blocks(shared)])

    def __call__(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each token, its neighbours and their weights."""
        cosines = self._directions(ids) @ self._keys.T
        nearest = np.argpartition(cosines, -_NEIGHBOURS)[:, -_NEIGHBOURS:]
        odds = np.exp(_SHARPNESS * np.take_along_axis(cosines, nearest, axis=1))
        return self._shared[nearest], odds / odds.sum(axis=1, keepdims=True)

    def _directions(self, ids: np.ndarray) -> np.ndarray:
        rows = self._centred(ids) if self._axes is None else self._centred(ids) @ self._axes
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-30)


def _weighted_mean(neighbours: np.ndarray, weights: np.ndarray, rows: Rows) -> np.ndarray:
    total = np.zeros((), np.float32)
    for ids, weight in zip(neighbours.T, weights.T, strict=True):
        total = total + weight[:, None] * rows(ids)
    return total


def _blocks(numbers: np.ndarray, size: int = _FITTED_AT_ONCE) -> Iterator[np.ndarray]:
    return (numbers[start : start + size] for start in range(0, len(numbers), size))
