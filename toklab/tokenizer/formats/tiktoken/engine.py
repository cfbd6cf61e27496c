"""Byte-pair ranks, encoded by tiktoken: the OpenAI encodings and `.tiktoken` files."""

import hashlib
import json
import marshal
import operator
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from toklab.core.cache import WORTH_CACHING, cached
from toklab.core.errors import ToklabError, native_failures
from toklab.tokenizer.engine import Alignment, Allowed, compact
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.spellings import Notation, spell_bytes
from toklab.tokenizer.formats.tiktoken import files as rank_files
from toklab.tokenizer.formats.tiktoken.encoder import Encoder
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS, splitter
from toklab.tokenizer.layered import LayeredEngine
from toklab.tokenizer.probes import LOAD_PROBE
from toklab.tokenizer.splitting.added_tokens import append, byte_spans
from toklab.tokenizer.splitting.patterns import understand
from toklab.tokenizer.splitting.split_points import (
    SPACES,
    STOPS,
    SplitPoints,
    preceding,
    punctuation_outside,
    split_before,
)

_GAVE_UP = (
    "tiktoken could not encode the text. Its pattern gives up on a very long run of one kind of "
    "character, such as a million spaces; shorten the run. tiktoken says"
)
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}


class RankEngine(LayeredEngine):
    family = "tiktoken"
    model = "BPE"
    library: str | None = "tiktoken"
    notation = Notation(byte_level=True)
    invents_roles = True
    ranks: Mapping[bytes, int]
    pattern: str

    def __init__(
        self,
        ranks: dict[bytes, int],
        pattern: str,
        *,
        saves_ranks: bool = True,
        checked: bool = False,
    ) -> None:
        """With `saves_ranks`, a save holds the rank file beside its tokenizer.json.

        With `checked`, the ranks and the pattern are known to be sound, as OpenAI's are.
        """
        self.ranks, self.pattern, self._saves_ranks = ranks, pattern, saves_ranks
        self.special_tokens, self.added_tokens = {}, {}
        self._encoder = Encoder(ranks, pattern)
        if not checked:
            rank_files.check_ranks(ranks)
            with native_failures(f"tiktoken cannot use the pattern {pattern!r}"):
                self._encoder.encode(LOAD_PROBE)

    @cached_property
    def model_pieces(self) -> list[bytes] | dict[int, bytes]:
        """By id. Most rank files count up from 0, and then a list is quicker to make and read."""
        if all(map(operator.eq, self.ranks.values(), count())):
            return list(self.ranks)
        return dict(zip(self.ranks.values(), self.ranks, strict=True))

    @cached_property
    def model_ids(self) -> Sequence[int]:
        pieces = self.model_pieces
        return range(len(pieces)) if isinstance(pieces, list) else compact(sorted(pieces))

    @cached_property
    def model_fingerprint(self) -> str:
        def derive() -> str:
            pieces = sorted(self.ranks, key=self.ranks.__getitem__)
            shape = json.dumps([self.pattern, list(self.model_ids), list(map(len, pieces))])
            return hashlib.sha256(shape.encode() + b"".join(pieces)).hexdigest()

        if len(self.ranks) < WORTH_CACHING:
            return derive()
        # Later versions of the format write the same dictionary in several ways.
        source = marshal.dumps((self.pattern, self.ranks), 2)  # type: ignore[arg-type]
        return cached("fingerprints-1", source, derive)

    @cached_property
    def pieces(self) -> Mapping[int, bytes]:
        found = dict(
            zip(self.model_ids, map(self.model_pieces.__getitem__, self.model_ids), strict=True)
        )
        found |= {token_id: name.encode() for token_id, name in self.names.items()}
        for token_id in self.special_ids:
            del found[token_id]
        return dict(sorted(found.items())) if self.added_tokens else found

    def warm_up(self) -> None:
        self._encoder.whole  # noqa: B018

    def model_piece(self, token_id: int) -> bytes:
        return self.model_pieces[token_id]

    def model_spelling(self, token_id: int) -> str:
        return spell_bytes(self.model_piece(token_id))

    def model_id(self, text: str) -> int | None:
        return self.ranks.get(text.encode())

    @cached_property
    def split_points(self) -> SplitPoints | None:
        known = understand(self.pattern)
        if not known or not known.complete:
            return None
        spaces = " \t" if known.joins_line_ends else SPACES
        stops = STOPS if known.joins_punctuation else STOPS + punctuation_outside(self._markers)
        found = split_before(spaces, stops, preceding(SPACES + STOPS, self._markers))
        return found and found.with_blanks(known.in_blanks, self._markers)

    def encode_ordinary(self, text: str) -> list[int]:
        return self._encoder.whole.encode_ordinary(text)

    def encode(self, text: str, allowed: Allowed = None) -> list[int]:
        if self._every_marker.search(text):
            return super().encode(text, allowed)
        return self.encode_plain(text)

    def encode_plain(self, text: str) -> list[int]:
        try:
            return self._encoder.encode(text)
        except BaseException:  # entering the context first would double the time of a short text
            with native_failures(_GAVE_UP):
                raise

    def align_plain(self, text: str) -> Alignment:
        ids = self.encode_plain(text)
        lengths = list(map(len, map(self.model_pieces.__getitem__, ids)))
        if sum(lengths) == len(text.encode()):
            return Alignment(ids, byte_spans(text, lengths), [])
        return self._align_with_holes(text, ids, lengths)

    def _align_with_holes(self, text: str, ids: list[int], lengths: list[int]) -> Alignment:
        """tiktoken drops whatever the pattern does not match."""
        import regex

        whole, position, first = Alignment([], [], []), 0, 0
        with native_failures(f"Cannot tell which text the pattern {self.pattern!r} skips"):
            for match in regex.finditer(self.pattern, text, timeout=10):
                last, left = first, len(match[0].encode())
                while left > 0:
                    last, left = last + 1, left - lengths[last]
                if position < match.start():
                    whole.dropped.append((position, match.start()))
                part = Alignment(ids[first:last], byte_spans(match[0], lengths[first:last]), [])
                append(whole, part, match.start())
                position, first = match.end(), last
        if position < len(text):
            whole.dropped.append((position, len(text)))
        return whole

    def decode(self, ids: Sequence[int]) -> str:
        return b"".join(map(self.piece, ids)).decode(errors="replace")

    def model_spec(self) -> specs.Spec:
        from toklab.tokenizer.formats.huggingface.merge_rules import last_merges

        vocab = {spell_bytes(self.model_piece(rank)): rank for rank in self.model_ids}
        for text, token_id in {**self.added_tokens, **self.special_tokens}.items():
            if vocab.get(text, token_id) != token_id:
                raise ToklabError(
                    f"{text!r} cannot go into a tokenizer.json, which spells the bytes of id "
                    f"{vocab[text]} the same way. Leave that token out."
                )
        model = {"type": "BPE", "vocab": vocab, "merges": last_merges(vocab), "ignore_merges": True}
        steps = [splitter(self.pattern), _BYTE_LEVEL | {"use_regex": False}]
        return {
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
            "post_processor": _BYTE_LEVEL,
            "decoder": _BYTE_LEVEL,
            "model": model,
        }

    def write(self, folder: Path) -> dict[str, Any]:
        keys = super().write(folder)
        if self._saves_ranks:
            rank_files.write_layout(
                folder, self.ranks, self.pattern, self.special_tokens, self.added_tokens
            )
        return keys


class ByteEngine(RankEngine):
    """One token a UTF-8 byte, as in ByT5. Its ids are the byte values."""

    family = "bytes"
    model = "bytes"
    library = None
    ids_are_bytes = True
    invents_roles = False

    def __init__(self) -> None:
        super().__init__(
            {bytes([byte]): byte for byte in range(256)},
            PATTERNS["gpt2"],
            saves_ranks=False,
            checked=True,
        )

    @cached_property
    def split_points(self) -> SplitPoints | None:
        stops = STOPS + punctuation_outside(self._markers)
        return split_before(SPACES, stops, preceding(SPACES + STOPS, self._markers))

    def encode_plain(self, text: str) -> list[int]:
        return list(text.encode())
