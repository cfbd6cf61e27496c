"""Small conversations that draw out what a template does."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from toklab.conversations.messages import Message
from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest
from toklab.conversations.template.turns import extents

PROBE_BUDGET = 2.0  # CPU seconds for one group of probes
TOOL = {
    "type": "function",
    "function": {
        "name": "get_time",
        "description": "Tell the time in a city.",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string", "description": "The city."}},
            "required": ["city"],
        },
    },
}
# What templates that write a schema field by field tend to lose.
AWKWARD_TOOL = {
    "type": "function",
    "function": {
        "name": "book_table",
        "description": "Book a table.",
        "parameters": {
            "type": "object",
            "properties": {
                "description": {"type": "string", "description": "The occasion."},
                "seats": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
                "guest": {"$ref": "#/$defs/Guest"},
            },
            "$defs": {"Guest": {"type": "object", "properties": {"age": {"type": "integer"}}}},
        },
    },
}
TURNS = (("user", "Tea?"), ("assistant", "Yes please"), ("user", "Milk?"), ("assistant", "No"))
# What escaping, cutting short and tidying of whitespace would each change.
AWKWARD = 'Use "a<b" & c>d:\n\n    if a:\n\tb  = "c\\d"\n' + "Then stir it well. " * 60 + "Done."
_CALL_ID = "call00001"  # Mistral's templates insist on nine letters or digits


class Probe(NamedTuple):
    """A conversation that the template rendered, with a trace."""

    request: RenderRequest
    whole: Rendered


def message(role: str, text: str, *, as_parts: bool = False) -> Message:
    return {"role": role, "content": [{"type": "text", "text": text}] if as_parts else text}


def probe_conversation(*, as_parts: bool = False, with_tools: bool = False) -> RenderRequest:
    messages = [message(role, text, as_parts=as_parts) for role, text in TURNS]
    return RenderRequest(messages, [TOOL] if with_tools else None, trace=True)


def takes_parts(request: RenderRequest) -> bool:
    return isinstance(request.messages[0]["content"], list)


def with_reasoning(request: RenderRequest) -> RenderRequest:
    thought = {"reasoning_content": "Let me think."}
    messages = [{**m, **thought} if m["role"] == "assistant" else m for m in request.messages]
    return request._replace(messages=messages)


def with_inline_reasoning(request: RenderRequest) -> RenderRequest:
    messages = [
        {**m, "content": f"<think>\nLet me think.\n</think>\n\n{m['content']}"}
        if m["role"] == "assistant" and isinstance(m["content"], str)
        else m
        for m in request.messages
    ]
    return request._replace(messages=messages)


def with_awkward_text(request: RenderRequest) -> RenderRequest:
    """The first question and the last reply hold code, and are long."""
    first, *between, last = request.messages
    asked, replied = (
        message(m["role"], AWKWARD, as_parts=takes_parts(request)) for m in (first, last)
    )
    return request._replace(messages=[asked, *between, replied])


def variations(probes: Sequence[Probe]) -> list[RenderRequest]:
    """The probes with a system message or reasoning, ended at each message, and with a prompt."""
    plain = [probe.request for probe in probes]
    forms = [*plain, *(opening_with(request, "system") for request in plain)]
    forms += [change(r) for r in plain for change in (with_reasoning, with_inline_reasoning)]
    return [
        prefix(form, size, prompted=form.messages[size - 1]["role"] != "assistant")
        for form in forms
        for size in range(2, len(form.messages) + 1)
    ]


def opening_with(request: RenderRequest, role: str) -> RenderRequest:
    first = message(role, "Answer briefly.", as_parts=takes_parts(request))
    return request._replace(messages=[first, *request.messages])


def prefix(request: RenderRequest, size: int, *, prompted: bool = False) -> RenderRequest:
    """The first `size` messages, with or without the generation prompt."""
    return request._replace(
        messages=request.messages[:size],
        add_generation_prompt=prompted,
        continue_final_message=False,
    )


def rendered(renderer: Renderer, requests: list[RenderRequest]) -> list[Probe]:
    """Those of the requests that the template does not refuse."""
    outcomes = renderer.render(requests, budget=PROBE_BUDGET)
    pairs = zip(requests, outcomes, strict=True)
    return [Probe(request, whole) for request, whole in pairs if isinstance(whole, Rendered)]


def plain_probe(renderer: Renderer) -> Probe | None:
    """Two turns each, in the first form that the template writes in full."""
    forms = [
        probe_conversation(),
        probe_conversation(as_parts=True),
        probe_conversation(with_tools=True),
        with_reasoning(probe_conversation()),
    ]
    complete = (p for p in rendered(renderer, forms) if len(extents(p.whole)) == len(TURNS))
    return next(complete, None)


def tool_probe(renderer: Renderer, plain: RenderRequest) -> Probe | None:
    """The plain probe with a call (message 1) and its result (message 2), if the template can."""
    forms = [_with_call(plain, arguments) for arguments in ({"city": "Oslo"}, '{"city": "Oslo"}')]
    complete = (p for p in rendered(renderer, forms) if extents(p.whole).keys() >= {1, 2})
    return next(complete, None)


def _with_call(plain: RenderRequest, arguments: Any) -> RenderRequest:
    as_parts = takes_parts(plain)
    function = {"name": "get_time", "arguments": arguments}
    call = {**plain.messages[1], **message("assistant", "", as_parts=as_parts)}
    call["tool_calls"] = [{"id": _CALL_ID, "type": "function", "function": function}]
    result = message("tool", "Four o'clock", as_parts=as_parts)
    result |= {"name": "get_time", "tool_call_id": _CALL_ID}
    first, *others = plain.messages
    return plain._replace(messages=[first, call, result, *others], tools=[TOOL])
