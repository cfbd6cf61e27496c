"""An audit: each tokenizer's findings, and what its template makes of a data set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.text import Text

from toklab.conversations.checks.rendering import REPAIR
from toklab.core.findings import SEVERITIES, Finding, Severity
from toklab.display import components, console, tables
from toklab.display.markup import Markup, join, tag
from toklab.display.tables import Cell, Column, Table, Value
from toklab.display.text import (
    counted,
    one_line,
)
from toklab.features.finetune.audit.lengths import TOLERATED_LOSS
from toklab.features.finetune.audit.result import Audit, Audited, Bin, DatasetAudit
from toklab.features.finetune.special import view as special

_SHOWN_ROWS = 200
_BAR_WIDTH = 40
_WORDS = {"error": "error", "warning": "warning", "info": "note"}


def html(result: Audit) -> Markup:
    cards = tag("div", map(_card, result.tokenizers), class_="tl-stack")
    body = tag("div", components.failure_notes(result.failures), cards, class_="tl-audit")
    if result.special is None:
        return body
    table = components.section("Special tokens", special.html(result.special))
    return components.section("Audit", body) + table


def badges(findings: Sequence[Finding]) -> Markup:
    counts = [components.badge(*count) for count in _tally(findings)]
    return join(counts, " ") or components.badge("clean", "good")


def findings_html(findings: Sequence[Finding]) -> Markup:
    """Errors and warnings, with the notes folded away beneath them."""
    grave, notes = _split(findings)
    if not grave or not notes:
        return components.finding_list(findings)
    title = f"{counted(len(notes), 'note')}: {', '.join(note.code for note in notes)}"
    folded = components.details(title, components.finding_list(notes), class_="tl-audit-notes")
    return components.finding_list(grave) + folded


def findings_text(findings: Sequence[Finding]) -> Group:
    """Errors and warnings in full, and then each note in a sentence."""
    grave, notes = _split(findings)
    if not grave:
        return console.finding_text(notes)
    brief = [replace(note, example="", remedy="") for note in notes]
    return console.finding_text([*grave, *brief])


def _split(findings: Sequence[Finding]) -> tuple[list[Finding], list[Finding]]:
    notes = [finding for finding in findings if finding.severity == "info"]
    return [finding for finding in findings if finding.severity != "info"], notes


def _tally(findings: Sequence[Finding]) -> list[tuple[str, Severity]]:
    counts = Counter(finding.severity for finding in findings)
    return [
        (counted(counts[severity], _WORDS[severity]), severity)
        for severity in reversed(SEVERITIES)
        if counts[severity]
    ]


def _scope(audited: Audited) -> str:
    return f"{audited.template} template" if audited.template else "no chat template"


def _card(audited: Audited) -> Markup:
    checked = "the vocabulary or the template" if audited.template else "the vocabulary"
    clean = components.muted(f"Nothing wrong was found in {checked}.")
    body = [
        findings_html(audited.findings) or clean,
        _dataset(audited.dataset) if audited.dataset else None,
    ]
    return components.card(
        audited.name, body, aside=badges(audited.findings), detail=_scope(audited)
    )


def _figures(dataset: DatasetAudit) -> list[tuple[str, str]]:
    figures = [(f"{dataset.rows:,}", "row" if dataset.rows == 1 else "rows")]
    figures += [(f"{length:,}", name) for name, length in dataset.lengths.items()]
    if dataset.over_share is not None:
        figures.append(
            (tables.formatted(dataset.over_share, ".1%"), f"over {dataset.max_length:,}")
        )
    if dataset.tokens:
        trained = tables.formatted(dataset.trained_tokens / dataset.tokens, ".0%")
        figures.append((trained, f"of {dataset.tokens:,} tokens trained on"))
    return figures


def _is_over(dataset: DatasetAudit, bar: Bin) -> bool:
    return dataset.max_length is not None and bar.low > dataset.max_length


def _lengths(bar: Bin) -> str:
    return f"{bar.low:,}" if bar.low == bar.high else f"{bar.low:,}–{bar.high:,}"


def _dataset(dataset: DatasetAudit) -> Markup:
    return tag(
        "div",
        tag("h4", f"Tokens a row in {dataset.name}"),
        tag("div", components.stats(_figures(dataset)), class_="tl-row"),
        _histogram(dataset) if dataset.histogram else None,
        tables.html(_max_lengths(dataset), titled=False) if dataset.length_costs else None,
        _problem_rows(dataset) if any(dataset.counts.values()) else None,
        class_="tl-audit-data",
    )


def _max_lengths(dataset: DatasetAudit) -> Table:
    trained = sum(row.trained for row in dataset.row_lengths)
    columns = [
        Column("Maximum length", ","),
        Column("Rows cut", ","),
        Column("Rows emptied", ",", help="Rows that are left with no trained token."),
        Column("Trained tokens lost", ","),
        Column("Share lost", ".1%"),
    ]
    rows: list[list[Cell | Value]] = [
        [
            Cell(cost.max_length, mark="best")
            if cost.max_length == dataset.recommended_length
            else cost.max_length,
            cost.rows_cut,
            cost.rows_emptied,
            cost.trained_tokens_lost,
            cost.trained_tokens_lost / trained if trained else None,
        ]
        for cost in dataset.length_costs
    ]
    advice = (
        f"Recommended: {dataset.recommended_length:,}. It is the shortest that cuts at most "
        f"{TOLERATED_LOSS:.0%} of the rows and of the trained tokens, or the model's limit."
    )
    return Table("", columns, rows, [advice])


def _histogram(dataset: DatasetAudit) -> Markup:
    bars = dataset.histogram
    tallest = max(1, *(bar.rows for bar in bars))
    drawn = []
    for bar in bars:
        height = max(bar.rows / tallest, 0.03) if bar.rows else 0
        drawn.append(
            tag(
                "div",
                tag("i", style=f"height:{height:.1%}"),
                class_="tl-audit-over" if _is_over(dataset, bar) else None,
                title=f"{_lengths(bar)} tokens: {bar.rows:,} rows",
            )
        )
    axis = [tag("span", f"{bars[0].low:,}")]
    if any(_is_over(dataset, bar) for bar in bars):
        axis.append(tag("span", f"over {dataset.max_length:,}", class_="tl-audit-key"))
    axis.append(tag("span", f"{bars[-1].high:,} tokens"))
    plot = tag("div", drawn, class_="tl-audit-bars", role="img", aria_label="Rows by length")
    return plot + tag("div", axis, class_="tl-audit-axis")


def _problem_rows(dataset: DatasetAudit) -> Markup:
    total = sum(dataset.counts.values())
    # Long rows are many and alike, so they must not crowd out the others.
    problems = sorted(dataset.problems, key=lambda row: row.code in ("over-length", "no-mask"))
    columns = [Column("File"), Column("Line", "d"), Column("Problem"), Column("Detail")]
    rows: list[list[Value]] = [
        [row.file, row.line, row.code, row.detail] for row in problems[:_SHOWN_ROWS]
    ]
    if len({row.file for row in problems}) <= 1:
        columns, rows = columns[1:], [row[1:] for row in rows]
    notes = []
    if total > _SHOWN_ROWS:
        notes.append(f"The first {_SHOWN_ROWS} of {total:,}; the JSON lists more.")
    table = tables.html(Table("Rows with a problem", columns, rows, notes), titled=False)
    return components.details(f"Problems by line ({total:,})", table)


def terminal(result: Audit) -> RenderableType:
    blocks: list[RenderableType] = []
    for audited in result.tokenizers:
        verdict = ", ".join(count for count, _ in _tally(audited.findings)) or "clean"
        scope = f"  {one_line(_scope(audited))}  "
        title = Text.assemble((one_line(audited.name), "bold"), (scope, "dim"), verdict)
        blocks.append(Group(title, findings_text(audited.findings)))
        if dataset := audited.dataset:
            lengths = [tables.terminal(_max_lengths(dataset))] if dataset.length_costs else []
            blocks.append(Group(_terminal_dataset(dataset), *lengths))
    if any(finding.remedy.endswith(REPAIR) for finding in result.findings):
        blocks.append(Text("To repair, run toklab repair on the same tokenizer and data.", "dim"))
    if result.special:
        blocks.append(special.terminal(result.special))
    return console.paragraphs(blocks)


def _terminal_dataset(dataset: DatasetAudit) -> Text:
    figures = ", ".join(
        f"{label} {value}" if label in dataset.lengths else f"{value} {label}"
        for value, label in _figures(dataset)
    )
    text = Text(f"Tokens a row in {one_line(dataset.name)}: {figures}\n")
    bars = [bar for bar in dataset.histogram if bar.rows]
    width = max((len(_lengths(bar)) for bar in bars), default=0)
    for bar in bars:
        size = max(1, round(_BAR_WIDTH * bar.rows / max(other.rows for other in bars)))
        text.append(f"  {_lengths(bar):>{width}} ")
        text.append("█" * size, "yellow" if _is_over(dataset, bar) else "cyan")
        text.append(f" {bar.rows:,}\n")
    return text
