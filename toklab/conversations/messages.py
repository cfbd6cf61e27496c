"""A conversation as plain data, the way transformers hands it to a template."""

import dataclasses
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, TypeGuard

from toklab.core.tokens import well_formed

Message = dict[str, Any]

ROLES = ("system", "developer", "user", "assistant", "tool")
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
END_OF_THOUGHT = re.compile(r"</(?:think|thinking|thought|reasoning)>")
TEXT_KEYS = ("content", "text", "value", "message", "msg", "utterance", "body", "parts")
_MEDIA = ("image", "image_url", "input_image", "audio", "input_audio", "video", "video_url")


class ConversationError(Exception):
    """What is wrong with a conversation. Whoever catches it adds the file and the line."""


@dataclass(frozen=True)
class Conversation:
    """One row of a chat data set. `dialect` names the form that it was converted from, if any."""

    messages: list[Message]
    tools: list[Any] | None = None
    dialect: str = ""
    variables: dict[str, Any] | None = None  # the row's own template variables
    prompt_size: int = 0  # how many of the messages are a prompt, which is not trained on
    rejected: list[Message] | None = None  # a preference pair's other conversation, in full
    templated: bool = True  # False for a prompt and a completion that are plain strings
    unread: tuple[str, ...] = ()  # columns of the row that only another dialect would have read


def plain_data(value: Any) -> Any:
    """A copy made of dicts, lists, numbers and well-formed strings."""
    if type(value) is str and value.isascii():
        return value
    if type(value) is dict:
        return {plain_data(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, str):
        return well_formed(str.__str__(value))
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, Mapping):
        return {plain_data(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_data(item) for item in value]
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, date | time | timedelta | Decimal):  # as a template would print them
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f.name: plain_data(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if callable(getattr(value, "model_dump", None)):
        return plain_data(value.model_dump())
    if type(value).__module__ == "numpy" and value.ndim <= 1:  # pandas holds lists as arrays
        return plain_data(value.tolist())
    return f"<{type(value).__name__}>"  # an image, say: templates only test that it is there


def is_missing(value: Any) -> bool:
    """Whether `value` is None or one of the ways in which pandas spells it."""
    return (
        value is None
        or (isinstance(value, float) and value != value)
        or type(value).__name__ in ("NAType", "NaTType")
    )


def plain_text(messages: list[Message]) -> str:
    """The contents of the messages, joined by line breaks, without roles or tool calls."""
    pieces: list[str] = []
    for number, message in enumerate(messages):
        key = misplaced_text(message) or "content"
        if not message.keys() & {key, "tool_calls", "function_call"}:
            raise ConversationError(f"message {number} has no 'content' or 'value'.")
        content = message.get(key)
        if isinstance(content, str | list | None):
            pieces += _texts(content)
        else:
            pieces.append(json.dumps(content, ensure_ascii=False))
    return "\n".join(pieces)


def _texts(content: Any) -> Iterator[str]:
    """A part holds `text`, or `content` of its own as a tool's result does."""
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict):
            yield from _texts(part.get("text") or part.get("content"))
        elif part and isinstance(part, str):
            yield part


def misplaced_text(message: Mapping[str, Any]) -> str | None:
    """The key, such as `text`, under which a message without content has its text."""
    if message.get("content"):
        return None
    keys = (key for key, value in message.items() if value and isinstance(value, str | list))
    return next((key for key in keys if str(key).strip().lower() in TEXT_KEYS), None)


def is_plain(message: Mapping[str, Any]) -> bool:
    """Whether a message is only a role and a string, as most are."""
    return len(message) == 2 and type(message.get("content")) is str


def is_part_list(content: Any) -> TypeGuard[list[Any]]:
    """Whether content is a list of typed parts, and not data such as a tool's list of results."""
    return isinstance(content, list) and all(
        isinstance(part, str) or (isinstance(part, dict) and ("type" in part or "text" in part))
        for part in content
    )


def is_trained(message: Mapping[str, Any]) -> bool:
    """Whether the loss should cover a message. OpenAI's format excludes one with `weight: 0`."""
    return message["role"] == "assistant" and message.get("weight") != 0


def called_functions(message: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The `name` and `arguments` of each of a message's tool calls, nested or not."""
    calls = message.get("tool_calls")
    if not isinstance(calls, list):
        return []
    functions = [call.get("function") or call if isinstance(call, dict) else {} for call in calls]
    return [function if isinstance(function, dict) else {} for function in functions]


def tool_function(tool: Any) -> dict[str, Any]:
    """A tool's name, description and parameters, nested under `function` or not."""
    function = (tool.get("function") or tool) if isinstance(tool, dict) else None
    return function if isinstance(function, dict) else {}


def tool_name(tool: Any) -> Any:
    return tool_function(tool).get("name")


def parsed_json(text: str) -> Any:
    """The value of a JSON text; None if it is not one."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def media_parts(message: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The parts of a message's content that are images, audio or video."""
    content = message.get("content")
    parts = content if isinstance(content, list) else ()
    return [part for part in parts if isinstance(part, dict) and part.get("type") in _MEDIA]


def is_thought(part: Any) -> bool:
    """Whether a part of a message's content is reasoning."""
    return isinstance(part, dict) and part.get("type") in REASONING_KEYS


def _part_text(part: Any) -> str:
    """What a part says, under whichever key. Of a `tool_use` part, that is the tool's name."""
    if isinstance(part, list):
        return next(filter(None, map(_part_text, part)), "")
    if not isinstance(part, dict):
        return part if isinstance(part, str) else ""
    if part.get("type") in _MEDIA:
        return ""
    keys = ("text", *TEXT_KEYS, *REASONING_KEYS, "refusal", "name")
    return _part_text([part[key] for key in keys if key in part])


def text_parts(message: Mapping[str, Any]) -> dict[str, str]:
    """What a message says, under the names that `Run.part` has for each piece."""
    parts = {}
    content = message.get("content")
    if is_part_list(content):
        for number, block in enumerate(content):
            parts["reasoning" if is_thought(block) else f"content.{number}"] = _part_text(block)
    elif content is not None:
        parts["content"] = str(content)
    for number, function in enumerate(called_functions(message)):
        parts[f"tool_calls.{number}"] = f"{function.get('name') or ''}(…)"
    if isinstance(call := message.get("function_call"), dict):
        parts["function_call"] = f"{call.get('name') or ''}(…)"
    for key in REASONING_KEYS:
        if isinstance(message.get(key), str):
            parts.setdefault("reasoning", message[key])
    return {part: text for part, text in parts.items() if text.strip()}
