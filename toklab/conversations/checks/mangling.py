"""Structured data that a template writes in a form that no model should learn."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from toklab.conversations.checks.rendering import quoted
from toklab.conversations.messages import called_functions, is_part_list, parsed_json
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest
from toklab.conversations.template.turns import loop_turns
from toklab.core.findings import Finding


def mangled(request: RenderRequest, whole: Rendered) -> Iterator[Finding]:
    turns = None
    for number, message in enumerate(request.messages):
        content = message.get("content")
        if isinstance(content, str) and message["role"] != "tool" and "tool_calls" not in message:
            continue
        turns = turns or loop_turns(whole)
        start, end = turns.get(number, (0, len(whole.text)))
        turn, place = whole.text[start:end], f"message {number} ({message['role']})"
        yield from _content(content, turn, place)
        for function in called_functions(message):
            yield from _arguments(function, turn, place)
    for tool in request.tools or ():
        yield from _definition(tool)


def _definition(tool: Any) -> Iterator[Finding]:
    function = (tool.get("function") or tool) if isinstance(tool, dict) else None
    schema = function.get("parameters") if isinstance(function, dict) else function
    if isinstance(schema, str) and isinstance(parsed_json(schema), dict):
        yield Finding(
            "content-mangled",
            "warning",
            "A tool's definition holds its schema as a JSON string, which a template quotes again "
            "or leaves out.",
            quoted(schema),
            "Give the function and its parameters as objects.",
        )


def is_quoted_json(content: Any) -> bool:
    """Whether content is an object or a list that was encoded as JSON, and then again."""
    if not isinstance(content, str) or not content.startswith(('"{', '"[')):
        return False
    inner = parsed_json(content)
    return isinstance(inner, str) and isinstance(parsed_json(inner), dict | list)


def _content(content: Any, turn: str, place: str) -> Iterator[Finding]:
    if _is_in_python_notation(content, turn):
        yield Finding(
            "content-mangled",
            "warning",
            f"The content of {place} is a {type(content).__name__}, which the template writes in "
            "Python's notation.",
            quoted(repr(content)),
            "Give the content as a string.",
        )
    elif is_quoted_json(content):
        yield Finding(
            "content-mangled",
            "warning",
            f"The content of {place} was encoded as JSON twice, so the model sees it escaped.",
            quoted(content),
            "Encode it once.",
        )
    elif _is_encoded_twice(content, turn):
        yield Finding(
            "content-mangled",
            "warning",
            f"The content of {place} is JSON in a string, which the template encodes again.",
            json.dumps(content, ensure_ascii=False)[:80],
            "For this template, give a tool's result as an object.",
        )
    elif isinstance(content, dict | list) and not is_part_list(content):
        yield from _lost_value(content, turn, f"the content of {place}")


def _arguments(function: Mapping[str, Any], turn: str, place: str) -> Iterator[Finding]:
    arguments = function.get("arguments")
    if _is_encoded_twice(arguments, turn):
        yield Finding(
            "arguments-encoded-twice",
            "warning",
            f"The arguments of the call in {place} are a JSON string, which the template quotes "
            "again. The model would learn to write a string where an object belongs.",
            json.dumps(arguments, ensure_ascii=False)[:80],
            "Give the arguments as an object.",
        )
    elif _is_in_python_notation(arguments, turn):
        yield Finding(
            "content-mangled",
            "warning",
            f"The template writes the arguments of the call in {place} in Python's notation.",
            quoted(repr(arguments)),
            "For this template, give the arguments as a JSON string.",
        )
    elif str(function.get("name")) in turn:  # a call that is left out whole is reported as such
        if isinstance(arguments, str) and arguments.strip() not in turn:
            arguments = parsed_json(arguments)
        if not isinstance(arguments, str):
            yield from _lost_value(arguments, turn, f"the arguments of the call in {place}")


def _is_in_python_notation(value: Any, turn: str) -> bool:
    return isinstance(value, dict | list) and "'" in repr(value) and repr(value) in turn


def _is_encoded_twice(value: Any, turn: str) -> bool:
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return False
    forms = (json.dumps(value, ensure_ascii=False), json.dumps(value))
    return any(form in turn for form in forms) and isinstance(parsed_json(value), dict | list)


def _lost_value(data: Any, turn: str, place: str) -> Iterator[Finding]:
    for text in _strings(data):
        forms = (text, json.dumps(text, ensure_ascii=False)[1:-1], repr(text)[1:-1])
        if not any(form in turn for form in forms):
            yield Finding(
                "content-mangled",
                "warning",
                f"The template drops or escapes {quoted(text)} in {place}.",
                f"{quoted(text)} is not in the rendered turn",
                "Try the other form, an object or a JSON string. Otherwise look for a filter such "
                "as escape, safe or tojson(ensure_ascii=true) in the template.",
            )
            return


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data.strip()
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _strings(item)
