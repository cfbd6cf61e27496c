"""SentencePiece `.model` files, encoded by the sentencepiece library."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import sentencepiece
from sentencepiece import sentencepiece_model_pb2

from toklab.core.errors import ToklabError
from toklab.tokenizer.engine import Alignment
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.spellings import Notation
from toklab.tokenizer.formats.sentencepiece.conversion import convert
from toklab.tokenizer.layered import LayeredEngine
from toklab.tokenizer.probes import LOAD_PROBE
from toklab.tokenizer.splitting.split_points import (
    SplitPoints,
    fragile_characters,
    normalised_form,
    preceding,
    split_before,
)

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)  # types of piece, in GGUF too
_MODELS = {1: "Unigram", 2: "BPE", 3: "WordLevel", 4: "Character"}


def parse(data: bytes) -> Any:
    return sentencepiece_model_pb2.ModelProto.FromString(data)  # type: ignore[attr-defined]


def _tokens(proto: Any) -> tuple[list[str], dict[str, int]]:
    """Every piece's spelling, and the ids of the special ones."""
    spellings, special = [], {}
    for number, piece in enumerate(proto.pieces):
        spellings.append(piece.piece)
        if piece.type in (UNKNOWN, CONTROL):
            special[piece.piece] = number
    return spellings, special


class SentencePieceEngine(LayeredEngine):
    """Control pieces such as `<s>` are its special tokens, which the library never parses."""

    family = "SentencePiece"
    library = "sentencepiece"
    notation: Notation
    sentencepiece_model: bytes

    def __init__(self, data: bytes) -> None:
        self.sentencepiece_model = data
        try:
            self.processor = sentencepiece.SentencePieceProcessor(model_proto=data)
            self.processor.decode(self.processor.encode(LOAD_PROBE))
            proto = parse(data)
            self._spellings, self.special_tokens = _tokens(proto)
        except Exception as error:  # the library's message is a C++ assertion
            raise ToklabError(
                "This is not a valid SentencePiece model: it is cut short, damaged, or another "
                "kind of file. Download or save it again."
            ) from error
        self.added_tokens = {}
        self.model = _MODELS[proto.trainer_spec.model_type]
        self.unknown_id = self.processor.unk_id()
        self.notation = Notation(space="▁", byte_fallback=proto.trainer_spec.byte_fallback)
        numbers = {r: getattr(self.processor, f"{r}_id")() for r in ("bos", "eos", "unk", "pad")}
        self.roles = {f"{role}_token": self._spellings[n] for role, n in numbers.items() if n >= 0}

    def with_renamed(self, names: Mapping[int, str]) -> Self:
        """A copy with other texts at these ids, as InternLM gives its unused pieces."""
        new = {
            number: text
            for number, text in names.items()
            if number in self.model_ids
            and self.model_id(text) is None
            and self.model_piece(number) != text.encode()
        }
        if not new:
            return self
        proto = self.proto
        for number, text in new.items():
            piece = proto.pieces[number]
            piece.piece = text
            if piece.type != UNKNOWN:
                piece.type = CONTROL  # so that the model itself never gives the id
        renamed = type(self)(proto.SerializeToString())
        # The configuration goes on to say which of the new tokens are special.
        kept = {text: n for text, n in renamed.special_tokens.items() if n not in new}
        return renamed.with_layer(kept, {})

    @property
    def proto(self) -> Any:
        """Parsed on each use, because the message does not pickle."""
        return parse(self.sentencepiece_model)

    @cached_property
    def split_points(self) -> SplitPoints | None:
        # Unigram sums rounded scores along the whole text, so each choice depends on all before it.
        return self.between_words(self._spellings, self._markers) if self.model == "BPE" else None

    def between_words(
        self, spellings: Sequence[str], markers: Collection[str]
    ) -> SplitPoints | None:
        """Where this normaliser lets a text be split, given the pieces and the added tokens."""
        proto, normalize = self.proto, self.processor.normalize
        if proto.trainer_spec.treat_whitespace_as_suffix:
            return None
        forms = {
            space: form
            for space in " \n"
            if (form := normalised_form(normalize, space))
            and (proto.trainer_spec.byte_fallback or form in spellings)
        }
        if not forms:
            return None
        endings = preceding(forms.values(), spellings) | preceding(forms, markers)
        endings |= {marker[-1] for marker in markers}
        composes = bool(proto.normalizer_spec.precompiled_charsmap)
        return split_before("".join(forms), "", fragile_characters(normalize, endings, composes))

    @property
    def converts_exactly(self) -> bool:
        """The two libraries break Unigram's score ties differently."""
        return self.model != "Unigram"

    @property
    def model_ids(self) -> Sequence[int]:
        return range(len(self._spellings))

    @cached_property
    def model_fingerprint(self) -> str:
        return hashlib.sha256(self.sentencepiece_model).hexdigest()

    def model_piece(self, token_id: int) -> bytes:
        return self.notation.piece(self._spellings[token_id])

    def model_spelling(self, token_id: int) -> str:
        return self._spellings[token_id]

    def model_id(self, text: str) -> int | None:
        number = self.processor.piece_to_id(text)
        return number if self._spellings[number] == text else None

    def model_spec(self) -> specs.Spec:
        return convert(self.proto, self.model, self.names)

    def encode_plain(self, text: str) -> list[int]:
        return self.processor.encode(text)

    def align_plain(self, text: str) -> Alignment:
        found = self.processor.encode(text, return_type="offset_mapping")
        # The library gives a character to the last token made from it, and the others nothing.
        spans = [
            (start, min(start + 1, len(text))) if start == end and piece != "▁" else (start, end)
            for piece, (start, end) in zip(found["pieces"], found["offsets"], strict=True)
        ]
        return Alignment(found["ids"], spans, [])

    def decode(self, ids: Sequence[int]) -> str:
        """Each run between special tokens was encoded, and so is decoded, with its own prefix."""
        runs = groupby(ids, key=lambda i: i in self.names and i != self.unknown_id)
        return "".join(
            "".join(self.names[i] for i in run) if named else self.processor.decode(list(run))
            for named, run in runs
        )
