"""A before and after as tables."""

from collections.abc import Sequence

from toklab.display.tables import Cell, Column, Table, formatted
from toklab.display.text import counted
from toklab.features.make.diff.result import AFTER, BEFORE, Changes
from toklab.features.make.diff.sentences import is_own
from toklab.features.measure.compare.pairs_table import few_documents_notes
from toklab.features.measure.compare.result import Comparison, MetricRow
from toklab.features.measure.compare.tables import LOSS_NOTE, cautions
from toklab.metrics.columns import METRICS

_FRESH = ("tokens", "fertility", "bytes_per_token", "lost_share", "round_trip")
_PAIRED = ("fertility", "lost_share", "round_trip")
_MOVES_SHOWN = 12
_ROWS = 4  # that show even if nothing changed in them


def unmoved(result: Changes) -> bool:
    """Whether the table of metrics would show the same on both sides."""
    if result.before is None or result.comparison is None:
        return False
    pairs = map(result.comparison.rows, result.comparison.groups)
    names = ("tokens", *_PAIRED)
    same = all(getattr(old, name) == getattr(new, name) for old, new in pairs for name in names)
    return same and not any(tally.encoded for tally in result.texts if tally.group is not None)


def tokens_table(result: Changes) -> Table | None:
    """The few columns that most people need. The groups that changed most come first."""
    comparison = result.comparison
    if comparison is None or unmoved(result):
        return None
    title = "Tokens on held-out text" if result.held_out else "Tokens"
    groups: list[Sequence[MetricRow]] = [comparison.rows(group) for group in comparison.groups]
    notes = []
    if result.before is None:
        names = ["tokens", "fertility", "bytes_per_token"]
        columns = [Column(METRICS[n].label, METRICS[n].spec) for n in names]
        rows = [[_group(pair), *(_cell(pair[0], name) for name in names)] for pair in groups]
    else:
        groups.sort(key=lambda pair: _interest(result, *pair), reverse=True)
        changed = [
            (old, new) for old, new in groups[_ROWS:] if old.tokens != new.tokens or new.lossy
        ]
        if same := len(groups[_ROWS:]) - len(changed):
            notes.append(f"No change in {counted(same, 'more group')}.")
        groups = [*groups[:_ROWS], *changed]
        columns = [Column("Before", ","), Column("After", ","), Column("Change", "+.1%")]
        rows = [
            [_group([old, new]), Cell(old.tokens), Cell(new.tokens), Cell(_change(old, new))]
            for old, new in groups
        ]
    if not any(row.lossy for row in comparison.group_rows):
        return Table(title, [Column("Group"), *columns], rows, notes)
    for row, pair in zip(rows, groups, strict=True):
        row.append(_both(pair[0], pair[-1], "lost_share"))
    return Table(
        title, [Column("Group"), *columns, Column("Lost", ".1%")], rows, [*notes, LOSS_NOTE]
    )


def _change(old: MetricRow, new: MetricRow) -> float | None:
    return new.tokens / old.tokens - 1 if old.tokens else None


def _interest(result: Changes, old: MetricRow, new: MetricRow) -> tuple[bool, float]:
    return is_own(result, str(old.group)), abs(_change(old, new) or 0)


def metrics_table(result: Changes) -> Table | None:
    comparison = result.comparison
    if comparison is None:
        return None
    title = "All metrics"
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
    notes += filter(None, [comparison.signature.corpus.credit or result.credit])
    notes = [LOSS_NOTE] * any(row.lossy for row in comparison.group_rows) + notes
    return Table(title, [Column("Group"), *columns], rows, notes)


def _group(rows: Sequence[MetricRow]) -> Cell:
    return Cell(rows[0].group, mark="lossy" if any(row.lossy for row in rows) else "")


def _cell(row: MetricRow, name: str) -> Cell:
    return Cell(getattr(row, name), mark="lossy" if row.lossy and name == "lost_share" else "")


def _both(old: MetricRow, new: MetricRow, name: str) -> Cell:
    before, after = (formatted(getattr(row, name), METRICS[name].spec) for row in (old, new))
    text = after if before == after else f"{before} → {after}"
    return Cell(getattr(new, name), text=text, mark=_cell(new, name).mark)


def _paired(result: Changes, comparison: Comparison, group: str) -> list[Cell]:
    old, new = comparison.rows(group)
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
    tokens, *others = (_both(old, new, name) for name in ("tokens", *_PAIRED))
    return [_group([old, new]), tokens, ratio, *others, changed]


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
