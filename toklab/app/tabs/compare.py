"""The Compare tab: the picked tokenizers on a corpus."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr

import toklab
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.counting import run_on_corpus
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.inputs import InputGroup
from toklab.app.ui.tab import Tab
from toklab.core.files import write_file
from toklab.core.progress import Advance
from toklab.display.bars import bars
from toklab.display.components import empty, failure_notes, folded, muted
from toklab.display.figures import check_installed, zipped
from toklab.display.markup import Markup
from toklab.features.measure.align import syntax
from toklab.features.measure.align import view as alignment_view
from toklab.features.measure.align.result import AlignmentScores
from toklab.features.measure.align.source_files import is_source
from toklab.features.measure.compare import view
from toklab.features.measure.compare.plots import plottable
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.tables import export_table, metric_table
from toklab.features.report.result import Report
from toklab.features.report.view import page
from toklab.metrics.columns import METRICS
from toklab.tokenizer.loading.sources import load_all

_FORMATS = {"CSV": ("csv", "csv"), "Markdown": ("markdown", "md"), "LaTeX": ("latex", "tex")}
_TABLES = [
    ("Summary", "summary"),
    ("By group", "by_group"),
    ("Pairwise tests", "pairs"),
    ("The plotted metric", "metric"),
]
_ALIGNMENT_HINT = (
    "Morphemes need your own gold data: MorphScore's CSV, SIGMORPHON's TSV, or lines of a word, "
    "a tab and its parts. Without source files, a few bundled samples stand in."
)


@dataclass(frozen=True)
class Compared:
    names: list[str]
    result: Comparison


def build(tab: Tab) -> None:
    tab.controls |= {"price": "Price per million tokens", "window": "Context window"}
    with tab.panel():
        corpus = tab.corpus_picker(link="corpus")
    status, answer = tab.status(), tab.view(elem_id="tl-compare-answer")
    pairs = tab.view(elem_id="tl-compare-pairs")
    tab.heading("By metric")
    with gr.Row(elem_classes="tl-controls"):
        labels = [(found.label, name) for name, found in METRICS.items() if found.better]
        metric = gr.Dropdown(labels, value="fertility", label="Metric", filterable=False)
        scope = gr.Radio(["Whole corpus", "Each group"], value="Whole corpus", label="Bars")
        rules = [("ICU", "icu"), ("Whitespace", "whitespace")]
        words = gr.Radio(rules, value="icu", label="Words by")
    compared = tab.result(_count, [tab.picked, corpus, words], label="Comparing", status=status)
    meaning = tab.view(elem_id="tl-compare-meaning")
    charts = [tab.view(elem_id="tl-compare-bars"), tab.view(elem_id="tl-compare-heat")]
    with gr.Column(visible=False, elem_id="tl-compare-details") as details:
        tab.heading("Where two differ most", "The documents with the widest gap in tokens.")
        with gr.Row(elem_classes="tl-controls"):
            first = tab.choice("First tokenizer", own=False)
            second = tab.choice("Second tokenizer", own=False, position=1)
        different = tab.view(elem_id="tl-compare-different")
        aligned = _alignment(tab)
        _downloads(tab, compared, aligned, metric)
        small_print = tab.view()

    tab.live(_answer, compared, [answer, pairs, small_print, details])
    tab.live(_draw, [compared, metric, scope], [meaning, *charts])
    tab.live(_differ, [compared, first, second], different)
    tab.share(metric=metric, bars=scope, words=words, first=first, second=second)


def _alignment(tab: Tab) -> InputGroup:
    tab.heading("Alignment", "Whether tokens follow morphemes, syntax and place value.")
    with tab.panel():
        files = tab.files("Gold morphemes and source files")
        tab.view(muted(_ALIGNMENT_HINT))
    aligned = tab.result(_align, [tab.picked, files], label="Aligning")
    tab.live(_draw_alignment, aligned, tab.view(elem_id="tl-compare-alignment"))
    return aligned


def _downloads(tab: Tab, compared: InputGroup, aligned: InputGroup, metric: Any) -> None:
    tab.heading("Take it with you")
    with gr.Row(equal_height=True):
        with tab.panel(min_width=300):
            with gr.Row(elem_classes="tl-fields"):
                field = partial(gr.Textbox, max_lines=1, min_width=120)
                price = field("1", label="Price per million tokens")
                window = field("128,000", label="Context window")
            report = gr.Button("Download the report", variant="primary")
        with tab.panel(min_width=300):
            with gr.Row(elem_classes="tl-fields"):
                menu = partial(gr.Dropdown, filterable=False, min_width=120)
                table = menu(_TABLES, label="Table")
                form = menu([*_FORMATS, "JSON"], label="Format")
            export = gr.Button("Download the table")
        with tab.panel(min_width=240):
            tab.view(muted("For a paper: PDF and SVG, one column wide, with the plotted metric."))
            figures = gr.Button("Download the figures")
    tab.download(report, _report, [compared, aligned, price, window], label="Writing the report")
    tab.download(export, _export, [compared, table, form, metric])
    tab.download(figures, _figures, [compared, aligned, metric], label="Drawing the figures")
    tab.share(price=price, window=window, table=table, format=form)


def _count(
    visitor: Visitor, progress: Advance, names: list[str], corpus: CorpusChoice, words: str
) -> Compared | None:
    if corpus.kind == "upload" and not corpus.files:
        return None
    result = run_on_corpus(
        visitor,
        toklab.compare,
        names,
        corpus.read(),
        progress,
        uploaded=bool(corpus.files),
        words=words,
    )
    return Compared(names, result)


def _answer(visitor: Visitor, compared: Compared) -> tuple[Any, ...]:
    result = compared.result
    answer = [
        failure_notes(result.failures),
        view.verdict_html(result),
        view.summary_html(result),
    ]
    small_print = [
        folded("What each metric means", view.definitions_html()),
        folded("Signature and credit", view.signature_html(result)),
    ]
    return answer, view.pairs_html(result), small_print, True


def _draw(visitor: Visitor, compared: Compared, metric: str, scope: str) -> Any:
    result = compared.result
    if metric not in plottable(result):
        needs = "two or more aligned groups" if METRICS[metric].parallel_only else "more text"
        return empty(f"{METRICS[metric].label} needs {needs}."), None, None
    whole = any(getattr(row, metric) is not None for row in result.summary_rows)
    grouped = len(result.groups) > 1 and any(
        getattr(row, metric) is not None for row in result.group_rows
    )
    drawn = None
    if grouped and len(result.groups) <= view.MOST_PANELS and (scope == "Each group" or not whole):
        drawn = view.bars_html(result, metric)
    elif whole:
        drawn = bars(metric_table(result, metric, [None]))
    heat = view.heat_html(result, metric) if grouped else None
    return view.explained(result, metric), drawn, heat


def _align(
    visitor: Visitor, progress: Advance, names: list[str], files: tuple[Path, ...]
) -> AlignmentScores:
    tokenizers = load_all(visitor.sources(names)).tokenizers  # the comparison names any that fail
    code = [file for file in files if is_source(file)]
    given: dict[str, Any] = {
        "morphemes": [file for file in files if file not in code] or None,
        "code": code or syntax.is_installed(),
        "numbers": True,
    }
    if files:
        return visitor.in_subprocess(toklab.align, tokenizers, progress=progress, **given)
    return toklab.align(tokenizers, progress=progress, **given)


def _draw_alignment(visitor: Visitor, aligned: AlignmentScores) -> Markup:
    return alignment_view.html(replace(aligned, notes=()), brief=True)  # the job shows its notes


def _differ(visitor: Visitor, compared: Compared, first: str, second: str) -> Markup:
    pair = [visitor.label(source) for source in (first, second)]
    if pair[0] == pair[1] or not set(pair) <= set(compared.result.tokenizers):
        return empty("Choose two of the compared tokenizers.")
    return view.different_html(compared.result, *pair)


def _export(
    visitor: Visitor, progress: Advance, compared: Compared, table: str, form: str, metric: str
) -> Path:
    result, table = compared.result, metric if table == "metric" else table
    if form == "JSON":
        return _saved(visitor, "comparison.json", result.to_json())
    name, suffix = _FORMATS[form]
    return _saved(visitor, f"{table}.{suffix}", export_table(result, name, table))


def _report(
    visitor: Visitor,
    progress: Advance,
    compared: Compared,
    aligned: AlignmentScores,
    price: str,
    window: str,
) -> Path:
    report = _whole_report(visitor, progress, compared, aligned, price=price, window=window)
    return _saved(visitor, "report.html", page(report))


def _figures(
    visitor: Visitor, progress: Advance, compared: Compared, aligned: AlignmentScores, metric: str
) -> Path:
    check_installed()
    report = _whole_report(visitor, progress, compared, aligned)
    plotted = [metric, f"{metric}_heatmap"]
    return _saved(
        visitor, "figures.zip", visitor.in_subprocess(zipped, report, plotted, progress=progress)
    )


def _whole_report(
    visitor: Visitor, progress: Advance, compared: Compared, aligned: AlignmentScores, **rates: Any
) -> Report:
    """The comparison is not counted again, so the corpus is not read."""
    report = run_on_corpus(
        visitor, toklab.report, compared.names, None, progress, comparison=compared.result, **rates
    )
    return replace(report, alignment=aligned)


def _saved(visitor: Visitor, name: str, content: str | bytes) -> Path:
    file = visitor.new_folder() / name
    write_file(file, content)
    return file
