"""Count the pre-tokens of much text on the kernels, several times faster than `tokenizers` does."""

import json
import secrets
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from toklab.counting.compiled import native, splitters
from toklab.counting.compiled.expressions import Unsupported
from toklab.counting.compiled.kernels.learning import tag_words
from toklab.counting.compiled.kernels.pieces import number_pieces
from toklab.counting.compiled.symbols import Stage, Symbols
from toklab.metrics.arrays import text_of
from toklab.metrics.texts import Texts
from toklab.tokenizer.formats.huggingface.spellings import steps


def stages_of(pre_tokenizer: Any) -> list[Stage] | None:
    """The kernels' counterpart of a `tokenizers` pre-tokenizer, or None if there is none."""
    try:
        found = list(steps(json.loads(pre_tokenizer.__getstate__()))) if pre_tokenizer else []
        if any(s.get("add_prefix_space") or s.get("prepend_scheme") == "first" for s in found):
            return None
        stages = [stage for step in found for stage in splitters.stages_of(step)]
    except Unsupported:
        return None
    native.prepare("learning")
    return stages if stages and native.available() and native.available("learning") else None


def split(texts: Sequence[str], stages: list[Stage]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The code points of all the words, where each starts, and the texts left to the library."""
    joined = Texts.of(texts)
    symbols = Symbols.of(joined)
    symbols.start_texts(joined.offsets)
    for stage in stages:
        stage(symbols)
    if symbols.refused.any():
        symbols.take(np.flatnonzero(~symbols.refused[joined.owners(symbols.origins)]))
    refused = [texts[number] for number in np.flatnonzero(symbols.refused).tolist()]
    return symbols.values, symbols.words(), refused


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

    def add(self, points: np.ndarray, starts: np.ndarray, counts: np.ndarray | int = 1) -> None:
        used = self._offsets[self._size]
        if used + len(points) >= len(self._points):
            self._points = _with_room(self._points[:used], 2 * (used + len(points)) + 1)
        if 2 * (self._size + len(starts)) > len(self._slots):
            self._grow(2 * (self._size + len(starts)))
        np.add.at(self._counts, self._numbers(points, starts.astype(np.int32)), counts)

    def counts(self) -> CountedWords:
        offsets = self._offsets[: self._size + 1].copy()
        return CountedWords(self._points[: offsets[-1]], offsets, self._counts[: self._size])

    def _grow(self, least: int) -> None:
        """The words are added again in order, and so keep their numbers."""
        starts = self._offsets[: self._size + 1].astype(np.int32)
        slots = 1 << least.bit_length()
        self._slots, self._offsets = np.zeros((2, slots), np.int64)
        self._continues = np.empty(slots, bool)
        self._counts = _with_room(self._counts[: self._size], slots)
        self._size = 0
        self._numbers(self._points, starts)

    def _numbers(self, points: np.ndarray, starts: np.ndarray) -> np.ndarray:
        words = len(starts) - 1
        tags, numbers = np.empty((2, words), np.int32)
        native.run(tag_words, points, starts, words, self._salt, tags)
        self._size = native.run(
            number_pieces,
            *(points, starts, tags, words, self._slots, len(self._slots) - 1),
            *(self._points, self._offsets, self._continues, self._size),
            numbers,
        )
        return numbers


def _with_room(values: np.ndarray, size: int) -> np.ndarray:
    """Followed by zeros, which take no memory until they are written."""
    longer = np.zeros(size, values.dtype)
    longer[: len(values)] = values
    return longer
