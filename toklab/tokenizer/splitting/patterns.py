"""What is known of the regular expressions that pre-tokenizers split with."""

import re
from itertools import dropwhile, pairwise
from typing import NamedTuple

from toklab.tokenizer.splitting.split_points import LAST_SPACE, LINE_START

GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_ENDINGS = ("", f"{CONTRACTION}?")
_CASES = [(_UPPER, _LOWER), (_UPPER[:-1] + r"&&[^\p{Han}]]", _LOWER[:-1] + r"&&[^\p{Han}]]")]
_CASED = [
    word
    for upper, lower in _CASES
    for word in (f"{LEAD}{upper}*{lower}+", f"{LEAD}{upper}+{lower}*")
]

# The words of o200k's pattern, for these kinds of letter, where only ASCII letters have a case.
ASCII_CASED = {
    letters: (
        f"{LEAD}[{letters}&&[^a-z]]*[{letters}&&[^A-Z]]+",
        f"{LEAD}[{letters}&&[^a-z]]+[{letters}&&[^A-Z]]*",
    )
    for letters in [r"\p{L}\p{M}"]
}
HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ebef"
HAN += "\U0002f800-\U0002fa1f"
ASIAN_SCRIPTS = (
    "[一-\u9fff㐀-\u4dbf\u8c48-\ufaff\u3040-ゟ゠-ヿ･-ﾟ⼀-\u2fdfเ-\u0e7f\u0e80-\u0eff"
    "ក-\u17ffက-႟ꩠ-ꩿꧠ-\ua9ff가-\ud7afᄀ-ᇿ]+"
)
LINES = r"[^\n]+|[\n]+"
THOUSANDS = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"
DIGITS_FROM_THE_RIGHT = r"\p{N}{1,3}(?=(?:\p{N}{3}){0,100}(?!\p{N}))|\p{N}{3}"
"""As THOUSANDS, with a bounded look-ahead, so that an endless number takes linear time."""
LETTERS_WITH_MARKS = r"\p{L}[\p{L}\p{M}]*"
# The classes of the first DeepSeek models.
CJK = r"[一-龥ࠀ-一가-\x{D7FF}&&\S]+"
WIDE_PUNCTUATION = "[!-/:-~！-／：-～‘-‟、-。]"
CASED_LETTERS = (
    "[A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    "\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1"
    "\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5"
    "\u13f8-\u13fd\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a"
    "\u1e00-\u1f15\u1f18-\u1f1d\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d"
    "\u1f5f-\u1f7d\u1f80-\u1fb4\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3"
    "\u1fd6-\u1fdb\u1fe0-\u1fec\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115"
    "\u2119-\u211d\u2124\u2126\u2128\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149"
    "\u214e\u2183\u2184\u2c00-\u2c7b\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d"
    "\ua680-\ua69b\ua722-\ua76f\ua771-\ua787\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06"
    "\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a\U00010400-\U0001044f\U000104b0-\U000104d3"
    "\U000104d8-\U000104fb\U00010c80-\U00010cb2\U00010cc0-\U00010cf2\U000118a0-\U000118df"
    "\U0001e900-\U0001e943]"
)

# Normalisers that look at one neighbouring character, and so act within a word.
_JAMO = r"[\x{1160}-\x{11FF}]"
BEFORE_A_MARK = rf"(?<=[\s\S])(?={_JAMO})"
AFTER_DECOMPOSING = rf"\p{{M}}|(?<=[^\x00]){_JAMO}"

_SENTINEL = r"<sentinel:[0-9]+>"
_UNTIL_A_STOP = r" ?[^(\s|.,!?…。，、।۔،)]+"

# These match whitespace only as the first character of a word, and never a line end.
_WORDS = {
    *GPT2.split("|")[:-2],
    CONTRACTION,
    "'(?:[sdmt]|ll|ve|re)",
    "'(?i:[sdmt]|ll|ve|re)",
    *_CASED,
    *(f"{word}{CONTRACTION}?" for word in _CASED),
    LEAD + r"\p{L}+",
    LEAD + r"[\p{L}\p{M}]+",
    r"\p{N}",
    r"\p{N}+",
    r"\p{N}{1,3}",
}
# The usual last alternatives, which take the other whitespace, and where they split it.
_IN_BLANKS = {
    r"\s+(?!\S)|\s+": {LAST_SPACE},
    r"\s+$|\s+(?!\S)|\s": {LAST_SPACE},
    r"\s*[\r\n]+|\s+(?!\S)|\s+": {LAST_SPACE, LINE_START},
    r"\s+$|\s*[\r\n]|\s+(?!\S)|\s": {LINE_START},
}

