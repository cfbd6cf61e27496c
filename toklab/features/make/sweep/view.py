"""A sweep: the recommendation, compression against size, and the figures."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from toklab.core.results import short_path
from toklab.display import curve as chart
from toklab.display.outline import Answer, Blocks, Details, Facts, Failures, Picture, Section
from toklab.display.tables import Cell, Column, Table, Value
from toklab.display.text import counted, short_names
from toklab.features.make.sweep.ranking import millions
from toklab.features.make.sweep.result import Sweep, SweepGroupRow, SweepRow
from toklab.features.measure.compare.tables import LOSS_NOTE
from toklab.metrics.columns import LOSS_LIMIT

_MOST_GROUPS, _ROWS, _NOTES = 12, 14, 3
_BRIEF = ("vocab_size", "bytes_per_token", "compute", "spread", "lost_share")
_LEGEND: dict[chart.Look, str] = {
    "chosen": "Recommended",
    "filled": "On the Pareto front",
    "lossy": "Loses text",
    "square": "Existing",
}


def outline(result: Sweep) -> Blocks:
    verdict = f"Recommended: {result.recommended}" if result.recommended else "No recommendation"
    ranking = _ranking(result, _BRIEF)
    if len(result.summary_rows) > _ROWS:  # the existing ones come last, and must still show
        existing = [row for row in result.summary_rows if row.design is None][: _ROWS // 3]
        best = [row for row in result.summary_rows if row.design][: _ROWS - len(existing)]
        ranking = _ranking(replace(result, summary_rows=(*best, *existing)), _BRIEF)
    return [
        Failures(result.failures),
        Answer(verdict, [result.reason], tone="accent" if result.recommended else "warning"),
        Picture(lambda: _plot(result)),
        Section(ranking.title, ranking, lead=f"Held out: {result.held_out}."),
        Details("Every tokenizer and figure", [_ranking(result), Facts(result.notes)]),
        Details("Each group", _by_group(result)),
    ]


def _plot(result: Sweep) -> Blocks:
    left_out = len(result.summary_rows) - len(_plotted(result))
    lead = f"Above the plot, by losing text: {counted(left_out, 'tokenizer')}." if left_out else ""
    return Section("Compression against vocabulary size", chart.html(_chart(result)), lead=lead)


def _look(result: Sweep, row: SweepRow) -> chart.Look:
    if row.lossy:
        return "lossy"
    if row.design is None:
        return "square"
    if row.tokenizer == result.recommended:
        return "chosen"
    return "filled" if row.pareto else "open"


def _plotted(result: Sweep) -> list[SweepRow]:
    """Lost text can make a figure so high that the others could not be told apart beneath it."""
    sound = [row.bytes_per_token or 0 for row in result.summary_rows if not row.lossy]
    ceiling = 1.25 * max(sound, default=math.inf)
    return [row for row in result.summary_rows if (row.bytes_per_token or 0) <= ceiling]


def _chart(result: Sweep) -> chart.Chart:
    names = short_names([row.tokenizer for row in result.summary_rows])
    curves: defaultdict[str | None, list[chart.Dot]] = defaultdict(list)
    for row in _plotted(result):
        look, value = _look(result, row), row.bytes_per_token or 0
        title = f"{row.tokenizer}: {value:.2f} bytes a token, {millions(row.parameters)} parameters"
        label = names[row.tokenizer] if row.design is None or look == "chosen" else ""
        curves[row.design].append(chart.Dot(row.vocab_size, value, title, label, look))
    looks = {dot.look for dots in curves.values() for dot in dots}
    return chart.Chart(
        {design: dots for design, dots in curves.items() if design is not None},
        size_title=f"Tokens in the vocabulary, and embedding parameters at width {result.width:,}",
        value_title="Bytes per token",
        value_format=".3g",
        loose=curves[None],
        under_size=lambda size: chart.short(size * result.width),
        legend={look: text for look, text in _LEGEND.items() if look in looks},
    )


def _ranking(result: Sweep, keys: Sequence[str] = ()) -> Table:
    """`keys` are the columns to show, if not all."""
    work = f"The work of a model of width {result.width:,} and {result.layers} layers on this text"
    columns = {
        "vocab_size": Column("Vocabulary", ","),
        "parameters": Column("Parameters", ",", help="Of one embedding matrix."),
        "tokens": Column("Tokens", ","),
        "bytes_per_token": Column("Bytes per token", ".2f"),
        "compute": Column("Compute", ".3f", help=f"{work}, over that with the recommended one."),
        "spread": Column("Spread", ".2f", help="Tokens of the dearest language over the cheapest."),
        "lost_share": Column("Lost", ".1%", help="In the group that loses most."),
    }
    shown = [
        key for key in keys or columns if any(getattr(row, key) for row in result.summary_rows)
    ]
    rows: list[list[Cell | Value]] = [
        [_name(result, row), _standing(row), *(getattr(row, key) for key in shown)]
        for row in result.summary_rows
    ]
    notes = [LOSS_NOTE] if any(row.lossy for row in result.summary_rows) else []
    pareto = "On the Pareto front, no other candidate is both as small and as compact."
    heads = [Column("Tokenizer"), Column("Standing", help=pareto), *(columns[key] for key in shown)]
    return Table("Ranking", heads, rows, [*notes, *result.notes[: _NOTES if keys else 0]])


def _name(result: Sweep, row: SweepRow) -> Cell:
    name = short_path(row.tokenizer)
    if row.lossy:
        return Cell(name, mark="lossy")
    return Cell(name, mark="best" if row.tokenizer == result.recommended else "")


def _standing(row: SweepRow) -> str:
    if row.design is None:
        return "existing"
    return "Pareto front" if row.pareto else ""


def _by_group(result: Sweep) -> Table | None:
    """Tokenizers down and groups across; of many groups, those that the first finds dearest."""
    figures = {(row.tokenizer, row.group): row for row in result.group_rows}
    first = result.summary_rows[0].tokenizer
    groups = [row.group for row in result.group_rows if row.tokenizer == first]
    if len(groups) < 2:
        return None
    notes = []
    if len(groups) > _MOST_GROUPS:
        notes.append(f"The {_MOST_GROUPS} of {len(groups):,} groups that {first} packs least well.")
        groups.sort(key=lambda group: figures[first, group].bytes_per_token or 0)
        groups = groups[:_MOST_GROUPS]
    rows = [
        [_name(result, row), *(_compression(figures[row.tokenizer, group]) for group in groups)]
        for row in result.summary_rows
    ]
    columns = [Column("Tokenizer"), *(Column(group, ".2f") for group in groups)]
    return Table("Bytes per token in each group", columns, rows, notes)


def _compression(row: SweepGroupRow) -> Cell:
    return Cell(row.bytes_per_token, mark="lossy" if (row.lost_share or 0) > LOSS_LIMIT else "")
