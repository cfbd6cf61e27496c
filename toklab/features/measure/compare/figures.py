"""A comparison's figures for a paper."""

from functools import partial

from matplotlib.figure import Figure

from toklab.display.figures import Drawing
from toklab.display.figures.dots import Point, dot_plot, scatter_plot
from toklab.display.figures.heat import heat_map
from toklab.display.figures.labels import fitted, with_room
from toklab.display.text import short_names
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.tables import metric_cell, metric_table, titled
from toklab.metrics.columns import METRICS, Metric


def drawings(result: Comparison) -> dict[str, Drawing]:
    """Each metric as dots, and with several groups as `NAME_heatmap` too."""
    usual = ["fertility", "premium_heatmap"]
    if any(row.lossy for row in result.group_rows):
        usual.append("lost_share_heatmap")
    drawers = {}
    for name, metric in METRICS.items():
        by_group = any(getattr(row, name, None) is not None for row in result.group_rows)
        whole = any(getattr(row, name, None) is not None for row in result.summary_rows)
        if metric.better and (by_group or whole):
            drawers[name] = partial(_dots, result, metric, by_group)
        if metric.better and by_group and len(result.groups) > 1:
            drawers[f"{name}_heatmap"] = partial(_heat, result, metric)
    found = {name: Drawing(drawers[name]) for name in usual if name in drawers}
    if "bytes_per_token" in drawers:
        found["compression"] = Drawing(partial(_compression, result))
    others = {name: Drawing(draw, usual=False) for name, draw in drawers.items()}
    return found | {name: drawing for name, drawing in others.items() if name not in found}


def _dots(result: Comparison, metric: Metric, by_group: bool, width: float) -> Figure:
    table, cut = with_room(metric_table(result, metric.name, result.groups if by_group else [None]))
    return dot_plot(table, _axis_label(result, metric, cut), width)


def _heat(result: Comparison, metric: Metric, width: float) -> Figure:
    table, cut = with_room(metric_table(result, metric.name, result.groups))
    label = _axis_label(result, metric, cut)
    return heat_map(table, label, width, shows_loss=metric.name == "lost_share")


def _axis_label(result: Comparison, metric: Metric, second_line: str) -> str:
    return "\n".join(filter(None, [titled(result, metric), second_line]))


def _compression(result: Comparison, width: float) -> Figure:
    """Bytes per token on the whole corpus, against the size of the vocabulary."""
    sizes = {signed.name: signed.vocabulary for signed in result.signature.tokenizers}
    labels = fitted(list(short_names(result.tokenizers).values()))
    points = [
        Point(label, sizes[row.tokenizer], metric_cell(result, row, METRICS["bytes_per_token"]))
        for label, row in zip(labels, result.summary_rows, strict=True)
        if row.bytes_per_token is not None
    ]
    legend = metric_table(result, "bytes_per_token", [None]).legend
    return scatter_plot(points, "Vocabulary size", "Bytes per token", width, legend)
