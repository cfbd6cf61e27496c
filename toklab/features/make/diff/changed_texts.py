"""Which texts two tokenizers encode or decode differently."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest

from toklab.core.results import QUOTED
from toklab.core.tokens import Kind
from toklab.corpus import Corpus, Document
from toklab.features.make.diff.tokens import is_start_of
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.probes import PROBES
from toklab.tokenizer.tokenizer import Tokenizer

_DOCUMENTS_A_GROUP = 2_000
_CHARACTERS_A_DOCUMENT = 5_000
_CHARACTERS = 2_000_000
_EXAMPLES = 6
_LEAD, _EXCERPT = 20, 70

_ByGroup = Mapping[str | None, list[str]]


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
    uses = [f"two {word}s" for word in words[:50]] + [f"one{marker}two" for marker in markers[:1]]
    groups: dict[str | None, list[str]] = {None: [*uses, *PROBES]}
    documents: dict[tuple[str | None, str], Document] = {}
    for document in sample(corpus):
        groups.setdefault(document.group, []).append(document.text)
        documents.setdefault((document.group, document.text), document)

    every_text = list(dict.fromkeys(chain.from_iterable(groups.values())))
    other_ids, other_text = _differing(engine_of(before), engine_of(after), every_text)
    encoded = {group: [t for t in texts if t in other_ids] for group, texts in groups.items()}
    decoded = {group: [t for t in texts if t in other_text] for group, texts in groups.items()}
    tallies = (Tally(g, len(groups[g]), len(encoded[g]), len(decoded[g])) for g in groups)

    examples = []
    for group, text in _most_telling(encoded, decoded, tests_first=bool(uses)):
        example = text_change(before, after, _excerpt(before, after, text))
        if group is not None:
            example = _located(example, documents[group, text], corpus)
        examples.append(example)
    return tuple(tallies), tuple(examples)


def _differing(old: Engine, new: Engine, texts: list[str]) -> tuple[set[str], set[str]]:
    """The texts that get other ids, and those that decode to other text."""
    if old.fingerprint == new.fingerprint:
        return set(), set()
    rows = list(zip(texts, old.encode_batch(texts), new.encode_batch(texts), strict=True))
    changed = [row for row in rows if row[1] != row[2]]
    if is_start_of(old, new) and _decoder(old) == _decoder(new):  # the same ids decode alike
        rows = changed
    before = old.decode_batch(ids for _, ids, _ in rows)
    after = new.decode_batch(ids for _, _, ids in rows)
    reread = {row[0] for row, a, b in zip(rows, before, after, strict=True) if a != b}
    return {text for text, _, _ in changed}, reread


def _decoder(engine: Engine) -> object:
    return getattr(engine, "stages", {}).get("decoder")


def _most_telling(
    encoded: _ByGroup, decoded: _ByGroup, tests_first: bool
) -> list[tuple[str | None, str]]:
    """Texts that decode differently, and then one from each group in turn."""
    worst = [
        (group, text) for group, texts in decoded.items() for text in texts[: 1 if group else 2]
    ]
    tests, *others = ([(group, text) for text in texts[:3]] for group, texts in encoded.items())
    order = [tests, *others] if tests_first else [*others, tests]
    in_turn = (pair for pairs in zip_longest(*order) for pair in pairs if pair)
    return list(dict.fromkeys([*worst[: _EXAMPLES // 2], *in_turn]))[:_EXAMPLES]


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
