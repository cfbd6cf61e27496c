"""A table in the terminal, cut into blocks of columns when it is wider than the window."""

from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.table import Table as Grid
from rich.text import Text

from toklab.views.tables import LOSSY, Cell, Column, Table, cell_text, interval_text, one_line

_GAP = 2
_SHORTEST_PROSE = 24
_STYLES = {"": "", "best": "bold green", "lossy": "yellow"}


class Blocks:
    """Each block repeats the key columns. Words wrap; a number is never cut or abbreviated."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table, room = self._table, options.max_width
        rows = [
            [_text(cell, column) for cell, column in zip(row, table.columns, strict=True)]
            for row in table.cells()
        ]
        widths = [_width(c, [row[i] for row in rows]) for i, c in enumerate(table.columns)]
        if table.title:
            yield Text(one_line(table.title), style="bold")
        for number, block in enumerate(_blocks(table, widths, room)):
            grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False)
            for index, width in block.items():
                column = table.columns[index]
                label = _broken(Text(one_line(column.label)), width)
                grid.add_column(
                    label,
                    justify="right" if column.format else "left",
                    width=width,
                    overflow="fold",
                )
            for row in rows:
                grid.add_row(*(_broken(row[index], width) for index, width in block.items()))
            if number:
                yield Text()
            yield grid
        for note in table.notes:
            yield Text(one_line(note), style="dim")


def _text(cell: Cell, column: Column) -> Text:
    text = Text(cell_text(cell, column) + LOSSY * (cell.mark == "lossy"))
    text.stylize(_STYLES[cell.mark])
    if cell.interval:
        text.append("\n" + interval_text(cell, column), style="dim")
    return text


def _width(column: Column, cells: list[Text]) -> int:
    """What the column needs if no cell wraps. The heading may, at spaces and after a slash."""
    words = one_line(column.label).replace("/", "/ ").split()
    lines = [line for cell in cells for line in cell.plain.split("\n")]
    return max(
        [1, *(min(cell_len(word), _SHORTEST_PROSE) for word in words), *map(cell_len, lines)]
    )


def _broken(text: Text, width: int) -> Text:
    """A name too long for its column breaks after its last slash, where a reader expects it."""
    cut = text.plain.rfind("/") + 1
    if cut and text.cell_len > width and " " not in text.plain and "\n" not in text.plain:
        return Text("\n").join([text[:cut], text[cut:]])
    return text


def _blocks(table: Table, widths: list[int], room: int) -> Iterator[dict[int, int]]:
    """`{column index: width}` for each block."""
    keys = range(min(table.keys, len(widths)))
    prose = {i for i, column in enumerate(table.columns) if not column.format}
    least = [min(w, _SHORTEST_PROSE) if i in prose else w for i, w in enumerate(widths)]
    if sum(least) + _GAP * (len(widths) - 1) > room:
        for index in keys:
            least[index] = min(widths[index], max(8, room * 9 // 20 // len(keys)))
    groups: list[list[int]] = [list(keys)]
    for index in range(len(keys), len(widths)):
        taken = sum(least[i] + _GAP for i in groups[-1])
        if taken + least[index] > room and len(groups[-1]) > len(keys):
            groups.append(list(keys))
        groups[-1].append(index)
    for group in groups:
        block = {index: least[index] for index in group}
        spare = room - sum(block.values()) - _GAP * (len(group) - 1)
        growing = [i for i in group if len(groups) == 1 or i not in keys]
        growing = sorted((i for i in growing if widths[i] > block[i]), key=widths.__getitem__)
        for place, index in enumerate(growing):
            extra = min(widths[index] - block[index], max(spare, 0) // (len(growing) - place))
            block[index] += extra
            spare -= extra
        yield block
