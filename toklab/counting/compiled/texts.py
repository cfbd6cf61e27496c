"""Texts whose slowest questions the kernels answer."""

from dataclasses import fields
from typing import Self

import numpy as np

from toklab.counting.compiled.kernels.words import count_up_to
from toklab.counting.compiled.native import run
from toklab.counting.compiled.words import icu_words
from toklab.metrics.texts import Texts
from toklab.metrics.words import Words


class CompiledTexts(Texts):
    @classmethod
    def like(cls, texts: Texts) -> Self:
        return cls(*(getattr(texts, field.name) for field in fields(texts)))

    def _icu_words(self) -> Words:
        return icu_words(self.points, self.offsets)

    def count_up_to(self, places: np.ndarray, chosen: np.ndarray, limits: np.ndarray) -> np.ndarray:
        counts, seen = np.empty(len(limits), np.int32), np.zeros(len(self.points) + 1, np.int32)
        run(count_up_to, places, chosen, len(places), limits, len(limits), seen, len(seen), counts)
        return counts
