"""Findings about the messages themselves: their roles, empty replies and the use of tools."""

import json
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from toklab.conversations.checks.rendering import listed, quoted
from toklab.conversations.checks.tool_results import (
    RESULT_ROLES,
    unanswered_calls,
    uncalled_results,
)
from toklab.conversations.dialects import ROLE_ALIASES
from toklab.conversations.messages import (
    END_OF_THOUGHT,
    REASONING_KEYS,
    ROLES,
    TEXT_KEYS,
    Conversation,
    called_functions,
    is_plain,
    media_parts,
    misplaced_text,
    parsed_json,
    text_parts,
    tool_function,
    tool_name,
)
from toklab.conversations.nulls import without_nulls
from toklab.conversations.sandbox.protocol import RenderRequest
from toklab.core.findings import Finding

_FIRST = ("system", 0)
_KNOWN_FIELDS = frozenset(
    ["role", "content", "name", "weight", "tool_calls", "tool_call_id", "function_call"]
).union(REASONING_KEYS)


def message_findings(request: RenderRequest, template: str) -> Iterator[Finding]:
    yield from _unknown_roles(request, template)
    yield from _empty_messages(request)
    yield from _empty_replies(request)
    yield from _unread_fields(request, template)
    yield from _null_fields(request)
    if any("tool_calls" in each or each["role"] in RESULT_ROLES for each in request.messages):
        yield from unanswered_calls(request.messages)
        yield from uncalled_results(request)
        yield from _call_faults(request)


def is_ordinary(request: RenderRequest) -> bool:
    """Whether a conversation is only usual roles with some text, and no reasoning or tools."""
    if request.tools or request.variables:
        return False
    for number, message in enumerate(request.messages):
        role = message["role"]
        if not is_plain(message) or not (role in ("user", "assistant") or (role, number) == _FIRST):
            return False
        content = message["content"]
        if not content or content.isspace() or ("</" in content and END_OF_THOUGHT.search(content)):
            return False
    return True


@lru_cache(maxsize=256)
def meant_role(role: str) -> str | None:
    """The usual role that `role` is another name for, or a misspelling of."""
    name = role.strip().lower()
    known = ROLE_ALIASES | {"function": "tool", "ai": "assistant"}
    near = get_close_matches(name, ROLES, n=1, cutoff=0.75)
    return known.get(name) or next(iter(near), None)


def _unknown_roles(request: RenderRequest, template: str) -> Iterator[Finding]:
    """A role of the template's own, such as Llama's `ipython`, is known."""
    odd = {}
    for message in request.messages:
        role = message["role"]
        if role in ROLES:
            continue
        named = f"'{role}'" in template or f'"{role}"' in template
        if not named or meant_role(role) == "assistant":
            odd[role] = meant_role(role)
    if odd:
        names = (
            f"{role!r} (for {meant!r}?)" if meant else repr(role) for role, meant in odd.items()
        )
        yield Finding(
            "unknown-role",
            "warning",
            f"The template does not know the role {listed(names)}, so it is written out as it "
            "stands or left out, and never trained on.",
            f"role: {next(iter(odd))!r}",
            f"Use the roles {', '.join(ROLES)}.",
        )


def _empty_messages(request: RenderRequest) -> Iterator[Finding]:
    """A system prompt or a tool's result may be an empty string. A question may not."""
    for number, message in enumerate(request.messages):
        role, key = message["role"], misplaced_text(message)
        if key:
            problem = f"has its text under {key!r}, where no template looks for it"
        elif role == "user" and not text_parts(message) and not media_parts(message):
            problem = "has no text"
        elif role == "tool" and "content" not in message:
            problem = "has no content"
        else:
            continue
        yield Finding(
            "empty-message",
            "error",
            f"Message {number} ({role}) {problem}, so the model gets an empty turn.",
            f"its fields: {listed(map(str, message))}",
            "Give each message its text under 'content'.",
        )


def _unread_fields(request: RenderRequest, template: str) -> Iterator[Finding]:
    unread = [
        f"{key!r} of message {number}"
        for number, message in enumerate(request.messages)
        for key, value in message.items()
        if key not in _KNOWN_FIELDS
        and value not in ("", [], {}, message.get("content"))
        and key != misplaced_text(message)
        and not _reads_field(template, str(key))
    ]
    if unread:
        yield Finding(
            "unread-field",
            "warning",
            f"Neither the template nor a trainer reads {listed(unread)}.",
            unread[0],
            "If it holds text for the model, move that into 'content' or 'reasoning_content'. To "
            'leave a reply out of the loss, give it "weight": 0.',
        )


@lru_cache(maxsize=1024)
def _reads_field(template: str, key: str) -> bool:
    """A template that mentions `text` or `type` means those of a part, not of a message."""
    if key in (*TEXT_KEYS, "type"):
        return False
    return bool(re.search(rf"""\.{re.escape(key)}\b|['"]{re.escape(key)}['"]""", template))


