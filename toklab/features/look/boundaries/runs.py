"""A row's cells, joined where drawing them apart would tear a character."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache

import regex

from toklab.core.messages import shortened
from toklab.display.chips import visible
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


def runs(text: str, row: TokenRow, cells: Iterable[Cell], inside: set[int]) -> list[Cell]:
    """The cells, with those that share what a reader sees as one character joined.

    A space that no token covers goes with the token that stands for it, as in `▁cat`.
    """
    found: list[Cell] = []
    after_gap = False
    for cell in cells:
        if (cell.start in inside and found) or (after_gap and _owns(text, row, found[-1], cell)):
            cell = _joined(found.pop(), cell)
        found.append(cell)
        after_gap = cell.kind is _SKIPPED
    return found


def rewritten_starts(row: TokenRow, cells: Sequence[Cell]) -> set[int]:
    """The start of each cell that holds rewritten text, and has no graver mark of its own."""
    starts = [cell.start for cell in cells] if row.rewritten else []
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


def running(text: str) -> str:
    """Running text as HTML, in a plain string. Short texts come back at every keystroke."""
    return _short(text) if len(text) < 32 else str(visible(text, breaks=True))


@lru_cache(maxsize=50_000)
def _short(text: str) -> str:
    return str(visible(text, breaks=True))


def _owns(text: str, row: TokenRow, gap: Cell, cell: Cell) -> bool:
    return (
        text[gap.start : gap.end] == " "
        and cell.kind in _MAY_OWN
        and row.tokens[cell.first].bytes.startswith(b" ")
        and not text[cell.start : cell.end].startswith(" ")
    )


def _joined(left: Cell, right: Cell) -> Cell:
    if left.kind in _MARKED or right.kind in _MARKED:
        kind = next(kind for kind in _BY_PRIORITY if kind in (left.kind, right.kind))
    else:
        kind = _BY_COUNT[min(right.last - left.first, 2)]
    return tuple.__new__(Cell, (left.start, right.end, left.first, right.last, kind))
