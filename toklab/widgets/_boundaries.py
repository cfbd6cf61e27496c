"""The boundaries explorer."""

from typing import Any

import ipywidgets as ui
import traitlets

from toklab.display.components import note
from toklab.display.markup import Markup
from toklab.features import render
from toklab.features.look.boundaries import view
from toklab.features.look.boundaries.result import Boundaries
from toklab.features.look.boundaries.show import show
from toklab.features.look.explain.explain import explain_word
from toklab.tokenizer.loading.sources import TokenizerSources
from toklab.widgets._explorer import Explorer, row
from toklab.widgets._panel import Panel

_EXAMPLE = "Tokenizers disagree: 12,345.67 naïve giraffes 🦒 drink 茶."
_DRAWN_CHARACTERS = 10_000


class BoundariesExplorer(Explorer):
    """Type a text and see where each tokenizer cuts it, and click a word to see why.

    `result` is that of `toklab.show`.
    """

    text = traitlets.Unicode()
    special = traitlets.Enum(["parse", "text"], "parse")
    view: Any = traitlets.Enum(["tokens", "ids"], "tokens")

    _inputs = ("text", "special")
    _looks = ("view",)

    def __init__(
        self,
        tokenizers: TokenizerSources | None = None,
        text: str = _EXAMPLE,
        *,
        special: str = "parse",
    ):
        self._steps = Panel()
        super().__init__(tokenizers, text=text, special=special)
        self._panel.on_msg(self._clicked)

    def _below(self) -> list[ui.Widget]:
        return [self._steps]

    def _clicked(self, _panel: Any, data: dict[str, str], _buffers: Any) -> None:
        if data.get("position"):
            tok, special = self._loaded(data["tokenizer"]), self.special
            steps = explain_word(tok, self.text, int(data["position"]), special=special)
            self._steps.markup = render.html(steps)

    def _controls(self) -> list[ui.Widget]:
        text = ui.Textarea(rows=3, placeholder="Type or paste a text")
        views = ui.Dropdown(options={"Tokens": "tokens", "Ids": "ids"}, description="Show")
        policies = ui.Dropdown(
            options={"Special tokens": "parse", "Plain text": "text"},
            description="Read special-token text as",
        )
        return [
            row(self._linked("text", text, "tl-wide")),
            row(self._linked("view", views), self._linked("special", policies)),
        ]

    def _compute(self, tokenizers: Any) -> Boundaries:
        self._steps.markup = ""
        return show(tokenizers, self.text, special=self.special)

    def _markup(self) -> Markup:
        if len(self.result.text) <= _DRAWN_CHARACTERS:
            return view.html(self.result, view=self.view)
        return note(
            f"The first {_DRAWN_CHARACTERS:,} characters are drawn; the counts are for all of them."
        ) + view.html(self.result, view=self.view, window=(0, _DRAWN_CHARACTERS))
