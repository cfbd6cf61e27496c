"""GGUF's BPE and WordPiece vocabularies, written as a `tokenizer.json` that gives the same ids."""

import re
from typing import Any

from pydantic_core import to_json

from toklab.core.errors import ToklabError, native_failures, notice
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.gguf.header import damaged
from toklab.tokenizer.formats.gguf.pre_tokenizers import PRE_TOKENIZERS, PreTokenizer
from toklab.tokenizer.formats.gguf.vocabulary import Vocabulary
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.formats.huggingface.specs import Spec, replace_step
from toklab.tokenizer.splitting.patterns import (
    AFTER_DECOMPOSING,
    BEFORE_A_MARK,
    GPT2,
    LINES,
    THOUSANDS,
)

_PLACEHOLDER = re.compile(r"\[\w+\]")  # such as [unused0], which older files leave unmarked
BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
_METASPACE = {"type": "Metaspace", "replacement": "▁"}
# llama.cpp has no limit, but the library's time grows with the cube of a word's length.
_LONGEST_WORD = 1000


class PipelineEngine(HuggingFaceEngine):
    family = "GGUF"


def read_bpe(vocabulary: Vocabulary) -> Engine:
    name = _pre_tokenizer_name(vocabulary)
    pre = PRE_TOKENIZERS[name]
    merges = vocabulary.array("merges", str)
    if not merges:
        raise damaged("it has a BPE vocabulary and no merges")
    model: Spec = {"type": "BPE", "ignore_merges": pre.ignore_merges}
    if pre.byte_level:
        pipeline = byte_level_pipeline(pre)
    else:
        is_escaped = pre.space == "▁"
        pipeline = (_escaped_pipeline if is_escaped else _plain_pipeline)(name, vocabulary)
        model |= {"byte_fallback": name != "soprano", "unk_token": vocabulary.token_for("unknown")}
    bos, eos = vocabulary.frame(pre.adds_bos)
    if pre is PRE_TOKENIZERS["gemma4"]:  # llama.cpp adds it whatever the file says
        bos = vocabulary.roles.get("bos_token")
    pipeline["post_processor"] = _frame(vocabulary, bos, eos)
    # Of a merge that stands twice, llama.cpp takes the first and the library the last.
    if len(set(merges)) < len(merges):
        merges = list(dict.fromkeys(merges))
    try:
        model |= {"vocab": _without_last_added(vocabulary), "merges": merges}
        return _engine(vocabulary, pipeline, model)
    except ToklabError:  # rare, and too slow to look for beforehand
        model |= {"vocab": vocabulary.ids, "merges": _usable(merges, vocabulary.ids)}
        return _engine(vocabulary, pipeline, model)


def _pre_tokenizer_name(vocabulary: Vocabulary) -> str:
    name = "gemma4" if vocabulary.model == "gemma4" else vocabulary.option("pre", "")
    if not name:
        notice(
            "This GGUF file names no pre-tokenizer, so llama.cpp's default is used, as llama.cpp "
            "does. Its ids may not be the ones the model was trained on: convert it again."
        )
    if name and name not in PRE_TOKENIZERS:
        raise ToklabError(
            f"Its pre-tokenizer {name!r} is one that toklab does not know, and a guess would give "
            "wrong ids. Load the model's tokenizer.json instead, or upgrade toklab."
        )
    return name or "default"


def _sequence(key: str, steps: list[Spec]) -> Spec | None:
    return {"type": "Sequence", key: steps} if len(steps) > 1 else next(iter(steps), None)


def _split(pattern: str) -> Spec:
    # llama.cpp cuts after each group of digits, but not before the first.
    behavior = "MergedWithPrevious" if pattern == THOUSANDS else "Isolated"
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": behavior, "invert": False}


def byte_level_pipeline(pre: PreTokenizer) -> Spec:
    built_in = pre.patterns[-1] == GPT2  # the ByteLevel step has that pattern in it
    patterns = pre.patterns[:-1] if built_in else pre.patterns
    steps = [*map(_split, patterns), BYTE_LEVEL | {"use_regex": built_in}]
    splitter = _sequence("pretokenizers", steps)
    normalizer = _sequence("normalizers", [*pre.normalizers])
    return {"normalizer": normalizer, "pre_tokenizer": splitter, "decoder": BYTE_LEVEL}


def _escaped_pipeline(name: str, vocabulary: Vocabulary) -> Spec:
    """For tokens that spell a space ▁, as SentencePiece's do."""
    steps = []
    decoders = [replace_step("String", "▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    if vocabulary.option("metaspace.prepend_scheme", "never") == "first":
        steps.append(_METASPACE | {"prepend_scheme": "first", "split": False})
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    # Splitting at line ends changes nothing, unless some token could join one to other text.
    if name == "mmbert" or any(token.strip("\n") for token in vocabulary.tokens if "\n" in token):
        steps.append(_split(LINES))
    if name == "mmbert":  # each line starts with ▁, and each ▁ starts a word
        steps.append(_METASPACE | {"prepend_scheme": "always", "split": True})
        steps.append(_split(r"▁(?=\n)") | {"behavior": "Removed"})
    return {
        "normalizer": replace_step("String", " ", "▁"),
        "pre_tokenizer": _sequence("pretokenizers", steps),
        "decoder": {"type": "Sequence", "decoders": decoders},
    }


def _plain_pipeline(name: str, vocabulary: Vocabulary) -> Spec:
    """For tokens that are spelt as their text."""
    pre = PRE_TOKENIZERS[name]
    normalizers, steps = [*pre.normalizers], list(map(_split, pre.patterns))
    if vocabulary.model == "whitespace":
        steps.insert(0, {"type": "WhitespaceSplit"})
        if vocabulary.option("normalizer.lowercase", name != "whitespace"):
            normalizers.append({"type": "Lowercase"})
    return {
        "normalizer": _sequence("normalizers", normalizers),
        "pre_tokenizer": _sequence("pretokenizers", steps),
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]},
    }


