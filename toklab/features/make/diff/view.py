"""The before and after of an operation."""

from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from toklab.core.findings import Finding
from toklab.core.tokens import Kind
from toklab.display import components, console, tables
from toklab.display.chips import chip
from toklab.display.components import folded
from toklab.display.markup import Markup, join, tag
from toklab.display.text import (
    counted,
    direction,
    inert,
    one_line,
    visible_text,
)
from toklab.features.make.coverage import view as coverage
from toklab.features.make.diff.changed_texts import Cut, TextChange
from toklab.features.make.diff.consequences import consequences, headline
from toklab.features.make.diff.result import Changes, TokenChange
from toklab.features.make.diff.tables import (
    metrics_table,
    moves_table,
    sentences,
    settings_table,
    unmoved,
)
from toklab.features.make.embeddings import view as model_check
from toklab.features.make.extend import view as extension

_CHIPS, _WORDS = 60, 20
_TONES: dict[str, components.Tone] = {"identical": "good", "extends": "info"}
_SHORTEST = "The shortest text found that differs"
_UNMOVED = "No figure changes in any group"


def html(result: Changes) -> Markup:
    parts = [_verdict(result), _summary(result)]
    if result.model_check:
        parts.append(model_check.html(result.model_check))
    if table := metrics_table(result):
        body = tables.html(table, titled=False)
        body = folded(_UNMOVED, body) if unmoved(result) else body
        parts.append(components.section(table.title, body, lead=result.method))
    elif result.method:
        parts.append(components.note(result.method, "plain"))
    if result.coverage:
        parts.append(coverage.html(result.coverage, result.embedding_rows))
    if result.plan:
        parts.append(extension.html(result.plan, len(result.added)))
    if result.examples:
        examples = tag("div", map(_example, result.examples), class_="tl-changes")
        parts.append(components.section(_examples_title(result), examples))
    for title, tokens in (("Tokens added", result.added), ("Tokens removed", result.removed)):
        if tokens:
            parts.append(components.section(title, _chips(tokens), lead=_span(tokens)))
    if table := moves_table(result):
        parts.append(components.section(table.title, tables.html(table, titled=False)))
    if table := settings_table(result):
        body = tables.html(table, titled=False)
        fresh = result.before is None
        parts.append(
            components.section(table.title, folded("Roles and template", body) if fresh else body)
        )
    parts.append(_audit(result))
    return join(parts)


def terminal(result: Changes) -> RenderableType:
    names = result.after if result.before is None else f"{result.before} → {result.after}"
    counts = ", ".join(f"{value} {label}" for value, label in _stats(result))
    lines = (inert(line) for line in (*result.steps, *sentences(result)))
    blocks: list[RenderableType] = [_verdict_text(result)] if result.verdict else []
    blocks.append(Text.assemble((inert(names), "bold"), f": {counts}\n", "\n".join(lines)))
    if result.model_check:
        blocks.append(model_check.terminal(result.model_check))
    method = Text(inert(result.method), "dim")
    if table := metrics_table(result):
        figures = Text(f"{_UNMOVED}.") if unmoved(result) else tables.terminal(table)
        blocks.append(Group(figures, method))
    elif result.method:
        blocks.append(method)
    if result.coverage:
        blocks.append(coverage.terminal(result.coverage))
    if result.plan:
        blocks.append(extension.terminal(result.plan))
    if result.examples:
        blocks.append(Group(Text(_examples_title(result), "bold"), *map(_lines, result.examples)))
    for title, tokens in (("Tokens added", result.added), ("Tokens removed", result.removed)):
        if tokens:
            shown = " ".join(visible_text(token.text) for token in tokens[:_WORDS])
            more = " …" * (len(tokens) > _WORDS)
            blocks.append(Text.assemble((title, "bold"), f": {_span(tokens)}\n{shown}{more}"))
    shown_tables = (moves_table(result), result.before is not None and settings_table(result))
    blocks += [tables.terminal(table) for table in shown_tables if table]
    audit = Text.assemble(("Audit", "bold"), f"\n{_audit_lead(result)}")
    blocks.append(Group(audit, console.finding_text(new)) if (new := _new(result)) else audit)
    return Group(*(part for block in blocks for part in (block, Text())))


def _verdict(result: Changes) -> Markup:
    if result.verdict is None:
        return Markup()
    badge = components.badge(result.verdict, _TONES.get(result.verdict, "warning"))
    names = join(map(components.tokenizer_name, [str(result.before), result.after]), " → ")
    follows = [
        tag("li", tag("b", f"{job}."), " ", meaning)
        for job, meaning in consequences(result).items()
    ]
    return tag(
        "section",
        tag("p", badge, " ", names),
        tag("p", headline(result)),
        _example(result.shortest, _shortest_title(result.shortest)) if result.shortest else None,
        tag("ul", follows, class_="tl-changes-facts"),
        class_="tl-changes-verdict",
    )


