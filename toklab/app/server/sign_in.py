"""Signing in with Hugging Face, on a Space.

It happens in a new tab, so the page keeps its work. The page may be in a frame that gets no
cookies, so the tab hands the token to the visitor's workspace, which it finds by a ticket.
"""

import math
import os

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from toklab.app import gradio_internals
from toklab.app.server.visitors.workspace import SignIn, Workspaces
from toklab.display.markup import tag

START, END = "/toklab/sign-in", "/toklab/signed-in"

_AGAIN = "You are not signed in. Close this tab, and press “Sign in” on toklab's page."


def is_offered() -> bool:
    """Anywhere but on a Space, Gradio would sign every visitor in as the host."""
    return gradio_internals.on_a_space() and bool(os.getenv("OAUTH_CLIENT_ID"))


def routes(workspaces: Workspaces) -> list[Route]:
    def start(request: Request) -> Response:
        # Only the app's own page may start it. A link from elsewhere could hold a stranger's
        # ticket, and would hand them the token.
        if request.headers.get("sec-fetch-site") != "same-origin":
            return _page(_AGAIN, 403)
        request.session["ticket"] = request.query_params.get("ticket", "")
        return RedirectResponse(gradio_internals.sign_in_address(END))

    def end(request: Request) -> Response:
        answer = gradio_internals.take_sign_in(request.session)
        workspace = workspaces.with_ticket(request.session.pop("ticket", ""))
        if not answer or not workspace:
            return _page(_AGAIN, 403)
        user = answer["userinfo"]["preferred_username"]
        workspace.sign(SignIn(user, answer["access_token"], answer.get("expires_at") or math.inf))
        return _page(f"You are signed in as {user}. Close this tab, and carry on in toklab.")

    return [Route(START, start), Route(END, end)] if is_offered() else []


def _page(text: str, status: int = 200) -> Response:
    head = '<!doctype html><meta name="color-scheme" content="light dark"><title>toklab</title>'
    body = tag("p", text, style="margin: 20vh 2em; font: 18px system-ui; text-align: center")
    closing = "<script>close()</script>" if status == 200 else ""
    return HTMLResponse(f"{head}{body}{closing}", status)
