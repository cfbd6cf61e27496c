"""ICU's words, with ICU, which is slow, asked only where it is needed."""

import re
from functools import cache

import numpy as np

from toklab.counting.compiled.icu import word_breaks
from toklab.counting.compiled.kernels import words as kernels
from toklab.counting.compiled.native import run
from toklab.counting.compiled.symbols import Classes
from toklab.metrics.words import Words, are_letters_or_numbers, icu_segment_ends

_EXAMPLES = {
    "a": kernels.LETTER,
    "1": kernels.DIGIT,
    "_": kernels.CONNECTOR,
    ".": kernels.MID_EITHER,
    "·": kernels.MID_LETTER,
    ",": kernels.MID_NUMBER,
    "-": kernels.OTHER,
}
# Alphabets and punctuation. ICU cuts some other scripts by dictionary, which no probe would show.
_SIMPLE = re.compile(r"[\x00-\u058f\u0600-\u06ff\u1e00-\u2bff]")


def icu_words(points: np.ndarray, offsets: np.ndarray) -> Words:
    """The same as `metrics.words.icu_words`."""
    classes, texts = _CLASSES(points), len(offsets) - 1
    joined = np.empty(len(points) + 1, bool)  # the last one stands for BETWEEN_TEXTS
    for_icu = np.empty(len(points) + texts, np.int32)
    if count := run(kernels.mark_joined, classes, offsets, texts, joined, for_icu):
        places = for_icu[:count].astype(np.intp)
        lines = np.where(places == kernels.BETWEEN_TEXTS, ord("\n"), points.take(places))
        joined[places] = True
        joined[places[icu_segment_ends(lines, word_breaks) - 1]] = False
    starts, ends = np.empty((2, len(points)), np.int64)
    firsts = np.empty(texts + 1, np.int64)
    count = run(kernels.list_words, classes, joined, offsets, texts, starts, ends, firsts)
    return Words(starts[:count], ends[:count], firsts)


def _classes_of(characters: str) -> list[int]:
    pairs = zip(characters, are_letters_or_numbers(characters), strict=True)
    return [_word_class(each) + kernels.MAKES_A_WORD * counts for each, counts in pairs]


def _word_class(character: str) -> int:
    """The class of the example that ICU treats in the same way as `character`."""
    if character in " \r\n":
        return kernels.OTHER
    if not _SIMPLE.match(character):
        return kernels.COMPLEX
    return _example_classes().get(_probe(character), kernels.COMPLEX)


def _probe(c: str) -> tuple[tuple[int, int], ...]:
    from icu4py.breakers import WordBreaker

    text = f"a{c}a-1{c}1-{c}{c}-_{c}_-{c}.{c}-{c},{c}-{c}.a-{c}.1-ア{c}- {c}\n{c}"
    return tuple(WordBreaker(text, "en").segments())


@cache
def _example_classes() -> dict[tuple[tuple[int, int], ...], int]:
    return {_probe(example): number for example, number in _EXAMPLES.items()}


_CLASSES = Classes(_classes_of)
