"""Write a tokenizer as a SentencePiece model: the reverse of `conversion.py`."""

import base64
import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from sentencepiece import sentencepiece_model_pb2

from toklab.core.errors import ToklabError
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.format import Limit, Written
from toklab.tokenizer.formats.huggingface.specs import Spec, merge_pairs
from toklab.tokenizer.formats.huggingface.spellings import BYTE_TOKEN, steps
from toklab.tokenizer.formats.ranking import out_of_order
from toklab.tokenizer.formats.sentencepiece.engine import (
    BYTE,
    CONTROL,
    NORMAL,
    UNKNOWN,
    UNUSED,
    USER_DEFINED,
    parse,
)
from toklab.tokenizer.parts import Parts
from toklab.tokenizer.splitting.added_tokens import marker_pattern

_LITERAL = r"(?:\\\W|[^\\|()\[\]{}*+?.^$])+"
_SPACE_STEPS = ("Prepend", "Replace", "Strip", "Metaspace", "WhitespaceSplit")


def write(parts: Parts, file: Path) -> Written:
    proto, limits = model_proto(parts.engine)
    for role in ("unk", "bos", "eos", "pad"):
        text = parts.settings.roles.get(f"{role}_token")
        if role == "unk":
            text = next(piece.piece for piece in proto.pieces if piece.type == UNKNOWN)
        setattr(proto.trainer_spec, f"{role}_id", parts.engine.special_tokens.get(str(text), -1))
        setattr(proto.trainer_spec, f"{role}_piece", text or f"<no {role}>")
    file.write_bytes(proto.SerializeToString())
    return Written(limits)


def model_proto(engine: Engine) -> tuple[Any, list[Limit]]:
    """The model with every token at its id, and the texts on which it may depart."""
    if engine.sentencepiece_model:
        proto, limits = parse(engine.sentencepiece_model), []
    else:
        _check_kind(engine)
        spec = json.loads(engine.tokenizer_json())
        pipeline = [*steps(spec.get("normalizer")), *steps(spec.get("pre_tokenizer"))]
        proto = sentencepiece_model_pb2.ModelProto()  # type: ignore[attr-defined]
        _set_rules(proto.normalizer_spec, pipeline)
        whole = {piece for step in pipeline for piece in user_defined(step) or ()}
        _set_pieces(proto, spec["model"], whole, engine)
        limits = _limits(engine, pipeline)

    for number in range(len(proto.pieces), engine.size):
        proto.pieces.add(piece=f"[PAD{number}]", type=UNUSED)
    for kind, tokens in [(USER_DEFINED, engine.added_tokens), (CONTROL, engine.special_tokens)]:
        for text, number in tokens.items():
            piece = proto.pieces[number]
            piece.piece = text if kind == CONTROL else text.replace(" ", "▁")
            piece.type = kind
    proto.pieces[_unknown_id(engine)].type = UNKNOWN
    proto.trainer_spec.vocab_size = len(proto.pieces)
    return proto, limits


def user_defined(step: Spec) -> list[str] | None:
    """The pieces that a step keeps whole, if it splits at a list of texts and does no more."""
    pattern = step["pattern"].get("Regex", "") if step["type"] == "Split" else ""
    if not re.fullmatch(rf"{_LITERAL}(?:\|{_LITERAL})*", pattern) or step["behavior"] != "Isolated":
        return None
    return [re.sub(r"\\(\W)", r"\1", text) for text in re.findall(_LITERAL, pattern)]


def _check_kind(engine: Engine) -> None:
    if engine.model not in ("BPE", "Unigram") or engine.notation is None:
        raise ToklabError(f"it is a {engine.model} tokenizer, and neither BPE nor Unigram")
    if engine.notation.byte_level:
        raise ToklabError("its tokens are made of bytes, and SentencePiece's of characters")
    if engine.notation.space != "▁":
        raise ToklabError("it does not write a space as ▁")


