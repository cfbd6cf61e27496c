"""The tokens of a rendering, each with who wrote it, and what each turn costs."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence

from toklab.conversations.renderer import Renderer
from toklab.conversations.sandbox.protocol import Rendered, RenderRequest
from toklab.conversations.template.attribution import overlapping, token_runs
from toklab.conversations.template.masks import MaskRule
from toklab.conversations.template.turns import turn_starts
from toklab.core.tokens import Span
from toklab.features.finetune.chat.result import ChatToken, Source, Turn
from toklab.tokenizer.engine import Alignment


def chat_tokens(
    renderer: Renderer,
    rule: MaskRule,
    request: RenderRequest,
    whole: Rendered,
    alignment: Alignment,
    trained: Sequence[Span] | None,
) -> tuple[ChatToken, ...]:
    engine, cuts = renderer.engine, turn_starts(renderer, request, whole)
    if not request.add_generation_prompt:
        cuts[-1] = len(whole.text)
    elif prompt := next(filter(whole.text.endswith, rule.headers), ""):
        # Some templates write the generation prompt within the last round of their loop.
        cuts[-1] = max(cuts[-2], min(cuts[-1], len(whole.text) - len(prompt)))
    runs = token_runs(whole, alignment.spans)
    flags = overlapping(alignment.spans, trained or ())
    described = {
        token_id: (engine.piece(token_id).decode(errors="backslashreplace"), engine.kind(token_id))
        for token_id in set(alignment.ids)
    }
    tokens = []
    for token_id, span, run, flag in zip(alignment.ids, alignment.spans, runs, flags, strict=True):
        source: Source = "template"
        index = None
        if run is not None and run.source != "variable" and run.part != "role":
            source, index = run.source, run.number
        place = bisect_right(cuts, max(span[0], span[1] - 1)) - 1
        turn = index if source == "message" else place if 0 <= place < len(cuts) - 1 else None
        text, kind = described[token_id]
        mask = None if trained is None else flag
        tokens.append(ChatToken(token_id, text, *span, kind, source, index, turn, mask))
    return tuple(tokens)


def turn_costs(
    request: RenderRequest, tokens: Sequence[ChatToken], *, masked: bool
) -> tuple[Turn, ...]:
    count = len(request.messages)
    tallies: list[Counter[str]] = [Counter() for _ in range(count + 2)]
    begun = False
    for token in tokens:
        begun = begun or token.turn is not None
        tally = tallies[token.turn + 1 if token.turn is not None else -1 if begun else 0]
        tally[token.source] += 1
        tally["trained"] += bool(token.trained)
    named = [(None, "preamble"), *enumerate(message["role"] for message in request.messages)]
    turns = (
        Turn(
            number,
            role,
            tally.total() - tally["trained"],
            tally["message"] + tally["document"],
            tally["tool"],
            tally["template"],
            tally["trained"] if masked else None,
        )
        for (number, role), tally in zip(
            [*named, (None, "generation prompt")], tallies, strict=True
        )
    )
    return tuple(turn for turn in turns if turn.tokens or turn.message is not None)
