"""The characters of every token, as arrays, and which tokens a corpus's languages can use."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from toklab.features.measure.overlap.scripts import DIGITS, PARTIAL, SYMBOLS, WHITESPACE, scripts_of

_NO_SCRIPT = (DIGITS, SYMBOLS, WHITESPACE)
_LEAST_SHARE = 0.001  # of a corpus's letters; a script with fewer is a stray quotation
_OPEN_ALPHABET = 100  # a corpus with more characters of one script has not shown them all


class Letters:
    """Every array that a method takes or returns has an entry for each of `ids`."""

    def __init__(self, pieces: Mapping[int, bytes]) -> None:
        self.ids = np.fromiter(pieces, np.int64, len(pieces))
        self.pieces = list(pieces.values())
        texts = [piece.decode(errors="surrogateescape") for piece in self.pieces]
        self._lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        self._starts = np.cumsum(self._lengths) - self._lengths
        points = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.int32)
        present = np.bincount(points) > 0
        self._codes = (np.cumsum(present) - 1)[points]  # each character's place in the alphabet
        self._alphabet = list(map(chr, np.flatnonzero(present).tolist()))

    def count(self, test: Callable[[str], object]) -> np.ndarray:
        """How many of each token's characters pass the test."""
        passing = np.array([bool(test(character)) for character in self._alphabet], bool)
        running = np.concatenate([[0], np.cumsum(passing[self._codes])])
        return running[self._starts + self._lengths] - running[self._starts]

    def all(self, test: Callable[[str], object]) -> np.ndarray:
        return self.count(test) == self._lengths

    def characters(self, uses: np.ndarray) -> Counter[str]:
        """How often each whole character occurs, if the tokens occur so often."""
        counts = np.bincount(self._codes, np.repeat(uses, self._lengths), len(self._alphabet))
        pairs = zip(self._alphabet, counts.tolist(), strict=True)
        return Counter({c: int(n) for c, n in pairs if n and self.script[c] != PARTIAL})

    @cached_property
    def script(self) -> dict[str, str]:
        encoded = [character.encode(errors="surrogateescape") for character in self._alphabet]
        return dict(zip(self._alphabet, scripts_of(encoded), strict=True))

    @cached_property
    def is_partial(self) -> np.ndarray:
        """Whether it holds a part of a character."""
        return self.count(lambda character: self.script[character] == PARTIAL) > 0

    @cached_property
    def visible(self) -> np.ndarray:
        """How many of its characters are not whitespace."""
        return self._lengths - self.count(str.isspace)

    @property
    def is_single(self) -> np.ndarray:
        return self._lengths == 1

    @cached_property
    def sorts(self) -> np.ndarray:
        """A number for each token's script, case, length if it is short, and start of a word."""
        names = [*_NO_SCRIPT[::-1], *sorted(set(self.script.values()).difference(_NO_SCRIPT))]
        numbers = np.array([names.index(self.script[c]) for c in self._alphabet], np.int64)
        script = np.maximum.reduceat(np.append(numbers[self._codes], 0), self._starts)
        is_space = np.array([character == " " for character in self._alphabet], bool)
        starts_word = np.append(is_space[self._codes], False)[self._starts]
        lower, upper = self.count(str.islower) > 0, self.count(str.isupper) > 0
        flags = 8 * starts_word + 4 * self.all(str.isascii) + 2 * lower + upper
        return (16 * script + flags) * 6 + np.minimum(self.visible, 5)


def in_use(letters: Letters, seen: Counter[str]) -> Callable[[str], bool]:
    """A test for the characters that must never become unknown, given those of the corpus."""
    by_script: Counter[str] = Counter()
    for character, count in seen.items():
        if letters.script[character] not in _NO_SCRIPT:
            by_script[letters.script[character]] += count
    scripts = {
        name for name, count in by_script.items() if count >= _LEAST_SHARE * by_script.total()
    }
    scripts.update(_NO_SCRIPT)
    return lambda c: c.isascii() or c in seen or letters.script[c] in scripts


def spelt_like(letters: Letters, uses: np.ndarray) -> np.ndarray:
    """The tokens that more text in the corpus's languages can hold: those spelt in its letters."""
    seen = letters.characters(uses)
    distinct = Counter(letters.script[character] for character in seen)
    open_scripts = {name for name, count in distinct.items() if count > _OPEN_ALPHABET}
    if uses[letters.is_partial].any():
        open_scripts.add(PARTIAL)

    def can_occur(character: str) -> bool:
        script = letters.script[character]
        if script in _NO_SCRIPT and (character.isascii() or _is_punctuation(character)):
            return True
        return character in seen or character.swapcase() in seen or script in open_scripts

    return letters.all(can_occur)


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith(("P", "Sc"))
