"""A sweep's Pareto front, as a Plotly figure to point at and zoom into."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go

from toklab.display import plots
from toklab.display.curve import short
from toklab.display.text import short_names

if TYPE_CHECKING:
    from toklab.features.make.sweep.result import SweepRow


def front(rows: Sequence["SweepRow"], recommended: str | None) -> go.Figure:
    """A line for each design. What loses text starts hidden, as its figure is too good."""
    rows = sorted(rows, key=lambda row: row.vocab_size)
    sound = [row for row in rows if not row.lossy]
    band = {"color": plots.tint(plots.INK), "width": 9}
    on_front = [row for row in sound if row.pareto]
    traces = [_trace("Pareto front", on_front, mode="lines", line=band, opacity=0.4)]

    designs = dict.fromkeys(row.design for row in sound if row.design is not None)
    for index, design in enumerate(designs):
        own = [row for row in sound if row.design == design]
        marker = {
            "symbol": ["star" if row.tokenizer == recommended else "circle" for row in own],
            "size": [18 if row.tokenizer == recommended else 8 for row in own],
        }
        line = {"color": plots.colour(index)}
        traces.append(_trace(design, own, mode="lines+markers", marker=marker, line=line))

    existing = [row for row in sound if row.design is None]
    names = short_names([row.tokenizer for row in existing])
    traces.append(
        _trace(
            "Existing",
            existing,
            mode="markers+text",
            marker={"symbol": "square", "color": plots.INK, "size": 8},
            text=[plots.label(names[row.tokenizer]) for row in existing],
            textposition="top center",
            cliponaxis=False,
        )
    )
    lossy = [row for row in rows if row.lossy]
    cross = {"symbol": "x", "color": plots.INK}
    shown = "legendonly" if sound else True
    traces.append(_trace("Loses text", lossy, mode="markers", marker=cross, visible=shown))

    return plots.figure(
        [trace for trace in traces if trace.x],
        xaxis={
            "title": "Tokens in the vocabulary",
            "type": "log",
            "dtick": "D2",
            "tickformat": "~s",
        },
        yaxis={"title": "Bytes per token on held-out text"},
        height=420,
    )


def _trace(name: str, rows: Sequence["SweepRow"], **look: Any) -> go.Scatter:
    return go.Scatter(
        name=plots.label(name),
        x=[row.vocab_size for row in rows],
        y=[row.bytes_per_token for row in rows],
        hovertext=list(map(_tooltip, rows)),
        hoverinfo="text",
        **look,
    )


def _tooltip(row: "SweepRow") -> str:
    lines = [
        f"<b>{plots.label(row.tokenizer)}</b>",
        f"{row.vocab_size:,} tokens, {short(row.parameters)} embedding parameters",
        f"{row.bytes_per_token or 0:.2f} bytes per token",
        f"Compute {row.compute:.3f}" if row.compute else "",
        f"Spread {row.spread:.2f}" if row.spread else "",
        f"Loses {row.lost_share:.1%}" if row.lossy else "",
    ]
    return "<br>".join(filter(None, lines))
