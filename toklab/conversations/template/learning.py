"""Learn from probes how a template opens and closes the assistant's turns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered
from toklab.conversations.template.masks import MaskRule, message_turns
from toklab.conversations.template.probes import PROBE_BUDGET, Probe, prefix, rendered
from toklab.conversations.template.turns import extents, shared_length

_REASONING = re.compile(r"<[^<>\s]*(?:think|thought|reason)[^<>\s]*>", re.IGNORECASE)


class TurnStart(NamedTuple):
    """How one assistant turn of a probe begins."""

    lead: str  # what the template wrote in the turn before the message's own text
    prompt: str  # what the generation prompt puts in its place
    prompt_matters: bool  # whether add_generation_prompt changes the text at all
    inverted: bool = False  # whether the turn is opened only without add_generation_prompt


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
    for prompt in {start.prompt for start in starts if start.prompt}:
        leads = [start.lead for start in starts if start.prompt == prompt]
        shared = min((_shared_opening(renderer, prompt, lead) for lead in leads), key=len)
        headers |= {prompt, role_header(shared)}
    if starts and not starts[0].prompt:  # no generation prompt shows where the header ends
        headers.add(role_header(starts[0].lead))
    ordered = sorted(filter(str.strip, headers), key=lambda header: (-len(header), header))
    result = _result_markers(renderer, probes[1]) if probes[1:] else None
    return MaskRule(
        tuple(ordered), _openers(renderer, probes), result, _closer(renderer, probes[0])
    )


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


def _closer(renderer: Renderer, plain: Probe) -> str:
    """The marker that directly follows the last turn, if that turn has none to end it."""
    request, whole = plain
    last = len(request.messages) - 1
    turn = message_turns(renderer, request, whole).get(last)
    if turn is None or whole.text[extents(whole)[last][1] : turn[1]].strip():
        return ""
    marker = renderer.marker.match(whole.text, turn[1])
    return marker[0] if marker else ""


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


def stop_tokens(renderer: Renderer, probes: list[Probe], rule: MaskRule) -> tuple[str, ...]:
    """The markers at which generation must stop: after a reply, then after a tool call."""
    found = [rule.closer] if rule.closer else []
    if rule.openers:
        return tuple(dict.fromkeys([*found, *rule.openers]))
    calls = rendered(renderer, [prefix(probe.request, 2) for probe in probes[1:]])
    for request, whole in [probes[0], *calls]:
        last = len(request.messages) - 1
        turns, written = message_turns(renderer, request, whole), extents(whole)
        if last in turns and last in written:
            found += renderer.marker.findall(whole.text, written[last][1], turns[last][1])[-1:]
    return tuple(dict.fromkeys(found))
