"""The comparison explorer."""

import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import ipywidgets as ui
import traitlets

import toklab
from toklab.core.errors import ToklabError
from toklab.corpus import DEFAULT_LANGUAGES, read_corpus, replayable, translations, udhr
from toklab.display.components import empty, failure_notes, folded, section
from toklab.display.markup import Markup
from toklab.features.measure.compare import view
from toklab.features.measure.compare.plots import plottable
from toklab.features.measure.compare.result import Comparison
from toklab.metrics.columns import METRICS, metric
from toklab.widgets._explorer import Explorer, row

_RANKED = {found.label: name for name, found in METRICS.items() if found.better}


class ComparisonExplorer(Explorer):
    """Compare tokenizers on `corpus`, or without one on `languages` of the UDHR.

    `result` is that of `toklab.compare`.
    """

    languages = traitlets.List(traitlets.Unicode())
    words = traitlets.Enum(["icu", "whitespace"], "icu")
    metric = traitlets.Enum(list(_RANKED.values()), "fertility")
    view = traitlets.Enum(["table", "bars"], "table")

    _inputs = ("languages", "words")
    _looks = ("metric", "view")

    def __init__(
        self,
        tokenizers: Any = None,
        corpus: Any = None,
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
        views = ui.Dropdown(options={"Table": "table", "Bars": "bars"}, description="As")
        rules = ui.Dropdown(options={"ICU": "icu", "Whitespace": "whitespace"}, description="Words")
        choices = row(
            self._linked("metric", metrics),
            self._linked("view", views),
            self._linked("words", rules),
            self._bar,
        )
        if self._corpus is not None:
            return [choices]
        known = [translation.name for translation in translations()]
        return [self._tag_row("languages", "Add a name or a code", known), choices]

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

    def _markup(self) -> Markup:
        result, name = self.result, self.metric
        if name not in plottable(result):
            figures = empty(f"{metric(name).label} is not defined for this corpus.")
        elif self.view == "bars":
            figures = view.bars_html(result, name)
        else:
            figures = view.heat_html(result, name)
        return (
            failure_notes(result.failures)
            + section(metric(name).label, view.explained(result, name) + figures)
            + section("Overall", view.verdict_html(result) + view.summary_html(result))
            + folded("Signature", view.signature_html(result))
        )
