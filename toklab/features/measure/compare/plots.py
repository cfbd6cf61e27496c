"""A comparison as Plotly figures: bars with their intervals, dots, and a heat map."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from toklab.core.errors import unknown_choice
from toklab.core.messages import shortened
from toklab.display import plots
from toklab.display.tables import LOSSY, Cell, Table, cell_text, interval_text
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.tables import (
    distorted,
    extent,
    logarithmic,
    measured,
    metric_table,
    unit,
)
from toklab.metrics.columns import LOSS_LIMIT, Metric
from toklab.metrics.columns import metric as declared_metric

if TYPE_CHECKING:
    import plotly.graph_objects as go

MOST_BAR_GROUPS = 40

_LONGEST_LABEL = 28
_LINE_HEIGHT = 16  # pixels
_CAPTION_LINE = 40  # with the direction after it, this still fits a phone
_GOLDEN_RATIO = 1.618034
_LOSES_TEXT = f"loses over {LOSS_LIMIT:.0%} of the text"
_LOSS_KEY = f"{LOSSY} {_LOSES_TEXT}"


def plottable(result: Comparison) -> list[str]:
    return [found.name for found in measured(result.summary_rows + result.group_rows)]


def plot(
    result: Comparison,
    metric: str = "fertility",
    *,
    kind: str = "bars",
    groups: Sequence[str] | None = None,
) -> "go.Figure":
    """`groups=()` draws the whole corpus, as bars do by default beyond forty groups."""
    drawers = {"bars": _bars, "dots": _dots, "heatmap": _heat_map}
    if kind not in drawers:
        raise unknown_choice("kind of plot", kind, drawers)
    declared = declared_metric(metric)
    if isinstance(groups, str):
        groups = [groups]
    crowded = kind == "bars" and metric != "premium" and len(result.groups) > MOST_BAR_GROUPS
    whole = (groups is None and crowded) or (groups is not None and len(groups) == 0)
    table = metric_table(result, metric, (None,) if whole else groups)
    title = f"{declared.label}: {plots.label(unit(result, declared))}"
    if declared.better:
        title += f"{'<br>' if len(title) > _CAPTION_LINE else '; '}{declared.better} is better"
    if table.has_lossy:
        title += f"<br>{_LOSS_KEY}"
    title += "".join(f"<br>{plots.label(line)}" for line in table.legend)
    figure = drawers[kind](table, declared, title)
    room = _LINE_HEIGHT * len(table.legend)
    return figure.update_layout(
        height=figure.layout.height + room, margin_b=figure.layout.margin.b + room
    )


def _group(table: Table, row: Sequence[Cell]) -> str:
    return cell_text(row[0], table.columns[0])


def _text(table: Table, cell: Cell) -> str:
    text = plots.label(cell_text(cell, table.columns[-1]))
    return f"<b>{text}</b>" if cell.mark == "best" else text + LOSSY * (cell.mark == "lossy")


def _hover(table: Table, row: Sequence[Cell], index: int) -> str:
    cell, column = row[index], table.columns[index]
    spread = f" (95% interval {interval_text(cell, column)})" if cell.interval else ""
    where = f"{plots.label(column.key)}<br>{plots.label(_group(table, row))}"
    return f"{where}: {_text(table, cell)}{spread}" + f"<br>{_LOSS_KEY}" * (cell.mark == "lossy")


def _places(names: Sequence[str]) -> dict[str, Any]:
    """An axis of numbered places, so that names which look like numbers or dates stay names."""
    cut = [shortened(name, _LONGEST_LABEL) for name in names]
    shown = cut if len(set(cut)) == len(cut) else names
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [plots.label(name) for name in shown],
        "ticks": "",
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }


def _bars(table: Table, declared: Metric, title: str) -> "go.Figure":
    import plotly.graph_objects as go

    rows, count = table.cells(), len(table.columns) - 1
    colours = plots.colours([column.key for column in table.columns[1:]])
    traces, notes = [], []
    for index, column in enumerate(table.columns[1:], start=1):
        cells, colour = [row[index] for row in rows], colours[index - 1]
        ends = [cell.interval[1] if cell.interval else cell.value or 0 for cell in cells]
        above, below = _whiskers(cells)
        offset = 0.84 * ((index - 0.5) / count - 0.5)
        places = [place + offset for place in range(len(rows))]
        lossy = [cell.mark == "lossy" for cell in cells]
        pattern = {"shape": ["/" * flag for flag in lossy], "fgcolor": colour, "size": 6}
        traces.append(
            go.Bar(
                name=plots.label(column.label) + LOSSY * any(lossy),
                orientation="h",
                x=[cell.value for cell in cells],
                y=places,
                width=0.76 / count,
                marker={
                    "color": plots.tint(colour),
                    "pattern": pattern,
                    "line": {"color": colour, "width": 1},
                },
                error_x={
                    "array": above,
                    "arrayminus": below,
                    "color": colour,
                    "thickness": 1.6,
                    "width": 2.5,
                    "visible": any(cell.interval for cell in cells),
                },
                hovertext=[_hover(table, row, index) for row in rows],
                hoverinfo="text",
                legendgroup=str(index),
            )
        )
        notes.append(
            go.Scatter(
                x=ends,
                y=places,
                mode="text",
                text=["  " + _text(table, cell) for cell in cells],
                textposition="middle right",
                textfont={"size": 11},
                cliponaxis=False,
                hoverinfo="skip",
                showlegend=False,
                legendgroup=str(index),
            )
        )
    axis = _places([_group(table, row) for row in rows]) | {"range": [len(rows) - 0.5, -0.5]}
    if len(rows) == 1:  # the bars can carry their names, and the group's goes above them
        marks = [LOSSY * (cell.mark == "lossy") for cell in rows[0][1:]]
        named = _places([column.label for column in table.columns[1:]])["ticktext"]
        axis |= {
            "ticktext": [name + mark for name, mark in zip(named, marks, strict=True)],
            "tickvals": [trace.y[0] for trace in traces],
        }
    reach = max((x for note in notes for x in note.x), default=0) or 1
    return plots.figure(
        traces + notes,
        barmode="overlay",
        height=(150 if rows[1:] else 100) + len(rows) * (count * (16 if rows[1:] else 28) + 10),
        legend={"tracegroupgap": 0},
        margin={"r": 44, "b": 76},
        title={"text": "" if rows[1:] else plots.label(_group(table, rows[0]))},
        annotations=[_caption(title, below=26, beyond=36)],
        showlegend=len(rows) > 1,
        xaxis={"range": [0, reach * 1.04], "tickformat": _ticks(declared)},
        yaxis=axis,
    )


def _whiskers(cells: Sequence[Cell]) -> tuple[list[float | None], list[float | None]]:
    """How far each interval reaches above and below its value."""
    above: list[float | None] = []
    below: list[float | None] = []
    for cell in cells:
        value = float(cell.value or 0)
        above.append(cell.interval[1] - value if cell.interval else None)
        below.append(value - cell.interval[0] if cell.interval else None)
    return above, below


def _dots(table: Table, declared: Metric, title: str) -> "go.Figure":
    """A line for each tokenizer with a dot for each group, for when there are hundreds."""
    import plotly.graph_objects as go

    rows, heads = table.cells(), table.columns[1:]
    colours = plots.colours([column.key for column in heads])
    # A group keeps its height in every line, so that dots of one value do not hide each other.
    heights = [0.6 * ((place * _GOLDEN_RATIO + 0.5) % 1 - 0.5) for place in range(len(rows))]
    traces = [
        go.Scatter(
            x=[row[index].value for row in rows],
            y=[index - 1 + height for height in heights],
            mode="markers",
            marker={
                "color": colour,
                "size": 6,
                "opacity": 0.7,
                "symbol": [
                    "circle-open" if row[index].mark == "lossy" else "circle" for row in rows
                ],
            },
            hovertext=[_hover(table, row, index) for row in rows],
            hoverinfo="text",
        )
        for index, colour in enumerate(colours, start=1)
    ]
    values = [float(cell.value) for row in rows for cell in row[1:] if cell.value is not None]
    scale = "log" if logarithmic(declared, min(values, default=0)) else "linear"
    return plots.figure(
        traces,
        height=130 + 56 * len(heads),
        margin={"b": 76},
        showlegend=False,
        hovermode="closest",
        xaxis={"type": scale, "tickformat": _ticks(declared) or "~g"},
        yaxis=_places([column.label for column in heads]) | {"range": [len(heads) - 0.5, -0.5]},
        annotations=[_caption(title.replace(_LOSS_KEY, f"hollow: {_LOSES_TEXT}"), below=26)],
    )


def _ticks(declared: Metric) -> str:
    return "~%" if "%" in declared.spec else ""


def _heat_map(table: Table, declared: Metric, title: str) -> "go.Figure":
    import plotly.graph_objects as go

    rows = table.cells()
    figures = [row[1:] for row in rows]
    low, high = extent(figures, declared)
    stops = list(plots.HEAT)
    if declared.better == "higher":
        stops = [(1 - place, colour) for place, colour in reversed(stops)]
    if high == low:
        stops = [(0.0, plots.HEAT[0][1]), (1.0, plots.HEAT[0][1])]
    elif logarithmic(declared, low):
        inner = [((low * (high / low) ** p - low) / (high - low), c) for p, c in stops[1:-1]]
        stops = [stops[0], *inner, stops[-1]]

    def layer(lossy: bool, **style: Any) -> "go.Heatmap":
        def own(cell: Cell) -> bool:
            return distorted(cell, declared) == lossy

        return go.Heatmap(
            z=[[cell.value if own(cell) else None for cell in row] for row in figures],
            text=[[_text(table, cell) if own(cell) else "" for cell in row] for row in figures],
            hovertext=[[_hover(table, row, i) for i in range(1, len(row))] for row in rows],
            texttemplate="%{text}",
            textfont={"size": 11, "color": plots.HEAT_INK},
            hoverinfo="text",
            hoverongaps=False,
            xgap=2,
            ygap=2,
            showscale=False,
            **style,
        )

    heads = [column.label for column in table.columns[1:]]
    traces = [layer(False, colorscale=stops, zmin=low, zmax=high if high > low else low + 1)]
    if any(distorted(cell, declared) for row in figures for cell in row):
        traces.append(layer(True, colorscale=[(0, "#b4b9c1"), (1, "#b4b9c1")]))
    return plots.figure(
        traces,
        height=190 + 27 * len(rows),
        margin={"b": 56},
        xaxis=_places(heads)
        | {"side": "top", "ticktext": list(map(plots.wrapped, heads)), "autotickangles": [0, -90]},
        yaxis=_places([_group(table, row) for row in rows]) | {"autorange": "reversed"},
        annotations=[_caption(title, below=6)],
    )


def _caption(text: str, *, below: int, beyond: int = 0) -> dict[str, Any]:
    """Flush right under the plot: a centred axis title would run off a narrow screen."""
    return {
        "text": text,
        "showarrow": False,
        "xref": "paper",
        "yref": "paper",
        "x": 1,
        "y": 0,
        "xanchor": "right",
        "yanchor": "top",
        "align": "right",
        "xshift": beyond,
        "yshift": -below,
    }
