"""Follow one text through a tokenizer, step by step.

The steps come from the tokenizer's `tokenizer.json` form. They are shown only if they end in the
ids that the tokenizer itself gives.
"""

import json
from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import regex

from toklab.core.errors import ToklabError
from toklab.core.tokens import Span, well_formed
from toklab.features.look.explain.models import MODELS, Model
from toklab.features.look.explain.pipeline import Split, Stages
from toklab.features.look.explain.result import Explanation, PreToken, Step
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import allowed_special, engine_of
from toklab.tokenizer.loading.sources import TokenizerSource, load
from toklab.tokenizer.tokenizer import Special, Tokenizer

MAX_CHARACTERS = 1_000

_WORD_REACH = 24  # characters on each side of a click, for scripts that write no spaces
_CONTEXT = 200


class _Parts(NamedTuple):
    pipeline: Stages
    model: Model


_parts_of: WeakKeyDictionary[Engine, _Parts] = WeakKeyDictionary()


def explain(tokenizer: TokenizerSource, text: str, *, special: Special = "parse") -> Explanation:
    """Why `text` gets its ids: the normalised text, the pre-tokens, and the model's steps.

    Args:
        tokenizer: Whatever `load` takes.
        text: Up to 1,000 characters.
        special: As in `Tokenizer.encode`.

    >>> cat = explain("openai-community/gpt2", "a cat").pre_tokens[1]
    >>> [(step.rank, step.pieces) for step in cat.steps]
    [(None, ('Ġ', 'c', 'a', 't')), (9, ('Ġ', 'c', 'at')), (13, ('Ġc', 'at')), (3541, ('Ġcat',))]
    """
    text = well_formed(text)
    if len(text) > MAX_CHARACTERS:
        raise ToklabError(
            f"The text has {len(text):,} characters, and toklab explains up to "
            f"{MAX_CHARACTERS:,}. Give the words that you wonder about."
        )
    tok = load(tokenizer)
    engine = engine_of(tok)
    ids = tok.encode(text, special=special)
    try:
        pipeline, model = _parts(engine)
    except ToklabError:
        return _without_steps(tok, text, ids, f"toklab cannot replay a {tok.model} model.")

    allowed = allowed_special(tok, special)
    if allowed is not None:
        model = model.without(frozenset(engine.special_tokens) - allowed)
    normalized, splits = pipeline.run(text, allowed)
    pre_tokens = tuple(_encode(split, model, engine) for split in splits)
    explanation = Explanation(
        tok.name, tok.model, text, normalized, pre_tokens, pipeline.byte_level
    )
    if explanation.ids != ids:
        return _without_steps(tok, text, ids, "Its tokenizer.json form gives other ids here.")
    return explanation


def explain_word(
    tok: Tokenizer, text: str, position: int, *, special: Special = "parse"
) -> Explanation:
    """Explain the word at a position of a long text, with the ids that it has there."""
    text = well_formed(text)
    start, end = _word_at(text, position)
    offset = max(start - _CONTEXT, 0)
    context = tok.tokenize(text[offset : end + _CONTEXT], special=special)
    tokens = [token for token in context if start < offset + token.end <= end]
    tokens = tokens or [token for token in context if token.start <= position - offset < token.end]
    if tokens:
        start, end = min(start, offset + tokens[0].start), max(end, offset + tokens[-1].end)

    # Some tokenizers put a space before every text, so try the word without its own too.
    word = text[start:end]
    for excerpt in (word, word.removeprefix(" ")):
        if tok.encode(excerpt, special=special) == [token.id for token in tokens]:
            return explain(tok, excerpt, special=special)
    alone = explain(tok, word, special=special)
    note = "These are the steps for the word alone. In the text, its neighbours change its ids."
    return replace(alone, notes=(*alone.notes, note))


def _word_at(text: str, position: int) -> Span:
    """The run of non-spaces at `position` with the space before it, or else the run of spaces."""
    first, last = max(position - _WORD_REACH, 0), position + _WORD_REACH
    words = regex.finditer(r" ?\S+|\s+?(?= \S)|\s+", text, pos=first, endpos=last)
    return next((word.span() for word in words if word.end() > position), (len(text), len(text)))


def _parts(engine: Engine) -> _Parts:
    if engine not in _parts_of:
        spec = json.loads(engine.tokenizer_json())
        model = MODELS[spec["model"].get("type", engine.model)]
        _parts_of[engine] = _Parts(Stages(spec), model(spec["model"]))
    return _parts_of[engine]


def _encode(split: Split, model: Model, engine: Engine) -> PreToken:
    if split.added_id is not None:
        step = Step("added", (engine.spelling(split.added_id),))
        return PreToken(split.text, (step,), (split.added_id,))
    steps = tuple(model.steps(split.text))
    return PreToken(split.text, steps, tuple(model.ids[piece] for piece in steps[-1].pieces))


def _without_steps(tok: Tokenizer, text: str, ids: list[int], reason: str) -> Explanation:
    spellings = tuple(map(engine_of(tok).spelling, ids))
    whole = PreToken(text, (Step("match", spellings),), tuple(ids))
    note = f"Only the tokens are shown, without the steps to them. {reason}"
    return Explanation(tok.name, tok.model, text, text, (whole,), notes=(note,))
