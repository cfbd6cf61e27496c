"""A figure against vocabulary size, as SVG that needs no script.

Sizes lie on a logarithmic axis. Everything is placed in per cent, so text keeps its size.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from toklab.display.markup import Markup, tag

Look = Literal["open", "filled", "chosen", "lossy", "square"]

_COLOURS = 6
_ROOM_ACROSS, _ROOM_DOWN = 11, 7  # per cent that a label takes


@dataclass(frozen=True)
class Dot:
    """`title` is its tooltip, and `label` stands over it if there is room."""

    size: int
    value: float
    title: str
    label: str = ""
    look: Look = "open"


@dataclass(frozen=True)
class Chart:
    """Each curve has a colour. `loose` dots join no curve, and `levels` are labelled lines."""

    curves: Mapping[str, Sequence[Dot]]
    size_title: str
    value_title: str
    value_format: str
    value_range: tuple[float, float] | None = None
    loose: Sequence[Dot] = ()
    levels: Mapping[str, float] = field(default_factory=dict)
    under_size: Callable[[int], str] | None = None  # a second line for each size on the axis
    legend: Mapping[Look, str] = field(default_factory=dict)

    @property
    def dots(self) -> list[Dot]:
        return [dot for dots in (*self.curves.values(), self.loose) for dot in dots]


def html(chart: Chart) -> Markup:
    scale = _Scale(chart)
    marks = [_value_axis(chart, scale), _size_axis(chart, scale)]
    for colour, dots in enumerate(chart.curves.values()):
        marks.append(_curve(dots, scale, _colour(colour)))
    marks.append(tag("g", [_dot(dot, scale) for dot in chart.loose], class_="tl-curve-loose"))
    marks.append(_labels(chart.dots, scale, under=bool(chart.levels)))
    spoken = "; ".join(dot.title for dot in chart.dots)
    look = "tl-curve tl-curve-tall" if chart.loose or len(chart.curves) > 1 else "tl-curve"
    return tag(
        "div",
        tag("div", chart.value_title, class_="tl-curve-title"),
        tag("svg", marks, role="img", aria_label=spoken, class_="tl-curve-plot"),
        tag("div", chart.size_title, class_="tl-curve-axis"),
        _legend(chart),
        class_=f"{look} tl-curve-two" if chart.under_size else look,
    )


def short(size: int) -> str:
    if size < 1000:
        return str(size)
    return f"{size / 1000:.3g}k" if size < 999_500 else f"{size / 1e6:.3g}M"


class _Scale:
    """From sizes and values to per cent of the plot."""

    def __init__(self, chart: Chart) -> None:
        sizes = [math.log(dot.size) for dot in chart.dots]
        self._least, self._most = min(sizes), max(sizes)
        values = [*(dot.value for dot in chart.dots), *chart.levels.values()]
        self.ticks = _round_ticks(*(chart.value_range or (min(values), max(values))))

    def x(self, size: int) -> float:
        if self._least == self._most:
            return 50
        return 5 + 90 * (math.log(size) - self._least) / (self._most - self._least)

    def y(self, value: float) -> float:
        return 100 * (self.ticks[-1] - value) / (self.ticks[-1] - self.ticks[0])

    def place(self, dot: Dot) -> tuple[str, str]:
        return f"{self.x(dot.size):.1f}%", f"{self.y(dot.value):.1f}%"


def _round_ticks(low: float, high: float) -> list[float]:
    """About five round values that enclose the range."""
    span = high - low or abs(high) or 1
    unit = 10 ** math.floor(math.log10(span / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 5)
    first = math.floor(low / step)
    last = max(math.ceil(high / step), first + 1)
    return [step * n for n in range(first, last + 1)]


def _value_axis(chart: Chart, scale: _Scale) -> Markup:
    marks = []
    for value in scale.ticks:
        y = f"{scale.y(value):.1f}%"
        marks.append(tag("line", class_="tl-curve-rule", x2="100%", y1=y, y2=y))
        marks.append(
            tag("text", format(value, chart.value_format), x=-8, y=y, dy=4, text_anchor="end")
        )
    for label, value in chart.levels.items():
        y = f"{scale.y(value):.1f}%"
        marks.append(tag("line", class_="tl-curve-level", x2="100%", y1=y, y2=y))
        marks.append(tag("text", label, class_="tl-curve-halo", x=2, y=y, dy=-5))
    return tag("g", marks)


def _size_axis(chart: Chart, scale: _Scale) -> Markup:
    """The chosen size is labelled, then the others that have room, round ones first."""
    chosen = {dot.size for dot in chart.dots if dot.look == "chosen"}
    sizes = {dot.size for dot in chart.dots}
    marks = []
    taken: list[float] = []
    for size in sorted(sizes, key=lambda size: (size not in chosen, size % 100 != 0, -size)):
        x = scale.x(size)
        if all(abs(x - other) > _ROOM_ACROSS for other in taken):
            taken.append(x)
            lines = [short(size), *([chart.under_size(size)] if chart.under_size else [])]
            for row, line in enumerate(lines):
                marks.append(tag("text", line, x=f"{x:.1f}%", y="100%", dy=18 + 14 * row))
    return tag("g", marks, text_anchor="middle")


def _curve(dots: Sequence[Dot], scale: _Scale, colour: str) -> Markup:
    in_order = sorted(dots, key=lambda dot: dot.size)
    lines = [
        tag("line", class_="tl-curve-curve", x1=x1, y1=y1, x2=x2, y2=y2)
        for (x1, y1), (x2, y2) in pairwise(map(scale.place, in_order))
    ]
    return tag("g", lines, [_dot(dot, scale) for dot in in_order], class_=colour)


def _dot(dot: Dot, scale: _Scale) -> Markup:
    x, y = scale.place(dot)
    return tag("svg", tag("title", dot.title), _shape(dot.look), x=x, y=y)


def _shape(look: Look) -> Markup:
    if look == "square":
        return tag("rect", x=-4, y=-4, width=8, height=8, class_="tl-curve-square")
    if look == "lossy":
        return tag("path", d="M-4-4L4 4M-4 4L4-4", class_="tl-curve-lossy")
    return tag("circle", r=6 if look == "chosen" else 4, class_=f"tl-curve-{look}")


def _labels(dots: Sequence[Dot], scale: _Scale, *, under: bool) -> Markup:
    """Each label goes on one side of its dot, or else the other, or else only into the tooltip."""
    sides = [(1, 19), (-1, -12)] if under else [(-1, -12), (1, 19)]
    marks = []
    taken: list[tuple[float, float]] = []
    labelled = [dot for dot in dots if dot.label]
    for dot in sorted(labelled, key=lambda dot: (dot.look != "chosen", -dot.size)):
        x, y = scale.x(dot.size), scale.y(dot.value)
        across = max(_ROOM_ACROSS, 1.5 * len(dot.label))
        for side, shift in sides:
            middle = y + side * _ROOM_DOWN / 1.5
            if all(abs(x - a) > across or abs(middle - b) > _ROOM_DOWN for a, b in taken):
                taken.append((x, middle))
                marks.append(_label(dot, scale, shift))
                break
    return tag("g", marks)


def _label(dot: Dot, scale: _Scale, shift: int) -> Markup:
    anchor, across = "middle", scale.x(dot.size)
    if len(dot.label) > 6 and not 20 < across < 80:  # it would leave the plot
        anchor = "end" if across > 50 else "start"
    look = "tl-curve-value tl-curve-strong" if dot.look == "chosen" else "tl-curve-value"
    x, y = scale.place(dot)
    return tag("text", dot.label, class_=look, x=x, y=y, dy=shift, text_anchor=anchor)


def _legend(chart: Chart) -> Markup | None:
    line = tag("line", class_="tl-curve-curve", x1=-8, x2=8)
    names = list(chart.curves) if len(chart.curves) > 1 else []
    keys = [(line, _colour(colour), name) for colour, name in enumerate(names)]
    keys += [(_shape(look), "tl-curve-loose", text) for look, text in chart.legend.items()]
    items = [
        tag("span", tag("svg", shape, viewBox="-8 -8 16 16", aria_hidden="true"), text, class_=look)
        for shape, look, text in keys
    ]
    return tag("div", items, class_="tl-curve-legend") if items else None


def _colour(number: int) -> str:
    """Past the last colour they come round again, dashed."""
    dashed = " tl-curve-dashed" if number >= _COLOURS else ""
    return f"tl-curve-c{number % _COLOURS}{dashed}"
