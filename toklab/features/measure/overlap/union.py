"""The tokens of several vocabularies in one table, matched by the bytes they stand for."""

import threading
import weakref
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from toklab.core.tokens import Kind
from toklab.features.measure.overlap.scripts import scripts_of
from toklab.tokenizer.engine import Engine

_KEPT = 3
_lock = threading.Lock()
_recent: dict[tuple[int, ...], "Union"] = {}


class Union:
    """One row for each distinct piece, in the order of the first vocabulary that has it.

    For vocabulary `n`, `ids[n]` holds its ordinary ids in ascending order, `rows[n]` the row of
    each, and `has[n]` whether it has each row. Several of its ids can share a row.

    Special tokens and markers have no piece. A search finds them in the rows after the pieces,
    which `specials` describes; `all_ids` and `all_rows` include them.
    """

    def __init__(self, engines: Sequence[Engine]) -> None:
        row_of: dict[bytes, int] = {}
        self.ids: list[np.ndarray] = []
        self.rows: list[np.ndarray] = []
        for engine in engines:
            ids = [token_id for token_id, piece in engine.pieces.items() if piece]
            rows = [row_of.setdefault(p, len(row_of)) for p in engine.pieces.values() if p]
            order = np.argsort(ids)
            self.ids.append(np.array(ids, np.int64)[order])
            self.rows.append(np.array(rows, np.int64)[order])
        self.pieces = list(row_of)
        self.has = np.zeros((len(engines), len(row_of)), bool)
        for has, own in zip(self.has, self.rows, strict=True):
            has[own] = True
        self._add_specials(engines)
        self._spellings: tuple[list[str], np.ndarray] | None = None
        self.last_search: tuple[object, np.ndarray] = None, np.arange(0)  # its key and rows

    def _add_specials(self, engines: Sequence[Engine]) -> None:
        index_of: dict[tuple[str, Kind], int] = {}
        self.all_ids: list[np.ndarray] = []
        self.all_rows: list[np.ndarray] = []
        for engine, ids, rows in zip(engines, self.ids, self.rows, strict=True):
            other_ids = np.setdiff1d(np.array(engine.ids, np.int64), ids, assume_unique=True)
            keys = [(engine.spelling(i), engine.kind(i)) for i in other_ids.tolist()]
            indices = np.array([index_of.setdefault(key, len(index_of)) for key in keys], np.int64)
            self.all_ids.append(np.append(ids, other_ids))
            self.all_rows.append(np.append(rows, len(self.pieces) + indices))
        self.specials = list(index_of)

    @cached_property
    def scripts(self) -> list[str]:
        return scripts_of(self.pieces)

    @cached_property
    def texts(self) -> list[str]:
        r"""Each row as text, with bytes that are no whole character as `\xNN`."""
        texts = [piece.decode(errors="backslashreplace") for piece in self.pieces]
        return texts + [text for text, _ in self.specials]

    def spellings(self, engines: Sequence[Engine]) -> tuple[list[str], np.ndarray]:
        """Each row's text and every other way that its `engines` spell it, and the row of each.

        The engines are an argument because a Union that held them would keep them alive.
        """
        if self._spellings is None:
            pairs = dict.fromkeys(enumerate(self.texts))
            for engine, ids, rows in zip(engines, self.ids, self.rows, strict=True):
                spelt = map(engine.spelling, ids.tolist())
                pairs.update(dict.fromkeys(zip(rows.tolist(), spelt, strict=True)))
            self._spellings = [text for _, text in pairs], np.array([row for row, _ in pairs])
        return self._spellings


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
