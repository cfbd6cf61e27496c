"""Does adding a turn change the text, or the ids, that came before it?"""

from collections.abc import Iterator

from toklab.conversations.checks.rendering import KEEP_HISTORY
from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest
from toklab.conversations.template.probes import PROBE_BUDGET, prefix
from toklab.conversations.template.turns import shared_length
from toklab.core.findings import Finding
from toklab.core.messages import Message
from toklab.tokenizer.engine import Alignment, Engine

_STUDIED_MESSAGES = 24  # rendering every prefix would cost the square of the length
_ID_CHECKS = 8
_CONTEXT = 32

_MATCH_HEADER = (
    "Make the generation prompt match the reply's header, if it is the header that differs. "
)


def unstable(
    renderer: Renderer, request: RenderRequest, whole: Rendered, alignment: Alignment
) -> Iterator[Finding]:
    """The first prefix of the conversation whose text, or ids, the whole does not keep."""
    earlier = _prefix_texts(renderer, request)
    for part, before in earlier:
        if not whole.text.startswith(before):
            yield _changed_text(part, before, whole.text)
            return
    inside = {at for start, end in alignment.spans for at in range(start + 1, end)}
    texts = sorted((before for _, before in earlier), key=lambda text: len(text) not in inside)
    for before in texts[:_ID_CHECKS]:
        ids = renderer.engine.encode(before)
        if alignment.ids[: len(ids)] != ids:
            yield _changed_ids(renderer.engine, ids, alignment.ids)
            return


def _prefix_texts(renderer: Renderer, request: RenderRequest) -> list[tuple[RenderRequest, str]]:
    """What a model is given before each assistant turn, and has seen after it."""
    untraced, parts = request._replace(trace=False), []
    for at, message in enumerate(request.messages[:_STUDIED_MESSAGES]):
        if message["role"] == "assistant":
            parts += [prefix(untraced, at, prompted=True), prefix(untraced, at + 1)]
    parts = [part for part in parts if 0 < len(part.messages) < len(request.messages)]
    outcomes = zip(parts, renderer.render(parts, budget=PROBE_BUDGET), strict=True)
    return [(part, outcome.text) for part, outcome in outcomes if isinstance(outcome, Rendered)]


def _changed_text(part: RenderRequest, before: str, after: str) -> Finding:
    at, size = shared_length(before, after), len(part.messages)
    window = slice(max(at - _CONTEXT, 0), at + _CONTEXT)
    change = (
        f"The generation prompt is not how message {size} begins"
        if part.add_generation_prompt
        else f"Adding a turn changes the text of the first {size} messages"
    )
    return Finding(
        "not-prefix-stable",
        "warning",
        f"{change}; the first difference is at character {at}.",
        f"before: {before[window]!r}\nafter:  {after[window]!r}",
        Message(
            _MATCH_HEADER if part.add_generation_prompt else "",
            "Train on each assistant turn as a conversation of its own, and render afresh for "
            "every turn instead of appending. Or repair the template with ",
            KEEP_HISTORY,
            ".",
        ),
    )


def _changed_ids(engine: Engine, before: list[int], after: list[int]) -> Finding:
    at = shared_length(before, after)
    window = slice(max(at - 2, 0), at + 2)
    shown = [
        f"{[engine.piece(token_id).decode(errors='replace') for token_id in ids]} {ids}"
        for ids in (before[window], after[window])
    ]
    return Finding(
        "not-prefix-stable",
        "warning",
        "Adding a turn keeps the earlier text but changes its ids; the first difference is at "
        f"token {at}. The model is prompted with tokens that training never shows.",
        f"before: {shown[0]}\nafter:  {shown[1]}",
        "End the generation prompt and each turn on a special token or before a space, and strip "
        "whitespace from the start of replies.",
    )
