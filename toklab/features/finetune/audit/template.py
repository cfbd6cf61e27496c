"""Findings about a chat template, from conversations chosen to draw them out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from toklab.conversations.checks import rendering as checks
from toklab.conversations.checks.omissions import dropped, dropped_tools, omissions
from toklab.conversations.checks.round_trip import round_trip_findings
from toklab.conversations.checks.schemas import SchemaCheck
from toklab.conversations.checks.stability import unstable
from toklab.conversations.checks.template import ignored_generation_prompt, pad_is_marker
from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.client import OutOfTime, TimeBudget
from toklab.conversations.sandbox.protocol import Refusal, RenderRequest
from toklab.conversations.template.learning import turn_openings
from toklab.conversations.template.probes import (
    AWKWARD,
    AWKWARD_TOOL,
    PROBE_BUDGET,
    TOOL,
    TURNS,
    Probe,
    opening_with,
    probe_conversation,
    rendered,
    takes_parts,
    with_awkward_text,
    with_reasoning,
)
from toklab.conversations.template.profile import profile
from toklab.core.findings import Finding, Severity
from toklab.features.finetune.audit.model_files import unlisted_stops, untrained_markers
from toklab.features.finetune.chat.chat import render_conversation


def template_findings(
    renderer: Renderer, tool_renderer: Renderer, time_budget: TimeBudget
) -> Iterator[Finding]:
    """The gravest first within each code. `tool_renderer` is the one used when there are tools."""
    timed = [replace(each, time_budget=time_budget) for each in (renderer, tool_renderer)]
    try:
        yield from _probed(*timed)
    except OutOfTime as stop:
        yield checks.refused(renderer, probe_conversation(), stop.refusal)


def _probed(renderer: Renderer, tool_renderer: Renderer) -> Iterator[Finding]:
    with_strings = probe_conversation()
    [whole] = renderer.render([with_strings])
    if isinstance(whole, Refusal) and whole.cause != "raised":
        yield checks.refused(renderer, with_strings, whole)
        return
    known = profile(renderer)
    plain = known.probes[0].request if known.probes else with_strings
    yield from unlisted_stops(renderer.tokenizer, known.stop_tokens)
    for finding in render_conversation(renderer, plain, renderer.render([plain])[0]).findings:
        if finding.code != "text-changed" or _knows(renderer, " ".join(text for _, text in TURNS)):
            yield finding
    yield from untrained_markers(renderer.tokenizer, known.markers)

    if takes_parts(plain):
        yield from _unsupported(renderer, with_strings, "Content given as a string", "warning")
    yield from _unsupported(renderer, opening_with(plain, "system"), "A system message", "warning")
    developer, tools = opening_with(plain, "developer"), plain._replace(tools=[TOOL])
    yield from _unsupported(renderer, developer, "A developer message", "info")
    yield from _unsupported(tool_renderer, tools, "A tool definition", "info")
    for request, whole in rendered(tool_renderer, [plain._replace(tools=[AWKWARD_TOOL])]):
        for finding in SchemaCheck(tool_renderer).findings(request, whole):
            yield replace(finding, severity="info")  # it matters only to rows with such a tool
    for request, reasoned in rendered(renderer, [with_reasoning(plain)]):
        yield from unstable(renderer, request, reasoned, renderer.engine.align(reasoned.text))
    if known.probes:
        yield from _on_awkward_text(renderer, plain)
        yield from _on_other_turns(renderer, rendered(renderer, [opening_with(plain, "system")]))
        with_tools = [*rendered(tool_renderer, [tools]), *profile(tool_renderer).probes[1:]]
        yield from _on_other_turns(tool_renderer, with_tools)
        yield from pad_is_marker(tool_renderer, profile(tool_renderer).samples, known.stop_tokens)


def _on_awkward_text(renderer: Renderer, plain: RenderRequest) -> Iterator[Finding]:
    for request, whole in rendered(renderer, [with_awkward_text(plain)]):
        for finding in dropped(request, omissions(request, whole)):
            if finding.code == "message-dropped":
                message = "The template cuts short a long message, or one with code in it."
                remedy = "Look for a slice, or a filter such as truncate, in the template."
                finding = replace(finding, severity="warning", message=message, remedy=remedy)
            yield finding
        if _knows(renderer, AWKWARD):
            yield from round_trip_findings(renderer, whole.text, renderer.engine.encode(whole.text))


def _on_other_turns(renderer: Renderer, probes: Iterable[Probe]) -> Iterator[Finding]:
    """A system message or a tool takes other branches of a template, with markers of their own."""
    for request, whole in probes:
        ids = renderer.engine.encode(whole.text)
        yield from checks.missing_bos(renderer, ids)
        yield from checks.repeated_bos(renderer, whole)
        if _knows(renderer, whole.text):
            yield from round_trip_findings(renderer, whole.text, ids)
        yield from _unprompted(renderer, Probe(request, whole))


def _unprompted(renderer: Renderer, probe: Probe) -> Iterator[Finding]:
    """Only a reply that opens as a plain one does: after a tool's result, many need no prompt."""
    probes = profile(renderer).probes
    usual = next(turn_openings(renderer, probes[0]), None) if probes else None
    if usual is None or not usual.prompt_matters:
        return
    for start in turn_openings(renderer, probe):
        if start.lead == usual.lead and not start.prompt:
            roles = ", ".join(message["role"] for message in probe.request.messages)
            for finding in ignored_generation_prompt([start]):
                message = f"In a conversation of {roles}: {finding.message}"
                yield replace(finding, message=message, repairable=False)


def _knows(renderer: Renderer, text: str) -> bool:
    """A small vocabulary that lacks a probe's characters says nothing about the user's own text."""
    aligned = renderer.engine.align(text)
    return renderer.engine.unknown_id not in aligned.ids and not aligned.dropped


def _unsupported(
    renderer: Renderer, request: RenderRequest, what: str, if_dropped: Severity
) -> Iterator[Finding]:
    """Not every template need take everything. To say so is better than to drop it in silence."""
    [whole] = renderer.render([request], budget=PROBE_BUDGET)
    if isinstance(whole, Refusal):
        finding = checks.refused(renderer, request, whole)
        if whole.cause == "raised":
            message = f"{what} is refused: {whole.message}"
            finding = replace(finding, severity="info", message=message)
        yield finding
        return
    for finding in (*dropped(request, omissions(request, whole)), *dropped_tools(request, whole)):
        if finding.code.endswith("-dropped"):
            yield replace(finding, severity=if_dropped, message=f"{what} is silently left out.")
