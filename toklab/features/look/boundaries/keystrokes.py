"""The cards of a text that is being typed. Only the sentences that changed are encoded again.

The text is cut at the tokenizer's own split points, so the cards are those of `view.cards`.
"""

import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cachetools import TTLCache

from toklab.core.tokens import well_formed
from toklab.display.markup import Markup
from toklab.features.look.boundaries import spans
from toklab.features.look.boundaries.result import CellKind
from toklab.features.look.boundaries.show import for_each, token_row
from toklab.features.look.boundaries.spans import Stretch, View
from toklab.features.look.boundaries.view import CardContent, laid_out
from toklab.tokenizer.engine import Allowed, Engine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.loading.sources import TokenizerSources
from toklab.tokenizer.splitting.chunks import Chunk, cut
from toklab.tokenizer.tokenizer import Special, Tokenizer

_SENTENCE_END = re.compile("[\n.!?।。]")
_SHORTEST, _LOOK_AHEAD = 80, 100  # characters
_WORTH_CUTTING = 500  # finding a tokenizer's split points takes a moment, once


class _Sentence(NamedTuple):
    ids: list[int]
    stretch: Stretch
    missing: Counter[CellKind]
    round_trips: bool


_recent: TTLCache[object, _Sentence] = TTLCache(
    maxsize=100_000, ttl=300, getsizeof=lambda sentence: len(sentence.ids) + 20
)
_lock = threading.Lock()


def cards(
    tokenizers: TokenizerSources, text: str, *, special: Special, view: View, typist: str = ""
) -> Markup:
    """For a text of a few thousand characters. Typists share nothing that is cached."""
    text = well_formed(text)

    def content(tok: Tokenizer, allowed: Allowed) -> CardContent:
        engine = engine_of(tok)
        chunks = list(_sentences(engine, text))
        sentences = [_sentence(tok, chunk, allowed, view, typist) for chunk in chunks]
        ids = [token_id for sentence in sentences for token_id in sentence.ids]
        exact = engine.decodes_by_piece and all(sentence.round_trips for sentence in sentences)
        decoded = text if exact else engine.decode(ids)
        offsets = (chunk.start - len(chunk.anchor) for chunk in chunks)
        return CardContent(
            tok.name,
            len(ids),
            list(zip(offsets, (sentence.stretch for sentence in sentences), strict=True)),
            sum((sentence.missing for sentence in sentences), Counter()),
            None if decoded == text else decoded,
        )

    contents, failures = for_each(tokenizers, special, content)
    return laid_out(text, contents, failures, view)


def _sentences(engine: Engine, text: str) -> Iterator[Chunk]:
    """`text` cut at the first split point after each sentence, which an edit elsewhere leaves."""
    start, anchor = 0, ""
    if len(text) >= _WORTH_CUTTING and engine.decodes_by_piece and engine.split_points:
        engine.warm_up()
        for end in _SENTENCE_END.finditer(text):
            if end.start() - start < _SHORTEST:
                continue
            ahead = text[end.start() : end.start() + _LOOK_AHEAD]
            before = next(cut(engine.split_points, ahead, 1)).text
            if before != ahead:
                split = end.start() + len(before)
                yield Chunk(start, text[start:split], anchor)
                start, anchor = split, engine.split_points.anchor
    yield Chunk(start, text[start:], anchor)


def _sentence(tok: Tokenizer, chunk: Chunk, allowed: Allowed, view: View, typist: str) -> _Sentence:
    text, skipped = chunk.anchor + chunk.text, len(chunk.anchor)
    key = (typist, engine_of(tok).fingerprint, allowed, view, skipped, text)
    with _lock:
        if found := _recent.get(key):
            return found
    row = token_row(tok, text, allowed)
    cells = [cell for cell in row.cells if cell.start >= skipped]
    found = _Sentence(
        row.ids[cells[0].first :] if cells else [],
        spans.drawn(text, row, (skipped, len(text)), view),
        spans.missing_characters(cells),
        row.decoded is None,
    )
    with _lock, suppress(ValueError):  # it is larger than the whole cache
        _recent[key] = found
    return found
