"""Count the pre-tokens of much text on the kernels, several times faster than `tokenizers` does."""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from toklab.core.errors import ToklabError
from toklab.counting.compiled import native, splitters
from toklab.counting.compiled.expressions import Unsupported
from toklab.counting.compiled.kernels.learning import tag_words
from toklab.counting.compiled.kernels.pieces import number_pieces
from toklab.counting.compiled.symbols import Stage, Symbols
from toklab.metrics.arrays import text_of
from toklab.metrics.texts import Texts
from toklab.tokenizer.formats.huggingface.spellings import steps


def check_places(places: int, most: int) -> None:
    """A learner numbers the places of the distinct words' symbols in 32 bits."""
    if places > most:
        raise ToklabError("The distinct words of this text are too many. Train on a sample.")


class Splitter(NamedTuple):
    """The kernels' counterpart of a `tokenizers` pre-tokenizer."""

    cutting: list[Stage]
    spelling: list[Stage]  # these cut nothing, so they wait until each word is there only once

    def split(self, texts: Sequence[str]) -> tuple[Symbols, list[str]]:
        """The words of all the texts, not yet spelt, and the texts left to the library."""
        joined = Texts.of(texts)
        symbols = _staged(joined, self.cutting)
        if symbols.refused.any():
            symbols.take(np.flatnonzero(~symbols.refused[joined.owners(symbols.origins)]))
        return symbols, [texts[number] for number in np.flatnonzero(symbols.refused).tolist()]

    def finish(self, table: "WordTable", by_library: Mapping[str, int]) -> "CountedWords":
        """The table's words as the model reads them, together with those of the refused texts."""
        words = table.counts()
        spelt = _staged(words.texts, self.spelling)
        if not by_library:
            return CountedWords(spelt.values, spelt.words(), words.counts)
        both, rest = WordTable(), CountedWords.of(by_library)
        both.add(spelt, words.counts)
        both.add(_staged(rest.texts, []), rest.counts)
        return both.counts()


def splitter_of(pre_tokenizer: Any) -> Splitter | None:
    """None if the kernels have no counterpart, or cannot run."""
    try:
        found = list(steps(json.loads(pre_tokenizer.__getstate__()))) if pre_tokenizer else []
        if any(s.get("add_prefix_space") or s.get("prepend_scheme") == "first" for s in found):
            return None
        stages = [stage for step in found for stage in splitters.stages_of(step)]
    except Unsupported:
        return None
    native.prepare("learning")
    if not (stages and native.available() and native.available("learning")):
        return None
    cutting = len(stages) - (found[-1]["type"] == "ByteLevel")
    return Splitter(stages[:cutting], stages[cutting:])


def _staged(texts: Texts, stages: Sequence[Stage]) -> Symbols:
    symbols = Symbols.of(texts)
    symbols.start_texts(texts.offsets)
    for stage in stages:
        stage(symbols)
    return symbols


class CountedWords(Mapping[str, int]):
    """Words end to end, with their counts. BPE reads the arrays, and never needs the strings."""

    def __init__(self, points: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
        self.points, self.offsets, self.counts = points, offsets, counts

    @classmethod
    def of(cls, counts: Mapping[str, int]) -> "CountedWords":
        if isinstance(counts, cls):
            return counts
        words = Texts.of(list(counts))
        return cls(words.points, words.offsets, np.fromiter(counts.values(), np.int64))

    @property
    def texts(self) -> Texts:
        return Texts(self.points, self.offsets, np.zeros(len(self), bool))

    def __len__(self) -> int:
        return len(self.counts)

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_word)

    def __getitem__(self, word: str) -> int:
        return self._by_word[word]

    @cached_property
    def _by_word(self) -> dict[str, int]:
        text, offsets = text_of(self.points), self.offsets.tolist()
        words = map(text.__getitem__, map(slice, offsets, offsets[1:]))
        return dict(zip(words, self.counts.tolist(), strict=True))


class WordTable:
    """A hash table of words with their counts, which grows as needed."""

    def __init__(self) -> None:
        self._salt = secrets.randbits(62)
        self._points = np.empty(1, np.int32)
        self._counts = np.zeros(0, np.int64)
        self._slots = self._offsets = np.zeros(1, np.int64)
        self._continues = np.empty(1, bool)  # a flag of pieces, which words do not need
        self._size = 0

    def add(self, words: Symbols, counts: np.ndarray | int = 1) -> None:
        used, more = self._offsets[self._size], int(np.count_nonzero(words.starts))
        if used + len(words.values) >= len(self._points):
            self._points = _with_room(self._points[:used], 2 * (used + len(words.values)) + 1)
        if 2 * (self._size + more) > len(self._slots):
            self._grow(2 * (self._size + more))
        np.add.at(self._counts, self._numbers(words), counts)

    def counts(self) -> CountedWords:
        offsets = self._offsets[: self._size + 1].copy()
        return CountedWords(self._points[: offsets[-1]], offsets, self._counts[: self._size])

    def _grow(self, least: int) -> None:
        """The words are added again in order, and so keep their numbers."""
        words = _staged(self.counts().texts, [])
        slots = 1 << least.bit_length()
        self._slots, self._offsets = np.zeros((2, slots), np.int64)
        self._continues = np.empty(slots, bool)
        self._counts = _with_room(self._counts[: self._size], slots)
        self._size = 0
        self._numbers(words)

    def _numbers(self, words: Symbols) -> np.ndarray:
        points = words.values
        offsets, tags = np.empty((2, len(points) + 1), np.int32)
        count = native.run(tag_words, points, words.starts, len(points), self._salt, offsets, tags)
        numbers = np.empty(count, np.int32)
        self._size = native.run(
            number_pieces,
            *(points, offsets, tags, count, self._slots, len(self._slots) - 1),
            *(self._points, self._offsets, self._continues, self._size),
            numbers,
        )
        return numbers


def _with_room(values: np.ndarray, size: int) -> np.ndarray:
    """Followed by zeros, which take no memory until they are written."""
    longer = np.zeros(size, values.dtype)
    longer[: len(values)] = values
    return longer
