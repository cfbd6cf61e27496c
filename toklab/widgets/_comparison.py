"""The comparison explorer."""

import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import ipywidgets as ui
import traitlets
from plotly.graph_objects import FigureWidget

import toklab
from toklab.core.errors import ToklabError
from toklab.corpus import (
    DEFAULT_LANGUAGES,
    CorpusSource,
    read_corpus,
    replayable,
    translations,
    udhr,
)
from toklab.display import outline
from toklab.display.markup import Markup
from toklab.display.outline import Blocks, Failures, Note, Picture, Section
from toklab.features.measure.compare import view
from toklab.features.measure.compare.plots import plottable
from toklab.features.measure.compare.result import Comparison
from toklab.metrics.columns import METRICS, metric
from toklab.tokenizer.loading.sources import TokenizerSources
from toklab.widgets._explorer import Explorer, row

_RANKED = {found.label: name for name, found in METRICS.items() if found.better}


class ComparisonExplorer(Explorer):
    """Compare tokenizers on `corpus`, or without one on `languages` of the UDHR.

    `result` is that of `toklab.compare`. The `view` "dots" is a Plotly figure to point at and zoom,
    which suits hundreds of languages.
    """

    languages = traitlets.List(traitlets.Unicode())
    words = traitlets.Enum(["icu", "whitespace"], "icu")
    metric = traitlets.Enum(list(_RANKED.values()), "fertility")
    view = traitlets.Enum(["table", "bars", "dots"], "table")

    _inputs = ("languages", "words")
    _looks = ("metric", "view")

    def __init__(
        self,
        tokenizers: TokenizerSources | None = None,
        corpus: CorpusSource | None = None,
        *,
        languages: Iterable[str] | None = None,
        metric: str = "fertility",
    ) -> None:
        if corpus is not None and languages is not None:
            raise ToklabError("languages chooses from the UDHR. Give it or a corpus, not both.")
        self._corpus = None
        if corpus is not None:
            copies = ExitStack()
            self._corpus = copies.enter_context(replayable(read_corpus(corpus)))
            weakref.finalize(self, copies.close)
        names = [languages] if isinstance(languages, str) else languages or DEFAULT_LANGUAGES
        super().__init__(tokenizers, languages=list(names) if corpus is None else [], metric=metric)

    def _controls(self) -> list[ui.Widget]:
        self._bar = ui.FloatProgress(max=1, layout={"visibility": "hidden"})
        metrics = ui.Dropdown(options=_RANKED, description="Metric")
        views = ui.Dropdown(
            options={"Table": "table", "Bars": "bars", "Dots": "dots"}, description="As"
        )
        rules = ui.Dropdown(options={"ICU": "icu", "Whitespace": "whitespace"}, description="Words")
        choices = row(
            self._linked("metric", metrics),
            self._linked("view", views),
            self._linked("words", rules),
            self._bar,
        )
        self._plot = ui.VBox()
        if self._corpus is not None:
            return [choices, self._plot]
        known = [translation.name for translation in translations()]
        return [self._tag_row("languages", "Add a name or a code", known), choices, self._plot]

    def _compute(self, tokenizers: Any) -> Comparison:
        corpus = udhr(self.languages) if self._corpus is None else self._corpus
        try:
            return toklab.compare(tokenizers, corpus, words=self.words, progress=self._advance)
        finally:
            self._bar.layout.visibility = "hidden"

    def _advance(self, done: int, total: int | None) -> None:
        if total:
            self._bar.value = round(done / total, 2)
            self._bar.layout.visibility = "visible"

    def _draw(self, _: Any = None) -> None:
        super()._draw()
        for old in self._plot.children:
            old.close()
        drawn = self.view == "dots" and self.result and self.metric in plottable(self.result)
        self._plot.children = (
            [FigureWidget(self.result.plot(self.metric, kind="dots"))] if drawn else []
        )

    def _markup(self) -> Markup:
        result, name = self.result, self.metric
        if name not in plottable(result):
            figures: Blocks = Note(f"{metric(name).label} is not defined for this corpus.")
        elif self.view == "dots":
            figures = None
        else:
            figures = view.chart(result, name) if self.view == "bars" else view.heat(result, name)
        return outline.html(
            [
                Failures(result.failures),
                view.answer(result),
                Section(
                    metric(name).label, [Picture(lambda: view.explained(result, name)), figures]
                ),
                view.summary(result),
                view.small_print(result),
            ]
        )
