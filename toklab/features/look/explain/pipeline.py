"""What happens to a text before the model sees it: added tokens, normaliser and pre-tokenizer."""

import json
from typing import Any, NamedTuple

import tokenizers
from tokenizers import pre_tokenizers

from toklab.core.errors import native_failures
from toklab.tokenizer.engine import Allowed
from toklab.tokenizer.formats.huggingface.spellings import steps

_NO_MODEL = {"type": "WordLevel", "vocab": {"": 0}, "unk_token": ""}


class Split(NamedTuple):
    text: str
    added_id: int | None  # set for an added or special token, which the model never sees


class _Recorder:
    """A pre-tokenizer that changes nothing, and keeps the splits that pass through it."""

    def __init__(self) -> None:
        self.splits: list[tuple[str, Any, list[tokenizers.Token] | None]] = []

    def pre_tokenize(self, text: Any) -> None:
        self.splits = text.get_splits()


class Stages:
    """The stages of a tokenizer.json, run by the `tokenizers` library without the model."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self.stages = {name: spec.get(name) for name in ("normalizer", "pre_tokenizer")}
        self.added: list[dict[str, Any]] = spec.get("added_tokens", [])
        types = [step["type"] for stage in self.stages.values() for step in steps(stage)]
        self.byte_level = "ByteLevel" in types

    def run(self, text: str, allowed: Allowed = None) -> tuple[str, list[Split]]:
        """The normalised text, and its pre-tokens."""
        added = [
            token
            for token in self.added
            if allowed is None or not token["special"] or token["content"] in allowed
        ]
        spec = {"version": "1.0", **self.stages, "added_tokens": added, "model": _NO_MODEL}
        before, after = _Recorder(), _Recorder()
        with native_failures("The tokenizers library could not split the text"):
            tokenizer = tokenizers.Tokenizer.from_str(json.dumps(spec))
            stages = [
                pre_tokenizers.PreTokenizer.custom(before),
                tokenizer.pre_tokenizer,
                pre_tokenizers.PreTokenizer.custom(after),
            ]
            tokenizer.pre_tokenizer = pre_tokenizers.Sequence([s for s in stages if s is not None])
            tokenizer.encode(text)

        # Without a vocabulary, the library has renumbered the added tokens.
        true_ids = {tokenizer.token_to_id(token["content"]): token["id"] for token in added}
        normalized = "".join(part for part, _, _ in before.splits)
        splits = [
            Split(part, true_ids[tokens[0].id] if tokens else None)
            for part, _, tokens in after.splits
            if part
        ]
        return normalized, splits
