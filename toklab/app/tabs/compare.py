"""The Compare tab: the verdict, a chart and a short table, with the rest folded away."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

import toklab
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.counting import run_on_corpus
from toklab.app.tabs import alignment
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.inputs import InputGroup, Inputs
from toklab.app.ui.outputs import file_for_download
from toklab.app.ui.tab import Tab
from toklab.core.progress import Advance
from toklab.display import outline, tables
from toklab.display.components import empty, failure_notes, muted
from toklab.display.figures import check_installed, zipped
from toklab.display.markup import Content
from toklab.features.measure.compare import view
from toklab.features.measure.compare.pairs_table import pairs_table
from toklab.features.measure.compare.plots import plottable
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.tables import (
    COLUMN_LABELS,
    USUAL_COLUMNS,
    column_choices,
    summary_table,
)
from toklab.features.report.result import Report
from toklab.features.report.view import page
from toklab.metrics.columns import METRICS

_FORMATS = {"CSV": ("csv", "csv"), "Markdown": ("markdown", "md"), "LaTeX": ("latex", "tex")}
_COLUMNS_ACROSS = 9  # more go into a further table, so that none is out of sight
_TABLES = [
    ("Summary", "summary"),
    ("By group", "by_group"),
    ("Pairwise tests", "pairs"),
    ("The plotted metric", "metric"),
]


class _Whole(NamedTuple):
    """What the downloads are made from."""

    sources: list[str]
    comparison: Comparison
    gold: tuple[Path, ...]  # the files that alignment is measured on
    quote: bool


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
            with tab.fold("Choose the columns", link="choose_columns"):
                columns = gr.CheckboxGroup(
                    [(label, name) for name, label in COLUMN_LABELS.items()],
                    value=list(USUAL_COLUMNS),
                    label="Columns",
                    show_label=False,
                    elem_id="tl-compare-columns",
                )
            gold = _build_folds(tab, compared, metric)
        _build_downloads(tab, compared, gold, metric, columns)

    tab.live(_answer, [compared, columns], [verdict, summary, answer, details])
    tab.live(_draw, [compared, metric, scope], chart)
    tab.share(metric=metric, bars=scope, words=words, columns=columns)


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


def _build_downloads(
    tab: Tab, compared: InputGroup, gold: InputGroup, metric: Any, columns: Any
) -> None:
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
        quote = gr.Checkbox(
            label="Quote my text in the report, the figures and the JSON", container=False
        )
    parts = Inputs([tab.picked, compared, gold, quote])
    whole = InputGroup(
        parts.components,
        lambda visitor, *raw: _Whole(*parts.values(visitor, raw)),
        uses_picked=True,
        result_of=compared.result_of,
    )
    tab.download(report, _report, [whole, columns, price, window], label="Writing the report")
    tab.download(export, _export, [whole, columns, table, form, metric])
    tab.download(figures, _figures, [whole, metric], label="Drawing the figures")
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


def _answer(visitor: Visitor, result: Comparison, columns: list[str]) -> tuple[Any, ...]:
    verdict = [failure_notes(result.failures), outline.html(view.answer(result))]
    shown = _available(result, columns)
    further = [
        replace(summary_table(result, shown[at : at + _COLUMNS_ACROSS]), title="", notes=[])
        for at in range(_COLUMNS_ACROSS, len(shown), _COLUMNS_ACROSS)
    ]
    absent = [COLUMN_LABELS[name] for name in columns if name not in shown]
    why = [muted(f"{label} needs two or more aligned groups.") for label in absent]
    summary = outline.html([view.summary(result, shown[:_COLUMNS_ACROSS]), further])
    return verdict, [summary, why], True, True


def _available(result: Comparison, columns: list[str]) -> list[str]:
    return [name for name in column_choices(result) if name in columns]


def _draw(visitor: Visitor, result: Comparison, metric: str, scope: str) -> Content:
    if metric not in plottable(result):
        needs = "two or more aligned groups" if METRICS[metric].parallel_only else "more text"
        return empty(f"{METRICS[metric].label} needs {needs}.")
    chart = view.chart(result, metric, whole=scope == "Whole corpus")
    return [view.explained(result, metric), outline.html(chart)]


def _is_grouped(result: Comparison, metric: str) -> bool:
    has_figures = any(getattr(row, metric) is not None for row in result.group_rows)
    return len(result.groups) > 1 and has_figures


def _heat(visitor: Visitor, opened: bool, result: Comparison, metric: str) -> Content:
    if not opened:
        return None
    if not _is_grouped(result, metric):
        return empty(f"This corpus has no groups with a {METRICS[metric].label.lower()} each.")
    return outline.html(view.heat(result, metric))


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
    return outline.html(view.different(result, *pair))


def _small_print(visitor: Visitor, opened: bool, result: Comparison) -> Content:
    signature = [outline.Code(str(result.signature)), result.signature.corpus.credit]
    return outline.html([view.definitions(), signature]) if opened else None


def _export(
    visitor: Visitor,
    progress: Advance,
    whole: _Whole,
    columns: list[str],
    table: str,
    form: str,
    metric: str,
) -> Path:
    result = whole.comparison
    if form == "JSON":
        return file_for_download(visitor, "comparison.json", result.to_json(quote=whole.quote))
    table = metric if table == "metric" else table
    chosen = _chosen(result, columns) if table in ("summary", "by_group") else None
    if chosen and table == "by_group":  # Gini is of all groups together, and premium of each
        chosen = ["premium" if name == "gini" else name for name in chosen]
    name, suffix = _FORMATS[form]
    text = result.export(name, table=table, columns=chosen)
    return file_for_download(visitor, f"{table}.{suffix}", text)


def _chosen(result: Comparison, columns: list[str]) -> list[str] | None:
    """None until the visitor has chosen, which leaves each format its own columns: CSV has all."""
    return None if set(columns) == set(USUAL_COLUMNS) else _available(result, columns)


def _report(
    visitor: Visitor, progress: Advance, whole: _Whole, columns: list[str], price: str, window: str
) -> Path:
    rates = {"price": price.strip() or None, "window": window.strip() or None}
    report = _as_report(visitor, progress, whole, **rates)
    text = page(report, columns=_chosen(whole.comparison, columns), quote=whole.quote)
    return file_for_download(visitor, "report.html", text)


def _figures(visitor: Visitor, progress: Advance, whole: _Whole, metric: str) -> Path:
    check_installed()
    report, plotted = _as_report(visitor, progress, whole), [metric, f"{metric}_heatmap"]
    packed = visitor.in_subprocess(zipped, report, plotted, quote=whole.quote, progress=progress)
    return file_for_download(visitor, "figures.zip", packed)


def _as_report(visitor: Visitor, progress: Advance, whole: _Whole, **options: Any) -> Report:
    """The comparison is not counted again, so the corpus is not read."""
    aligned = alignment.measure(visitor, progress, whole.sources, whole.gold)
    options |= {"comparison": whole.comparison, "alignment": aligned}
    return run_on_corpus(visitor, toklab.report, whole.sources, None, progress, **options)
