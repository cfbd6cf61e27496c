"""Which tokens text in some scripts can be made of."""

import sys
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import regex

from toklab.core.errors import ToklabError
from toklab.core.messages import Option

SCRIPTS = Option("scripts", cli="--script")

_SHARED = ("Common", "Inherited")  # digits, punctuation, emoji and combining marks
_WRITING_SYSTEMS = {
    "chinese": ("Han",),
    "japanese": ("Han", "Hiragana", "Katakana"),
    "korean": ("Hangul", "Han"),
}
_BROKEN_BYTES = regex.compile("[\udc80-\udcff]+")


class Scripts:
    """Unicode scripts by name or by code, such as "Thai" or "Cyrl"."""

    def __init__(self, given: Any) -> None:
        listed = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        names = (name.strip() for each in listed for name in str(each).split(","))
        self.names = [name for name in names if name]
        if not self.names:
            raise ToklabError(SCRIPTS, f" is {given!r}. Name at least one, such as Latin.")
        scripts = [s for name in self.names for s in _WRITING_SYSTEMS.get(name.lower(), [name])]
        classes = "".join(map(_character_class, [*scripts, *_SHARED]))
        self._inside = regex.compile(f"[{classes}]")
        self._outside = regex.compile(f"[^{classes}\udc80-\udcff]")

    def has(self, character: str) -> bool:
        return bool(self._inside.match(character))

    def can_make(self, piece: bytes) -> bool:
        """Whether these bytes can occur in such text. They may start or end inside a character."""
        text = piece.decode(errors="surrogateescape")
        if self._outside.search(text):
            return False
        broken = (run.encode(errors="surrogateescape") for run in _BROKEN_BYTES.findall(text))
        return all(part in self._fragments for run in broken for part in _by_character(run))

    @cached_property
    def _fragments(self) -> set[bytes]:
        """Every run of bytes inside one of the characters."""
        points = np.arange(0x80, sys.maxunicode + 1, dtype="<u4")
        everything = points.tobytes().decode("utf-32-le", "surrogatepass")
        encoded = (character.encode() for character in self._inside.findall(everything))
        return {
            data[start:end]
            for data in encoded
            for start in range(len(data))
            for end in range(start + 1, len(data) + 1)
        }


def _character_class(script: str) -> str:
    if regex.fullmatch(r"[A-Za-z_ -]+", script):
        pattern = rf"\p{{Script={script}}}"
        try:
            regex.compile(pattern)
        except regex.error:
            pass
        else:
            return pattern
    raise ToklabError(
        f"Unknown script {script!r}. Give Unicode's name or code for one, such as Latin, "
        "Cyrillic, Arabic, Devanagari, Thai or Han, or Japanese or Korean."
    )


def _by_character(run: bytes) -> list[bytes]:
    """Cut before each byte that starts a character."""
    return regex.findall(rb"[\x80-\xff][\x80-\xbf]*", run)
