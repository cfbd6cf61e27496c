"""Token boundaries for the terminal. Where there is no colour, bars mark the cuts."""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import wrap
from typing import Any

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions
from rich.text import Text

from toklab.display.console import paragraphs, token_style
from toklab.display.outline import Blocks, Details, Small
from toklab.display.text import counted, visible_text
from toklab.features.look.boundaries.result import Boundaries, Cell, CellKind, TokenRow
from toklab.features.look.boundaries.runs import decoded_excerpt, inside_clusters, runs

_LINES, _COLUMNS = 36, 100  # that all tokenizers share by default
_OTHER_LINES = 4  # of each tokenizer: its name, a note, the ids and a blank line
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_MARKED = {
    CellKind.SPECIAL: ("⟦{}⟧", "bold reverse", "⟦special⟧"),
    CellKind.UNKNOWN: ("⟨?{}⟩", "bold black on yellow", "⟨?unknown⟩"),
    CellKind.LOST: ("⟨✗{}⟩", "bold white on red", "⟨✗lost⟩"),
    CellKind.INSERTED: ("∅{}", "dim", "∅ a token without text"),
}


def outline(result: Boundaries) -> Blocks:
    """As much of the text as fits a screen, and the whole of a longer one as a detail."""
    inside = inside_clusters(result.text, 0, len(result.text))
    drawn = [runs(result.text, row, row.cells, inside) for row in result.rows]
    lines = max(_LINES // len(drawn) - _OTHER_LINES, 1)
    id_lines = max(len(wrap(str(row.ids[:2000]), _COLUMNS)) for row in result.rows)

    def fitting(lines: int) -> int:
        return min(_end_of_lines(result.text, cells, lines) for cells in drawn)

    if id_lines <= lines and fitting(lines + 1 - id_lines) == len(result.text):
        return _rows(result, drawn, cut_ids=False)
    end = fitting(lines)
    starts = [[cell for cell in cells if cell.start < end] for cells in drawn]
    extent = Small(f"The first {end:,} of {len(result.text):,} characters are shown.")
    whole = Details("The whole text, with every id", lambda: _rows(result, drawn, cut_ids=False))
    return [_rows(result, starts, cut_ids=True), extent if end < len(result.text) else None, whole]


def _end_of_lines(text: str, cells: list[Cell], lines: int) -> int:
    """How many characters fit into `lines`."""
    column = 0
    for cell in cells:
        piece = text[cell.start : cell.end]
        column += cell_len(_shown(piece, cell)) + 1
        lines, column = lines - column // _COLUMNS, column % _COLUMNS
        if lines <= 0:
            return cell.start or cell.end
        if piece.endswith("\n"):
            lines, column = lines - 1, 0
    return len(text)


def _rows(result: Boundaries, drawn: list[list[Cell]], *, cut_ids: bool) -> Any:
    pairs = zip(result.rows, drawn, strict=True)
    blocks: list[Any] = [_TokenRow(result.text, row, cells, cut_ids) for row, cells in pairs]
    kinds = {cell.kind for cells in drawn for cell in cells}
    key = ["x³ is shared by 3 tokens"] * (CellKind.SPLIT in kinds)
    key += [meaning for kind, (*_, meaning) in _MARKED.items() if kind in kinds]
    if key:
        blocks.append(Text("   ".join(key), "dim"))
    return paragraphs(blocks)


def _shown(piece: str, cell: Cell) -> str:
    shown = visible_text(piece)
    if cell.kind in _MARKED:
        shown = _MARKED[cell.kind][0].format(shown)
    if cell.last - cell.first > 1:
        shown += str(cell.last - cell.first).translate(_RAISED)
    return shown


@dataclass(frozen=True)
class _TokenRow:
    text: str
    row: TokenRow
    cells: list[Cell]
    cut_ids: bool

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        count = len(self.row.tokens)
        name = (visible_text(self.row.tokenizer).replace("·", " "), "bold")
        yield Text.assemble(name, "  ", counted(count, "token"))
        bar = "" if console.color_system and not console.no_color else "│"
        line, colour = Text(overflow="fold"), 0
        for cell in self.cells:
            piece = self.text[cell.start : cell.end]
            style = _MARKED[cell.kind][1] if cell.kind in _MARKED else "dim"
            if cell.kind in (CellKind.TEXT, CellKind.SPLIT):
                style, colour = token_style(colour), colour + 1
            is_last = cell is self.cells[-1]
            line.append(_shown(piece, cell), style).append("" if is_last else bar)
            if piece.endswith("\n") and not is_last:
                line.append("\n")
        yield line
        if self.row.decoded is not None:
            excerpt = visible_text(decoded_excerpt(self.text, self.row.decoded))
            note = f"The text does not come back. It decodes as {excerpt}"
            yield Text(note, "yellow", no_wrap=True, overflow="ellipsis")
        ids = str(self.row.ids)
        if self.cut_ids and len(ids) > _COLUMNS:
            ids = ids[: _COLUMNS - 3].rpartition(" ")[0] + " …]"
        yield Text(ids, "dim")
