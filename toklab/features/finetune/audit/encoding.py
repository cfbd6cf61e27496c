"""Encode rendered rows, and carry their trained spans over to token positions.

Offsets cost more than the ids themselves. Where the tokens' bytes join up to exactly the text, as
with any byte-level tokenizer, their lengths give the same positions and show that none is lost.
"""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from toklab.conversations.template.attribution import overlapping
from toklab.core.tokens import Span
from toklab.tokenizer.engine import Alignment, Engine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.splitting.by_word import WordCachingEncoder
from toklab.tokenizer.tokenizer import Tokenizer


class Encoded(NamedTuple):
    text: str
    ids: list[int]
    trained: list[Span]  # ranges of token positions, in order
    is_verbatim: bool  # whether the tokens are known to spell the text, with each marker whole

    def trained_within(self, max_length: int | None, side: str = "right") -> int:
        """How many trained tokens are left after truncation."""
        size = len(self.ids)
        if max_length is None or size <= max_length:
            return sum([end - start for start, end in self.trained])
        low, high = (0, max_length) if side == "right" else (size - max_length, size)
        return sum(max(min(end, high) - max(start, low), 0) for start, end in self.trained)

    def labels(self) -> list[int]:
        labels = [-100] * len(self.ids)
        for start, end in self.trained:
            labels[start:end] = self.ids[start:end]
        return labels


class _Pieces(dict[int, bytes]):
    """The bytes of each id that has occurred."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def __missing__(self, token_id: int) -> bytes:
        return self.setdefault(token_id, self._engine.piece(token_id))


class RowEncoder:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._engine = engine_of(tokenizer)
        self._encoder = WordCachingEncoder(self._engine)
        self._pieces = _Pieces(self._engine)
        self._lock = threading.Lock()  # the encoder's cache is for one thread at a time
        # A marker that is matched only in some places spells the same bytes when it is split.
        markers = [text for text in self._engine.special_tokens if text.strip()][:64]
        encoded = self._engine.encode_batch([f"a{text}b" for text in markers])
        self._try_bytes = all(
            self._engine.special_tokens[text] in ids
            for text, ids in zip(markers, encoded, strict=True)
        )

    def encode(self, texts: list[str], spans: list[list[Span]]) -> list[Encoded]:
        done: dict[int, Encoded] = {}
        if self._try_bytes and texts:
            with self._lock:
                encoded = self._encoder.encode_batch(texts)
            for at, ids in enumerate(encoded):
                pieces = list(map(self._pieces.__getitem__, ids))
                if b"".join(pieces) == texts[at].encode():
                    ranges = _by_bytes(texts[at], pieces, spans[at])
                    done[at] = Encoded(texts[at], ids, ranges, True)
            self._try_bytes = len(done) * 2 >= len(texts)
        others = [at for at in range(len(texts)) if at not in done]
        aligned = self._engine.align_batch([texts[at] for at in others]) if others else []
        for at, alignment in zip(others, aligned, strict=True):
            done[at] = Encoded(texts[at], alignment.ids, _by_offsets(alignment, spans[at]), False)
        return [done[at] for at in range(len(texts))]


def _by_bytes(text: str, pieces: list[bytes], spans: Sequence[Span]) -> list[Span]:
    ends = list(accumulate(map(len, pieces)))
    ranges: list[Span] = []
    for start, end in spans if text.isascii() else _in_bytes(text, spans):
        if start < end:
            low, high = bisect_right(ends, start), bisect_left(ends, end) + 1
            if ranges and low <= ranges[-1][1]:
                low, high = ranges[-1][0], max(high, ranges.pop()[1])
            ranges.append((low, high))
    return ranges


def _in_bytes(text: str, spans: Sequence[Span]) -> Iterator[Span]:
    position = offset = 0  # in characters, and in bytes
    for start, end in spans:
        start = max(start, position)
        if start < end:
            first = offset + len(text[position:start].encode())
            position, offset = end, first + len(text[start:end].encode())
            yield first, offset


def _by_offsets(alignment: Alignment, spans: Sequence[Span]) -> list[Span]:
    ranges, position = [], 0
    for is_trained, flags in groupby(overlapping(alignment.spans, spans)):
        size = len(list(flags))
        if is_trained:
            ranges.append((position, position + size))
        position += size
    return ranges