# None of these looks behind, and none matches whitespace after another character.
_STOP_AT_WHITESPACE = {
    *_WORDS,
    *GPT2.split("|"),
    r"[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+""",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"\p{P}",
    r"[\p{Han}]+",
    # The rest are llama.cpp's.
    *(f"{word}{end}" for words in ASCII_CASED.values() for word in words for end in _ENDINGS),
    LEAD + rf"[\p{{L}}\p{{M}}]+{CONTRACTION}?",
    rf"{LEAD}[\p{{L}}&&[^{HAN}]]+{CONTRACTION}?",
    f"[{HAN}]+",
    LEAD + "[\\p{L}\\p{M}\u200c\u200d]+",
    r" ?[\p{P}\p{S}]+",
    r"\p{N}{1,2}",
    r"[\p{P}$+<=>^~|]+",
    r"[\p{P}$+<=>^~|`]+",
    THOUSANDS,
    *DIGITS_FROM_THE_RIGHT.split("|"),
    "[0-9]{3}(?=(?:[0-9]{3})*(?![0-9]))",
    *[r"[가-힣ㄱ-ㆎ]+", r"[！…“”‘’—：；，、-〿︰-﹏]+", r"[ㄅ-ㄯ]+"],
    ASIAN_SCRIPTS,
    *[_SENTINEL, r"IMGIMG[A-I]{1,4}Z", r"[\t\n]", r"[\p{P}!-/:-@\[-`{-~]"],
    " " * 2,
    " " * 4,
    r"\s{1,2}(?!\S)",
    *(rf"\s{{{2**power}}}(?!\S)" for power in range(2, 10)),
    "[0-9]{3}",
    r"[\r\n]",
    r"\s?\p{L}+",
    r"\s?\p{P}+",
    rf"\s?{CASED_LETTERS}+",
    rf"\s?{WIDE_PUNCTUATION}+",
    CJK,
    _UNTIL_A_STOP,
    r"\s",
    r"\s+$",
    r"\s*[\r\n]",
    r"\s*[\r\n]+",
    r"\s+(\?!\S)",
}
# These take the line ends that follow punctuation.
_STOP_AT_SPACE = {
    r" ?[^\s\p{L}\p{N}]+[\r\n]*",
    r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
    r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*",
    r" ?[\p{P}\p{S}]+[\r\n]*",
}

# These match all punctuation, and those below run on from a letter or digit into some.
_ANY_PUNCTUATION = {*_STOP_AT_SPACE, r" ?[^\s\p{L}\p{N}]+", r"\p{P}"}
_THROUGH_PUNCTUATION = {_SENTINEL, _UNTIL_A_STOP}

_ATOM = re.compile(r"\\[pPx]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|.", re.DOTALL)


class Pattern(NamedTuple):
    complete: bool  # whitespace always starts a match, so the pattern itself splits there
    joins_line_ends: bool
    splits_punctuation: bool  # after a letter or digit, punctuation always starts a match
    joins_punctuation: bool  # some match runs on from a letter or digit into ASCII punctuation
    in_blanks: frozenset[str]  # as in `SplitPoints`


def understand(pattern: str) -> Pattern | None:
    """How a pattern treats whitespace, or None unless each of its alternatives is known."""
    # Marks after a letter change nothing about whitespace or punctuation.
    pattern = pattern.replace(LETTERS_WITH_MARKS, r"\p{L}+")
    in_order = _alternatives(pattern.replace("\r", r"\r").replace("\n", r"\n"))
    alternatives, rest = set(in_order), dropwhile((_WORDS | _STOP_AT_SPACE).__contains__, in_order)
    if not alternatives <= _STOP_AT_WHITESPACE | _STOP_AT_SPACE:
        return None
    return Pattern(
        complete=bool(alternatives & {r"\s", r"\s+"}),
        joins_line_ends=bool(alternatives & _STOP_AT_SPACE),
        splits_punctuation=bool(alternatives & _ANY_PUNCTUATION),
        joins_punctuation=bool(alternatives & _THROUGH_PUNCTUATION),
        in_blanks=frozenset(_IN_BLANKS.get("|".join(rest), ())),
    )


def _alternatives(pattern: str) -> list[str]:
    """The top-level branches, with possessive repeats made plain: they stop at the same places."""
    found, depth = [""], 0
    for previous, atom in pairwise(["", *_ATOM.findall(pattern)]):
        if atom == "+" and previous in ("+", "*", "?", "}"):
            continue
        depth += (atom == "(") - (atom == ")")
        if atom == "|" and not depth:
            found.append("")
        else:
            found[-1] += atom
    return found
