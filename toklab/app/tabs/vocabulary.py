"""The Vocabulary tab: what the picked tokenizers share, how two differ, and a token browser."""

import json
from dataclasses import replace
from typing import Any

import gradio as gr

import toklab
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.counting import run_on_corpus
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.inputs import InputGroup, label_of
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.display import outline
from toklab.display.components import empty, failure_notes, intro
from toklab.display.markup import Content
from toklab.features import render
from toklab.features.make.diff.result import Changes
from toklab.features.measure.overlap import charts, search_view, view
from toklab.features.measure.overlap.charts import MEASURES
from toklab.features.measure.overlap.overlap import overlap
from toklab.features.measure.overlap.result import Overlap
from toklab.features.measure.overlap.search import search_vocabulary

_PAGE_SIZE = 20
_EXAMPLES = {"text": "ing", "regex": r"^ ?\p{Han}+$", "id": "464, or 100-120"}
_BY_USE = "weighted_a_in_b"
_BOOKMARK = (
    "(...search) => JSON.stringify([toklabApp.action.page, search.map((v) => `${v ?? ''}`)])"
)
_SCROLL = (
    "() => document.getElementById('tl-vocabulary-browse').scrollIntoView({behavior: 'smooth'})"
)


def build(tab: Tab) -> None:
    tab.heading("Shared tokens", view.RULE)
    with gr.Row(elem_classes="tl-controls"):
        choices = [(label, name) for name, (label, _) in MEASURES.items()]
        measure = gr.Radio(choices, value="jaccard", label="Measure", show_label=False)
    with tab.panel(visible=False) as weighing:
        corpus = tab.corpus_picker(label="Weigh tokens by their use on", link="use")
    tab.reveal(measure, {_BY_USE: weighing})

    def corpus_if_used(visitor: Visitor, chosen: str, *values: Any) -> CorpusChoice | None:
        return corpus.combine(visitor, *values) if chosen == _BY_USE else None

    weights = InputGroup([measure, *corpus.components], corpus_if_used)
    shared = tab.result(_match, [tab.picked, weights], label="Matching tokens")
    heat = tab.view(elem_id="tl-vocabulary-heat")
    with gr.Column(elem_classes="tl-folds"):
        with tab.fold("Every pair, in figures", link="pairs"):
            pairs = tab.view(elem_id="tl-vocabulary-pairs")
        with tab.fold("Who has what", link="upset"):
            upset = tab.view(elem_id="tl-vocabulary-upset")
        with tab.fold("Scripts and token lengths", link="scripts"):
            make_up = tab.view(elem_id="tl-vocabulary-make-up")
    _sameness(tab)
    _browser(tab, upset)
    tab.live(_draw, [shared, measure], [heat, pairs, upset, make_up])
    tab.share(measure=measure)


def _sameness(tab: Tab) -> None:
    tab.heading("Are these two the same?", "The verdict, the part responsible, and what follows.")
    with tab.panel(), gr.Row(elem_classes="tl-fields"):
        first = tab.choice("This tokenizer", min_width=240)
        second = tab.choice("Against", position=1, min_width=240)
        button = gr.Button("Find the difference", scale=0, min_width=190)
    found = tab.result(
        _diff, [first, second], label="Comparing the two", button=button, link="same"
    )
    tab.live(
        _draw_diff,
        [found, label_of(first), label_of(second)],
        tab.view(elem_id="tl-vocabulary-diff"),
    )
    tab.share(a=first, b=second)


def _browser(tab: Tab, upset: Any) -> None:
    tab.heading("Browse tokens", elem_id="tl-vocabulary-browse")
    with tab.panel():
        with gr.Row(elem_classes="tl-fields"):
            query = gr.Textbox(label="Search", placeholder=_EXAMPLES["text"], max_lines=1, scale=3)
            modes = [("Text", "text"), ("Regex", "regex"), ("Id", "id")]
            by = gr.Radio(modes, value="text", label="By", scale=0, min_width=190)
        with gr.Row(elem_classes="tl-fields"):
            within = tab.choice("In all of", multiple=True, own=False, value=[], min_width=240)
            without = tab.choice("In none of", multiple=True, own=False, value=[], min_width=240)
    tokens = tab.view(elem_id="tl-vocabulary-tokens")
    bookmark = gr.Textbox(visible=False, elem_id="tl-vocabulary-page")

    example = f"(by) => ({{__type__: 'update', placeholder: {json.dumps(_EXAMPLES)}[by]}})"
    by.change(None, by, query, js=example)
    tab.controls |= {"by": "By", "within": "In all of", "without": "In none of"}
    search = [query, by, within, without]
    tokens.click(None, search, bookmark, js=_BOOKMARK)
    tab.live(_search, [tab.picked, *search, bookmark], tokens)
    tab.on(upset.click, _list_row, None, [query, within, without])
    upset.click(None, js=_SCROLL)
    tab.share(find=query, by=by, within=within, outside=without, found_page=bookmark)


