"""Write a tokenizer as the `tokenizer.*` keys of a GGUF header."""

import json
import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from toklab.core.errors import ToklabError
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.format import Limit, Written
from toklab.tokenizer.formats.gguf.fitting import Fit, fit
from toklab.tokenizer.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from toklab.tokenizer.formats.gguf.vocabulary import ENDS_OF_TEXT, ROLE_KEYS
from toklab.tokenizer.formats.huggingface.specs import Spec, merge_pairs
from toklab.tokenizer.formats.huggingface.spellings import BYTE_TOKEN, read_bytes, steps
from toklab.tokenizer.formats.ranking import unmerged
from toklab.tokenizer.formats.sentencepiece.engine import (
    BYTE,
    CONTROL,
    NORMAL,
    UNUSED,
    USER_DEFINED,
)
from toklab.tokenizer.formats.sentencepiece.writer import adds_prefix, model_proto, user_defined
from toklab.tokenizer.parts import Parts

Keys = dict[str, Any]
"""Values by the end of their key, `tokenizer.ggml.NAME`."""

_NOT_NFC = Limit(
    "llama.cpp does not put text in NFC, as this tokenizer does.",
    lambda text: not unicodedata.is_normalized("NFC", text),
)
_WORD_PIECE_LIMIT = Limit(
    "llama.cpp's WordPiece strips accents in a way of its own, which shortens Hangul and drops "
    "vowel signs, and has no longest word.",
    lambda text: bool(re.search(r"\S{100}", text)) or any(map(_is_mark_or_hangul, text)),
)


