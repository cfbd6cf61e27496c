"""Many texts on their way to a model, as arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from toklab.counting.compiled.kernels.stages import find_texts
from toklab.counting.compiled.native import run
from toklab.metrics.texts import Texts

SPACE, MARK = ord(" "), ord("▁")
IN_WORDS = "\u202f\uff9e\uff9f"  # ICU makes words of these together with a space, or as one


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
        return np.append(np.flatnonzero(self.starts), len(self.starts))

    def insert(self, value: int, places: np.ndarray) -> None:
        """Put `value` at the front of the words that start at `places`."""
        self.starts[places] = False
        self.values = np.insert(self.values, places, value)
        self.origins = np.insert(self.origins, places, self.origins[places])
        self.starts = np.insert(self.starts, places, True)


Stage = Callable[[Symbols], None]


def replaced(values: np.ndarray, old: int, new: int) -> np.ndarray:
    return values + (values == old) * np.int32(new - old)  # several times faster than `np.where`
