"""Which characters of a text do not come back from decoding: lower-cased, stripped or replaced.

Each distinct word and run of white space is encoded and decoded on its own, so this needs nothing
from a format but its `encode` and `decode`.
"""

import re
from difflib import SequenceMatcher

from toklab.core.tokens import Span
from toklab.tokenizer.engine import Allowed, Engine

_WORD = re.compile(r"\S{1,60}")  # longer ones go in parts, as comparing is quadratic
_SPACES = re.compile(r"\s+")
_NEIGHBOUR = "a"


def rewritten_spans(engine: Engine, text: str, decoded: str, allowed: Allowed) -> list[Span]:
    """`decoded` is what the whole of `text` decodes to."""
    spans = _rewritten_spaces(engine, text)
    if "".join(text.split()) != "".join(decoded.split()):
        spans += _rewritten_words(engine, text, allowed)
    return sorted(spans)


def first_difference(a: str, b: str) -> int:
    """How many characters the two share at their start."""
    differing = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))


def _round_trips(engine: Engine, texts: set[str], allowed: Allowed = None) -> dict[str, str]:
    given = list(texts)
    return dict(zip(given, engine.decode_batch(engine.encode_batch(given, allowed)), strict=True))


def _rewritten_words(engine: Engine, text: str, allowed: Allowed) -> list[Span]:
    changes = {
        word: _changed_parts(word, decoded)
        for word, decoded in _round_trips(engine, set(_WORD.findall(text)), allowed).items()
        if word != "".join(decoded.split())
    }
    return [
        (word.start() + start, word.start() + end)
        for word in _WORD.finditer(text)
        for start, end in changes.get(word[0], ())
    ]


def _changed_parts(word: str, decoded: str) -> list[Span]:
    edits = SequenceMatcher(None, word, decoded, autojunk=False).get_opcodes()
    return [(start, end) for edit, start, end, _, _ in edits if edit in ("replace", "delete")]


def _rewritten_spaces(engine: Engine, text: str) -> list[Span]:
    """A run is tried between letters, or beside one if it starts or ends the text."""
    probes = {}
    for run in _SPACES.finditer(text):
        before = _NEIGHBOUR if run.start() > 0 else ""
        after = _NEIGHBOUR if run.end() < len(text) else ""
        probes[run.span()] = before + run[0] + after
    decoded = _round_trips(engine, set(probes.values()))

    spans = []
    for (start, end), probe in probes.items():
        if decoded[probe] == probe:
            continue
        returned = "".join(_SPACES.findall(decoded[probe]))
        kept = first_difference(text[start:end][::-1], returned[::-1])
        if start < end - kept:
            spans.append((start, end - kept))
    return spans
