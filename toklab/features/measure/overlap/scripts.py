"""The writing system that each token belongs to."""

import re
from collections.abc import Sequence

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
_BROKEN = re.compile("[\udc80-\udcff]")
_DIGIT = re.compile(r"\d")


def scripts_of(pieces: Sequence[bytes]) -> list[str]:
    """For each piece, the Unicode script of its first character that has one, or its category."""
    texts = [piece.decode(errors="surrogateescape") for piece in pieces]
    of_character = {}
    for character in set("".join(texts)):
        match = _CLASSIFIER.match(character)
        if not match or match.lastgroup != "none":
            of_character[character] = str(match.lastgroup).replace("_", " ") if match else OTHER
    find = of_character.get
    return [
        PARTIAL if _BROKEN.search(text) else next(filter(None, map(find, text)), "") or _other(text)
        for text in texts
    ]


def _other(text: str) -> str:
    if text.isspace():
        return WHITESPACE
    return DIGITS if _DIGIT.search(text) else SYMBOLS