def _verdict_text(result: Changes) -> RenderableType:
    lines = [Text.assemble((f"Verdict: {result.verdict}.", "bold"), " ", headline(result))]
    if result.shortest:
        lines.append(_lines(result.shortest, _shortest_title(result.shortest)))
    for job, meaning in consequences(result).items():
        lines.append(Text.assemble((f"{job}: ", "bold"), meaning))
    return Group(*lines)


def _shortest_title(example: TextChange) -> str:
    ids = " against ".join(str(list(cut.ids)) for _, cut in _sides(example))
    return f"{_SHORTEST}: “{visible_text(example.text)}”, {ids}"


def _stats(result: Changes) -> list[tuple[str, str]]:
    if result.before is None:
        return [(f"{len(result.added):,}", "tokens")]
    stats = [(f"{len(result.added):,}", "added"), (f"{len(result.moved):,}", "ids changed")]
    return stats + [(f"{len(result.removed):,}", "removed")] * bool(result.removed)


def _summary(result: Changes) -> Markup:
    facts = list(sentences(result))
    if count := len(result.new_findings):
        facts.append(f"The audit has {counted(count, 'new finding')}, at the end.")
    body = [
        join(map(components.muted, result.steps)),
        tag("ul", (tag("li", fact) for fact in facts), class_="tl-changes-facts"),
    ]
    return components.card(result.after, body, aside=components.stats(_stats(result)))


def _id(token: TokenChange) -> int | None:
    return token.old_id if token.new_id is None else token.new_id


def _span(tokens: Sequence[TokenChange]) -> str:
    first, last = _id(tokens[0]), _id(tokens[-1])
    ids = f"id {first}" if first == last else f"ids {first} to {last}"
    return f"{counted(len(tokens), 'token')}, with {ids}."


def _chips(tokens: Sequence[TokenChange]) -> Markup:
    chips = [
        chip(token.text, colour=number, kind=token.kind, title=f"id {_id(token)}")
        for number, token in enumerate(tokens[:_CHIPS])
    ]
    if (rest := len(tokens) - _CHIPS) > 0:
        chips.append(tag("span", f"and {rest:,} more", class_="tl-muted tl-changes-rest"))
    return tag("div", chips, class_="tl-chips")


def _examples_title(result: Changes) -> str:
    return "How it cuts text" if result.before is None else "Texts that changed"


def _sides(example: TextChange) -> list[tuple[str, Cut]]:
    if example.before is None:
        return [("", example.after)]
    return [("Before", example.before), ("After", example.after)]


def _decoding(example: TextChange) -> str:
    if example.before is None or example.before.decoded == example.after.decoded:
        return ""
    return f"Decoded as {example.before.decoded!r}, and now as {example.after.decoded!r}."


def _example(example: TextChange, title: str = "") -> Markup:
    parts = [tag("h4", title or example.group or "Test text")]
    for label, cut in _sides(example):
        count = tag("b", f"{len(cut.ids):,}")
        parts.append(tag("span", label, " ", count, "" if label else " tokens", class_="tl-muted"))
        chips = (chip(text, colour=n, kind=kind) for n, (text, kind) in enumerate(cut.pieces))
        parts.append(tag("div", chips, class_="tl-chips", dir=direction(example.text)))
    if decoding := _decoding(example):
        broken = example.before is not None and example.before.decoded == example.text
        parts.append(components.note(decoding, "warning" if broken else "plain"))
    return tag("div", parts, class_="tl-changes-text")


def _lines(example: TextChange, title: str = "") -> Text:
    lines = [Text(one_line(title or example.group or "Test text"), "dim")]
    for label, cut in _sides(example):
        chips = (
            Text(visible_text(text) + "?" * (kind is Kind.UNKNOWN), console.token_style(n))
            for n, (text, kind) in enumerate(cut.pieces)
        )
        lines.append(Text(f"  {label:<6} {len(cut.ids):>3}  ") + Text("│").join(chips))
    if decoding := _decoding(example):
        lines.append(Text(f"  {inert(decoding)}", "yellow"))
    return Text("\n").join(lines)


def _audit_lead(result: Changes) -> str:
    codes = {
        "Found" if result.before is None else "New": result.new_findings,
        "As before": [f.code for f in result.findings if f.code not in result.new_findings],
        "Gone": [finding.code for finding in result.resolved_findings],
    }
    lead = " ".join(f"{label}: {', '.join(found)}." for label, found in codes.items() if found)
    return lead or "No findings."


def _new(result: Changes) -> list[Finding]:
    return [finding for finding in result.findings if finding.code in result.new_findings]


def _audit(result: Changes) -> Markup:
    new = _new(result)
    old = [finding for finding in result.findings if finding not in new]
    body = components.finding_list(new)
    if old:
        body += folded(
            f"{counted(len(old), 'finding')} that it had before", components.finding_list(old)
        )
    return components.section("Audit", body, lead=_audit_lead(result))
