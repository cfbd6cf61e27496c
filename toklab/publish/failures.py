"""A clear message for each way that a push can fail."""

import json
import re
from difflib import get_close_matches

from toklab.core.messages import Message, Option

_LICENCE_IDS = re.compile(r'"license(?:\[\d+\])?" must be one of \[([^\]]*)\]')
NEW_TOKEN = "Create one with write access at https://huggingface.co/settings/tokens"


def explain(error: BaseException, repo: str, kind: str) -> str:
    """The cause of a failed request to a "model" or "space" repo, and what to do about it."""
    from toklab.tokenizer.loading.rate_limits import seconds_to_wait

    while not hasattr(error, "response") and error.__cause__:  # an LFS upload wraps its error
        error = error.__cause__
    response = getattr(error, "response", None)
    if response is None:
        return (
            f"The connection to the Hub failed while pushing {repo} "
            f"({str(error).strip() or type(error).__name__}). A push arrives whole or not at "
            "all: check your network and HF_HUB_OFFLINE, then push again."
        )
    wait = seconds_to_wait(response.headers)
    pause = "a few minutes" if wait is None else f"{max(wait, 2)} seconds"
    payment = (
        f"The Hub asks for a paid plan to host {repo} (HTTP 402). Use an account or "
        "organisation whose plan includes Gradio Spaces, or run the folder on any server with "
        "`python app.py`."
        if kind == "space"
        else f"The Hub asks for payment to store {repo} (HTTP 402). Check the account's plan "
        "and storage, or make the repo public."
    )
    known = {
        401: "The Hub rejected the token (HTTP 401): it is mistyped, expired or revoked. "
        f"{NEW_TOKEN}.",
        402: payment,
        403: f"The token has no permission to write to {repo} (HTTP 403). Use a write token "
        "of an account that owns it, or push under your own name.",
        409: f"{repo} already exists, but your token cannot see it (HTTP 409). Use a token "
        "with access to it, or choose another name.",
        412: f"{repo} changed while this push was under way (HTTP 412). Push again.",
        429: f"The Hub's rate limit was reached (HTTP 429). Wait {pause} and push again.",
    }
    said = getattr(error, "server_message", None)
    other = f"The Hub answered HTTP {response.status_code} for {repo}. Try again later."
    return known.get(response.status_code, other) + (f' The Hub said: "{said}"' if said else "")


def explain_card(answer: str, licence: object, kind: str) -> Message:
    """Why the Hub refused a card's front matter. `answer` is its body, in JSON or plain text."""
    said = " ".join(" ".join(_complaints(answer)).split())
    if not (allowed := _LICENCE_IDS.search(said)):
        said = f' The Hub said: "{said}"' if said else ""
        return Message(f"The Hub refuses the metadata in README.md, so nothing was sent.{said}")
    near = get_close_matches(str(licence), re.split(r",\s*", allowed[1]), cutoff=0.5)
    return Message(
        f"The Hub does not know the licence {licence!r}, so nothing was sent. ",
        f"Did you mean {' or '.join(near)}? " if near else "",
        "Give an id from https://huggingface.co/docs/hub/repositories-licenses ",
        Message("with ", Option("license")) if kind == "model" else "in README.md",
        ".",
    )


def _complaints(answer: str) -> list[str]:
    try:
        body = json.loads(answer)
    except ValueError:
        return [answer]
    if isinstance(body, dict):
        body = body.get("errors") or body.get("error") or body.get("message") or []
    entries = body if isinstance(body, list) else [body]
    return [str(each.get("message", "") if isinstance(each, dict) else each) for each in entries]
