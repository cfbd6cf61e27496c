"""Find what a BPE model without an unknown token drops.

The library skips such symbols silently, merges across the hole, and shifts the offsets of the rest
of the word. A copy of the tokenizer that has an unknown token and no merges shows every symbol at
its true place, and the real tokens are laid over those symbols.
"""

import re
from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import tokenizers

from toklab.core.tokens import Span
from toklab.tokenizer.engine import Alignment
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.spellings import (
    BYTE_LETTERS,
    BYTE_TOKEN,
    IN_UTF8,
    Notation,
)

if TYPE_CHECKING:
    from toklab.tokenizer.formats.huggingface.file import TokenizerFile

_HOLE = specs.disguise(0, 8)


class Drops:
    def __init__(self, file: "TokenizerFile", normalizer: Any, notation: Notation) -> None:
        self._file, self._normalizer, self._notation = file, normalizer, notation
        self._missing: bytes | None = None  # None: any character may be missing
        if notation.byte_level or notation.byte_fallback:
            has = file.vocabulary.id_of
            self._missing = bytes(
                byte for byte in IN_UTF8 if any(has(s) is None for s in self._forms(byte))
            )

    def _forms(self, byte: int) -> list[str]:
        notation = self._notation
        if not notation.byte_level:
            return [f"<0x{byte:02X}>"]
        letter = BYTE_LETTERS[byte]
        return [a + letter + b for a in {"", notation.prefix} for b in {"", notation.suffix}]

    def possible_in(self, text: str) -> bool:
        if not self._missing:
            return self._missing is None
        if self._normalizer is not None:
            text += self._normalizer.normalize_str(text)
        return re.search(b"[" + re.escape(self._missing) + b"]", text.encode()) is not None

    @cached_property
    def _unmerged(self) -> tokenizers.Tokenizer:
        spec, spellings = self._file.outline, self._file.vocabulary.spellings()
        symbols = [_HOLE, *(token for token in spellings if self._width(token) == 1)]
        model = spec["model"] | {
            "vocab": {symbol: number for number, symbol in enumerate(symbols)},
            "merges": [],
            "unk_token": _HOLE,
            "fuse_unk": False,
            "ignore_merges": False,
        }
        bare = spec | {"model": model, "post_processor": None}
        return tokenizers.Tokenizer.from_str(specs.dump(bare))

    def _width(self, spelling: str) -> int:
        """How many symbols a token was merged from."""
        if self._notation.byte_fallback and BYTE_TOKEN.fullmatch(spelling):
            return 1
        return len(self._notation.bare(spelling))

    def align(self, text: str, encoding: tokenizers.Encoding) -> Alignment:
        unmerged = self._unmerged.encode(text, add_special_tokens=False)
        kept: dict[int | None, list[Span]] = defaultdict(list)
        holes: dict[int | None, list[Span]] = defaultdict(list)
        for symbol, span, word in zip(
            unmerged.ids, unmerged.offsets, unmerged.word_ids, strict=True
        ):
            (kept if symbol else holes)[word].append(span)
        spans, used = encoding.offsets, dict.fromkeys(holes, 0)
        for index, (token, word) in enumerate(zip(encoding.tokens, encoding.word_ids, strict=True)):
            if word not in holes:
                continue
            first, last = used[word], used[word] + self._width(token)
            if last > len(kept[word]):  # `ignore_merges` found the whole word, holes and all
                del holes[word]
                continue
            spans[index], used[word] = (kept[word][first][0], kept[word][last - 1][1]), last
        dropped = sorted({span for word in holes.values() for span in word})
        return Alignment(encoding.ids, spans, dropped)
