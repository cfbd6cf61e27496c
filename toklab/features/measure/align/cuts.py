"""Where a tokenizer cuts a text, from spans alone, so that every family is measured alike."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from toklab.tokenizer.engine import Alignment, Engine
from toklab.tokenizer.splitting import chunks

# Some tokenizers treat the start of a text specially, so a word is encoded after another.
_CONTEXT = "x "
_BATCH = 1000  # words


@dataclass(frozen=True)
class Cuts:
    """The tokens of `text`. Which side of a cut takes the whitespace does not count.

    `starts` and `ends` are the spans without the whitespace around them, and leave out tokens that
    hold nothing else.
    """

    text: str
    starts: list[int]
    ends: list[int]
    spanned: set[int]  # the offsets that lie inside a token
    lost: int  # characters that are unknown or dropped, without whitespace

    def at(self, offset: int) -> bool:
        """Whether no token spans `offset`."""
        return offset not in self.spanned

    def within(self, start: int, end: int) -> list[int]:
        """The cuts between two offsets. A cut inside a character has no offset."""
        return [offset for offset in range(start + 1, end) if offset not in self.spanned]

    def count(self, start: int, end: int) -> int:
        """How many tokens touch `text[start:end]`."""
        return bisect_left(self.starts, end) - bisect_right(self.ends, start)

    def pieces(self, start: int, end: int) -> tuple[tuple[str, int], ...]:
        """`text[start:end]` as it is cut, each piece with the number of tokens that share it."""
        edges = [start, *self.within(start, end), end]
        return tuple((self.text[a:b], self.count(a, b)) for a, b in pairwise(edges))


class Cutter:
    """Cuts texts with one engine. Text that looks like a special token is plain text."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._is_blank = cache(lambda token_id: not engine.piece(token_id).strip())

    def words(self, words: Sequence[str]) -> Iterator[Cuts]:
        """Each word as it is cut in running text, after a space."""
        for start in range(0, len(words), _BATCH):
            texts = [_CONTEXT + word for word in words[start : start + _BATCH]]
            aligned = self.engine.align_batch(texts, frozenset())
            for text, alignment in zip(texts, aligned, strict=True):
                yield self._cuts(text, alignment, len(_CONTEXT))

    def document(self, text: str) -> tuple[Cuts, list[int]]:
        """The cuts of a whole text, and its ids."""
        alignment = chunks.align(self.engine, text, frozenset())
        return self._cuts(text, alignment, 0), alignment.ids

    def encode(self, text: str) -> list[int]:
        return chunks.encode(self.engine, text, frozenset())

    def _cuts(self, whole: str, alignment: Alignment, skipped: int) -> Cuts:
        ids, spans, dropped = alignment
        text = whole[skipped:]
        starts, ends, unknown = [], [], []
        spanned: set[int] = set()
        for token_id, (start, end) in zip(ids, spans, strict=True):
            covered = whole[max(start, skipped) : end]
            core = covered.strip()
            if not core or self._is_blank(token_id):
                continue
            first = end - skipped - len(covered.lstrip())
            starts.append(first)
            ends.append(first + len(core))
            spanned.update(range(first + 1, first + len(core)))
            if token_id == self.engine.unknown_id:
                unknown.append((start, end))
        lost = _characters(whole, [*unknown, *dropped], skipped)
        return Cuts(text, starts, ends, spanned, lost)


def _characters(text: str, spans: Iterable[tuple[int, int]], skipped: int) -> int:
    offsets = {offset for start, end in spans for offset in range(max(start, skipped), end)}
    return sum(not text[offset].isspace() for offset in offsets)


def split_at(text: str, offsets: Iterable[int]) -> tuple[str, ...]:
    return tuple(text[start:end] for start, end in pairwise([0, *sorted(offsets), len(text)]))
