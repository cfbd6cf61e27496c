"""Learn from probes how a template opens and closes the assistant's turns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered
from toklab.conversations.template.masks import MaskRule, message_turns, reply_spans
from toklab.conversations.template.probes import (
    PROBE_BUDGET,
    Probe,
    prefix,
    rendered,
    with_reasoning,
)
from toklab.conversations.template.turns import extents, past_space, shared_length

_REASONING = re.compile(r"<[^<>\s]*(?:think|thought|reason)[^<>\s]*>", re.IGNORECASE)
_THINKING_ON = {"enable_thinking": True, "thinking": True}


class TurnStart(NamedTuple):
    """How one assistant turn of a probe begins."""

    lead: str  # what the template wrote in the turn before the message's own text
    prompt: str  # what the generation prompt puts in its place
    prompt_matters: bool  # whether add_generation_prompt changes the text at all
    inverted: bool = False  # whether the turn is opened only without add_generation_prompt


class Endings(NamedTuple):
    """What closes a reply, and a tool call, when a turn follows but not when it comes last."""

    reply: str = ""
    call: str = ""


def turn_openings(renderer: Renderer, probe: Probe) -> Iterator[TurnStart]:
    request, whole = probe
    turns, written = message_turns(renderer, request, whole), extents(whole)
    for at, message in enumerate(request.messages):
        if message["role"] != "assistant" or not (at in turns and {at - 1, at} <= written.keys()):
            continue
        before = [prefix(request, at, prompted=True), prefix(request, at)]
        prompted, unprompted = renderer.render(before, budget=PROBE_BUDGET)
        if not isinstance(prompted, Rendered) or at - 1 not in extents(prompted):
            continue
        # Earlier text may differ between the two, so compare from the previous message on.
        start = turns[at][0]
        closing = whole.text[written[at - 1][1] : start]
        after = prompted.text[extents(prompted)[at - 1][1] :]
        prompt = after[len(closing) :] if after.startswith(closing) else ""
        matters = not isinstance(unprompted, Rendered) or unprompted.text != prompted.text
        lead = whole.text[start : written[at][0]]
        opened = prompted.text + role_header(lead).rstrip()
        inverted = isinstance(unprompted, Rendered) and unprompted.text.startswith(opened)
        yield TurnStart(lead, prompt, matters, matters and inverted)


def role_header(text: str) -> str:
    """The opening of a turn up to any reasoning tag, which is the model's to write."""
    header = _REASONING.split(text)[0]
    return header if header.strip() else ""


def learn_rule(renderer: Renderer, probes: list[Probe], starts: list[TurnStart]) -> MaskRule:
    """`probes` are the plain probe and, if the template takes one, that with a tool call."""
    headers = set()
    for start in [*starts, *_starts_when_thinking(renderer, probes)]:
        if start.prompt:
            given = _given_part(renderer, start)
            headers |= {start.prompt, given, role_header(given).rstrip(" ")}
    if starts and not starts[0].prompt:
        headers.add(common_header(renderer, probes))
    ordered = sorted(filter(str.strip, headers), key=lambda header: (-len(header), header))
    result = _result_markers(renderer, probes[1]) if probes[1:] else None
    return MaskRule(tuple(ordered), _openers(renderer, probes), result, _closers(renderer, probes))


def _starts_when_thinking(renderer: Renderer, probes: list[Probe]) -> list[TurnStart]:
    """With thinking switched on, the generation prompt may give the model its `<think>`."""
    if "thinking" not in renderer.source:
        return []
    # Many templates keep reasoning only after the last question, so end each probe before that.
    requests = [prefix(request, len(request.messages) - 2) for request, _ in probes]
    thinking = [with_reasoning(each)._replace(variables=_THINKING_ON) for each in requests]
    return [s for probe in rendered(renderer, thinking) for s in turn_openings(renderer, probe)]


def _given_part(renderer: Renderer, start: TurnStart) -> str:
    """As much of a turn's opening as the generation prompt would have given the model."""
    prompt, lead = start.prompt, start.lead
    # The prompt may write a turn of its own, such as instructions, before it opens the reply.
    places = [0, *(marker.start() for marker in renderer.marker.finditer(prompt))]
    given = max((_shared_opening(renderer, prompt[at:], lead) for at in places), key=len)
    # The turn may keep only the `</think>` of the prompt's `<think></think>`.
    following = renderer.marker.match(lead, past_space(lead, len(given)))
    if following and not given.endswith(following[0]) and prompt.rstrip().endswith(following[0]):
        return lead[: following.end()]
    return given


def common_header(renderer: Renderer, probes: list[Probe]) -> str:
    """What replies, calls and reasoning all begin with, where no generation prompt shows it."""
    reasoned = rendered(renderer, [with_reasoning(probes[0].request)])
    leads = [start.lead for probe in probes + reasoned for start in turn_openings(renderer, probe)]
    header = role_header(leads[0]) if leads else ""
    for lead in leads[1:]:
        shared = _shared_opening(renderer, header, lead)
        if renderer.marker.search(shared):
            header = shared
    return header


