"""A table in the terminal, cut into blocks of columns when it is wider than the window."""

import re
from collections.abc import Iterator
from itertools import accumulate

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.table import Table as Grid
from rich.text import Text

from toklab.display.console import with_flags
from toklab.display.tables.model import Cell, Column, Table, interval_text, marked_text
from toklab.display.text import one_line

_GAP = 2
_SHORTEST_PROSE = 24
_STYLES = {"": "", "best": "bold green", "lossy": "yellow"}


def terminal(table: Table) -> RenderableType:
    """Something that rich prints at any width."""
    return _Blocks(table)


class _Blocks:
    """Each block repeats the key columns. Words wrap; a number is never cut or abbreviated."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        table, room = self._table, options.max_width
        rows = [
            [_text(cell, column) for cell, column in zip(row, table.columns, strict=True)]
            for row in table.cells()
        ]
        widths = [_widths(c, [row[i] for row in rows]) for i, c in enumerate(table.columns)]
        if table.title:
            yield Text(one_line(table.title), style="bold")
        blocks = list(_blocks(table.keys, widths, room))
        whole = [
            max(most, cell_len(one_line(c.label)))
            for (_, most), c in zip(widths, table.columns, strict=True)
        ]
        if sum(whole) + _GAP * (len(whole) - 1) <= room:  # no heading needs to wrap
            blocks = [dict(enumerate(whole))]
        for number, block in enumerate(blocks):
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
            yield Text(one_line(with_flags(note)), style="dim")


def _text(cell: Cell, column: Column) -> Text:
    text = Text(marked_text(cell, column))
    text.stylize(_STYLES[cell.mark])
    if cell.interval:
        text.append("\n" + interval_text(cell, column), style="dim")
    return text


def _widths(column: Column, cells: list[Text]) -> tuple[int, int]:
    """The column's least width, and the width at which nothing in it wraps."""
    label = one_line(column.label)
    lines = [cell_len(line) for cell in cells for line in cell.plain.split("\n")]
    most = max([1, *map(cell_len, label.split()), *lines])
    parts = [
        min(cell_len(part), _SHORTEST_PROSE) for word in label.split() for part in _parts(word)
    ]
    least = max([1, *parts, *lines]) if column.format else min(most, _SHORTEST_PROSE)
    return least, most


def _parts(name: str) -> list[str]:
    return re.split(r"(?<=[/:-])(?=[^/])", name)


def _broken(text: Text, width: int) -> Text:
    """A name too long for its column breaks after its owner, or else after a hyphen."""
    if text.cell_len <= width or re.search(r"\s", text.plain):
        return text
    owner, slash, rest = text.plain.rpartition("/")
    fits = max(cell_len(owner + slash), cell_len(rest)) <= width
    lines = [""]
    for part in [owner + slash, rest] if fits else _parts(text.plain):
        if lines[-1] and cell_len(lines[-1] + part) > width:
            lines.append("")
        lines[-1] += part
    return Text("\n").join(text.divide(accumulate(map(len, lines[:-1]))))


def _blocks(keys: int, widths: list[tuple[int, int]], room: int) -> Iterator[dict[int, int]]:
    """`{column index: width}` for each block."""
    named = list(range(min(keys, len(widths))))
    least, most = [low for low, _ in widths], [high for _, high in widths]
    if sum(least) + _GAP * (len(widths) - 1) > room:
        for index in named:
            least[index] = min(most[index], max(8, room * 3 // 8 // len(named)))
    groups = [list(named)]
    for index in range(len(named), len(widths)):
        taken = sum(least[i] + _GAP for i in groups[-1])
        if taken + least[index] > room and len(groups[-1]) > len(named):
            groups.append(list(named))
        groups[-1].append(index)
    for group in groups:
        block = {index: least[index] for index in group}
        spare = room - sum(block.values()) - _GAP * (len(group) - 1)
        growing = [i for i in group if len(groups) == 1 or i not in named]
        growing.sort(key=lambda index: most[index] - least[index])
        for place, index in enumerate(growing):
            extra = min(most[index] - block[index], max(spare, 0) // (len(growing) - place))
            block[index] += extra
            spare -= extra
        yield block
