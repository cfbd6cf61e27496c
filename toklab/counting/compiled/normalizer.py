"""A `tokenizers` normalizer over arrays.

What it does to a character is never assumed: the library's own normalizer is asked, once for each
character that occurs. A piece in which context may matter is checked, and refused if it does.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from toklab.counting.compiled.kernels.stages import LONGEST_IMAGE, replace_characters
from toklab.counting.compiled.native import run
from toklab.counting.compiled.symbols import IN_WORDS, Classes, Symbols
from toklab.metrics.arrays import CODE_POINTS, points_of
from toklab.metrics.texts import Texts
from toklab.tokenizer.splitting.split_points import Step, combines

_BY_CHARACTER = {"NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "BertNormalizer", "Nmt"}
_UNSURE = LONGEST_IMAGE + 1
_COMBINES = Classes(lambda characters: map(combines, characters))


def _maps_characters(step: Step) -> bool:
    """Whether a step treats a character that does not combine in the same way everywhere."""
    if step["type"] == "Replace":
        return len(step["pattern"].get("String", "")) == 1
    return step["type"] in (*_BY_CHARACTER, "Precompiled", "Prepend")


class Normalizer:
    def __init__(self, normalizer: Any, steps: Sequence[Step], anchor: str) -> None:
        self._normalize, self._anchor = normalizer.normalize_str, anchor
        self._anchor_length = len(self._normalize(anchor))
        self._digit_length = len(self._normalize("0"))
        self._checks_every_piece = not all(map(_maps_characters, steps))
        # Whether a character that is deleted leaves the offsets of the others as they were.
        self._drops_cleanly = all(step["type"] in (*_BY_CHARACTER, "Replace") for step in steps)
        self._images = np.zeros((CODE_POINTS, LONGEST_IMAGE), np.int32)
        self._image_lengths = Classes(lambda characters: map(self._learn, characters))

    def _learn(self, character: str) -> int:
        """Store what a character becomes, and give its length, or _UNSURE."""
        image = self._normalize(f"0{character}0")[self._digit_length : -1]
        if len(image) > LONGEST_IMAGE or not (image or self._drops_cleanly):
            return _UNSURE
        # Words may hold these, and the library's offsets around them follow no simple rule.
        splits = any(c.isspace() or c == "▁" for c in image) and image != f" {character} "
        if character in IN_WORDS or (splits and not character.isspace()):
            return _UNSURE
        self._images[ord(character), : len(image)] = points_of(image)
        return len(image)

    def __call__(self, symbols: Symbols) -> np.ndarray:
        """Normalize `symbols`, and give where each text's symbols now start."""
        points = symbols.values
        lengths = self._image_lengths(points)
        unsure = np.flatnonzero(lengths == _UNSURE)
        symbols.refuse(unsure)
        lengths[unsure] = 1
        values, origins = np.empty((2, LONGEST_IMAGE * len(points)), np.int32)
        size = run(replace_characters, points, len(points), lengths, self._images, values, origins)
        symbols.values, symbols.origins = values[:size], origins[:size]
        offsets = symbols.offsets()
        self._check_in_context(symbols, offsets)
        return offsets

    def _check_in_context(self, symbols: Symbols, offsets: np.ndarray) -> None:
        texts = symbols.texts
        checked = np.full(len(texts), self._checks_every_piece)
        checked[texts.owners(np.flatnonzero(_COMBINES(texts.points).view(bool)))] = True
        chosen = np.flatnonzero(checked & ~symbols.refused)
        if not len(chosen):
            return
        mapped = Texts(symbols.values, offsets, texts.continues).strings(chosen)
        normalize, anchor, skipped = self._normalize, self._anchor, self._anchor_length
        pieces = zip(texts.strings(chosen), texts.continues[chosen].tolist(), mapped, strict=True)
        symbols.refused[chosen] = [
            (normalize(anchor + piece)[skipped:] if continues else normalize(piece)) != image
            for piece, continues, image in pieces
        ]
