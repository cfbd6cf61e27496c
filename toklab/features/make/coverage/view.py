"""Coverage against vocabulary size, as a plot that needs no script, and as a table."""

from rich.console import RenderableType

from toklab.display import components, tables
from toklab.display import curve as chart
from toklab.display.markup import Markup
from toklab.display.tables import Cell, Column, Table
from toklab.features.make.coverage.result import Coverage
from toklab.features.measure.compare.tables import LOSS_NOTE
from toklab.metrics.columns import LOSS_LIMIT, METRICS

TITLE = "Coverage against vocabulary size"
_FIGURES = ("lost_share", "fertility", "bytes_per_token")
_BAR = 24


def html(result: Coverage, chosen: int | None = None) -> Markup:
    """`chosen` is the size to mark."""
    figures = components.folded("The figures", tables.html(_table(result), titled=False))
    return components.section(
        TITLE, [chart.html(_chart(result, chosen)), figures], lead=_lead(result)
    )


def terminal(result: Coverage) -> RenderableType:
    table = _table(result)
    bars = (Cell("█" * round(point.coverage * _BAR)) for point in result.points)
    rows = [[*row, bar] for row, bar in zip(table.rows, bars, strict=True)]
    notes = [_lead(result), *table.notes]
    return tables.terminal(Table(TITLE, [*table.columns, Column("")], rows, notes))


def _lead(result: Coverage) -> str:
    lead = (
        f"The share of {result.words:,} held-out words that a {result.model} vocabulary holds as "
        f"one token, on {result.held_out}."
    )
    if result.exhausted:
        last = result.points[-1].vocab_size
        lead += f" Without that text, the corpus yields no more than {last:,} tokens."
    return lead


def _table(result: Coverage) -> Table:
    columns = [Column("Vocabulary", ","), Column("Coverage", ".1%")]
    columns += [
        Column(METRICS[n].label, METRICS[n].spec, help=METRICS[n].definition) for n in _FIGURES
    ]
    rows: list[list[Cell | float | None]] = []
    for point in result.points:
        lossy = (point.lost_share or 0) > LOSS_LIMIT
        cells = (Cell(getattr(point, name), mark="lossy" if lossy else "") for name in _FIGURES)
        rows.append([point.vocab_size, point.coverage, *cells])
    marked = any((point.lost_share or 0) > LOSS_LIMIT for point in result.points)
    return Table(TITLE, columns, rows, [LOSS_NOTE] * marked)


def _chart(result: Coverage, chosen: int | None) -> chart.Chart:
    points = result.points
    marked = min(points, key=lambda point: abs(point.vocab_size - chosen)) if chosen else None
    dots = [
        chart.Dot(
            size=point.vocab_size,
            value=point.coverage,
            title=f"{point.vocab_size:,} tokens cover {point.coverage:.1%}",
            label=f"{point.coverage:.0%}",
            look="chosen" if point is marked else "open",
        )
        for point in points
    ]
    return chart.Chart({"": dots}, "Tokens in the vocabulary", "Coverage", ".0%", (0, 1))
