"""From what a tab's function returns to what the page's components are sent."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.work.jobs import Job
from toklab.app.ui.buttons import action_button
from toklab.core.files import write_file
from toklab.display.export import file_bytes
from toklab.display.markup import Content, Markup, join, tag


def is_view(component: Any) -> bool:
    return isinstance(component, gr.HTML) and "tl-view" in (component.elem_classes or ())


def filled(outputs: Sequence[Any], value: Any) -> list[Any]:
    """`value` is one value for one output, a sequence for several, or `{component: value}`."""
    if not outputs or (isinstance(value, dict) and value == gr.skip()):
        return unchanged(outputs)
    if isinstance(value, dict) and value and all(key in outputs for key in value):
        values = [value.get(output, gr.skip()) for output in outputs]
    else:
        values = [value] if len(outputs) == 1 else list(value)
    return [_for(output, each) for output, each in zip(outputs, values, strict=True)]


def unchanged(outputs: Sequence[Any]) -> list[Any]:
    return [gr.skip() for _ in outputs]


def cleared(outputs: Sequence[Any]) -> list[Any]:
    """Views become empty, and columns hide. Controls keep what they hold."""
    return [
        _for(output, None) if is_view(output) or isinstance(output, gr.Column) else gr.skip()
        for output in outputs
    ]


def with_notes(outputs: Sequence[Any], values: list[Any], view: Any, notes: Markup) -> list[Any]:
    """`values`, with `notes` at the top of `view`."""
    at = list(outputs).index(view)
    below = values[at] if isinstance(values[at], str) else None
    if below is None and not notes:
        return values
    return [*values[:at], join([notes, below]), *values[at + 1 :]]


def progress_bar(job: Job) -> Markup:
    share = None if job.share == 1 else job.share  # what follows the last count has none
    if job.cancelled:
        state = "stopping"
    elif job.waiting:
        state = "waiting for other long work to finish"
    else:
        seconds = f"{job.seconds:.0f} s"
        state = seconds if share is None else f"{share:.0%} · {seconds}"
    bar = tag(
        "div",
        tag("span", f"{job.label}… ", tag("span", state, class_="tl-muted")),
        tag("progress", aria_label=job.label, value=share),
        action_button("Cancel", "cancel"),
        class_="tl-job",
    )
    return join([bar, job.preview])


def status_line(text: str, button: Content = None) -> Markup:
    return tag("div", tag("span", text), button, class_="tl-job", role="status")


def file_for_download(visitor: Visitor, name: str, content: str | bytes) -> Path:
    file = visitor.new_folder() / name
    write_file(file, file_bytes(content, file.suffix[1:]) if isinstance(content, str) else content)
    return file


def _for(output: Any, value: Any) -> Any:
    if isinstance(value, dict):  # gr.update
        return value
    if is_view(output):
        return join([value])  # a plain string is text
    if isinstance(output, gr.Column) and not isinstance(value, gr.Column):
        return gr.update(visible=bool(value))
    return value
