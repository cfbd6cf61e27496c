"""A report: a first page that stands alone, and folded chapters. It needs no network."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from toklab.core.messages import Message, Option
from toklab.core.sharing import shareable
from toklab.display import components, export
from toklab.display import outline as drawn
from toklab.display.markup import Markup, join, tag
from toklab.display.outline import (
    Blocks,
    BySurface,
    Code,
    Details,
    Failures,
    Note,
    Section,
    Small,
)
from toklab.display.page import document
from toklab.display.tables import Column, Table
from toklab.display.text import counted, listed
from toklab.features import render
from toklab.features.look.boundaries import view as boundaries
from toklab.features.measure.align import view as alignment
from toklab.features.measure.compare import tables as compared
from toklab.features.measure.compare import view as comparison
from toklab.features.measure.compare.pairs_table import pairs_table
from toklab.features.report import tables as own
from toklab.features.report.command import command
from toklab.features.report.exports import export_table
from toklab.features.report.result import Example, Report
from toklab.metrics.columns import LOSS_LIMIT, METRICS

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
        "It says how much a figure depends on which documents are here, not how well they stand "
        "for your text. In the verdict it follows its figure in brackets.",
    ),
    (
        "Saving",
        "The share of the runner-up's tokens that the cheapest tokenizer does without. It is "
        "supported when its paired interval excludes zero, with no correction for many groups.",
    ),
)


def page(result: Report, *, columns: compared.ColumnChoice = None, quote: bool = False) -> str:
    """The file to share. It quotes the user's corpus only with `quote`."""
    shared = shareable(result, quote=quote)
    return document(shared.title, drawn.html(outline(shared, columns)))


def outline(result: Report, columns: compared.ColumnChoice = None) -> Blocks:
    found = result.comparison
    first_page = [
        comparison.answer(found, result.verdict),
        Failures(result.failures),
        comparison.chart(found),
        comparison.summary(found, columns),
    ]

    def article() -> Markup:
        scope = f"{counted(len(found.tokenizers), 'tokenizer')} on {found.signature.corpus.name}"
        scope += f", measured with toklab {found.signature.toklab_version}"
        header = tag("header", tag("h1", result.title), tag("p", scope, class_="tl-report-scope"))
        opening = [first_page, _downloads(result, "summary", columns)]
        return tag(
            "article",
            tag("section", header, drawn.html(opening), class_="tl-report-opening"),
            drawn.html(_chapters(result)),
            class_="tl-report",
        )

    return BySurface(html=article, terminal=[first_page, _chapters(result)])


def _chapters(result: Report) -> Blocks:
    """Each chapter that the report has the parts for."""
    chapters: dict[str, tuple[Callable[[Report], Blocks], object]] = {
        "Metrics": (_metrics, True),
        "Plots": (_plots, True),
        "Cost and context": (_costs, result.cost_rows),
        "Vocabulary overlap": (partial(_part, "overlap", "overlap"), result.overlap),
        "Alignment": (partial(_part, "alignment", "alignment"), result.alignment),
        "Token boundaries": (_examples, result.examples),
        "Special tokens": (partial(_part, "special", None), result.special),
        "Chat templates": (_chats, result.chat),
        "Audit findings": (partial(_part, "audit", "findings"), result.audit),
        "Definitions": (_definitions, True),
        "Credits": (_credits, True),
        "Signature": (_signature, True),
    }
    return [
        Details(title, partial(body, result))
        for title, (body, is_present) in chapters.items()
        if is_present
    ]


def _part(name: str, table: str | None, result: Report) -> Blocks:
    """A part as its own view draws it. Its failures stand at the top of the page."""
    part: Any = getattr(result, name)
    return [render.outline(replace(part, failures=())), table and _downloads(result, table)]


def _downloads(result: Report, table: str, columns: compared.ColumnChoice = None) -> Blocks:
    return BySurface(html=partial(_links, result, table, columns))


def _links(result: Report, table: str, columns: compared.ColumnChoice) -> Markup:
    if len(result.comparison.groups) > comparison.MOST_GROUPS and table not in _SMALL_TABLES:
        sentence = Message(
            f"The table {table} is too large to embed. Write it with ",
            Option("tables", python="save_tables"),
            ".",
        )
        return tag("p", components.in_own_words(sentence), class_="tl-report-downloads")
    links = []
    for format, name in _FORMATS.items():
        content = export.file_bytes(export_table(result, format, table, columns), format)
        links.append(
            tag(
                "a",
                name,
                download=table + export.SUFFIXES[format],
                aria_label=f"{table} as {name}",
                href=f"data:text/plain;charset=utf-8;base64,{b64encode(content).decode()}",
            )
        )
    return tag("p", "Download: ", join(links, " "), class_="tl-report-downloads")


