"""The Leaderboard tab: the whole catalogue on one language, or one tokenizer on all of them."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.board import SharedBoard
from toklab.app.ui.buttons import open_button
from toklab.app.ui.inputs import InputGroup
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.files import write_file
from toklab.core.progress import Advance
from toklab.corpus import translations, udhr
from toklab.display.components import failure_notes, muted
from toklab.display.markup import Content, Markup
from toklab.display.text import counted
from toklab.features.measure.leaderboard import view
from toklab.features.measure.leaderboard.leaderboard import language_names
from toklab.features.measure.leaderboard.result import Leaderboard, Standing
from toklab.tokenizer.loading import catalogue

_BY_LANGUAGE, _BY_TOKENIZER = "One language", "One tokenizer"


class Question(NamedTuple):
    languages: list[str]
    tokenizer: str | None


@dataclass(frozen=True)
class Ranked:
    result: Leaderboard
    tokenizer: str | None  # the one to show across the languages


def build(tab: Tab) -> None:
    names = [entry.name for entry in catalogue.entries()]
    with tab.panel(), gr.Row(elem_classes="tl-controls"):
        show = gr.Radio([_BY_LANGUAGE, _BY_TOKENIZER], value=_BY_LANGUAGE, label="Rank for")
        with gr.Column(min_width=240) as by_language:
            languages = [translation.name for translation in translations()]
            language = gr.Dropdown(
                languages, value="Hindi", label="Language", allow_custom_value=True
            )
        with gr.Column(min_width=240, visible=False) as by_tokenizer:
            tokenizer = gr.Dropdown(
                names, value=names[0], label="Tokenizer", allow_custom_value=True
            )
    tab.reveal(show, {_BY_LANGUAGE: by_language, _BY_TOKENIZER: by_tokenizer})
    shared = SharedBoard(tab.site.workspaces.store)

    def rank(visitor: Visitor, progress: Advance, question: Question) -> Ranked:
        return _rank(shared, visitor, progress, question)

    asked = InputGroup([show, language, tokenizer], _question)
    ranked = tab.result(rank, asked, label="Counting the catalogue")
    table = tab.view(elem_id="tl-leaderboard-result")
    save = gr.Button("Download the ranking", elem_id="tl-leaderboard-save")
    tab.live(_draw, ranked, table)
    tab.download(save, _export, ranked)
    tab.share(rank_for=show, ranked_language=language, ranked_tokenizer=tokenizer)


def _question(visitor: Visitor, show: str, language: str | None, tokenizer: str | None) -> Question:
    if show == _BY_LANGUAGE:
        return Question(language_names([language or ""]), None)
    typed = (tokenizer or "").strip()
    if entry := catalogue.find(typed):
        return Question(language_names(None), entry.name)
    if not typed:
        raise ToklabError("Choose a tokenizer from the list.")
    near = catalogue.nearest(typed)
    hint = f" Did you mean {near!r}?" if near else ""
    raise ToklabError(
        f"The leaderboard has no tokenizer {typed!r}.{hint} Choose one from the list, or add any "
        "other at the top of the page and open Compare."
    )


def _rank(shared: SharedBoard, visitor: Visitor, progress: Advance, question: Question) -> Ranked:
    languages, chosen = question
    board, entries = shared.opened(), catalogue.entries()
    while pending := board.pending:
        progress(len(entries) - len(pending), len(entries))
        if chosen not in pending:
            so_far = _draw(visitor, Ranked(board.ranked(languages), chosen))
            visitor.preview([muted(f"{counted(len(pending), 'tokenizer')} still to come."), so_far])
        visitor.wait_for(shared.count_more(first=chosen or entries[0].name))
    return Ranked(board.ranked(languages), chosen)


def _draw(visitor: Visitor, ranked: Ranked) -> Content:
    result, tokenizer = ranked.result, ranked.tokenizer
    if tokenizer is not None and tokenizer not in result.tokenizers:
        failures = [failure for failure in result.failures if failure.tokenizer == tokenizer]
        return failure_notes(failures)
    return view.html(result, tokenizer=tokenizer, link=_to_playground)


def _to_playground(figure: str, row: Standing) -> Markup:
    return open_button(figure, "playground", add=row.tokenizer, text=_first_article(row.language))


@cache
def _first_article(language: str) -> str:
    return next(iter(udhr([language]))).text


def _export(visitor: Visitor, progress: Advance, ranked: Ranked) -> Path:
    result = ranked.result
    if ranked.tokenizer is not None:
        rows = tuple(row for row in result.rows if row.tokenizer == ranked.tokenizer)
        result = replace(result, rows=rows)
    file = visitor.new_folder() / "leaderboard.csv"
    write_file(file, result.export("csv"))
    return file
