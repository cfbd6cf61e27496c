"""Plain text made safe and legible, for HTML, a terminal, a plot or an export alike."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from toklab.core.text import CONTROLS
from toklab.core.text import inert as inert

WHITESPACE_MARKS = {" ": "·", "\t": "→", "\n": "↵"}

# Unlike controls, blanks do no harm, but they cannot be seen.
_BLANKS = "\xa0\xad\u061c\u1680\u180e\u2000-\u200f\u202f\u205f-\u2064\u3000\u3164\ufeff"
INVISIBLE = re.compile(f"[ \t\n{CONTROLS}{_BLANKS}\U000e0000-\U000e007f]")

_ABBREVIATIONS = {
    "\r": "CR",
    "\x1b": "ESC",
    "\x00": "NUL",
    "\xa0": "NBSP",
    "\xad": "SHY",
    "\u200b": "ZWSP",
    "\u200c": "ZWNJ",
    "\u200d": "ZWJ",
    "\u200e": "LRM",
    "\u200f": "RLM",
    "\ufeff": "BOM",
}


def one_line(text: str) -> str:
    """As `inert`, with newlines and tabs written as escapes too."""
    return inert(text).replace("\n", r"\n").replace("\t", r"\t")


def visible_text(text: str) -> str:
    """`text` on one line with every invisible character marked: `a·b↵‹NBSP›`."""
    return INVISIBLE.sub(
        lambda match: WHITESPACE_MARKS.get(match[0]) or f"‹{character_name(match[0])}›", text
    )


def character_name(character: str) -> str:
    return _ABBREVIATIONS.get(character) or f"U+{ord(character):04X}"


def direction(text: str) -> Literal["ltr", "rtl"]:
    """The direction of the first letter. A browser's own guess would find our Latin labels."""
    for character in text[:2000]:
        kind = unicodedata.bidirectional(character)
        if kind == "L":
            return "ltr"
        if kind in ("R", "AL"):
            return "rtl"
    return "ltr"


def counted(count: int, noun: str) -> str:
    """`1 token`, `1,200 tokens`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def short_names(names: Sequence[str]) -> dict[str, str]:
    """Each tokenizer's name without its owner or folder, where that still tells them apart."""
    tails = [name.rstrip("/").rpartition("/")[2] or name for name in names]
    return {
        name: tail if tails.count(tail) == 1 and " " not in name else name
        for name, tail in zip(names, tails, strict=True)
    }


def listed(names: Sequence[str], most: int = 12) -> str:
    """`a, b and c`. Of a long list, the first `most` and how many others there are."""
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
