"""Cut texts at their split points, and number the distinct pieces."""

import secrets
import string

import numpy as np

from toklab.counting.compiled.kernels import pieces as kernels
from toklab.counting.compiled.native import run
from toklab.counting.compiled.texts import CompiledTexts
from toklab.counting.job import Tuning
from toklab.metrics.arrays import CODE_POINTS, points_of
from toklab.metrics.texts import Texts
from toklab.tokenizer.splitting.split_points import LINE_START, SPACES, SplitPoints, solid


def _classes(found: SplitPoints) -> np.ndarray:
    """The rule of `found` for the kernel. Cutting Chinese at its stops would gain nothing here."""
    classes = np.zeros(CODE_POINTS, np.int8)
    classes[points_of("".join(solid()))] = kernels.SOLID
    classes[points_of(string.ascii_letters + string.digits)] |= kernels.ALPHANUMERIC
    classes[points_of("".join(found.fragile))] = 0
    classes[points_of("".join(filter(str.isascii, found.stops)))] |= kernels.STOP
    classes[points_of(".,:;")] |= kernels.MID_WORD
    classes[points_of(found.spaces)] = kernels.SPACE
    classes[points_of(SPACES)] |= kernels.BLANK
    classes[points_of(found.openers if found.in_blanks else "")] |= kernels.OPENER
    return classes


class PieceNumbers:
    """A hash table of pieces. It starts afresh when it is full, which keeps memory flat."""

    def __init__(self, found: SplitPoints, tuning: Tuning) -> None:
        self._classes, self._tuning = _classes(found), tuning
        self._at_lines = LINE_START in found.in_blanks
        self._salt = secrets.randbits(62)
        self._clear(pieces=0, characters=0)

    def __len__(self) -> int:
        return self._count

    def _clear(self, pieces: int, characters: int) -> None:
        """Leave room for at least so many more, even when the table is nearly full."""
        size = 1 << (self._tuning.cached_pieces + pieces).bit_length()
        self._slots, self._offsets = np.zeros((2, size), np.int64)
        self._points = np.empty(2 * (self._tuning.cached_characters + characters), np.int32)
        self._continues = np.empty(size, bool)
        self._count = 0

    def _has_room(self, pieces: int, characters: int) -> bool:
        used = self._offsets[self._count]
        if self._count > self._tuning.cached_pieces or used > self._tuning.cached_characters:
            return False
        return self._count + pieces < len(self._slots) and used + characters < len(self._points)

    def add(self, texts: Texts) -> tuple[np.ndarray, np.ndarray, Texts]:
        """The number of each piece in order, where each text starts among them, and the new ones.

        Every text has at least one piece.
        """
        offsets, tags, firsts = self._cut(texts)
        if not self._has_room(len(tags), len(texts.points)):
            self._clear(len(tags), len(texts.points))
        known, used = self._count, self._offsets[self._count]
        numbers = np.empty(len(tags), np.int32)
        self._count = run(
            kernels.number_pieces,
            *(texts.points, offsets, tags, len(tags), self._slots, len(self._slots) - 1),
            *(self._points, self._offsets, self._continues, known),
            numbers,
        )
        new = CompiledTexts(
            points=self._points[used : self._offsets[self._count]],
            offsets=self._offsets[known : self._count + 1] - used,
            continues=self._continues[known : self._count],
            word_rule=texts.word_rule,
        )
        return numbers, firsts, new

    def _cut(self, texts: Texts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where the pieces start, their tags, and each text's first piece."""
        starts, tags = np.empty((2, len(texts.points) + len(texts) + 1), np.int32)
        firsts = np.zeros(len(texts) + 1, np.int64)
        inputs = (texts.points, texts.offsets, texts.continues, len(texts))
        rule = (self._classes, self._at_lines)
        count = run(kernels.cut_pieces, *inputs, *rule, self._salt, starts, tags, firsts)
        return starts[: count + 1], tags[:count], firsts
