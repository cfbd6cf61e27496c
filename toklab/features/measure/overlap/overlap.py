"""Vocabulary overlap: tokens are compared by the bytes they stand for in running text."""

from collections.abc import Iterator, Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np

from toklab.core.findings import Failure
from toklab.core.messages import Message
from toklab.core.progress import Progress
from toklab.corpus import Corpus, CorpusSource, read_corpus
from toklab.features.measure.overlap.result import (
    Intersection,
    LengthShare,
    Overlap,
    Pair,
    ScriptShare,
    Vocabulary,
)
from toklab.features.measure.overlap.scripts import NAMES
from toklab.features.measure.overlap.union import Union, union_of
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import TokenizerSources, load_all
from toklab.tokenizer.tokenizer import Tokenizer

__all__ = ["Overlap", "overlap"]

_EXAMPLES = 8


def overlap(
    tokenizers: TokenizerSources, corpus: CorpusSource | None = None, *, progress: Progress = True
) -> Overlap:
    """What the vocabularies of `tokenizers` share, and their make-up by script and length.

    Tokens match when they stand for the same bytes, whatever their spelling: `Ġcat`, `▁cat` and
    WordPiece's `cat` are one token. Special tokens and markers are left out.

    Args:
        tokenizers: One source, a list of them, or `{label: source}`.
        corpus: Also weight the overlap by how often each tokenizer uses each token on this text.
        progress: False, or a function of the work done and the total, which cancels by raising.

    >>> overlap({"one": "bytes", "two": "bytes"}).pair("one", "two").shared
    256
    """
    texts = None if corpus is None else read_corpus(corpus)
    loaded, failures = load_all(tokenizers)
    names = [tok.name for tok in loaded]
    engines = [engine_of(tok) for tok in loaded]
    union = union_of(engines)
    uses: list[np.ndarray | None] = [None] * len(loaded)
    if texts is not None:
        uses, stopped = _count_ids(loaded, texts, progress)
        failures += stopped
    weights = [
        None if used is None else used[ids] for used, ids in zip(uses, union.ids, strict=True)
    ]
    alone = union.has.sum(axis=0) == 1
    return Overlap(
        tuple(
            _vocabulary(tok, has, alone, used)
            for tok, has, used in zip(loaded, union.has, uses, strict=True)
        ),
        tuple(_pair(union, names, weights, a, b) for a, b in combinations(range(len(names)), 2)),
        tuple(_intersections(union, engines, names)),
        tuple(_scripts(union, names)),
        tuple(_lengths(union, names)),
        None if texts is None else texts.name,
        "" if texts is None else texts.credit,
        failures,
    )


def _vocabulary(
    tok: Tokenizer, has: np.ndarray, alone: np.ndarray, used: np.ndarray | None
) -> Vocabulary:
    tokens = unknown = None
    if used is not None:
        unknown_id = engine_of(tok).unknown_id
        tokens = int(used.sum())
        unknown = 0 if unknown_id is None else int(used[unknown_id])
    size, unique = int(has.sum()), int((has & alone).sum())
    return Vocabulary(tok.name, tok.model, size, unique, tokens, unknown)


def _ratio(part: Any, whole: Any) -> float | None:
    return int(part) / int(whole) if whole else None


def _pair(
    union: Union, names: Sequence[str], weights: Sequence[np.ndarray | None], a: int, b: int
) -> Pair:
    size_a, size_b = int(union.has[a].sum()), int(union.has[b].sum())
    shared = int((union.has[a] & union.has[b]).sum())
    _, in_a, in_b = np.intersect1d(union.ids[a], union.ids[b], True, return_indices=True)
    rows_a, rows_b = union.rows[a][in_a], union.rows[b][in_b]

    def weighted(own: int, other: int) -> float | None:
        if (used := weights[own]) is None:
            return None
        return _ratio(used[union.has[other][union.rows[own]]].sum(), used.sum())

    return Pair(
        names[a],
        names[b],
        shared=shared,
        jaccard=_ratio(shared, size_a + size_b - shared),
        a_in_b=_ratio(shared, size_a),
        b_in_a=_ratio(shared, size_b),
        only_a=size_a - shared,
        only_b=size_b - shared,
        same_id=int(np.count_nonzero(np.bincount(rows_a[rows_a == rows_b]))),
        weighted_a_in_b=weighted(a, b),
        weighted_b_in_a=weighted(b, a),
    )


def _intersections(
    union: Union, engines: Sequence[Engine], names: Sequence[str]
) -> Iterator[Intersection]:
    if not union.size:
        return
    order = np.lexsort(np.packbits(union.has, axis=0))
    has = union.has[:, order]
    changes = np.flatnonzero((has[:, 1:] != has[:, :-1]).any(axis=0)) + 1
    for rows in sorted(np.split(order, changes), key=len, reverse=True):
        # The first ids of a vocabulary are its alphabet; evenly spaced ones say more about it.
        spread = rows[len(rows) // (2 * _EXAMPLES) :: max(len(rows) // _EXAMPLES, 1)][:_EXAMPLES]
        pieces = (union.piece(engines, row) for row in spread)
        examples = tuple(piece.decode(errors="backslashreplace") for piece in pieces)
        yield Intersection(tuple(compress(names, union.has[:, rows[0]])), len(rows), examples)


def _scripts(union: Union, names: Sequence[str]) -> Iterator[ScriptShare]:
    for name, has in zip(names, union.has, strict=True):
        for number, count, share in sorted(_shares(union.scripts[has]), key=lambda row: -row[1]):
            yield ScriptShare(name, NAMES[number], count, share)


def _lengths(union: Union, names: Sequence[str]) -> Iterator[LengthShare]:
    for name, has in zip(names, union.has, strict=True):
        yield from (LengthShare(name, *row) for row in _shares(union.lengths[has]))


def _shares(values: np.ndarray) -> list[tuple[int, int, float]]:
    """Each value that occurs, with its count and its share."""
    counts = enumerate(np.bincount(values).tolist())
    return [(value, count, count / len(values)) for value, count in counts if count]


def _count_ids(
    tokenizers: Sequence[Tokenizer], corpus: Corpus, progress: Progress
) -> tuple[list[np.ndarray | None], tuple[Failure, ...]]:
    """How often each tokenizer uses each id. One that fails has None, and a Failure."""
    from toklab.counting.totals import count_corpus

    totals = count_corpus(
        tokenizers,
        corpus,
        id_counts=True,
        special="text",
        progress=progress,
        label="Weighing tokens",
    )
    uses = [None if i in totals.failures else totals.id_counts(i) for i in range(len(tokenizers))]
    failures = tuple(
        Failure(tokenizers[index].name, Message("It could not encode the corpus. ", why))
        for index, why in sorted(totals.failures.items())
    )
    return uses, failures
