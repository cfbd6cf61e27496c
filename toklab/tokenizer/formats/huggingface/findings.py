"""Faults of a `tokenizer.json` that only its loader can see."""

from collections import Counter, defaultdict
from typing import Any

import tokenizers

from toklab.core.findings import Finding


def stored_limits(skeleton: tokenizers.Tokenizer) -> tuple[Finding, ...]:
    """Stored settings that would distort every count."""
    found = []
    truncation, padding = skeleton.truncation, skeleton.padding
    if truncation or padding:
        effects = [f"truncates to {truncation['max_length']:,} tokens"] if truncation else []
        if padding:
            length = padding["length"]
            effects.append(f"pads to {length:,} tokens" if length else "pads each batch")
        found.append(
            Finding(
                "baked-truncation",
                "warning",
                f"tokenizer.json {' and '.join(effects)} wherever the tokenizers library opens "
                "it. toklab cleared both settings for analysis.",
                f"Tokenizer.from_file(...): truncation={truncation}, padding={padding}",
                "Save it again with toklab, or call no_truncation() and no_padding().",
            )
        )
    if dropout := getattr(skeleton.model, "dropout", None):
        found.append(
            Finding(
                "baked-dropout",
                "warning",
                "tokenizer.json skips merges at random, so a text has no fixed ids. toklab "
                "turned that off for analysis.",
                f"model.dropout = {dropout:g}",
                "Save it again with toklab, or set model.dropout to null.",
            )
        )
    return tuple(found)


def shared_ids(engine: Any) -> tuple[Finding, ...]:
    """Ids that the file gives to two tokens."""
    arrays, owners = engine.arrays, defaultdict(set)
    added, moved = engine.outline.get("added_tokens") or (), []
    if not arrays.is_dense:
        for token, token_id in arrays.ids_by_spelling.items():
            owners[token_id].add(token)
    for token_id in {*engine.added, *(entry["id"] for entry in added)}:
        names = {arrays.spelling(token_id), engine.spelling(token_id)}
        owners[token_id] |= names - {None, ""}
    listed = Counter(entry["id"] for entry in added)
    for entry in added:
        # The library ignores the id of an added token, and numbers it without a word.
        actual = engine.token_id(entry["content"])
        is_taken = arrays.spelling(entry["id"]) is not None or listed[entry["id"]] > 1
        if actual != entry["id"] and is_taken:
            owners[entry["id"]].add(entry["content"])
            moved.append(f" The tokenizers library gives {entry['content']!r} id {actual} instead.")
    shared = [token_id for token_id, tokens in owners.items() if len(tokens) > 1]
    if not shared:
        return ()
    first = min(shared)
    return (
        Finding(
            "duplicate-id",
            "error",
            f"Tokens share an id in tokenizer.json ({len(shared):,} in all), so a model cannot "
            "tell them apart and decoding cannot be right." + "".join(moved[:1]),
            f"{' and '.join(map(repr, sorted(owners[first])))} have id {first}",
            "Give each token an id of its own in tokenizer.json.",
        ),
    )
