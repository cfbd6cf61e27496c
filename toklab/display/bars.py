"""Bars with intervals as inline SVG, for pages that must print and need no script."""

from collections.abc import Sequence

from toklab.display import plots
from toklab.display.markup import Markup, tag
from toklab.display.tables import LOSSY, Cell, Column, Table, cell_text, interval_text, marked_text
from toklab.display.text import one_line


def bars(table: Table) -> Markup:
    """A panel for each row of `table` and a bar for each column after the first, on one scale."""
    rows = table.cells()
    longest = max((_extent(cell) for row in rows for cell in row[1:]), default=0) or 1
    panels = (_panel(row, table.columns, longest) for row in rows)
    caption = "Bars start at zero and share one scale"
    caption += "; whiskers are 95% intervals." if table.has_intervals else "."
    if table.has_lossy:
        caption += f" A hollow bar marked {LOSSY} is a tokenizer that loses text."
    caption = " ".join([caption, *table.legend])
    return tag(
        "figure",
        tag("div", table.title, class_="tl-bars-title"),
        tag("div", panels, class_="tl-bars-panels"),
        tag("figcaption", caption),
        class_="tl-bars",
    )


def _extent(cell: Cell) -> float:
    return max([float(cell.value or 0), *(cell.interval or ())])


def _panel(row: Sequence[Cell], columns: Sequence[Column], longest: float) -> Markup:
    lines = []
    colours = plots.colours([column.key or column.label for column in columns[1:]])
    for cell, column, colour in zip(row[1:], columns[1:], colours, strict=True):
        figure = marked_text(cell, column)
        hint = f"{column.key or column.label}: {figure}"
        if cell.interval:
            hint += f" (95% interval {interval_text(cell, column)})"
        name = tag("bdi", one_line(column.label))
        bar = _bar(cell, colour, longest)
        classes = f"tl-bars-line tl-bars-{cell.mark or 'plain'}"
        lines.append(
            tag("div", name, " ", bar, " ", tag("span", figure), class_=classes, title=hint)
        )
    title = tag("b", tag("bdi", cell_text(row[0], columns[0])))
    return tag("div", title, lines, class_="tl-bars-panel")


def _bar(cell: Cell, colour: str, longest: float) -> Markup:
    def at(value: float) -> str:
        return f"{100 * value / longest:.2f}%"

    fill = {"fill": "none", "stroke_dasharray": "3 2"} if cell.mark == "lossy" else {"fill": colour}
    width = at(float(cell.value or 0))
    shapes = [tag("rect", y=1.5, width=width, height=11, rx=1.5, stroke=colour, **fill)]
    if cell.interval:
        low, high = map(at, cell.interval)
        shapes.append(tag("line", x1=low, x2=high, y1=7, y2=7))
        shapes += [tag("line", x1=x, x2=x, y1=4, y2=10) for x in (low, high)]
    return tag("svg", shapes, width="100%", height=14, aria_hidden="true")
