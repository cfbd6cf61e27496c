"""Cut texts at their split points, and number the distinct pieces."""

import secrets
import string
from dataclasses import replace

import numpy as np

from toklab.counting.compiled.kernels import pieces as kernels
from toklab.counting.compiled.native import run
from toklab.counting.compiled.words import icu_words
from toklab.counting.job import Tuning
from toklab.metrics.arrays import CODE_POINTS, points_of
from toklab.metrics.texts import Texts
from toklab.tokenizer.splitting.split_points import SplitPoints, solid


def _classes(found: SplitPoints) -> np.ndarray:
    """The rule of `found` for the kernel. Cutting Chinese at its stops would gain nothing here."""
    classes = np.zeros(CODE_POINTS, np.int8)
    classes[points_of("".join(solid()))] = kernels.SOLID
    classes[points_of(string.ascii_letters + string.digits)] |= kernels.ALPHANUMERIC
    classes[points_of("".join(found.fragile))] = 0
    classes[points_of("".join(filter(str.isascii, found.stops)))] |= kernels.STOP
    classes[points_of(".,:;")] |= kernels.MID_WORD
    classes[points_of(found.spaces)] = kernels.SPACE
    return classes


class PieceNumbers:
    """A hash table of pieces. Clearing it when it is `full` is what keeps memory flat."""

    def __init__(self, found: SplitPoints, tuning: Tuning) -> None:
        self._classes, self._tuning = _classes(found), tuning
        # A table that is nearly full must still take a batch, with its excerpts or a last chunk.
        characters = tuning.batch_characters + tuning.chunk_characters + 10_000
        most = tuning.cached_pieces + characters // 2 + tuning.batch_documents
        self._size = 1 << most.bit_length()
        self.clear()

    def clear(self) -> None:
        self._slots = np.zeros(self._size, np.int64)
        room = self._tuning.cached_characters + 2 * self._tuning.batch_characters
        self._points = np.empty(room, np.int32)
        self._offsets = np.zeros(self._size, np.int64)
        self._continues = np.empty(self._size, bool)
        self._count = 0
        self._salt = secrets.randbits(62)

    @property
    def full(self) -> bool:
        tuning, characters = self._tuning, self._offsets[self._count]
        return self._count > tuning.cached_pieces or characters > tuning.cached_characters

    def add(self, texts: Texts) -> tuple[np.ndarray, np.ndarray, Texts]:
        """The number of each piece in order, where each text starts among them, and the new ones.

        Every text has at least one piece.
        """
        known, used = self._count, self._offsets[self._count]
        if used + len(texts.points) >= len(self._points):
            self._points = np.resize(self._points, used + len(texts.points) + 1)
        offsets, tags, firsts = self._cut(texts)
        numbers = np.empty(len(tags), np.int32)
        self._count = run(
            kernels.number_pieces,
            *(texts.points, offsets, tags, len(tags), self._slots, self._size - 1),
            *(self._points, self._offsets, self._continues, known),
            numbers,
        )
        new = replace(
            texts,
            points=self._points[used : self._offsets[self._count]],
            offsets=self._offsets[known : self._count + 1] - used,
            continues=self._continues[known : self._count],
            icu_words=icu_words,
        )
        return numbers, firsts, new

    def _cut(self, texts: Texts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where the pieces start, their tags, and each text's first piece."""
        starts, tags = np.empty((2, len(texts.points) + len(texts) + 1), np.int32)
        firsts = np.zeros(len(texts) + 1, np.int64)
        inputs = (texts.points, texts.offsets, texts.continues, len(texts))
        count = run(kernels.cut_pieces, *inputs, self._classes, self._salt, starts, tags, firsts)
        return starts[: count + 1], tags[:count], firsts


def sum_rows(table: np.ndarray, numbers: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """For each text, the sum of the rows of its pieces, which start at `firsts` in `numbers`."""
    texts, width = len(firsts) - 1, table.shape[1]
    sums = np.zeros((texts, width), np.int32)
    run(kernels.sum_rows, table, width, numbers, firsts, texts, sums)
    return sums
