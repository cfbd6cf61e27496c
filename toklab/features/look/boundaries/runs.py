"""A row's cells, joined where drawing them apart would tear a character."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

import regex

from toklab.core.messages import shortened
from toklab.display.chips import visible
from toklab.display.markup import Markup
from toklab.features.look.boundaries.result import Cell, CellKind, TokenRow
from toklab.features.look.boundaries.rewriting import first_difference

_CLUSTER = regex.compile(r"\X")
_MAY_JOIN = regex.compile("[\u0300-\U0010ffff]")
_LEAD, _EXCERPT = 15, 70
_SKIPPED = CellKind.SKIPPED
_BY_PRIORITY = (CellKind.LOST, CellKind.UNKNOWN, CellKind.SPECIAL)
_MARKED = frozenset(_BY_PRIORITY)
_BY_COUNT = (CellKind.SKIPPED, CellKind.TEXT, CellKind.SPLIT)
_MAY_OWN = frozenset([CellKind.TEXT, CellKind.SPLIT, CellKind.INSERTED])


def inside_clusters(text: str, start: int, end: int) -> set[int]:
    """The places where a cut would tear a mark from its letter, or an emoji apart."""
    if not _MAY_JOIN.search(text, start, end):
        return set()
    spans = (cluster.span() for cluster in _CLUSTER.finditer(text, start, end))
    return {at for a, b in spans if b - a > 1 and text[a] not in "\r " for at in range(a + 1, b)}


def runs(text: str, row: TokenRow, cells: Iterable[Cell], inside: set[int]) -> Iterator[Cell]:
    """The cells, with those that share what a reader sees as one character joined.

    A space that no token covers goes with the token that stands for it, as in `▁cat`.
    """
    pending = None
    for cell in cells:
        if pending and (
            cell.start in inside or (pending.kind is _SKIPPED and _owns(text, row, pending, cell))
        ):
            pending = Cell(
                pending.start, cell.end, pending.first, cell.last, _joined_kind(pending, cell)
            )
            continue
        if pending:
            yield pending
        pending = cell
    if pending:
        yield pending


def rewritten_starts(row: TokenRow, cells: Sequence[Cell]) -> set[int]:
    """The start of each cell that holds rewritten text, and has no graver mark of its own."""
    starts = [cell.start for cell in cells]
    found = set()
    for start, end in row.rewritten:
        for cell in cells[max(bisect_right(starts, start) - 1, 0) : bisect_left(starts, end)]:
            if cell.end > start and cell.kind not in _MARKED:
                found.add(cell.start)
    return found


def decoded_excerpt(text: str, decoded: str) -> str:
    """A line of the decoded text, from a little before its first difference."""
    start = max(first_difference(text, decoded) - _LEAD, 0)
    return ("…" if start else "") + shortened(decoded[start:], _EXCERPT)


def running(text: str) -> Markup:
    """Running text as HTML. Short texts are cached, as they come back at every keystroke."""
    return _short(text) if len(text) < 32 else visible(text, breaks=True)


@lru_cache(maxsize=50_000)
def _short(text: str) -> Markup:
    return visible(text, breaks=True)


def _owns(text: str, row: TokenRow, gap: Cell, cell: Cell) -> bool:
    return (
        text[gap.start : gap.end] == " "
        and cell.kind in _MAY_OWN
        and row.tokens[cell.first].bytes.startswith(b" ")
        and not text[cell.start : cell.end].startswith(" ")
    )


def _joined_kind(left: Cell, right: Cell) -> CellKind:
    kinds = (left.kind, right.kind)
    if not _MARKED.isdisjoint(kinds):
        return next(kind for kind in _BY_PRIORITY if kind in kinds)
    return _BY_COUNT[min(right.last - left.first, 2)]
