"""Token boundaries side by side: as HTML whose rows light up together, and for the terminal."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle
from operator import itemgetter
from typing import Literal

from toklab.core.tokens import Span
from toklab.display import components, plots
from toklab.display.chips import TOKEN_COLOURS, colour_class, visible
from toklab.display.markup import Markup, join, tag
from toklab.display.outline import Blocks, BySurface, Details
from toklab.display.outline import html as drawn_outline
from toklab.display.text import counted, visible_text
from toklab.features.look.boundaries import terminal
from toklab.features.look.boundaries.differences import as_text, differences
from toklab.features.look.boundaries.result import Boundaries, Cell, CellKind, TokenRow
from toklab.features.look.boundaries.runs import (
    decoded_excerpt,
    inside_clusters,
    rewritten_starts,
    running,
    runs,
)

View = Literal["tokens", "ids", "both"]

_MOST_DETAILS = 24
_KIND = itemgetter(Cell._fields.index("kind"))
_HUES = [colour_class(number) for number in range(TOKEN_COLOURS)]
_WARNINGS: dict[CellKind, components.Tone] = {CellKind.UNKNOWN: "warning", CellKind.LOST: "error"}
_NO_TOKEN = {
    CellKind.LOST: "lost: the vocabulary has no token for it",
    CellKind.SKIPPED: "in no token: white space, or removed by normalisation",
}
_REWRITTEN = "\nrewritten or stripped: it does not come back from decoding"
_KEYS = {
    CellKind.SPLIT: ("é", "shared by that many tokens"),
    CellKind.SPECIAL: ("<s>", "special"),
    CellKind.UNKNOWN: ("abc", "unknown token"),
    CellKind.LOST: ("abc", "lost"),
    CellKind.INSERTED: ("", "token without text"),
}


def outline(result: Boundaries, *, view: View = "both", window: Span | None = None) -> Blocks:
    """`window` limits what a page draws to the cells that start in it; counts are for the whole."""
    start, end = window or (0, len(result.text))
    tokens = BySurface(
        lambda: cards(result, view=view, window=window), lambda: terminal.outline(result)
    )
    places = BySurface(lambda: differences(result, start, end), lambda: as_text(result))
    can_differ = len(result.rows) > 1 and result.text.strip()
    return [tokens, Details("Where they disagree", places) if can_differ else None]


def html(result: Boundaries, *, view: View = "both", window: Span | None = None) -> Markup:
    return drawn_outline(outline(result, view=view, window=window))


def cards(result: Boundaries, *, view: View = "both", window: Span | None = None) -> Markup:
    """A card for each tokenizer, and a key."""
    start, end = window or (0, len(result.text))
    inside = inside_clusters(result.text, start, end)
    drawn = [
        runs(result.text, row, _within(row.cells, start, end, len(result.text)), inside)
        for row in result.rows
    ]
    most = max(len(row.tokens) for row in result.rows) or 1
    boxes = []
    colours = plots.colours([row.tokenizer for row in result.rows])
    for row, cells, colour in zip(result.rows, drawn, colours, strict=True):
        body = _ids(row, cells) if view == "ids" else _text(result.text, row, cells)
        if row.decoded is not None:
            excerpt = tag("code", visible(decoded_excerpt(result.text, row.decoded)), dir="auto")
            body += components.muted(["The text does not come back. It decodes as ", excerpt])
        if view == "both" and row.tokens:
            cut = "│".join(visible_text(result.text[cell.start : cell.end]) for cell in cells)
            body += tag("p", tag("code", cut), class_="tl-unstyled")
            body += components.details("Ids", tag("pre", str(row.ids)))
        share = f"width:{len(row.tokens) / most:.1%};background:{colour}"
        bar = tag("div", tag("div", style=share), class_="tl-boundaries-bar")
        boxes.append(components.card(row.tokenizer, [bar, body], aside=_counts(row)))
    rewritten = any(map(rewritten_starts, result.rows, drawn))
    key = None if view == "ids" else _key([cell for cells in drawn for cell in cells], rewritten)
    failures = components.failure_notes(result.failures)
    return tag("div", failures, components.grid(boxes), key, class_="tl-boundaries")


def _within(cells: Sequence[Cell], start: int, end: int, length: int) -> Sequence[Cell]:
    first = bisect_left(cells, start, key=lambda cell: cell.start)
    last = bisect_left(cells, end, key=lambda cell: cell.start) if end < length else len(cells)
    return cells[first:last]


def _counts(row: TokenRow) -> Markup:
    badges = []
    kinds = set(map(_KIND, row.cells))
    for kind, tone in _WARNINGS.items():
        marked = [cell for cell in row.cells if cell.kind is kind] if kind in kinds else []
        if count := sum(cell.end - cell.start for cell in marked):
            badges.append(components.badge(f"{counted(count, 'character')} {kind}", tone))
    unit = "token" if len(row.tokens) == 1 else "tokens"
    return join([*badges, components.stats([(f"{len(row.tokens):,}", unit)])], " ")


def _text(text: str, row: TokenRow, cells: Sequence[Cell]) -> Markup:
    # This runs for every token at every keystroke, so it formats strings and does not call `tag`.
    # All that it formats is a number, a constant or markup.
    spans, hues, rewritten = [], cycle(_HUES), rewritten_starts(row, cells)
    lines = _details(row, cells)
    plain, split = CellKind.TEXT, CellKind.SPLIT
    for start, end, first, last, kind in cells:
        if kind is plain:
            look, hint, several = next(hues), lines[first], ""
        else:
            look = f"{next(hues)} tl-split" if kind is split else f"tl-{kind}"
            hint = _tooltip(lines[first:last], kind)
            several = f' data-n="{last - first}"' if last - first > 1 else ""
        if start in rewritten and start < end:
            look, hint = f"{look} tl-rewritten", hint + _REWRITTEN
        piece = text[start:end]
        wrap = "<wbr>" if end - start > 1 and piece[0] == " " else ""  # before its space, not after
        spans.append(
            f'{wrap}<span class="{look}" data-s="{start}" data-e="{end}"{several} title="{hint}">'
            f"{running(piece)}</span>"
        )
    return _token_row("tl-text", "Tokens", row, Markup("".join(spans)))


def _tooltip(lines: list[str], kind: CellKind) -> str:
    if len(lines) > _MOST_DETAILS:
        lines[_MOST_DETAILS:] = [f"and {len(lines) - _MOST_DETAILS:,} more"]
    if kind in _NO_TOKEN:
        lines.append(_NO_TOKEN[kind])
    return "\n".join(lines)


def _ids(row: TokenRow, cells: Sequence[Cell]) -> Markup:
    lines, drawn = _details(row, cells), _tokens(cells)
    spans = [
        f'<span class="tl-{token.kind if token.kind in ("special", "unknown") else "id"}" '
        f'data-s="{token.start}" data-e="{token.end}" title="{line}">{token.id}</span>'
        for token, line in zip(row.tokens[drawn], lines[drawn], strict=True)
    ]
    return _token_row("tl-ids", "Ids", row, Markup(", ".join(spans)))


def _token_row(look: str, label: str, row: TokenRow, spans: Markup) -> Markup:
    """The script adds `data-position` at a click, for a host that can explain the word there."""
    return tag(
        "div",
        spans,
        class_=[look, "tl-boundaries-row"],
        tabindex=0,
        role="group",
        aria_label=f"{label} of {row.tokenizer}; the arrow keys step through them",
        data_action="explain",
        data_tokenizer=row.tokenizer,
    )


def _tokens(cells: Sequence[Cell]) -> slice:
    return slice(cells[0].first, cells[-1].last) if cells else slice(0, 0)


def _details(row: TokenRow, cells: Sequence[Cell]) -> list[str]:
    """A line for each token, as escaped HTML; those before the cells are left empty."""
    drawn = _tokens(cells)
    tokens = row.tokens[drawn]
    ids = [token.id for token in tokens]
    distinct = dict(zip(ids, tokens, strict=True))
    lines = {n: _described(n, t.kind, t.bytes, row.spellings[n]) for n, t in distinct.items()}
    return [""] * drawn.start + list(map(lines.__getitem__, ids))


@lru_cache(maxsize=20_000)
def _described(token_id: int, kind: str, piece: bytes, spelling: str) -> str:
    """A line of the tooltip, which the script splits at the separators."""
    data = piece[:32].hex(" ").upper() + " …" * (len(piece) > 32) or "none"
    line = f"id {token_id} | {kind} | bytes {data} | {visible_text(spelling[:60])}"
    return str(Markup.escape(line))


def _key(cells: Sequence[Cell], rewritten: bool) -> Markup:
    """A legend of the kinds that occur, and the figures drawn under shared characters."""
    kinds = set(map(_KIND, cells))
    counts = sorted({cell.last - cell.first for cell in cells} - {0, 1})
    entries = []
    for kind, (sample, meaning) in _KEYS.items():
        if kind not in kinds:
            continue
        if kind is CellKind.SPLIT:
            mark = tag("span", sample, class_="tl-c0 tl-split", data_n=counts[0])
        else:
            mark = tag("span", sample, class_=f"tl-{kind}")
        entries.append(tag("span", tag("span", mark, class_="tl-text"), " ", meaning))
    if rewritten:
        mark = tag("span", tag("span", "Abc", class_="tl-c0 tl-rewritten"), class_="tl-text")
        entries.append(tag("span", mark, " rewritten or stripped"))
    # Each figure is a background image, as a box between two letters would break a joined script.
    figures = "".join(
        f'.toklab [data-n="{count}"]{{--tl-count:url("data:image/svg+xml,%3Csvg '
        "xmlns='http://www.w3.org/2000/svg' width='30' height='10'%3E%3Ctext x='15' y='9' "
        "text-anchor='middle' font-family='sans-serif' font-size='9.5' font-weight='700' "
        f"fill='%23777e88'%3E{count}%3C/text%3E%3C/svg%3E\")}}"
        for count in counts
    )
    return tag("div", tag("style", Markup(figures)), join(entries, " "), class_="tl-boundaries-key")
