"""Decoder steps that remove the space which SentencePiece puts after each special token.

Each run of text between special or added tokens is encoded with a space in front. The `Strip`
decoder removes only the first, so `<s>Hi` would come back as `<s> Hi`. These steps flag the end of
each such token, and remove the flag and one space once the tokens are joined.
"""

import re
from collections.abc import Iterable
from typing import Any

FLAG = "\ufdd3"  # a noncharacter
REMOVE_FLAGS = {"type": "Replace", "pattern": {"Regex": f"{FLAG} ?"}, "content": ""}


def flag_step(tokens: Iterable[str]) -> dict[str, Any]:
    """The decoder step that appends the flag to each of these tokens."""
    whole = "|".join(f"^{re.escape(token)}" for token in tokens) or FLAG
    return {"type": "Replace", "pattern": {"Regex": f"$(?<={whole})"}, "content": FLAG}


def flagging(spec: dict[str, Any], entries: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """The new `decoder` of a tokenizer.json that gets these added tokens, if it has a flag."""
    steps = (spec.get("decoder") or {}).get("decoders") or [{}]
    if steps[0].get("content") != FLAG:
        return {}
    unknown = spec["model"].get("unk_token"), spec["model"].get("unk_id")
    tokens = [
        e["content"] for e in entries if e["content"] not in unknown and e["id"] not in unknown
    ]
    return {"decoder": spec["decoder"] | {"decoders": [flag_step(tokens), *steps[1:]]}}
