"""The Leaderboard tab: the catalogue and the picked tokenizers on one language, or one on all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.board import SharedBoard
from toklab.app.server.work.outcome import attempt
from toklab.app.ui.inputs import InputGroup
from toklab.app.ui.outputs import file_for_download
from toklab.app.ui.tab import Tab
from toklab.app.ui.tasks import Reply, TaskCall
from toklab.core.errors import ToklabError, message_of
from toklab.core.findings import Failure
from toklab.core.messages import reword
from toklab.core.progress import Advance
from toklab.corpus import translations, udhr
from toklab.display import outline
from toklab.display.components import muted, note
from toklab.display.markup import Content, Markup, tag
from toklab.display.text import counted
from toklab.features.look.boundaries.show import show
from toklab.features.look.boundaries.view import cards
from toklab.features.measure.leaderboard import view
from toklab.features.measure.leaderboard.counts import Counts, cached_counts, counts_of
from toklab.features.measure.leaderboard.leaderboard import Board, language_names
from toklab.features.measure.leaderboard.result import Leaderboard, Standing
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.loading import catalogue

_BY_LANGUAGE, _BY_TOKENIZER = "One language", "One tokenizer"


class Question(NamedTuple):
    languages: list[str]
    source: str | None  # the tokenizer to show across the languages


class Counted(NamedTuple):
    """Everything that a ranking needs is on the shared board, or here."""

    question: Question
    picked: dict[str, Counts | Failure]  # by source; only those that the board has no figures for


def build(tab: Tab) -> None:
    names = [entry.name for entry in catalogue.entries()]
    with tab.panel(), gr.Row(elem_classes="tl-controls"):
        mode = gr.Radio([_BY_LANGUAGE, _BY_TOKENIZER], value=_BY_LANGUAGE, label="Rank for")
        with gr.Column(min_width=240) as by_language:
            languages = [translation.name for translation in translations()]
            language = gr.Dropdown(
                languages, value="Hindi", label="Language", allow_custom_value=True
            )
        with gr.Column(min_width=240, visible=False) as by_tokenizer:
            tokenizer = gr.Dropdown(
                names, value=names[0], label="Tokenizer", allow_custom_value=True
            )
    tab.reveal(mode, {_BY_LANGUAGE: by_language, _BY_TOKENIZER: by_tokenizer})
    shared = SharedBoard(tab.site.workspaces.store)

    def rank(visitor: Visitor, progress: Advance, sources: list[str], asked: Question) -> Counted:
        return _count(shared, visitor, progress, sources, asked)

    def draw(visitor: Visitor, found: Counted) -> Content:
        result, name = _ranking(shared.opened(), visitor, found)
        link = partial(_button, visitor, _picked_rows(visitor))
        return outline.html(view.outline(result, tokenizer=name, link=link))

    def export(visitor: Visitor, progress: Advance, found: Counted) -> Path:
        return _export(visitor, *_ranking(shared.opened(), visitor, found))

    asked = InputGroup([mode, language, tokenizer], _question)
    found = tab.result(rank, [tab.picked, asked], label="Counting the catalogue")
    table = tab.view(elem_id="tl-leaderboard-result")
    save = gr.Button("Download the ranking", elem_id="tl-leaderboard-save")
    tab.live(draw, found, table)
    tab.live(_offer_tokenizers, tab.picked, tokenizer)
    tab.download(save, export, found)
    tab.site.add_request("leaderboard_sentence", _sentence)  # see static/leaderboard.js
    tab.share(rank_for=mode, ranked_language=language, ranked_tokenizer=tokenizer)


def _row_name(visitor: Visitor, source: str) -> str:
    """A tokenizer of the catalogue keeps its row there. Any other has the name on its chip."""
    if entry := _entry(visitor, source):
        return entry.name
    label = visitor.label(source)
    return f"{label} (yours)" if catalogue.find(label) else label


def _entry(visitor: Visitor, source: str) -> catalogue.Entry | None:
    """None for a tokenizer of the visitor's or the host's that only has an entry's name."""
    entry = catalogue.find(source)
    offered = visitor.workspace.store.offered.get(source)
    if offered is not None and catalogue.find(origin_of(offered).source or "") != entry:
        return None
    return None if source in visitor.picks.own else entry


def _picked_rows(visitor: Visitor) -> dict[str, str]:
    """Each picked source, by the name of its row."""
    return {_row_name(visitor, source): source for source in visitor.picks.picked}


