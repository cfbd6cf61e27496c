"""The tokenizer against itself: its post-processor, its decoder and its roles."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from toklab.conversations.checks.rendering import listed
from toklab.core.findings import Finding
from toklab.features.finetune.audit.decoder import decoder_findings
from toklab.features.finetune.chat.loader import conversation_mismatch
from toklab.features.finetune.chat.stops import marker_id
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.config import Config
from toklab.tokenizer.internals import engine_of, exported, origin_of, settings_of
from toklab.tokenizer.tokenizer import Tokenizer

_FRAMING_ROLES = ("eos_token", "bos_token", "sep_token", "cls_token")
_NAMED_LIKE_BOS = re.compile(
    r"[<\[|｜]+(?:s|bos|(?:begin|start).?of.?(?:text|sentence))[>\]|｜]+", re.I
)


def pipeline_findings(tokenizer: Tokenizer) -> Iterator[Finding]:
    engine, roles = engine_of(tokenizer), settings_of(tokenizer).roles
    if engine.skeleton is not None:
        yield from _stale_ids(engine)
        yield from _wrong_bos(engine, roles)
        yield from _stale_unknown(engine, roles)
        yield from _doubled_opening(engine)
        yield from decoder_findings(engine)
    yield from _unmatched_eos(tokenizer)
    yield from _unmatched_by_config(tokenizer)


def _stale_ids(engine: Any) -> Iterator[Finding]:
    stale, mendable = [], True
    for text, ids, at in added_ids(engine.outline.get("post_processor") or {}):
        own = engine.token_id(text)
        if own != ids[at]:
            stale.append(f"id {ids[at]} for {text}, which is {'no token' if own is None else own}")
            mendable &= own is not None
    if stale:
        yield Finding(
            "post-processor-id",
            "error",
            f"The post-processor adds {listed(stale)}. Every text gets the wrong id.",
            f"a text is encoded as {engine.frame(False)}",
            "Correct the ids under post_processor in tokenizer.json. Retraining leaves the old "
            "ones there.",
            repairable=mendable,
        )


def former_bos(engine: Engine, roles: Mapping[str, str]) -> str | None:
    """The token that begins every text, if it is named like a BOS and no longer has that role.

    Whisper and NLLB rightly begin with another token, such as a language's.
    """
    opening = engine.frame(False)[0]
    if "bos_token" not in roles or not isinstance(opening, int):
        return None
    text = engine.spelling(opening)
    is_former = opening in engine.special_ids and text not in roles.values()
    return text if is_former and _NAMED_LIKE_BOS.fullmatch(text) else None


def _wrong_bos(engine: Engine, roles: Mapping[str, str]) -> Iterator[Finding]:
    if text := former_bos(engine, roles):
        bos = roles["bos_token"]
        yield Finding(
            "post-processor-id",
            "warning",
            f"The post-processor begins every text with {text} (id {marker_id(engine, text)}), "
            f"but BOS is {bos} (id {marker_id(engine, bos)}).",
            f"a text is encoded as {engine.frame(False)}",
            "Name the one that the model knows, both as bos_token and under post_processor in "
            "tokenizer.json.",
            repairable=True,
        )


def right_unknown_id(engine: Any, roles: Mapping[str, str]) -> int | None:
    """The unknown token's id, if a Unigram model gives another token's in its place."""
    own = marker_id(engine, roles.get("unk_token", ""))
    if engine.model != "Unigram" or own is None or engine.unknown_id in (None, own):
        return None
    in_model = engine.arrays.spelling(own) is not None
    return own if in_model else None


def _stale_unknown(engine: Engine, roles: Mapping[str, str]) -> Iterator[Finding]:
    own, given = right_unknown_id(engine, roles), engine.unknown_id
    if own is not None and given is not None:
        yield Finding(
            "unknown-token-id",
            "error",
            f"Unknown text gets id {given}, which is {engine.spelling(given)!r}, and not that of "
            f"{roles['unk_token']} ({own}).",
            f"unk_id in tokenizer.json is {given}",
            f"Set unk_id to {own}.",
            repairable=True,
        )


def _doubled_opening(engine: Engine) -> Iterator[Finding]:
    frame = engine.frame(False)
    if isinstance(frame[0], int) and frame[1:2] == frame[:1]:
        yield Finding(
            "double-bos",
            "warning",
            f"The post-processor adds {engine.spelling(frame[0])} twice.",
            f"a text is encoded as {frame}",
            "Remove one of them under post_processor in tokenizer.json.",
        )


def added_ids(processor: Mapping[str, Any]) -> Iterator[tuple[str, list[Any], int]]:
    """Each token that a post-processor adds, with the list that holds its id and the index."""
    for inner in processor.get("processors", ()):
        yield from added_ids(inner)
    for entry in processor.get("special_tokens", {}).values():
        for at, text in enumerate(entry["tokens"][: len(entry["ids"])]):
            yield text, entry["ids"], at
    for role in ("cls", "sep"):
        if role in processor:
            yield processor[role][0], processor[role], 1


def unmatched_roles(engine: Engine, roles: Mapping[str, str]) -> list[str]:
    """Those of EOS, BOS, SEP and CLS that do not become their ids directly after a word."""
    texts = dict.fromkeys(roles[role] for role in _FRAMING_ROLES if role in roles)
    ids = {text: marker_id(engine, text) for text in texts}
    return [t for t, i in ids.items() if i is not None and i not in engine.encode(f"Ten{t}")]


def _unmatched_eos(tokenizer: Tokenizer) -> Iterator[Finding]:
    engine = engine_of(tokenizer)
    if unmatched := unmatched_roles(engine, settings_of(tokenizer).roles):
        text = f"Ten{unmatched[0]}"
        yield Finding(
            "marker-not-matched",
            "error",
            f"Directly after a word, {listed(unmatched)} is split into pieces of plain text, so "
            "a text that ends with it never gets its id.",
            f"{text!r} → {[engine.spelling(token_id) for token_id in engine.encode(text)]}",
            'In tokenizer.json, set "normalized" and "single_word" to false for this token.',
            repairable=True,
        )


def _unmatched_by_config(tokenizer: Tokenizer) -> Iterator[Finding]:
    """transformers takes a token's flags from tokenizer_config.json, over tokenizer.json's."""
    roles = settings_of(tokenizer).roles
    framing = {roles.get(role) for role in _FRAMING_ROLES}
    for entry in Config(origin_of(tokenizer).folder).entries({}):
        text = entry["content"]
        flags = [flag for flag in ("single_word", "normalized") if entry.get(flag)]
        if text not in framing or not flags or conversation_mismatch(tokenizer, "Ten"):
            continue
        for mismatch in conversation_mismatch(tokenizer, f"Ten{text}"):
            yield Finding(
                "marker-not-matched",
                "error",
                f"Directly after a word, AutoTokenizer splits {text} into pieces of plain text, "
                f"because tokenizer_config.json sets its {' and '.join(flags)}.",
                mismatch.example,
                "Set that to false under added_tokens_decoder there.",
                repairable=True,
            )


def missing_pad(tokenizer: Tokenizer) -> Iterator[Finding]:
    if "pad_token" not in settings_of(exported(tokenizer)).roles:
        yield Finding(
            "no-pad-token",
            "warning",
            "There is no pad token, so transformers refuses to pad a batch. Trainers that fall "
            "back on EOS risk hiding it from the loss.",
            "tokenizer(texts, padding=True) raises a ValueError",
            "Give it a pad token of its own.",
            repairable=True,
        )
