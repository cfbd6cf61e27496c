"""The tables of an alignment, from which its page, its terminal text and its exports are drawn."""

from collections.abc import Sequence
from dataclasses import replace

from toklab.core.errors import unknown_choice
from toklab.display import export
from toklab.display.languages import language_labels
from toklab.display.tables import LOSSY, Cell, Column, Table, Value
from toklab.display.text import counted, listed, short_names
from toklab.features.measure.align.code import CODE
from toklab.features.measure.align.morphemes import MORPHEMES
from toklab.features.measure.align.numbers import NUMBERS
from toklab.features.measure.align.result import AlignmentScores, Row
from toklab.features.measure.align.subject import Measure, Subject
from toklab.features.measure.compare.result import FEW_DOCUMENTS
from toklab.metrics.columns import LOSS_LIMIT

SUBJECTS = (MORPHEMES, CODE, NUMBERS)

_LOSS_NOTE = f"{LOSSY} Has no token for over {LOSS_LIMIT:.0%} of the text, which skews its figures."
_TOKENIZER = Column("Tokenizer", key="tokenizer")
_SCHEME = Column("Scheme", key="number_scheme", help="The rule that fits 95% of the numbers.")


def subjects(result: AlignmentScores) -> list[Subject]:
    return [subject for subject in SUBJECTS if _rows(result.subject_rows, subject)]


def groups(result: AlignmentScores, subject: Subject) -> list[str]:
    return list(dict.fromkeys(row["group"] for row in _rows(result.group_rows, subject)))


def subject_table(result: AlignmentScores, subject: Subject) -> Table:
    """Each tokenizer's measures of one subject."""
    rows = _rows(result.subject_rows, subject)
    title = f"{subject.label}: {_scope(result, subject)}"
    table = _by_tokenizer(title, _subject_columns(subject), rows)
    return replace(table, notes=[*table.notes, *_few_notes(subject, rows)])


def details_table(result: AlignmentScores, subject: Subject) -> Table:
    title = f"{subject.measures[0].label}, by category"
    rows = _rows(result.subject_rows, subject)
    return _by_tokenizer(title, list(map(measure_column, subject.details)), rows)


def group_table(result: AlignmentScores, subject: Subject, column: Column) -> Table:
    """One column of the result: a row for each group, and a column for each tokenizer."""
    names = short_names(result.tokenizers)
    found = {(row["group"], row["tokenizer"]): row for row in _rows(result.group_rows, subject)}
    rows: list[list[Cell | Value]] = [
        [
            Cell(group, text=label),
            *(_cell(found[group, name], column, marked=True) for name in names),
        ]
        for group, label in language_labels(groups(result, subject)).items()
    ]
    columns = [Column(short, column.format, name, name) for name, short in names.items()]
    return Table(
        f"{column.label}, by {subject.group_label.lower()}",
        [Column(subject.group_label, key="group"), *columns],
        rows,
        [*_loss_notes(list(found.values())), *_few_notes(subject, list(found.values()))],
        legend=_few_notes(subject, list(found.values())),
    )


def group_tables(result: AlignmentScores, subject: Subject) -> list[Table]:
    """The tables by group that a view shows."""
    if len(groups(result, subject)) < 2:
        return []
    columns = [measure_column(subject.measures[0])]
    if subject is NUMBERS:
        columns = [_SCHEME, measure_column(subject.measures[-1])]
    return [group_table(result, subject, column) for column in columns]


def summary_table(result: AlignmentScores) -> Table:
    """The first two measures of each subject, side by side."""
    columns = [
        measure_column(measure) for each in subjects(result) for measure in each.measures[:2]
    ]
    if NUMBERS in subjects(result):
        columns[-1] = _SCHEME
    return _by_tokenizer("Alignment", columns, result._summary_rows())