def _null_fields(request: RenderRequest) -> Iterator[Finding]:
    given = Conversation(
        list(map(dict, request.messages)),
        list(request.tools or ()),
        variables=dict(request.variables or {}),
    )
    cleaned = without_nulls(given)
    places = {
        "the tool definitions": cleaned.tools != given.tools,
        "tool arguments or parts of content": cleaned.messages != given.messages,
        "the template variables": cleaned.variables != given.variables,
    }
    if found := [place for place, has_nulls in places.items() if has_nulls]:
        yield Finding(
            "null-fields",
            "warning",
            f"There are null fields in {' and '.join(found)}, and the template gets them. Arrow "
            "and Parquet give every row the fields of all the others, as nulls.",
            found[0],
            "Remove the nulls, and keep such data as JSON.",
        )


def _empty_replies(request: RenderRequest) -> Iterator[Finding]:
    last = len(request.messages) - 1
    empty = [
        str(number)
        for number, message in enumerate(request.messages)
        if message["role"] == "assistant"
        and _is_empty(message)
        and not (request.continue_final_message and number == last)
    ]
    if empty:
        yield Finding(
            "empty-reply",
            "warning",
            f"The reply in message {listed(empty)} is empty, which teaches the model to stop at "
            "once.",
            f"message {empty[0]} has no text and no tool call",
            "Fill it in, or remove it.",
        )


def _is_empty(message: Mapping[str, Any]) -> bool:
    content = message.get("content")
    if isinstance(content, str) and content.rpartition("</think>")[2].strip():
        return False
    parts = text_parts(message)
    said = (text.rpartition("</think>")[2] for part, text in parts.items() if part != "reasoning")
    return not any(map(str.strip, said)) and not media_parts(message)


def _call_faults(request: RenderRequest) -> Iterator[Finding]:
    tools = {str(tool_name(tool)): tool for tool in request.tools or ()}
    prompts = repr([m for m in request.messages[:2] if m["role"] in ("system", "developer")])
    described = prompts + repr(request.variables or "")  # tools may be described there instead
    for number, message in enumerate(request.messages):
        for function in called_functions(message):
            name = str(function.get("name"))
            call = f"Message {number} calls {name!r}"
            if name not in tools and name not in described:
                yield _undefined(call, list(tools))
            if fault := _argument_fault(function.get("arguments"), tools.get(name)):
                yield Finding(
                    "invalid-arguments",
                    "warning",
                    f"{call} with arguments that {fault}.",
                    quoted(str(function.get("arguments")), 80),
                    "Give the arguments as an object that fits the tool's parameters.",
                )


def _undefined(call: str, names: list[str]) -> Finding:
    if names:
        return Finding(
            "undefined-tool",
            "warning",
            f"{call}, which is not among the tools.",
            f"tools: {listed(names)}",
            "Define the tool, or correct the name.",
        )
    return Finding(
        "tools-missing",
        "warning",
        f"{call}, but the conversation has no tools, so the model would learn to call tools that "
        "it was not shown.",
        "tools: none",
        "Give their definitions under 'tools'.",
    )


def _argument_fault(arguments: Any, tool: Mapping[str, Any] | None) -> str:
    if isinstance(arguments, str):
        if not arguments.strip():
            return "are an empty string, where a call without any has {}"
        arguments = parsed_json(arguments)
        if arguments is None:
            return "are not valid JSON"
        if isinstance(arguments, str) and isinstance(parsed_json(arguments), dict):
            return "are encoded as JSON twice"
    arguments = arguments or {}
    if not isinstance(arguments, dict):
        return f"are a {type(arguments).__name__}, not an object"
    schema = tool_function(tool).get("parameters")
    return _schema_fault(arguments, schema) if isinstance(schema, dict) else ""


def _schema_fault(arguments: dict[str, Any], schema: dict[str, Any]) -> str:
    properties = schema.get("properties")
    if isinstance(properties, dict) and not schema.get("additionalProperties"):
        extra = [name for name in arguments if name not in properties]
        if extra and "patternProperties" not in schema:
            return f"its schema does not have: {listed(map(repr, extra))}"
    validator = _validator(json.dumps(schema))
    try:
        error = next(validator.iter_errors(arguments), None) if validator else None
    except Exception:  # a schema that is not valid itself, such as {"type": "str"}, judges nothing
        return ""
    return f"break its schema: {error.message[:120]}" if error else ""


@lru_cache(maxsize=1024)
def _validator(schema: str) -> Any:
    """Schemas are data from a file: their regular expressions are not run, nor their links read."""
    from jsonschema import Draft202012Validator
    from referencing import Registry

    if '"patternProperties"' in schema:
        return None

    def without_patterns(fields: dict[str, Any]) -> dict[str, Any]:
        return {k: v for k, v in fields.items() if not (k == "pattern" and isinstance(v, str))}

    loaded = json.loads(schema, object_hook=without_patterns)
    return Draft202012Validator(loaded, registry=Registry())
