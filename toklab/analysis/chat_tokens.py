"""Carry what is known about a rendered text over to its tokens."""

from collections.abc import Sequence
from typing import NamedTuple

from toklab.backends.engine import Alignment, Engine
from toklab.backends.rendering.jobs import Rendered, Run
from toklab.tokens import Span


class Injection(NamedTuple):
    """A special token that the caller's data spelled, and not the template."""

    text: str
    run: Run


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


def injections(engine: Engine, rendered: Rendered, alignment: Alignment) -> list[Injection]:
    special = [
        (token_id, span)
        for token_id, span in zip(alignment.ids, alignment.spans, strict=True)
        if token_id in engine.special_ids
    ]
    found = []
    runs = token_runs(rendered, [span for _, span in special])
    for (token_id, span), run in zip(special, runs, strict=True):
        text = rendered.text[slice(*_visible(rendered.text, span))]
        if run and (token_id != engine.unknown_id or text in engine.special_tokens):
            found.append(Injection(text, run))
    return found


def guarded(engine: Engine, rendered: Rendered) -> Alignment:
    """The tokens when only the template may write special ones."""
    return engine.align_guarded(rendered.text, [(run.start, run.end) for run in rendered.runs])


def _visible(text: str, span: Span) -> Span:
    start, end = span
    piece = text[start:end]
    if not piece.strip():
        return start, max(end, start + 1)
    return end - len(piece.lstrip()), start + len(piece.rstrip())
