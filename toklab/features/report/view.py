"""A report as one page that needs no network, and prints."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import RenderableType
from rich.text import Text

from toklab.core.messages import Message, Option
from toklab.display import components, export, tables
from toklab.display.markup import Markup, join, tag
from toklab.display.page import document
from toklab.display.tables import Column, Table
from toklab.display.text import (
    counted,
    one_line,
)
from toklab.features.finetune.audit import view as audit
from toklab.features.finetune.chat import view as chat
from toklab.features.finetune.special import view as special
from toklab.features.look.boundaries import view as boundaries
from toklab.features.measure.align import view as alignment
from toklab.features.measure.compare import tables as compared
from toklab.features.measure.compare import view as comparison
from toklab.features.measure.compare.pairs_table import pairs_table
from toklab.features.measure.compare.verdict import listed
from toklab.features.measure.overlap import view as overlap
from toklab.features.report import tables as own
from toklab.features.report.command import command
from toklab.features.report.exports import export_table
from toklab.features.report.result import Report
from toklab.metrics.columns import LOSS_LIMIT, METRICS

_ABOVE = ("corpus", "training-text")  # notes that bear on the whole answer
_FORMATS = {"csv": "CSV", "markdown": "Markdown", "latex": "LaTeX"}
_SMALL_TABLES = ("summary", "overlap", "alignment", "findings")  # with no row for each group
_TERMS = (
    (
        "Loses text †",
        f"Over {LOSS_LIMIT:.0%} of the group's text is lost. Such a tokenizer needs few tokens "
        "because it throws text away, so it is marked and never ranked.",
    ),
    (
        "95% interval",
        "From a seeded Poisson bootstrap over documents, paired across tokenizers and aligned "
        "groups. It says how much the figure depends on which documents are here, not how well "
        "they stand for your text.",
    ),
    (
        "Saving",
        "One less the ratio of the cheapest tokenizer's tokens to the runner-up's. It is supported "
        "when its paired interval excludes zero, with no correction for testing many groups.",
    ),
)


def page(result: Report) -> str:
    return document(result.title, html(result))


def html(result: Report) -> Markup:
    found = result.comparison
    links, chapters = [], []
    for name, body in _chapters(result):
        anchor = "tl-" + name.lower().replace(" ", "-")
        links.append(tag("a", name, href=f"#{anchor}"))
        chapters.append(
            tag("section", tag("h2", name), body, class_="tl-report-chapter", id=anchor)
        )
    scope = f"{counted(len(found.tokenizers), 'tokenizer')} on {comparison.corpus_line(found)}"
    return tag(
        "article",
        tag("header", tag("h1", result.title), tag("p", scope, class_="tl-report-scope")),
        comparison.verdict_html(found, result.verdict),
        components.failure_notes(result.failures),
        (components.note(note.message, "warning") for note in found.notes if note.code in _ABOVE),
        tag("nav", links, aria_label="Contents"),
        chapters,
        class_="tl-report",
    )


def _chapters(result: Report) -> Iterator[tuple[str, Markup]]:
    """Each chapter's title and body. Failures stand at the top of the page, so parts omit them."""
    yield "Metrics", _metrics(result)
    yield "Plots", _plots(result)
    yield "Cost and context", _costs(result)
    if result.overlap:
        shared = overlap.html(replace(result.overlap, failures=()))
        yield "Vocabulary overlap", shared + _downloads(result, "overlap")
    if result.alignment:
        aligned = alignment.html(replace(result.alignment, failures=()))
        yield "Alignment", aligned + _downloads(result, "alignment")
    if examples := _examples(result):
        yield "Token boundaries", examples
    if result.special:
        yield "Special tokens", special.html(replace(result.special, failures=()))
    if chats := _chats(result):
        yield "Chat templates", chats
    if result.audit:
        findings = audit.html(replace(result.audit, failures=()))
        yield "Audit findings", findings + _downloads(result, "findings")
    more_terms = alignment.definitions(result.alignment) if result.alignment else []
    yield "Definitions", comparison.definitions_html([*_TERMS, *more_terms])
    yield "Credits", _credits(result)
    yield "Signature", _signature(result)


def terminal(result: Report) -> RenderableType:
    return Text("\n".join(map(one_line, result.verdict)))


def _downloads(result: Report, table: str) -> Markup:
    if len(result.comparison.groups) > comparison.MOST_GROUPS and table not in _SMALL_TABLES:
        sentence = Message(
            f"The table {table} is too large to embed. Write it with ",
            Option("tables", python="export"),
            ".",
        )
        return tag("p", components.in_own_words(sentence), class_="tl-report-downloads")
    links = []
    for format, name in _FORMATS.items():
        data = b64encode(export_table(result, format, table).encode()).decode()
        links.append(
            tag(
                "a",
                name,
                download=table + export.SUFFIXES[format],
                aria_label=f"{table} as {name}",
                href=f"data:text/plain;charset=utf-8;base64,{data}",
            )
        )
    return tag("p", "Download: ", join(links, " "), class_="tl-report-downloads")


