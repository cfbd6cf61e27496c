"""A before/after as sentences and tables, which HTML and the terminal share."""

from collections.abc import Iterator

from toklab.display.tables import Cell, Column, Table, formatted
from toklab.display.text import counted
from toklab.features.make.diff.result import AFTER, BEFORE, Changes
from toklab.features.measure.compare.pairs_table import few_documents_notes
from toklab.features.measure.compare.result import Comparison, MetricRow
from toklab.features.measure.compare.tables import LOSS_NOTE, cautions
from toklab.features.measure.compare.verdict import listed
from toklab.metrics.columns import METRICS

_FRESH = ("tokens", "fertility", "bytes_per_token", "lost_share", "round_trip")
_PAIRED = ("fertility", "lost_share", "round_trip")
_MOVES_SHOWN, _GROUPS_NAMED = 12, 3


def sentences(result: Changes) -> Iterator[str]:
    """What the operation means for a model, and for the cost of text."""
    rows, had = result.embedding_rows, result.model_rows
    if had is None or had == rows:
        yield f"The embedding matrix needs {rows:,} rows."
    elif had > rows and not result.moved:
        yield f"The embedding matrix needs {rows:,} rows, and the model's {had:,} are enough."
    else:
        yield f"The embedding matrix needs {rows:,} rows; the original model has {had:,}."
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
        yield from _losses(result.comparison)


def _losses(comparison: Comparison) -> Iterator[str]:
    """Only loss that the operation brought is news."""
    worse = [
        rows[-1]
        for rows in map(comparison.rows, comparison.groups)
        if rows[-1].lossy and (len(rows) == 1 or _lost(rows[-1]) > _lost(rows[0]))
    ]
    if worse:
        worst = max(worse, key=_lost)
        more = f", and for over 1% in {counted(len(worse) - 1, 'more group')}" * (len(worse) > 1)
        yield f"It has no token for {_lost(worst):.1%} of the text of {worst.group}{more}."


def _lost(row: MetricRow) -> float:
    return row.lost_share or 0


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
            figures = [f"{formatted(gaps[g], '.1%')} in {g}" for g in ranked[:_GROUPS_NAMED]]
            rest = len(ranked) - len(figures)
            figures += [f"less in {counted(rest, 'more group')}"] * bool(rest)
            yield f"{word} tokens: {listed(figures)}."


def unmoved(result: Changes) -> bool:
    """Whether the table of metrics would show the same on both sides."""
    if result.before is None or result.comparison is None:
        return False
    pairs = map(result.comparison.rows, result.comparison.groups)
    names = ("tokens", *_PAIRED)
    same = all(getattr(old, name) == getattr(new, name) for old, new in pairs for name in names)
    return same and not any(tally.encoded for tally in result.texts if tally.group is not None)


def metrics_table(result: Changes) -> Table | None:
    comparison = result.comparison
    if comparison is None:
        return None
    title = "Held-out metrics" if result.held_out else "Metrics"
    names = _FRESH if result.before is None else _PAIRED
    notes = cautions(comparison, names)
    if result.before is None:
        columns = [
            Column(METRICS[n].label, METRICS[n].spec, help=METRICS[n].definition) for n in names
        ]
        rows = [
            [_group([row]), *(_cell(row, name) for name in names)] for row in comparison.group_rows
        ]
    else:
        columns = [
            Column("Tokens", ",", help="Before and after."),
            Column("Ratio", ".3f", help="Tokens after over tokens before, with its 95% interval."),
            *(Column(METRICS[n].label, METRICS[n].spec, help=METRICS[n].definition) for n in names),
            Column("Texts changed", ",", help="Of those checked, how many now get other ids."),
        ]
        rows = [_paired(result, comparison, group) for group in comparison.groups]
        ratios = (comparison.difference(AFTER, BEFORE, group) for group in comparison.groups)
        notes += few_documents_notes(comparison, ratios)
    notes += filter(None, [comparison.signature.corpus.credit])
    notes = [LOSS_NOTE] * any(row.lossy for row in comparison.group_rows) + notes
    return Table(title, [Column("Group"), *columns], rows, notes)


def _group(rows: list[MetricRow]) -> Cell:
    return Cell(rows[0].group, mark="lossy" if any(row.lossy for row in rows) else "")


def _cell(row: MetricRow, name: str) -> Cell:
    return Cell(getattr(row, name), mark="lossy" if row.lossy and name == "lost_share" else "")


def _paired(result: Changes, comparison: Comparison, group: str) -> list[Cell]:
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
        mark="best" if cheaper and not lossy else "",
    )
    tally = next(tally for tally in result.texts if tally.group == group)
    changed = Cell(tally.encoded, text=f"{tally.encoded:,} of {tally.checked:,}")
    return [_group([old, new]), both("tokens"), ratio, *map(both, _PAIRED), changed]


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
