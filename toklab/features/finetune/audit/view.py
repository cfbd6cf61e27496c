"""An audit: each tokenizer's findings, and what its template makes of a data set."""

from collections import Counter
from collections.abc import Iterator, Sequence

from toklab.core.findings import SEVERITIES, Finding, Severity
from toklab.display import components, tables
from toklab.display import outline as o
from toklab.display.markup import Markup, tag
from toklab.display.tables import Cell, Column, Table, Value
from toklab.display.text import counted
from toklab.features.finetune.audit.lengths import TOLERATED_LOSS
from toklab.features.finetune.audit.result import Audit, Audited, Bin, DatasetAudit
from toklab.features.finetune.special import view as special

_SHOWN_ROWS = 200
_BAR_WIDTH = 40
_FINDINGS_IN_FULL = 3  # in the terminal, for all tokenizers together
_WORDS = {"error": "error", "warning": "warning", "info": "note"}


def outline(result: Audit) -> Iterator[o.Blocks]:
    yield _answer(result)
    yield o.Failures(result.failures)
    most = _FINDINGS_IN_FULL // max(len(result.tokenizers), 1)
    yield (_card(audited, most) for audited in result.tokenizers)
    if tokens := result.special:
        # A marker that the user asked about is part of the answer.
        is_asked = any(column.markers for column in tokens.tokenizers)
        yield (o.Section if is_asked else o.Details)("Special tokens", special.outline(tokens))


def _answer(result: Audit) -> o.Answer:
    names = [audited.name for audited in result.tokenizers]
    subject = names[0] if len(names) == 1 else counted(len(names), "tokenizer")
    if result.dataset:
        subject += f" with {result.dataset.name}"
    grave = result.at_least("warning")
    if not grave:
        return o.Answer(f"Nothing in {subject} would spoil a fine-tune.", tone="good", names=names)
    found = " and ".join(count for count, _ in tally(grave))
    more = []
    if any(finding.code == "no-generation-tag" for finding in grave):
        more.append(
            "The template has no generation tags: transformers' assistant mask is all zeros."
        )
    if mended := sum(finding.repairable for finding in grave):
        more.append(f"A repair mends {mended:,} of the {counted(len(grave), 'finding')}.")
    tone = tally(grave)[0][1]
    return o.Answer(f"Found {found} in {subject}.", more, tone=tone, names=names)


def tally(findings: Sequence[Finding]) -> list[tuple[str, Severity]]:
    """Such as `("2 errors", "error")`, the gravest first."""
    counts = Counter(finding.severity for finding in findings)
    return [
        (counted(counts[severity], _WORDS[severity]), severity)
        for severity in reversed(SEVERITIES)
        if counts[severity]
    ]


def _card(audited: Audited, most: int) -> o.Card:
    checked = "the vocabulary or the template" if audited.template else "the vocabulary"
    clean = o.Small(f"Nothing wrong was found in {checked}.")
    body = [
        o.Findings(audited.findings, most) if audited.findings else clean,
        _dataset(audited.dataset) if audited.dataset else None,
    ]
    return o.Card(
        audited.name,
        body,
        detail=f"{audited.template} template" if audited.template else "no chat template",
        badges=tally(audited.findings) or [("clean", "good")],
    )


def _dataset(dataset: DatasetAudit) -> Iterator[o.Blocks]:
    yield o.Picture(lambda: _length_chart(dataset), instead=_length_sentence(dataset))
    if dataset.length_costs:
        bars = o.BySurface(terminal=lambda: o.Code(_text_bars(dataset)))
        yield o.Details("What each maximum length cuts", [bars, _max_lengths(dataset)])
    if total := sum(dataset.counts.values()):
        yield o.Details(f"Problems by line ({total:,})", lambda: _problem_rows(dataset))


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


def _length_sentence(dataset: DatasetAudit) -> str:
    totals = (
        f"{value} {label}" for value, label in _figures(dataset) if label not in dataset.lengths
    )
    lengths = ", ".join(f"{name} {length:,}" for name, length in dataset.lengths.items())
    figures = ", ".join(totals) + (f". Tokens a row: {lengths}" if lengths else "")
    advice = f" Recommended maximum length: {dataset.recommended_length or 0:,}."
    return f"{figures}." + (advice if dataset.recommended_length else "")


def _length_chart(dataset: DatasetAudit) -> Markup:
    figures = _figures(dataset)
    if dataset.recommended_length:
        figures.append((f"{dataset.recommended_length:,}", "recommended maximum"))
    return tag(
        "div",
        tag("h4", f"Tokens a row in {dataset.name}"),
        tag("div", components.stats(figures), class_="tl-row"),
        _histogram(dataset) if dataset.histogram else None,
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


def _problem_rows(dataset: DatasetAudit) -> Table:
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
    return Table("", columns, rows, notes)


def _text_bars(dataset: DatasetAudit) -> str:
    bars = [bar for bar in dataset.histogram if bar.rows]
    width = max((len(_lengths(bar)) for bar in bars), default=0)
    tallest = max((bar.rows for bar in bars), default=1)
    lines = []
    for bar in bars:
        size = max(1, round(_BAR_WIDTH * bar.rows / tallest))
        lines.append(f"{_lengths(bar):>{width}} {'█' * size} {bar.rows:,}")
    return "\n".join(lines)
