"""A stretch of one tokenizer's tokens as HTML spans, which can be placed anywhere in a text.

This runs for every token, so it formats strings and does not call `tag`. All that it formats is a
number, a constant or escaped text.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle
from typing import Literal

from toklab.core.tokens import Span
from toklab.display.chips import TOKEN_COLOURS, colour_class
from toklab.display.markup import Markup
from toklab.display.text import visible_text
from toklab.features.look.boundaries.result import Cell, CellKind, TokenRow
from toklab.features.look.boundaries.runs import inside_clusters, rewritten_starts, running, runs

View = Literal["tokens", "ids", "both"]

_Unplaced = tuple[str, bool, str, int, int, str]
"""What precedes a span, whether it is tinted, its classes, its start and end, and the rest."""

_MOST_DETAILS = 24
_HUES = [colour_class(number) for number in range(TOKEN_COLOURS)]
_NO_TOKEN = {
    CellKind.LOST: "lost: the vocabulary has no token for it",
    CellKind.SKIPPED: "in no token: white space, or removed by normalisation",
}
_REWRITTEN = "\nrewritten or stripped: it does not come back from decoding"


@dataclass(frozen=True)
class Stretch:
    """What a card needs to know of the tokens that it draws."""

    spans: list[_Unplaced]
    kinds: set[CellKind]
    shared_by: set[int]  # the numbers of tokens that share a character somewhere
    has_rewritten: bool


def drawn(text: str, row: TokenRow, window: Span, view: View) -> Stretch:
    """The cells that start in `window`."""
    cells = joined_cells(text, row, window)
    rewritten = rewritten_starts(row, cells)
    return Stretch(
        _id_spans(row, cells) if view == "ids" else _text_spans(text, row, cells, rewritten),
        {cell.kind for cell in cells},
        {cell.last - cell.first for cell in cells} - {0, 1},
        bool(rewritten),
    )


def joined_cells(text: str, row: TokenRow, window: Span) -> list[Cell]:
    start, end = window
    first = bisect_left(row.cells, start, key=lambda cell: cell.start)
    last = bisect_left(row.cells, end, key=lambda cell: cell.start) if end < len(text) else None
    return runs(text, row, row.cells[first:last], inside_clusters(text, start, end))


def placed(stretches: Iterable[tuple[int, Stretch]], separator: str) -> Markup:
    """The stretches in a row, each moved by its offset. Neighbours differ in colour."""
    hues = cycle(_HUES)
    spans = [
        f'{before}<span class="{next(hues) if is_tinted else ""}{look}" '
        f'data-s="{start + offset}" data-e="{end + offset}"{rest}'
        for offset, stretch in stretches
        for before, is_tinted, look, start, end, rest in stretch.spans
    ]
    return Markup(separator.join(spans))


def missing_characters(cells: Iterable[Cell]) -> Counter[CellKind]:
    """How many characters are unknown, and how many are lost."""
    wanted, found = (CellKind.UNKNOWN, CellKind.LOST), Counter[CellKind]()
    for cell in [cell for cell in cells if cell.kind in wanted]:
        found[cell.kind] += cell.end - cell.start
    return found


def _text_spans(
    text: str, row: TokenRow, cells: Sequence[Cell], rewritten: set[int]
) -> list[_Unplaced]:
    spans, lines = [], _details(row, cells)
    plain, split = CellKind.TEXT, CellKind.SPLIT
    for start, end, first, last, kind in cells:
        if kind is plain:
            look, hint, several = "", lines[first], ""
        else:
            look = " tl-split" if kind is split else f"tl-{kind}"
            hint = _tooltip(lines[first:last], kind)
            several = f' data-n="{last - first}"' if last - first > 1 else ""
        if start in rewritten and start < end:
            look, hint = f"{look} tl-rewritten", hint + _REWRITTEN
        piece = text[start:end]
        wrap = "<wbr>" if end - start > 1 and piece[0] == " " else ""  # before its space, not after
        rest = f'{several} title="{hint}">{running(piece)}</span>'
        spans.append((wrap, kind is plain or kind is split, look, start, end, rest))
    return spans


def _id_spans(row: TokenRow, cells: Sequence[Cell]) -> list[_Unplaced]:
    spans, covered = [], _covered(cells)
    for token, line in zip(row.tokens[covered], _details(row, cells)[covered], strict=True):
        look = f"tl-{token.kind}" if token.kind in ("special", "unknown") else "tl-id"
        rest = f' title="{line}">{token.id}</span>'
        spans.append(("", False, look, token.start, token.end, rest))
    return spans


def _tooltip(lines: list[str], kind: CellKind) -> str:
    if len(lines) > _MOST_DETAILS:
        lines[_MOST_DETAILS:] = [f"and {len(lines) - _MOST_DETAILS:,} more"]
    if kind in _NO_TOKEN:
        lines.append(_NO_TOKEN[kind])
    return "\n".join(lines)


def _covered(cells: Sequence[Cell]) -> slice:
    return slice(cells[0].first, cells[-1].last) if cells else slice(0, 0)


def _details(row: TokenRow, cells: Sequence[Cell]) -> list[str]:
    """A tooltip line for each token, by its index. Those before the cells are left empty."""
    covered = _covered(cells)
    tokens = row.tokens[covered]
    distinct = {token.id: token for token in tokens}
    lines = {n: _described(n, t.kind, t.bytes, row.spellings[n]) for n, t in distinct.items()}
    return [""] * covered.start + [lines[token.id] for token in tokens]


@lru_cache(maxsize=20_000)
def _described(token_id: int, kind: str, piece: bytes, spelling: str) -> str:
    """The script splits this line at its separators."""
    data = piece[:32].hex(" ").upper() + " …" * (len(piece) > 32) or "none"
    line = f"id {token_id} | {kind} | bytes {data} | {visible_text(spelling[:60])}"
    return str(Markup.escape(line))
