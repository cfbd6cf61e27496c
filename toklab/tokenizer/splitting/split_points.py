"""Places at which a tokenizer splits every text. Each format finds its own, with these helpers.

At a split point, the ids of a text are those of its left part followed by those of its right part.
The right part is encoded behind an anchor letter, whose ids are then dropped, so that whatever the
tokenizer does at the start of a text is done only once.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from functools import cache
from typing import Any, NamedTuple

SPACES = " \t\r\n"
STOPS = "。，、！？；\r\n"
PUNCTUATION = '!"#%&()*,-./:;?[\\]{}'  # ASCII's, but for ' _ and @, which can belong to a word
SEPARATORS = {"Whitespace", "WhitespaceSplit", "BertPreTokenizer"}
"""The pre-tokenizers that split at whitespace and drop it."""

LINE_START, LAST_SPACE = "line start", "last space"

_ANCHORS = "aexqzj"
_OPENERS = "".join(map(chr, range(0x21, 0x7F))).replace("/", "")  # o200k joins that to a line end

Step = dict[str, Any]


class SplitPoints(NamedTuple):
    """The rule that finds split points in a text.

    One lies before each of `spaces` that follows a `solid` character which is not `fragile`. One
    lies before each of `stops` that follows a Han character, and before an ASCII one among `stops`
    that follows an ASCII letter or digit.

    `in_blanks` tells where whitespace splits if one of `openers` follows it: after its last line
    feed (LINE_START), or before its last character if that is a space (LAST_SPACE). Without these,
    each depth of indentation would make a word a new piece.
    """

    spaces: str
    stops: str
    fragile: frozenset[str]
    anchor: str
    in_blanks: frozenset[str] = frozenset()
    openers: str = ""

    def anchor_of(self, piece: str) -> str:
        """What to encode a later piece behind."""
        starts_a_line = piece[:1] not in self.spaces + self.stops
        return self.anchor + "\n" * starts_a_line

    def with_blanks(self, in_blanks: frozenset[str], markers: Collection[str]) -> "SplitPoints":
        """This rule with the splits in whitespace that these added tokens leave alone."""
        if re.search(r"\s", "".join(markers)):
            in_blanks -= {LAST_SPACE}
        if joins_lines(markers):
            in_blanks -= {LINE_START}
        # An added token ends the text before it, and a normalizer may make one of other letters.
        firsts = {unicodedata.normalize("NFKD", marker[:1].lower())[:1] for marker in markers}
        if any(map(str.isspace, firsts - {"\n"})):
            in_blanks = frozenset()
        openers = "".join(c for c in _OPENERS if c.lower() not in firsts)
        return self._replace(in_blanks=in_blanks, openers=openers)


def split_before(spaces: str, stops: str, fragile: Iterable[str]) -> SplitPoints | None:
    """The rule with an anchor that suits it; None if it would never apply."""
    unsafe = frozenset(fragile)
    anchor = next((letter for letter in _ANCHORS if letter not in unsafe), None)
    if anchor is None or not (spaces or stops):
        return None
    return SplitPoints(spaces, stops, unsafe, anchor)


@cache
def solid() -> frozenset[str]:
    """Visible characters of the basic plane that never form a unit with a space after them."""
    printable = filter(str.isprintable, map(chr, range(0x10000)))
    return frozenset(printable) - {" ", "▁", "\ufffd", "\u0d4e"}


def punctuation_outside(markers: Iterable[str]) -> str:
    """The punctuation that no added token holds, so that a cut there never breaks one."""
    held = set("".join(markers))
    return "".join(mark for mark in PUNCTUATION if mark not in held)


def preceding(characters: Iterable[str], tokens: Iterable[str]) -> set[str]:
    """The characters that stand before one of `characters` inside some token."""
    inside = re.compile(f"([^\0])(?=[{re.escape(''.join(characters))}])")
    return set(inside.findall("\0".join(tokens)))


def joins_lines(tokens: Iterable[str]) -> bool:
    """Whether some token runs on from a line feed into the next line's text."""
    return bool(re.search("\n[^\n\0]", "\0".join(tokens)))


def normalised_form(normalize: Callable[[str], str], character: str) -> str:
    """The first character of what `character` becomes between two letters."""
    return normalize(f"a{character}a")[len(normalize("a")) : -1][:1]


def fragile_characters(
    normalize: Callable[[str], str], endings: set[str], composes: bool
) -> set[str]:
    """The characters that vanish, or that may end in whitespace or in one of `endings`."""
    unsafe = endings | {"▁", ""}
    composes = composes or not all(ending.isascii() for ending in endings - {"▁"})
    skipped = len(normalize("0"))
    fragile = set(endings)
    for character in solid():
        last = normalize(f"0{character}0")[skipped:-1][-1:]
        if last in unsafe or last.isspace() or (composes and combines(character)):
            fragile.add(character)
    return fragile


def combines(character: str) -> bool:
    """Whether a normalizer may take `character` together with a neighbour."""
    category = unicodedata.category(character)
    if category[0] in "MC":
        return character not in "\t\n"
    if "\u1100" <= character <= "\u11ff" or character > "\uffff":
        return True
    # These join a grapheme, or decompose into something that composes with what precedes.
    return character in "\u0d4e\u0e33\u0eb3" or (
        (first := unicodedata.normalize("NFKD", character)[0]) != character
        and not "\uac00" <= character <= "\ud7a3"
        and combines(first)
    )
