"""How much text there is, and how many tokens it takes."""

import numpy as np

from toklab.metrics.arrays import sums
from toklab.metrics.declarations import Counter, Metric
from toklab.metrics.texts import Texts, Tokenized


def _documents(texts: Texts) -> np.ndarray:
    return ~texts.continues


def _characters(texts: Texts) -> np.ndarray:
    return np.diff(texts.offsets)


def _bytes(texts: Texts) -> np.ndarray:
    longer = (sums(texts.points > limit, texts.offsets) for limit in (0x7F, 0x7FF, 0xFFFF))
    return sum(longer, _characters(texts))


def _visible(texts: Texts) -> np.ndarray:
    return _characters(texts) - texts.whitespace


def _words(texts: Texts) -> np.ndarray:
    return np.diff(texts.words.offsets)


def _finely_cut(texts: Texts) -> np.ndarray:
    """Tibetan characters and Shan letters, which ICU cuts into units smaller than words."""
    points = texts.points
    tibetan = (points >= 0x0F00) & (points < 0x1000)
    shan = (points >= 0x1075) & (points < 0x108E)
    return sums(tibetan | shan, texts.offsets)


def _tokens(tokenized: Tokenized) -> np.ndarray:
    return np.diff(tokenized.offsets)


DOCUMENTS = Counter(name="documents", reads="text", local=True, count=_documents)
BYTES = Counter(name="bytes", reads="text", local=True, count=_bytes)
CHARACTERS = Counter(name="characters", reads="text", local=True, count=_characters)
VISIBLE = Counter(name="visible", reads="text", local=True, count=_visible)
WORDS = Counter(name="words", reads="text", local=True, count=_words)
FINELY_CUT = Counter(name="finely_cut", reads="text", local=True, count=_finely_cut)
TOKENS = Counter(name="tokens", reads="ids", local=True, count=_tokens)

METRICS = (
    Metric(
        name="documents",
        label="Documents",
        definition="How many documents were counted.",
        unit="documents",
        better=None,
        spec=",",
        numerator=DOCUMENTS,
    ),
    Metric(
        name="bytes",
        label="Bytes",
        definition="The size of the text in UTF-8.",
        unit="bytes",
        better=None,
        spec=",",
        numerator=BYTES,
    ),
    Metric(
        name="characters",
        label="Characters",
        definition="The length of the text in Unicode code points.",
        unit="characters",
        better=None,
        spec=",",
        numerator=CHARACTERS,
    ),
    Metric(
        name="words",
        label="Words",
        definition="ICU word segments that hold a letter or a number, or runs of non-whitespace "
        "under the whitespace rule.",
        unit="words",
        better=None,
        spec=",",
        numerator=WORDS,
        counters=(FINELY_CUT, VISIBLE),  # for the note on scripts whose words are unreliable
    ),
    Metric(
        name="tokens",
        label="Tokens",
        definition="How many tokens the text takes, with no BOS or EOS added.",
        unit="tokens",
        better="lower",
        spec=",",
        numerator=TOKENS,
    ),
)
