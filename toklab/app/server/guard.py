"""What stands between the network and Gradio: only the routes that the app needs are open."""

import contextlib
import json
import re
from typing import Any

from starlette.datastructures import QueryParams
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from toklab.app.gradio_internals import DOWNLOAD, OPEN_ROUTES
from toklab.app.server import receiving, sign_in
from toklab.app.server.visitors.limits import MB, Limits
from toklab.app.server.visitors.storage import Storage

_ALLOWED = {
    "GET": [*OPEN_ROUTES["GET"], sign_in.START, sign_in.END],
    "POST": OPEN_ROUTES["POST"],
    "PUT": [receiving.PATH],
}


class Guard:
    """ASGI middleware. A route that a new Gradio adds stays closed until it is listed."""

    def __init__(self, app: ASGIApp, limits: Limits, storage: Storage) -> None:
        self.app, self.limits, self.storage = app, limits, storage
        # A view's markup shrinks tenfold, which matters once there is a network in between.
        self._events = GZipMiddleware(app, compresslevel=1) if limits.public else app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        try:
            if not self._is_allowed(scope):
                raise _RefusedError(403, "This server does not open that.")
            if scope["method"] == "POST":
                await self._event(scope, receive, send)
            else:
                await self.app(scope, receive, send)
        except _RefusedError as refusal:
            status, message = refusal.args
            await JSONResponse({"error": message, "detail": message}, status)(scope, receive, send)

    def _is_allowed(self, scope: Scope) -> bool:
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        path = scope["path"].removeprefix(scope.get("root_path", "").rstrip("/"))
        if "deep_link" in QueryParams(scope["query_string"]):  # makes Gradio read a file
            return False
        if path.startswith(DOWNLOAD):
            return method == "GET" and self.storage.is_download(path.removeprefix(DOWNLOAD))
        return any(re.fullmatch(route, path.rstrip("/")) for route in _ALLOWED.get(method, ()))

    async def _event(self, scope: Scope, receive: Receive, send: Send) -> None:
        most = 24 * self.limits.text_characters + MB  # several fields, escaped as \uXXXX
        body = bytearray()
        more = True
        while more:
            message = await receive()
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > most:
                limit = f"{self.limits.text_characters:,.0f} characters"
                raise _RefusedError(413, f"This server takes texts of up to {limit}. Send less.")
        with contextlib.suppress(ValueError, RecursionError):  # Gradio refuses these itself
            json.loads(body, object_hook=_refuse_file)
        waiting = [{"type": "http.request", "body": bytes(body)}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        await self._events(scope, replay, send)


def _refuse_file(value: dict[str, Any]) -> dict[str, Any]:
    """Gradio would copy, or download, whatever a file object names."""
    if isinstance(value.get("path"), str) and "meta" in value:
        raise _RefusedError(403, "This server opens no paths or URLs.")
    return value


class _RefusedError(Exception):
    """An HTTP status and a sentence."""
