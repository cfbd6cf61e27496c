"""The routes that `gradio_client` may call. Each returns the JSON of the library's result."""

import asyncio
import json
import secrets
from typing import Any

import gradio as gr

import toklab
from toklab.app.server.visitors.limits import MAX_PICKED
from toklab.app.server.visitors.visitor import Visitor
from toklab.app.server.visitors.workspace import Workspaces
from toklab.app.server.work.counting import run_on_corpus
from toklab.app.server.work.outcome import Outcome, attempt
from toklab.core.errors import ToklabError
from toklab.core.messages import Option, reword
from toklab.core.progress import Advance
from toklab.core.results import Result
from toklab.corpus import DEFAULT_LANGUAGES

ROUTES = ("tokenize", "compare", "chat")
_ARGUMENTS = {  # the library's options that a route has too, and that an error may therefore name
    *("special", "languages", "parallel", "words", "tools", "template", "safe", "variables"),
    *("add_generation_prompt", "continue_final_message"),
}


def build(workspaces: Workspaces) -> None:
    def caller(request: gr.Request) -> Visitor:
        session = request.session_hash or secrets.token_hex(16)
        workspace = workspaces.get(f"api {session}")  # always a public visitor
        workspace.sessions.add(session)
        return Visitor(workspace)

    def tokenize(
        text: str,
        tokenizers: list[str] | None = None,
        special: str = "parse",
        request: gr.Request = None,
    ) -> dict:
        """Each tokenizer's tokens for a text, and where they disagree."""
        visitor = caller(request)
        return _reply(attempt(lambda: _tokenize(visitor, text, tokenizers, special)))

    async def compare(
        tokenizers: list[str] | None = None,
        languages: list[str] | None = None,
        texts: list[str] | dict[str, list[str]] | None = None,
        parallel: bool = False,
        words: str = "icu",
        request: gr.Request = None,
    ) -> dict:
        """Every metric on your texts, or else on languages of the bundled UDHR."""
        visitor = caller(request)
        values = (tokenizers, languages, texts, parallel, words)
        outcome = attempt(
            lambda: visitor.start_job(
                "api",
                secrets.token_hex(),
                "Comparing",
                lambda advance: _compare(visitor, advance, *values),
            )
        )
        if job := outcome.value:
            try:
                outcome = await asyncio.shield(asyncio.wrap_future(job.future))
            finally:
                visitor.workspace.jobs.forget(job)  # and stop it, if the client has cancelled
        return _reply(outcome)

    def chat(
        messages: list[dict],
        tokenizers: list[str] | None = None,
        tools: list[dict] | None = None,
        template: str | None = None,
        add_generation_prompt: bool = False,
        continue_final_message: bool = False,
        safe: bool = False,
        variables: dict | None = None,
        request: gr.Request = None,
    ) -> dict:
        """A conversation as each tokenizer's model sees it."""
        visitor = caller(request)
        options = {
            "tools": tools,
            "template": str(template) if template else None,
            "add_generation_prompt": bool(add_generation_prompt),
            "continue_final_message": bool(continue_final_message),
            "safe": bool(safe),
            "variables": variables,
        }
        return _reply(attempt(lambda: _chat(visitor, messages, tokenizers, options)))

    gr.api(tokenize, api_name="tokenize", concurrency_limit=8)
    gr.api(compare, api_name="compare", concurrency_limit=None)
    gr.api(chat, api_name="chat", concurrency_limit=4)


def _reply(outcome: Outcome) -> dict[str, Any]:
    if outcome.error:
        raise gr.Error(reword(outcome.error, _argument), print_exception=False)
    return json.loads(outcome.value.to_json())


def _argument(option: Option) -> str | None:
    return option.name if option.name in _ARGUMENTS else None


def _names(visitor: Visitor, tokenizers: Any) -> list[str]:
    """The tokenizers that a call names, or else those that the page opens with."""
    if tokenizers is None:
        return list(visitor.workspace.store.offered)[:MAX_PICKED]
    return _strings("tokenizers", tokenizers)


def _strings(what: str, value: Any) -> list[str]:
    strings = [value] if isinstance(value, str) else value
    if not isinstance(strings, list) or not all(isinstance(item, str) for item in strings):
        raise ToklabError(f"{what} must be a list of strings, and is {str(value)[:60]}.")
    return strings


def _tokenize(visitor: Visitor, text: Any, tokenizers: Any, special: Any) -> Result:
    if isinstance(text, str):
        visitor.limits.check("text_characters", len(text))
    return toklab.show(visitor.sources(_names(visitor, tokenizers)), text, special=special)


def _compare(
    visitor: Visitor,
    progress: Advance,
    tokenizers: Any,
    languages: Any,
    texts: Any,
    parallel: Any,
    words: Any,
) -> Result:
    names = _names(visitor, tokenizers)
    if texts is None:
        wanted = DEFAULT_LANGUAGES if languages is None else _strings("languages", languages)
        return run_on_corpus(
            visitor, toklab.compare, names, toklab.udhr(wanted), progress, words=words
        )
    if languages is not None:
        raise ToklabError("Both languages and texts were given. Give one of them.")
    given = texts if isinstance(texts, dict) else {"texts": texts}
    groups = {group: _strings("texts", value) for group, value in given.items()}
    size = sum(len(text) for value in groups.values() for text in value)
    visitor.limits.check("text_characters", size)
    # As rows, so that the library does not look whether the strings name files.
    rows = {group: [{"text": text} for text in value] for group, value in groups.items()}
    corpus = toklab.read_corpus(rows, parallel=bool(parallel))
    return run_on_corpus(visitor, toklab.compare, names, corpus, progress, words=words)


def _chat(visitor: Visitor, messages: Any, tokenizers: Any, options: dict[str, Any]) -> Result:
    if not isinstance(messages, list) or not isinstance(options["tools"], list | None):
        raise ToklabError("messages and tools must each be a list of objects.")
    if not isinstance(options["variables"], dict | None):
        raise ToklabError("variables must be an object that maps names to values.")
    size = len(json.dumps([messages, options], ensure_ascii=False))
    visitor.limits.check("text_characters", size)
    return toklab.chat(visitor.sources(_names(visitor, tokenizers)), messages, **options)