def export_table(result: AlignmentScores, format: str, table: str) -> str:
    """As CSV, `summary` and `by_group` have the columns of the result's DataFrames."""
    if format == "csv" and table in ("summary", "by_group"):
        rows = result._summary_rows() if table == "summary" else result.group_rows
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return export.csv_text(keys, ([row.get(key) for key in keys] for row in rows))
    if table == "summary":
        return export.export(summary_table(result), format)
    if table == "by_group":
        return "\n".join(
            export.export(_every_group(result, subject), format) for subject in subjects(result)
        )
    choices = {subject.name: subject_table(result, subject) for subject in subjects(result)}
    for subject in subjects(result):
        for measure in (*subject.measures, *subject.details):
            choices[measure.name] = group_table(result, subject, measure_column(measure))
    if table not in choices:
        raise unknown_choice("table", table, ["summary", "by_group", *choices])
    return export.export(choices[table], format)


def _every_group(result: AlignmentScores, subject: Subject) -> Table:
    rows, labels = _rows(result.group_rows, subject), language_labels(groups(result, subject))
    table = _by_tokenizer(subject.label, _subject_columns(subject), rows)
    return replace(
        table,
        columns=[Column(subject.group_label, key="group"), *table.columns],
        rows=[[labels[row["group"]], *cells] for row, cells in zip(rows, table.rows, strict=True)],
        notes=[*table.notes, *_few_notes(subject, rows)],
        keys=2,
    )


def _subject_columns(subject: Subject) -> list[Column]:
    columns = list(map(measure_column, subject.measures))
    if subject is NUMBERS:
        columns.insert(0, _SCHEME)
    if subject is MORPHEMES:
        left_out = "MorphScore leaves these words out."
        columns.append(Column("Words of one token", ",", "one_token_words", left_out))
    return columns


def _rows(rows: Sequence[Row], subject: Subject) -> list[Row]:
    return [row for row in rows if row["subject"] == subject.name]


def _scope(result: AlignmentScores, subject: Subject) -> str:
    """What the summary of a subject was measured on, such as `2,000 words in english`."""
    unit = subject.totals[0]
    size = counted(_rows(result.subject_rows, subject)[0][unit], unit.removesuffix("s"))
    names = list(language_labels(groups(result, subject)).values())
    if not subject.pooled:
        return f"{size} in {names[0]} digits" if len(names) > 1 else size
    return f"{size} in {', '.join(names) if len(names) < 4 else f'{len(names)} languages'}"


def _by_tokenizer(title: str, columns: list[Column], rows: Sequence[Row]) -> Table:
    short = short_names(list(dict.fromkeys(row["tokenizer"] for row in rows)))
    cells = [
        [replace(_cell(row, _TOKENIZER, marked=True), text=short[row["tokenizer"]])]
        + [_cell(row, column) for column in columns]
        for row in rows
    ]
    return Table(title, [_TOKENIZER, *columns], cells, _loss_notes(rows))


def _loss_notes(rows: Sequence[Row]) -> list[str]:
    return [_LOSS_NOTE] if any(row["lossy"] for row in rows) else []


def _few_notes(subject: Subject, rows: Sequence[Row]) -> list[str]:
    """A caution for the rows that have intervals, and few words, files or numbers to resample."""
    unit = subject.totals[0]
    thin = [row["group"] or "all" for row in rows if 1 < row[unit] < FEW_DOCUMENTS]
    if not thin:
        return []
    places = listed(list(dict.fromkeys(thin)))
    return [
        f"There are fewer than {FEW_DOCUMENTS} {unit} in {places}, so an interval there may be too "
        "narrow."
    ]


def measure_column(measure: Measure) -> Column:
    return Column(measure.label, measure.spec, measure.name, measure.definition)


def _cell(row: Row, column: Column, *, marked: bool = False) -> Cell:
    low, high = row.get(f"{column.key}_low"), row.get(f"{column.key}_high")
    interval = None if low is None or high is None or low == high else (low, high)
    return Cell(row[column.key], interval, "lossy" if marked and row["lossy"] else "")
