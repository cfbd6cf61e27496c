"""GGUF's scored vocabularies: SentencePiece BPE and Unigram."""

from collections.abc import Mapping
from math import isfinite
from typing import Any

from sentencepiece import sentencepiece_model_pb2

from toklab.core.errors import ToklabError
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.gguf.header import damaged
from toklab.tokenizer.formats.gguf.unigram import UnigramEngine
from toklab.tokenizer.formats.gguf.vocabulary import Vocabulary
from toklab.tokenizer.formats.sentencepiece.engine import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    SentencePieceEngine,
)
from toklab.tokenizer.layered import LayeredEngine

_BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


class PieceEngine(SentencePieceEngine):
    family = "GGUF"


def read_scored_bpe(vocabulary: Vocabulary) -> Engine:
    unknown, scores = _unknown_and_scores(vocabulary)
    has_bytes = all(token in vocabulary.ids for token in _BYTE_TOKENS)
    # Tokens that are matched whole become control pieces, which the model never gives.
    types = dict.fromkeys([*vocabulary.special_tokens, *vocabulary.added_tokens], CONTROL)
    types |= dict.fromkeys(_BYTE_TOKENS if has_bytes else (), BYTE) | {unknown: UNKNOWN}
    proto = _proto(vocabulary.tokens, scores, types)
    proto.trainer_spec.byte_fallback = has_bytes
    proto.normalizer_spec.add_dummy_prefix = vocabulary.option("add_space_prefix", True)
    proto.normalizer_spec.remove_extra_whitespaces = False
    return _with_tokens(_engine(proto), vocabulary).with_frame(*vocabulary.frame(adds_bos=True))


def read_unigram(vocabulary: Vocabulary) -> Engine:
    unknown, scores = _unknown_and_scores(vocabulary)
    proto = _proto(["<unk>", "a"], [0.0, 0.0], {"<unk>": UNKNOWN})
    rules = proto.normalizer_spec
    rules.precompiled_charsmap = vocabulary.option("precompiled_charsmap", b"")
    rules.remove_extra_whitespaces = vocabulary.option("remove_extra_whitespaces", False)
    # Where llama.cpp collapses spaces, it puts one before every word, the first included.
    adds_space = vocabulary.option("add_space_prefix", False)
    rules.add_dummy_prefix = adds_space or rules.remove_extra_whitespaces
    controls = [*vocabulary.special_tokens.values(), *vocabulary.added_tokens.values()]
    engine = UnigramEngine(
        vocabulary.tokens,
        scores,
        controls,
        vocabulary.ids[unknown],
        normalizer=_engine(proto),
        composes=vocabulary.option("normalizer.nfc", False),
    )
    frame = vocabulary.frame(adds_bos=False, adds_eos=True)
    return _with_tokens(engine, vocabulary).with_frame(*frame)


def _unknown_and_scores(vocabulary: Vocabulary) -> tuple[str, list[float]]:
    unknown, scores = vocabulary.token_for("unknown"), vocabulary.by_token("scores", 0.0)
    if unknown is None or not isfinite(sum(scores)):
        raise damaged("it lacks an unknown token, or has a score that is no number")
    return unknown, scores


def _proto(tokens: list[str], scores: list[float], types: Mapping[str, int]) -> Any:
    proto = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
    proto.trainer_spec.model_type = proto.trainer_spec.BPE
    add = proto.pieces.add
    for token, score in zip(tokens, scores, strict=True):
        add(piece=token, score=score, type=types.get(token, NORMAL))
    return proto


def _engine(proto: Any) -> PieceEngine:
    try:
        return PieceEngine(proto.SerializeToString())
    except ToklabError as error:
        raise damaged("sentencepiece cannot use its tokens or its normalisation table") from error


def _with_tokens(engine: LayeredEngine, vocabulary: Vocabulary) -> LayeredEngine:
    left, right = vocabulary.stripping()
    return engine.with_layer(vocabulary.special_tokens, vocabulary.added_tokens, left, right)