def _offer_tokenizers(visitor: Visitor, _picked: list[str]) -> Any:
    names = [*_picked_rows(visitor), *(entry.name for entry in catalogue.entries())]
    return gr.update(choices=list(dict.fromkeys(names)))


def _question(visitor: Visitor, mode: str, language: str | None, tokenizer: str | None) -> Question:
    if mode == _BY_LANGUAGE:
        return Question(language_names([language or ""]), None)
    typed, picked = (tokenizer or "").strip(), _picked_rows(visitor)
    if typed in picked:
        return Question(language_names(None), picked[typed])
    if entry := catalogue.find(typed):
        return Question(language_names(None), entry.source)
    if not typed:
        raise ToklabError("Choose a tokenizer from the list.")
    near = catalogue.nearest(typed)
    hint = f" Did you mean {near!r}?" if near else ""
    raise ToklabError(
        f"The leaderboard has no tokenizer {typed!r}.{hint} Choose one from the list, or add it at "
        "the top of the page."
    )


def _count(
    shared: SharedBoard, visitor: Visitor, progress: Advance, sources: list[str], asked: Question
) -> Counted:
    board, entries = shared.opened(), catalogue.entries()
    board.retry_due()
    others = [source for source in sources if not _entry(visitor, source)]
    found = Counted(asked, {source: _counts(visitor, progress, source) for source in others})
    first = _row_name(visitor, asked.source) if asked.source else entries[0].name
    while pending := board.pending:
        progress(len(entries) - len(pending), len(entries))
        result, name = _ranking(board, visitor, found)
        if name is None or name in result.tokenizers:
            to_come = muted(f"{counted(len(pending), 'tokenizer')} still to come.")
            visitor.preview([to_come, outline.html(view.outline(result, tokenizer=name))])
        visitor.wait_for(shared.count_more(first))

    # The visitor may have a gated tokenizer that the server could not load for everyone.
    failed = {failure.tokenizer for failure in board.ranked([]).failures}
    for source in sources:
        if _row_name(visitor, source) in failed:
            found.picked[source] = _counts(visitor, progress, source)
    _check_not_empty(*_ranking(board, visitor, found))
    return found


def _counts(visitor: Visitor, progress: Advance, source: str) -> Counts | Failure:
    try:
        tokenizer = visitor.tokenizer(source)
        return cached_counts(tokenizer) or visitor.in_subprocess(
            counts_of, tokenizer, progress=progress
        )
    except ToklabError as error:
        progress(0, None)  # raises again if the job was cancelled
        return Failure(source, message_of(error))


def _ranking(board: Board, visitor: Visitor, found: Counted) -> tuple[Leaderboard, str | None]:
    """The ranking, and the name in it of the tokenizer that was asked about."""
    picked: dict[str, Counts | Failure] = {}
    for source, counts in found.picked.items():
        name = _row_name(visitor, source)
        picked[name] = replace(counts, tokenizer=name) if isinstance(counts, Failure) else counts
    languages, asked = found.question
    return board.ranked(languages, picked), asked and _row_name(visitor, asked)


def _check_not_empty(result: Leaderboard, name: str | None) -> None:
    for failure in result.failures:
        if failure.tokenizer == name:
            raise ToklabError(f"{name} could not be ranked. ", failure.message)
    if not result.rows:
        raise ToklabError("No tokenizer could be ranked. ", result.failures[0].message)


def _button(visitor: Visitor, picked: dict[str, str], figure: str, row: Standing) -> Markup:
    entry = catalogue.find(row.tokenizer)
    source = entry and (entry.name if _entry(visitor, entry.name) else entry.source)
    return tag(
        "button",
        figure,
        type="button",
        class_="tl-button",
        aria_expanded="false",
        data_sentence=picked.get(row.tokenizer, source),
        data_language=row.language,
        data_chosen=row.tokenizer in picked,
    )


def _sentence(visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
    """Article 1 in a row's language, as the row's tokenizer cuts it."""

    def draw() -> Markup:
        source, language = (str(request.event.get(key)) for key in ("tokenizer", "language"))
        article = next(iter(udhr([language]))).text
        return cards(show(visitor.sources([source]), article), view="tokens")

    outcome = attempt(draw)
    failure = outcome.error and note(reword(outcome.error, lambda option: None), "error")
    return Reply([], {"html": failure or outcome.value})


def _export(visitor: Visitor, result: Leaderboard, name: str | None) -> Path:
    if name is not None:
        result = replace(result, rows=tuple(row for row in result.rows if row.tokenizer == name))
    return file_for_download(visitor, "leaderboard.csv", result.export("csv"))
