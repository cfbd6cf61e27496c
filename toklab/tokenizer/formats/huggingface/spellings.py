"""From the way a `tokenizer.json` spells a token to the bytes it stands for."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

# Byte-level vocabularies write a printable byte as itself and number the others from U+0100.
_PRINTABLE = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
_SHIFTED = {byte: 0x100 + n for n, byte in enumerate(sorted(set(range(256)) - _PRINTABLE))}
BYTE_LETTERS = "".join(chr(_SHIFTED.get(byte, byte)) for byte in range(256))
_BYTES_OF_LETTERS = codecs.charmap_build(BYTE_LETTERS)
IN_UTF8 = [*range(0xC0), *range(0xC2, 0xF5)]
BYTE_TOKEN = re.compile("<0x([0-9A-F]{2})>")


def spell_bytes(piece: bytes) -> str:
    """The byte-level spelling: `b" cat"` is `Ġcat`."""
    return codecs.charmap_decode(piece, "strict", BYTE_LETTERS)[0]


def read_bytes(spelling: str) -> bytes:
    """The reverse of `spell_bytes`. Text outside that alphabet stands for itself."""
    try:
        return codecs.charmap_encode(spelling, "strict", _BYTES_OF_LETTERS)[0]
    except UnicodeEncodeError:
        return spelling.encode()


def steps(stage: dict[str, Any] | None) -> Iterator[dict[str, Any]]:
    """The steps of a normaliser, pre-tokenizer or decoder, with sequences flattened."""
    if stage is None:
        return
    if stage.get("type") != "Sequence":
        yield stage
        return
    for key in ("normalizers", "pretokenizers", "decoders", "processors"):
        for step in stage.get(key, ()):
            yield from steps(step)


@dataclass(frozen=True)
class Notation:
    """The conventions of one vocabulary."""

    byte_level: bool = False
    byte_fallback: bool = False
    space: str = ""  # how a space is written, usually ▁
    prefix: str = ""  # marks a token that continues a word, usually ##
    suffix: str = ""  # marks a token that ends a word, usually </w>
    starts_word: bool = False  # a token without the prefix follows a space

    @classmethod
    def of(cls, model: Any, pipeline: list[dict[str, Any]]) -> "Notation":
        """From a `tokenizers` model and the steps of its normaliser, pre-tokenizer and decoder."""
        types = {step["type"] for step in pipeline}
        space = next(filter(None, map(_space_of, pipeline)), "")
        prefix = getattr(model, "continuing_subword_prefix", None) or ""
        keeps_spaces = bool(space) or "ByteLevel" in types
        return cls(
            byte_level="ByteLevel" in types,
            byte_fallback="ByteFallback" in types or bool(getattr(model, "byte_fallback", False)),
            space=space,
            prefix=prefix,
            suffix=getattr(model, "end_of_word_suffix", None) or "",
            starts_word=not keeps_spaces and (bool(prefix) or type(model).__name__ == "WordLevel"),
        )

    def bare(self, spelling: str) -> str:
        """The spelling without its word marks."""
        stem = spelling.removeprefix(self.prefix) or spelling
        return stem.removesuffix(self.suffix) or stem

    def pieces(self, spellings: Iterable[str]) -> list[bytes]:
        """`piece` of each, with shortcuts for the notations that have no word marks."""
        if self.prefix or self.suffix or self.starts_word:
            return list(map(self.piece, spellings))
        if self.byte_level:
            return list(map(self.piece if self.byte_fallback else read_bytes, spellings))
        space = self.space or " "
        return [
            self.piece(text) if "<0x" in text else text.replace(space, " ").encode()
            for text in spellings
        ]

    def piece(self, spelling: str) -> bytes:
        if self.byte_fallback and (match := BYTE_TOKEN.fullmatch(spelling)):
            return bytes([int(match[1], 16)])
        stem = spelling.removeprefix(self.prefix) or spelling
        before = b" " if self.starts_word and stem == spelling else b""
        body = stem.removesuffix(self.suffix) or stem
        after = b" " if body != stem else b""
        if self.byte_level:
            return before + read_bytes(body) + after
        return before + (body.replace(self.space, " ") if self.space else body).encode() + after


def _space_of(step: dict[str, Any]) -> str:
    if step["type"] == "Metaspace":
        return step["replacement"]
    if step["type"] == "Replace" and step["pattern"].get("String") == " ":
        return step["content"].strip()
    return ""
