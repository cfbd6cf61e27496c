"""Remove the nulls with which Arrow fills in the fields that only other rows have."""

from dataclasses import replace
from typing import Any

from toklab.conversations.messages import Conversation, Message, is_part_list, tool_function

_MAY_BE_NULL = ("default", "const")  # in a JSON schema


def without_nulls(conversation: Conversation) -> Conversation:
    """A null that a tool's schema allows, as an argument or as a default, stays."""
    tools = conversation.tools
    if _stripped(tools, _MAY_BE_NULL) != tools:  # Arrow was here, so a null default is its own too
        tools = _stripped(tools)
    functions = map(tool_function, tools or ())
    schemas = {str(function.get("name")): function.get("parameters") for function in functions}
    rejected, variables = conversation.rejected, conversation.variables
    return replace(
        conversation,
        messages=[_message(message, schemas) for message in conversation.messages],
        rejected=rejected and [_message(message, schemas) for message in rejected],
        tools=tools,
        variables=_stripped(variables),
    )


def _stripped(value: Any, spared: tuple[str, ...] = ()) -> Any:
    if isinstance(value, list):
        return [_stripped(item, spared) for item in value]
    if not isinstance(value, dict):
        return value
    kept = ((key, item) for key, item in value.items() if item is not None or key in spared)
    return {key: _stripped(item, spared) for key, item in kept}


def _message(message: Message, schemas: dict[str, Any]) -> Message:
    if is_part_list(message.get("content")):
        message = message | {"content": _stripped(message["content"])}
    if isinstance(message.get("tool_calls"), list):
        message = message | {"tool_calls": [_call(call, schemas) for call in message["tool_calls"]]}
    return message


def _call(call: Any, schemas: dict[str, Any]) -> Any:
    if not isinstance(call, dict):
        return call
    if isinstance(call.get("function"), dict):
        return call | {"function": _call(call["function"], schemas)}
    if "arguments" not in call:
        return call
    return call | {"arguments": _arguments(call["arguments"], schemas.get(str(call.get("name"))))}


def _arguments(value: Any, schema: Any) -> Any:
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, list):
        return [_arguments(item, schema.get("items")) for item in value]
    if not isinstance(value, dict):
        return value
    properties = schema.get("properties")
    properties = properties if isinstance(properties, dict) else {}
    return {
        key: _arguments(item, properties.get(key))
        for key, item in value.items()
        if item is not None or _allows_null(properties.get(key))
    }


def _allows_null(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    kind, choices = schema.get("type"), schema.get("anyOf") or schema.get("oneOf")
    if isinstance(choices, list):
        return any(map(_allows_null, choices))
    kinds = kind if isinstance(kind, list) else [kind]
    return kind is None or "null" in kinds or bool(schema.get("nullable"))
