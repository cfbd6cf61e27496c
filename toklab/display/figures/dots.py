"""Values with their intervals, as a marker for each tokenizer."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from toklab.display.figures.fonts import Lettering
from toklab.display.figures.labels import column_labels, row_labels
from toklab.display.figures.style import (
    CHARACTER_WIDTH,
    FONT_SIZE,
    LINE_HEIGHT,
    LOSES_TEXT,
    LOSS_KEY,
    SMALL_FONT_SIZE,
    PaperFigure,
    marker,
    plain_ticks,
    styled,
    wrapped,
)
from toklab.display.tables import LOSSY, Cell, Table, marked_text

_LOGARITHMIC_FROM = 8  # times between the least value and the greatest
_KEY_LINE = 0.135  # inches


class Point(NamedTuple):
    label: str
    x: float
    y: Cell


@styled()
def dot_plot(table: Table, axis_label: str, width: float) -> Figure:
    """A line for each row of `table`, with a marker for each column after the first."""
    rows = [row[1:] for row in table.cells()]
    names, groups = column_labels(table), row_labels(table)
    legend = wrapped(table.legend, width)
    letters = Lettering([*names, *groups, axis_label, *legend])
    legend_height = LINE_HEIGHT * len(legend)
    if len(rows) == 1:
        figure = PaperFigure(width, 0.5 + legend_height + 0.16 * len(names))
        axes = figure.subplots()
        _one_group(axes, table, rows[0])
        axes.set_yticks(range(len(names)), map(letters, names))
    else:
        key_columns, key_height = _key_shape(names, table.has_lossy, width)
        row_height = max(0.13, 0.035 * len(names) + 0.05)
        figure = PaperFigure(width, 0.45 + legend_height + key_height + row_height * len(rows))
        axes = figure.subplots()
        _many_groups(axes, rows)
        axes.set_yticks(range(len(groups)), map(letters, groups))
        _key(figure, list(map(letters, names)), table.has_lossy, key_columns)
    axes.set_ylim(len(axes.get_yticks()) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")

    spec = table.columns[-1].format
    values = [float(cell.value) for row in rows for cell in row if cell.value is not None]
    if "%" not in spec and 0 < min(values) * _LOGARITHMIC_FROM < max(values):
        axes.set_xscale("log")
        plain_ticks(axes.xaxis, decades=math.log10(max(values) / min(values)))
        first, newline, rest = axis_label.partition("\n")
        axis_label = f"{first}, log scale{newline}{rest}"
    else:
        plain_ticks(axes.xaxis, spec)
    if len(rows) == 1 and table.has_lossy:
        axis_label += f"\n{LOSS_KEY}"
    lines = [*axis_label.split("\n"), *legend]
    figure.supxlabel("\n".join(map(letters, lines)), size=FONT_SIZE, wrap=True)
    return figure


@styled()
def scatter_plot(
    points: Sequence[Point], x_label: str, y_label: str, width: float, legend: Sequence[str] = ()
) -> Figure:
    """A marker for each tokenizer, against a logarithmic x axis."""
    names = [point.label + (LOSSY if point.y.mark == "lossy" else "") for point in points]
    legend = wrapped(legend, width)
    letters = Lettering([*names, *legend])
    any_lossy = any(point.y.mark == "lossy" for point in points)
    key_columns, key_height = _key_shape(names, any_lossy, width)
    figure = PaperFigure(width, min(0.62 * width, 3) + key_height + LINE_HEIGHT * len(legend))
    axes = figure.subplots()
    for index, (_, x, cell) in enumerate(points):
        look = marker(index, hollow=cell.mark == "lossy")
        look["markersize"] = 4.5
        if cell.interval:
            axes.plot([x, x], cell.interval, color=look["color"], linewidth=0.7)
        axes.plot(x, float(cell.value or 0), **look)
    sizes = [point.x for point in points]
    axes.set(xscale="log", xlim=(min(sizes) / 1.5, max(sizes) * 1.5))
    axes.set(xlabel=f"{x_label}, log scale", ylabel=y_label)
    if legend:
        figure.supxlabel("\n".join(map(letters, legend)), size=FONT_SIZE)
    axes.margins(y=0.1)
    axes.grid()
    plain_ticks(axes.xaxis, decades=math.log10(2.25 * max(sizes) / min(sizes)))
    _key(figure, list(map(letters, names)), any_lossy, key_columns)
    return figure


def _one_group(axes: Axes, table: Table, cells: Sequence[Cell]) -> None:
    """Each tokenizer has a line of its own, and so its value can stand beside it."""
    for index, cell in enumerate(cells):
        if cell.value is None:
            continue
        _dot(axes, cell, index, index)
        end = cell.interval[1] if cell.interval else float(cell.value)
        axes.annotate(
            marked_text(cell, table.columns[-1]),
            (end, index),
            xytext=(4, 0),
            textcoords="offset points",
            verticalalignment="center",
            size=SMALL_FONT_SIZE,
        )
    axes.margins(x=0.15)


def _many_groups(axes: Axes, rows: Sequence[Sequence[Cell]]) -> None:
    for place, cells in enumerate(rows):
        if place % 2:
            axes.axhspan(place - 0.5, place + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
        for index, cell in enumerate(cells):
            if cell.value is not None:
                _dot(axes, cell, index, place + 0.75 * ((index + 0.5) / len(cells) - 0.5))


def _dot(axes: Axes, cell: Cell, index: int, y: float) -> None:
    look = marker(index, hollow=cell.mark == "lossy")
    if cell.interval:
        axes.plot(cell.interval, [y, y], color=look["color"], linewidth=0.7)
    axes.plot(float(cell.value or 0), y, **look)


def _key_shape(names: Sequence[str], any_lossy: bool, width: float) -> tuple[int, float]:
    """How many columns the key has room for, and its height in inches."""
    columns = 1
    for tried in range(2, len(names) + 1):
        lengths = np.array_split([len(name) for name in names], tried)  # as matplotlib fills them
        if sum(0.24 + CHARACTER_WIDTH * column.max() for column in lengths) <= width:
            columns = tried
    return columns, _KEY_LINE * (math.ceil(len(names) / columns) + any_lossy)


def _key(figure: Figure, names: Sequence[str], any_lossy: bool, columns: int) -> None:
    handles = [Line2D([], [], **marker(index)) for index in range(len(names))]
    figure.legend(
        handles,
        names,
        loc="outside upper center",
        ncols=columns,
        handlelength=1,
        title=f"A hollow marker {LOSES_TEXT}" if any_lossy else None,
        title_fontsize=SMALL_FONT_SIZE,
    )