def _shown_groups(result: Report) -> tuple[Sequence[str], Blocks]:
    """The groups that the page has room for, and a note if that is not all."""
    groups, notes = compared.ends(result.comparison, "fertility", comparison.MOST_GROUPS)
    return groups, list(map(Small, notes))


def _metrics(result: Report) -> Blocks:
    found = result.comparison
    groups, left_out = _shown_groups(result)
    blocks: list[Blocks] = [compared.summary_table(found, "all")]
    if len(found.tokenizers) > 1:
        blocks += [own.cheapest_table(result, groups), left_out, _downloads(result, "cheapest")]
        blocks += [pairs_table(found), _downloads(result, "pairs")]
    if len(found.groups) > 1:
        every = replace(compared.by_group_table(found, groups, "all"), title="")
        body = [every, left_out, _downloads(result, "by_group")]
        blocks.append(Details("Every metric for every group", body))
    return blocks


def _plots(result: Report) -> Blocks:
    found = result.comparison
    several = len(found.groups) > 1
    names = comparison.headline_metrics(found) if several else []
    names += ["characters_per_token"] * (len(names) < 2)
    losing = [group for group in found.groups if any(row.lossy for row in found.rows(group))]
    names += ["lost_share"] * bool(several and losing)
    sections = []
    for name in names:
        if several:
            body = comparison.heat(found, name, losing if name == "lost_share" else None)
        else:
            body = comparison.chart(found, name)
        downloads = _downloads(result, name)
        sections.append(Section(METRICS[name].label, [body, downloads], comparison.meaning(name)))
    return sections


def _costs(result: Report) -> Blocks:
    keys = [key for key in own.cost_keys(result) if key != "window_characters"]
    groups, left_out = _shown_groups(result)
    matrices = [own.cost_matrix(result, key, groups) for key in keys]
    side_by_side = len(result.comparison.tokenizers) <= 4
    return [
        own.assumptions(result),
        BySurface(lambda: components.grid(map(drawn.html, matrices)), matrices)
        if side_by_side
        else matrices,
        list(map(Small, own.cost_notes(result))),
        left_out,
        _downloads(result, "costs"),
    ]


def _examples(result: Report) -> Blocks:
    return [_example(result, example, n) for n, example in enumerate(result.examples, 1)]


def _example(result: Report, example: Example, number: int) -> Blocks:
    title, lead = f"Example {number}", ""
    if example.group is not None:
        group = result.comparison.labels.get(example.group, example.group)
        title = ": ".join(filter(None, [f"From {group}", example.place]))
        lead = "The start of a document whose token counts differ most."
    if (cut := example.boundaries) is None:
        lead = Message(
            "Token counts differ most on this document. To show its start here, use ",
            Option("quote", python="quote=True"),
            ".",
        )
        return Section(title, None, lead)
    cards = partial(boundaries.cards, cut, view="tokens")
    return Section(title, BySurface(html=cards, terminal=partial(render.outline, cut)), lead)


def _chats(result: Report) -> Blocks:
    rendered = {rendering.tokenizer for rendering in result.chat or ()}
    others = [name for name in result.comparison.tokenizers if name not in rendered]
    without = f" There is no template in {listed(others)}." if others else ""
    lead = f"One short exchange, as each tokenizer's template gives it to the model.{without}"
    return [lead, _part("chat", None, result)]


def _definitions(result: Report) -> Blocks:
    more_terms = alignment.definitions(result.alignment) if result.alignment else []
    return comparison.definitions([*_TERMS, *more_terms])


def _credits(result: Report) -> Blocks:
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
    return [
        f"Corpus: {signature.corpus.credit or signature.corpus.name}",
        f"Measured with toklab {signature.toklab_version}, using {libraries}. "
        "The tokenizers are the work of their publishers.",
        Table("Tokenizers", columns, rows),
    ]


def _signature(result: Report) -> Blocks:
    line, missing = command(result)
    is_bare = result.audit is None and not result.examples
    return [
        "Everything that decided these numbers. Quote it beside any of them.",
        Code(str(result.comparison.signature)),
        Note(
            "This report was made from a saved comparison. Overlap, boundaries, special tokens, "
            "chat templates and audits need the tokenizers; the command below adds them."
        )
        if is_bare
        else None,
        " ".join(["This command repeats the report.", *missing]),
        BySurface(tag("pre", line, class_="tl-report-command"), Code(line)),
    ]
