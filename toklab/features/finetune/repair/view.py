"""A repair: what changed, what became of the rows, what remains, and the trainer's settings."""

from collections import Counter

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from toklab.display import components, console, tables
from toklab.display.markup import Content, Markup, tag
from toklab.display.tables import Column, Table, Value
from toklab.display.text import counted, inert, one_line
from toklab.features.finetune.audit import view as audit_view
from toklab.features.finetune.repair.result import Repair, RepairedRows

_SHOWN_ROWS = 200
_LINES_NAMED = 5
_DIFF_LOOKS = {"+": "added", "-": "removed", "@": "place"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "dim"}


def html(result: Repair) -> Markup:
    body: list[Content] = [tag("h4", "Changed"), _changes(result)]
    if result.text_diff:
        title = "How the text of a sample conversation changes"
        body.append(components.details(title, _diff(result.text_diff), open=True))
    if result.template_diff:
        body.append(components.details("The template's diff", _diff(result.template_diff)))
    if result.dataset:
        body += [tag("h4", "Rows"), _rows(result.dataset)]
    remaining = audit_view.findings_html(result.findings) or components.muted("Nothing.")
    body += [tag("h4", "Remains"), remaining]
    if code := trainer_code(result):
        body += [tag("h4", "Trainer's settings"), tag("pre", code, class_="tl-repair-code")]
    card = components.card(result.name, body, aside=audit_view.badges(result.findings))
    return tag("div", card, class_="tl-audit tl-repair")


def _changes(result: Repair) -> Markup:
    if not result.changes:
        return components.muted("Nothing needed changing.")
    items = [[tag("dt", change.what), tag("dd", change.detail)] for change in result.changes]
    return tag("dl", items, class_="tl-repair-changes")


def _diff(diff: str) -> Markup:
    lines = [
        tag("span", line or " ", class_=f"tl-repair-{_DIFF_LOOKS.get(line[:1], 'same')}")
        for line in diff.split("\n")[2:]
    ]
    return tag("pre", lines, class_="tl-repair-diff")


def _rows(dataset: RepairedRows) -> Content:
    if not dataset.changes:
        return tag("p", _outcome(dataset))
    rows: list[list[Value]] = [
        [each.file, each.line, each.action, each.reason] for each in dataset.changes[:_SHOWN_ROWS]
    ]
    columns = [Column("File"), Column("Line", "d"), Column("Row"), Column("Reason")]
    if len({each.file for each in dataset.changes}) == 1:
        columns, rows = columns[1:], [row[1:] for row in rows]
    total = len(dataset.changes)
    notes = [f"The first {_SHOWN_ROWS} of {total:,}; the JSON lists all."] * (total > _SHOWN_ROWS)
    by_line = tables.html(Table("Changed rows", columns, rows, notes), titled=False)
    return [
        tag("p", _outcome(dataset)),
        tables.html(_reasons(dataset), titled=False),
        components.details(f"Reasons by line ({total:,})", by_line),
    ]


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
        dropped = change.action == "dropped"
        for reason in [change.reason.partition(":")[0]] if dropped else change.reason.split("; "):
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
    lines = []
    if result.resize_to:
        lines.append(f"model.resize_token_embeddings({result.resize_to})")
    if result.settings:
        arguments = ", ".join(f"{name}={value!r}" for name, value in result.settings.items())
        lines.append(f"trl.{result.trainer}Config({arguments})")
    if result.stop_tokens:
        lines.append(f"# generation stops at {', '.join(map(one_line, result.stop_tokens))}")
    return "\n".join(lines)


def terminal(result: Repair) -> RenderableType:
    changed = [
        Text.assemble((f"{one_line(change.what)}: ", "bold"), inert(change.detail))
        for change in result.changes
    ]
    blocks = [_titled(f"Changed in {result.name}", *changed or [Text("Nothing.")])]
    if result.text_diff:
        lines = inert(result.text_diff).split("\n")[2:]
        diff = [Text(line, _DIFF_COLOURS.get(line[:1], "")) for line in lines]
        blocks.append(_titled("How the text of a sample conversation changes", *diff))
    if dataset := result.dataset:
        reasons = [tables.terminal(_reasons(dataset))] if dataset.changes else []
        blocks.append(_titled("Rows", Text(inert(_outcome(dataset))), *reasons))
    remaining = audit_view.findings_text(result.findings) if result.findings else Text("Nothing.")
    blocks.append(_titled("Remains", remaining))
    if code := trainer_code(result):
        blocks.append(_titled("Trainer's settings", Text(code)))
    return console.paragraphs(blocks)


def _titled(title: str, *parts: RenderableType) -> Group:
    body = Padding(Group(*parts), (0, 0, 0, 2), expand=False)
    return Group(Text(one_line(title), "bold"), body)
