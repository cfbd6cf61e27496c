"""A table's columns and cells, and how a value is written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from toklab.display.markup import Markup
from toklab.display.text import one_line

Value = str | int | float | bool | None
Mark = Literal["", "best", "lossy"]

MISSING = "–"
LOSSY = "†"
CAUTION = "‡"


@dataclass(frozen=True)
class Column:
    """`format` is a format spec such as `,`, `.3f` or `.1%`, and makes the column numeric.

    `key` heads the column in CSV, `help` explains it in a sentence, and `code` sets it in a
    fixed-width font with its spaces kept.
    """

    label: str
    format: str = ""
    key: str = ""
    help: str = ""
    code: bool = False


@dataclass(frozen=True)
class Cell:
    """A value with more to say. A bare value will do wherever a Cell is expected.

    `text` replaces the formatted value on display, `shade` from 0 to 1 tints the cell as in a heat
    map, and `html` replaces the text on a page.
    """

    value: Value
    interval: tuple[float, float] | None = None
    mark: Mark = ""
    text: str | None = None
    shade: float | None = None
    html: Markup | None = None


@dataclass(frozen=True)
class Table:
    """The first `keys` columns name the row: they stay in sight when the table is too wide.

    `legend` gives the gist of the warnings among the `notes`, for a chart or figure of the table.
    """

    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell | Value]]
    notes: Sequence[str] = ()
    keys: int = 1
    legend: Sequence[str] = ()

    def cells(self) -> list[list[Cell]]:
        return [[c if isinstance(c, Cell) else Cell(c) for c in row] for row in self.rows]

    def without_intervals(self) -> "Table":
        rows = [[replace(cell, interval=None) for cell in row] for row in self.cells()]
        return replace(self, rows=rows)

    @property
    def has_intervals(self) -> bool:
        return any(cell.interval for row in self.cells() for cell in row)

    @property
    def has_lossy(self) -> bool:
        return any(cell.mark == "lossy" for row in self.cells() for cell in row)


def formatted(value: Value, spec: str = "") -> str:
    """A value as people read it. A share that is not quite 0% or 100% never rounds to either."""
    if value is None or value != value:
        return MISSING
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, str):
        return one_line(value)
    text = format(value, spec)
    if share := re.fullmatch(r".*\.(\d)%", spec):
        step = 10.0 ** -(int(share[1]) + 2)
        if value > 0 and text == format(0, spec):
            return "<" + format(step, spec)
        if value < 1 and text == format(1, spec):
            return ">" + format(1 - step, spec)
    return text


def cell_text(cell: Cell, column: Column) -> str:
    return formatted(cell.value, column.format) if cell.text is None else one_line(cell.text)


def interval_text(cell: Cell, column: Column) -> str:
    ends = [formatted(end, column.format) for end in cell.interval or ()]
    return (" to " if ends and ends[0].startswith("-") else "–").join(ends)


def marked_text(cell: Cell, column: Column) -> str:
    """The cell's text, with a dagger if its tokenizer loses text."""
    return cell_text(cell, column) + (LOSSY if cell.mark == "lossy" else "")
