"""The vocabulary explorer."""

import json
from dataclasses import replace
from typing import Any

import ipywidgets as ui
import traitlets

from toklab.core.errors import ToklabError
from toklab.core.results import DataFrame, frame
from toklab.display.components import failure_notes, note, section
from toklab.display.markup import Markup, join
from toklab.features.measure.overlap import charts, search_view, view
from toklab.features.measure.overlap.overlap import overlap
from toklab.features.measure.overlap.result import Overlap
from toklab.features.measure.overlap.search import MODES, Page, search_vocabulary
from toklab.tokenizer.loading.sources import TokenizerSources
from toklab.widgets._explorer import Explorer, row
from toklab.widgets._panel import Panel

_PAGE_SIZE = 15
_MOST_MATCHES = 10**9
_SEARCH = ("query", "by", "within", "without")


class VocabularyExplorer(Explorer):
    """See what vocabularies share, and search them. `result` is that of `toklab.overlap`.

    The list holds the tokens that match `query` and are in all of `within` and none of `without`.
    """

    query = traitlets.Unicode()
    by = traitlets.Enum(MODES, "text")
    within = traitlets.List(traitlets.Unicode())
    without = traitlets.List(traitlets.Unicode())

    def __init__(
        self, tokenizers: TokenizerSources | None = None, query: str = "", *, by: str = "text"
    ) -> None:
        self._list = Panel()
        super().__init__(tokenizers, query=query, by=by)
        self.observe(lambda _: self._turn_to(1), _SEARCH)
        self._panel.on_msg(self._clicked)
        self._list.on_msg(self._clicked)

    @property
    def matches(self) -> DataFrame:
        """Every token of the list: its text, its bytes, and its id in each tokenizer."""
        found = self._search(1, _MOST_MATCHES)
        rows = [
            [entry.text, entry.piece, *(held[0].id if held else None for held in entry.holders)]
            for entry in found.entries
        ]
        table = frame(rows, ["token", "piece", *found.tokenizers])
        return table.astype(dict.fromkeys(found.tokenizers, "Int64"))

    def _controls(self) -> list[ui.Widget]:
        return []

    def _below(self) -> list[ui.Widget]:
        query = ui.Text(description="Search", placeholder="Part of a token, a regex, or ids")
        modes = ui.Dropdown(options={mode.capitalize(): mode for mode in MODES}, description="By")
        filters = [
            row(
                ui.Label(label),
                self._linked(name, ui.TagsInput(placeholder="Tokenizer"), "tl-wide"),
            )
            for name, label in (("within", "In all of"), ("without", "In none of"))
        ]
        search = row(self._linked("query", query, "tl-wide"), self._linked("by", modes))
        return [search, *filters, self._list]

    def _compute(self, tokenizers: Any) -> Overlap:
        result = overlap(tokenizers, progress=False)
        self.within = [name for name in self.within if name in result.tokenizers]
        self.without = [name for name in self.without if name in result.tokenizers]
        return result

    def _draw(self, _: Any = None) -> None:
        super()._draw()
        self._turn_to(1)

    def _markup(self) -> Markup:
        parts = [failure_notes(self.result.failures)]
        if self.result.pair_rows:
            parts += [
                section("Shared tokens", view.pairs_html(self.result), lead=view.RULE),
                section(
                    "Who has what",
                    charts.upset(self.result, clickable=True),
                    lead="Click a bar to list its tokens.",
                ),
            ]
        return join(parts)

    def _search(self, number: int, size: int) -> Page:
        if self.result is None:
            raise ToklabError(self.error)
        return search_vocabulary(
            self._sources(),
            self.query,
            by=self.by,
            within=self.within,
            without=self.without,
            page=number,
            size=size,
        )

    def _turn_to(self, number: int) -> None:
        try:
            found = replace(self._search(number, _PAGE_SIZE), failures=())
            self._list.markup = search_view.html(found, buttons=True)
        except ToklabError as error:
            self._list.markup = note(str(error), "error") if self.result else ""

    def _clicked(self, _: Panel, data: dict[str, str], __: Any) -> None:
        if data["action"] == "page":
            self._turn_to(int(data["page"]))
        elif self.result:
            names, members = self.result.tokenizers, json.loads(data["in"])
            with self.hold_trait_notifications():
                self.query, self.within = "", members
                self.without = [name for name in names if name not in members]
