"""The one reader of conversations, for `chat`, the audit and every corpus.

A dialect is a function that takes a row and returns its Conversation, or None if the row is in
another dialect. Messages with a `role` and a `content` are what trainers read, so they pass through
unaltered: `{"role": "human"}` stays `human`, as it would in training.
"""

import ast
import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from typing import Any

from toklab.conversations.messages import (
    ROLES,
    Conversation,
    ConversationError,
    Message,
    is_missing,
    plain_data,
    tool_name,
)
from toklab.core.tokens import well_formed

Row = Mapping[str, Any]
Dialect = Callable[[Row], Conversation | None]

CONVERSATION_COLUMNS = ("messages", "conversations", "conversation")
ROLE_ALIASES = {
    "human": "user",
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bot": "assistant",
    "model": "assistant",
    "observation": "tool",
    "function_response": "tool",
    **{role: role for role in ROLES},
}
_SHAREGPT_KEYS = {"from": "role", "role": "role", "value": "content", "content": "content"}
_MESSAGES_AS_TEXT = re.compile(r"""\s*\[\s*\{\s*["'](role|from|content|value)["']\s*:""")
_STRINGS_AND_MESSAGES = "a mix of strings and messages"
_SHARED_COLUMNS = ("tools", "functions", "system", "chat_template_kwargs")

DIALECTS: dict[Dialect, tuple[tuple[str, ...], tuple[str, ...]]] = {}
"""Each dialect in the order tried, with the columns that it needs and those that it may read."""


def dialect(*needs: str, optional: tuple[str, ...] = ()) -> Callable[[Dialect], Dialect]:
    """Register a dialect. It is offered the rows that have a value in every column of `needs`."""

    def register(read: Dialect) -> Dialect:
        DIALECTS[read] = (needs, optional)
        return read

    return register


def other_columns(row: Mapping[Any, Any], conversation: Conversation) -> dict[Any, Any]:
    """The cells of a row that are no part of its conversation, such as an id or a source."""
    read = set(dialect_columns()).difference(conversation.unread)
    return {key: value for key, value in row.items() if _column_name(key) not in read}


def read_row(row: Mapping[Any, Any]) -> Conversation | None:
    """The conversation in a row of any dialect; None if the row holds none."""
    cells: dict[str, Any] = {}
    for key, value in row.items():
        # `messages` comes before its synonyms, such as `conversations`.
        name = _column_name(key)
        if (key == "messages" or name not in cells) and not is_missing(value):
            cells[name] = value
    try:
        for read, (needs, optional) in DIALECTS.items():
            if all(column in cells for column in needs) and (conversation := read(cells)):
                if len(cells) == len(needs):
                    return conversation
                conversation = _with_shared_columns(conversation, cells)
                return _with_unread(conversation, cells, (*needs, *optional))
    except RecursionError as error:
        raise ConversationError("the conversation is nested too deeply.") from error
    return None


def read_column(row: Mapping[Any, Any], messages: Any) -> Conversation:
    """The conversation whose `messages` stand in a column of `row` that the user named."""
    shared = {key: value for key, value in row.items() if _column_name(key) in _SHARED_COLUMNS}
    conversation = read_row({**shared, "messages": messages})
    if conversation is None:
        raise ConversationError("the conversation is missing (null).")
    return conversation


def holds_conversations(columns: Iterable[Any]) -> bool:
    """Whether a table with these columns may be in one of the dialects."""
    names = set(map(_column_name, columns))
    return any(names.issuperset(needs) for needs, _ in DIALECTS.values())


def dialect_columns() -> tuple[str, ...]:
    """Every column that `read_row` may look at."""
    named = [column for needs, optional in DIALECTS.values() for column in (*needs, *optional)]
    return tuple(dict.fromkeys([*named, *CONVERSATION_COLUMNS, *_SHARED_COLUMNS]))


@dialect("messages")
def _chat(row: Row) -> Conversation:
    """A list of messages, with `role` and `content` or with ShareGPT's `from` and `value`."""
    return _conversation(row["messages"])


@dialect("chosen", "rejected", optional=("prompt",))
def _preference(row: Row) -> Conversation | None:
    """TRL's pairs: two completions of a `prompt`, or two whole conversations."""
    chosen = _completed(row.get("prompt"), row["chosen"])
    rejected = _completed(row.get("prompt"), row["rejected"])
    if chosen is None or rejected is None:
        return None
    size = chosen.prompt_size or _shared_messages(chosen.messages, rejected.messages)
    return replace(chosen, rejected=rejected.messages, prompt_size=size)


