"""A comparison's tables, from which its HTML, terminal text, plots and exports are all drawn."""

import math
from collections.abc import Sequence
from dataclasses import fields, replace
from statistics import fmean

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.messages import Option
from toklab.display import export
from toklab.display.tables import LOSSY, Cell, Column, Mark, Table
from toklab.display.text import short_names
from toklab.features.measure.compare.pairs_table import group_cells, pairs_table
from toklab.features.measure.compare.result import Comparison, Difference, MetricRow
from toklab.features.measure.compare.verdict import listed
from toklab.metrics.columns import LOSS_LIMIT, METRICS, Metric, metric

LOSS_NOTE = (
    f"{LOSSY} Loses over {LOSS_LIMIT:.0%} of the text, which flatters its figures, so it is never "
    "shown as best."
)

_OF_THE_TEXT = ("documents", "bytes", "characters", "words")
_OF_LOSS = ("lost_share", "lost_whitespace", "round_trip")


def measured(rows: Sequence[MetricRow]) -> list[Metric]:
    """The metrics that tell tokenizers apart, but for those that do not apply to these rows."""
    return [
        declared
        for name, declared in METRICS.items()
        if name not in _OF_THE_TEXT
        and not (declared.parallel_only and all(getattr(row, name) is None for row in rows))
    ]


def metric_column(declared: Metric) -> Column:
    return Column(declared.label, declared.spec, declared.name, declared.definition)


def metric_cell(result: Comparison, row: MetricRow, declared: Metric) -> Cell:
    """One figure with its interval, marked if it is the best or its tokenizer loses text."""
    value = getattr(row, declared.name)
    low, high = (getattr(row, f"{declared.name}_{end}", None) for end in ("low", "high"))
    best = result.best(declared.name, row.group)
    contenders = sum(not result._distorts(other, declared.name) for other in result.rows(row.group))
    leads = row.tokenizer in best and (len(best) < contenders or contenders == 1)
    mark: Mark = "best" if leads and len(result.summary_rows) > 1 else ""
    if result._distorts(row, declared.name):
        mark = "lossy"
    return Cell(value, None if low is None or high is None else (low, high), mark)


def cautions(result: Comparison, names: Sequence[str], groups: Sequence[str] = ()) -> list[str]:
    """The notes that bear on the metrics `names`, in any of `groups` if those are given."""
    return [
        _as_paragraph(note.message)
        for note in result.notes
        if (not note.metrics or set(note.metrics) & set(names))
        and (not groups or not note.groups or set(note.groups) & set(groups))
    ]


def _as_paragraph(message: str) -> str:
    """A note under a table has no lines, and the one on skipped rows has one for each."""
    lines = message.split("\n")
    return " ".join(map(str.strip, lines)) if len(lines) > 1 else message


def summary_table(result: Comparison) -> Table:
    shown = measured(result.summary_rows)
    sizes = {signed.name: signed.vocabulary for signed in result.signature.tokenizers}
    figures = {row.tokenizer: _figures(result, row, shown) for row in result.summary_rows}
    notes = [LOSS_NOTE] * any(cell.mark == "lossy" for row in figures.values() for cell in row)
    for row in result.summary_rows:
        lossy = [
            str(r.group) for r in result.group_rows if r.lossy and r.tokenizer == row.tokenizer
        ]
        if lossy and not row.lossy:
            notes.append(f"{row.tokenizer} loses over {LOSS_LIMIT:.0%} of {listed(lossy)}.")
    return Table(
        "The whole corpus",
        [
            Column("Tokenizer", key="tokenizer"),
            Column("Vocabulary", ",", "vocabulary", "How many tokens the tokenizer has."),
            *map(metric_column, shown),
        ],
        [
            [_name(row), sizes.get(row.tokenizer), *figures[row.tokenizer]]
            for row in result.summary_rows
        ],
        notes + cautions(result, list(METRICS)),
    )


def by_group_table(result: Comparison, groups: Sequence[str] | None = None) -> Table:
    shown = measured(result.group_rows)
    rows = [row for group in groups or result.groups for row in result.rows(group)]
    labels = group_cells(result)
    return Table(
        "Every group",
        [Column("Group", key="group"), Column("Tokenizer", key="tokenizer")]
        + [metric_column(declared) for declared in shown],
        [[labels[row.group], _name(row), *_figures(result, row, shown)] for row in rows],
        [LOSS_NOTE] * any(row.lossy for row in rows) + cautions(result, list(METRICS)),
        keys=2,
    )


