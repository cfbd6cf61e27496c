"""The writing system that each token belongs to."""

import re
from collections.abc import Sequence

import numpy as np
import regex

WHITESPACE, DIGITS, SYMBOLS = "Whitespace", "Digits", "Symbols"
PARTIAL, OTHER = "Partial bytes", "Other script"

_SCRIPTS = re.findall(
    r"\w+",
    """
    Latin Han Cyrillic Arabic Hangul Hiragana Katakana Greek Hebrew Devanagari Thai Bengali Tamil
    Telugu Kannada Malayalam Gujarati Gurmukhi Oriya Sinhala Armenian Georgian Ethiopic Khmer Lao
    Myanmar Tibetan Mongolian Thaana Syriac Nko Tifinagh Cherokee Bopomofo Yi Canadian_Aboriginal
    Coptic Gothic Runic Javanese Balinese Vai Adlam
    """,
)
_CLASSIFIER = regex.compile(
    r"(?P<none>[\p{Script=Common}\p{Script=Inherited}\p{Script=Unknown}])|"
    + "|".join(rf"(?P<{script}>\p{{Script={script}}})" for script in _SCRIPTS)
)

NAMES = (SYMBOLS, DIGITS, WHITESPACE, PARTIAL, OTHER, *(s.replace("_", " ") for s in _SCRIPTS))
_NUMBER_OF = {name: number for number, name in enumerate(NAMES)}


def scripts_of(pieces: Sequence[bytes]) -> list[str]:
    """For each piece, the Unicode script of its first character that has one, or its category."""
    return [NAMES[number] for number in script_numbers(pieces).tolist()]


def script_numbers(pieces: Sequence[bytes]) -> np.ndarray:
    """`scripts_of` as places in `NAMES`, for all the pieces at once."""
    if not pieces:
        return np.zeros(0, np.uint8)
    # A space after each piece keeps its stray bytes from joining those of the next.
    text = (b" ".join(pieces) + b" ").decode(errors="surrogateescape")
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    number_of = np.zeros(points.max() + 1, np.uint8)
    for point in np.flatnonzero(np.bincount(points)).tolist():
        number_of[point] = _NUMBER_OF[_of_character(chr(point))]
    numbers = number_of[points]

    widths = 1 + (points >= 0x80).astype(np.int8) + (points >= 0x800) + (points >= 0x10000)
    widths[numbers == _NUMBER_OF[PARTIAL]] = 1
    byte_ends = np.cumsum(np.fromiter(map(len, pieces), np.int64, len(pieces)) + 1)
    ends = np.searchsorted(np.cumsum(widths), byte_ends) + 1
    starts = np.append(0, ends[:-1])

    def has(wanted: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(wanted, starts)

    letters = np.append(np.flatnonzero(numbers >= _NUMBER_OF[OTHER]), len(numbers))
    first_letter = letters[np.searchsorted(letters, starts)]
    choices = [
        (has(numbers == _NUMBER_OF[PARTIAL]), _NUMBER_OF[PARTIAL]),
        (first_letter < ends, numbers.take(first_letter, mode="clip").astype(int)),
        (has(numbers == _NUMBER_OF[DIGITS]), _NUMBER_OF[DIGITS]),
        (~has(numbers != _NUMBER_OF[WHITESPACE]) & (ends - starts > 1), _NUMBER_OF[WHITESPACE]),
    ]
    conditions, values = zip(*choices, strict=True)
    return np.select(conditions, values, _NUMBER_OF[SYMBOLS]).astype(np.uint8)


def _of_character(character: str) -> str:
    if "\udc80" <= character <= "\udcff":
        return PARTIAL
    match = _CLASSIFIER.match(character)
    if not match or match.lastgroup != "none":
        return str(match.lastgroup).replace("_", " ") if match else OTHER
    if character.isspace():
        return WHITESPACE
    return DIGITS if character.isdecimal() else SYMBOLS
