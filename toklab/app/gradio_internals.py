"""All that the app needs of Gradio beyond its documented interface: names, routes and markup.

tests/app/test_gradio_internals.py and tests/browser/test_gradio_page.py hold Gradio to it. To
accept another version, run those and the other browser tests with it, then add it to `TESTED` and
to pyproject.toml.
"""

from collections.abc import MutableMapping
from typing import Any

import gradio as gr

from toklab.core.errors import ToklabError

TESTED = ("6.34.0",)

PAGE_REQUEST = "/gradio_api/run/predict"  # an event outside the queue
PING = "/gradio_api/app_id"
DOWNLOAD = "/gradio_api/file="
SIGN_IN = "/login/huggingface"

_API_ROUTE = "(tokenize|compare|chat)"
# The routes that the guard leaves open, as regular expressions.
OPEN_ROUTES = {
    "GET": [
        # The page
        "",
        r"/(config|theme\.css|favicon\.ico|manifest\.json|robots\.txt)",
        "/(assets|static|svelte)/.+",
        PING,
        "/gradio_api/startup-events",
        # Signing in on a Space
        SIGN_IN,
        "/login/callback",
        # gradio_client and curl
        r"/gradio_api/(info|openapi\.json|queue/data|heartbeat/[\w-]+)",
        rf"/gradio_api/call/(v2/)?{_API_ROUTE}/\w+",
    ],
    "POST": [
        PAGE_REQUEST,
        "/gradio_api/(queue/join|cancel|reset)",
        f"/gradio_api/call/(v2/)?{_API_ROUTE}",
    ],
}

# The page's scripts get this as `app.gradio`.
FOR_SCRIPTS = {
    "request": PAGE_REQUEST,  # Gradio's client sends it through `window.fetch`
    "ping": PING,
    "scriptFailed": "vite:preloadError",  # events on the window
    "frameReady": "gradio:iframe-resizer-ready",
    "dropdownBox": "input[role=combobox]",  # a selector
}

# Without `_frontend=False`, `launch` asks for its own page, which times out on a busy machine.
WITHOUT_PROBE: dict[str, Any] = {"_frontend": False}


def check_version() -> None:
    if gr.__version__ not in TESTED:
        raise ToklabError(
            f"The app has not been tested with Gradio {gr.__version__}, and depends on its "
            f"details. Run `pip install gradio=={TESTED[-1]}`."
        )


def component_id(component: Any) -> int:
    """The number by which the page and its requests name a component."""
    return component._id


def event_data(event: gr.EventData) -> dict[str, Any]:
    """What the page sent with an event, if that is an object."""
    return event._data if isinstance(event._data, dict) else {}


def hide_events(blocks: gr.Blocks, *, but: tuple[str, ...]) -> None:
    """Take events off the public API, including those that Gradio adds by itself."""
    for event in blocks.fns.values():
        if event.api_name not in but:
            event.api_visibility = "private"


def forget_session(blocks: gr.Blocks, session: str) -> None:
    """Gradio keeps the last value of every component for each session that it has seen."""
    with blocks.state_holder.lock:
        blocks.state_holder.session_data.pop(session, None)
        blocks.state_holder.time_last_used.pop(session, None)


def on_a_space() -> bool:
    return bool(gr.utils.get_space())


def add_sign_in_routes() -> None:
    """Gradio serves its OAuth routes only for a page that has its button, so add an unseen one."""
    gr.LoginButton(visible=False, icon=None)


def sign_in_address(then: str) -> str:
    """Where the Hub's sign-in starts. It ends at the route `then`."""
    return f"{SIGN_IN}?_target_url={then}"


def take_sign_in(session: MutableMapping[str, Any]) -> dict[str, Any] | None:
    """Remove the Hub's answer from the session cookie, where Gradio's callback has put it."""
    return session.pop("oauth_info", None)
