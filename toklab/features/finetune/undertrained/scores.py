"""Score how well each token was learnt, from the embedding rows alone (Land and Bartolo, 2024).

The output rows of tokens that never occur all get the same updates, so they end up pointing the
same way. Their input rows get none, and weight decay shrinks them. A score is the distance from
that untrained state as a share of the median token's: 0 is untouched by training, 1 is typical.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from toklab.core.errors import ToklabError
from toklab.model.checkpoint import Checkpoint, read_checkpoint
from toklab.model.tensors import Tensor
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of, origin_of
from toklab.tokenizer.tokenizer import Tokenizer

CANDIDATE = 0.5
# A row that training never reached scores between these, depending on the model's own noise. A
# marker that was learnt only in a short fine-tune, as SmolLM2's <|im_end|>, can be as low as 0.02.
_SURELY_UNTRAINED, _MAYBE_UNTRAINED = 0.005, 0.05

PLACEHOLDER = re.compile(r"[<\[]\|?(unused|reserved|dummy)[\w ]*\|?[>\]]", re.IGNORECASE)
_NOT_IN_UTF8 = {bytes([byte]) for byte in (0xC0, 0xC1, *range(0xF5, 0x100))}
_FEWEST_REFERENCE_ROWS = 4
_SEARCHED_ROWS = 2000
_CLUSTER_ROWS = 8
_BLOCK_VALUES = 1 << 22


@dataclass(frozen=True)
class Scores:
    """A score for each row. `reference` says which rows were taken to be untrained, if any.

    `untrained` marks the rows that cannot be told from those.
    """

    by_row: np.ndarray
    untrained: np.ndarray
    reference: str | None
    tied: bool


def score_rows(checkpoint: Checkpoint) -> Scores:
    inputs = checkpoint.playing("input")
    assert inputs is not None  # a checkpoint without one does not open
    head = checkpoint.playing("output")
    outputs = _Matrix(head or inputs, checkpoint.rows)
    tokenizer = checkpoint.tokenizer
    scores, reference, ids = _direction_scores(outputs, engine_of(tokenizer))
    noise = 2 * np.median(scores[ids]) if reference else 0
    untrained = scores < np.clip(noise, _SURELY_UNTRAINED, _MAYBE_UNTRAINED)

    tied = head is None or _Matrix(inputs, checkpoint.rows).starts_like(outputs)
    if not tied:
        lengths = _share_of_median(_Matrix(inputs, checkpoint.rows).lengths())
        # A model reads BOS but never has to write it, so its output row says nothing.
        bos, eos = (tokenizer.roles.get(role) for role in ("bos_token", "eos_token"))
        if bos and bos != eos and (row := tokenizer.special_tokens[bos]) < checkpoint.rows:
            scores[row], untrained[row] = lengths[row], False
        scores = np.minimum(scores, lengths)
        untrained |= lengths < _MAYBE_UNTRAINED
    return Scores(scores, untrained, reference, tied)


def untrained_among(tokenizer: Tokenizer, ids: Iterable[int]) -> dict[int, float] | None:
    """The score of each of these ids whose row looks untrained. It never downloads anything.

    None means that no weights which toklab can read lie in the tokenizer's folder.
    """
    origin = origin_of(tokenizer)
    if origin.model_folder is None:
        return None
    with suppress(ToklabError):
        checkpoint = read_checkpoint(origin.model_folder, tokenizer, embeddings_only=True)
        scores = score_rows(checkpoint)
        with_row = (i for i in ids if i < checkpoint.rows)
        return {i: float(scores.by_row[i]) for i in with_row if scores.untrained[i]}
    return None


@dataclass(frozen=True)
class _Matrix:
    """A tensor with a row a token, read a block at a time."""

    tensor: Tensor
    count: int

    def take(self, ids: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.tensor.rows(self.count, ids).astype(np.float32))

    def blocks(self) -> Iterator[np.ndarray]:
        step = max(1, _BLOCK_VALUES // self.tensor.shape[-1])
        for start in range(0, self.count, step):
            yield self.take(np.arange(start, min(start + step, self.count)))

    def starts_like(self, other: "_Matrix") -> bool:
        """Some files store a tied matrix twice."""
        return np.array_equal(next(self.blocks()), next(other.blocks()))

    def lengths(self) -> np.ndarray:
        return np.concatenate([np.linalg.norm(block, axis=1) for block in self.blocks()])

    def mean(self) -> np.ndarray:
        return np.sum([block.sum(axis=0) for block in self.blocks()], axis=0) / self.count

    def distances(self, direction: np.ndarray) -> np.ndarray:
        """The cosine distance of each row from `direction`. A row of zeros is at 0."""
        unit = _unit(direction)
        found = [np.where(b.any(axis=1), 1 - _unit(b) @ unit, 0) for b in self.blocks()]
        return np.maximum(np.concatenate(found), 0)


def _direction_scores(
    outputs: _Matrix, engine: Engine
) -> tuple[np.ndarray, str | None, np.ndarray]:
    """Measure from the first set of unused rows that do point the same way.

    Returns the scores, a name for that set, and its ids.
    """
    for name, listed in _unused_rows(engine, outputs.count):
        ids = np.array([i for i in listed if i < outputs.count], dtype=np.int64)
        if len(ids) >= _FEWEST_REFERENCE_ROWS and (rows := outputs.take(ids)).any():
            scores = _share_of_median(outputs.distances(rows.mean(axis=0)))
            if np.median(scores[ids]) < CANDIDATE:
                return scores, name, ids

    from_mean = outputs.distances(outputs.mean())
    cluster = _tightest_cluster(outputs, from_mean)
    if len(cluster):
        scores = _share_of_median(outputs.distances(outputs.take(cluster).mean(axis=0)))
        if scores[cluster].max() < _MAYBE_UNTRAINED:
            return scores, "a cluster of nearly identical rows", cluster
    return _share_of_median(from_mean), None, cluster[:0]


def _unused_rows(engine: Engine, rows: int) -> Iterator[tuple[str, Iterable[int]]]:
    yield (
        "the bytes that UTF-8 never uses",
        (i for i, piece in engine.pieces.items() if piece in _NOT_IN_UTF8),
    )
    yield (
        "its reserved tokens",
        (i for i in engine.ids if PLACEHOLDER.fullmatch(engine.spelling(i))),
    )
    yield "its padding rows", range(engine.size, rows)


def _tightest_cluster(outputs: _Matrix, from_mean: np.ndarray) -> np.ndarray:
    """The few rows that are most alike. Untrained rows lie near the mean, so look there."""
    near = np.argsort(from_mean, kind="stable")[:_SEARCHED_ROWS]
    rows = _unit(outputs.take(near))
    if len(near) <= _CLUSTER_ROWS:
        return near[:0]
    similarity = rows @ rows.T
    neighbours = np.argsort(-similarity, axis=1)[:, :_CLUSTER_ROWS]
    farthest = similarity[np.arange(len(near)), neighbours[:, -1]]
    return near[neighbours[farthest.argmax()]]


def _unit(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
    return np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 0)


def _share_of_median(values: np.ndarray) -> np.ndarray:
    """Rows at 0 do not count towards the median, since a matrix may be mostly padding."""
    positive = values[values > 0]
    return values / np.median(positive) if len(positive) else values
