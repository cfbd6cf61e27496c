"""Which texts two tokenizers encode or decode differently."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest

from toklab.core.results import QUOTED
from toklab.core.tokens import Kind
from toklab.corpus import Corpus, Document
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
    """A text's ids, what they decode to, and a text and a kind to show for each of them.

    A character that several tokens share shows in the first, and an unknown token shows what it
    covers.
    """

    ids: tuple[int, ...] = field(metadata=QUOTED)
    decoded: str = field(metadata=QUOTED)
    pieces: tuple[tuple[str, Kind], ...] = field(metadata=QUOTED)


@dataclass(frozen=True)
class TextChange:
    """A text, or the part of one that differs. It is `quotable` if it comes with toklab."""

    text: str = field(metadata=QUOTED)
    group: str | None  # None for a text that toklab made up
    before: Cut | None
    after: Cut
    line: int | None = None  # in its file
    quotable: bool = False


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
    documents: dict[tuple[str | None, str], Document] = {}
    for document in sample(corpus):
        groups.setdefault(document.group, []).append(document.text)
        documents.setdefault((document.group, document.text), document)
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
    examples = []
    for group, text in chosen:
        example = text_change(before, after, _excerpt(before, after, text))
        examples.append(
            _located(example, documents[group, text], corpus) if group is not None else example
        )
    return tuple(tallies), tuple(examples)


def first_texts(after: Tokenizer, corpus: Corpus) -> tuple[TextChange, ...]:
    """How a new tokenizer cuts the start of a document from each of a few groups."""
    firsts: dict[str, Document] = {}
    for document in sample(corpus):
        if document.text.strip():
            firsts.setdefault(document.group, document)
        if len(firsts) == _EXAMPLES // 2:
            break
    return tuple(
        _located(text_change(None, after, _window(document.text, 0)), document, corpus)
        for document in firsts.values()
    )


def sample(corpus: Corpus) -> Iterator[Document]:
    """The start of the first documents of each group."""
    taken: Counter[str] = Counter()
    characters = 0
    for document in corpus:
        if taken[document.group] < (_DOCUMENTS_A_GROUP if characters < _CHARACTERS else 30):
            taken[document.group] += 1
            text = document.text[:_CHARACTERS_A_DOCUMENT]
            characters += len(text)
            yield document._replace(text=text)


def _located(example: TextChange, document: Document, corpus: Corpus) -> TextChange:
    line = document.line if document.file else None
    return replace(example, group=document.group, line=line, quotable=bool(corpus.credit))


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


def text_change(before: Tokenizer | None, after: Tokenizer, text: str) -> TextChange:
    """For a text of toklab's own."""
    cut_before = _cut(before, text) if before else None
    return TextChange(text, None, cut_before, _cut(after, text), quotable=True)


def _cut(tok: Tokenizer, text: str) -> Cut:
    tokens = tok.tokenize(text)
    pieces: list[tuple[str, Kind]] = []
    shown_up_to = 0
    for token in tokens:
        if token.kind is Kind.PARTIAL:
            shown = text[max(token.start, shown_up_to) : token.end]
        elif token.kind is Kind.UNKNOWN:
            shown = text[token.start : token.end]
        else:
            shown = token.bytes.decode(errors="backslashreplace")
        pieces.append((shown, token.kind))
        shown_up_to = max(shown_up_to, token.end)
    ids = tuple(token.id for token in tokens)
    return Cut(ids, tok.decode(ids), tuple(pieces))
