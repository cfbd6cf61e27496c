"""An overlap's figures for a paper: heat maps, and an UpSet plot."""

from functools import partial

from matplotlib.figure import Figure

from toklab.display.figures import Drawing
from toklab.display.figures.fonts import Lettering
from toklab.display.figures.heat import heat_map
from toklab.display.figures.labels import fitted
from toklab.display.figures.style import FAINT, INK, SMALL_FONT_SIZE, PaperFigure, marker, styled
from toklab.display.text import short_names
from toklab.features.measure.overlap.charts import matrix
from toklab.features.measure.overlap.result import Overlap

_UPSET_ROWS = 12
_HEAT_MAPS = {
    "overlap": ("jaccard", "Shared tokens, of those that either has (Jaccard)"),
    "containment": ("a_in_b", "Share of the row's tokens that the column has"),
    "containment_by_use": ("weighted_a_in_b", "Share of the row's output that the column has"),
}


def drawings(result: Overlap) -> dict[str, Drawing]:
    if not result.pair_rows or not result.intersection_rows:
        return {}
    found = {
        name: Drawing(partial(_heat, result, measure, label), usual=name == "overlap")
        for name, (measure, label) in _HEAT_MAPS.items()
        if any(getattr(pair, measure) is not None for pair in result.pair_rows)
    }
    return found | {"upset": Drawing(partial(_upset, result))}


def _heat(result: Overlap, measure: str, label: str, width: float) -> Figure:
    return heat_map(matrix(result, measure), label, width, palette="Blues")


@styled()
def _upset(result: Overlap, width: float) -> Figure:
    """Dots mark a set of tokenizers, and the bar above counts the tokens that they alone have."""
    rows = result.intersection_rows[:_UPSET_ROWS]
    names = fitted(list(short_names(result.tokenizers).values()))
    letters = Lettering(names)
    heights = [1.1, 0.125 * len(names)]
    figure = PaperFigure(width, sum(heights) + 0.25)
    bars, dots = figure.subplots(2, sharex=True, height_ratios=heights)

    sizes = [row.tokens for row in rows]
    drawn = bars.bar(range(len(rows)), sizes, width=0.7, color=marker(0)["color"])
    bars.bar_label(drawn, [f"{n:,}" for n in sizes], rotation=90, padding=2, size=SMALL_FONT_SIZE)
    bars.set(ylim=(0, 1.55 * max(sizes)), yticks=[])
    bars.spines["left"].set_visible(False)
    bars.tick_params(length=0)

    for x, row in enumerate(rows):
        members = [result.tokenizers.index(name) for name in row.tokenizers]
        dots.plot([x] * len(names), range(len(names)), "o", color=FAINT, markersize=4)
        dots.plot([x] * len(members), members, "o-", color=INK, markersize=4, linewidth=0.9)
    dots.set(ylim=(len(names) - 0.5, -0.5), xticks=[])
    dots.set_yticks(range(len(names)), map(letters, names))
    dots.tick_params(length=0)
    dots.spines[:].set_visible(False)

    label = "Tokens that only the marked tokenizers have"
    if len(rows) < len(result.intersection_rows):
        label += f"\nThe {len(rows)} largest of {len(result.intersection_rows)} intersections"
    figure.supxlabel(label, size="medium")
    return figure
