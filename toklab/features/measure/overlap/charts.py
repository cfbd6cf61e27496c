"""The charts of an overlap. As markup they print, and need no script."""

import json
from collections import Counter
from itertools import permutations
from typing import TYPE_CHECKING

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.messages import Option
from toklab.display import components, plots, tables
from toklab.display.chips import chip
from toklab.display.markup import Content, Markup, tag
from toklab.display.tables import Cell, Column, Table, formatted
from toklab.display.text import (
    one_line,
    short_names,
)
from toklab.features.measure.overlap.result import Intersection, Overlap

if TYPE_CHECKING:
    import plotly.graph_objects as go

REST = "The rest"
MEASURES = {
    "jaccard": ("Jaccard", "Shared tokens, of those that either vocabulary has."),
    "a_in_b": ("Containment", "The share of the row's tokens that the column has too."),
    "shared": ("Shared", "How many tokens both have."),
    "same_id": ("Same id", "Shared tokens that have the same id in both."),
    "weighted_a_in_b": (
        "By use",
        "The share of the tokens that the row uses on the corpus which the column has too.",
    ),
}

_UPSET_ROWS = 15
_MOST_UPSET_ROWS = 255  # every intersection of eight tokenizers
# Paler than the tokenizers' colours, so as not to be taken for them. Dark ink reads on each.
_SCRIPT_COLOURS = (
    "#8fc6c9",
    "#ecc57f",
    "#b7a9e6",
    "#eba59d",
    "#aecb8c",
    "#93b8e8",
    "#e3a9d2",
    "#c9ab8a",
    "#d9db86",
    "#b4bac2",
)
_COLOURED_SCRIPTS = len(_SCRIPT_COLOURS) - 1
_HEAT = ((0.0, "#eaf4f3"), (1.0, "#3f9fa8"))
_LONGEST = 20


def matrix(result: Overlap, measure: str = "jaccard") -> Table:
    """One of `MEASURES` for every two tokenizers, shaded. The diagonal is blank."""
    if measure not in MEASURES:
        raise unknown_choice("measure", measure, MEASURES)
    if measure.startswith("weighted") and result.corpus is None:
        raise ToklabError(
            f"{measure} needs a corpus. Give one as ", Option("corpus", cli="PATH"), "."
        )
    names = short_names(result.tokenizers)
    pairs = {(a, b): getattr(result.pair(a, b), measure) for a, b in permutations(names, 2)}
    is_count = measure in ("shared", "same_id")
    top = max(filter(None, pairs.values()), default=1) if is_count else 1

    def cell(a: str, b: str) -> Cell:
        value = pairs.get((a, b))
        return Cell(value, shade=None if value is None else value / top)

    spec = "," if is_count else ".1%"
    return Table(
        MEASURES[measure][0],
        [Column(""), *(Column(short, spec, name, name) for name, short in names.items())],
        [[Cell(a, text=names[a]), *(cell(a, b) for b in names)] for a in names],
    )


def heat_html(result: Overlap, measure: str = "jaccard") -> Markup:
    """The heat map as a table, which follows the page's theme and scrolls on a narrow screen."""
    table = tables.html(matrix(result, measure), titled=False)
    return tag("div", table, class_="tl-overlap-heat")


def heat_map(result: Overlap, measure: str = "jaccard") -> "go.Figure":
    """The heat map as a Plotly figure."""
    import plotly.graph_objects as go

    values = [[cell.value for cell in row[1:]] for row in matrix(result, measure).cells()]
    names, counted = result.tokenizers, measure in ("shared", "same_id")
    labels = [plots.label(name) for name in short_names(names).values()]
    spec = "," if counted else ".1%" if len(names) < 6 else ".0%"
    texts = [["" if v is None else plots.label(formatted(v, spec)) for v in row] for row in values]
    places = list(range(len(names)))
    heat = go.Heatmap(
        z=values,
        x=places,
        y=places,
        text=texts,
        texttemplate="%{text}",
        textfont={"size": 13, "color": "#0d1013"},
        customdata=[[f"{a} and {b}" for b in labels] for a in labels],
        hovertemplate=f"%{{customdata}}<br>{MEASURES[measure][0]}: %{{text}}<extra></extra>",
        hoverongaps=False,
        colorscale=_HEAT,
        showscale=False,
        xgap=3,
        ygap=3,
        zmin=0,
        zmax=max(filter(None, (v for row in values for v in row)), default=1) if counted else 1,
    )
    axis = {
        "tickvals": places,
        "ticktext": list(map(plots.wrapped, short_names(names).values())),
        "showgrid": False,
        "zeroline": False,
        "showline": False,
        "fixedrange": True,
        "ticks": "",
    }
    return plots.figure(
        [heat],
        height=110 + 52 * len(names),
        xaxis=axis | {"side": "top"},
        yaxis=axis | {"autorange": "reversed"},
    )


