"""What of the text does not survive encoding."""

import numpy as np

from toklab.metrics.arrays import distinct, is_visible, ranges
from toklab.metrics.declarations import Counter, Metric
from toklab.metrics.size import DOCUMENTS, VISIBLE
from toklab.metrics.texts import Texts, Tokenized

LOSS_LIMIT = 0.01
"""A tokenizer that loses more than this share of a group's text is marked and is never best."""


def _lost_places(tokenized: Tokenized) -> np.ndarray:
    """The positions of the characters that were dropped, or lie under an unknown token."""
    starts, ends = tokenized.dropped.T
    if tokenized.engine.unknown_id is not None:
        unknown = tokenized.ids == tokenized.engine.unknown_id
        starts = np.concatenate((starts, tokenized.starts[unknown]))
        ends = np.concatenate((ends, tokenized.ends[unknown]))
    return distinct(ranges(starts, ends - starts))


def _count_by_text(places: np.ndarray, texts: Texts) -> np.ndarray:
    return np.bincount(texts.owners(places), minlength=len(texts))


def _lost(tokenized: Tokenized) -> np.ndarray:
    texts, lost = tokenized.texts, tokenized.shared(_lost_places)
    return _count_by_text(lost[is_visible(texts.points[lost])], texts)


def _lost_whitespace(tokenized: Tokenized) -> np.ndarray:
    texts, lost = tokenized.texts, tokenized.shared(_lost_places)
    return _count_by_text(lost[~is_visible(texts.points[lost])], texts)


def _whitespace(texts: Texts) -> np.ndarray:
    return texts.whitespace


def _altered(tokenized: Tokenized) -> np.ndarray:
    return tokenized.altered


LOST = Counter(name="lost", reads="spans", local=True, count=_lost)
LOST_WHITESPACE = Counter(name="lost_whitespace", reads="spans", local=True, count=_lost_whitespace)
WHITESPACE = Counter(name="whitespace", reads="text", local=True, count=_whitespace)
# A document makes the round trip if none of its pieces is altered.
ROUND_TRIPS = Counter(
    name="round_trips", reads="decoding", local=True, count=_altered, per_document=np.logical_not
)

METRICS = (
    Metric(
        name="lost_share",
        label="Lost",
        definition="The share of non-whitespace characters that become an unknown token, or are "
        "dropped because the vocabulary has no token for them.",
        unit="of characters",
        better="lower",
        spec=".2%",
        numerator=LOST,
        denominator=VISIBLE,
    ),
    Metric(
        name="lost_whitespace",
        label="Lost whitespace",
        definition="The share of spaces, tabs and line ends that become an unknown token, or are "
        "dropped because the vocabulary has no token for them.",
        unit="of whitespace",
        better="lower",
        spec=".2%",
        numerator=LOST_WHITESPACE,
        denominator=WHITESPACE,
    ),
    Metric(
        name="round_trip",
        label="Round trip",
        definition="The share of documents that decode to exactly their text; normalisation shows "
        "here.",
        unit="of documents",
        better="higher",
        spec=".1%",
        numerator=ROUND_TRIPS,
        denominator=DOCUMENTS,
    ),
)
