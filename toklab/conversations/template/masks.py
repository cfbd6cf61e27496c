"""Which text of a rendered conversation is the assistant's, for a template that does not say.

The mask comes from the final rendering, so it holds where a template rewrites earlier turns.
`features/finetune/repair/tags.py` writes the same rule into the template, in Jinja.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from toklab.conversations.messages import is_trained
from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest, Run
from toklab.conversations.template.turns import loop_turns, turn_starts
from toklab.core.tokens import Span

# A reply may spell the `<think>` that the generation prompt has given it already.
_LEAD = re.compile(r"^(?:\s|</?think>)*")


@dataclass(frozen=True)
class MaskRule:
    """How to cut the reply out of an assistant's turn. `learning.py` finds it for a template."""

    # What the model is given and not asked to write, the longest first.
    headers: tuple[str, ...] = ()
    # Where nothing closes a turn, the model stops by writing the marker that opens the next.
    openers: tuple[str, ...] = ()
    # The markers around a tool's result that stands within the turn.
    result: tuple[str, str] | None = None
    # What closes the last reply or call, where that is written after the loop.
    closers: tuple[str, ...] = ()


class Mask(NamedTuple):
    """The trained spans in order; or None, and why they cannot be told."""

    spans: list[Span] | None
    reason: str = ""


def assistant_mask(
    renderer: Renderer, rule: MaskRule, request: RenderRequest, whole: Rendered
) -> Mask:
    """The template's own mask, or else a derived one, which is checked if `whole` was traced."""
    if renderer.tagged:
        return Mask(sorted(span for span in whole.generated if span[0] < span[1]))
    spans = derived_spans(renderer, rule, request, whole)
    fault = mask_fault(request, whole, spans) if whole.runs else ""
    return Mask(None, fault) if fault else Mask(spans)


def message_turns(renderer: Renderer, request: RenderRequest, whole: Rendered) -> dict[int, Span]:
    """The turn of each message that has one. Without a trace, only those that a loop wrote."""
    turns = loop_turns(whole)
    if whole.runs and len(turns) < len(request.messages):
        cut = enumerate(pairwise(turn_starts(renderer, request, whole)))
        turns = {at: span for at, span in cut if span[0] < span[1]} | turns
    return turns


def derived_spans(
    renderer: Renderer, rule: MaskRule, request: RenderRequest, whole: Rendered
) -> list[Span]:
    spans: list[Span] = []
    for at, turn in message_turns(renderer, request, whole).items():
        if is_trained(request.messages[at]):
            is_last = at == len(request.messages) - 1
            spans += reply_spans(rule, whole.text, turn, is_last)
    return sorted({span for span in spans if span[0] < span[1]})


def reply_spans(rule: MaskRule, text: str, turn: Span, is_last: bool) -> Iterator[Span]:
    """The trained text of one assistant's turn: from the first header in it to its stop token."""
    start, turn_end = turn
    first = turn_end
    for header in rule.headers:
        found = text.find(header, turn[0], turn_end)
        if 0 <= found < first:
            first, start = found, found + len(header)
    end = turn_end if rule.openers else start + len(text[start:turn_end].rstrip())

    while rule.result and (opened := text.find(rule.result[0], start, end)) >= 0:
        if opened > start:
            yield start, opened + len(rule.result[0])
        closed = text.find(rule.result[1], opened, end)
        start = end if closed < 0 else closed + len(rule.result[1])
    yield start, end

    for stop in rule.closers if is_last else rule.openers:
        if text.startswith(stop, turn_end):
            yield turn_end, turn_end + len(stop)
            break


def mask_fault(request: RenderRequest, whole: Rendered, spans: Sequence[Span]) -> str:
    """Check a mask against the trace: it must hold the assistant's text, and nobody else's."""
    ends = [end for _, end in spans]
    calls_seen = set()
    for run in whole.runs:
        piece = whole.text[run.start : run.end]
        start, end = run.end - len(_LEAD.sub("", piece, count=1)), run.start + len(piece.rstrip())
        if start >= end or run.source == "variable" or run.part in ("role", "other"):
            continue
        at = bisect_right(ends, start)
        touches = at < len(spans) and spans[at][0] < end
        if not (run.source == "message" and is_trained(request.messages[run.number])):
            if touches:
                return f"the mask would cover the text of {_owner(request, run)}"
            continue
        if run.part.startswith("tool_calls"):  # a result's turn may repeat the name of its call
            if (run.number, run.part) in calls_seen:
                continue
            calls_seen.add((run.number, run.part))
        if not touches or spans[at][0] > start or spans[at][1] < end:
            return f"the mask would miss text of {_owner(request, run)}"
    return ""


def _owner(request: RenderRequest, run: Run) -> str:
    if run.source != "message":
        return f"{run.source} {run.number}"
    return f"message {run.number} ({request.messages[run.number]['role']})"
