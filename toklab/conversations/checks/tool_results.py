"""Tool calls against their results: each call needs a result, and each result a call."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toklab.conversations.checks.rendering import listed
from toklab.conversations.messages import called_functions, text_parts, tool_name
from toklab.conversations.sandbox.protocol import RenderRequest
from toklab.core.findings import Finding

RESULT_ROLES = frozenset(["tool", "ipython", "function", "observation", "function_response"])
_PROMPT_ROLES = ("system", "developer", "user", "human")
# Many data sets keep a call in the reply's text: in a tag, as JSON, as code, or after "Action:".
_CALL_IN_TEXT = re.compile(
    r"[<\[][^<>\[\]\s]{0,30}(?:tool|function|call|invoke|python|execute|search|code)"
    r"""|\{\s*["']|```|\w\((?:\)|["']|\w+\s*=)|^\s*action\b""",
    re.IGNORECASE | re.MULTILINE,
)


def unanswered_calls(messages: Sequence[Mapping[str, Any]]) -> Iterator[Finding]:
    """A conversation may end on a call. If it goes on, each call needs its result."""
    for number, message in enumerate(messages[:-1]):
        if not (calls := called_functions(message)):
            continue
        results = []
        for later in messages[number + 1 : number + 1 + len(calls)]:
            if later["role"] not in RESULT_ROLES:
                break
            results.append(later)
        asked = {str(c["id"]) for c in message["tool_calls"] if isinstance(c, dict) and c.get("id")}
        answered = {str(result["tool_call_id"]) for result in results if "tool_call_id" in result}
        bundled = len(results) == 1 and isinstance(results[0].get("content"), list)
        if "tool_responses" in message or bundled:
            continue
        if len(results) < len(calls):
            problem = f"{len(calls)} tool call(s), and {len(results)} result(s) follow"
        elif asked and answered and asked != answered:
            problem = f"the call {listed(sorted(asked - answered))}, and no result has that id"
        else:
            continue
        yield Finding(
            "call-without-result",
            "warning",
            f"Message {number} makes {problem}.",
            f"message {number + 1} has the role {messages[number + 1]['role']!r}",
            "Follow each call with a message of the role 'tool', or end the conversation there.",
        )


def uncalled_results(request: RenderRequest) -> Iterator[Finding]:
    """A result answers the call with its id or, where either has none, the first that waits."""
    waiting: list[str | None] = []  # the id of each call that has no result yet
    caller = None  # the message before this run of results
    for number, message in enumerate(request.messages):
        if message["role"] not in RESULT_ROLES:
            waiting += _call_ids(message)
            caller = message
            continue
        own = _id(message.get("tool_call_id"))
        if own in waiting:
            waiting.remove(own)
        elif waiting and (own is None or None in waiting):
            waiting.remove(waiting[0] if own is None else None)
        elif caller is None or not _calls_in_text(caller, request.tools):
            yield _uncalled(request.messages, number, own)
            return


def _id(value: Any) -> str | None:
    return None if value in (None, "") else str(value)


def _call_ids(message: Mapping[str, Any]) -> list[str | None]:
    calls = message.get("tool_calls")
    if not isinstance(calls, list):
        return [None] if "function_call" in message else []
    return [_id(call.get("id")) if isinstance(call, dict) else None for call in calls]


def _calls_in_text(message: Mapping[str, Any], tools: Sequence[Any] | None) -> bool:
    """Whether a reply seems to make calls of its own notation, whose number is then unknown."""
    if message["role"] in _PROMPT_ROLES or _call_ids(message):
        return False
    parts = text_parts(message)
    text = "\n".join(parts[part] for part in parts if part != "reasoning")
    content = message.get("content")
    if isinstance(content, list):  # a part such as {"type": "tool_use"}
        text += "".join(f"<{part.get('type')}>" for part in content if isinstance(part, dict))
    names = [f"{tool_name(tool)}{bracket}" for tool in tools or () for bracket in "([{"]
    return bool(_CALL_IN_TEXT.search(text)) or any(name in text for name in names)


def _uncalled(messages: Sequence[Mapping[str, Any]], number: int, own: str | None) -> Finding:
    earlier = [call for message in messages[:number] for call in _call_ids(message)]
    if not earlier:
        problem = "no call comes before it"
    elif own is not None and own not in earlier and any(earlier):
        problem = f"no call before it has its id, {own!r}"
    else:
        problem = "its call has a result already" if own else "every call has a result already"
    return Finding(
        "result-without-call",
        "warning",
        f"Message {number} is a tool's result, but {problem}.",
        "roles: " + ", ".join(each["role"] for each in messages[max(number - 3, 0) : number + 1]),
        "Put the call in the assistant's message before it, under 'tool_calls' and with the same "
        "id, or remove the result.",
    )
