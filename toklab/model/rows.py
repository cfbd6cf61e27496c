"""Work out the rows of an embedding or output tensor for a new vocabulary."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from toklab.model.tensors import Tensor

_BLOCK_VALUES = 1 << 21
_PARALLEL = 0.9995  # the cosine beyond which an arc is too flat, or too ambiguous, to follow

Refine = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Better rows for some new ids, given those ids and the means of their pieces."""


@dataclass(frozen=True)
class Source:
    """What one model has for each new id: its own row, or -1 and maybe the rows of its pieces."""

    rows: int
    weight: float
    own: np.ndarray
    pieces: dict[int, list[int]]


def looked_up_rows(base: Tensor, source: Source) -> Iterator[np.ndarray]:
    """A table of whole numbers has no means, so a new token takes the row of its last piece."""
    ids = source.own.copy()
    for token_id in np.flatnonzero(ids < 0).tolist():
        pieces = source.pieces.get(token_id)
        ids[token_id] = pieces[-1] if pieces else token_id % source.rows
    yield base.rows(source.rows, ids)


def new_rows(
    base: Tensor,
    sources: Sequence[tuple[Source, Tensor]],
    *,
    slerp: bool,
    refine: Refine | None = None,
) -> Iterator[np.ndarray]:
    """Every row in order, a block at a time, in the dtype of `base`. The first source is the base.

    A row that one model has is copied exactly. A token that none has starts from the mean of its
    pieces, and a row with no token, or no pieces, from the mean of all of the base's rows.
    """
    first = sources[0][0]
    width = base.rows(first.rows, np.arange(1)).shape[1]
    step = max(1, _BLOCK_VALUES // width)
    weights = np.array([source.weight for source, _ in sources])
    average = None
    for start in range(0, len(first.own), step):
        ids = np.arange(start, min(start + step, len(first.own)))
        values = np.zeros((len(sources), len(ids), width))
        present = np.stack([source.own[ids] >= 0 for source, _ in sources])
        fresh = np.flatnonzero(~present.any(axis=0)).tolist()
        for index, (source, tensor) in enumerate(sources):
            values[index, present[index]] = tensor.rows(
                source.rows, source.own[ids][present[index]]
            )
            cut = [place for place in fresh if source.pieces.get(start + place)]
            if cut:
                pieces = [source.pieces[start + place] for place in cut]
                values[index, cut] = _means(tensor, source.rows, pieces)
                present[index, cut] = True
        block = _combine(values, present, weights, slerp=slerp)
        if (empty := ~present.any(axis=0)).any():
            if average is None:
                average = _average(base, first.rows, step)
            block[empty] = average
        if refine and fresh:
            block[fresh] = refine(ids[fresh], block[fresh])
        yield block.astype(base.numpy_dtype)


def _combine(
    values: np.ndarray, present: np.ndarray, weights: np.ndarray, *, slerp: bool
) -> np.ndarray:
    block = values[present.argmax(axis=0), np.arange(values.shape[1])]
    shared = present.sum(axis=0) > 1
    if not shared.any():
        return block
    if slerp:
        block[shared] = _slerp(values[0, shared], values[1, shared], weights[1] / weights.sum())
        return block
    shares = present[:, shared] * weights[:, None]
    unweighted = shares.sum(axis=0) == 0  # only models of weight 0 have the row
    shares[:, unweighted] = present[:, shared][:, unweighted]
    block[shared] = np.einsum("mr,mrw->rw", shares / shares.sum(axis=0), values[:, shared])
    return block


def _slerp(a: np.ndarray, b: np.ndarray, t: float) -> np.ndarray:
    """The point `t` of the way along the arc from each row of `a` to that of `b`."""
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    cosine = np.divide((a * b).sum(axis=1), lengths, out=np.ones(len(a)), where=lengths > 0)
    curved = np.abs(cosine) < _PARALLEL
    angle = np.arccos(cosine[curved])
    left, right = np.full(len(a), 1 - t), np.full(len(a), t)
    left[curved] = np.sin((1 - t) * angle) / np.sin(angle)
    right[curved] = np.sin(t * angle) / np.sin(angle)
    return left[:, None] * a + right[:, None] * b


def _means(tensor: Tensor, rows: int, groups: list[list[int]]) -> np.ndarray:
    sizes = np.array([len(group) for group in groups])
    values = tensor.rows(rows, np.fromiter(chain.from_iterable(groups), np.int64))
    return np.add.reduceat(values.astype(np.float64), np.cumsum(sizes) - sizes) / sizes[:, None]


def _average(tensor: Tensor, rows: int, step: int) -> np.ndarray:
    blocks = (tensor.rows(rows, np.arange(at, min(at + step, rows))) for at in range(0, rows, step))
    return np.sum([block.astype(np.float64).sum(axis=0) for block in blocks], axis=0) / rows
