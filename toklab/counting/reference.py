"""Encode with the tokenizer's own library. The fast path is checked against this."""

from collections.abc import Collection
from itertools import chain

import numpy as np

from toklab.core.errors import native_failures
from toklab.core.tokens import Span
from toklab.counting.encoded import NO_SPANS, Encoded
from toklab.metrics.arrays import offsets_of, ranges
from toklab.metrics.texts import Texts
from toklab.tokenizer.engine import Allowed, Engine


def encode_on_reference(
    engine: Engine,
    allowed: Allowed,
    texts: Texts,
    chosen: np.ndarray,
    *,
    anchor: str,
    reads: Collection[str],
) -> Encoded:
    """The tokens of the `chosen` texts, with spans and decoding only if a counter `reads` them.

    A text that continues a document is encoded after the `anchor` letter, whose tokens are then
    dropped, so that the tokenizer does not take it for the start of a document.
    """
    strings, continues = texts.strings(chosen), texts.continues[chosen]
    anchored = _prefixed(anchor, strings, continues)
    altered = np.zeros(len(chosen), bool)
    with native_failures("The tokenizer failed on this corpus"):
        # The anchor alone goes last, in the same call.
        if "spans" in reads:
            aligned = engine.align_batch([*anchored, anchor], allowed)
            id_lists = [alignment.ids for alignment in aligned]
            aligned.pop()
        else:
            id_lists = engine.encode_batch([*anchored, anchor], allowed)
        anchor_ids = id_lists.pop()
        if "decoding" in reads:
            expected = _prefixed(engine.decode(anchor_ids), strings, continues)
            altered[:] = list(map(str.__ne__, engine.decode_batch(id_lists), expected))

    all_lengths = np.fromiter(map(len, id_lists), np.int64, len(id_lists))
    skipped = continues * len(anchor_ids)
    lengths = all_lengths - skipped
    kept = ranges(offsets_of(all_lengths)[:-1] + skipped, lengths)
    ids = np.fromiter(chain.from_iterable(id_lists), np.int32)[kept]

    spans, dropped = np.zeros((len(ids), 2), np.int64), NO_SPANS
    if "spans" in reads:
        starts, anchor_lengths = texts.offsets[chosen], continues * len(anchor)
        spans = _placed([each.spans for each in aligned], starts, anchor_lengths)[kept]
        dropped = _placed([each.dropped for each in aligned], starts, anchor_lengths)
    return Encoded(chosen, lengths, ids, spans[:, 0], spans[:, 1], dropped, altered)


def _prefixed(prefix: str, strings: list[str], continues: np.ndarray) -> list[str]:
    pairs = zip(strings, continues.tolist(), strict=True)
    return [prefix + text if continuing else text for text, continuing in pairs]


def _placed(spans: list[list[Span]], starts: np.ndarray, anchor_lengths: np.ndarray) -> np.ndarray:
    """Each anchored text's spans, as positions among all the texts."""
    lengths = np.fromiter(map(len, spans), np.int64, len(spans))
    flat = np.fromiter(chain.from_iterable(chain.from_iterable(spans)), np.int64).reshape(-1, 2)
    within_text = np.maximum(flat - np.repeat(anchor_lengths, lengths)[:, None], 0)
    return within_text + np.repeat(starts, lengths)[:, None]
