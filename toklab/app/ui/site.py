"""What all tabs share, and the wiring between the page's script and the server.

No component calls the server by itself. Its changes go to the script, which saves them, marks
what they outdate, and sends each task's request as a custom event of one invisible component.
Requests stay out of Gradio's queue, whose stream does not survive a broken connection.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import gradio as gr
from pydantic import ValidationError

from toklab.app.gradio_internals import add_sign_in_routes, component_id, event_data
from toklab.app.server import sign_in
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.visitors.workspace import Workspace, Workspaces
from toklab.app.ui.outputs import is_view
from toklab.app.ui.tasks import Reply, Task, TaskCall

Answer = Callable[[Visitor, TaskCall, Sequence[Any]], Reply]


class Site:
    def __init__(self, workspaces: Workspaces, opening: list[str]) -> None:
        self.workspaces, self.limits = workspaces, workspaces.limits
        self.opening = opening  # the tokenizers that a new visitor sees
        self.tasks: list[Task] = []
        self._inputs: dict[Any, dict[str, Any]] = {}
        self._answers: dict[str, tuple[Answer, list[Any], list[Any]]] = {}
        self._names: Counter[str] = Counter()

    def add_task(self, task: Task) -> None:
        def answer(visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
            if task.inputs.uses_picked:
                visitor.load_picked()
            return task.answer(visitor, request, raw)

        self.tasks.append(task)
        self.add_request(task.name, answer, task.inputs.components, task.written)
        for component in task.inputs.components:
            self.add_input(task.tab, component)

    def unused_name(self, wanted: str) -> str:
        self._names[wanted] += 1
        return wanted if self._names[wanted] == 1 else f"{wanted}_{self._names[wanted]}"

    def add_request(
        self, name: str, answer: Answer, read: Sequence[Any] = (), written: Sequence[Any] = ()
    ) -> None:
        """Answer the script's `toklabApp.send(name, …)`."""
        self._answers[name] = answer, list(read), list(written)

    def add_input(self, tab: str, component: Any, **details: Any) -> None:
        """Keep a component's value across reloads. `static/inputs.js` gets its `details`."""
        if getattr(component, "type", None) == "password":
            return
        if component not in self._inputs:
            self._inputs[component] = self._describe_input(tab, component)
        self._inputs[component] |= details

    def keys_of(self, components: Sequence[Any]) -> dict[str, Any]:
        """Those of `components` whose values the page keeps, by their keys."""
        return {self._inputs[part]["key"]: part for part in components if part in self._inputs}

    def connect(self, blocks: gr.Blocks) -> None:
        """Call this last, when every tab has been built."""
        if sign_in.is_offered():
            add_sign_in_routes()
            self.add_request("sign_out", _sign_out)
        # Gradio accepts a custom event only if its name stands in `js_on_load`.
        events = json.dumps([*self._answers, "picks_changed"])
        relay = gr.HTML(
            js_on_load=f"toklabApp.connect(trigger, {events})",
            apply_default_css=False,
            elem_classes="tl-relay",
        )
        for name in self._answers:
            self._connect_request(relay, name)
        for component, described in self._inputs.items():
            key = json.dumps(described["key"])
            component.change(None, component, js=f"(v) => toklabApp.edited({key}, v)")
            if "choice" in described:
                offer, complete = (f"(v) => toklabApp.{f}({key}, v)" for f in ("offer", "complete"))
                relay.picks_changed(None, component, component, js=offer)
                component.change(None, component, component, js=complete)
        inputs = json.dumps(list(self._inputs.values()))
        tasks = json.dumps([self._describe_task(task) for task in self.tasks])
        restored = blocks.load(
            None, None, list(self._inputs), js=f"() => toklabApp.restore({inputs})"
        )
        restored.then(None, js=f"() => toklabApp.begin({tasks})")

    def _connect_request(self, relay: Any, name: str) -> None:
        answer, read, written = self._answers[name]
        news = gr.JSON(visible=False)

        def call(http: gr.Request, event: gr.EventData, *raw: Any) -> Any:
            request = _request_for(name, event)
            workspace = self.workspaces.get(request.visitor)
            workspace.sessions.add(http.session_hash or "")
            visitor = Visitor(workspace, request.picks)
            reply = answer(visitor, request, raw)
            loads = {"loading": visitor.loading, "failed": list(visitor.failures)}
            values = [*reply.values, self._standing(workspace) | loads | reply.news]
            return values if written else values[0]

        sent = getattr(relay, name)(
            call,
            read,
            [*written, news],
            queue=False,
            trigger_mode="multiple",
            show_progress="hidden",
            api_name=name,
            api_visibility="private",
        )
        sent.success(None, news, js=f"(news) => toklabApp.replied('{name}', news)")
        sent.failure(None, js=f"() => toklabApp.replied('{name}', null)")

    def _standing(self, workspace: Workspace) -> dict[str, Any]:
        """What every reply says of the visitor."""
        news = {"revision": workspace.revision, "guest": workspace.limits != self.limits}
        if sign_in.is_offered():
            user = workspace.sign_in and workspace.sign_in.user
            news |= {"user": user, "signInAt": f"{sign_in.START}?ticket={workspace.ticket}"}
        return news

    def _describe_input(self, tab: str, component: Any) -> dict[str, Any]:
        is_dropdown = isinstance(component, gr.Dropdown)
        fixed = isinstance(component, gr.Radio | gr.CheckboxGroup) or (
            is_dropdown and not component.allow_custom_value
        )
        return {
            "key": self.unused_name(f"{tab}/{component.label or component.elem_id}"),
            "tab": tab,
            "element": _element_id(component),
            "label": component.label,
            "usual": component.value,
            "choices": [value for _, value in component.choices] if fixed else None,
            "names": [name for name, _ in component.choices] if is_dropdown else None,
            "typed": isinstance(component, gr.Textbox | gr.Code),
        }

    def _describe_task(self, task: Task) -> dict[str, Any]:
        return {
            "name": task.name,
            "kind": task.kind,
            "tab": task.tab,
            "inputs": list(self.keys_of(task.inputs.components)),
            "writes": list(self.keys_of(task.outputs)),
            "usesPicked": task.inputs.uses_picked,
            "needs": task.inputs.results,
            "views": [_element_id(output) for output in task.outputs if is_view(output)],
            "status": None if task.status is None else _element_id(task.status),
            "buttons": [_element_id(button) for button in task.buttons],
        }


def _sign_out(visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
    visitor.workspace.sign(None)
    return Reply([])


def _request_for(name: str, event: gr.EventData) -> TaskCall:
    """Gradio finds a function by its number, which is another after an upgrade of toklab."""
    with suppress(ValidationError):
        request = TaskCall.model_validate(event_data(event))
        if request.name == name:
            return request
    raise gr.Error("This page is out of date. Reload it: nothing is lost.", print_exception=False)


def _element_id(component: Any) -> str:
    """The id by which the script finds a component. One that has none is given one."""
    component.elem_id = component.elem_id or f"component-{component_id(component)}"
    return component.elem_id
