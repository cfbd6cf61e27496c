"""What a tab is built with. The package's docstring is the guide."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui import corpora
from toklab.app.ui.inputs import PICKED, InputGroup, Inputs, labelling, listed
from toklab.app.ui.site import Site
from toklab.app.ui.tasks import Action, ButtonJob, Download, Live, Result, Task
from toklab.core.progress import Advance
from toklab.display.components import section
from toklab.display.markup import Content, join

AnyTask = TypeVar("AnyTask", bound=Task)


class Tab:
    picked = PICKED

    def __init__(self, site: Site, name: str) -> None:
        self.site, self.name, self.limits = site, name, site.limits
        self.controls: dict[str, str] = {}  # the label of the control for each library option

    # Layout

    def panel(self, **options: Any) -> Any:
        classes = ["tl-panel", *listed(options.pop("elem_classes", None))]
        return gr.Column(elem_classes=classes, **options)

    def view(self, content: Content = None, **options: Any) -> Any:
        return gr.HTML(
            str(join([content])),
            html_template='<div class="toklab">${value ?? ""}</div>',
            js_on_load="toklabApp.actions(element, trigger)",
            apply_default_css=False,
            elem_classes=["tl-view", *listed(options.pop("elem_classes", None))],
            **options,
        )

    def heading(self, title: str, lead: str = "", **options: Any) -> Any:
        return self.view(section(title, None, lead=lead), elem_classes="tl-heading", **options)

    def status(self) -> Any:
        """A place for one job's progress, if that should stand elsewhere than the job's call."""
        return self.view(elem_classes="tl-status")

    @contextmanager
    def fold(self, title: str, *, link: str) -> Iterator[Any]:
        """A part that is closed at first. Yields an input that says whether it is open."""
        opened = gr.Checkbox(False, label=f"{title} is open", visible=False)
        with gr.Accordion(title, open=False) as accordion:
            yield opened
        accordion.expand(None, None, opened, js="() => true")
        accordion.collapse(None, None, opened, js="() => false")
        opened.change(None, opened, accordion, js="(open) => ({__type__: 'update', open})")
        self.share(**{link: opened})

    def reveal(self, control: Any, parts: Mapping[str, Any]) -> None:
        """Show each part only while `control` holds its key."""
        self.site.add_input(self.name, control)
        script = f"(value) => toklabApp.reveal(value, {json.dumps(list(parts))})"
        control.change(None, control, list(parts.values()), js=script)

    # Inputs

    def token_box(self) -> Any:
        optional = "Leave it empty if you have signed in, or to use your stored token."
        return gr.Textbox(
            label="Hugging Face token",
            type="password",
            placeholder="hf_…",
            info="Used for this push and not kept." if self.limits.public else optional,
        )

    def files(self, label: str, **options: Any) -> InputGroup:
        box = gr.HTML(
            [],
            label=label,
            html_template='<div class="toklab tl-files"></div>',
            js_on_load=f"toklabApp.files(element, props, watch, {json.dumps(label)})",
            apply_default_css=False,
            **options,
        )
        return InputGroup([box], _uploads)

    def corpus_picker(
        self, default: str = "udhr", *, label: str = "Corpus", link: str | None = None
    ) -> InputGroup:
        self.controls |= corpora.CONTROLS
        return corpora.build(self, default, label, link)

    def choice(
        self,
        label: str,
        *,
        multiple: bool = False,
        own: bool = True,
        position: int = 0,
        follows_edits: bool = False,
        **options: Any,
    ) -> Any:
        """With `follows_edits`, it moves to a tokenizer that the visitor keeps a template on."""
        names = self.site.opening
        options.setdefault("value", names[:2] if multiple else names[min(position, len(names) - 1)])
        dropdown = gr.Dropdown(
            names, label=label, multiselect=multiple, allow_custom_value=True, **options
        )
        count = len(dropdown.value or ()) if multiple else None
        rules = {
            "withOwn": own,
            "position": position,
            "count": count,
            "followsEdits": follows_edits,
        }
        self.site.add_input(self.name, dropdown, choice=rules)
        return dropdown

    def share(self, **components: Any) -> None:
        """Keep these components' values in links, under their keywords."""
        for key, component in components.items():
            self.site.add_input(self.name, component, link=key)

    # Tasks

    def live(
        self, function: Callable[..., Any], inputs: Any, outputs: Any, *, also: Any = None
    ) -> None:
        task = self._add(Live, function, inputs, outputs)
        if also:
            self._start_on(also, task)

    def result(
        self,
        function: Callable[..., Any],
        inputs: Any,
        *,
        label: str,
        status: Any = None,
        button: Any = None,
        link: str | None = None,
    ) -> InputGroup:
        """With a `button`, it runs only for the settings that this was last pressed with.

        `link` is then the key under which a link says that it was pressed.
        """
        if button is not None:
            function, inputs = _when_pressed(function), self._pressed(button, Inputs(inputs), link)
        task = self._add_job(Result, labelling(function), inputs, None, label, status)
        stored = task.as_input()
        return replace(
            stored, combine=lambda visitor, *raw: stored.combine(visitor, *raw).for_page(visitor)
        )

    def on(
        self,
        triggers: Any,
        function: Callable[..., Any],
        inputs: Any = None,
        outputs: Any = None,
        *,
        errors: Any = None,
    ) -> None:
        self._start_on(triggers, self._add(Action, function, inputs, outputs, status=errors))

    def job(
        self,
        button: Any,
        function: Callable[..., Any],
        inputs: Any = None,
        outputs: Any = None,
        *,
        label: str,
        status: Any = None,
    ) -> None:
        task = self._add_job(ButtonJob, function, inputs, outputs, label, status, [button])
        self._start_on(button.click, task)

    def download(
        self,
        button: Any,
        function: Callable[..., Path],
        inputs: Any = None,
        *,
        label: str = "Preparing the file",
        status: Any = None,
    ) -> None:
        task = self._add_job(Download, function, inputs, None, label, status, [button])
        self._start_on(button.click, task)

    def _pressed(self, button: Any, inputs: Inputs, link: str | None) -> InputGroup:
        """The values of `inputs` while they are those that `button` was pressed with, else None."""
        pressed = gr.Textbox(visible=False, elem_id=self.site.unused_name("tl-pressed"))
        button.click(None, inputs.components, pressed, js="(...values) => JSON.stringify(values)")
        if link:
            self.share(**{link: pressed})

        def combine(visitor: Visitor, then: str, *now: Any) -> list[Any] | None:
            return inputs.values(visitor, now) if _are_same(then, now) else None

        return InputGroup([pressed, *inputs.components], combine, inputs.uses_picked)

    def _add(
        self,
        kind: type[AnyTask],
        function: Callable[..., Any],
        inputs: Any,
        outputs: Any,
        **options: Any,
    ) -> AnyTask:
        name = self.site.unused_name(f"{self.name}_{function.__name__.strip('_<>')}")
        read, written = Inputs(inputs), listed(outputs)
        task = kind(name, self.name, function, read, written, self.controls, **options)
        self.site.add_task(task)
        return task

    def _add_job(
        self,
        kind: type[AnyTask],
        function: Callable[..., Any],
        inputs: Any,
        outputs: Any,
        label: str,
        status: Any,
        buttons: Any = (),
    ) -> AnyTask:
        status = self.status() if status is None else status
        task = self._add(
            kind, function, inputs, outputs, label=label, status=status, buttons=buttons
        )
        status.click(None, js=f"() => toklabApp.command('{task.name}')")
        return task

    def _start_on(self, triggers: Any, task: Task) -> None:
        # The values come along, since a click may overtake the news of the last keystroke.
        inputs = self.site.keys_of(task.inputs.components)
        script = (
            f"(...values) => toklabApp.start('{task.name}', {json.dumps(list(inputs))}, values)"
        )
        gr.on(listed(triggers), None, list(inputs.values()), js=script)


def _when_pressed(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def run(visitor: Visitor, progress: Advance, values: list[Any] | None) -> Any:
        return None if values is None else function(visitor, progress, *values)

    return run


def _are_same(then: str, now: Sequence[Any]) -> bool:
    """`then` is JSON. An empty control may hold None in the page and "" on the server."""
    try:
        return [value or None for value in json.loads(then)] == [value or None for value in now]
    except (ValueError, TypeError):
        return False


def _uploads(visitor: Visitor, references: Any) -> tuple[Path, ...]:
    return tuple(visitor.upload(str(reference)) for reference in listed(references or None))
