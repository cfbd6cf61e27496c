"""From the page's components to the arguments of a tab's function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, NamedTuple

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor


@dataclass(frozen=True, eq=False)
class InputGroup:
    """Components that a function receives as the one value `combine(visitor, *values)`."""

    components: Sequence[Any]
    combine: Callable[..., Any]
    uses_picked: bool = False
    result_of: str | None = None  # the task that computes the value from those components


def _picked(visitor: Visitor) -> list[str]:
    """Sources and not labels, so that a result is found again after a chip is renamed."""
    return [source for source in visitor.picks.picked if source not in visitor.loading]


PICKED = InputGroup([], _picked, uses_picked=True)


def label_of(choice: Any) -> InputGroup:
    """The name on the chip of a dropdown's tokenizer. Renaming the chip redraws what takes this."""
    return InputGroup([choice], lambda visitor, source: visitor.label(source), uses_picked=True)


class Inputs:
    """A function's inputs, each a component or an InputGroup."""

    def __init__(self, inputs: Any) -> None:
        self._groups = [
            item if isinstance(item, InputGroup) else InputGroup([item], _itself)
            for item in listed(inputs)
        ]
        self.components = [part for group in self._groups for part in group.components]
        self.uses_picked = any(group.uses_picked for group in self._groups)
        self.results = [group.result_of for group in self._groups if group.result_of]

    def values(self, visitor: Visitor, raw: Sequence[Any]) -> list[Any]:
        """One argument for each input, from one raw value for each component."""
        checked = (_checked(visitor, *pair) for pair in zip(self.components, raw, strict=True))
        return [
            group.combine(visitor, *[next(checked) for _ in group.components])
            for group in self._groups
        ]


def listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _itself(visitor: Visitor, value: Any) -> Any:
    return value


def _checked(visitor: Visitor, component: Any, value: Any) -> Any:
    if value is None and isinstance(component, gr.Textbox | gr.Code):
        return ""
    if isinstance(value, str):
        visitor.limits.check("text_characters", len(value))
    return value


class Labelled(NamedTuple):
    """A value, and each source's label at the time when it was computed."""

    value: Any
    labels: dict[str, str]

    def for_page(self, visitor: Visitor) -> Any:
        """The value under the labels that the page has now."""
        now = {old: visitor.label(source) for source, old in self.labels.items()}
        changed = {old: new for old, new in now.items() if old != new}
        can_rename = changed and hasattr(self.value, "renamed")
        return self.value.renamed(changed) if can_rename else self.value


def labelling(function: Callable[..., Any]) -> Callable[..., Labelled | None]:
    """A job's function that also returns the labels that it worked with."""

    @wraps(function)
    def run(visitor: Visitor, *arguments: Any, **options: Any) -> Labelled | None:
        value = function(visitor, *arguments, **options)
        labels = {source: visitor.label(source) for source in visitor.picks.picked + visitor.own}
        return None if value is None else Labelled(value, labels)

    return run
