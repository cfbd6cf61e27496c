"""Texts on which two tokenizers with one vocabulary are likely to disagree, if they do at all."""

import random
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from toklab.tokenizer.engine import Engine
from toklab.tokenizer.formats.huggingface import specs
from toklab.tokenizer.probes import PROBES

_AWKWARD = [*"aBz09'.,-_/(", " ", " ", "\t", "\n", "\r", "é", "e\u0301", "Я", "茶", "क", "ि", "'s"]
_STAGES = ("normalizer", "pre_tokenizer")
_RANDOM_TEXTS = 5_000
_RESPELLED_TOKENS = 2_000
_CHARACTERS_A_TEXT = 16
_MOVED_MERGES = 500
_NEIGHBOURS = 20


def candidate_texts(a: Engine, b: Engine, own: list[str]) -> Iterator[list[str]]:
    """Batches of texts, the cheapest first. The same tokenizers always give the same batches."""
    chance = random.Random(0)
    markers = {**a.special_tokens, **a.added_tokens, **b.special_tokens, **b.added_tokens}
    stages = [getattr(engine, "stages", {}).get(name) for engine in (a, b) for name in _STAGES]
    literals = [*markers, *_literals(stages)]
    yield [*PROBES, *literals, *(f"a {literal} b{literal}c" for literal in literals)]
    yield ["".join(chance.choices(_AWKWARD, k=12)) for _ in range(_RANDOM_TEXTS)]
    yield own
    yield list(_every_character())

    tokens = [piece.decode(errors="ignore") for piece in a.pieces.values()]
    yield tokens
    yield list(_respelled(chance.sample(tokens, min(len(tokens), _RESPELLED_TOKENS))))
    yield ["".join(chance.choices(tokens, k=4)) for _ in range(_RANDOM_TEXTS) if tokens]


def shrink(text: str, differing: Callable[[list[str]], Iterator[str]]) -> str:
    """Leave out parts of `text`, ever smaller ones, for as long as it still shows a difference."""
    size = len(text) // 2
    while size:
        shorter = [text[:at] + text[at + size :] for at in range(0, len(text), size)]
        found = next(differing(list(filter(None, shorter))), None)
        if found is None:
            size //= 2
        else:
            text = found
    return text


def _literals(stage: Any) -> Iterator[str]:
    """The strings that a normaliser replaces, or that a pre-tokenizer splits at."""
    if isinstance(stage, dict):
        yield from (stage[key] for key in ("String", "Regex", "delimiter") if key in stage)
        stage = list(stage.values())
    if isinstance(stage, list):
        for part in stage:
            yield from _literals(part)


def _every_character() -> Iterator[str]:
    """Each assigned character of the first two planes, beside a letter and after a space."""
    characters = map(chr, range(0x20000))
    assigned = (c for c in characters if unicodedata.category(c) not in ("Cn", "Cs", "Co"))
    while some := list(islice(assigned, _CHARACTERS_A_TEXT)):
        yield "".join(f"a{character} {character}" for character in some)


def _respelled(tokens: Iterable[str]) -> Iterator[str]:
    """Texts that a normaliser may turn into a token, where any other text is unknown to both."""
    for token in map(str.strip, tokens):
        forms = (token.upper(), token.lower(), unicodedata.normalize("NFD", token))
        yield from (form for form in forms if form != token)


def competing_merges(engine: Engine, model_a: specs.Spec, model_b: specs.Spec) -> Iterator[str]:
    """Texts where a merge that has changed its rank competes with another for one symbol."""
    merges_a, merges_b = specs.merge_pairs(model_a), specs.merge_pairs(model_b)
    moved = [old for old, new in zip(merges_a, merges_b, strict=False) if old != new]
    moved = moved[:_MOVED_MERGES]
    followers, leaders = defaultdict(list), defaultdict(list)
    for left, right in [*moved, *merges_a]:
        followers[left].append(right)
        leaders[right].append(left)
    for left, right in moved:
        triples = [(left, right, after) for after in followers[right][:_NEIGHBOURS]]
        triples += [(before, left, right) for before in leaders[left][:_NEIGHBOURS]]
        for triple in triples:
            data = b"".join(engine.piece(model_a["vocab"][token]) for token in triple)
            yield data.decode(errors="ignore")
