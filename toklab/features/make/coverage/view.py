"""Coverage against vocabulary size, as a plot that needs no script, and as a table."""

from toklab.display import curve as chart
from toklab.display.outline import Answer, Blocks, BySurface, Facts, Picture, Section, Small
from toklab.display.tables import Cell, Column, Table
from toklab.features.make.coverage.result import Coverage
from toklab.features.measure.compare.tables import LOSS_NOTE
from toklab.metrics.columns import LOSS_LIMIT, METRICS

TITLE = "Coverage against vocabulary size"
_FIGURES = ("lost_share", "fertility", "bytes_per_token")


def outline(result: Coverage) -> Blocks:
    last = result.points[-1]
    return [
        Answer(f"{last.vocab_size:,} tokens cover {last.coverage:.1%} of held-out words."),
        Picture(lambda: chart.html(_chart(result, None))),
        Section(TITLE, _table(result), lead=_lead(result)),
    ]


def curve(result: Coverage, chosen: int) -> Blocks:
    """The coverage in brief, for the report of a training at the `chosen` size."""
    shares = [f"{point.vocab_size:,} cover {point.coverage:.1%}" for point in result.points[-4:]]
    drawn = Picture(lambda: chart.html(_chart(result, chosen)))
    return BySurface(
        html=Section(TITLE, drawn, lead=_lead(result)),
        terminal=Facts([(TITLE, f"{'; '.join(shares)} of words.")]),
    )


def figures(result: Coverage) -> Blocks:
    return [Small(_lead(result)), _table(result)]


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
