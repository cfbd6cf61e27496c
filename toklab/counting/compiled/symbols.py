"""Many texts on their way to a model, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from toklab.counting.compiled.kernels.stages import find_texts, list_starts, look_up
from toklab.counting.compiled.native import run
from toklab.metrics.arrays import ByCharacter
from toklab.metrics.texts import Texts

IN_WORDS = "\u202f\uff9e\uff9f"  # ICU makes words of these together with a space, or as one


class Classes(ByCharacter):
    """Several times faster, since NumPy would first widen each code point to 64 bits."""

    def _look_up(self, points: np.ndarray) -> np.ndarray:
        classes = np.empty(len(points), np.int8)
        run(look_up, self._table, points, len(points), classes)
        return classes


@dataclass
class Symbols:
    """What the model will read: each symbol, its origin in `texts`, and whether a word starts."""

    texts: Texts
    refused: np.ndarray  # for each text, whether the reference is to encode it instead
    values: np.ndarray
    origins: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, texts: Texts) -> Self:
        size = len(texts.points)
        origins = np.arange(size, dtype=np.int32)
        return cls(texts, np.zeros(len(texts), bool), texts.points, origins, np.zeros(size, bool))

    def take(self, places: np.ndarray) -> None:
        self.values, self.origins = self.values.take(places), self.origins.take(places)
        self.starts = self.starts.take(places)

    def refuse(self, places: np.ndarray) -> None:
        """Leave the texts that hold these symbols to the reference."""
        self.refused[self.texts.owners(self.origins[places])] = True

    def refuse_any(self, characters: str) -> None:
        for character in characters:
            if (found := self.values == ord(character)).any():
                self.refuse(found)

    def offsets(self) -> np.ndarray:
        """Where each text's symbols start."""
        texts, firsts = self.texts, np.empty(len(self.texts) + 1, np.int64)
        run(find_texts, self.origins, len(self.origins), texts.offsets, len(texts), firsts)
        return firsts

    def start_texts(self, offsets: np.ndarray) -> None:
        """Make each text one word."""
        starts = np.zeros(len(self.values) + 1, bool)
        starts[offsets] = True
        self.starts = starts[:-1]

    def words(self) -> np.ndarray:
        words = np.empty(len(self.starts) + 1, np.int64)
        return words[: run(list_starts, self.starts, len(self.starts), words) + 1]

    def rewrite(self, kernel: Callable[..., int], *options: Any, growth: int = 1) -> None:
        """Put the symbols through a kernel that writes at most `growth` for each."""
        count = len(self.values)
        values, origins = np.empty((2, growth * count), np.int32)
        starts = np.empty(growth * count, bool)
        inputs = (self.values, self.origins, self.starts, count)
        size = run(kernel, *inputs, *options, values, origins, starts)
        self.values, self.origins, self.starts = values[:size], origins[:size], starts[:size]


Stage = Callable[[Symbols], None]
