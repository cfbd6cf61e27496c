"""A table as a heat map with a colour bar. Its colours darken steadily, so it reads in grey."""

import math
from typing import Any

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from toklab.display.figures.fonts import Lettering
from toklab.display.figures.labels import column_labels, row_labels
from toklab.display.figures.style import (
    CHARACTER_WIDTH,
    HATCHED,
    INK,
    LOSS_KEY,
    SMALL_FONT_SIZE,
    PaperFigure,
    plain_ticks,
    styled,
    wrapped,
)
from toklab.display.tables import LOSSY, Cell, Table

_ROW_HEIGHT = 0.145  # inches
_NARROWEST_CELL = 0.19  # that has room for a figure


@styled()
def heat_map(
    table: Table, bar_label: str, width: float, *, palette: str = "YlOrBr", shows_loss: bool = False
) -> Figure:
    """A lossy cell is hatched and stays off the scale, unless it is loss that the map `shows`."""
    rows = [row[1:] for row in table.cells()]
    names, groups = column_labels(table), row_labels(table)
    letters = Lettering([*names, *groups, bar_label, *table.legend])
    spec = table.columns[-1].format

    def is_on_scale(cell: Cell) -> bool:
        return cell.value is not None and (shows_loss or cell.mark != "lossy")

    values = [float(cell.value or 0) for row in rows for cell in row if is_on_scale(cell)]
    low, high = min(values, default=0), max(values, default=1)
    logarithmic = "%" not in spec and 0 < 4 * low < high
    colours = matplotlib.colormaps[palette](np.linspace(0.03, 0.9, 32))
    scale = ScalarMappable(
        LogNorm(low, high) if logarithmic else Normalize(low, high if high > low else low + 1),
        LinearSegmentedColormap.from_list(palette, colours, 48),
    )

    cell_width = (width - 0.15 - CHARACTER_WIDTH * max(map(len, groups))) / len(names)
    heads_width = CHARACTER_WIDTH * max(map(len, names))
    slanted = heads_width > cell_width
    lines = bar_label.split("\n") + ([LOSS_KEY] if table.has_lossy else [])
    lines += wrapped(table.legend, width)
    height = _ROW_HEIGHT * len(rows) + (0.72 * heads_width if slanted else 0) + 0.12 * len(lines)
    figure = PaperFigure(width, height + 0.5)
    axes = figure.subplots()
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            if cell.value is None:
                continue
            if is_on_scale(cell):
                fill = scale.to_rgba(np.array(float(cell.value)))
                box: dict[str, Any] = {"facecolor": fill, "edgecolor": "white"}
                ink = INK if np.dot(fill[:3], (0.3, 0.59, 0.11)) > 0.5 else "white"
            else:
                box, ink = HATCHED | {"edgecolor": "white"}, INK
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, linewidth=0.6, **box))
            if cell_width >= _NARROWEST_CELL:
                text = _figure(cell, spec, brief=cell_width < 0.3)
                axes.text(
                    x,
                    y,
                    text,
                    color=ink,
                    size=SMALL_FONT_SIZE,
                    ha="center",
                    va="center",
                    in_layout=False,
                )

    axes.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(rows) - 0.5, -0.5))
    slant: dict[str, Any] = (
        {"rotation": -40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    )
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(names)), map(letters, names), **slant)
    axes.set_yticks(range(len(groups)), map(letters, groups))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)

    bar = figure.colorbar(scale, ax=axes, location="bottom", aspect=28, pad=0.02)
    bar.outline.set_linewidth(0.4)
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    plain_ticks(bar.ax.xaxis, spec, decades=math.log10(high / low) if logarithmic else None)
    figure.supxlabel("\n".join(map(letters, lines)), size="medium", wrap=True)
    return figure


def _figure(cell: Cell, spec: str, *, brief: bool) -> str:
    value = float(cell.value or 0)
    if "%" in spec:
        text = f"{value:.1%}" if 0 < value < 0.1 and not brief else f"{value:.0%}"
    else:
        decimals = 2 - (value >= 10) - (value >= 100) - brief
        text = f"{value:,.{max(decimals, 0)}f}"
    if cell.mark != "lossy":
        return text
    return (text.removesuffix("%") if brief else text) + LOSSY  # a narrow cell has no room for both
