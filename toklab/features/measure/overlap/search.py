"""Search several vocabularies at once, a page at a time."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.findings import Failure
from toklab.core.tokens import Kind, is_whole
from toklab.features.measure.overlap.queries import containing, id_ranges, matching
from toklab.features.measure.overlap.union import Union, union_of
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import load_all

MODES = ("text", "regex", "id")


@dataclass(frozen=True)
class Spelling:
    """A token as one tokenizer has it."""

    id: int
    spelling: str


@dataclass(frozen=True)
class Match:
    """A token and, for each tokenizer in order, its ids there: usually one, or none."""

    text: str
    piece: bytes
    kind: Kind
    holders: tuple[tuple[Spelling, ...], ...]


@dataclass(frozen=True)
class Page:
    """`number` counts from 1 to `pages`; `first` is how many of the `total` come before it."""

    tokenizers: tuple[str, ...]
    entries: tuple[Match, ...]
    total: int
    first: int
    number: int
    pages: int
    failures: tuple[Failure, ...] = ()


def search_vocabulary(
    tokenizers: Any,
    query: str = "",
    *,
    by: str = "text",
    within: Collection[str] = (),
    without: Collection[str] = (),
    page: int = 1,
    size: int = 50,
    seconds: float = 10,
) -> Page:
    """The tokens that match `query`, are in all of `within` and in none of `without`.

    Text is found anywhere in a token and in any case, the closest matches first. An id query is
    numbers and ranges such as `5 100-120`. A regex may match a token's text or any of its
    spellings, and is given up after `seconds`. A `page` beyond either end gives the nearest one.

    The index and the last search are kept while the tokenizers live, so pass loaded ones to turn
    pages quickly. Threads may search at once.
    """
    if by not in MODES:
        raise unknown_choice("kind of search", by, MODES)
    if size < 1:
        raise ToklabError(f"A page cannot hold {size} tokens. Give a size of 1 or more.")
    loaded, failures = load_all(tokenizers)
    names = tuple(tok.name for tok in loaded)
    engines = [engine_of(tok) for tok in loaded]
    union = union_of(engines)
    required = frozenset(_position(name, names) for name in within)
    excluded = frozenset(_position(name, names) for name in without)

    key = (query, by, required, excluded)
    last_key, rows = union.last_search
    if key != last_key:
        rows = _find(union, engines, query, by, _filtered(union, required, excluded), seconds)
        union.last_search = key, rows

    pages = max(math.ceil(len(rows) / size), 1)
    number = min(max(page, 1), pages)
    first = (number - 1) * size
    entries = _matches(union, engines, rows[first : first + size])
    return Page(names, entries, len(rows), first, number, pages, failures)


def _position(typed: str, names: Sequence[str]) -> int:
    """The tokenizer that `typed` names: in full or without its owner, in any case."""
    if typed in names:
        return names.index(typed)
    wanted = str(typed).strip().casefold()
    found = [name for name in names if f"/{name}".casefold().endswith(f"/{wanted}")]
    if len(found) > 1:
        raise ToklabError(f"{typed!r} could be {' or '.join(found)}. Give the whole name.")
    if not found:
        raise unknown_choice("tokenizer", typed, names)
    return names.index(found[0])


def _filtered(union: Union, required: Collection[int], excluded: Collection[int]) -> np.ndarray:
    """Special tokens and markers are in no intersection, so any filter leaves them out."""
    if not required and not excluded:
        return np.arange(union.size + len(union.specials))
    in_all = union.has[list(required)].all(axis=0)
    in_any = union.has[list(excluded)].any(axis=0)
    return np.flatnonzero(in_all & ~in_any)


def _find(
    union: Union, engines: Sequence[Engine], query: str, by: str, rows: np.ndarray, seconds: float
) -> np.ndarray:
    if not (query.strip() if by == "id" else query):
        return rows
    if by == "id":
        return _with_ids(union, id_ranges(query), rows)
    if by == "text":
        texts = union.texts(engines)
        found = containing(query, [texts[row] for row in rows.tolist()])
        if found:
            return rows[found]
    # A regex matches spellings as well as text, and so does text that found nothing, such as `Ã©`.
    texts, rows_of_texts = union.spellings(engines)
    allowed = np.flatnonzero(np.isin(rows_of_texts, rows))
    texts = [texts[index] for index in allowed.tolist()]
    found = matching(query, texts, seconds) if by == "regex" else containing(query, texts)
    return np.unique(rows_of_texts[allowed[found]])


def _with_ids(union: Union, ranges: list[tuple[int, int]], allowed: np.ndarray) -> np.ndarray:
    """The `allowed` rows that have such an id in any vocabulary, each once, in the order asked."""
    ids = np.concatenate(union.all_ids)
    order = np.argsort(ids, kind="stable")
    ids, rows = ids[order], np.concatenate(union.all_rows)[order]
    wanted = np.zeros(union.size + len(union.specials), bool)
    wanted[allowed] = True
    found = [rows[:0]]
    for low, high in ranges:
        hits = rows[ids.searchsorted(low) : ids.searchsorted(high, "right")]
        hits = hits[wanted[hits]]
        _, firsts = np.unique(hits, return_index=True)
        found.append(hits[np.sort(firsts)])
        wanted[hits] = False
    return np.concatenate(found)


def _matches(union: Union, engines: Sequence[Engine], rows: np.ndarray) -> tuple[Match, ...]:
    holders: dict[int, list[list[Spelling]]] = {row: [[] for _ in engines] for row in rows.tolist()}
    for column, engine in enumerate(engines):
        ids, own_rows = union.all_ids[column], union.all_rows[column]
        shown = np.isin(own_rows, rows)
        for token_id, row in zip(ids[shown].tolist(), own_rows[shown].tolist(), strict=True):
            holders[row][column].append(Spelling(token_id, engine.spelling(token_id)))
    return tuple(
        Match(*_described(union, engines, row), tuple(map(tuple, held)))
        for row, held in holders.items()
    )


def _described(union: Union, engines: Sequence[Engine], row: int) -> tuple[str, bytes, Kind]:
    if row >= union.size:
        text, kind = union.specials[row - union.size]
        return text, b"" if kind is Kind.MARKER else text.encode(), kind
    piece = union.piece(engines, row)
    kind = Kind.TEXT if is_whole(piece) else Kind.PARTIAL
    return piece.decode(errors="backslashreplace"), piece, kind
