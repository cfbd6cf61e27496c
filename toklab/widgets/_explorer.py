"""What the explorers share: the choice of tokenizers, redrawing, and errors shown in place."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar

import ipywidgets as ui
import traitlets

from toklab.core.errors import ToklabError, capture_notices
from toklab.display import page
from toklab.display.components import note
from toklab.display.markup import Markup, join
from toklab.features.measure.defaults import default_tokenizers
from toklab.features.tokenizer_cache import TokenizerCache
from toklab.tokenizer.loading.catalogue import entries
from toklab.tokenizer.loading.sources import load_all
from toklab.tokenizer.tokenizer import Tokenizer
from toklab.widgets._panel import Panel


class Explorer(ui.VBox):
    """A subclass names its `_inputs`, and has `_controls`, `_compute` and `_markup`."""

    tokenizers = traitlets.Any(help="The names on show. Set it to any sources.")
    result = traitlets.Any(read_only=True, help="What is on show, or None after an error.")
    error = traitlets.Unicode(None, allow_none=True, read_only=True)

    _inputs: ClassVar[tuple[str, ...]] = ()  # a change computes the result again
    _looks: ClassVar[tuple[str, ...]] = ()  # a change only draws it again

    def __init__(self, tokenizers: Any, **values: Any) -> None:
        super().__init__()
        self._cache = TokenizerCache()
        self._given: dict[str, Tokenizer] = {}  # those that came as objects, by name
        self._unloadable: dict[str, str] = {}  # why the other objects did not load
        self._notes = Markup()
        self._panel = Panel()
        self.tokenizers = default_tokenizers() if tokenizers is None else tokenizers
        for name, value in values.items():
            setattr(self, name, value)
        self.add_class("toklab").add_class("tl-explorer")
        self.children = [self._picker(), *self._controls(), self._panel, *self._below()]
        self.observe(self._refresh, ["tokenizers", *self._inputs])
        self.observe(self._draw, list(self._looks))
        self._refresh()

    def to_html(self) -> str:
        """What is on show, as an HTML fragment that needs no kernel."""
        return page.standalone(Markup(c.markup) for c in self.children if isinstance(c, Panel))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.error or repr(self.result)}>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return super()._repr_mimebundle_(**options) | {"text/html": self.to_html()}

    def _controls(self) -> list[ui.Widget]:
        raise NotImplementedError

    def _below(self) -> list[ui.Widget]:
        return []

    def _compute(self, tokenizers: dict[str, Callable[[], Tokenizer]]) -> Any:
        raise NotImplementedError

    def _markup(self) -> Markup:
        raise NotImplementedError

    def _linked(self, name: str, control: ui.Widget, *classes: str) -> ui.Widget:
        """`control`, showing and setting the attribute `name`."""
        traitlets.link((self, name), (control, "value"))
        for css_class in classes:
            control.add_class(css_class)
        return control

    def _refresh(self, _: Any = None) -> None:
        self._panel.busy = True
        self._notes = Markup()
        result, error = None, "The work was interrupted. Change a control to run it again."
        try:
            with capture_notices() as notices:
                result = self._compute(self._sources())
            self._notes = join(note(message, "warning") for message in notices)
            error = ""
        except ToklabError as failure:
            error = str(failure)
        except Exception as failure:  # the notebook would only log what a callback raises
            error = f"{type(failure).__name__}: {failure}"
            raise
        finally:
            with self.hold_trait_notifications():
                self.set_trait("result", result)
                self.set_trait("error", error or None)
            with self._panel.hold_sync():
                self._panel.busy = False
                self._draw()

    def _draw(self, _: Any = None) -> None:
        shown = note(self.error, "error") if self.error else self._markup()
        self._panel.markup = self._notes + shown

    @traitlets.validate("tokenizers")
    def _names(self, proposal: Any) -> list[str]:
        """Sources that are not plain names are loaded now, and then go by their names."""
        sources = proposal.value
        listed = [sources] if isinstance(sources, str) else sources
        if isinstance(listed, Sequence) and all(isinstance(source, str) for source in listed):
            return list(dict.fromkeys(listed))
        if isinstance(listed, list | tuple):
            sources = [self._given.get(s, s) if isinstance(s, str) else s for s in listed]
        loaded, failures = load_all(sources)
        self._given |= {tok.name: tok for tok in loaded}
        self._unloadable = {failure.tokenizer: failure.message for failure in failures}
        names = [*(tok.name for tok in loaded), *self._unloadable]
        if names == self.tokenizers:  # new tokenizers under the old names are a change too
            self._refresh()
        return names

    def _sources(self) -> dict[str, Callable[[], Tokenizer]]:
        return {name: partial(self._loaded, name) for name in self.tokenizers}

    def _loaded(self, name: str) -> Tokenizer:
        if name in self._unloadable:
            raise ToklabError(self._unloadable[name])
        return self._given[name] if name in self._given else self._cache.load(name)

    def _picker(self) -> ui.Widget:
        known = [name for entry in entries() for name in dict.fromkeys([entry.name, entry.source])]
        return self._tag_row("tokenizers", "Add a name, a Hub id or a path", known)

    def _tag_row(self, name: str, hint: str, known: list[str]) -> ui.Widget:
        """The list in the attribute `name`, and a box that adds to it, suggesting `known`."""
        tags = self._linked(name, ui.TagsInput(allow_duplicates=False), "tl-wide")
        box = ui.Combobox(options=known, placeholder=hint, continuous_update=False)

        def add(change: Any) -> None:
            if typed := change.new.strip():
                box.value = ""
                setattr(self, name, list(dict.fromkeys([*getattr(self, name), typed])))

        box.observe(add, "value")
        return row(ui.Label(name.capitalize()), tags, box.add_class("tl-add"))


def row(*controls: ui.Widget) -> ui.Widget:
    return ui.HBox(controls).add_class("tl-controls")


def switch(label: str) -> ui.Checkbox:
    return ui.Checkbox(description=label, indent=False)
