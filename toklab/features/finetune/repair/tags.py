"""Put `{% generation %}` tags into a template, and prove that they are right."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from toklab.conversations.renderer import Renderer, refusal_text
from toklab.conversations.sandbox.protocol import Refusal, Rendered, RenderRequest
from toklab.conversations.template import structure
from toklab.conversations.template.masks import MaskRule, derived_spans, mask_fault
from toklab.conversations.template.probes import Probe, variations
from toklab.conversations.template.profile import profile
from toklab.conversations.template.turns import shared_length
from toklab.core.tokens import Span
from toklab.features.finetune.repair.tag_source import tagged_as_whole, tagged_by_turn

_STAND_INS = {"generation": "if true", "endgeneration": "endif"}


class CannotEdit(Exception):
    """Why a template is left as it is."""


def with_tags(renderer: Renderer) -> Renderer:
    """The renderer of the tagged template. Tags that it has already are replaced."""
    bare = without_tags(renderer)
    known = profile(bare)
    if not known.probes:
        raise CannotEdit("it renders no plain conversation in full")
    fault = ""
    for source in _tagged_sources(bare):
        tagged = replace(bare, source=source)
        faults = tag_faults(bare, tagged, variations(known.probes))
        if not (found := next(filter(None, faults), "")):
            return tagged
        fault = fault or found
    if not fault:
        raise CannotEdit("no loop writes its replies, and no header and stop token mark them")
    raise CannotEdit(f"with tags, on a probe conversation, {fault}")


def _tagged_sources(bare: Renderer) -> Iterator[str]:
    """The ways to tag a template, the most exact first."""
    known = profile(bare)
    loops = reply_loops(bare.source, known.probes)
    if loops and not any(_breaks(bare.source, loop) for loop in loops):
        for by_role in (True, False):
            yield tagged_by_turn(bare.source, loops, known.rule, by_role=by_role)
    if known.rule.headers and known.stop_tokens:
        anchored = not bare.marker.search(known.rule.headers[-1])
        yield tagged_as_whole(bare.source, known.rule, known.stop_tokens[0], anchored=anchored)


def _breaks(source: str, loop: structure.Loop) -> bool:
    own = structure.own_tags(source, loop)
    return any(is_statement and words[0].text == "break" for is_statement, words in own)


def without_tags(renderer: Renderer) -> Renderer:
    source = structure.with_unix_lines(renderer.source)
    firsts = (words[0] for is_statement, words in structure.tags(source) if is_statement)
    edits = [(w.start, w.end, _STAND_INS[w.text]) for w in firsts if w.text in _STAND_INS]
    return replace(renderer, source=structure.edited(source, edits))


def reply_loops(source: str, probes: Sequence[Probe]) -> list[structure.Loop]:
    """The loops that wrote the assistant's text in the probes."""
    numbers = {
        each.loop
        for request, whole in probes
        for run in whole.runs
        if run.source == "message" and request.messages[run.number]["role"] == "assistant"
        for each in whole.rounds
        if each.start <= run.start < each.end
    }
    loops = structure.outer_loops(source)
    return [loops[number] for number in sorted(numbers)]


def tag_faults(bare: Renderer, tagged: Renderer, requests: Sequence[RenderRequest]) -> list[str]:
    """For each conversation, how the tagged template goes wrong on it; "" where it does not.

    A conversation that the bare template refuses proves nothing.
    """
    faults = _faults(bare, tagged, requests)
    # A template may write the time, which can move on between the two renders. So look twice.
    suspects = [at for at, fault in enumerate(faults) if fault]
    for at in suspects:
        [faults[at]] = _faults(bare, tagged, [requests[at]])
        if faults[at]:
            break
    return faults


def _faults(bare: Renderer, tagged: Renderer, requests: Sequence[RenderRequest]) -> list[str]:
    known = profile(bare)
    traced = [r._replace(trace=r.trace or known.needs_trace) for r in requests]
    untraced = [request._replace(trace=False) for request in requests]
    outcomes = zip(traced, bare.render(traced), tagged.render(untraced), strict=True)
    return [
        "" if isinstance(before, Refusal) else _fault(bare, known.rule, request, before, after)
        for request, before, after in outcomes
    ]


def _fault(
    bare: Renderer,
    rule: MaskRule,
    request: RenderRequest,
    before: Rendered,
    after: Rendered | Refusal,
) -> str:
    if isinstance(after, Refusal):
        return f"it fails: {refusal_text(after)}".rstrip(".")
    if after.text != before.text:
        return f"its text changes at character {shared_length(before.text, after.text)}"
    marked = sorted(after.generated)
    derived = derived_spans(bare, rule, request, before)
    if marked != derived and _joined(marked, before, rule) != _joined(derived, before, rule):
        return "the tags mark other text than the assistant's replies"
    return mask_fault(request, before, marked)


def _joined(spans: Sequence[Span], whole: Rendered, rule: MaskRule) -> list[Span]:
    """One message may be written as two turns, and tags rightly leave out the second header."""
    between = {"", *(header.strip() for header in rule.headers)}
    joined: list[Span] = []
    for start, end in spans:
        goes_on = joined and whole.text[joined[-1][1] : start].strip() in between
        joined.append((joined.pop()[0] if goes_on else start, end))
    return joined
