"""The tokenizer picker that all tabs share, and the page's requests about its workspace.

The page keeps the picked names and may put anything there, so a name counts only once
`Visitor.tokenizer` has resolved it. `static/picker.js` draws the picker.
"""

import json
from collections.abc import Sequence
from typing import Any

import gradio as gr

from toklab.app.server.visitors.limits import MAX_PICKED
from toklab.app.server.visitors.uploads import add_upload
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.ui.inputs import listed
from toklab.app.ui.site import Site
from toklab.app.ui.tasks import Reply, TaskCall
from toklab.core.messages import Message, Option, reword
from toklab.display import plots
from toklab.tokenizer.loading import catalogue, layouts
from toklab.tokenizer.loading.catalogue import Entry

_FIELDS = {"pattern": "“Pattern”", "special_tokens": "“Special tokens”"}


def build(site: Site) -> None:
    gr.HTML(
        html_template='<div class="toklab tl-picker"></div>',
        js_on_load=f"toklabApp.picker(element, {json.dumps(_settings(site))})",
        apply_default_css=False,
        elem_id="tl-picker",
    )

    def clear(visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
        site.workspaces.clear(request.visitor)
        return Reply([])

    site.add_request("workspace", _workspace)
    site.add_request("load_upload", _load_upload)
    site.add_request("clear_data", clear)


def _settings(site: Site) -> dict[str, Any]:
    extras = [name for name in site.workspaces.store.offered if not catalogue.find(name)]
    entries = [Entry(name, "On this server", name) for name in extras] + catalogue.entries()
    return {
        "catalogue": [entry._asdict() for entry in entries],
        "opening": site.opening,
        "most": MAX_PICKED,
        "paths": not site.limits.public,
        "uploadBytes": site.limits.in_bytes("upload_mb"),
        "suffixes": list(layouts.suffixes()),
        "colours": plots.COLOURS,
    }


def _workspace(visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
    """Make the changes that the page asks for, and say what the workspace holds."""
    workspace, event = visitor.workspace, request.event
    for source in listed(event.get("retry")):
        visitor.retry(str(source))
    for name in listed(event.get("deleteTokenizers")):
        workspace.delete_tokenizer(str(name))
    for reference in listed(event.get("deleteFiles")):
        workspace.delete_upload(str(reference))
    visitor.load_picked()
    files = {
        reference: upload.path.stat().st_size
        for reference, upload in list(workspace.uploads.items())
        if upload.is_corpus
    }
    failures = {
        source: reword(message, lambda option: None) for source, message in visitor.failures.items()
    }
    return Reply([], {"own": visitor.own, "files": files, "failures": failures})


def _load_upload(visitor: Visitor, request: TaskCall, raw: Sequence[Any]) -> Reply:
    """Make a tokenizer of uploaded files. They stay only if a pattern is all that they lack."""
    workspace, event = visitor.workspace, request.event
    references = [str(reference) for reference in listed(event.get("files"))]
    pattern, special = (str(event.get(field) or "") for field in ("pattern", "special"))

    def load() -> str:
        return add_upload(visitor, [visitor.upload(each) for each in references], pattern, special)

    outcome = workspace.call_once(("upload", request.id), load).future.result()
    asks = bool(outcome.error) and (bool(pattern) or _mentions_pattern(outcome.error))
    if not asks:
        for reference in references:
            workspace.delete_upload(reference)
    news = {
        "kept": listed(outcome.value),
        "error": outcome.error and _worded(outcome.error),
        "notices": [_worded(text) for text in outcome.notices],
        "asksForPattern": asks,
    }
    return Reply([], news)


def _mentions_pattern(error: str | None) -> bool:
    return any(isinstance(part, Option) and part.name == "pattern" for part in Message(error).parts)


def _worded(text: str) -> str:
    return reword(text, lambda option: _FIELDS.get(option.name))
