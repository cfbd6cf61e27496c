"""The Compare tab: the verdict, a chart and a short table, with the rest folded away."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

import toklab
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.counting import run_on_corpus
from toklab.app.tabs import alignment
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.inputs import InputGroup
from toklab.app.ui.outputs import file_for_download
from toklab.app.ui.tab import Tab
from toklab.core.progress import Advance
from toklab.display import tables
from toklab.display.bars import bars
from toklab.display.components import empty, failure_notes
from toklab.display.figures import check_installed, zipped
from toklab.display.markup import Content
from toklab.features.measure.compare import view
from toklab.features.measure.compare.pairs_table import pairs_table
from toklab.features.measure.compare.plots import plottable
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.tables import export_table, metric_table
from toklab.features.report.result import Report
from toklab.features.report.view import page
from toklab.metrics.columns import METRICS

_FORMATS = {"CSV": ("csv", "csv"), "Markdown": ("markdown", "md"), "LaTeX": ("latex", "tex")}
_TABLES = [
    ("Summary", "summary"),
    ("By group", "by_group"),
    ("Pairwise tests", "pairs"),
    ("The plotted metric", "metric"),
]


def build(tab: Tab) -> None:
    with tab.panel():
        corpus = tab.corpus_picker(link="corpus")
    status, verdict = tab.status(), tab.view(elem_id="tl-compare-verdict")
    with gr.Column(visible=False, elem_id="tl-compare-answer") as answer:
        with gr.Row(elem_classes="tl-controls"):
            labels = [(found.label, name) for name, found in METRICS.items() if found.better]
            metric = gr.Dropdown(labels, value="fertility", label="Metric", filterable=False)
            scope = gr.Radio(["Whole corpus", "Each group"], value="Whole corpus", label="Bars")
            rules = [("ICU", "icu"), ("Whitespace", "whitespace")]
            words = gr.Radio(rules, value="icu", label="Words by")
        chart = tab.view(elem_id="tl-compare-bars")
        summary = tab.view(elem_id="tl-compare-summary")
    compared = tab.result(_count, [tab.picked, corpus, words], label="Comparing", status=status)
    with gr.Column(visible=False, elem_id="tl-compare-details") as details:
        with gr.Column(elem_classes="tl-folds"):
            gold = _build_folds(tab, compared, metric)
        _build_downloads(tab, compared, gold, metric)

    tab.live(_answer, compared, [verdict, summary, answer, details])
    tab.live(_draw, [compared, metric, scope], chart)
    tab.share(metric=metric, bars=scope, words=words)


def _build_folds(tab: Tab, compared: InputGroup, metric: Any) -> InputGroup:
    """Returns the files that alignment is measured on."""
    with tab.fold("Every group", link="groups") as opened:
        tab.live(_heat, [opened, compared, metric], tab.view(elem_id="tl-compare-heat"))
    with tab.fold("Pairwise tests", link="tests") as opened:
        tab.live(_pairs, [opened, compared], tab.view(elem_id="tl-compare-pairs"))
    with tab.fold("Where two differ most", link="widest") as opened:
        with gr.Row(elem_classes="tl-controls"):
            first = tab.choice("First tokenizer", own=False)
            second = tab.choice("Second tokenizer", own=False, position=1)
        different = tab.view(elem_id="tl-compare-different")
        tab.live(_differ, [opened, compared, first, second], different)
        tab.share(first=first, second=second)
    with tab.fold("Morphemes, code and numbers", link="alignment") as opened:
        gold = alignment.build(tab, opened)
    with tab.fold("Definitions, signature and credit", link="terms") as opened:
        tab.live(_small_print, [opened, compared], tab.view())
    return gold


def _build_downloads(tab: Tab, compared: InputGroup, gold: InputGroup, metric: Any) -> None:
    tab.controls |= {"price": "Price per million tokens", "window": "Context window"}
    with tab.panel(elem_id="tl-compare-downloads"):
        with gr.Row(elem_classes="tl-controls"):
            field = partial(gr.Textbox, max_lines=1)
            price = field(label="Price per million tokens", placeholder="2.50")
            window = field(label="Context window", placeholder="128k")
            report = gr.Button("Download the report", variant="primary", scale=0, min_width=200)
        with gr.Row(elem_classes="tl-controls"):
            table = gr.Dropdown(_TABLES, label="Table", filterable=False)
            form = gr.Dropdown([*_FORMATS, "JSON"], label="Format", filterable=False)
            export = gr.Button("Download the table", scale=0, min_width=200)
            figures = gr.Button("Download the figures", scale=0, min_width=200)
    whole = [tab.picked, compared, gold]
    tab.download(report, _report, [*whole, price, window], label="Writing the report")
    tab.download(export, _export, [compared, table, form, metric])
    tab.download(figures, _figures, [*whole, metric], label="Drawing the figures")
    tab.share(price=price, window=window, table=table, format=form)


def _count(
    visitor: Visitor, progress: Advance, sources: list[str], corpus: CorpusChoice, words: str
) -> Comparison | None:
    if corpus.is_pending:
        return None
    text = corpus.read()
    return run_on_corpus(
        visitor, toklab.compare, sources, text, progress, uploaded=corpus.is_users, words=words
    )


def _answer(visitor: Visitor, result: Comparison) -> tuple[Any, ...]:
    verdict = [failure_notes(result.failures), view.verdict_html(result)]
    return verdict, view.summary_html(result), True, True


def _draw(visitor: Visitor, result: Comparison, metric: str, scope: str) -> Content:
    if metric not in plottable(result):
        needs = "two or more aligned groups" if METRICS[metric].parallel_only else "more text"
        return empty(f"{METRICS[metric].label} needs {needs}.")
    whole = any(getattr(row, metric) is not None for row in result.summary_rows)
    panels = _is_grouped(result, metric) and len(result.groups) <= view.MOST_PANELS
    if panels and (scope == "Each group" or not whole):
        chart = view.bars_html(result, metric)
    elif whole:
        chart = bars(metric_table(result, metric, [None]))
    else:
        chart = empty(f"{len(result.groups)} groups are too many for bars. Open “Every group”.")
    return [view.explained(result, metric), chart]


def _is_grouped(result: Comparison, metric: str) -> bool:
    has_figures = any(getattr(row, metric) is not None for row in result.group_rows)
    return len(result.groups) > 1 and has_figures


def _heat(visitor: Visitor, opened: bool, result: Comparison, metric: str) -> Content:
    if not opened:
        return None
    if not _is_grouped(result, metric):
        return empty(f"This corpus has no groups with a {METRICS[metric].label.lower()} each.")
    return view.heat_html(result, metric)


def _pairs(visitor: Visitor, opened: bool, result: Comparison) -> Content:
    if not opened:
        return None
    if len(result.tokenizers) < 2:
        return empty("Add a second tokenizer to test their difference.")
    return tables.html(pairs_table(result), titled=False)


def _differ(visitor: Visitor, opened: bool, result: Comparison, first: str, second: str) -> Content:
    if not opened:
        return None
    pair = [visitor.label(source) for source in (first, second)]
    if pair[0] == pair[1] or not set(pair) <= set(result.tokenizers):
        return empty("Choose two of the compared tokenizers.")
    return view.different_html(result, *pair)


def _small_print(visitor: Visitor, opened: bool, result: Comparison) -> Content:
    return [view.definitions_html(), view.signature_html(result)] if opened else None


def _export(
    visitor: Visitor, progress: Advance, result: Comparison, table: str, form: str, metric: str
) -> Path:
    if form == "JSON":
        return file_for_download(visitor, "comparison.json", result.to_json())
    table = metric if table == "metric" else table
    name, suffix = _FORMATS[form]
    return file_for_download(visitor, f"{table}.{suffix}", export_table(result, name, table))


def _report(
    visitor: Visitor,
    progress: Advance,
    sources: list[str],
    result: Comparison,
    gold: tuple[Path, ...],
    price: str,
    window: str,
) -> Path:
    rates = {"price": price.strip() or None, "window": window.strip() or None}
    report = _whole_report(visitor, progress, sources, result, gold, **rates)
    return file_for_download(visitor, "report.html", page(report))


def _figures(
    visitor: Visitor,
    progress: Advance,
    sources: list[str],
    result: Comparison,
    gold: tuple[Path, ...],
    metric: str,
) -> Path:
    check_installed()
    report = _whole_report(visitor, progress, sources, result, gold)
    packed = visitor.in_subprocess(zipped, report, [metric, f"{metric}_heatmap"], progress=progress)
    return file_for_download(visitor, "figures.zip", packed)


def _whole_report(
    visitor: Visitor,
    progress: Advance,
    sources: list[str],
    result: Comparison,
    gold: tuple[Path, ...],
    **options: Any,
) -> Report:
    """The comparison is not counted again, so the corpus is not read."""
    report = run_on_corpus(
        visitor, toklab.report, sources, None, progress, comparison=result, **options
    )
    return replace(report, alignment=alignment.measure(visitor, progress, sources, gold))
