"""A comparison's tables, from which its HTML, terminal text, plots and exports are all drawn."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from statistics import fmean

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.messages import Option
from toklab.display import export
from toklab.display.tables import CAUTION, LOSSY, Cell, Column, Mark, Table
from toklab.display.text import listed, short_names
from toklab.features.measure.compare.pairs_table import finely_cut, group_cells, pairs_table
from toklab.features.measure.compare.result import Comparison, Difference, MetricRow
from toklab.metrics.columns import LOSS_LIMIT, METRICS, Metric, metric

LOSS_NOTE = (
    f"{LOSSY} Loses over {LOSS_LIMIT:.0%} of the text, which flatters its figures, so it is never "
    "shown as best."
)

ColumnChoice = str | Sequence[str] | None
"""Columns by name, as a list or with commas between them; "all"; or None for the usual few."""

USUAL_COLUMNS = ("vocabulary", "tokens", "fertility", "bytes_per_token", "lost_share")
_VOCABULARY = Column("Vocabulary", ",", "vocabulary", "Its highest id + 1: a model's rows.")
_OF_THE_TEXT = ("documents", "bytes", "characters", "words")
_OF_LOSS = ("lost_share", "lost_whitespace", "round_trip")

COLUMN_LABELS = {_VOCABULARY.key: _VOCABULARY.label} | {
    name: each.label for name, each in METRICS.items() if name not in (*_OF_THE_TEXT, "premium")
}
"""Every column that the summary of some corpus can have."""


def measured(rows: Sequence[MetricRow]) -> list[Metric]:
    """The metrics that tell tokenizers apart, but for those that do not apply to these rows."""
    return [
        declared
        for name, declared in METRICS.items()
        if name not in _OF_THE_TEXT
        and not (declared.parallel_only and all(getattr(row, name) is None for row in rows))
    ]


def column_choices(result: Comparison) -> dict[str, str]:
    """The label of each column that the summary can have, by its name."""
    metrics = {each.name: each.label for each in measured(result.summary_rows)}
    return {_VOCABULARY.key: _VOCABULARY.label} | metrics


def column_names(columns: str | Sequence[str]) -> list[str]:
    """The names in a choice of columns, checked. The columns that name a row are always there."""
    given = [columns] if isinstance(columns, str) else columns
    names = [name.strip() for each in given for name in str(each).split(",") if name.strip()]
    known = [_VOCABULARY.key, *METRICS, "all"]
    for name in names:
        if name not in (*known, "tokenizer", "group"):
            raise unknown_choice("column", name, known)
    return [name for name in dict.fromkeys(names) if name in known]


def check_columns(columns: ColumnChoice, *, parallel: bool, by_group: bool = False) -> None:
    """Refuse, before a corpus is counted, the columns that its table cannot have."""
    absent = {"gini" if by_group else "premium"} if parallel else {"gini", "premium"}
    for name in absent.intersection(column_names(columns or ())):
        raise _not_parallel(name)


def _chosen(rows: Sequence[MetricRow], columns: ColumnChoice) -> list[str]:
    available = [_VOCABULARY.key, *(each.name for each in measured(rows))]
    if columns is None:
        usual = USUAL_COLUMNS if rows[0].group is None else (*USUAL_COLUMNS[1:], "premium")
        return [name for name in usual if name in available]
    names = column_names(columns)
    if "all" in names:
        return available
    for name in names:
        if name not in (*available, *_OF_THE_TEXT):
            raise _not_parallel(name)
    return names


def _not_parallel(name: str) -> ToklabError:
    return ToklabError(
        f"There is no {name} here. Premium is defined for each group of a parallel corpus and "
        "gini for the whole of one. Say that the groups are aligned with ",
        Option("parallel", python="parallel=True"),
        ".",
    )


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


def summary_table(result: Comparison, columns: ColumnChoice = None) -> Table:
    names = _chosen(result.summary_rows, columns)
    rows = [[_name(row), *_figures(result, row, names)] for row in result.summary_rows]
    notes = [LOSS_NOTE] * any(cell.mark == "lossy" for row in rows for cell in row)
    for row in result.summary_rows:
        own = (each for each in result.group_rows if each.tokenizer == row.tokenizer)
        lossy = [result.labels[str(each.group)] for each in own if each.lossy]
        if lossy and not row.lossy:
            notes.append(f"{row.tokenizer} loses over {LOSS_LIMIT:.0%} of {listed(lossy, 5)}.")
    heads = [Column("Tokenizer", key="tokenizer"), *map(_column, names)]
    for place, head in enumerate(heads):
        if finely_cut(result, [head.key]):
            heads[place] = replace(head, label=head.label + CAUTION)
    return Table("The whole corpus", heads, rows, notes + cautions(result, names))


def by_group_table(
    result: Comparison, groups: Sequence[str] | None = None, columns: ColumnChoice = None
) -> Table:
    names = _chosen(result.group_rows, columns)
    rows = [row for group in groups or result.groups for row in result.rows(group)]
    labels = group_cells(result, names)
    return Table(
        "Every group",
        [Column("Group", key="group"), Column("Tokenizer", key="tokenizer"), *map(_column, names)],
        [[labels[row.group], _name(row), *_figures(result, row, names)] for row in rows],
        [LOSS_NOTE] * any(row.lossy for row in rows) + cautions(result, names),
        keys=2,
    )


def _column(name: str) -> Column:
    return _VOCABULARY if name == _VOCABULARY.key else metric_column(metric(name))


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
        f"{metric(name).label.lower()}."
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
        raise _not_parallel(name)
    cells = [[metric_cell(result, row, declared) for row in result.rows(g)] for g in groups]
    low, high = extent(cells, declared)
    names = short_names(result.tokenizers)
    labels = group_cells(result, [name])
    lossy = any(cell.mark == "lossy" for row in cells for cell in row)
    return Table(
        titled(result, declared),
        [Column("Group", key="group")]
        + [Column(short, declared.spec, full, full) for full, short in names.items()],
        [
            [labels[group]]
            + [replace(cell, shade=_shade(cell, declared, low, high)) for cell in row]
            for group, row in zip(groups, cells, strict=True)
        ],
        [LOSS_NOTE] * lossy + cautions(result, [name], [g for g in groups if g is not None]),
        legend=_legend(result, name, groups),
    )


def _legend(result: Comparison, name: str, groups: Sequence[str | None]) -> list[str]:
    """The warnings without which a picture of this metric would mislead."""
    legend = []
    marked = finely_cut(result, [name])
    if marked and (None in groups or marked.intersection(groups)):
        places = listed([label for group, label in result.labels.items() if group in marked], 3)
        legend.append(f"{CAUTION} Unreliable: words are cut too finely in {places}.")
    trained = [note.message for note in result.notes if note.code == "training-text"]
    return legend + [message.partition(": ")[0] + "." for message in trained]


def titled(result: Comparison, declared: Metric) -> str:
    """A metric's label, with its unit where that says more."""
    measure = unit(result, declared)
    is_repeated = measure.lower() in declared.label.lower()
    return declared.label if is_repeated else f"{declared.label} ({measure})"


