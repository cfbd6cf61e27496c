"""Checks and copying edits on a parsed `tokenizer.json`."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from toklab.core.errors import ToklabError
from toklab.tokenizer.engine import MAX_ID
from toklab.tokenizer.formats.prefix_space import flagging

Spec = dict[str, Any]

# How a model begins in files from before it named its type.
_UNTYPED_MODELS = {
    b"BPE": b'"dropout":',
    b"Unigram": b'"unk_id":',
    b"WordPiece": b'"unk_token":"[UNK]","continuing_subword_prefix":',
}
_PRIVATE_USE, _PRIVATE_COUNT = 0x100000, 0xFFFE


def dump(spec: Spec) -> str:
    return json.dumps(spec, ensure_ascii=False)


def with_model_type(data: bytes) -> bytes:
    """An old file with its model's type filled in. The library would try to read it as each."""
    before, opening, model = data.partition(b'"model":{')
    for kind, first_keys in _UNTYPED_MODELS.items():
        if model.startswith(first_keys) and b'"type":"' not in model:
            return b"".join([before, opening, b'"type":"%s",' % kind, model])
    return data


def check_id(token: object, token_id: object) -> None:
    if type(token_id) is not int or not 0 <= token_id <= MAX_ID:
        raise ToklabError(
            f"The token {token!r} has the id {token_id!r}, and ids must be whole numbers from 0 "
            f"to {MAX_ID:,}. Correct that id."
        )


def merge_pairs(model: Spec) -> list[tuple[str, str]]:
    """A BPE model's merges, whether the file writes them as "a b" or as pairs."""
    pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
    return [(pair[0], pair[1]) for pair in pairs if pair[0] != "#version:"]


def added_entry(content: str, token_id: int, special: bool, **flags: bool) -> Spec:
    """An entry of `added_tokens`, with transformers' defaults."""
    defaults = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": not special}
    return {"id": token_id, "content": content, **defaults, **flags, "special": special}


def replace_step(kind: str, pattern: str, content: str) -> Spec:
    """A normaliser or decoder that replaces a "String" or a "Regex"."""
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def frame_processor(bos: str | None, eos: str | None, ids: Mapping[str, int]) -> Spec | None:
    """The post-processor that puts these tokens around each text of one or two."""
    if not (bos or eos):
        return None

    def framed(text: str, type_id: int) -> list[Spec]:
        before, after = (
            [{"SpecialToken": {"id": token, "type_id": type_id}}] if token else []
            for token in (bos, eos)
        )
        return [*before, {"Sequence": {"id": text, "type_id": type_id}}, *after]

    used = sorted({token for token in (bos, eos) if token})
    return {
        "type": "TemplateProcessing",
        "single": framed("A", 0),
        "pair": framed("A", 0) + framed("B", 1),
        "special_tokens": {t: {"id": t, "ids": [ids[t]], "tokens": [t]} for t in used},
    }


def reframed(processor: Spec, old: str, new: str, new_id: int) -> Spec:
    """A post-processor that adds the token `new` wherever this one adds `old`."""
    changed = dict(processor)
    if "processors" in processor:
        changed["processors"] = [reframed(p, old, new, new_id) for p in processor["processors"]]
    for role in ("cls", "sep"):
        if role in processor and processor[role][0] == old:
            changed[role] = [new, new_id]
    entries = processor.get("special_tokens", {})
    names = [name for name, entry in entries.items() if entry["tokens"] == [old]]
    if names:
        kept = {name: entry for name, entry in entries.items() if name not in names}
        changed["special_tokens"] = kept | {new: {"id": new, "ids": [new_id], "tokens": [new]}}
        for template in ("single", "pair"):
            changed[template] = [
                {"SpecialToken": part["SpecialToken"] | {"id": new}}
                if part.get("SpecialToken", {}).get("id") in names
                else part
                for part in processor[template]
            ]
    return changed


def with_added(spec: Spec, entries: Iterable[Spec]) -> Spec:
    """`spec` with these as its added tokens, each at the id that its entry gives.

    The library ignores those ids and counts on from the model's size. Where that would go wrong,
    the tokens are also written into the model's vocabulary, whose ids it does respect.
    """
    ordered = sorted(entries, key=lambda entry: entry["id"])
    model, vocab = spec["model"], spec["model"]["vocab"]
    if isinstance(vocab, dict):
        outside = {e["content"]: e["id"] for e in ordered if e["content"] not in vocab}
        if list(outside.values()) != list(range(len(vocab), len(vocab) + len(outside))):
            model = model | {"vocab": vocab | outside}
    return spec | {"added_tokens": ordered, "model": model} | flagging(spec, ordered)


def disguise(number: int, length: int) -> str:
    """A string of `length` private-use characters that no other number gets."""
    letters = []
    for _ in range(length):
        number, digit = divmod(number, _PRIVATE_COUNT)
        letters.append(chr(_PRIVATE_USE + digit))
    return "".join(letters)


def renamed(spec: Spec, names: Mapping[str, str]) -> Spec:
    """`spec` with tokens respelt, so that their old text no longer reaches them by any route.

    Turning off the added-token pass is not enough: a Unigram or WordLevel model holds `</s>` as
    a piece of its own.
    """
    model, vocab = dict(spec["model"]), spec["model"]["vocab"]
    if isinstance(vocab, dict):
        model["vocab"] = {names.get(token, token): token_id for token, token_id in vocab.items()}
    else:
        model["vocab"] = [[names.get(token, token), score] for token, score in vocab]
    if model.get("unk_token") in names:
        model["unk_token"] = names[model["unk_token"]]
    if "merges" in model:
        skip = len(model.get("continuing_subword_prefix") or "")
        model["merges"] = [
            (left, right)
            for left, right in merge_pairs(model)
            if left not in names and right not in names and left + right[skip:] not in names
        ]
    added = renamed_entries(spec.get("added_tokens") or (), names)
    return spec | {"model": model, "added_tokens": added}


def renamed_entries(entries: Iterable[Spec], names: Mapping[str, str]) -> list[Spec]:
    return [
        entry | {"content": names[entry["content"]], "normalized": False}
        if entry["content"] in names
        else entry
        for entry in entries
    ]
