"""What a counter reads: many texts as one array of code points, and their tokens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from toklab.metrics.arrays import is_visible, offsets_of, points_of, sums, text_of
from toklab.metrics.words import Words, icu_words, whitespace_words

if TYPE_CHECKING:
    from toklab.tokenizer.engine import Engine


@dataclass(eq=False)
class Texts:
    """Documents, or pieces of documents, laid end to end."""

    points: np.ndarray
    offsets: np.ndarray  # where each text starts in `points`, and where the last one ends
    continues: np.ndarray  # for each text, whether it is a later piece of its document
    word_rule: str = "icu"

    @classmethod
    def of(
        cls, strings: Sequence[str], continues: Sequence[bool] = (), word_rule: str = "icu"
    ) -> Self:
        flags = np.zeros(len(strings), bool)
        flags[: len(continues)] = continues
        lengths = np.fromiter(map(len, strings), np.int64, len(strings))
        return cls(points_of("".join(strings)), offsets_of(lengths), flags, word_rule)

    def __len__(self) -> int:
        return len(self.continues)

    @cached_property
    def joined(self) -> str:
        return text_of(self.points)

    def owners(self, places: np.ndarray) -> np.ndarray:
        """The index of the text that holds each of some positions in `points`."""
        return np.searchsorted(self.offsets, places, side="right") - 1

    @cached_property
    def words(self) -> Words:
        if self.word_rule == "icu":
            return self._icu_words()
        return whitespace_words(self.points, self.offsets)

    def _icu_words(self) -> Words:
        return icu_words(self.points, self.offsets)

    def count_up_to(self, places: np.ndarray, chosen: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """For each limit, how many of the `chosen` places in `points` lie at or before it."""
        return np.searchsorted(np.sort(places[chosen]), limits, side="right")

    @cached_property
    def whitespace(self) -> np.ndarray:
        """How many characters of each text are whitespace."""
        return sums(~is_visible(self.points), self.offsets)

    def strings(self, chosen: np.ndarray) -> list[str]:
        starts, ends = self.offsets[chosen].tolist(), self.offsets[chosen + 1].tolist()
        return list(map(self.joined.__getitem__, map(slice, starts, ends)))

    def between(self, first: int, last: int) -> Self:
        offsets = self.offsets[first : last + 1]
        return replace(
            self,
            points=self.points[offsets[0] : offsets[-1]],
            offsets=offsets - offsets[0],
            continues=self.continues[first:last],
        )

    def slices(self, size: int) -> list[Self]:
        """The texts in runs of about `size` code points."""
        cuts = np.searchsorted(self.offsets, np.arange(size, self.offsets[-1], size))
        return [self.between(*ends) for ends in pairwise(sorted({0, len(self), *cuts.tolist()}))]


@dataclass(eq=False)
class Tokenized:
    """The tokens of some texts. Spans are positions in `texts.points`.

    Only what some counter `reads` is sure to be filled in.
    """

    texts: Texts
    engine: "Engine"
    # reads="ids"
    ids: np.ndarray
    offsets: np.ndarray  # where each text's tokens start in `ids`, and where the last ones end
    # reads="spans"
    starts: np.ndarray
    ends: np.ndarray
    dropped: np.ndarray  # rows of start and end: characters that the vocabulary has no token for
    # reads="decoding"
    altered: np.ndarray  # for each text, whether its ids decode to something else
    _shared: dict[Any, Any] = field(default_factory=dict)

    def shared(self, derive: Callable[["Tokenized"], Any]) -> Any:
        """`derive(self)`, computed once for all the counters that ask for it."""
        if derive not in self._shared:
            self._shared[derive] = derive(self)
        return self._shared[derive]
