"""The pre-tokens that new tokens must stay within, and letting combining marks join their words."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import regex
from tokenizers import Regex, pre_tokenizers

from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine

JOIN_MARKS = Option("join_marks", python="join_marks=True")

_MANY_MARKS = 0.1  # of the pre-tokens
_BYTE_LEVEL_REGEX = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_RUN_OF_LETTERS = re.compile(r"\\p\{L\}\+")
# It starts with a letter, so text without marks after letters is cut exactly as before.
_LETTERS_WITH_MARKS = r"\p{L}[\p{L}\p{M}]*"


def word_splitter(engine: HuggingFaceEngine) -> Any:
    """The pre-tokenizer, with the word boundaries that a vocabulary which has none was trained by.

    A SentencePiece model is given whole lines. Its trainer still kept words, digits and
    punctuation apart, and so does this.
    """
    own, space = engine.skeleton.pre_tokenizer, regex.escape(engine.notation.space)
    if engine.notation.byte_level:
        stage = engine.stages["pre_tokenizer"]
        splits = any(step["type"] != "ByteLevel" or step["use_regex"] for step in stage)
        first = pre_tokenizers.Split(Regex(r" ?\S+|\s+"), "isolated")
        return own if splits or own is None else pre_tokenizers.Sequence([first, own])
    if own is not None and not space:
        return own
    space = space or " "
    word = (
        rf"{space}*(?:[\p{{L}}\p{{M}}\x{{200C}}\x{{200D}}]+|[^{space}\s\p{{L}}\p{{M}}\p{{N}}]+)|."
    )
    last = pre_tokenizers.Split(Regex(word), "isolated")
    return last if own is None else pre_tokenizers.Sequence([own, last])


def with_marks_joined(engine: HuggingFaceEngine) -> HuggingFaceEngine:
    """The engine with a pattern that keeps marks with their letters; itself if it has one."""
    steps = engine.stages["pre_tokenizer"]
    joined = _all_joining(steps)
    if joined == steps:
        return engine
    return engine.with_outline(pre_tokenizer={"type": "Sequence", "pretokenizers": joined})


def marks_would_help(engine: HuggingFaceEngine, counts: Mapping[str, int]) -> bool:
    """Whether many of these pre-tokens begin with a combining mark, and the pattern can change."""
    cut = 0
    for word, count in counts.items():
        first = engine.notation.piece(word).decode(errors="replace")[:1]
        if first and unicodedata.category(first).startswith("M"):
            cut += count
    steps = engine.stages["pre_tokenizer"]
    try:
        return cut > _MANY_MARKS * sum(counts.values()) and _all_joining(steps) != steps
    except ToklabError:
        return False


def _all_joining(steps: list[specs.Spec]) -> list[specs.Spec]:
    return [new for step in steps for new in _joining(step)]


def _joining(step: specs.Spec) -> list[specs.Spec]:
    if step["type"] == "Split" and "Regex" in step["pattern"]:
        return [step | {"pattern": _with_marks(step["pattern"]["Regex"])}]
    if step["type"] != "ByteLevel" or not step["use_regex"]:
        return [step]
    if step["add_prefix_space"]:
        raise ToklabError(
            "This tokenizer puts a space before the text, and tokenizer.json cannot do that once "
            "the pattern is changed. Leave out ",
            JOIN_MARKS,
            ".",
        )
    pattern = _with_marks(_BYTE_LEVEL_REGEX)
    split = {"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": False}
    return [split, step | {"use_regex": False}]


def _with_marks(pattern: str) -> specs.Spec:
    return {"Regex": _RUN_OF_LETTERS.sub(lambda _: _LETTERS_WITH_MARKS, pattern)}
