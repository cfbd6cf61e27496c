"""Write a byte-level BPE tokenizer as ranks and one pattern, which is all that tiktoken takes."""

import json
from pathlib import Path

from toklab.core.errors import ToklabError, native_failures
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.format import Written
from toklab.tokenizer.formats.huggingface.specs import Spec, merge_pairs
from toklab.tokenizer.formats.huggingface.spellings import read_bytes, steps
from toklab.tokenizer.formats.ranking import out_of_order, unmerged
from toklab.tokenizer.formats.tiktoken import files
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS, splitter
from toklab.tokenizer.parts import Parts


def write(parts: Parts, file: Path) -> Written:
    engine = parts.engine
    if engine.ranks is not None and engine.pattern:
        ranks, pattern = engine.ranks, engine.pattern
    else:
        if engine.model != "BPE" or not (engine.notation and engine.notation.byte_level):
            raise ToklabError("tiktoken runs only byte-level BPE, and this is another kind")
        spec = json.loads(engine.tokenizer_json())
        pattern = _pattern(spec)
        ranks = _ranks(spec["model"], pattern, engine)
    files.write_layout(file.parent, ranks, pattern, engine.special_tokens, engine.added_tokens)
    return Written()


def _pattern(spec: Spec) -> str:
    if normalizer := next(steps(spec.get("normalizer")), None):
        raise ToklabError(f"it normalises text ({normalizer['type']}), and tiktoken does not")
    patterns = []
    for step in steps(spec.get("pre_tokenizer")):
        if step["type"] == "ByteLevel":
            if step.get("add_prefix_space"):
                raise ToklabError("it puts a space before the text, and tiktoken does not")
            patterns += [PATTERNS["gpt2"]] if step.get("use_regex", True) else []
        else:
            patterns.append(step.get("pattern", {}).get("Regex"))
    if len(patterns) > 1 or None in patterns:
        raise ToklabError(f"it splits text in {len(patterns)} steps, and tiktoken by one regex")
    known = {splitter(each)["pattern"]["Regex"]: each for each in PATTERNS.values()}
    return known.get(patterns[0], patterns[0]) if patterns else r"[\s\S]+"


def _ranks(model: Spec, pattern: str, engine: Engine) -> dict[bytes, int]:
    import regex

    merges = merge_pairs(model)
    merged = {token for left, right in merges for token in (left, right, left + right)}
    whole = engine.special_tokens.keys() | engine.added_tokens.keys()
    vocab = {
        t: n for t, n in model["vocab"].items() if t not in whole or t in merged or len(t) == 1
    }
    ranks = {read_bytes(token): number for token, number in vocab.items()}
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise ToklabError(
            f"it has no token for {len(missing)} bytes, first 0x{missing[0]:02X}, and tiktoken "
            "needs all 256"
        )
    if token := out_of_order(merges, vocab):
        raise ToklabError(
            f"tiktoken merges in the order of the ids, and {token!r} (id {vocab[token]}) is not "
            "merged in that order"
        )
    for token in [] if model.get("ignore_merges") else unmerged(vocab, merges):
        text = read_bytes(token).decode(errors="ignore")
        with native_failures(f"tiktoken cannot use its pattern {pattern!r}"):
            is_word = regex.findall(f"(?:{pattern})", text, timeout=1) == [text]
        if is_word and text.encode() == read_bytes(token):
            raise ToklabError(f"no merge makes its token {text!r}, and tiktoken would use it")
    return ranks
