"""Text that a rendering ties to the wrong message. These checks read its trace."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from toklab.conversations.checks.tool_results import RESULT_ROLES
from toklab.conversations.messages import called_functions
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest, Run
from toklab.conversations.template.turns import extents, loop_turns
from toklab.core.findings import Finding

Messages = Sequence[Mapping[str, Any]]

_PROMPT_ROLES = ("system", "developer")


class Call(NamedTuple):
    message: int
    position: int  # among the calls of its message
    name: str
    id: str | None


def could_be_misplaced(messages: Messages) -> bool:
    """Whether a conversation is worth a trace: it has several calls, or a late system message."""
    calls = 0
    for number, message in enumerate(messages):
        if "tool_calls" in message:
            calls += len(called_functions(message))
        elif (number and message["role"] in _PROMPT_ROLES) or (calls and message.get("name")):
            return True
    return calls > 1


def misplaced(request: RenderRequest, whole: Rendered) -> Iterator[Finding]:
    messages = request.messages
    for problem in (
        *_results(messages, whole),
        *_replies(messages, whole),
        *_late(messages, whole),
    ):
        yield Finding(
            "message-misplaced",
            "error",
            f"In the rendered text, {problem}.",
            "roles: " + ", ".join(message["role"] for message in messages[:12]),
            "Give results in the order of their calls, make one call a message, and put the system "
            "message first. Or use another template.",
        )


def answered_calls(messages: Messages) -> dict[int, Call]:
    """The call that each result answers: by its id, else by its name, else the first that waits."""
    waiting: list[Call] = []
    answered = {}
    for number, message in enumerate(messages):
        for position, function in enumerate(called_functions(message)):
            call = message["tool_calls"][position]
            own = call.get("id") if isinstance(call, dict) else None
            waiting.append(Call(number, position, str(function.get("name")), own and str(own)))
        if message["role"] in RESULT_ROLES and waiting:
            by_id = [call for call in waiting if call.id == str(message.get("tool_call_id"))]
            by_name = [call for call in waiting if call.name == message.get("name")]
            answered[number] = (by_id or by_name or waiting)[0]
            waiting.remove(answered[number])
    return answered


def _results(messages: Messages, whole: Rendered) -> Iterator[str]:
    answered = answered_calls(messages)
    names = {str(f.get("name")) for message in messages for f in called_functions(message)}
    labels = names | {call.id for call in answered.values() if call.id}
    starts = _content_starts(whole)
    in_order = sorted(answered.keys() & starts.keys(), key=starts.__getitem__)
    for number in in_order:
        call = answered[number]
        written = _labels(whole, number, starts[number], labels)
        siblings = [at for at in in_order if answered[at].message == call.message]
        is_only_name = [answered[at].name for at in siblings].count(call.name) == 1
        if call.name not in written and (others := written & names):
            yield f"the result of {call.name!r} (message {number}) stands under {min(others)!r}"
        elif call.id in written or (call.name in written and is_only_name):
            continue
        elif siblings.index(number) != call.position:
            yield (
                f"only its position ties a result to a call, and message {number} stands where "
                f"the result of another call than its {call.name!r} belongs"
            )


def _content_starts(whole: Rendered) -> dict[int, int]:
    runs = (run for run in reversed(whole.runs) if run.source == "message")
    return {run.number: run.start for run in runs if run.part.startswith("content")}


def _labels(whole: Rendered, number: int, start: int, labels: set[str]) -> set[str]:
    """The names and ids of calls in a result's turn, or else the one just before its text."""
    if turn := loop_turns(whole).get(number):
        runs = [run for run in whole.runs if turn[0] <= run.start < turn[1]]
    else:
        runs = [run for run in whole.runs if run.end <= start][-1:]
    beside = (run for run in runs if not run.part.startswith("content"))
    return {whole.text[run.start : run.end] for run in beside} & labels


def _replies(messages: Messages, whole: Rendered) -> Iterator[str]:
    turns = loop_turns(whole)
    replies = {at: turn for at, turn in turns.items() if messages[at]["role"] == "assistant"}
    owners = {start: at for at, (start, _) in replies.items()}
    starts = sorted(owners)
    for run in filter(_is_said, whole.runs):
        own = replies.get(run.number)
        if own is None or own[0] <= run.start < own[1]:
            continue
        other = owners[starts[max(bisect_right(starts, run.start) - 1, 0)]]
        # A reply's turn may hold a tool's result, which repeats the name of its call.
        is_label = run.part.startswith("tool_calls") and messages[other - 1]["role"] in RESULT_ROLES
        if replies[other][0] <= run.start < replies[other][1] and not is_label:
            yield f"text of message {run.number} stands in the reply of message {other}"
            return


def _is_said(run: Run) -> bool:
    return run.source == "message" and run.part not in ("role", "other")


def _late(messages: Messages, whole: Rendered) -> Iterator[str]:
    written, reached = extents(whole), 0
    for number, (start, _) in sorted(written.items()):
        if messages[number]["role"] not in _PROMPT_ROLES:
            reached = max(reached, start)
        elif start < reached:
            yield f"message {number} ({messages[number]['role']}) stands before earlier messages"