def _unknown_id(engine: Engine) -> int:
    """With byte fallback nothing is unknown, so a tokenizer.json may not name that token."""
    found = engine.special_tokens.get("<unk>") if engine.unknown_id is None else engine.unknown_id
    if found is None:
        raise ToklabError("it has no unknown token, which SentencePiece needs")
    return found


def _set_rules(rules: Any, pipeline: list[Spec]) -> None:
    """Steps that only move spaces are taken on trust here. Reopening the file checks them."""
    tables = [step["precompiled_charsmap"] for step in pipeline if step["type"] == "Precompiled"]
    allowed = (*_SPACE_STEPS, "Precompiled", "NFC") if tables else _SPACE_STEPS
    for step in pipeline:
        if step["type"] == "Split" and user_defined(step) is None:
            # Gemma's has nothing to split at: its normaliser has replaced every space.
            if step["pattern"] != {"String": " "}:
                raise ToklabError("it splits text by a pattern, and SentencePiece has none")
        elif step["type"] not in (*allowed, "Split"):
            raise ToklabError(f"its pipeline has a {step['type']} step, and SentencePiece has none")
    rules.name = "user_defined" if tables else "identity"
    rules.precompiled_charsmap = base64.b64decode(tables[0] or "") if tables else b""
    rules.add_dummy_prefix = any(map(adds_prefix, pipeline))
    rules.remove_extra_whitespaces = any(
        step["type"] == "WhitespaceSplit" or step.get("pattern") == {"Regex": " {2,}"}
        for step in pipeline
    )


def adds_prefix(step: Spec) -> bool:
    """Whether a step puts a space before the text."""
    if step["type"] == "Metaspace":
        return step.get("prepend_scheme") != "never"
    return step["type"] == "Prepend"


def _set_pieces(proto: Any, model: Spec, whole: set[str], engine: Engine) -> None:
    has_bytes = proto.trainer_spec.byte_fallback = bool(model.get("byte_fallback"))
    if engine.model == "Unigram":
        proto.trainer_spec.model_type = proto.trainer_spec.UNIGRAM
        pieces = dict(enumerate(model["vocab"]))
    else:
        proto.trainer_spec.model_type = proto.trainer_spec.BPE
        ranks = _ranks(model, whole | {*engine.special_tokens, *engine.added_tokens})
        pieces = {n: (token, -ranks.get(token, 0)) for token, n in model["vocab"].items()}
    for number in range(max(pieces) + 1):
        token, score = pieces.get(number, (f"[PAD{number}]", 0))
        kind = NORMAL if number in pieces else UNUSED
        if has_bytes and BYTE_TOKEN.fullmatch(token):
            kind, score = BYTE, 0
        proto.pieces.add(piece=token, score=score, type=USER_DEFINED if token in whole else kind)


def _ranks(model: Spec, whole: set[str]) -> dict[str, int]:
    """A token's rank is the place of its first merge. One that has none comes last."""
    merges = merge_pairs(model)
    places = {left + right: place for place, (left, right) in reversed([*enumerate(merges)])}
    ranks = {t: places.get(t, len(merges)) for t in model["vocab"] if t not in whole}
    if token := out_of_order(merges, ranks):
        raise ToklabError(
            f"SentencePiece keeps a score for each token and no merges, and by scores {token!r} "
            "would be made where its merges do not make it"
        )
    return ranks


def _limits(engine: Engine, pipeline: list[Spec]) -> list[Limit]:
    """Where a published model's own tokenizer.json departs from its .model file, too."""
    limits = []
    if any(step["type"] == "Precompiled" for step in pipeline):
        limits.append(
            Limit(
                "SentencePiece normalises runs of combining marks in another way.",
                lambda text: any(unicodedata.category(c) in ("Mn", "Mc", "Cf") for c in text),
            )
        )
    if any(step["type"] == "Metaspace" and adds_prefix(step) for step in pipeline):
        special = marker_pattern(frozenset(engine.special_tokens))
        limits.append(
            Limit(
                "SentencePiece puts its space before every text, even one that starts with a space "
                "or follows a special token.",
                lambda text: text != text.strip() or "▁" in text or bool(special.search(text)),
            )
        )
    return limits
