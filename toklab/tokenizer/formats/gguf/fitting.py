"""Find the built-in pre-tokenizer of llama.cpp that splits text as a tokenizer does.

A GGUF file holds no pattern, only the name of one. Equal patterns are written in many ways, so
they are compared by the pre-tokens that they make of awkward texts.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import tokenizers

from toklab.core.errors import notice
from toklab.core.findings import Finding
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.gguf.pipelines import BYTE_LEVEL, byte_level_pipeline
from toklab.tokenizer.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from toklab.tokenizer.formats.huggingface.specs import Spec
from toklab.tokenizer.formats.sentencepiece.writer import user_defined
from toklab.tokenizer.formats.tiktoken.patterns import splitter
from toklab.tokenizer.probes import ATOMS, awkward_texts

Splitter = Callable[[str], list[str]]

# How llama.cpp runs the published patterns of o200k, Tekken and cl100k.
_REWRITES = {
    r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]": r"[\p{L}\p{M}&&[^a-z]]",
    r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]": r"[\p{L}\p{M}&&[^A-Z]]",
    r"\s++\z|": "",
}


class Fit(NamedTuple):
    names: list[str]  # of the built-in pre-tokenizers that fit, best first
    own: Splitter
    built_in: Splitter | None = None  # set if it is only llama.cpp's version of the same pattern


def fit(engine: Engine) -> Fit:
    """For a byte-level BPE tokenizer."""
    if engine.pattern:
        steps = [splitter(engine.pattern), BYTE_LEVEL | {"use_regex": False}]
    else:
        steps = _steps(engine)
    return _fit(json.dumps(steps))


@lru_cache(maxsize=16)
def _fit(steps_json: str) -> Fit:
    steps, rewritten = json.loads(steps_json), json.loads(steps_json)
    atoms = list(ATOMS)
    for step in rewritten:
        for kind, pattern in step.get("pattern", {}).items():
            atoms += re.findall(r"[^\x00-\x7f]|(?<![\\{])\w{2,}", pattern)  # what it names
            for published, replacement in _REWRITES.items():
                pattern = pattern.replace(published, replacement)
            step["pattern"][kind] = pattern
    texts = awkward_texts(atoms)
    own = _splitter(steps)
    if names := _matching(own, texts):
        return Fit(names, own)
    built_in = _splitter(rewritten)
    return Fit(_matching(built_in, texts), own, built_in)


def _matching(split: Splitter, texts: list[str]) -> list[str]:
    expected = list(map(split, texts))
    fits: dict[tuple[str, ...], bool] = {}
    names = []
    for name, pre in PRE_TOKENIZERS.items():
        if not pre.byte_level or pre.normalizers:
            continue
        key = tuple(pre.patterns)
        if key not in fits:
            other = _splitter([byte_level_pipeline(pre)["pre_tokenizer"]])
            fits[key] = all(other(t) == words for t, words in zip(texts, expected, strict=True))
        if fits[key]:
            names.append(name)
    return names


def _splitter(steps: list[Spec]) -> Splitter:
    model = {"type": "BPE", "vocab": {}, "merges": []}
    spec = {"pre_tokenizer": {"type": "Sequence", "pretokenizers": steps}, "model": model}
    split = tokenizers.Tokenizer.from_str(json.dumps(spec)).pre_tokenizer.pre_tokenize_str
    return lambda text: [word for word, _ in split(text)]


def _steps(engine: Engine) -> list[Spec]:
    return getattr(engine, "stages", {}).get("pre_tokenizer", [])


def _lacks_pre_tokenizer(engine: Engine) -> bool:
    if engine.model != "BPE" or engine.notation is None or engine.family == "GGUF":
        return False
    if engine.notation.byte_level:
        return not fit(engine).names
    # llama.cpp gives the other kinds of BPE whole lines.
    splits = [step for step in _steps(engine) if "Regex" in step.get("pattern", {})]
    return any(user_defined(step) is None for step in splits)


def llama_cpp_findings(made: Engine, base: Engine | None = None) -> list[Finding]:
    """A warning if llama.cpp cannot split text as `made` does, unless that was so for `base`."""
    if not _lacks_pre_tokenizer(made) or (base is not None and _lacks_pre_tokenizer(base)):
        return []
    return [
        Finding(
            "llama-cpp-pre-tokenizer",
            "warning",
            "No pre-tokenizer that is built into llama.cpp splits text as this tokenizer does, so "
            "it cannot be written as GGUF, or run in llama.cpp or Ollama.",
            remedy="To run it there, keep a published pattern: no joined marks, superwords, rule "
            "for digits or regex of your own.",
        )
    ]


def warn_of_llama_cpp(made: Engine, base: Engine | None = None) -> None:
    """For a caller that returns the tokenizer alone, with no result to hold the finding."""
    for finding in llama_cpp_findings(made, base):
        notice(finding.message, " ", finding.remedy)