def upset(result: Overlap, *, clickable: bool = False) -> Markup:
    """The largest intersections. A `clickable` row sends its tokenizers' names as JSON."""
    names, rows = result.tokenizers, result.intersection_rows
    if not rows:
        return components.empty("These vocabularies have no ordinary tokens.")
    short = short_names(names)
    sizes = {row.tokenizer: row.tokens for row in result.vocabulary_rows}
    heads = [
        tag(
            "div",
            tag("bdi", one_line(short[name])),
            " ",
            tag("span", f"{sizes[name]:,}", class_="tl-muted"),
            class_="tl-overlap-set",
            style=f"--at:{place}",
            title=name,
        )
        for place, name in enumerate(names)
    ]
    lines = [_upset_row(row, names, rows[0].tokens, clickable) for row in rows[:_MOST_UPSET_ROWS]]
    smaller = lines[_UPSET_ROWS:]
    return tag(
        "div",
        tag("div", heads, class_="tl-overlap-sets"),
        lines[:_UPSET_ROWS],
        components.details(f"{len(smaller)} smaller ones", smaller) if smaller else None,
        class_="tl-overlap-box tl-overlap-upset",
        style=f"--sets:{len(names)}",
    )


def _upset_row(row: Intersection, names: tuple[str, ...], most: int, clickable: bool) -> Markup:
    places = [names.index(name) for name in row.tokenizers]
    dots = [
        tag("i", style=f"background:{colour}" if place in places else None)
        for place, colour in enumerate(plots.colours(names))
    ]
    bar = tag("i", style=f"--size:{row.tokens / most:.4f}")
    examples = (chip(text, kind="sample") for text in row.examples)
    content = [
        tag("span", dots, class_="tl-overlap-dots", style=f"--from:{places[0]};--to:{places[-1]}"),
        tag("span", bar, f"{row.tokens:,}", class_="tl-overlap-bar"),
        tag("span", examples, class_="tl-overlap-examples"),
    ]
    label = f"{row.tokens:,} tokens only in {', '.join(map(one_line, row.tokenizers))}"
    shared = {"class_": "tl-overlap-line", "title": label, "aria_label": label}
    if not clickable:
        return tag("div", content, role="img", **shared)
    members = json.dumps(row.tokenizers)
    return tag("button", content, type="button", data_action="list", data_in=members, **shared)


def leading_scripts(result: Overlap) -> list[str]:
    """Every script, the one that takes most of these vocabularies first."""
    weight: dict[str, float] = {}
    for row in result.script_rows:
        weight[row.script] = weight.get(row.script, 0) + row.share
    return sorted(weight, key=lambda script: -weight[script])


def script_bars(result: Overlap) -> Markup:
    """A stacked bar for each tokenizer."""
    leading = leading_scripts(result)
    shown = leading[:_COLOURED_SCRIPTS] + [REST] * (len(leading) > _COLOURED_SCRIPTS)
    colours = dict(zip(shown, _SCRIPT_COLOURS, strict=False))
    short, lines = short_names(result.tokenizers), []
    for vocabulary in result.vocabulary_rows:
        counts: Counter[str] = Counter()
        for row in result.script_rows:
            if row.tokenizer == vocabulary.tokenizer:
                counts[row.script if row.script in colours else REST] += row.tokens
        segments = [
            _segment(script, counts[script], vocabulary.tokens, colour)
            for script, colour in colours.items()
            if counts[script]
        ]
        lines.append(tag("bdi", one_line(short[vocabulary.tokenizer])))
        lines.append(tag("div", segments, class_="tl-overlap-stack"))
    legend = [
        tag("span", tag("i", style=f"background:{colour}"), script)
        for script, colour in colours.items()
    ]
    return _box(legend, tag("div", lines, class_="tl-overlap-stacks"))


def _box(legend: Content, chart: Markup) -> Markup:
    key = tag("div", legend, class_="tl-overlap-legend")
    return tag("div", key, chart, class_="tl-overlap-box")


def _segment(script: str, tokens: int, total: int, colour: str) -> Markup:
    share = tokens / total
    label = f"{script}: {tokens:,} tokens, {formatted(share, '.1%')}"
    figure = formatted(share, ".0%") if share >= 0.1 else ""
    figure = f"{script} {figure}" if share >= 0.35 else figure
    style = f"flex:{share * 1000:.2f} 0 0;background:{colour}"
    return tag("span", figure, role="img", title=label, aria_label=label, style=style)


def length_bars(result: Overlap) -> Markup:
    """A histogram of token lengths for each tokenizer, on one scale."""
    shares = {name: [0.0] * _LONGEST for name in result.tokenizers}
    for row in result.length_rows:
        shares[row.tokenizer][min(row.length, _LONGEST) - 1] += row.share
    top = max(map(max, shares.values())) or 1
    labels = {length: str(length) for length in range(1, _LONGEST)} | {_LONGEST: f"{_LONGEST}+"}
    ticks = [tag("span", labels[n], style=f"grid-column:{n}") for n in (1, 5, 10, 15, _LONGEST)]
    short = short_names(result.tokenizers)
    panels = []
    for (name, by_length), colour in zip(shares.items(), plots.colours(list(shares)), strict=True):
        bars = [
            tag(
                "i",
                style=f"height:{share / top:.1%};background:{colour}",
                title=f"{labels[length]} bytes: {share:.1%}",
            )
            for length, share in enumerate(by_length, 1)
        ]
        panels.append(
            tag(
                "div",
                tag("bdi", one_line(short[name])),
                tag("div", bars, class_="tl-overlap-histogram"),
                tag("div", ticks, class_="tl-overlap-ticks"),
            )
        )
    legend = "Share of each vocabulary by token length in bytes"
    return _box(legend, tag("div", panels, class_="tl-overlap-lengths"))