def write(parts: Parts, file: Path) -> Written:
    """A file with no tensors, which llama.cpp opens as a vocabulary."""
    from gguf import GGUFWriter

    values, written = header_values(parts)
    writer = GGUFWriter(file, "llama")
    if length := parts.settings.model_max_length:
        writer.add_context_length(min(length, 2**32 - 1))
    add_values(writer, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return written


def add_values(writer: Any, values: Mapping[str, Any]) -> None:
    """Set keys of a `gguf.GGUFWriter`, with the types that llama.cpp asks for."""
    from gguf import GGUFValueType

    for key, value in values.items():
        writer.kv_data[0].pop(key, None)
        kind = GGUFValueType.get_type(value)
        if isinstance(value, bytes):
            kind = GGUFValueType.ARRAY
        writer.add_key_value(key, value, GGUFValueType.UINT32 if type(value) is int else kind)


def header_values(parts: Parts) -> tuple[dict[str, Any], Written]:
    engine, settings = parts.engine, parts.settings
    keys, limits = _vocabulary(engine)
    ids = {role: engine.special_tokens[text] for role, text in settings.roles.items()}
    if keys["model"] == "bert" and "cls_token" in ids:
        ids["bos_token"] = ids.pop("cls_token")
    if engine.unknown_id is not None:
        ids["unk_token"] = engine.unknown_id
    keys |= {f"{job}_token_id": ids[role] for role, job in ROLE_KEYS.items() if role in ids}
    frame = engine.frame(pair=False)
    keys["add_bos_token"] = frame[0] == ids.get("bos_token")
    keys["add_eos_token"] = frame[-1] == ids.get("eos_token")

    values = {f"tokenizer.ggml.{key}": value for key, value in keys.items()}
    for name, template in settings.chat_templates.items():
        values["tokenizer.chat_template" + ("" if name == "default" else f".{name}")] = template
    if named := [name for name in settings.chat_templates if name != "default"]:
        values["tokenizer.chat_templates"] = named

    whole = engine.special_tokens.keys() | engine.added_tokens.keys()
    if ends := sorted((set(ENDS_OF_TEXT) - whole).intersection(keys["tokens"])):
        reason = f"llama.cpp takes {', '.join(ends)} for a special token, whatever the file says."
        limits.append(Limit(reason, lambda text: any(end in text for end in ends)))
    # llama.cpp cuts a user-defined piece out of the text first, where SentencePiece does not.
    kinds = zip(keys["tokens"], keys["token_type"], strict=True)
    cut_out = [token for token, kind in kinds if kind == USER_DEFINED and token not in whole]
    return values, Written(limits, [f"a{token}b {token} c" for token in [*ends, *cut_out[:200]]])


def _vocabulary(engine: Engine) -> tuple[Keys, list[Limit]]:
    if engine.model not in ("BPE", "Unigram", "WordPiece"):
        raise ToklabError(f"it is a {engine.model} tokenizer, and llama.cpp runs none of that kind")
    if engine.sentencepiece_model or engine.model == "Unigram":
        return _scored(engine)
    spec = json.loads(engine.tokenizer_json())
    normalizers = list(steps(spec.get("normalizer")))
    if engine.model == "WordPiece":
        return _word_pieces(engine, spec["model"], normalizers)
    if engine.notation and engine.notation.byte_level:
        return _byte_level(engine, spec["model"], normalizers)
    return _byte_fallback(engine, spec["model"], [*normalizers, *steps(spec.get("pre_tokenizer"))])


def _tokens(engine: Engine, vocab: Mapping[str, int]) -> Keys:
    """Every id's spelling and type. An id that is not in use gets a placeholder."""
    tokens = [f"[PAD{number}]" for number in range(engine.size)]
    types = [UNUSED] * engine.size
    layers = [
        (vocab, NORMAL),
        (engine.added_tokens, USER_DEFINED),
        (engine.special_tokens, CONTROL),
    ]
    for layer, kind in layers:
        for token, number in reversed([*layer.items()]):  # of two names, the first stands
            tokens[number], types[number] = token, kind
    return {"tokens": tokens, "token_type": types}


def _byte_level(engine: Engine, model: Spec, normalizers: list[Spec]) -> tuple[Keys, list[Limit]]:
    for step in normalizers:
        if step["type"] != "NFC":
            raise ToklabError(f"it normalises text ({step['type']}), and llama.cpp does not")
    fitting = fit(engine)
    keys = {"model": "gpt2", "pre": _best_name(fitting, model), **_merges(model)}
    limits = [_NOT_NFC] if normalizers else []
    if built_in := fitting.built_in:
        limits.append(
            Limit(
                f"llama.cpp runs its own version of this pattern, {keys['pre']}. It knows the case "
                "of ASCII letters only, and has no rule for the spaces that end a text.",
                lambda text: built_in(text) != fitting.own(text),
            )
        )
    return keys | _tokens(engine, model["vocab"]), limits


def _best_name(fitting: Fit, model: Spec) -> str:
    """A name also fixes `ignore_merges`, which matters only for words that no merge makes."""
    if not fitting.names:
        raise ToklabError(
            "no pre-tokenizer that is built into llama.cpp splits text as it does, and a GGUF file "
            "can only name one of those"
        )
    ignores = bool(model.get("ignore_merges"))
    same = [name for name in fitting.names if PRE_TOKENIZERS[name].ignore_merges == ignores]
    if fitting.names[0] in same:
        return same[0]
    texts = {
        t: read_bytes(t).decode(errors="ignore")
        for t in unmerged(model["vocab"], merge_pairs(model))
    }
    words = [text for token, text in texts.items() if fitting.own(text) == [token]]
    if words and not same:
        raise ToklabError(
            f"no merge makes its token {words[0]!r}, and llama.cpp's pre-tokenizer for its "
            f"pattern, {fitting.names[0]}, has the other setting of ignore_merges"
        )
    return same[0] if words else fitting.names[0]


def _merges(model: Spec) -> Keys:
    if not model["merges"]:
        raise ToklabError("it has no merges, which llama.cpp needs")
    return {"merges": [" ".join(pair) for pair in merge_pairs(model)]}


def _byte_fallback(engine: Engine, model: Spec, pipeline: list[Spec]) -> tuple[Keys, list[Limit]]:
    """llama.cpp's scored BPE puts a space after every special token. Its merging BPE does not."""
    prefixes = {step.get("prepend_scheme", "always") for step in pipeline if adds_prefix(step)}
    if "always" in prefixes or any(map(user_defined, pipeline)):
        return _scored(engine)
    _check_has_bytes(engine)
    for step in pipeline:
        if "Regex" in step.get("pattern", {}) and engine.family != "GGUF":
            raise ToklabError("it splits text by a pattern, which llama.cpp does only for bytes")
    keys = {"model": "gpt2", "pre": "sarvam-moe", **_merges(model)} | _tokens(
        engine, model["vocab"]
    )
    for number, token in enumerate(keys["tokens"]):
        if BYTE_TOKEN.fullmatch(token):
            keys["token_type"][number] = BYTE
    if prefixes:
        keys["metaspace.prepend_scheme"] = "first"
    return keys, []


def _scored(engine: Engine) -> tuple[Keys, list[Limit]]:
    proto, limits = model_proto(engine)
    rules = proto.normalizer_spec
    added = {number: text for text, number in engine.added_tokens.items()}
    keys = {
        "model": "llama",
        "pre": "default",
        "tokens": [added.get(number, piece.piece) for number, piece in enumerate(proto.pieces)],
        "scores": [piece.score for piece in proto.pieces],
        "token_type": [piece.type for piece in proto.pieces],
        "add_space_prefix": rules.add_dummy_prefix,
    }
    if engine.model == "BPE":
        _check_has_bytes(engine)
        return keys, limits
    keys |= {"model": "t5", "remove_extra_whitespaces": rules.remove_extra_whitespaces}
    if rules.precompiled_charsmap:
        keys["precompiled_charsmap"] = rules.precompiled_charsmap
    return keys, limits


def _check_has_bytes(engine: Engine) -> None:
    if not (engine.notation and engine.notation.byte_fallback):
        raise ToklabError("it has no byte tokens, which llama.cpp's BPE needs for unknown text")


def _word_pieces(engine: Engine, model: Spec, normalizers: list[Spec]) -> tuple[Keys, list[Limit]]:
    """GGUF marks the start of a word with ▁, where WordPiece marks the rest with ##."""
    prefix = model["continuing_subword_prefix"]
    vocab = {
        token.removeprefix(prefix)
        if token.startswith(prefix) and token != prefix
        else f"▁{token}": n
        for token, n in model["vocab"].items()
    }
    bert = next((step for step in normalizers if step["type"] == "BertNormalizer"), {})
    lowercase, strips = bool(bert.get("lowercase")), bert.get("strip_accents")
    decomposes = any(step["type"] == "NFD" for step in normalizers)
    keys = {
        "model": "bert",
        "normalizer.lowercase": lowercase,
        "normalizer.strip_accents": decomposes or (lowercase if strips is None else strips),
    }
    return keys | _tokens(engine, vocab), [_WORD_PIECE_LIMIT]


def _is_mark_or_hangul(character: str) -> bool:
    return unicodedata.category(character).startswith("M") or "가" <= character <= "힣"
