"""How often tokens cut through a word or a character."""

from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from toklab.metrics.arrays import sums
from toklab.metrics.declarations import Counter, Metric
from toklab.metrics.size import TOKENS, WORDS
from toklab.metrics.texts import Tokenized

if TYPE_CHECKING:
    from toklab.tokenizer.engine import Engine

_IS_PARTIAL: "WeakKeyDictionary[Engine, np.ndarray]" = WeakKeyDictionary()


def _tokens_of_each_word(tokenized: Tokenized) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last token that overlaps each word, among the tokens that cover text."""
    texts, covers_text = tokenized.texts, tokenized.starts < tokenized.ends
    wholly_before = texts.count_up_to(tokenized.ends, covers_text, texts.words.starts)
    begun = texts.count_up_to(tokenized.starts, covers_text, texts.words.ends - 1)
    return wholly_before, begun - 1


def _split_words(tokenized: Tokenized) -> np.ndarray:
    first, last = tokenized.shared(_tokens_of_each_word)
    return sums(first < last, tokenized.texts.words.offsets)


def _single_token_words(tokenized: Tokenized) -> np.ndarray:
    first, last = tokenized.shared(_tokens_of_each_word)
    single = first == last
    apart = last[:-1] < first[1:]  # whether a word and the next have no token in common
    single[:-1] &= apart
    single[1:] &= apart
    unknown = tokenized.engine.unknown_id
    if unknown is not None and unknown in tokenized.ids:
        ids = tokenized.ids[tokenized.starts < tokenized.ends]
        single[single] = ids[first[single]] != unknown
    return sums(single, tokenized.texts.words.offsets)


def _partial_tokens(tokenized: Tokenized) -> np.ndarray:
    engine = tokenized.engine
    if not engine.partial_ids:
        return np.zeros(len(tokenized.texts), np.int32)
    if engine not in _IS_PARTIAL:
        is_partial = np.zeros(engine.size, bool)
        is_partial[list(engine.partial_ids)] = True
        _IS_PARTIAL[engine] = is_partial
    return sums(_IS_PARTIAL[engine].take(tokenized.ids), tokenized.offsets)


SPLIT_WORDS = Counter(name="split_words", reads="spans", local=True, count=_split_words)
SINGLE_TOKEN_WORDS = Counter(
    name="single_token_words", reads="spans", local=True, count=_single_token_words
)
PARTIAL_TOKENS = Counter(name="partial_tokens", reads="ids", local=True, count=_partial_tokens)

METRICS = (
    Metric(
        name="split_words",
        label="Split words",
        definition="The share of words that more than one token covers, in running text.",
        unit="of words",
        better="lower",
        spec=".1%",
        numerator=SPLIT_WORDS,
        denominator=WORDS,
    ),
    Metric(
        name="single_token_words",
        label="Single-token words",
        definition="The share of words that are one token of their own: not split, not joined to "
        "another word, and not unknown.",
        unit="of words",
        better="higher",
        spec=".1%",
        numerator=SINGLE_TOKEN_WORDS,
        denominator=WORDS,
    ),
    Metric(
        name="partial_tokens",
        label="Partial tokens",
        definition="The share of tokens that are not whole UTF-8 characters.",
        unit="of tokens",
        better="lower",
        spec=".1%",
        numerator=PARTIAL_TOKENS,
        denominator=TOKENS,
    ),
)
