"""The tables that a report adds to those of its comparison."""

import math
from collections.abc import Sequence
from dataclasses import astuple, fields

from toklab.display.tables import Cell, Column, Mark, Table, Value
from toklab.display.text import short_names
from toklab.features.measure.compare.pairs_table import group_cells
from toklab.features.measure.compare.tables import LOSS_NOTE
from toklab.features.measure.compare.verdict import lead
from toklab.features.report.cost import Cost
from toklab.features.report.result import Report

COSTS = {
    "cost": "Cost of the text",
    "cost_per_million_words": "Cost of a million words",
    "window_words": "Words that fit in the window",
    "window_characters": "Characters that fit in the window",
    "window_reference_words": "Content that fits, in words of {reference}",
}
_PER_WORD = ("cost_per_million_words", "window_words")


def cheapest_table(result: Report, groups: Sequence[str] | None = None) -> Table:
    comparison = result.comparison
    names = short_names(comparison.tokenizers)

    def named(*tokenizers: str | None) -> Cell:
        present = [name for name in tokenizers if name]
        short = ", ".join(names[name] for name in present)
        return Cell(", ".join(present), text=short) if present else Cell(None)

    labels = group_cells(comparison)
    rows: list[list[Cell | Value]] = []
    for group in (None, *(groups or comparison.groups)) if comparison.groups[1:] else (None,):
        found = lead(comparison, group)
        spread = None if found.low is None or found.high is None else (found.low, found.high)
        rows.append(
            [
                labels[group],
                named(*found.cheapest),
                named(found.runner_up),
                Cell(found.saving, spread),
                found.supported,
                named(*found.lossy),
            ]
        )
    columns = [
        Column("Group", key="group"),
        Column("Fewest tokens", key="cheapest"),
        Column("Runner-up", key="runner_up"),
        Column("Saving", ".1%", "saving", "The share of the runner-up's tokens that is saved."),
        Column("Supported", key="supported", help="Whether the 95% interval excludes no saving."),
        Column("Not ranked: loses text", key="lossy"),
    ]
    return Table("The cheapest tokenizer for each group", columns, rows)


def cost_label(result: Report, key: str) -> str:
    reference = str(result.comparison.signature.reference)
    return COSTS[key].format(reference=result.comparison.labels.get(reference, reference))


def cost_notes(result: Report) -> list[str]:
    of_words = [note.message for note in result.comparison.notes if note.code == "fine-words"]
    return [LOSS_NOTE] * any(row.lossy for row in result.cost_rows) + of_words


def cost_keys(result: Report) -> list[str]:
    return [key for key in COSTS if any(getattr(row, key) is not None for row in result.cost_rows)]


def assumptions(result: Report) -> str:
    """The prices and windows that the figures rest on, and how to read them."""
    names, sentences = short_names(result.comparison.tokenizers), []
    wordings = {
        "price": "A million tokens cost {}; sums are in the same currency.",
        "window": "The window holds {} tokens.",
    }
    for what, wording in wordings.items():
        given = {names[row.tokenizer]: getattr(row, what) for row in result.cost_rows}
        each = [f"{value:,.12g} with {name}" for name, value in given.items() if value is not None]
        if each:
            values = set(given.values())
            said = f"{values.pop():,.12g}" if len(values) == 1 else ", ".join(each)
            sentences.append(wording.format(said))
    if any(row.premium for row in result.comparison.group_rows):
        sentences.append(
            "Every group holds the same content, but not the same number of words: compare "
            "languages by the cost of the text and by the content that fits."
        )
    return " ".join([*sentences, "Bold is a group's best."])


def cost_matrix(result: Report, key: str, groups: Sequence[str]) -> Table:
    """One figure for every group and tokenizer. The best of a group is among those that keep it."""
    names, pick = short_names(result.comparison.tokenizers), min if "cost" in key else max
    by_group: dict[str, list[Cost]] = {}
    for row in result.cost_rows:
        by_group.setdefault(row.group, []).append(row)
    labels = group_cells(result.comparison, ["words"] if key in _PER_WORD else [])
    rows = []
    for group in groups:
        found = by_group[group]
        values = [getattr(row, key) for row in found]
        sound = [v for v, row in zip(values, found, strict=True) if v is not None and not row.lossy]
        best = pick(sound) if len(set(sound)) > 1 else None
        cells = [labels[group]]
        for value, row in zip(values, found, strict=True):
            leads = value is not None and value == best
            mark: Mark = "lossy" if row.lossy else "best" if leads else ""
            cells.append(Cell(value, mark=mark))
        rows.append(cells)
    spec = _spec(result, key)
    columns = [Column(short, spec, full, full) for full, short in names.items()]
    return Table(cost_label(result, key), [Column("Group", key="group"), *columns], rows)


def costs_table(result: Report, *, raw: bool = False) -> Table:
    """Every cost figure; with `raw`, under the column names of `Report.costs`."""
    if raw:
        columns = [Column(field.name) for field in fields(Cost)]
        return Table("Costs", columns, [astuple(row) for row in result.cost_rows])
    keys, labels = cost_keys(result), group_cells(result.comparison, ["words"])
    return Table(
        "Cost and effective context length",
        [Column("Group"), Column("Tokenizer"), Column("Tokens", ",")]
        + [Column(cost_label(result, key), _spec(result, key)) for key in keys],
        [
            [
                labels[row.group],
                Cell(row.tokenizer, mark="lossy" if row.lossy else ""),
                row.tokens,
                *(getattr(row, key) for key in keys),
            ]
            for row in result.cost_rows
        ],
        cost_notes(result),
        keys=2,
    )


def findings_table(result: Report) -> Table:
    keys = ("severity", "code", "message", "remedy")
    rows = [
        [audited.name, *(getattr(finding, key) for key in keys)]
        for audited in (result.audit.tokenizers if result.audit else ())
        for finding in audited.findings
    ]
    columns = [Column(key.capitalize(), key=key) for key in ("tokenizer", *keys)]
    return Table("Audit findings", columns, rows)


def _spec(result: Report, key: str) -> str:
    """Whole words and characters; money to the cent, or finer if the smallest sum needs it."""
    if "cost" not in key:
        return ",.0f"
    sound = [row for row in result.cost_rows if not row.lossy] or result.cost_rows
    least = min((value for row in sound if (value := getattr(row, key))), default=1)
    return f",.{min(max(2, 2 - math.floor(math.log10(least))), 12)}f"
