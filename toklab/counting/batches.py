"""Documents in batches, each sorted by group."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np
import xxhash

from toklab.core.tokens import well_formed
from toklab.corpus import Document
from toklab.counting.job import Tuning
from toklab.metrics.arrays import offsets_of

# A fault that is common shows at once, so later batches are checked less.
_FIRST_BATCHES, _CHECKED_AT_FIRST, _CHECKED_LATER = 8, 2_000, 750  # characters of a batch
# Large batches are counted faster, and small ones spare a short corpus the memory.
_BATCHES_OF_A_SIZE, _MOST_GROWTH = 6, 3
_CHECKED_DOCUMENTS = 16
_LONGEST_EXCERPT = 500


@dataclass
class Batch:
    """Many documents, or one that is `huge`: longer than a first batch should be."""

    number: int
    groups: dict[str, range]  # each group's place in `strings`, in order of first appearance
    strings: list[str]
    places: list[tuple[str, int]]  # each document's file and line
    hashes: np.ndarray
    size: int  # in UTF-8 bytes
    huge: bool

    @cached_property
    def excerpts(self) -> list[str]:
        """The samples on which the fast path is spot-checked, chosen by the documents' hashes."""
        chosen = []
        budget = _CHECKED_AT_FIRST if self.number < _FIRST_BATCHES else _CHECKED_LATER
        for index in np.argsort(self.hashes)[:_CHECKED_DOCUMENTS].tolist():
            text, length = self.strings[index], min(budget, _LONGEST_EXCERPT)
            start = int(self.hashes[index]) % max(1, len(text) - length)
            chosen.append(text[start : start + length])
            budget -= len(chosen[-1])
            if not budget:
                break
        return chosen


def batches(documents: Iterable[Document], tuning: Tuning) -> Iterator[Batch]:
    held: dict[str, list[Document]] = {}
    characters = count = number = 0
    room = tuning.batch_characters
    for document in documents:
        length = len(document.text)
        is_huge = length > tuning.batch_characters
        if held and (is_huge or characters + length > room or count == tuning.batch_documents):
            yield _batch(number, held, tuning)
            held, characters, count, number = {}, 0, 0, number + 1
            room = tuning.batch_characters * min(1 + number // _BATCHES_OF_A_SIZE, _MOST_GROWTH)
        held.setdefault(document.group, []).append(document)
        characters += room + 1 if is_huge else length  # nothing joins a huge one
        count += 1
    if held:
        yield _batch(number, held, tuning)


def _batch(number: int, held: dict[str, list[Document]], tuning: Tuning) -> Batch:
    names = sorted(held)
    documents = [document for name in names for document in held[name]]
    strings = [document.text for document in documents]
    try:
        encoded = list(map(str.encode, strings))
    except UnicodeEncodeError:
        strings = list(map(well_formed, strings))
        encoded = list(map(str.encode, strings))
    offsets = offsets_of([len(held[name]) for name in names]).tolist()
    rows = dict(zip(names, map(range, offsets, offsets[1:]), strict=False))
    return Batch(
        number=number,
        groups={name: rows[name] for name in held},
        strings=strings,
        places=list(map(attrgetter("file", "line"), documents)),
        hashes=np.fromiter(map(xxhash.xxh3_64_intdigest, encoded), np.uint64, len(strings)),
        size=sum(map(len, encoded)),
        huge=len(strings[0]) > tuning.batch_characters,
    )
