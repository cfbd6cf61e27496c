"""The tokens of several vocabularies in one table, matched by the bytes they stand for."""

import threading
import weakref
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import xxhash

from toklab.core.tokens import Kind
from toklab.features.measure.overlap.scripts import script_numbers
from toklab.tokenizer.engine import Engine

_KEPT = 3
_lock = threading.Lock()
_recent: dict[tuple[int, ...], "Union"] = {}


class _Tokens(NamedTuple):
    """A vocabulary's ordinary tokens, by ascending id. Only these arrays are cached."""

    ids: np.ndarray
    hashes: np.ndarray  # of their bytes; among a million, two collide once in 37 million runs
    lengths: np.ndarray
    scripts: np.ndarray


def _tokens_of(engine: Engine) -> _Tokens:
    pieces = list(engine.pieces.values())
    ids = np.fromiter(engine.pieces, np.int64, len(pieces))
    hashes = np.fromiter(map(xxhash.xxh3_64_intdigest, pieces), np.uint64, len(pieces))
    lengths = np.fromiter(map(len, pieces), np.int32, len(pieces))
    order = np.argsort(ids)
    kept = order[lengths[order] > 0]  # a marker has no bytes
    return _Tokens(ids[kept], hashes[kept], lengths[kept], script_numbers(pieces)[kept])


class Union:
    """One row for each distinct piece, in the order of the first vocabulary that has it.

    For vocabulary `n`, `ids[n]` holds its ordinary ids in ascending order, `rows[n]` the row of
    each, and `has[n]` whether it has each row. Several of its ids can share a row.

    Special tokens and markers have no piece. A search finds them in the rows after the first
    `size`, which `specials` describes; `all_ids` and `all_rows` include them.

    Some methods take the engines again, because a Union that held them would keep them alive.
    """

    def __init__(self, engines: Sequence[Engine]) -> None:
        each = [e.derived("overlap-tokens-1", partial(_tokens_of, e)) for e in engines]
        ids, hashes, lengths, scripts = map(np.concatenate, zip(*each, strict=True))
        ends = np.cumsum([len(tokens.ids) for tokens in each])
        rows, firsts = _numbered(hashes)
        self.size = len(firsts)
        self.ids = [tokens.ids for tokens in each]
        self.rows = np.split(rows, ends[:-1])
        self.lengths, self.scripts = lengths[firsts], scripts[firsts]
        self.has = np.zeros((len(engines), self.size), bool)
        for has, own in zip(self.has, self.rows, strict=True):
            has[own] = True
        self._first_engines, self._first_ids = np.searchsorted(ends, firsts, "right"), ids[firsts]
        self._add_specials(engines)
        self._texts: list[str] | None = None
        self._spellings: tuple[list[str], np.ndarray] | None = None
        self.last_search: tuple[object, np.ndarray] = None, np.arange(0)  # its key and rows

    def _add_specials(self, engines: Sequence[Engine]) -> None:
        index_of: dict[tuple[str, Kind], int] = {}
        self.all_ids: list[np.ndarray] = []
        self.all_rows: list[np.ndarray] = []
        for engine, ids, rows in zip(engines, self.ids, self.rows, strict=True):
            every = engine.ids
            every_id = np.arange(every.start, every.stop) if isinstance(every, range) else every
            other_ids = np.setdiff1d(np.asarray(every_id, np.int64), ids, assume_unique=True)
            keys = [(engine.spelling(i), engine.kind(i)) for i in other_ids.tolist()]
            indices = np.array([index_of.setdefault(key, len(index_of)) for key in keys], np.int64)
            self.all_ids.append(np.append(ids, other_ids))
            self.all_rows.append(np.append(rows, self.size + indices))
        self.specials = list(index_of)

    def piece(self, engines: Sequence[Engine], row: int) -> bytes:
        return engines[self._first_engines[row]].piece(int(self._first_ids[row]))

    def texts(self, engines: Sequence[Engine]) -> list[str]:
        r"""Each row as text, with bytes that are no whole character as `\xNN`."""
        if self._texts is None:
            pieces = [engine.pieces for engine in engines]
            firsts = zip(self._first_engines.tolist(), self._first_ids.tolist(), strict=True)
            texts = [
                pieces[n][token_id].decode(errors="backslashreplace") for n, token_id in firsts
            ]
            self._texts = texts + [text for text, _ in self.specials]
        return self._texts

    def spellings(self, engines: Sequence[Engine]) -> tuple[list[str], np.ndarray]:
        """Each row's text and every other way that its `engines` spell it, and the row of each."""
        if self._spellings is None:
            pairs = dict.fromkeys(enumerate(self.texts(engines)))
            for engine, ids, rows in zip(engines, self.ids, self.rows, strict=True):
                spelt = map(engine.spellings.__getitem__, ids.tolist())
                pairs.update(dict.fromkeys(zip(rows.tolist(), spelt, strict=True)))
            self._spellings = [text for _, text in pairs], np.array([row for row, _ in pairs])
        return self._spellings


def _numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number distinct values as they first occur: each value's number, and each first place."""
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    is_first = np.zeros(len(values), bool)
    is_first[firsts] = True
    number_at = np.cumsum(is_first) - 1
    return number_at[firsts[inverse]], np.flatnonzero(is_first)


def union_of(engines: Sequence[Engine]) -> Union:
    """The Union of `engines`. The last few are kept for as long as their engines live."""
    key = tuple(map(id, engines))
    with _lock:  # held while building, so that two who ask at once share the work
        union = _recent.pop(key, None)
        if union is None:
            union = Union(engines)
            for engine in engines:
                weakref.finalize(engine, _recent.pop, key, None)
        _recent[key] = union
        for stale in list(_recent)[:-_KEPT]:
            _recent.pop(stale, None)
    return union
