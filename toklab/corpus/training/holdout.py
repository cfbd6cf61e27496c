"""Text that a tokenizer has not learnt from, to measure it on."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from toklab.core.messages import Option
from toklab.core.progress import Advance
from toklab.corpus import Corpus, Document, read_corpus, replayable, start, subset
from toklab.corpus.training.arguments import corpus_to_learn
from toklab.corpus.training.passages import TooLittleText

SHARE = 0.1
_MOST_CHARACTERS = 1_000_000
_LONGEST_DOCUMENT = 100_000
_OTHER = "UDHR "


class _Candidate(NamedTuple):
    """A document that may be held out. Those of the highest priority are."""

    priority: int  # from a hash, which translations share
    number: int  # in the corpus
    key: int
    group: str
    text: str


class Split(NamedTuple):
    """What to learn from, what to measure on, and the latter in words."""

    train: Corpus
    test: Corpus
    description: str
    credit: str = ""  # for bundled text that has joined the user's own in `test`


@contextmanager
def rereadable(corpus: Any, held_out: Any) -> Iterator[tuple[Corpus, Corpus | None]]:
    """The corpus and the held-out text, each fit for several passes."""
    other = nullcontext() if held_out is None else replayable(read_corpus(held_out))
    with replayable(corpus_to_learn(corpus)) as source, other as given:
        yield source, given


def hold_out(corpus: Corpus, given: Corpus | None, advance: Advance) -> Split:
    """The `given` text without what `corpus` holds, or else a part of `corpus` set aside.

    Both must bear reading more than once.
    """
    return set_aside(corpus, advance) if given is None else _unseen(corpus, given, advance)


def set_aside(corpus: Corpus, advance: Advance, most_characters: int = _MOST_CHARACTERS) -> Split:
    """A tenth of the text, up to `most_characters`, chosen by hash.

    Copies of a held-out document leave the training too, and so do its translations.
    """
    candidates, documents, characters = _candidates(corpus, advance, most_characters)
    chosen = _first_tenth(candidates, characters)
    if len(chosen) == len(candidates) and characters <= most_characters:
        # Leave something to learn from.
        chosen = [each for each in chosen if each.priority != candidates[-1].priority]
    if not chosen:
        raise TooLittleText(
            f"Nothing can be held out of {corpus.name}, which has fewer than two different "
            "documents. Give other text to measure on with ",
            Option("held_out"),
            ". Or cut the corpus into lines with ",
            Option("unit"),
            ".",
        )
    groups = defaultdict(list)
    for each in sorted(chosen, key=lambda each: each.number):
        groups[each.group].append(each.text)
    test = replace(read_corpus(groups), name=f"{corpus.name}, held out", credit=corpus.credit)
    positions = frozenset(-each.priority for each in chosen if corpus.parallel)
    train = _without(corpus, frozenset(each.key for each in chosen), positions)
    return Split(train, test, f"{len(chosen):,} of the {documents:,} documents of {corpus.name}")


def with_other_languages(split: Split, corpus: Corpus, others: Corpus, advance: Advance) -> Split:
    """`others`, a part of the UDHR, joins the held-out text to show what other languages pay."""
    try:
        others = _unseen(corpus, others, advance).test
    except TooLittleText:  # the corpus holds all of it
        return split
    groups = defaultdict(list)
    for document in split.test:
        groups[document.group].append(document.text)
    for document in others:
        groups[_OTHER + document.group].append(document.text)
    test = replace(read_corpus(groups), name=split.test.name, credit=split.test.credit)
    return Split(split.train, test, f"{split.description}, and the {others.name}", others.credit)


def is_other_language(group: str) -> bool:
    """Whether `with_other_languages` brought this group."""
    return group.startswith(_OTHER)


def _candidates(
    corpus: Corpus, advance: Advance, most_characters: int
) -> tuple[list[_Candidate], int, int]:
    """The distinct documents of the highest priority, and the corpus's documents and characters."""
    heap: list[_Candidate] = []
    keys: set[int] = set()
    held = characters = documents = 0
    for documents, document in enumerate(_read(corpus, advance), 1):
        characters += len(document.text)
        key = _key(document.text)
        text = document.text[:_LONGEST_DOCUMENT]
        if key in keys or not text.strip():
            continue
        rank = _key(str(document.position)) if corpus.parallel else key
        heapq.heappush(heap, _Candidate(-rank, documents, key, document.group, text))
        keys.add(key)
        held += len(text)
        while held > most_characters:
            dropped = heapq.heappop(heap)
            keys.remove(dropped.key)
            held -= len(dropped.text)
    return sorted(heap, reverse=True), documents, characters


def _first_tenth(candidates: list[_Candidate], characters: int) -> list[_Candidate]:
    """Translations have one priority, and are taken together."""
    chosen: list[_Candidate] = []
    held = 0
    for candidate in candidates:
        if held >= SHARE * characters and candidate.priority != chosen[-1].priority:
            break
        chosen.append(candidate)
        held += len(candidate.text)
    return chosen


def _unseen(corpus: Corpus, given: Corpus, advance: Advance) -> Split:
    """A document counts as seen if each of its lines is somewhere in the training text."""
    lines = [(_key(document.text), _line_keys(document)) for document in given]
    fresh = set().union(*(keys for _, keys in lines))
    for document in _read(corpus, advance):
        fresh -= _line_keys(document)
    seen = [key for key, keys in lines if keys and fresh.isdisjoint(keys)]
    if not fresh:
        raise TooLittleText(
            f"All the text of {given.name} is in the training corpus {corpus.name}, so none of it "
            "is held out. Give other text to measure on, or none to set a part aside."
        )
    if not seen:
        return Split(corpus, given, given.name)
    description = f"{given.name}, without the {len(seen):,} of its documents that were learnt from"
    return Split(corpus, _without(given, frozenset(seen)), description)


def _without(
    corpus: Corpus, texts: frozenset[int], positions: frozenset[int] = frozenset()
) -> Corpus:
    """The corpus without the documents whose text, or position, has one of these keys."""

    def keep(document: Document) -> bool:
        if positions and _key(str(document.position)) in positions:
            return False
        return _key(document.text) not in texts

    return subset(corpus, keep)


def _read(corpus: Corpus, advance: Advance) -> Iterator[Document]:
    reading = start(corpus)
    for number, document in enumerate(reading):
        if not number % 256:
            advance(reading.done, reading.total)
        yield document


def _key(text: str) -> int:
    return xxh3_64_intdigest(text.strip().encode())


def _line_keys(document: Document) -> set[int]:
    return {_key(line) for line in document.text.splitlines() if line.strip()}
