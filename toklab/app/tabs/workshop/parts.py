"""What the Workshop's steps share: the shape of a step, its controls, and keeping its result."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.corpora import CorpusChoice
from toklab.app.ui.inputs import InputGroup, Inputs
from toklab.app.ui.tab import Tab
from toklab.core.errors import ToklabError
from toklab.core.progress import Advance
from toklab.display.markup import Markup, tag
from toklab.display.text import short_names
from toklab.features import render
from toklab.features.make.diff.result import Changes
from toklab.features.make.edit import Edit
from toklab.features.make.merge.result import Merge
from toklab.features.make.run import Outcome, run_edit
from toklab.model.checkpoint import comes_with_model
from toklab.tokenizer.tokenizer import Tokenizer

Done = tuple[Markup, Any, Any]
"""A step's report, and the tokenizers that are then chosen for editing and for saving."""


@dataclass(frozen=True)
class Step:
    """`work` gets the visitor, progress, the held-out text, the form's inputs and a name."""

    title: str
    lead: str
    form: Callable[[Tab], list[Any]]
    button: str
    work: Callable[..., Done]
    progress_label: str
    for_owner: bool = False  # it writes to this machine, so a public server leaves it out


def lead(tab: Tab, sentence: str) -> None:
    tab.view(tag("p", sentence, class_="tl-workshop-lead"))


def fields(*classes: str) -> Any:
    return gr.Row(elem_classes=["tl-workshop-fields", *classes])


def menu(label: str, choices: list[tuple[str, Any]], **options: Any) -> Any:
    """A dropdown that starts at its first choice."""
    options.setdefault("filterable", False)
    return gr.Dropdown(choices, value=choices[0][1], label=label, min_width=130, **options)


def line(label: str, placeholder: str, **options: Any) -> Any:
    return gr.Textbox(label=label, placeholder=placeholder, max_lines=1, min_width=130, **options)


def named(**controls: Any) -> InputGroup:
    """Several controls as one dict."""
    inputs = Inputs(list(controls.values()))

    def combine(visitor: Visitor, *raw: Any) -> dict[str, Any]:
        return dict(zip(controls, inputs.values(visitor, raw), strict=True))

    return InputGroup(inputs.components, combine)


def with_models(visitor: Visitor, picked: list[str]) -> dict[str, Tokenizer]:
    """The picked tokenizers that come with a model. Only the app's owner may open weights."""
    found = {}
    for source in () if visitor.limits.public else picked:
        with suppress(ToklabError):  # its chip says why it did not load
            if comes_with_model(tok := visitor.tokenizer(source)):
                found[source] = tok
    return found


def model_choice(tab: Tab, label: str, shown: Any = None, **options: Any) -> Any:
    """A dropdown of those tokenizers. `shown` is a column to hide while there is none."""
    dropdown = gr.Dropdown([], label=label, allow_custom_value=True, **options)

    def models(visitor: Visitor, picked: list[str], chosen: str | None) -> Any:
        sources = list(with_models(visitor, picked))
        choices = [(visitor.label(source), source) for source in sources]
        value = chosen if chosen in sources else next(iter(sources), None)
        update = gr.update(choices=choices, value=value)
        return update if shown is None else (update, bool(sources))

    tab.live(models, [tab.picked, dropdown], dropdown if shown is None else [dropdown, shown])
    return dropdown


def check_room(visitor: Visitor, tokens: int) -> None:
    """Refuse before the work, not after it."""
    visitor.limits.check("vocabulary", tokens)
    visitor.limits.check("own_tokenizers", len(visitor.own) + 1)


def short_name(name: str) -> str:
    return short_names([name])[name]


def run(
    visitor: Visitor,
    progress: Advance,
    edit: Edit,
    inputs: Sequence[Tokenizer],
    corpus: CorpusChoice | None,
    held_out: CorpusChoice,
) -> Outcome:
    """Run an edit in a process of its own, which Cancel can kill."""
    text = corpus.read() if corpus else None
    return visitor.in_subprocess(
        run_edit, edit, inputs, text, held_out=held_out.read(), progress=progress
    )


def keep(
    visitor: Visitor, outcome: Outcome, name: str | None, learnt_from: CorpusChoice | None = None
) -> Done:
    """The tokenizer joins the page, under a name that may differ from the one asked for."""
    name = visitor.keep(outcome.tokenizer, name)
    visitor.workspace.learnt_from[name] = learnt_from
    result = outcome.result
    if isinstance(result, Merge):
        changes = result.changes and replace(result.changes, after=name)
        return render.html(replace(result, name=name, changes=changes)), name, name
    assert isinstance(result, Changes)
    return render.html(replace(result, after=name)), name, name
