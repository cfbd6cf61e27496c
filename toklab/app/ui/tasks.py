"""The server's side of what a tab does. `static/tasks.js` is the page's side, and decides when.

Each request is short and may be repeated: the page sends it again after a broken connection, and
asks about a job until that has ended.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal
from urllib.parse import quote

import gradio as gr
from pydantic import BaseModel, Field

from toklab.app.gradio_internals import DOWNLOAD
from toklab.app.server.receiving import SHORTEST_SECRET
from toklab.app.server.visitors.visitor import Picks, Visitor
from toklab.app.server.work.jobs import Job
from toklab.app.server.work.outcome import Outcome, attempt
from toklab.app.ui import outputs as out
from toklab.app.ui.buttons import action_button
from toklab.app.ui.inputs import InputGroup, Inputs
from toklab.core.errors import ToklabError, notice
from toklab.core.messages import Option, reword
from toklab.core.progress import Advance
from toklab.display import components, plots
from toklab.display.components import note
from toklab.display.markup import Markup, join, tag

_FIRST_WAIT = 0.3  # seconds; a job that ends sooner never shows a progress bar
_COMPUTED_AGAIN = "The server had dropped this result to make room, so it was computed again."
_NO_RESULT = (
    "The server has no result for these settings. Press the button again once it is computed."
)


class TaskCall(BaseModel):
    """What the page sends with the values of a task's components."""

    name: str
    visitor: str = Field(min_length=SHORTEST_SECRET, max_length=100)
    picks: Picks = Picks()
    id: str = ""  # the same when a request is sent again
    job: str = ""  # the job that the page is watching
    command: Literal["", "start", "cancel", "redraw", "clear"] = ""
    touched: list[str] = []  # the elements of the controls that were changed while the job ran
    event: dict[str, Any] = {}  # such as the `data-*` attributes of what was clicked


@dataclass
class Reply:
    values: list[Any]  # for the task's components
    news: dict[str, Any] = field(default_factory=dict)  # for the page's script


