"""Mend the parts of a tokenizer.json that disagree with its own vocabulary."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import tokenizers

from toklab.conversations.checks.rendering import listed
from toklab.features.finetune.audit.decoder import decoder_findings, fitting_decoder
from toklab.features.finetune.audit.pipeline import added_ids, former_bos, right_unknown_id
from toklab.features.finetune.repair.result import Change
from toklab.tokenizer.internals import edited, engine_of, settings_of
from toklab.tokenizer.loading.sources import load
from toklab.tokenizer.tokenizer import Tokenizer


def with_sound_pipeline(tokenizer: Tokenizer) -> tuple[Tokenizer, list[Change]]:
    """The tokenizer with a decoder that fits, and with each id as its vocabulary has it."""
    engine = engine_of(tokenizer)
    if engine.skeleton is None:
        return tokenizer, []
    spec = json.loads(engine.tokenizer_json())
    changes = [
        *_set_decoder(engine, spec),
        *_set_bos(engine, spec, settings_of(tokenizer).roles),
        *_set_added_ids(engine, spec),
        *_set_unknown_id(engine, spec, settings_of(tokenizer).roles),
        *_set_listed_ids(engine, spec),
    ]
    if changes:
        parts = " and the ".join(dict.fromkeys(change.what for change in changes))
        tokenizer = with_spec(tokenizer, spec, f"Repaired the {parts}.")
    return tokenizer, changes


def with_spec(tokenizer: Tokenizer, spec: dict[str, Any], step: str) -> Tokenizer:
    rebuilt = engine_of(load(tokenizers.Tokenizer.from_str(json.dumps(spec))))
    return edited(tokenizer, step, engine=rebuilt)


def _set_decoder(engine: Any, spec: dict[str, Any]) -> Iterator[Change]:
    if any(decoder_findings(engine)) and (decoder := fitting_decoder(engine)):
        was = (spec.get("decoder") or {}).get("type", "none")
        spec["decoder"] = new = json.loads(decoder.__getstate__())
        steps = " + ".join(step["type"] for step in new.get("decoders", [new]))
        yield Change("decoder", f"{was} → {steps}, which gives the text back.")


def _set_bos(engine: Any, spec: dict[str, Any], roles: Mapping[str, str]) -> Iterator[Change]:
    """Templates and the model's config files follow the role, so the post-processor does too."""
    former, bos = former_bos(engine, roles), roles.get("bos_token", "")
    own = engine.token_id(bos)
    if former is None or own is None:
        return
    processor = spec["post_processor"]
    entries = [
        entry
        for each in (processor, *processor.get("processors", ()))
        for entry in each.get("special_tokens", {}).values()
        if entry["tokens"] == [former]
    ]
    for entry in entries:
        entry.update(tokens=[bos], ids=[own])
    if entries:
        yield Change("post-processor", f"It now begins a text with {bos}, not with {former}.")


def _set_added_ids(engine: Any, spec: dict[str, Any]) -> Iterator[Change]:
    """An entry for a token that the vocabulary lacks stays: it has no right id."""
    moved = []
    for text, ids, at in added_ids(spec.get("post_processor") or {}):
        own = engine.token_id(text)
        if own not in (None, ids[at]):
            moved.append(f"{text} {ids[at]} → {own}")
            ids[at] = own
    if moved:
        yield Change("post-processor", f"It now adds the vocabulary's ids: {listed(moved)}.")


def _set_unknown_id(
    engine: Any, spec: dict[str, Any], roles: Mapping[str, str]
) -> Iterator[Change]:
    if (own := right_unknown_id(engine, roles)) is not None:
        spec["model"]["unk_id"] = own
        yield Change("unknown id", f"{engine.unknown_id} → {own}, which is {roles['unk_token']}.")


def _set_listed_ids(engine: Any, spec: dict[str, Any]) -> Iterator[Change]:
    """The library gives an added token a new id if its own is taken. The file then says so too."""
    if not any(finding.code == "duplicate-id" for finding in engine.findings):
        return
    moved = []
    for token in spec.get("added_tokens", ()):
        own = engine.token_id(token["content"])
        if own not in (None, token["id"]):
            moved.append(f"{token['content']} {token['id']} → {own}")
            token["id"] = own
    if moved:
        yield Change("added tokens", f"Listed with the ids that they encode to: {listed(moved)}.")
