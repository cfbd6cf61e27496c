"""What a template does with any conversation, learnt once by rendering probes."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache, cached

from toklab.conversations.checks import template as template_checks
from toklab.conversations.checks.misplaced import misplaced
from toklab.conversations.checks.stability import unstable
from toklab.conversations.renderer import PIPED_MARKER, Renderer
from toklab.conversations.sandbox.protocol import RenderRequest
from toklab.conversations.template.learning import (
    Endings,
    learn_rule,
    missing_endings,
    stop_tokens,
    turn_openings,
)
from toklab.conversations.template.masks import MaskRule, derived_spans, mask_fault
from toklab.conversations.template.probes import (
    Probe,
    message,
    opening_with,
    plain_probe,
    prefix,
    rendered,
    tool_probe,
    with_reasoning,
)
from toklab.conversations.template.turns import extents
from toklab.core.findings import Finding

_NEAR = 60  # a word in angle brackets further than this from any message is part of some prose


@dataclass(frozen=True)
class Profile:
    probes: tuple[Probe, ...] = ()  # the plain one, then that with a tool call, as far as rendered
    rule: MaskRule = field(default_factory=MaskRule)
    needs_trace: bool = True  # whether the rounds of its loops are too little to derive a mask
    stop_tokens: tuple[str, ...] = ()
    markers: tuple[str, ...] = ()
    writes_images: bool = True
    findings: tuple[Finding, ...] = ()
    default_prompt: Finding | None = None
    samples: tuple[Probe, ...] = ()  # the probes, and the plain one with a system message
    missing_endings: Endings = field(default_factory=Endings)


def _key(renderer: Renderer) -> tuple[object, ...]:
    """Tells renderers apart without keeping their tokenizers alive."""
    engine, variables = renderer.engine, repr((renderer.roles, renderer.extra))
    return engine.fingerprint, engine.special_ids, renderer.source, variables


@cached(LRUCache(maxsize=64), key=_key, lock=threading.Lock())
def profile(renderer: Renderer) -> Profile:
    plain = plain_probe(renderer)
    if plain is None:
        return Profile()
    probes = [plain, *filter(None, [tool_probe(renderer, plain.request)])]
    starts = [start for probe in probes for start in turn_openings(renderer, probe)]
    rule = learn_rule(renderer, probes, starts)
    missing = missing_endings(renderer, probes, rule)
    stops = stop_tokens(renderer, probes, rule, missing)
    samples = (*probes, *rendered(renderer, [opening_with(plain.request, "system")]))
    findings = (
        *template_checks.unclosed_last_reply(missing),
        *template_checks.wrong_stop(renderer, plain, stops),
        *template_checks.pad_is_marker(renderer, samples, stops),
        *template_checks.misplaced_tags(renderer, plain),
        *template_checks.ignored_generation_prompt(starts),
        *unstable(renderer, plain.request, plain.whole, renderer.engine.align(plain.whole.text)),
    )
    return Profile(
        tuple(probes),
        rule,
        any(_needs_trace(renderer, rule, probe) for probe in probes) or _leaks(renderer, probes),
        stops,
        _markers(renderer, samples, stops),
        _writes_images(renderer, plain.request),
        findings,
        template_checks.default_prompt(renderer, plain),
        samples,
        missing,
    )


def _needs_trace(renderer: Renderer, rule: MaskRule, probe: Probe) -> bool:
    request, whole = probe
    replies = {at for at, each in enumerate(request.messages) if each["role"] == "assistant"}
    if not replies <= {each.message for each in whole.rounds}:
        return True
    return bool(mask_fault(request, whole, derived_spans(renderer, rule, request, whole)))


def _leaks(renderer: Renderer, probes: Sequence[Probe]) -> bool:
    """Whether the first reply's reasoning or call turns up in a later reply."""
    requests = [
        request._replace(
            messages=[*with_reasoning(prefix(request, 2)).messages, *request.messages[2:]]
        )
        for request, _ in probes
    ]
    return any(any(misplaced(*probe)) for probe in rendered(renderer, requests))


def _markers(renderer: Renderer, samples: Sequence[Probe], stops: Sequence[str]) -> tuple[str, ...]:
    """Tags such as <tool_call> may rightly be plain text, so other turns add only piped ones."""
    plain = samples[0].whole
    first = extents(plain)[0][0]
    near = renderer.marker.findall(plain.text, max(first - _NEAR, 0))
    piped = [marker for _, whole in samples for marker in PIPED_MARKER.findall(whole.text)]
    return tuple(dict.fromkeys([*near, *piped, *stops]))


def _writes_images(renderer: Renderer, plain: RenderRequest) -> bool:
    """Whether an image part leaves any mark on the text. A refusal is reported as such."""
    question = message("user", "Tea?", as_parts=True)
    pictured = question | {"content": [{"type": "image"}, *question["content"]]}
    requests = [plain._replace(messages=[each], trace=False) for each in (question, pictured)]
    texts = [probe.whole.text for probe in rendered(renderer, requests)]
    return len(texts) < 2 or texts[0] != texts[1]
