"""Where each message's turn lies in a rendered conversation.

Nearly every template writes one message in each round of a loop, and the sandbox reports those
rounds. Any other turn is found from where the message's own text ended up, which needs a trace.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence

from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest
from toklab.core.tokens import Span

_SPACE = re.compile(r"\s*")
_CALL_TAG = re.compile(r"</.*(?:tool|call|function)", re.IGNORECASE)  # it ends a call, not a turn


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    """How far two texts, or two lists of ids, agree."""
    differences = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def past_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def loop_turns(whole: Rendered) -> dict[int, Span]:
    """The turn of each message that a loop wrote. Of several, the last loop's counts."""
    turns = {r.message: (r.start, r.end) for r in whole.rounds if r.message is not None}
    # A loop may go over copies of the messages. Then only a trace tells whose each round is.
    if whole.runs and (unnamed := [each for each in whole.rounds if each.message is None]):
        starts = [each.start for each in unnamed]
        first_runs = {run.number: run for run in reversed(whole.runs) if run.source == "message"}
        for number, run in first_runs.items():
            at = bisect_right(starts, run.start) - 1
            if at >= 0 and run.start < unnamed[at].end:
                turns.setdefault(number, (unnamed[at].start, unnamed[at].end))
    return turns


def extents(whole: Rendered) -> dict[int, Span]:
    """From the first character to the last that each message put in a traced text."""
    found: dict[int, Span] = {}
    for run in whole.runs:
        if run.source == "message":
            found[run.number] = (found.get(run.number, run)[0], run.end)
    return found


def turn_starts(renderer: Renderer, request: RenderRequest, whole: Rendered) -> list[int]:
    """Where each message's turn begins in a traced text, and then where the last one ends."""
    text, written, looped = whole.text, extents(whole), loop_turns(whole)
    closers = _closers(renderer, request, whole, written)
    limits, limit = [], len(text)  # where the next message is known to have begun
    for at in reversed(range(len(request.messages))):
        limits.append(limit)
        limit = min(limit, (looped.get(at) or written.get(at) or (limit,))[0])

    ends: list[int] = []
    for at, limit in enumerate(reversed(limits)):
        if at in looped:
            end = looped[at][1]
        elif at not in written:
            end = 0
        elif at + 1 in looped:
            end = max(limit, written[at][1])
        else:
            end = _closed(renderer, text, (written[at][1], limit), closers)
        ends.append(max([end, *ends[-1:]]))
    first = min((start for start, _ in written.values()), default=len(text))
    start = _preamble_end(renderer, request, whole, first, closers)
    return [min(start, ends[0]), *ends]


def _closers(
    renderer: Renderer, request: RenderRequest, whole: Rendered, written: dict[int, Span]
) -> set[str]:
    """The markers that end a turn: those that directly follow a plain message's text."""
    found = set()
    for at, (_, end) in written.items():
        message = request.messages[at]
        marker = renderer.marker.match(whole.text, past_space(whole.text, end))
        if marker and message["role"] != "tool" and "tool_calls" not in message:
            found.add(marker[0])
    return found


def _closed(renderer: Renderer, text: str, gap: Span, closers: set[str]) -> int:
    """Where a turn ends within the `gap` between its message's text and the next one's."""
    start, limit = gap
    markers = list(renderer.marker.finditer(text, start, limit))
    known = [marker for marker in markers if marker[0] in closers]
    closing = known or [marker for marker in markers if not _CALL_TAG.search(marker[0])] or markers
    end = closing[0].end() if closing else start
    return max(start, min(past_space(text, end), limit))


def _preamble_end(
    renderer: Renderer, request: RenderRequest, whole: Rendered, first: int, closers: set[str]
) -> int:
    """Past BOS, and past any turn that the template adds before the text of the `first` message."""
    text, bos = whole.text, renderer.roles.get("bos_token", "")
    # Where BOS is also the marker that opens every turn, it belongs to the first of them.
    opens_turns = bos + request.messages[0]["role"] in text or bos + "system" in text
    end = len(bos) if text.startswith(bos) and not opens_turns else 0
    turn_start = loop_turns(whole).get(0, (0, 0))[0]
    closed = False
    for marker in renderer.marker.finditer(text, 0, first):
        if marker[0] in closers and marker.start() not in (0, turn_start):
            end, closed = past_space(text, marker.end()), True
    if not closed:
        end = max([end, *(run.end for run in whole.runs if run.end <= first)])
    return min(max(end, turn_start), first)
