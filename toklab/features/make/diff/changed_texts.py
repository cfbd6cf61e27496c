"""Which texts two tokenizers encode or decode differently."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice, zip_longest

from toklab.core.tokens import Kind
from toklab.corpus import Corpus
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.probes import PROBES
from toklab.tokenizer.tokenizer import Tokenizer

_DOCUMENTS_A_GROUP = 2_000
_CHARACTERS_A_DOCUMENT = 5_000
_CHARACTERS = 2_000_000
_EXAMPLES = 6
_LEAD, _EXCERPT = 20, 70


@dataclass(frozen=True)
class Cut:
    """A text's ids, what they decode to, and its tokens to show, each as text and a kind.

    Tokens that are parts of characters show together, and an unknown one shows what it covers.
    """

    ids: tuple[int, ...]
    decoded: str
    pieces: tuple[tuple[str, Kind], ...]


@dataclass(frozen=True)
class TextChange:
    """A text, or the part of one that differs."""

    text: str
    group: str | None  # None for a test text of toklab's own
    before: Cut | None
    after: Cut


@dataclass(frozen=True)
class Tally:
    """Of the texts `checked`, how many now have other ids, and how many decode to other text."""

    group: str | None
    checked: int
    encoded: int
    decoded: int


def changed_texts(
    before: Tokenizer, after: Tokenizer, corpus: Corpus
) -> tuple[tuple[Tally, ...], tuple[TextChange, ...]]:
    """A tally for toklab's test texts and for each group, and the most telling examples."""
    words = [text for text in after.added_tokens if text not in before.added_tokens]
    markers = [text for text in after.special_tokens if text not in before.special_tokens]
    own = [f"two {word}s" for word in words[:50]] + [f"one{marker}two" for marker in markers[:1]]
    groups: dict[str | None, list[str]] = {None: [*own, *PROBES]}
    for name, text in sample(corpus):
        groups.setdefault(name, []).append(text)
    tallies, decoded_differently, encoded_differently = [], [], []
    for group, texts in groups.items():
        old, new = (engine_of(tok).encode_batch(texts) for tok in (before, after))
        moved = _differing(texts, old, new)
        reread = _differing(
            texts, engine_of(before).decode_batch(old), engine_of(after).decode_batch(new)
        )
        tallies.append(Tally(group, len(texts), len(moved), len(reread)))
        decoded_differently += [(group, text) for text in reread[: 1 if group else 2]]
        encoded_differently.append(
            [(group, text) for text in moved[: 3 if group is None and own else 2]]
        )
    encoded_differently = (
        encoded_differently if own else [*encoded_differently[1:], encoded_differently[0]]
    )
    in_turn = (pair for pairs in zip_longest(*encoded_differently) for pair in pairs if pair)
    chosen = islice(dict.fromkeys([*decoded_differently[: _EXAMPLES // 2], *in_turn]), _EXAMPLES)
    examples = (text_change(before, after, g, _excerpt(before, after, text)) for g, text in chosen)
    return tuple(tallies), tuple(examples)


def first_texts(after: Tokenizer, corpus: Corpus) -> tuple[TextChange, ...]:
    """How a new tokenizer cuts the start of a document from each of a few groups."""
    firsts: dict[str, str] = {}
    for group, text in sample(corpus):
        if text.strip() and firsts.setdefault(group, text) and len(firsts) == _EXAMPLES // 2:
            break
    return tuple(text_change(None, after, g, _window(text, 0)) for g, text in firsts.items())


def sample(corpus: Corpus) -> Iterator[tuple[str, str]]:
    taken: Counter[str] = Counter()
    characters = 0
    for document in corpus:
        if taken[document.group] < (_DOCUMENTS_A_GROUP if characters < _CHARACTERS else 30):
            taken[document.group] += 1
            text = document.text[:_CHARACTERS_A_DOCUMENT]
            characters += len(text)
            yield document.group, text


def _differing(texts: list[str], old: Sequence[object], new: Sequence[object]) -> list[str]:
    return [text for text, a, b in zip(texts, old, new, strict=True) if a != b]


def _excerpt(before: Tokenizer, after: Tokenizer, text: str) -> str:
    """A few words around the first difference, if they still show one."""
    pairs = zip(before.tokenize(text), after.tokenize(text), strict=False)
    part = _window(text, next((min(a.start, b.start) for a, b in pairs if a.id != b.id), 0))
    return part if before.encode(part) != after.encode(part) else text[: 4 * _EXCERPT]


def _window(text: str, at: int) -> str:
    start = 0 if at <= _LEAD else text.find(" ", at - _LEAD, at) + 1 or at - _LEAD
    if len(text) <= start + _EXCERPT:
        return text[start:]
    end = text.rfind(" ", start + _EXCERPT // 2, start + _EXCERPT)
    return text[start : end if end > 0 else start + _EXCERPT // 2]


def text_change(
    before: Tokenizer | None, after: Tokenizer, group: str | None, text: str
) -> TextChange:
    return TextChange(text, group, _cut(before, text) if before else None, _cut(after, text))


def _cut(tok: Tokenizer, text: str) -> Cut:
    tokens = tok.tokenize(text)
    pieces: list[tuple[str, Kind]] = []
    for kind, run in groupby(tokens, lambda token: token.kind):
        if kind is Kind.UNKNOWN:
            pieces += [(text[token.start : token.end], kind) for token in run]
            continue
        parts = [token.bytes for token in run]
        parts = [b"".join(parts)] if kind is Kind.PARTIAL else parts
        pieces += [(part.decode(errors="backslashreplace"), kind) for part in parts]
    ids = tuple(token.id for token in tokens)
    return Cut(ids, tok.decode(ids), tuple(pieces))