def unit(result: Comparison, declared: Metric) -> str:
    if declared.name == "premium":
        reference = str(result.signature.reference)
        return f"tokens relative to {result.labels.get(reference, reference)}"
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


def export_table(
    result: Comparison, format: str, table: str = "summary", columns: ColumnChoice = None
) -> str:
    """As CSV, `summary`, `by_group` and `pairs` have the columns of the result's DataFrames."""
    choices = ["summary", "by_group", "pairs", *METRICS]
    if table not in choices:
        raise unknown_choice("table", table, choices)
    if columns is not None and table not in ("summary", "by_group"):
        raise ToklabError(f"The columns of {table} are fixed. Choose those of summary or by_group.")
    if table == "pairs":
        return _export_pairs(result, format)
    if table in METRICS:
        return export.export(metric_table(result, table), format)
    whole = table == "summary"
    if format == "csv":
        return _rows_as_csv(result, result.summary_rows if whole else result.group_rows, columns)
    shown = summary_table(result, columns) if whole else by_group_table(result, None, columns)
    return export.export(_with_short_names(shown, result) if format == "latex" else shown, format)


def _with_short_names(table: Table, result: Comparison) -> Table:
    """A printed page has no room for the owners of Hub repos."""
    short, rows, at = short_names(result.tokenizers), table.cells(), table.keys - 1
    for row in rows:
        row[at] = replace(row[at], text=short[str(row[at].value)])
    return replace(table, rows=rows)


def _rows_as_csv(result: Comparison, rows: Sequence[MetricRow], columns: ColumnChoice) -> str:
    stored = [field.name for field in fields(MetricRow)]
    keys = stored
    if columns is not None and "all" not in column_names(columns):
        figures = [name + end for name in _chosen(rows, columns) for end in ("", "_low", "_high")]
        figures = [key for key in figures if key in (*stored, _VOCABULARY.key)]
        keys = ["tokenizer", "group", *figures, "lossy"]
    keys = [key for key in keys if key != "group" or rows[0].group is not None]
    records = (vars(row) | {_VOCABULARY.key: _size(result, row)} for row in rows)
    return export.csv_text(keys, ([record[key] for key in keys] for record in records))


def _export_pairs(result: Comparison, format: str) -> str:
    if format != "csv":
        groups = result.groups if len(result.groups) > 1 else ()
        return export.export(pairs_table(result, (None, *groups)), format)
    keys = [field.name for field in fields(Difference)]
    return export.csv_text(keys, (list(vars(row).values()) for row in result._pairs()))


def _name(row: MetricRow) -> Cell:
    return Cell(row.tokenizer, mark="lossy" if row.lossy else "")


def _size(result: Comparison, row: MetricRow) -> int | None:
    signed = result.signature.tokenizers
    return next((each.vocabulary for each in signed if each.name == row.tokenizer), None)


def _figures(result: Comparison, row: MetricRow, names: Sequence[str]) -> Iterator[Cell]:
    """The row's name carries the loss mark, so it is repeated only where loss flatters."""
    for name in names:
        if name == _VOCABULARY.key:
            yield Cell(_size(result, row))
            continue
        cell = metric_cell(result, row, metric(name))
        yield replace(cell, mark="") if row.lossy and name in _OF_LOSS else cell


def _shade(cell: Cell, declared: Metric, low: float, high: float) -> float | None:
    """From 0 for the best figure to 1 for the worst."""
    if cell.value is None or distorted(cell, declared) or low == high:
        return None
    scale = math.log if logarithmic(declared, low) else float
    place = (scale(float(cell.value)) - scale(low)) / (scale(high) - scale(low))
    return 1 - place if declared.better == "higher" else place
