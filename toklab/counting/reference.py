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
from toklab.tokenizer.splitting.split_points import SplitPoints


def encode_on_reference(
    engine: Engine,
    allowed: Allowed,
    texts: Texts,
    chosen: np.ndarray,
    *,
    cut_by: SplitPoints | None,
    reads: Collection[str],
) -> Encoded:
    """The tokens of the `chosen` texts, with spans and decoding only if a counter `reads` them.

    A text that continues a document is encoded after its anchor, whose tokens are then dropped, so
    that the tokenizer does not take it for the start of a document.
    """
    strings = texts.strings(chosen)
    pairs = zip(strings, texts.continues[chosen].tolist(), strict=True)
    anchors = [cut_by.anchor_of(text) if cut_by and later else "" for text, later in pairs]
    alone = list(set(anchors) - {""})  # these go last, in the same call
    anchored = [*map(str.__add__, anchors, strings), *alone]
    altered = np.zeros(len(chosen), bool)
    with native_failures("The tokenizer failed on this corpus"):
        if "spans" in reads:
            aligned = engine.align_batch(anchored, allowed)
            id_lists = [alignment.ids for alignment in aligned]
            del aligned[len(strings) :]
        else:
            id_lists = engine.encode_batch(anchored, allowed)
        anchor_ids = {anchor: id_lists.pop() for anchor in reversed(alone)}
        anchor_ids[""] = []
        if "decoding" in reads:
            decoded = {anchor: engine.decode(ids) for anchor, ids in anchor_ids.items()}
            expected = map(str.__add__, map(decoded.__getitem__, anchors), strings)
            altered[:] = list(map(str.__ne__, engine.decode_batch(id_lists), expected))

    all_lengths = np.fromiter(map(len, id_lists), np.int64, len(id_lists))
    skipped = np.array([len(anchor_ids[anchor]) for anchor in anchors])
    lengths = all_lengths - skipped
    kept = ranges(offsets_of(all_lengths)[:-1] + skipped, lengths)
    ids = np.fromiter(chain.from_iterable(id_lists), np.int32)[kept]

    spans, dropped = np.zeros((len(ids), 2), np.int64), NO_SPANS
    if "spans" in reads:
        starts, anchor_lengths = texts.offsets[chosen], np.array(list(map(len, anchors)))
        spans = _placed([each.spans for each in aligned], starts, anchor_lengths)[kept]
        dropped = _placed([each.dropped for each in aligned], starts, anchor_lengths)
    return Encoded(chosen, lengths, ids, spans[:, 0], spans[:, 1], dropped, altered)


def _placed(spans: list[list[Span]], starts: np.ndarray, anchor_lengths: np.ndarray) -> np.ndarray:
    """Each anchored text's spans, as positions among all the texts."""
    lengths = np.fromiter(map(len, spans), np.int64, len(spans))
    flat = np.fromiter(chain.from_iterable(chain.from_iterable(spans)), np.int64).reshape(-1, 2)
    within_text = np.maximum(flat - np.repeat(anchor_lengths, lengths)[:, None], 0)
    return within_text + np.repeat(starts, lengths)[:, None]
