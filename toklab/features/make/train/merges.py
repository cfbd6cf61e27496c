"""Learn BPE merges on words that a vocabulary has already cut.

Each new token is made by exactly one merge, ranked after all before it. A token that appears in
some word is then also what its own spelling encodes to, so every new token is reachable.

With several languages, each merge is the most frequent pair of the language that costs the most
tokens so far. That is parity-aware BPE (Foroutan et al. 2025). With one, it is plain BPE.
"""

import heapq
from array import array
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from itertools import count, pairwise

import numpy as np

Pair = tuple[str, str]
Step = tuple[str, Pair | None]
"""A new token and the merge that makes it. A character that the vocabulary lacked has none."""

_GAP = 0  # the symbol between words
_CHARACTER, _MERGE = 0, 1  # on equal counts a character is admitted before a pair that holds it


class PairCounts:
    """The words of one language as symbols, with counts of pairs that follow each merge.

    All the words stand in one linked list, with a gap between them. A symbol that is not `known` is
    a missing character. It competes with the merges for a place, and until it has one it costs a
    token for each of its bytes.
    """

    def __init__(
        self, words: Iterable[tuple[list[str], int]], known: Container[str], min_frequency: int
    ) -> None:
        self._min_frequency = min_frequency
        self._numbers: defaultdict[str, int] = defaultdict(count(1).__next__, {"": _GAP})
        symbols, weights, lengths = array("i", [_GAP]), [0], [1]
        for word, weight in words:
            symbols.extend(map(self._numbers.__getitem__, word))
            symbols.append(_GAP)
            weights.append(weight)
            lengths.append(len(word) + 1)
        self._spellings = list(self._numbers)
        self._symbol = np.array(symbols, np.int64)
        self._weight = np.repeat(np.array(weights, np.int64), lengths)
        self._next = np.arange(1, len(symbols) + 1)
        self._previous = np.arange(-1, len(symbols) - 1)

        totals = np.bincount(self._symbol, self._weight).astype(np.int64).tolist()
        uses = dict(zip(self._spellings[1:], totals[1:], strict=True))
        self._missing = {symbol: n for symbol, n in uses.items() if symbol not in known}
        extra = sum(_extra_bytes(symbol) * n for symbol, n in self._missing.items())
        self.tokens = sum(uses.values()) + extra  # what all the words cost now

        frequent = ((symbol, n) for symbol, n in self._missing.items() if n >= min_frequency)
        self._queue = sorted((-n, _CHARACTER, (symbol, "")) for symbol, n in frequent)
        self._counts: dict[Pair, int] = {}
        self._places: dict[Pair, np.ndarray] = {}
        self._add_pairs(np.arange(len(symbols) - 1))

    def pop_most_frequent(self) -> Pair | None:
        """A pair, or a missing character with ""; None if nothing is frequent enough."""
        while self._queue:
            queued, kind, pair = heapq.heappop(self._queue)
            if kind == _CHARACTER or self._counts[pair] == -queued:
                return pair
            self._enqueue(pair)  # its count has fallen since it was queued
        return None

    def admit(self, character: str) -> None:
        self.tokens -= _extra_bytes(character) * self._missing.pop(character, 0)

    def merge(self, pair: Pair, token: str) -> None:
        """Replace the pair in every word, and recount its neighbours."""
        if not self._counts.get(pair):
            return
        firsts = self._occurrences(pair)
        seconds = self._next[firsts]
        before = self._previous[firsts]
        # In `abab`, what stands before the second `ab` is part of the first.
        outside = np.ones(len(before), bool)
        outside[1:] = before[1:] != seconds[:-1]
        before = before[outside]
        for broken, weight, _ in self._pairs_at(np.concatenate([before, seconds])):
            self._counts[broken] -= weight
        self._counts[pair] = 0
        self.tokens -= int(self._weight[firsts].sum())

        self._symbol[firsts] = self._numbers[token]
        self._spellings.append(token)
        self._symbol[seconds] = _GAP
        self._next[firsts] = self._next[seconds]
        self._previous[self._next[firsts]] = firsts
        self._add_pairs(np.concatenate([before, firsts]))

    def _occurrences(self, pair: Pair) -> np.ndarray:
        """Where the pair still starts. In `aaa`, only the first `aa` counts."""
        left, right = self._numbers[pair[0]], self._numbers[pair[1]]
        places = self._places.pop(pair)
        places = places[
            (self._symbol[places] == left) & (self._symbol[self._next[places]] == right)
        ]
        if left != right:
            return places
        apart, taken = [], -1
        for first, second in zip(places.tolist(), self._next[places].tolist(), strict=True):
            if first != taken:
                apart.append(first)
                taken = second
        return np.array(apart)

    def _add_pairs(self, places: np.ndarray) -> None:
        """Each pair is added once, when the newer of its symbols is made."""
        for pair, weight, found in self._pairs_at(places):
            self._counts[pair] = weight
            self._places[pair] = found
            self._enqueue(pair)

    def _pairs_at(self, places: np.ndarray) -> Iterator[tuple[Pair, int, np.ndarray]]:
        """Each distinct pair that starts at some of `places`, with its count and those places."""
        places = places[self._symbol[places] != _GAP]
        places = places[self._symbol[self._next[places]] != _GAP]
        keys = self._symbol[places] << 32 | self._symbol[self._next[places]]
        order = keys.argsort(kind="stable")
        keys, places = keys[order], places[order]
        is_start = np.ones(len(keys), bool)
        is_start[1:] = keys[1:] != keys[:-1]
        starts = is_start.nonzero()[0]
        weights = np.add.reduceat(self._weight[places], starts).tolist()
        spans = pairwise([*starts.tolist(), len(places)])
        for key, weight, (start, end) in zip(keys[starts].tolist(), weights, spans, strict=True):
            pair = (self._spellings[key >> 32], self._spellings[key & 0xFFFFFFFF])
            yield pair, weight, places[start:end]

    def _enqueue(self, pair: Pair) -> None:
        if self._counts[pair] >= self._min_frequency:
            heapq.heappush(self._queue, (-self._counts[pair], _MERGE, pair))


def learn(
    languages: Mapping[str, PairCounts],
    known: Container[str],
    join: Callable[[str, str], str | None],
    costs: Mapping[str, PairCounts] | None = None,
) -> Iterator[Step]:
    """New tokens, in the order of their merges.

    `join` spells the token that two symbols make, or forbids their merge with None. `costs` has
    the text on which each language's cost is counted, if that is not its training text.
    """
    texts = [*languages.values(), *(costs or {}).values()]
    cost_of = costs or languages
    unfinished = list(languages)
    made: set[str] = set()
    while unfinished:
        dearest = max(unfinished, key=lambda name: cost_of[name].tokens)
        pair = languages[dearest].pop_most_frequent()
        if pair is None:
            unfinished.remove(dearest)
            continue
        is_merge = bool(pair[1])
        token = join(*pair) if is_merge else pair[0]
        if token is None or token in known or token in made:
            continue
        made.add(token)
        for text in texts:
            if is_merge:
                text.merge(pair, token)
            else:
                text.admit(token)
        yield token, pair if is_merge else None


def _extra_bytes(character: str) -> int:
    return len(character.encode()) - 1
