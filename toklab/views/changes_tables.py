"""A before/after as sentences and tables, which HTML and the terminal share."""

from collections.abc import Iterator

from toklab.analysis.comparison import Comparison, Row
from toklab.analysis.metrics import METRICS
from toklab.analysis.verdict import listed
from toklab.views.comparison_tables import cautions
from toklab.views.tables import Cell, Column, Table, formatted
from toklab.workshop.changes import AFTER, BEFORE, Changes

_FRESH = ("tokens", "fertility", "bytes_per_token", "lost_share", "round_trip")
_PAIRED = ("fertility", "lost_share", "round_trip")
_MOVES_SHOWN = 12


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def sentences(result: Changes) -> Iterator[str]:
    """What the operation means for a model, and for the cost of text."""
    rows, had = result.embedding_rows, result.model_rows
    if had is None or had == rows:
        yield f"The embedding matrix needs {rows:,} rows."
    elif had > rows:
        yield f"The embedding matrix needs {rows:,} rows, and the model's {had:,} are enough."
    else:
        yield f"The embedding matrix needs {rows:,} rows; the model has {had:,}, so resize it."
    if result.before is not None:
        checked, encoded, decoded = (
            sum(getattr(tally, name) for tally in result.texts)
            for name in ("checked", "encoded", "decoded")
        )
        if checked:
            yield (
                f"Of {checked:,} texts, {encoded:,} now encode differently and {decoded:,} decode "
                "differently."
            )
        if result.comparison:
            yield from _costs(result.comparison)
    if result.comparison:
        lossy = [
            row for row in result.comparison.group_rows if row.tokenizer == AFTER and row.lossy
        ]
        if lossy:
            worst = max(lossy, key=lambda row: row.lost_share or 0)
            more = f", and over 1% in {counted(len(lossy) - 1, 'more group')}" * (len(lossy) > 1)
            yield f"It has no token for {worst.lost_share:.1%} of the text of {worst.group}{more}."


def _costs(comparison: Comparison) -> Iterator[str]:
    """A group in which either side loses text is not called cheaper or dearer."""
    ratios = {
        group: ratio
        for group in comparison.groups
        if not any(row.lossy for row in comparison.rows(group))
        and (ratio := comparison.difference(AFTER, BEFORE, group).ratio)
    }
    for word, sign in (("Fewer", -1), ("More", 1)):
        gaps = {group: sign * (ratio - 1) for group, ratio in ratios.items()}
        ranked = sorted((g for g in gaps if gaps[g] > 0), key=gaps.__getitem__, reverse=True)
        if ranked:
            figures = [f"{formatted(gaps[group], '.1%')} in {group}" for group in ranked]
            yield f"{word} tokens: {listed(figures)}."


def metrics_table(result: Changes) -> Table | None:
    comparison = result.comparison
    if comparison is None:
        return None
    title = "Held-out metrics" if result.held_out else "Metrics"
    if result.before is None:
        names = _FRESH
        columns = [
            Column(METRICS[n].label, METRICS[n].spec, help=METRICS[n].definition) for n in names
        ]
        rows = [[row.group, *(_cell(row, name) for name in names)] for row in comparison.group_rows]
    else:
        names = _PAIRED
        columns = [
            Column("Tokens", ",", help="Before and after."),
            Column("Ratio", ".3f", help="Tokens after over tokens before, with its 95% interval."),
            *(Column(METRICS[n].label, METRICS[n].spec, help=METRICS[n].definition) for n in names),
            Column("Texts changed", ",", help="Of those checked, how many now get other ids."),
        ]
        rows = [_paired(result, comparison, group) for group in comparison.groups]
    notes = [*cautions(comparison, names), *filter(None, [comparison.signature.corpus.credit])]
    return Table(title, [Column("Group"), *columns], rows, notes)


def _cell(row: Row, name: str) -> Cell:
    return Cell(getattr(row, name), mark="lossy" if row.lossy and name != "round_trip" else "")


def _paired(result: Changes, comparison: Comparison, group: str) -> list[Cell | str | None]:
    old, new = comparison.rows(group)

    def both(name: str) -> Cell:
        before, after = (formatted(getattr(row, name), METRICS[name].spec) for row in (old, new))
        text = after if before == after else f"{before} → {after}"
        return Cell(getattr(new, name), text=text, mark=_cell(new, name).mark)

    found = comparison.difference(AFTER, BEFORE, group)
    interval = None if found.low is None or found.high is None else (found.low, found.high)
    lossy, cheaper = old.lossy or new.lossy, found.supported and new.tokens < old.tokens
    ratio = Cell(
        found.ratio,
        interval=None if found.low == found.high else interval,
        mark="lossy" if lossy else "best" if cheaper else "",
    )
    tally = next(tally for tally in result.texts if tally.group == group)
    changed = Cell(tally.encoded, text=f"{tally.encoded:,} of {tally.checked:,}")
    return [group, both("tokens"), ratio, *map(both, _PAIRED), changed]


def settings_table(result: Changes) -> Table | None:
    if not result.settings:
        return None
    if result.before is None:
        rows = [[change.name, change.after] for change in result.settings]
        return Table("Settings", [Column("Setting"), Column("Value", code=True)], rows)
    columns = [Column("Setting"), Column("Before", code=True), Column("After", code=True)]
    return Table("Settings", columns, [[c.name, c.before, c.after] for c in result.settings])


def moves_table(result: Changes) -> Table | None:
    if not result.moved:
        return None
    columns = [Column("Token", code=True), Column("Before", "d"), Column("After", "d")]
    rows = [[move.text, move.old_id, move.new_id] for move in result.moved[:_MOVES_SHOWN]]
    rest = len(result.moved) - len(rows)
    return Table("Ids changed", columns, rows, [f"And {rest:,} more."] * bool(rest))