def _shared_messages(chosen: list[Message], rejected: list[Message]) -> int:
    """How many messages the two sides begin with. Each keeps at least its last."""
    pairs = zip(chosen[:-1], rejected[:-1], strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


@dialect("prompt", "completion")
def _prompt_completion(row: Row) -> Conversation | None:
    return _completed(row["prompt"], row["completion"])


@dialect("instruction", "output", optional=("input", "history"))
def _alpaca(row: Row) -> Conversation | None:
    """The instruction and its input make one user message, after the pairs in `history`."""
    texts = [plain_data(row.get(column, "")) for column in ("instruction", "input", "output")]
    if not all(isinstance(text, str) for text in texts):
        return None
    instruction, details, output = texts
    history = _parsed(row.get("history"), "history") if _is_filled(row.get("history")) else []
    if not isinstance(history, list) or any(
        not isinstance(pair, list) or len(pair) != 2 for pair in history
    ):
        raise ConversationError("'history' is not a list of [instruction, output] pairs.")
    messages = []
    for asked, answered in [*history, ("\n\n".join(filter(None, [instruction, details])), output)]:
        messages += [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
    return Conversation(messages, dialect="Alpaca")


def _completed(prompt: Any, completion: Any) -> Conversation | None:
    """A prompt and what follows it. As in TRL, two strings go through no template."""
    if _is_text(completion) and (prompt is None or _is_text(prompt)):
        messages = [
            {"role": "user", "content": plain_data(prompt or "")},
            {"role": "assistant", "content": plain_data(completion)},
        ]
        return Conversation(messages, prompt_size=1, templated=False)
    if isinstance(prompt, int | float) or isinstance(completion, int | float):
        return None
    ending = _as_conversation(completion, "assistant")
    repeats_prompt = _is_text(prompt) and any(m["role"] == "user" for m in ending.messages)
    if prompt is None:
        return ending
    if repeats_prompt:
        return replace(ending, dialect=ending.dialect or _STRINGS_AND_MESSAGES)
    opening = _as_conversation(prompt, "user")
    return Conversation(
        [*opening.messages, *ending.messages],
        dialect=opening.dialect or ending.dialect,
        prompt_size=len(opening.messages),
    )


def _as_conversation(value: Any, role: str) -> Conversation:
    if _is_text(value):
        message = {"role": role, "content": plain_data(value)}
        return Conversation([message], dialect=_STRINGS_AND_MESSAGES)
    return _conversation([value] if isinstance(value, Mapping) else value)


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not _MESSAGES_AS_TEXT.match(value)


def _is_filled(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else not is_missing(value)


def _conversation(value: Any) -> Conversation:
    if type(value) is list and all(map(_needs_no_cleaning, value)):
        return Conversation(list(value))
    turns = _parsed(value, "conversation")
    if not isinstance(turns, list):
        raise ConversationError(
            f"the conversation is a {type(turns).__name__}, not a list of messages."
        )
    messages, converted = [], False
    for number, turn in enumerate(turns):
        message = _fields(turn, number)
        if "role" not in message:
            message, converted = _from_sharegpt(message), True
        role = message.get("role")
        if not isinstance(role, str) or not role:
            raise ConversationError(f"message {number} has no 'role': {str(turn)[:80]}.")
        messages.append(message)
    return Conversation(messages, dialect="ShareGPT" if converted else "")


def _needs_no_cleaning(turn: Any) -> bool:
    """Whether a turn is just a role and a well-formed string, as nearly all are."""
    if type(turn) is not dict or len(turn) != 2:
        return False
    role, content = turn.get("role"), turn.get("content")
    if type(role) is not str or type(content) is not str:
        return False
    return role in ROLES and (content.isascii() or well_formed(content) == content)


def _fields(turn: Any, number: int) -> Message:
    """A message without its null fields, which transformers drops too."""
    if isinstance(turn, str) and turn.startswith("{"):
        turn = _parsed(turn, f"message {number}")
    if not isinstance(turn, dict):
        raise ConversationError(
            f"message {number} is a {type(turn).__name__}, not a role and a content."
        )
    if turn.get("content") == "<bytes>":
        raise ConversationError(f"the content of message {number} is bytes. Decode it to text.")
    return {key: value for key, value in turn.items() if value is not None}


def _from_sharegpt(turn: Message) -> Message:
    message = {_SHAREGPT_KEYS.get(str(key).lower(), key): value for key, value in turn.items()}
    role, content = message.get("role"), message.get("content")
    if role == "function_call" and isinstance(content, str):
        calls = [{"type": "function", "function": call} for call in read_tools(content) or []]
        return message | {"role": "assistant", "content": "", "tool_calls": calls}
    if isinstance(role, str):
        message["role"] = ROLE_ALIASES.get(role.lower(), role)
    if not isinstance(content, str | list | None):
        message["content"] = json.dumps(content, ensure_ascii=False)
    return message


def _with_shared_columns(conversation: Conversation, row: Row) -> Conversation:
    """Add what any dialect may keep beside its messages."""
    if "tools" in row:
        conversation = replace(conversation, tools=read_tools(row["tools"]))
    if functions := read_tools(row.get("functions")):
        conversation = _with_functions(conversation, functions)
    if "system" in row and conversation.templated:
        conversation = _with_system(conversation, plain_data(row["system"]))
    if _is_filled(row.get("chat_template_kwargs")):
        variables = _parsed(row["chat_template_kwargs"], "chat_template_kwargs")
        if not isinstance(variables, dict):
            raise ConversationError("'chat_template_kwargs' is not a mapping of names to values.")
        tools = read_tools(variables.pop("tools", None)) or conversation.tools
        conversation = replace(conversation, tools=tools, variables=variables)
    return conversation


def _with_unread(conversation: Conversation, row: Row, own: tuple[str, ...]) -> Conversation:
    """Note the columns that lost to others, such as a `prompt` beside `messages`."""
    read = {*own, *_SHARED_COLUMNS}
    if not conversation.templated:
        read -= {"tools", "functions"}
    if "system" in row:
        prompts = [m.get("content") for m in conversation.messages if m["role"] == "system"]
        if plain_data(row["system"]) not in prompts:
            read.remove("system")
    known = dialect_columns()
    unread = [name for name in row if name in known and name not in read and _is_filled(row[name])]
    return replace(conversation, unread=tuple(unread)) if unread else conversation


def _with_functions(conversation: Conversation, functions: list[Any]) -> Conversation:
    """OpenAI's older names for tools, their calls and their results, which no template reads."""
    rejected, tools = conversation.rejected, conversation.tools or []
    defined = [tool_name(tool) for tool in tools]
    added = [function for function in functions if tool_name(function) not in defined]
    return replace(
        conversation,
        messages=list(map(as_tool_message, conversation.messages)),
        rejected=rejected and list(map(as_tool_message, rejected)),
        tools=[*tools, *map(as_function_tool, added)],
        dialect=conversation.dialect or "OpenAI's functions",
    )


def as_function_tool(tool: Any) -> Any:
    """A tool's definition nested under `function`, as transformers and OpenAI write it."""
    if not isinstance(tool, dict) or "function" in tool or "name" not in tool:
        return tool
    function = {key: value for key, value in tool.items() if key != "type"}
    if "input_schema" in function:  # Anthropic's name for the parameters
        function["parameters"] = function.pop("input_schema")
    return {"type": "function", "function": function}


def as_tool_message(message: Message) -> Message:
    """A message with `function_call`, or the role `function`, in today's form."""
    if message["role"] == "function":
        return message | {"role": "tool"}
    if "function_call" not in message or "tool_calls" in message:
        return message
    others = {key: value for key, value in message.items() if key != "function_call"}
    return others | {"tool_calls": [{"type": "function", "function": message["function_call"]}]}


def _with_system(conversation: Conversation, system: Any) -> Conversation:
    has_system = any(message["role"] == "system" for message in conversation.messages)
    if has_system or not system or not isinstance(system, str | list):
        return conversation
    first = {"role": "system", "content": system}
    return replace(
        conversation,
        messages=[first, *conversation.messages],
        rejected=conversation.rejected and [first, *conversation.rejected],
        prompt_size=conversation.prompt_size and conversation.prompt_size + 1,
        dialect=conversation.dialect or "a 'system' column",
    )


def read_tools(value: Any) -> list[Any] | None:
    """A list of tool definitions, given as such or as JSON text."""
    if not _is_filled(value):
        return None
    tools = _parsed(value, "list of tools")
    if not tools:
        return None
    return tools if isinstance(tools, list) else [tools]


@lru_cache(maxsize=256)
def _column_name(key: Any) -> str:
    name = str(key).lstrip("\ufeff").strip().casefold()
    return "messages" if name in CONVERSATION_COLUMNS else name


def _parsed(value: Any, what: str) -> Any:
    """A cell as plain data. A CSV file can only hold a list as text."""
    if not isinstance(value, str):
        return plain_data(value)
    try:
        return plain_data(json.loads(value))
    except ValueError as error:
        try:  # DataFrame.to_csv writes a list in Python's notation
            return plain_data(ast.literal_eval(value))
        except (ValueError, SyntaxError, TypeError, MemoryError):
            raise ConversationError(f"the {what} is not valid JSON ({error}).") from error