def _match(
    visitor: Visitor, progress: Advance, names: list[str], choice: CorpusChoice | None
) -> Overlap | None:
    if not names:
        return None
    corpus = choice.read() if choice else None
    uploaded = bool(choice and choice.is_users)
    return run_on_corpus(visitor, overlap, names, corpus, progress, uploaded=uploaded)


def _draw(visitor: Visitor, result: Overlap, measure: str) -> tuple[Content, ...]:
    failures, make_up = failure_notes(result.failures), _make_up(result)
    if not result.pair_rows:
        hint = empty("Add a second tokenizer to see what the vocabularies share.")
        return [failures, hint], hint, hint, make_up
    heat = [failures, intro(MEASURES[measure][1]), charts.heat_html(result, measure)]
    lead = intro(f"{view.UPSET_LEAD} Click one to list them.")
    upset = [lead, charts.upset(result, clickable=True)]
    return heat, view.pairs_html(result), upset, make_up


def _make_up(result: Overlap) -> Content:
    """The charts stand open, since they are inside a fold already."""
    scripts = view.scripts_table(result)
    lead = "A token goes by its first character that has a script."
    by_script: outline.Blocks = [
        charts.script_bars(result),
        outline.Details("Every script, in figures", scripts),
    ]
    by_size: outline.Blocks = [view.vocabularies_table(result), charts.length_bars(result)]
    return outline.html(
        [
            outline.Section(scripts.title, by_script, lead),
            outline.Section("Size and length", by_size),
        ]
    )


def _diff(visitor: Visitor, progress: Advance, first: str, second: str) -> Changes:
    before, after = visitor.tokenizer(first), visitor.tokenizer(second)
    return toklab.diff(before, after, progress=progress)


def _draw_diff(visitor: Visitor, changes: Changes, first: str, second: str) -> Content:
    return render.html(replace(changes, before=first, after=second))


def _search(
    visitor: Visitor,
    names: list[str],
    query: str,
    by: str,
    within: list[str],
    without: list[str],
    bookmark: str,
) -> Content:
    if not names:
        return empty("Add a tokenizer above to browse its tokens.")
    if set(visitor.loading) & {*within, *without}:
        return None
    found = search_vocabulary(
        visitor.sources(names),
        query,
        by=by,
        within=[visitor.label(source) for source in within],
        without=[visitor.label(source) for source in without],
        page=_page(bookmark, [query, by, ",".join(within), ",".join(without)]),
        size=_PAGE_SIZE,
        seconds=visitor.limits.regex_seconds,
    )
    return search_view.html(replace(found, failures=()), buttons=True)  # shown above already


def _page(bookmark: str, search: list[str]) -> int:
    """A page stays open while the search is the one that it was turned to in."""
    try:
        page, turned_in = json.loads(bookmark)
        return max(int(page), 1) if turned_in == search else 1
    except (ValueError, TypeError, OverflowError):
        return 1


def _list_row(visitor: Visitor, *, event: dict[str, Any]) -> tuple[Any, ...]:
    """The search for the tokens of one row of the UpSet plot."""
    try:
        members, compared = set(json.loads(event["in"])), visitor.picks.picked
    except (KeyError, TypeError, ValueError):
        raise ToklabError("That is not a row of the plot. Reload the page.") from None
    visitor.load_picked()
    within = [source for source in compared if visitor.label(source) in members]
    left_out = {*within, *visitor.failures, *visitor.loading}
    return "", within, [source for source in compared if source not in left_out]
