"""Check what a caller gives to `chat`: messages, tools and variables, as objects or as JSON."""

import inspect
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from toklab.conversations.dialects import holds_conversations, read_column, read_row
from toklab.conversations.messages import ROLES, Conversation, ConversationError, plain_data
from toklab.conversations.sandbox.protocol import RenderRequest
from toklab.core.errors import ToklabError, notice
from toklab.core.messages import Option

_EXAMPLE = '[{"role": "user", "content": "Hello"}]'
SAMPLE = (
    {"role": "system", "content": "Answer in one sentence."},
    {"role": "user", "content": "Why is the sky blue?"},
    {"role": "assistant", "content": "Air scatters blue light more than red."},
    {"role": "user", "content": "And sunsets?"},
    {"role": "assistant", "content": "The light crosses more air, so the red is what is left."},
)
_SPACE = re.compile(r"[\s\ufeff]*")
_RESERVED = {
    "messages",
    "conversations",
    "tools",
    "chat_template",
    "add_generation_prompt",
    "continue_final_message",
    "return_assistant_tokens_mask",
    "self",
}


def conversation(
    messages: Any,
    tools: Any = None,
    add_generation_prompt: bool = False,
    continue_final_message: bool | str = False,
) -> RenderRequest:
    if add_generation_prompt and continue_final_message:
        raise ToklabError(
            "The generation prompt opens a new message, and continuing the final message leaves "
            "the last one open. Ask for one of them, not both."
        )
    try:
        return RenderRequest(
            _messages(messages),
            _tools(tools),
            bool(add_generation_prompt),
            continue_final_message,
            trace=True,
        )
    except RecursionError as error:
        raise ToklabError("The conversation is nested too deeply, or holds itself.") from error


def parse_json(text: str, name: str) -> Any:
    """The JSON value in `text`, a list of them if there are several, or None if it is blank."""
    values, position, decoder = [], 0, json.JSONDecoder()
    try:
        while blank := _SPACE.match(text, position):
            if blank.end() == len(text):
                break
            value, position = decoder.raw_decode(text, blank.end())
            values.append(value)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 12, 0) : error.pos + 12].strip()
        raise ToklabError(
            f"{name}, line {error.lineno}, column {error.colno}: this is not valid JSON near "
            f"{near!r} ({error.msg}). JSON has double quotes, and no comments or trailing commas."
        ) from error
    except (ValueError, RecursionError) as error:
        raise ToklabError(f"{name} is nested too deeply or holds too long a number.") from error
    return values if len(values) > 1 else next(iter(values), None)


def parse_tools(text: str, name: str) -> Any:
    tools = parse_json(text, name)
    return tools.get("tools", [tools]) if isinstance(tools, dict) else tools


def parse_conversation(text: str, name: str) -> tuple[Any, Any]:
    """Messages and tools, from a list of messages, a message a line, or a row of any dialect."""
    value = parse_json(text, name)
    if isinstance(value, list) and value and _as_row(value[0]) is not None:
        if len(value) > 1:
            notice(f"{name} holds {len(value):,} conversations; this is the first.")
        value = value[0]
    try:
        found = read_row(_as_row(value) or {})
    except ConversationError as error:
        raise ToklabError(f"{name}: {error}") from error
    if found is not None:
        _mention_what_is_left(found, name)
        return found.messages, found.tools
    if value is None:
        return [], None
    return [value] if isinstance(value, dict) else value, None


def _mention_what_is_left(row: Conversation, name: str) -> None:
    if row.rejected is not None:
        notice(f"{name} is a preference pair; this is its chosen side.")
    if not row.templated:
        notice(f"{name} holds plain strings, which TRL would join without a template.")
    if row.variables:
        notice(
            f"{name} has chat_template_kwargs ({', '.join(map(str, row.variables))}), which only "
            "the audit reads from a row. Here, give them with ",
            Option("variables", cli="--var"),
            ".",
        )


def _as_row(value: Any) -> dict[str, Any] | None:
    """`value` as a row of a data set, if it is a whole conversation and not one message."""
    if isinstance(value, dict):
        return value if holds_conversations(value) else None
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return {"messages": value}
    return None


def template_variables(variables: Any) -> dict[str, Any]:
    if variables is None:
        return {}
    if not isinstance(variables, Mapping) or not all(isinstance(name, str) for name in variables):
        raise ToklabError(
            'Template variables must map names to values, as in {"enable_thinking": false}.'
        )
    if taken := sorted(_RESERVED.intersection(variables)):
        raise ToklabError(
            f"{taken[0]!r} cannot be set as a template variable. Use the option of that name."
        )
    return plain_data(variables)


def _messages(messages: Any) -> list[dict[str, Any]]:
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise ToklabError(
            f"A conversation is a list of messages such as {_EXAMPLE}, "
            f"not a {type(messages).__name__}."
        )
    try:
        checked = read_column({}, list(messages)).messages
    except ConversationError as error:
        problem = str(error)
        raise ToklabError(
            f"{problem[0].upper()}{problem[1:]} Write messages as {_EXAMPLE}."
        ) from error
    if not checked:
        raise ToklabError(f"The conversation is empty. Give at least one message: {_EXAMPLE}.")
    for role in dict.fromkeys(message["role"] for message in checked):
        if role not in ROLES and role.lower() in ROLES:
            notice(f"Templates do not take the role {role!r} for {role.lower()!r}. Write that.")
    return checked


def _tools(tools: Any) -> list[dict[str, Any]] | None:
    if tools is None:
        return None
    if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
        raise ToklabError(
            f"Tools are a list of JSON schemas or functions, not a {type(tools).__name__}."
        )
    return [_tool(tool, number) for number, tool in enumerate(tools)]


def _tool(tool: Any, number: int) -> dict[str, Any]:
    if inspect.isfunction(tool) or inspect.ismethod(tool):
        from transformers.utils import get_json_schema

        try:
            tool = get_json_schema(tool)
        except Exception as error:
            raise ToklabError(
                f"The function {tool.__name__} cannot be described as a tool: {error} "
                "Give it type hints and a docstring with an Args section."
            ) from error
    schema = plain_data(tool)
    if not isinstance(schema, dict):
        raise ToklabError(f"Tool {number} is not a JSON schema or a function: {str(tool)[:80]}.")
    return schema
