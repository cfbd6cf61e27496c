"""The tokenizer picker that all tabs share. `static/picker.js` draws it.

Its value is `{"picked": [...], "own": [...]}`. The page may put anything there, so a name counts
only once the visitor's `tokenizer` has resolved it.
"""

import json
from typing import Any

import gradio as gr

from toklab.app.handlers import PRIVATE, Handler
from toklab.app.limits import MAX_PICKED
from toklab.app.uploads import add_upload
from toklab.app.visitors import Visitor, Visitors
from toklab.backends.catalogue import CATALOGUE
from toklab.errors import ToklabError
from toklab.views import plots


def build(opening: list[str], visitors: Visitors) -> Any:
    limits = visitors.shelf.limits
    listed = {source for sources in CATALOGUE.values() for source in sources}
    extras = [name for name in visitors.shelf.offered if name not in listed]
    settings = {
        "catalogue": ({"On this server": extras} if extras else {}) | dict(CATALOGUE),
        "opening": opening,
        "most": MAX_PICKED,
        "paths": not limits.public,
        "uploadBytes": limits.in_bytes("upload_mb"),
        "colours": plots.COLOURS,
    }
    picker = gr.HTML(
        {"picked": opening, "own": []},
        html_template='<div class="toklab tl-picker"></div>',
        js_on_load="toklabApp.picker(element, props, watch, upload, (d) => trigger('upload', d))",
        apply_default_css=False,
        elem_id="tl-picker",
        settings=settings,
    )
    handler = Handler(_take_upload, None)

    def uploaded(request: gr.Request, event: gr.EventData, state: Any) -> Any:
        visitor = visitors.get(request.session_hash)
        outcome = handler(visitor, (), event)
        reply = {"error": outcome.error, "notices": outcome.notices, "to": event._data.get("turn")}
        return with_fresh(state, visitor) | {"reply": reply}

    picker.upload(uploaded, picker, picker, concurrency_limit=2, **PRIVATE)
    return picker


def picked_names(state: Any) -> list[str]:
    """The picked names in the picker's value, or in the JSON of it."""
    try:
        names = (json.loads(state or "{}") if isinstance(state, str) else state).get("picked", [])
        return list(dict.fromkeys(name for name in names if isinstance(name, str)))
    except (ValueError, TypeError, AttributeError, RecursionError):
        return []


def with_fresh(state: Any, visitor: Visitor) -> dict[str, Any]:
    """The picker's value with what the visitor has just made; that takes the last place if full."""
    fresh = visitor.take_fresh()[-MAX_PICKED:]
    others = [name for name in picked_names(state) if name not in fresh]
    return {"picked": others[: MAX_PICKED - len(fresh)] + fresh, "own": visitor.own}


def _take_upload(visitor: Visitor, *, event: dict[str, Any]) -> None:
    paths = event.get("files")
    if not isinstance(paths, list):
        raise ToklabError("No file arrived. Upload it again.")
    files = [visitor.claim(str(path)) for path in paths]
    add_upload(visitor, files, str(event.get("pattern") or ""), str(event.get("special") or ""))
