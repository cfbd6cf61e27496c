"""Changes to the form of a row's messages that keep what they say.

Each is tried on a faulty row, and kept only if the row then fares better with the template.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

from toklab.conversations.checks.mangling import is_quoted_json
from toklab.conversations.checks.messages import meant_role
from toklab.conversations.checks.misplaced import answered_calls
from toklab.conversations.dialects import as_tool_message
from toklab.conversations.messages import (
    ROLES,
    TEXT_KEYS,
    Conversation,
    Message,
    is_part_list,
    media_parts,
    misplaced_text,
    parsed_json,
)

Mend = Callable[[list[Message]], list[Message]]


def on_both_sides(mend: Mend) -> Callable[[Conversation], Conversation]:
    """The mend of a whole row, which may be a preference pair."""

    def mended(conversation: Conversation) -> Conversation:
        messages, rejected = mend(conversation.messages), conversation.rejected
        merged = len(conversation.messages) - len(messages)
        return replace(
            conversation,
            messages=messages,
            rejected=rejected and mend(rejected),
            prompt_size=max(conversation.prompt_size - merged, 0),
        )

    return mended


def _each(mend: Callable[[Message], Message]) -> Mend:
    return lambda messages: [mend(message) for message in messages]


def _usual_role(message: Message) -> Message:
    meant = None if message["role"] in ROLES else meant_role(message["role"])
    return message | {"role": meant} if meant else message


def _text_as_content(message: Message) -> Message:
    if (misplaced := misplaced_text(message)) is None:
        return message
    others = {key: value for key, value in message.items() if key != misplaced}
    return others | {"content": message[misplaced]}


def _empty_for_null(message: Message) -> Message:
    return message if "content" in message else message | {"content": ""}


def _data_as_json(message: Message) -> Message:
    content = message.get("content")
    if isinstance(content, str | None) or is_part_list(content):
        return message
    return message | {"content": json.dumps(content, ensure_ascii=False)}


def _result_as_data(message: Message) -> Message:
    content = _result_unquoted(message).get("content")
    data = parsed_json(content) if message["role"] == "tool" and isinstance(content, str) else None
    return message | {"content": data} if isinstance(data, dict | list) else message


def _result_unquoted(message: Message) -> Message:
    if message["role"] == "tool" and is_quoted_json(message.get("content")):
        return message | {"content": parsed_json(message["content"])}
    return message


def decoded(value: Any) -> Any:
    """Tool calls or definitions with objects in place of JSON strings, but for the arguments."""
    if isinstance(value, str) and isinstance(data := parsed_json(value), dict | list):
        value = data
    if isinstance(value, list):
        return [item if isinstance(item, list) else decoded(item) for item in value]
    if isinstance(value, dict):
        return value | {k: decoded(value[k]) for k in ("function", "parameters") if k in value}
    return value


def _calls_decoded(message: Message) -> Message:
    if "tool_calls" not in message:
        return message
    calls = decoded(message["tool_calls"])
    return message | {"tool_calls": [calls] if isinstance(calls, dict) else calls}


def _parts_as_text(message: Message) -> Message:
    content = message.get("content")
    if not is_part_list(content):
        return message
    if message["role"] == "tool" and not media_parts(message) and _is_data(content):
        return message | {"content": json.dumps(content, ensure_ascii=False)}
    texts = list(map(_text_of_part, content))
    if not all(isinstance(text, str) for text in texts):  # an image would be lost
        return message
    return message | {"content": "\n".join(texts)}


def _is_data(result: list[Any]) -> bool:
    """A tool's list of hits may have a `text` in each, and still be no list of text parts."""
    are_parts = (isinstance(p, dict) and p.get("type") == "text" and len(p) == 2 for p in result)
    return not result or not all(are_parts)


def _text_of_part(part: Any) -> Any:
    if isinstance(part, str):
        return part
    if not str(part.get("type", "text")).endswith("text"):
        return None
    return next((part[key] for key in ("text", *TEXT_KEYS) if part.get(key) is not None), None)


def _text_as_parts(message: Message) -> Message:
    content = message.get("content")
    if not isinstance(content, str):
        return message
    return message | {"content": [{"type": "text", "text": content}]}


def _with_arguments(convert: Callable[[Any], Any]) -> Mend:
    def converted(call: Any) -> Any:
        if not isinstance(call, dict):
            return call
        if isinstance(call.get("function"), dict):
            return call | {"function": converted(call["function"])}
        return call | {"arguments": convert(call["arguments"])} if "arguments" in call else call

    def mend(message: Message) -> Message:
        calls = message.get("tool_calls")
        if not isinstance(calls, list):
            return message
        return message | {"tool_calls": list(map(converted, calls))}

    return _each(mend)


def _as_object(arguments: Any) -> Any:
    value = arguments
    while isinstance(value, str):  # they may have been encoded more than once
        value = parsed_json(value.strip() or "{}")
    return value if isinstance(value, dict) else arguments


def _as_json(arguments: Any) -> Any:
    if isinstance(arguments, str) and isinstance(parsed_json(arguments), dict):
        return arguments
    value = _as_object(arguments)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else arguments


def _without_empty_calls(message: Message) -> Message:
    return {key: value for key, value in message.items() if (key, value) != ("tool_calls", [])}


def _developer_as_system(message: Message) -> Message:
    return message | {"role": "system"} if message["role"] == "developer" else message


def _system_into_user(messages: list[Message]) -> list[Message]:
    roles = [message["role"] for message in messages[:2]]
    texts = [message.get("content") for message in messages[:2]]
    if roles not in (["system", "user"], ["developer", "user"]):
        return messages
    if not all(isinstance(text, str) for text in texts):
        return messages
    return [messages[1] | {"content": f"{texts[0]}\n\n{texts[1]}"}, *messages[2:]]


def _results_in_order(messages: list[Message]) -> list[Message]:
    calls = answered_calls(messages)
    ordered: list[int] = []
    for are_results, group in groupby(range(len(messages)), key=calls.__contains__):
        numbers = list(group)
        ordered += sorted(numbers, key=lambda at: calls[at][:2]) if are_results else numbers
    return [messages[number] for number in ordered]


AS_STRINGS, AS_PARTS = "text parts joined into a string", "content written as a list of parts"

MENDS: dict[str, Mend] = {
    "roles renamed to the usual ones": _each(_usual_role),
    "text moved to 'content'": _each(_text_as_content),
    "function_call written as tool_calls": _each(as_tool_message),
    "tool calls decoded from JSON": _each(_calls_decoded),
    "null content made an empty string": _each(_empty_for_null),
    "empty tool_calls removed": _each(_without_empty_calls),
    "content written as a JSON string": _each(_data_as_json),
    AS_STRINGS: _each(_parts_as_text),
    "tool arguments decoded into an object": _with_arguments(_as_object),
    "tool arguments written as a JSON string": _with_arguments(_as_json),
    "tool results that were encoded twice decoded once": _each(_result_unquoted),
    "tool results decoded from JSON": _each(_result_as_data),
    "tool results put in the order of their calls": _results_in_order,
    "developer message made a system message": _each(_developer_as_system),
    AS_PARTS: _each(_text_as_parts),
    "system prompt moved into the first user message": _system_into_user,
}
