"""The tokens of some of the texts, as the reference or the fast path gives them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toklab.metrics.arrays import offsets_of, ranges
from toklab.metrics.texts import Texts, Tokenized
from toklab.tokenizer.engine import Engine

NO_SPANS = np.zeros((0, 2), np.int64)


class Encoded(NamedTuple):
    """The tokens of the `chosen` texts, in order. The fields are those of `Tokenized`."""

    chosen: np.ndarray
    lengths: np.ndarray  # how many tokens each chosen text has
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    dropped: np.ndarray
    altered: np.ndarray


def assemble(texts: Texts, engine: Engine, parts: Sequence[Encoded]) -> Tokenized:
    """The tokens of every text, from `parts` that between them hold each text once."""
    if len(parts) == 1:
        _, lengths, ids, starts, ends, dropped, altered = parts[0]
        ids, starts, ends = (np.ascontiguousarray(each, np.int32) for each in (ids, starts, ends))
        return Tokenized(texts, engine, ids, offsets_of(lengths), starts, ends, dropped, altered)
    lengths, altered = np.zeros(len(texts), np.int64), np.zeros(len(texts), bool)
    for part in parts:
        lengths[part.chosen] = part.lengths
        altered[part.chosen] = part.altered
    offsets = offsets_of(lengths)
    ids, starts, ends = np.empty((3, offsets[-1]), np.int32)
    for part in parts:
        places = ranges(offsets[part.chosen], part.lengths)
        ids[places], starts[places], ends[places] = part.ids, part.starts, part.ends
    dropped = np.concatenate([part.dropped for part in parts])
    return Tokenized(texts, engine, ids, offsets, starts, ends, dropped, altered)