@dataclass(eq=False)
class Task:
    """A tab's function, with the components that it reads and writes."""

    kind: ClassVar[str]

    name: str
    tab: str
    function: Callable[..., Any]
    inputs: Inputs
    outputs: list[Any]
    controls: Mapping[str, str]  # the label of the tab's control for each library option
    label: str = ""
    status: Any = None  # the view for progress and errors
    buttons: Sequence[Any] = ()

    @property
    def written(self) -> list[Any]:
        """The components that a reply has values for."""
        separate = self.status is not None and self.status not in self.outputs
        return [*self.outputs, self.status] if separate else self.outputs

    def answer(self, visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
        raise NotImplementedError

    def _call(self, visitor: Visitor, request: TaskCall, *arguments: Any) -> Any:
        wants_event = "event" in inspect.signature(self.function).parameters
        options = {"event": request.event} if wants_event else {}
        with self._drawing(visitor):
            return self.function(visitor, *arguments, **options)

    @contextmanager
    def _drawing(self, visitor: Visitor) -> Iterator[None]:
        """Views take the colours of the picker's chips, and name this tab's controls."""
        colours = {visitor.label(source): n for source, n in visitor.picks.colours.items()}
        with plots.coloured(colours), components.worded(self._control_for):
            yield

    def _control_for(self, option: Option) -> str | None:
        """A control's label in quotes. A phrase that has its own quotes stays as it is."""
        label = self.controls.get(option.name)
        return label if label is None or "“" in label else f"“{label}”"

    def _worded(self, visitor: Visitor, text: str) -> str:
        return reword(visitor.without_paths(text), self._control_for)

    def _notes(self, visitor: Visitor, outcome: Outcome) -> Markup:
        notices = [note(self._worded(visitor, text), "warning") for text in outcome.notices]
        error = outcome.error and note(self._worded(visitor, outcome.error), "error")
        return join([notices, error])


class Live(Task):
    """Draws again whenever an input changes."""

    kind = "live"

    def answer(self, visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
        def draw() -> list[Any] | None:
            if request.command == "clear" or _only_loading(self, visitor):
                return out.cleared(self.outputs)
            try:
                values = self.inputs.values(visitor, raw)
            except _NoResultError:
                return None
            return out.filled(self.outputs, self._call(visitor, request, *values))

        outcome = attempt(draw)
        if not outcome.error and outcome.value is None:
            return Reply(out.unchanged(self.outputs), {"missing": True})
        values = out.cleared(self.outputs) if outcome.error else outcome.value
        if first := next(filter(out.is_view, self.outputs), None):
            loading = None if self.inputs.results else _loading_notes(visitor)
            notes = join([loading, self._notes(visitor, outcome)])
            values = out.with_notes(self.outputs, values, first, notes)
        return Reply(values)


class Action(Task):
    """Does one quick thing, once, even if the request is sent twice."""

    kind = "action"

    def answer(self, visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
        def act() -> tuple[Any, list[str]]:
            return self._call(visitor, request, *self.inputs.values(visitor, raw)), visitor.kept

        outcome = visitor.workspace.call_once((self.name, request.id), act).future.result()
        value, kept = (gr.skip(), []) if outcome.error else outcome.value
        values = out.filled(self.outputs, value)
        news: dict[str, Any] = {"kept": kept, "error": bool(outcome.error)}
        if self.status is None:
            said = [
                self._worded(visitor, text)
                for text in filter(None, [outcome.error, *outcome.notices])
            ]
            return Reply(values, news | {"said": said})
        if self.status not in self.outputs:
            values.append(Markup())
        notes = self._notes(visitor, outcome)
        return Reply(out.with_notes(self.written, values, self.status, notes), news)


class Result(Task):
    """Computes a value as a job whenever an input changes. Other tasks take it as an input.

    A value is stored under its inputs and can be had only by giving the same inputs again. So
    nothing can draw or download a result for settings that are no longer on the screen.
    """

    kind = "result"

    def as_input(self) -> InputGroup:
        return InputGroup(self.inputs.components, self._value, self.inputs.uses_picked, self.name)

    def answer(self, visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
        loading = _loading_notes(visitor)
        if _only_loading(self, visitor):
            visitor.workspace.jobs.abandon(request.job)
            return Reply([loading])
        found = attempt(lambda: self._job_for(visitor, request, raw))
        if found.error:
            visitor.workspace.jobs.abandon(request.job)
            return Reply([loading + self._notes(visitor, found)])
        job: Job = found.value
        outcome = job.outcome
        if job.cancelled:
            again = action_button("Start again", "start")
            status = out.status_line(f"{self.label} was cancelled.", again)
        elif outcome is None:
            return Reply([loading + out.progress_bar(job)], {"job": job.id, "running": True})
        else:
            again = action_button("Try again", "start") if outcome.error else Markup()
            status = self._notes(visitor, outcome) + again
        return Reply([loading + status], {"job": job.id, "ok": _has_value(job)})

    def _job_for(self, visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Job:
        values = self.inputs.values(visitor, raw)
        key, jobs = self._key(visitor, values), visitor.workspace.jobs
        job = jobs.find(self.name, key)
        if job is None or job.id != request.job:
            jobs.abandon(request.job)
        elif request.command == "cancel":
            job.cancel()
        elif request.command == "start" and (job.cancelled or job.outcome):
            job = None
        if job is None:
            again = jobs.was_dropped(self.name, key)

            def work(progress: Advance) -> Any:
                if again:
                    notice(_COMPUTED_AGAIN)
                return self._call(visitor, request, progress, *values)

            job = visitor.start_job(self.name, key, self.label, work)
            job.wait(_FIRST_WAIT)
        return job

    def _value(self, visitor: Visitor, *raw: Any) -> Any:
        values = attempt(lambda: self.inputs.values(visitor, raw))
        key = "" if values.error else self._key(visitor, values.value)
        job = visitor.workspace.jobs.find(self.name, key)
        if job is None or not _has_value(job):
            raise _NoResultError(_NO_RESULT)
        return job.future.result().value

    def _key(self, visitor: Visitor, values: list[Any]) -> str:
        versions = visitor.picked_versions() if self.inputs.uses_picked else None
        return hashlib.sha256(ascii([values, versions]).encode()).hexdigest()


class ButtonJob(Task):
    """Runs as a job when a button is pressed. The page names the job, and so finds it again."""

    kind = "job"

    def answer(self, visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
        same = out.unchanged(self.outputs)
        jobs = visitor.workspace.jobs
        job = jobs.find(self.name, request.job)
        is_new = job is None and not jobs.was_dropped(self.name, request.job)
        if is_new and request.command == "start":  # which may be sent twice
            started = attempt(lambda: self._start(visitor, request, raw))
            if started.error:
                news = {"error": True, "missing": started.error == _NO_RESULT}
                return Reply([*same, self._notes(visitor, started)], news)
            job = started.value
        if job is None:
            gone = f"{self.label} was started here, but the server no longer has its result."
            return Reply([*same, note(gone, "warning")], {"gone": True})
        if request.command == "cancel":
            job.cancel()
        outcome = job.outcome
        if outcome is None:
            return Reply([*same, out.progress_bar(job)], {"running": True})
        if outcome.error and job.cancelled:
            return Reply([*same, out.status_line(f"{self.label} was cancelled.")])
        notes = self._notes(visitor, outcome)
        if outcome.error:
            return Reply([*same, notes], {"kept": job.kept, "error": True})
        return self._finished(job, outcome.value, notes, request)

    def _start(self, visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Job:
        if self.inputs.uses_picked and visitor.loading:
            name = visitor.label(visitor.loading[0])
            raise ToklabError(f"{name} is still loading. Wait for it, or remove it.")
        values = self.inputs.values(visitor, raw)

        def work(progress: Advance) -> Any:
            return self._call(visitor, request, progress, *values)

        job = visitor.start_job(self.name, request.job, self.label, work)
        job.wait(_FIRST_WAIT)
        return job

    def _finished(self, job: Job, value: Any, notes: Markup, request: TaskCall) -> Reply:
        if job.cancelled:
            notes += note(
                f"It was too late to cancel: {self.label.lower()} had finished.", "warning"
            )
        is_redraw = request.command == "redraw"

        def keeps_its_value(output: Any) -> bool:
            """What the visitor chose while the job ran, or before a reload, must stay."""
            return not out.is_view(output) and (is_redraw or output.elem_id in request.touched)

        values = [
            gr.skip() if keeps_its_value(output) else each
            for output, each in zip(self.outputs, out.filled(self.outputs, value), strict=True)
        ]
        return Reply([*values, notes], {"ok": True, "kept": [] if is_redraw else job.kept})


class Download(ButtonJob):
    """A job that writes a file, which the browser then saves."""

    kind = "download"

    def _finished(self, job: Job, value: Any, notes: Markup, request: TaskCall) -> Reply:
        if job.cancelled or request.command == "cancel":
            return Reply([out.status_line(f"{self.label} was cancelled.")])
        return Reply([notes], {"ok": True, "file": DOWNLOAD.lstrip("/") + quote(value.as_posix())})


class _NoResultError(ToklabError):
    pass


def _has_value(job: Job) -> bool:
    return job.succeeded and not job.cancelled and job.future.result().value is not None


def _only_loading(task: Task, visitor: Visitor) -> bool:
    return task.inputs.uses_picked and bool(visitor.loading) and not visitor.picked


def _loading_notes(visitor: Visitor) -> Markup:
    return join(
        tag("div", f"Loading {visitor.label(source)}…", class_="tl-note tl-loading", role="status")
        for source in visitor.loading
    )
