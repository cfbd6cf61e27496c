"""A comparison as HTML, in parts that the app and the report arrange too, and as terminal text."""

import re
from collections.abc import Sequence
from dataclasses import replace

from rich.console import RenderableType
from rich.text import Text

from toklab.display import components, console, tables
from toklab.display.bars import bars
from toklab.display.components import folded
from toklab.display.markup import Markup, join, tag
from toklab.display.tables import Cell, Column, Table, Value
from toklab.display.text import (
    counted,
    one_line,
    short_names,
)
from toklab.features.measure.compare.pairs_table import pairs_table
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.tables import cautions, ends, metric_table, summary_table
from toklab.features.measure.compare.verdict import verdict
from toklab.metrics.columns import METRICS, metric

MOST_PANELS = 24
MOST_GROUPS = 440  # every translation of the bundled UDHR still fits
_MOST_TERMINAL_GROUPS = 40


def html(result: Comparison) -> Markup:
    parts = [components.failure_notes(result.failures), verdict_html(result), summary_html(result)]
    if len(result.groups) > 1:
        for name in headline_metrics(result):
            title = f"{metric(name).label} by group"
            parts.append(components.section(title, heat_html(result, name), lead=meaning(name)))
    else:
        parts.append(bars_html(result, "fertility"))
    parts.append(pairs_html(result))
    parts.append(folded("What the columns mean", definitions_html()))
    parts.append(folded("Signature", signature_html(result)))
    return join(parts)


def terminal(result: Comparison) -> RenderableType:
    summary = summary_table(result)
    blocks = [tables.terminal(replace(summary, title=corpus_line(result)))]
    for name in headline_metrics(result) if len(result.groups) > 1 else ():
        groups, cut = ends(result, name, _MOST_TERMINAL_GROUPS)
        table = metric_table(result, name, groups)
        rows = [[replace(cell, interval=None) for cell in row] for row in table.cells()]
        notes = [note for note in table.notes if note not in summary.notes]
        blocks.append(tables.terminal(replace(table, rows=rows, notes=notes + cut)))
    if len(result.tokenizers) > 1:
        blocks.append(tables.terminal(pairs_table(result)))
    blocks.append(Text("\n".join(map(one_line, verdict(result)))))
    small_print = ["Under a figure stands its 95% interval."]
    if result.signature.corpus.credit:
        small_print.append(result.signature.corpus.credit)
    small_print.append(str(result.signature))
    blocks.append(Text("\n".join(map(one_line, small_print)), "dim"))
    return console.paragraphs(blocks)


def headline_metrics(result: Comparison) -> list[str]:
    parallel = any(row.premium for row in result.group_rows)
    return ["fertility", "premium"] if parallel else ["fertility"]


def corpus_line(result: Comparison) -> str:
    """The corpus and its size."""
    sizes = {"group": len(result.groups)} if len(result.groups) > 1 else {}
    for row in result.summary_rows[:1]:
        sizes |= {"document": row.documents, "word": row.words, "byte": row.bytes}
    size = ", ".join(counted(count, unit) for unit, count in sizes.items())
    return f"{result.signature.corpus.name}: {size}"


def meaning(name: str) -> str:
    declared = metric(name)
    better = f" {declared.better.capitalize()} is better." if declared.better else ""
    return declared.definition + better


def explained(result: Comparison, name: str) -> Markup:
    """What a metric means, and the cautions that go beside its figures."""
    notes = [components.note(message, "warning") for message in cautions(result, [name])]
    return join([components.intro(meaning(name)), notes])


def verdict_html(result: Comparison, sentences: Sequence[str] | None = None) -> Markup:
    """The answer in sentences, with each tokenizer's name set off."""
    names = short_names(result.tokenizers)
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w/-])({choices})(?![\w/-])")
    items = []
    for sentence in verdict(result) if sentences is None else sentences:
        pieces = [
            tag("bdi", names[piece], class_="tl-name", title=piece) if place % 2 else piece
            for place, piece in enumerate(pattern.split(sentence))  # names fall at odd places
        ]
        items.append(tag("li", pieces))
    return tag("ul", items, class_="tl-comparison-verdict")


def summary_html(result: Comparison) -> Markup:
    table = summary_table(result)
    key = (
        "Bold is best; small figures are 95% intervals." if table.has_intervals else "Bold is best."
    )
    return tables.html(replace(table, title=corpus_line(result), notes=[key, *table.notes]))


def heat_html(result: Comparison, name: str, groups: Sequence[str] | None = None) -> Markup:
    shown, cut = ends(result, name, MOST_GROUPS, groups)
    table = metric_table(result, name, None if name == "gini" else shown)
    key = f"{table.title}. The deeper the shade, the worse the figure; bold is a group's best."
    return tables.html(replace(table, notes=[key, *cut, *table.notes]), titled=False)


def pairs_html(result: Comparison) -> Markup:
    if len(result.tokenizers) < 2:
        return Markup()
    table = pairs_table(result)
    return folded(table.title, tables.html(table, titled=False))


def bars_html(result: Comparison, name: str) -> Markup:
    """A panel for each group; with too many groups for that, one for the whole corpus."""
    few = 1 < len(result.groups) <= MOST_PANELS
    return bars(metric_table(result, name, None if few else (None,)))


def different_table(result: Comparison, a: str, b: str) -> Table:
    names = short_names(result.tokenizers)
    rows: list[list[Cell | Value]] = []
    for found in result.most_different(a, b):
        lossy = {row.tokenizer for row in result.rows(found.group) if row.lossy}
        counts = [Cell(found.tokens[n], mark="lossy" if n in lossy else "") for n in (a, b)]
        start = found.text[:200] + "…" * (found.characters > len(found.text[:200]))
        markup = tag("div", start, class_="tl-comparison-text", dir="auto")
        gap = abs(found.tokens[a] - found.tokens[b])
        rows.append([found.group, found.position + 1, *counts, gap, Cell(found.text, html=markup)])
    columns = [
        Column("Group", key="group"),
        Column("Document", ",", "document", "Its place in the group, from 1."),
        *(Column(names[name], ",", name, f"Tokens with {name}.") for name in (a, b)),
        Column("Difference", ",", "difference"),
        Column("Text", key="text"),
    ]
    table = Table(f"Documents on which {names[a]} and {names[b]} differ most", columns, rows)
    if table.has_lossy:
        return replace(table, notes=[f"{tables.LOSSY} Loses text in this group."])
    return table


def different_html(result: Comparison, a: str, b: str) -> Markup:
    table = different_table(result, a, b)
    if a == b:
        return components.empty("Choose two different tokenizers.")
    if not table.rows:
        return components.empty(f"{a} and {b} need the same number of tokens for every document.")
    return tables.html(table, titled=False)


def definitions_html(more: Sequence[tuple[str, str]] = ()) -> Markup:
    """Every metric's meaning, and after them `more` terms."""
    pairs = [*((declared.label, meaning(name)) for name, declared in METRICS.items()), *more]
    items = (tag("div", tag("dt", term), tag("dd", text)) for term, text in pairs)
    return tag("dl", items, class_="tl-comparison-terms")


def signature_html(result: Comparison) -> Markup:
    credit = result.signature.corpus.credit
    return join([tag("pre", str(result.signature)), components.muted(credit) if credit else None])
