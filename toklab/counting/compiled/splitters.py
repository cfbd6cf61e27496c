"""Pre-tokenizers over arrays.

What a step does to a character is never assumed: the library is asked, once for each character
that occurs. A stage refuses a piece that it is unsure of, and the reference takes it.
"""

import json
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from toklab.counting.compiled.automaton import Automaton
from toklab.counting.compiled.expressions import Unsupported
from toklab.counting.compiled.kernels import stages as kernels
from toklab.counting.compiled.native import run
from toklab.counting.compiled.symbols import Classes, Stage, Symbols
from toklab.metrics.arrays import points_of, ranges
from toklab.tokenizer.formats.huggingface.spellings import spell_bytes
from toklab.tokenizer.splitting import patterns
from toklab.tokenizer.splitting.split_points import SEPARATORS, Step

_IN_THREES = {
    (patterns.DIGITS_FROM_THE_RIGHT, "Isolated", False),
    (patterns.THOUSANDS, "Isolated", False),
    (patterns.THOUSANDS, "MergedWithPrevious", False),
}
_LONGEST_NUMBER = 300  # past this, the look-ahead of DIGITS_FROM_THE_RIGHT gives up

RAW_BYTES = np.arange(256, dtype=np.int32)
_SPELT_BYTES = points_of(spell_bytes(bytes(range(256))))


def stages_of(step: Step) -> list[Stage]:
    """The stages that do the work of a `tokenizer.json`'s pre-tokenizer; may raise Unsupported."""
    kind = step["type"]
    if kind in (*SEPARATORS, "Digits") or (kind, step.get("behavior")) == (
        "Punctuation",
        "Contiguous",
    ):
        return [_by_class(step)]
    if kind == "Metaspace" and step["replacement"] == "▁":
        return [_metaspace(step["prepend_scheme"] == "always", step["split"])]
    if kind == "ByteLevel":
        splits = [by_pattern(patterns.GPT2, oniguruma=True)] if step["use_regex"] else []
        return [*splits, to_bytes(_SPELT_BYTES)]
    if kind == "Split" and step["pattern"] == {"String": " "} and not step["invert"]:
        return [_refuse_spaces]  # Gemma's: its normalizer has left no space to split at
    if kind == "Split" and "Regex" in step["pattern"]:
        manner = (step["behavior"], step["invert"])
        if (step["pattern"]["Regex"], *manner) in _IN_THREES:
            return [_in_threes(cuts_before=step["behavior"] == "Isolated")]
        if manner in (("Isolated", False), ("Removed", True)):
            keeps_gaps = not step["invert"]
            return [by_pattern(step["pattern"]["Regex"], oniguruma=True, keeps_gaps=keeps_gaps)]
    raise Unsupported(kind)


def _library_splitter(step: Step) -> Callable[[str], list[str]]:
    import tokenizers

    splitter = tokenizers.pre_tokenizers.Whitespace()
    splitter.__setstate__(json.dumps(step).encode())
    return lambda text: [word for word, _ in splitter.pre_tokenize_str(text)]


def _by_class(step: Step) -> Stage:
    split = _library_splitter(step)

    def class_of(c: str) -> int:
        outcomes = [[f"a{c}{c}a"], ["a", "a"], ["a", c, c, "a"], ["a", c + c, "a"]]
        words = split(f"a{c}{c}a")
        return outcomes.index(words) if words in outcomes else kernels.UNSURE

    classes_of = Classes(lambda characters: map(class_of, characters))

    def stage(symbols: Symbols) -> None:
        classes = classes_of(symbols.values)
        symbols.refuse(np.flatnonzero(classes == kernels.UNSURE))
        symbols.rewrite(kernels.split_by_class, classes)

    return stage


def _metaspace(prepends: bool, splits: bool) -> Stage:
    return lambda symbols: symbols.rewrite(kernels.mark_spaces, prepends, splits, growth=2)


def _in_threes(*, cuts_before: bool) -> Stage:
    """Cut numbers in threes from the right, which takes more look-ahead than an automaton has."""

    def are_digits(characters: str) -> Iterable[bool]:
        return map(_matched_by_tokenizers(r"\p{N}", characters).__contains__, characters)

    is_digit = Classes(are_digits)

    def stage(symbols: Symbols) -> None:
        digits = is_digit(symbols.values).astype(bool)
        goes_on = digits[:-1] & digits[1:] & ~symbols.starts[1:]
        firsts = np.flatnonzero(digits & np.append(True, ~goes_on))
        ends = np.flatnonzero(digits & np.append(~goes_on, True)) + 1
        symbols.refuse(firsts[ends - firsts > _LONGEST_NUMBER])
        groups = (ends - firsts + 2) // 3
        cuts = np.repeat(ends, groups) - 3 * ranges(np.zeros_like(groups), groups)
        symbols.starts[cuts[cuts < len(digits)]] = True
        symbols.starts[firsts] |= cuts_before

    return stage


def _refuse_spaces(symbols: Symbols) -> None:
    symbols.refuse_any(" ")


def by_pattern(pattern: str, *, oniguruma: bool, keeps_gaps: bool = True) -> Stage:
    """Without `keeps_gaps`, the library drops what is not matched, and such a piece is refused."""
    automaton = _automaton(pattern, oniguruma)

    def stage(symbols: Symbols) -> None:
        classes, words = automaton.classes_of(symbols.values), symbols.words()
        refused = np.zeros(len(classes), bool)
        inputs = (classes, words, len(words) - 1, automaton.steps, keeps_gaps)
        if run(kernels.split_by_automaton, *inputs, symbols.starts, refused):
            symbols.refuse(refused)

    return stage


@lru_cache(maxsize=16)
def _automaton(pattern: str, oniguruma: bool) -> Automaton:
    matcher = _matched_by_tokenizers if oniguruma else _matched_by_tiktoken
    return Automaton(pattern, matcher, oniguruma=oniguruma)


def _matched_by_tokenizers(atom: str, characters: str) -> set[str]:
    return set("".join(_runs_of(atom)(characters)))


@lru_cache(maxsize=128)
def _runs_of(atom: str) -> Callable[[str], list[str]]:
    pattern = {"Regex": f"(?:{atom})+"}
    step = {"type": "Split", "pattern": pattern, "behavior": "Removed", "invert": True}
    return _library_splitter(step)


def _matched_by_tiktoken(atom: str, characters: str) -> set[str]:
    return set(bytes(_byte_encoder(atom)(characters)).decode())


@lru_cache(maxsize=128)
def _byte_encoder(atom: str) -> Callable[[str], list[int]]:
    """tiktoken drops what its pattern does not match, and gives the rest here as bytes."""
    import tiktoken

    ranks = {bytes([byte]): byte for byte in range(256)}
    encoding = tiktoken.Encoding("atom", pat_str=atom, mergeable_ranks=ranks, special_tokens={})
    return encoding.encode_ordinary


def to_bytes(spellings: np.ndarray) -> Stage:
    return lambda symbols: symbols.rewrite(kernels.to_bytes, spellings, growth=4)
