"""What a template leaves out of a conversation without a word, or writes in another form.

Without a trace, a message is looked for in its own turn. That settles a sound row, and a row that
has only lost its reasoning; any other row has to be traced to say what happened.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from toklab.conversations.checks.rendering import listed, quoted
from toklab.conversations.messages import (
    END_OF_THOUGHT,
    is_plain,
    media_parts,
    text_parts,
    tool_name,
)
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest
from toklab.conversations.template.turns import loop_turns, shared_length
from toklab.core.findings import Finding

# Templates act on tags and switches in a message, and write their own in their place.
_TAG = r"<[^\s<>]{1,60}>|/(?:no_?)?think\b|/system_override\b"
_TAGS = re.compile(_TAG)
_NOT_SAID = re.compile(rf"{_TAG}|\W")
_PLACES = {
    "message": "",
    "part": "part of ",
    "tool call": "a tool call of ",
    "image": "an image of ",
}


class Omission(NamedTuple):
    number: int  # of the message
    what: Literal["message", "part", "tool call", "image", "reasoning", "altered"]
    text: str
    written: str = ""  # what an altered text became


def omissions(
    request: RenderRequest, whole: Rendered, *, writes_images: bool = True
) -> list[Omission]:
    traced: dict[tuple[int, str], str] = defaultdict(str)
    for run in whole.runs:
        if run.source == "message":
            traced[run.number, run.part] += whole.text[run.start : run.end]
    turns = loop_turns(whole)
    found: list[Omission] = []
    for number, message in enumerate(request.messages):
        if not request.trace and number in turns and is_plain(message):
            start, end = turns[number]
            if whole.text.find(message["content"].strip(), start, end) >= 0:
                continue
        parts = text_parts(message)
        if request.trace:
            kept = {part: traced[number, part] for part in parts}
        else:
            start, end = turns.get(number) or _outside_loop(message, whole)
            kept = _looked_up(message, parts, whole.text[start:end])
        found += _from_message(number, message, parts, kept)
        if not writes_images and media_parts(message):
            found.append(Omission(number, "image", media_parts(message)[0]["type"]))
    return found


def _outside_loop(message: Mapping[str, Any], whole: Rendered) -> tuple[int, int]:
    """Where a message with no turn may be: a system prompt comes before the first turn ends."""
    if message["role"] == "system" and whole.rounds:
        first = next((each for each in whole.rounds if each.message is not None), whole.rounds[-1])
        return 0, first.end
    return 0, 0


def _looked_up(message: Mapping[str, Any], parts: dict[str, str], turn: str) -> dict[str, str]:
    """What may be left of each part, going by the text of the turn alone."""
    kept = {}
    for part, text in parts.items():
        sought = text.removesuffix("(…)").strip()
        if part == "content" and not isinstance(message["content"], str):
            is_there = json.dumps(message["content"], ensure_ascii=False) in turn
        else:
            is_there = part.startswith("content") or sought in turn
        kept[part] = turn if is_there else ""
    return kept


def _from_message(
    number: int, message: Mapping[str, Any], parts: dict[str, str], kept: dict[str, str]
) -> Iterator[Omission]:
    for part, text in parts.items():
        written = kept[part]
        if not part.startswith("content"):
            if not written:
                yield Omission(number, "reasoning" if part == "reasoning" else "tool call", text)
        elif text.strip() not in written:
            *thoughts, reply = END_OF_THOUGHT.split(text)
            thought = "".join(thoughts)
            is_data = part == "content" and not isinstance(message["content"], str)
            if (not written and not thoughts) or (not is_data and _is_shortened(reply, written)):
                some_kept = any(kept[other] for other in parts if other != "reasoning")
                yield Omission(number, "part" if some_kept else "message", text)
                continue
            if _said(thought) and not _is_intact(thought, written):
                yield Omission(number, "reasoning", thought)
            if not is_data and not _is_intact(reply, written) and not _is_quoted(reply, written):
                yield Omission(number, "altered", reply.strip(), written.strip())


def _said(text: str) -> int:
    return len(_NOT_SAID.sub("", text))


def _is_intact(text: str, written: str) -> bool:
    """Whether all that stands between the tags of `text` was written, trimmed at most."""
    return all(piece.strip() in written for piece in _TAGS.split(text))


def _is_shortened(text: str, written: str) -> bool:
    """Letters and digits are counted, because trimming and escaping lose none."""
    return text.strip() not in written and _said(written) < _said(text)


def _is_quoted(text: str, written: str) -> bool:
    """Some templates write messages as JSON, by design."""
    return json.dumps(text.strip(), ensure_ascii=False)[1:-1] in written


def reasoning_blocks(request: RenderRequest) -> int:
    """How many of the messages have reasoning, in a field of its own or before `</think>`."""
    count = 0
    for message in request.messages:
        if is_plain(message) and "</" not in message["content"]:
            continue
        if message["role"] == "assistant":
            parts = text_parts(message)
            thoughts = (END_OF_THOUGHT.split(text)[:-1] for text in parts.values())
            count += "reasoning" in parts or any(_said("".join(each)) for each in thoughts if each)
    return count


def dropped(request: RenderRequest, found: list[Omission]) -> Iterator[Finding]:
    def place(omission: Omission) -> str:
        return f"message {omission.number} ({request.messages[omission.number]['role']})"

    if lost := [omission for omission in found if omission.what in _PLACES]:
        role = request.messages[lost[0].number]["role"]
        whole_of = "all " if lost[0].what == "part" else ""
        yield Finding(
            "message-dropped",
            "error",
            f"The template silently leaves out {listed(_PLACES[o.what] + place(o) for o in lost)}.",
            f"{role}: {quoted(lost[0].text)} is not {whole_of}in the rendered text",
            "Use a role and a form of content (a string, or a list of parts) that the template "
            "reads, or another template.",
        )
    if altered := [omission for omission in found if omission.what == "altered"]:
        first = altered[0]
        start = max(shared_length(first.text, first.written) - 20, 0)
        change = f"{quoted(first.text[start:])} becomes {quoted(first.written[start:])}"
        yield Finding(
            "content-mangled",
            "warning",
            f"The template alters the text of {listed(map(place, altered))}: {change}.",
            change,
            "Look for a filter such as replace, escape or tojson in the template.",
        )
    if unreasoned := [omission for omission in found if omission.what == "reasoning"]:
        yield Finding(
            "reasoning-dropped",
            "info",
            f"The reasoning of message {listed(str(each.number) for each in unreasoned)} is left "
            "out, so the model neither sees nor learns it.",
            f"{quoted(unreasoned[0].text)} is not in the rendered text",
            "To train on it, end the conversation at that turn, or use a template that keeps it.",
        )


def dropped_tools(request: RenderRequest, whole: Rendered) -> Iterator[Finding]:
    tools = [(at, tool) for at, tool in enumerate(request.tools or ()) if tool]
    if not tools:
        return
    if request.trace:
        present = {run.number for run in whole.runs if run.source == "tool"}
    else:
        present = _named_before_replies(request, whole)
    if absent := [tool for at, tool in tools if at not in present]:
        which = "the" if len(absent) == len(tools) else f"{len(absent)} of the {len(tools)}"
        yield Finding(
            "tools-dropped",
            "error",
            f"The template silently leaves out {which} tool definitions.",
            f"{json.dumps(absent[0], ensure_ascii=False)[:70]}… is not in the rendered text",
            "Use a template that renders tools, or describe them in the system message.",
        )


def _named_before_replies(request: RenderRequest, whole: Rendered) -> set[int]:
    """The tools whose names stand before the first reply more often than in those messages."""
    roles = [message["role"] for message in request.messages]
    first = roles.index("assistant") if "assistant" in roles else len(roles)
    opening = whole.text[: loop_turns(whole).get(first, (len(whole.text),))[0]]
    said = repr(request.messages[:first])
    names = (str(tool_name(tool)) for tool in request.tools or ())
    return {at for at, name in enumerate(names) if opening.count(name) > said.count(name)}
