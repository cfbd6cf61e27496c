"""A Unigram model as llama.cpp runs it.

sentencepiece normalises as llama.cpp does, but rounds its sums of scores and so breaks ties in
other ways. tokenizers sums as llama.cpp does, but normalises combining marks in another way. This
engine takes the matching half of each.
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import groupby

import tokenizers

from toklab.tokenizer.engine import Alignment
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.spellings import Notation
from toklab.tokenizer.formats.sentencepiece.conversion import convert
from toklab.tokenizer.formats.sentencepiece.engine import (
    CONTROL,
    NORMAL,
    UNKNOWN,
    SentencePieceEngine,
)
from toklab.tokenizer.layered import LayeredEngine
from toklab.tokenizer.splitting.split_points import SplitPoints

_NFC = tokenizers.normalizers.NFC()


def _starts_before_composing(text: str) -> list[int]:
    """The offset in `text` of each character of its NFC form, and of its end."""
    traced = tokenizers.PreTokenizedString(text)
    traced.normalize(_NFC.normalize)
    tokenizers.pre_tokenizers.FixedLength(1).pre_tokenize(traced)
    return [*(start for _, (start, _), _ in traced.get_splits()), len(text)]


class UnigramEngine(LayeredEngine):
    family = "GGUF"
    model = "Unigram"
    library = "tokenizers"
    notation: Notation = Notation(space="▁")
    unknown_id: int

    def __init__(
        self,
        tokens: list[str],
        scores: list[float],
        controls: Collection[int],
        unknown_id: int,
        normalizer: SentencePieceEngine,
        composes: bool = False,
    ) -> None:
        """The model never gives one of `controls`. Only the rules of `normalizer` are used.

        With `composes`, text is put in NFC before those rules apply.
        """
        self._composes = composes
        self._tokens, self._scores, self._controls = tokens, scores, frozenset(controls)
        self.unknown_id, self._normalizer = unknown_id, normalizer
        self.special_tokens, self.added_tokens = {}, {}
        scored = list(zip(tokens, scores, strict=True))
        # The lowest score sets the cost of an unknown character.
        lowest = min((s for n, s in enumerate(scores) if n not in self._controls), default=0.0)
        for number in {*controls, unknown_id}:
            scored[number] = specs.disguise(number, 8), lowest
        self._unigram = tokenizers.Tokenizer(tokenizers.models.Unigram(scored, unknown_id))

    @property
    def model_ids(self) -> Sequence[int]:
        return range(len(self._tokens))

    @cached_property
    def model_fingerprint(self) -> str:
        parts = [self._tokens, self._scores, self.unknown_id, self._normalizer.model_fingerprint]
        return hashlib.sha256(json.dumps(parts + ["NFC"] * self._composes).encode()).hexdigest()

    @cached_property
    def split_points(self) -> SplitPoints | None:
        if self._composes:
            return None
        return self._normalizer.between_words(self._tokens, self._markers)

    @property
    def converts_exactly(self) -> bool:
        return False

    def model_piece(self, token_id: int) -> bytes:
        return self.notation.piece(self._tokens[token_id])

    def model_spelling(self, token_id: int) -> str:
        return self._tokens[token_id]

    def model_id(self, text: str) -> int | None:
        return self._unigram.token_to_id(text)

    def model_spec(self) -> specs.Spec:
        proto = self._normalizer.proto
        del proto.pieces[:]
        types = dict.fromkeys(self._controls, CONTROL) | {self.unknown_id: UNKNOWN}
        for number, (token, score) in enumerate(zip(self._tokens, self._scores, strict=True)):
            proto.pieces.add(piece=token, score=score, type=types.get(number, NORMAL))
        spec = convert(proto, self.model, self.names)
        if self._composes:
            spec["normalizer"]["normalizers"].insert(0, {"type": "NFC"})
        return spec

    def encode_plain(self, text: str) -> list[int]:
        text = _NFC.normalize_str(text) if self._composes else text
        return self._unigram.encode(self._normalizer.processor.normalize(text)).ids

    def align_plain(self, text: str) -> Alignment:
        composed = _NFC.normalize_str(text) if self._composes else text
        normalised, origins = self._normalizer.processor.normalize(composed, with_offsets=True)
        if composed != text:
            starts = _starts_before_composing(text)
            origins = [starts[origin] for origin in origins]
        found = self._unigram.encode(normalised)
        spans = []
        for start, end in found.offsets:
            first, last = origins[start], origins[end]
            # Tokens made from one character all cover it. An inserted space covers nothing.
            is_shared = normalised[start:end] != "▁" and origins[end - 1] == last
            spans.append((first, min(last + is_shared, len(text))))
        return Alignment(found.ids, spans, [])

    def decode(self, ids: Sequence[int]) -> str:
        """Each run between special tokens was encoded, and so is decoded, with its own prefix."""
        prefix = self._normalizer.processor.normalize("a").removesuffix("a").replace("▁", " ")
        texts = []
        for is_named, run in groupby(ids, key=lambda i: i in self.names and i != self.unknown_id):
            text = b"".join(map(self.piece, run)).decode()
            texts.append(text if is_named else text.removeprefix(prefix))
        return "".join(texts)