def ends(
    result: Comparison, name: str, most: int, among: Sequence[str] | None = None
) -> tuple[Sequence[str], list[str]]:
    """Up to `most` groups to show, and a note if some are left out.

    Of more than that, those with the lowest and the highest mean figure are shown, in that order.
    """
    groups = result.groups if among is None else among
    if len(groups) <= most:
        return groups, []

    def mean(group: str) -> float:
        rows = [row for row in result.rows(group) if not row.lossy] or result.rows(group)
        return fmean(getattr(row, name) or 0 for row in rows)

    ranked, half = sorted(groups, key=mean), most // 2
    note = (
        f"Of {len(groups):,} groups, these are the {half} lowest and the {half} highest in "
        f"{metric(name).label.lower()}. The export by group has them all."
    )
    return [*ranked[:half], *ranked[-half:]], [note]


def metric_table(
    result: Comparison, name: str, groups: Sequence[str | None] | None = None
) -> Table:
    """One metric as a heat map: a row a group, a column a tokenizer. None is the whole corpus."""
    declared = metric(name)
    if groups is None:
        groups = (None,) if name == "gini" else result.groups
    if declared.parallel_only and all(
        getattr(row, name) is None for group in groups for row in result.rows(group)
    ):
        raise ToklabError(
            f"There is no {name} here. Premium is defined for each group of a parallel corpus and "
            "gini for the whole of one. Say that the groups are aligned with ",
            Option("parallel", python="parallel=True"),
            ".",
        )
    cells = [[metric_cell(result, row, declared) for row in result.rows(g)] for g in groups]
    low, high = extent(cells, declared)
    names = short_names(result.tokenizers)
    labels = group_cells(result)
    lossy = any(cell.mark == "lossy" for row in cells for cell in row)
    return Table(
        f"{declared.label} ({unit(result, declared)})",
        [Column("Group", key="group")]
        + [Column(short, declared.spec, full, full) for full, short in names.items()],
        [
            [labels[group]]
            + [replace(cell, shade=_shade(cell, declared, low, high)) for cell in row]
            for group, row in zip(groups, cells, strict=True)
        ],
        [LOSS_NOTE] * lossy + cautions(result, [name], [g for g in groups if g is not None]),
    )


def unit(result: Comparison, declared: Metric) -> str:
    if declared.name == "premium":
        return f"× {result.signature.reference}"
    return f"share {declared.unit}" if declared.unit.startswith("of ") else declared.unit


def extent(cells: Sequence[Sequence[Cell]], declared: Metric) -> tuple[float, float]:
    """The range of the figures that loss does not distort."""
    values = [
        float(cell.value)
        for row in cells
        for cell in row
        if cell.value is not None and not distorted(cell, declared)
    ]
    return min(values, default=0.0), max(values, default=0.0)


def distorted(cell: Cell, declared: Metric) -> bool:
    return cell.mark == "lossy" and declared.name != "lost_share"


def logarithmic(declared: Metric, low: float) -> bool:
    """Ratios span orders of magnitude, and one extreme language would wash out the rest."""
    return low > 0 and "%" not in declared.spec


def export_table(result: Comparison, format: str, table: str = "summary") -> str:
    """As CSV, `summary`, `by_group` and `pairs` have the columns of the result's DataFrames."""
    choices = ["summary", "by_group", "pairs", *METRICS]
    if table not in choices:
        raise unknown_choice("table", table, choices)
    if table == "pairs":
        return _export_pairs(result, format)
    if table in METRICS:
        return export.export(metric_table(result, table), format)
    whole = table == "summary"
    if format != "csv":
        return export.export(summary_table(result) if whole else by_group_table(result), format)
    keys = [field.name for field in fields(MetricRow) if not (whole and field.name == "group")]
    rows = result.summary_rows if whole else result.group_rows
    return export.csv_text(keys, ([getattr(row, key) for key in keys] for row in rows))


def _export_pairs(result: Comparison, format: str) -> str:
    if format != "csv":
        groups = result.groups if len(result.groups) > 1 else ()
        return export.export(pairs_table(result, (None, *groups)), format)
    keys = [field.name for field in fields(Difference)]
    return export.csv_text(keys, (list(vars(row).values()) for row in result._pairs()))


def _name(row: MetricRow) -> Cell:
    return Cell(row.tokenizer, mark="lossy" if row.lossy else "")


def _figures(result: Comparison, row: MetricRow, shown: Sequence[Metric]) -> list[Cell]:
    """The row's name carries the loss mark, so it is repeated only where loss flatters."""
    cells = [metric_cell(result, row, declared) for declared in shown]
    return [
        replace(cell, mark="") if row.lossy and declared.name in _OF_LOSS else cell
        for cell, declared in zip(cells, shown, strict=True)
    ]


def _shade(cell: Cell, declared: Metric, low: float, high: float) -> float | None:
    """From 0 for the best figure to 1 for the worst."""
    if cell.value is None or distorted(cell, declared) or low == high:
        return None
    scale = math.log if logarithmic(declared, low) else float
    place = (scale(float(cell.value)) - scale(low)) / (scale(high) - scale(low))
    return 1 - place if declared.better == "higher" else place