def _shared_opening(renderer: Renderer, prompt: str, lead: str) -> str:
    """What both begin with, in whole markers and whole words."""
    size = shared_length(prompt, lead)
    units = re.compile(rf"{renderer.marker.pattern}|\w+")
    cut_short = [
        unit.start()
        for text in (prompt, lead)
        for unit in units.finditer(text)
        if unit.start() < size < unit.end()
    ]
    return prompt[: min([size, *cut_short])]


def _openers(renderer: Renderer, probes: list[Probe]) -> tuple[str, ...]:
    """The markers that begin the turn after a reply, if nothing closes the reply itself."""
    request, whole = probes[0]
    turns = message_turns(renderer, request, whole)
    if 1 not in turns or whole.text[extents(whole)[1][1] : turns[1][1]].strip():
        return ()
    found = []
    for request, whole in probes:
        turn = message_turns(renderer, request, whole).get(1)
        if turn and (marker := renderer.marker.match(whole.text, turn[1])):
            found.append(marker[0])
    return tuple(dict.fromkeys(found))


def _closers(renderer: Renderer, probes: list[Probe]) -> tuple[str, ...]:
    """The markers that directly follow a last turn, if a last reply has none to end it."""
    request, whole = probes[0]
    last = len(request.messages) - 1
    turn = message_turns(renderer, request, whole).get(last)
    if turn is None or whole.text[extents(whole)[last][1] : turn[1]].strip():
        return ()
    found = []
    for request, whole in [probes[0], *_ended_at_call(renderer, probes)]:
        turn = message_turns(renderer, request, whole).get(len(request.messages) - 1)
        if turn and (marker := renderer.marker.match(whole.text, past_space(whole.text, turn[1]))):
            found.append(whole.text[turn[1] : marker.end()])
    return tuple(dict.fromkeys(found))


def _ended_at_call(renderer: Renderer, probes: list[Probe]) -> list[Probe]:
    return rendered(renderer, [prefix(probe.request, 2) for probe in probes[1:]])


def _result_markers(renderer: Renderer, probe: Probe) -> tuple[str, str] | None:
    """Some templates write a tool's result inside the turn that called for it."""
    request, whole = probe
    start, end = message_turns(renderer, request, whole).get(1, (0, 0))
    result_start, result_end = extents(whole)[2]
    if not start < result_start < result_end <= end:
        return None
    for call in rendered(renderer, [prefix(request, 2)]):
        call_start, call_end = message_turns(renderer, *call).get(1, (0, 0))
        size = shared_length(call.whole.text[call_start:call_end], whole.text[start:end])
        opening = renderer.marker.findall(whole.text, start, start + size)
        closing = renderer.marker.findall(whole.text, result_end, end)
        if opening and closing:
            return opening[-1], closing[-1]
    return None


def missing_endings(renderer: Renderer, probes: list[Probe], rule: MaskRule) -> Endings:
    """Message 1 of each probe, as it stands there, against the same message when it is last."""
    found = []
    for probe in probes:
        ended = rendered(renderer, [prefix(probe.request, 2)])
        found.append(_missing_ending(renderer, rule, probe, ended[0]) if ended else "")
    return Endings(*found)


def _missing_ending(renderer: Renderer, rule: MaskRule, probe: Probe, ended: Probe) -> str:
    followed, last = _ending(renderer, rule, probe, 1), _ending(renderer, rule, ended, 1)
    written = extents(ended.whole).get(1)
    if written is None or ended.whole.text[written[1] + len(last) :].strip():
        return ""  # something else closes the conversation
    shared = _final_marker(renderer, last) or last
    missing = followed.partition(shared)[2] if shared else followed
    return "" if _final_marker(renderer, missing) in ("", shared) else missing


def _ending(renderer: Renderer, rule: MaskRule, probe: Probe, at: int) -> str:
    """What the template writes after the text of message `at`, as far as it is trained on."""
    request, whole = probe
    turn = message_turns(renderer, request, whole).get(at)
    if turn is None:
        return ""
    spans = list(reply_spans(rule, whole.text, turn, at == len(request.messages) - 1))
    end = spans[0][1] if rule.result else spans[-1][1]
    own = [run.end for run in whole.runs if (run.source, run.number) == ("message", at)]
    start = max((position for position in own if position <= end), default=end)
    return whole.text[start:end]


def _final_marker(renderer: Renderer, text: str) -> str:
    markers = renderer.marker.findall(text)
    return markers[-1] if markers and text.rstrip().endswith(markers[-1]) else ""


def stop_tokens(
    renderer: Renderer, probes: list[Probe], rule: MaskRule, missing: Endings
) -> tuple[str, ...]:
    """The markers at which generation must stop: after a reply, then after a tool call."""
    found = []
    for probe, lacking in zip(
        [probes[0], *_ended_at_call(renderer, probes)], missing, strict=False
    ):
        ending = _ending(renderer, rule, probe, len(probe.request.messages) - 1)
        found.append(_final_marker(renderer, ending + lacking))
    return tuple(dict.fromkeys(filter(None, [*found, *rule.openers])))