def _shown_groups(result: Report) -> tuple[Sequence[str], Markup]:
    """The groups that the page has room for, and a note if that is not all."""
    groups, notes = compared.ends(result.comparison, "fertility", comparison.MOST_GROUPS)
    return groups, join(map(components.muted, notes))


def _metrics(result: Report) -> Markup:
    found = result.comparison
    groups, left_out = _shown_groups(result)
    parts = [comparison.summary_html(found), _downloads(result, "summary")]
    if len(found.tokenizers) > 1:
        cheapest = tables.html(own.cheapest_table(result, groups))
        parts += [cheapest, left_out, _downloads(result, "cheapest")]
        parts += [tables.html(pairs_table(found)), _downloads(result, "pairs")]
    if len(found.groups) > 1:
        every = tables.html(compared.by_group_table(found, groups), titled=False)
        body = [every, left_out, _downloads(result, "by_group")]
        parts.append(components.folded("Every metric for every group", body))
    return join(parts)


def _plots(result: Report) -> Markup:
    found = result.comparison
    several = len(found.groups) > 1
    names = comparison.headline_metrics(found)
    names += ["characters_per_token"] * (len(names) == 1)
    losing = [group for group in found.groups if any(row.lossy for row in found.rows(group))]
    names += ["lost_share"] * bool(several and losing)
    sections = []
    for name in names:
        barred = name == "fertility" or not several
        body = comparison.bars_html(found, name) if barred else Markup()
        if not barred or len(found.groups) > comparison.MOST_PANELS:
            body += comparison.heat_html(found, name, losing if name == "lost_share" else None)
        else:
            body += join(map(components.muted, compared.cautions(found, [name])))
        body += _downloads(result, name)
        sections.append(
            components.section(METRICS[name].label, body, lead=comparison.meaning(name))
        )
    return join(sections)


def _costs(result: Report) -> Markup:
    if not result.cost_rows:
        return _aside(
            "No price or context window was given. With --price (of a million tokens) and --window "
            "(in tokens), this part shows what each group costs and how much of it fits."
        )
    keys = [key for key in own.cost_keys(result) if key != "window_characters"]
    groups, left_out = _shown_groups(result)
    matrices = [tables.html(own.cost_matrix(result, key, groups)) for key in keys]
    parts = [_aside(own.assumptions(result))]
    parts += [components.grid(matrices)] if len(result.comparison.tokenizers) <= 4 else matrices
    if any(row.lossy for row in result.cost_rows):
        parts.append(tag("p", compared.LOSS_NOTE, class_="tl-table-note"))
    return join([parts, left_out, _downloads(result, "costs")])


def _examples(result: Report) -> Markup:
    if result.audit is None and not result.examples:
        return _aside(
            "This report was made from a saved comparison. Overlap, boundaries, special tokens, "
            "chat templates and audits need the tokenizers; the command under Signature adds them."
        )
    return join(
        components.section(
            f"From {example.group}" if example.group else f"Example {number}",
            boundaries.cards(example.boundaries, view="tokens"),
            lead="The start of a document whose token counts differ most." if example.group else "",
        )
        for number, example in enumerate(result.examples, 1)
    )


def _chats(result: Report) -> Markup:
    if result.chat is None:
        return _aside("None of these tokenizers has a chat template.") if result.audit else Markup()
    rendered = {rendering.tokenizer for rendering in result.chat}
    others = [name for name in result.comparison.tokenizers if name not in rendered]
    without = f" There is no template in {listed(others)}." if others else ""
    lead = _aside(
        f"One short exchange, as each tokenizer's template gives it to the model.{without}"
    )
    return lead + chat.html(replace(result.chat, failures=()))


def _credits(result: Report) -> Markup:
    signature = result.comparison.signature
    rows = [
        [
            t.name,
            f"{t.family} {t.model}" if t.family != t.model else t.family,
            t.vocabulary,
            t.revision and t.revision[:12],
            t.hash[:12],
        ]
        for t in signature.tokenizers
    ]
    columns = [
        Column("Tokenizer"),
        Column("Kind"),
        Column("Vocabulary", ","),
        Column("Revision", code=True),
        Column("Hash", code=True),
    ]
    libraries = listed([f"{name} {version}" for name, version in signature.libraries.items()])
    return (
        _aside(f"Corpus: {signature.corpus.credit or signature.corpus.name}")
        + _aside(
            f"Measured with toklab {signature.toklab_version}, using {libraries}. "
            "The tokenizers are the work of their publishers."
        )
        + tables.html(Table("Tokenizers", columns, rows), titled=False)
    )


def _signature(result: Report) -> Markup:
    line, missing = command(result)
    return (
        _aside("Everything that decided these numbers. Quote it beside any of them.")
        + tag("pre", str(result.comparison.signature))
        + _aside(" ".join(["This command repeats the report.", *missing]))
        + tag("pre", line, class_="tl-report-command")
    )


def _aside(text: str) -> Markup:
    return tag("p", text, class_="tl-report-aside")
