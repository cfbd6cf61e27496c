"""Token boundaries for the terminal. Where there is no colour, bars mark the cuts."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderableType
from rich.text import Text

from toklab.core.messages import shortened
from toklab.display import tables
from toklab.display.console import paragraphs, token_style
from toklab.display.text import (
    counted,
    short_names,
    visible_text,
)
from toklab.features.look.boundaries.differences import agreement_table
from toklab.features.look.boundaries.result import Boundaries, Cell, CellKind, TokenRow
from toklab.features.look.boundaries.runs import decoded_excerpt, inside_clusters, runs

_MOST_PLACES = 12
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_MARKED = {
    CellKind.SPECIAL: ("⟦{}⟧", "bold reverse", "⟦special⟧"),
    CellKind.UNKNOWN: ("⟨?{}⟩", "bold black on yellow", "⟨?unknown⟩"),
    CellKind.LOST: ("⟨✗{}⟩", "bold white on red", "⟨✗lost⟩"),
    CellKind.INSERTED: ("∅{}", "dim", "∅ a token without text"),
}


def rendered(result: Boundaries) -> RenderableType:
    inside = inside_clusters(result.text, 0, len(result.text))
    drawn = [list(runs(result.text, row, row.cells, inside)) for row in result.rows]
    blocks: list[RenderableType] = [
        _TokenRow(result.text, row, cells) for row, cells in zip(result.rows, drawn, strict=True)
    ]
    kinds = {cell.kind for cells in drawn for cell in cells}
    key = ["x³ is shared by 3 tokens"] * (CellKind.SPLIT in kinds)
    key += [meaning for kind, (*_, meaning) in _MARKED.items() if kind in kinds]
    if key:
        blocks.append(Text("   ".join(key), "dim"))
    if len(result.rows) > 1:
        blocks.append(tables.terminal(agreement_table(result)))
    if result.disagreements:
        blocks.append(tables.terminal(_places(result)))
    return paragraphs(blocks)


@dataclass(frozen=True)
class _TokenRow:
    text: str
    row: TokenRow
    cells: list[Cell]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        count = len(self.row.tokens)
        name = (visible_text(self.row.tokenizer).replace("·", " "), "bold")
        yield Text.assemble(name, "  ", counted(count, "token"))
        bar = "" if console.color_system and not console.no_color else "│"
        line, colour = Text(overflow="fold"), 0
        for cell in self.cells:
            piece = self.text[cell.start : cell.end]
            shown, style = visible_text(piece), "dim"
            if cell.kind in _MARKED:
                form, style, _ = _MARKED[cell.kind]
                shown = form.format(shown)
            elif cell.kind is not CellKind.SKIPPED:
                style, colour = token_style(colour), colour + 1
            if cell.last - cell.first > 1:
                shown += str(cell.last - cell.first).translate(_RAISED)
            line.append(shown, style).append(bar if cell.end < len(self.text) else "")
            if piece.endswith("\n") and cell.end < len(self.text):
                line.append("\n")
        yield line
        if self.row.decoded is not None:
            excerpt = visible_text(decoded_excerpt(self.text, self.row.decoded))
            yield Text(f"The text does not come back. It decodes as {excerpt}", "yellow")
        yield Text(str(self.row.ids), "dim")


def _places(result: Boundaries) -> tables.Table:
    names = short_names([row.tokenizer for row in result.rows])
    places = result.disagreements
    rows: list[list[tables.Value]] = [
        [place.start, *(_cut(place.pieces[name]) for name in names)]
        for place in places[:_MOST_PLACES]
    ]
    columns = [tables.Column("At", ","), *map(tables.Column, names.values())]
    rest = len(places) - len(rows)
    notes = [f"And {rest:,} more; --json lists them all."] * bool(rest)
    return tables.Table("Where they disagree", columns, rows, notes)


def _cut(pieces: tuple[str, ...]) -> str:
    cut = "│".join(map(visible_text, pieces))
    return shortened(cut, 40)
