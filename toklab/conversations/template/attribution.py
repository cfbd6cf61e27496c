"""Carry what is known about a rendered text over to its tokens."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest, Run
from toklab.core.tokens import Span
from toklab.tokenizer.engine import Alignment, Engine


class Injection(NamedTuple):
    """A special token that the caller's data spelled, and not the template."""

    text: str
    run: Run
    id: int
    span: Span


def token_runs(rendered: Rendered, spans: Sequence[Span]) -> list[Run | None]:
    """The data that each token came from; None is the template.

    A token on a border, such as a template's space with a message's first word, goes by its
    visible characters.
    """
    runs, found, at = rendered.runs, [], 0
    for span in spans:
        start, end = _visible(rendered.text, span)
        while at < len(runs) and runs[at].end <= span[0]:
            at += 1
        ahead = at
        while ahead < len(runs) and runs[ahead].end <= start:
            ahead += 1
        found.append(runs[ahead] if ahead < len(runs) and runs[ahead].start < end else None)
    return found


def overlapping(spans: Sequence[Span], regions: Sequence[Span]) -> list[bool]:
    """Whether each token touches one of the sorted `regions`, as transformers decides its mask."""
    regions = [region for region in regions if region[0] < region[1]]
    flags, at = [], 0
    for start, end in spans:
        while at < len(regions) and regions[at][1] <= start:
            at += 1
        flags.append(at < len(regions) and max(end, start + 1) > regions[at][0])
    return flags


def injections(
    renderer: Renderer, request: RenderRequest, rendered: Rendered, alignment: Alignment
) -> list[Injection]:
    """An assistant may write the template's ordinary markers, such as `<think>`; no one else."""
    engine = renderer.engine
    markers = [
        (token_id, span)
        for token_id, span in zip(alignment.ids, alignment.spans, strict=True)
        if token_id in engine.special_ids or token_id in renderer.ordinary_markers
    ]
    found = []
    runs = token_runs(rendered, [span for _, span in markers])
    for (token_id, span), run in zip(markers, runs, strict=True):
        visible = _visible(rendered.text, span)
        text = rendered.text[slice(*visible)]
        if run is None or (token_id == engine.unknown_id and text not in engine.special_tokens):
            continue
        replying = run.source == "message" and request.messages[run.number]["role"] == "assistant"
        if token_id in engine.special_ids or not replying:
            found.append(Injection(text, run, token_id, visible))
    return found


def guarded(renderer: Renderer, rendered: Rendered, found: Sequence[Injection]) -> Alignment:
    """The tokens when each of `found` is plain text."""
    engine = renderer.engine
    if any(injection.id in renderer.ordinary_markers for injection in found):
        engine = _promoted(engine, tuple(renderer.ordinary_markers.values()))
    return engine.align_guarded(rendered.text, [injection.span for injection in found])


@lru_cache(maxsize=2)
def _promoted(engine: Engine, markers: tuple[str, ...]) -> Engine:
    return engine.with_tokens(markers, special=True)


def _visible(text: str, span: Span) -> Span:
    start, end = span
    piece = text[start:end]
    if not piece.strip():
        return start, max(end, start + 1)
    return end - len(piece.lstrip()), start + len(piece.rstrip())
