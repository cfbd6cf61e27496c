"""A repair: what changed, what became of the rows, what remains, and the trainer's settings."""

from collections import Counter
from collections.abc import Iterator

from toklab.display import outline as o
from toklab.display.tables import Column, Table, Value
from toklab.display.text import counted, one_line
from toklab.features.finetune.audit.view import tally
from toklab.features.finetune.repair.result import Repair, RepairedRows

_SHOWN_ROWS = 200
_LINES_NAMED = 3


def outline(result: Repair) -> Iterator[o.Blocks]:
    yield _answer(result)
    yield o.Section("Trainer's settings", o.Code(trainer_code(result)))
    yield o.Section("Changed", _changes(result))
    if (rows := result.dataset) and rows.changes:
        yield o.Section("Rows", o.Top(_reasons(rows), rows=4))
    yield o.Section("Remains", o.Findings(result.findings, most=1) if result.findings else None)
    yield o.Details("How the text of a sample conversation changes", _diff(result.text_diff))
    yield o.Details("The template's diff", _diff(result.template_diff))
    if rows and rows.changes:
        yield o.Details(f"Reasons by line ({len(rows.changes):,})", lambda: _by_line(rows))


def _answer(result: Repair) -> o.Answer:
    grave = tally(result.at_least("warning"))
    did = counted(len(result.changes), "change") if result.changes else "no change"
    left = " and ".join(count for count, _ in grave) or "nothing wrong"
    more = [_outcome(result.dataset)] if result.dataset else []
    if result.output:
        more.append(f"Saved the tokenizer to {result.output}.")
    tone = grave[0][1] if grave else "good"
    text = f"Made {did} to {result.name}, with {left} left."
    return o.Answer(text, more, tone=tone, names=[result.name])


def _changes(result: Repair) -> o.Facts | None:
    details: dict[str, list[str]] = {}
    for change in result.changes:
        details.setdefault(change.what, []).append(change.detail.removesuffix("."))
    facts = [(what, ". ".join(each) + ".") for what, each in details.items()]
    return o.Facts(facts) if facts else None


def _diff(diff: str) -> o.Code | None:
    """Without the two lines that name the files."""
    return o.Code(diff.split("\n", 2)[-1], "diff") if diff else None


def _by_line(dataset: RepairedRows) -> Table:
    rows: list[list[Value]] = [
        [each.file, each.line, each.action, each.explanation]
        for each in dataset.changes[:_SHOWN_ROWS]
    ]
    columns = [Column("File"), Column("Line", "d"), Column("Row"), Column("Reason")]
    if len({each.file for each in dataset.changes}) == 1:
        columns, rows = columns[1:], [row[1:] for row in rows]
    total = len(dataset.changes)
    notes = [f"The first {_SHOWN_ROWS} of {total:,}; the JSON lists all."] * (total > _SHOWN_ROWS)
    return Table("", columns, rows, notes)


def _outcome(dataset: RepairedRows) -> str:
    kept = f"{dataset.kept:,} of {counted(dataset.rows, 'row')}"
    if dataset.output is not None:
        done = f"{dataset.mended:,} mended, {dataset.dropped:,} dropped"
        return f"Wrote {kept} to {dataset.output}: {done}."
    if not dataset.changes:
        return f"None of the {counted(dataset.rows, 'row')} needs changing."
    return (
        f"The data set was not written. Writing it would keep {kept}, mending {dataset.mended:,} "
        f"and dropping {dataset.dropped:,}."
    )


def _reasons(dataset: RepairedRows) -> Table:
    counts: Counter[tuple[str, str]] = Counter()
    lines: dict[tuple[str, str], list[str]] = {}
    for change in dataset.changes:
        for reason in change.kinds or [change.reason]:
            key = change.action, reason
            counts[key] += 1
            if counts[key] <= _LINES_NAMED:
                lines.setdefault(key, []).append(str(change.line))
    rows: list[list[Value]] = [
        [*key, count, ", ".join(lines[key]) + (", …" if count > _LINES_NAMED else "")]
        for key, count in sorted(counts.items(), key=lambda item: (item[0][0], -item[1]))
    ]
    columns = [Column("Row"), Column("Reason"), Column("Rows", ","), Column("Lines")]
    return Table("", columns, rows)


def trainer_code(result: Repair) -> str:
    """The trainer's settings as Python source."""
    lines = []
    if result.resize_to:
        lines.append(f"model.resize_token_embeddings({result.resize_to})")
    if result.settings:
        arguments = ", ".join(f"{name}={value!r}" for name, value in result.settings.items())
        lines.append(f"trl.{result.trainer}Config({arguments})")
    if result.stop_tokens:
        lines.append(f"# generation stops at {', '.join(map(one_line, result.stop_tokens))}")
    return "\n".join(lines)