def _without_last_added(vocabulary: Vocabulary) -> dict[str, int]:
    """GGUF lists added tokens among the model's own. Those at the end were never part of it."""
    ids = dict(vocabulary.ids)
    for token in reversed(vocabulary.tokens):
        is_added = token in vocabulary.special_tokens or token in vocabulary.added_tokens
        if not is_added or len(token) == 1 or token == vocabulary.roles.get("unk_token"):
            break
        del ids[token]
    return ids


def _usable(merges: list[str], ids: dict[str, int]) -> list[tuple[str, str]]:
    """The merges whose tokens exist. The first token may itself start with a space."""
    pairs = []
    for merge in merges:
        left, _, right = merge[1:].partition(" ")
        left = merge[:1] + left
        if left in ids and right in ids and left + right in ids:
            pairs.append((left, right))
    if len(pairs) < len(merges):
        notice(
            f"{len(merges) - len(pairs):,} merges of this GGUF file name tokens that it lacks, and "
            "were left out. Where one applies, llama.cpp may give other ids."
        )
    return pairs


def read_word_pieces(vocabulary: Vocabulary) -> Engine:
    whole = vocabulary.special_tokens | vocabulary.added_tokens

    def respelt(token: str) -> str:
        """GGUF marks the start of a word with ▁, where WordPiece marks the rest with ##."""
        if token in whole or _PLACEHOLDER.fullmatch(token):
            return token
        return token[1:] if token.startswith("▁") and len(token) > 1 else f"##{token}"

    vocab = {respelt(token): number for token, number in vocabulary.ids.items()}
    unknown = vocabulary.token_for("unknown")
    if unknown is None or len(vocab) < len(vocabulary.ids):
        raise damaged("its WordPiece vocabulary lacks an unknown token, or has a token twice")
    model = {
        "type": "WordPiece",
        "vocab": vocab,
        "unk_token": respelt(unknown),
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": _LONGEST_WORD,
    }
    roles = vocabulary.roles
    first, last = roles.get("bos_token", roles.get("cls_token")), roles.get("sep_token")
    pipeline = {
        "normalizer": {"type": "Sequence", "normalizers": _bert_normalizers(vocabulary)},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": _frame(vocabulary, first, last),
        "decoder": {"type": "WordPiece", "prefix": "##", "cleanup": True},
    }
    if first and last:
        ends = {"cls": (first, whole[first]), "sep": (last, whole[last])}
        pipeline["post_processor"] = {"type": "BertProcessing", **ends}
    return _engine(vocabulary, pipeline, model)


def _bert_normalizers(vocabulary: Vocabulary) -> list[Spec]:
    """llama.cpp keeps the first code point of each decomposed character, and drops every mark.

    So é is e, as in BERT, but a Hangul syllable is only its first letter.
    """
    lowercase = vocabulary.option("normalizer.lowercase", True)
    steps = [replace_step("String", space, " ") for space in "\v\f\x85"]
    if vocabulary.option("normalizer.strip_accents", lowercase):
        # A NUL shields each Hangul letter that stands in the text itself. BERT's step removes it.
        steps += [
            replace_step("Regex", BEFORE_A_MARK, "\0"),
            {"type": "NFD"},
            replace_step("Regex", AFTER_DECOMPOSING, ""),
        ]
    bert = {"clean_text": True, "handle_chinese_chars": True, "strip_accents": False}
    return [*steps, {"type": "BertNormalizer", **bert, "lowercase": lowercase}]


def _frame(vocabulary: Vocabulary, bos: str | None, eos: str | None) -> Spec | None:
    return specs.frame_processor(bos, eos, vocabulary.special_tokens)


def _engine(vocabulary: Vocabulary, pipeline: dict[str, Any], model: Spec) -> Engine:
    left, right = vocabulary.stripping()
    entries = [
        specs.added_entry(
            token,
            number,
            token in vocabulary.special_tokens,
            normalized=False,
            lstrip=token in left,
            rstrip=token in right,
        )
        for token, number in (vocabulary.special_tokens | vocabulary.added_tokens).items()
    ]
    spec = specs.with_added(
        {"version": "1.0", "added_tokens": [], **pipeline, "model": model}, entries
    )
    with native_failures("Its vocabulary cannot be used"):
        return PipelineEngine(to_json(spec))  # three times as fast as json.dumps
