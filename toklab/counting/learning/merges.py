"""Learn BPE merges on words that a vocabulary has already cut into symbols.

Each new token is made by exactly one merge, ranked after all before it. A token that appears in
some word is then also what its own spelling encodes to, so every new token is reachable.

With several languages, each merge is the most frequent pair of the language that costs the most
tokens so far. That is parity-aware BPE (Foroutan et al. 2025). With one, it is plain BPE.
"""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from toklab.core.errors import ToklabError
from toklab.counting.compiled import native
from toklab.counting.compiled.kernels import learning as kernels
from toklab.counting.compiled.kernels.learning import GAP, NONE
from toklab.counting.learning.words import check_places

Step = tuple[str, tuple[str, str] | None]
"""A new token and the merge that makes it. A character that the vocabulary lacked has none."""

_COMPILED_FROM = 20_000  # symbols; fewer are merged in Python before the kernels have compiled
_MOST_SYMBOLS = 2**31 // 3  # each is used in up to three pairs, whose numbers have 32 bits


class CutWords(NamedTuple):
    """Words as symbol numbers from 1, each word followed by a GAP, and how often each occurs."""

    symbols: np.ndarray
    counts: np.ndarray


class PairCounts:
    """The words of one language, with counts of pairs that follow each merge.

    `missing` has the characters that the vocabulary lacks, by their symbol numbers. Each competes
    with the merges for a place, and until it has one it costs a token for each of its bytes.
    """

    def __init__(
        self,
        words: CutWords,
        alphabet: int,
        missing: Mapping[int, str],
        min_frequency: int,
        most_merges: int,
        compiled: bool,
    ) -> None:
        places = len(words.symbols) + 1
        check_places(places, _MOST_SYMBOLS)
        bind = native.bind if compiled else _interpreted
        text = np.empty(places * kernels.PLACE, np.int32)
        weights = np.append(words.counts, 0).astype(np.int64)
        uses, first_pairs = np.zeros((2, alphabet + 1), np.int64)
        spelt = np.ascontiguousarray(words.symbols, np.int32)
        bind(kernels.lay_out, text, weights, spelt, uses, first_pairs)(places)
        self._extra = {s: (len(c.encode()) - 1) * int(uses[s]) for s, c in missing.items()}
        self._unmerged = int(uses[1:].sum()) + sum(self._extra.values())
        # The most frequent character is last.
        self._characters = sorted((int(uses[s]), -s) for s in missing if uses[s] >= min_frequency)

        # These have room for the worst case. Memory that is never written is never taken.
        most_pairs = min(places, alphabet**2) + 2 * places
        pairs = np.empty(most_pairs * kernels.PAIR_SIZE, np.int64)
        heap = np.empty(most_pairs * kernels.ENTRY, np.int64)
        pair_uses = np.empty(3 * places, np.int32)
        fresh = np.empty(places * kernels.FRESH_SIZE, np.int32)
        symbols = np.full((alphabet + most_merges) * kernels.SYMBOL_SIZE, NONE, np.int32)
        self._state = np.zeros(kernels.STATE, np.int64)
        self._state[kernels.LEAST] = min_frequency

        arrays = (text, weights, pairs, pair_uses, fresh, symbols, heap, self._state)
        sorting = (np.cumsum(first_pairs), np.empty(places, np.int32))
        bind(kernels.count_pairs, *arrays, *sorting)(places, alphabet)
        self._pop = bind(kernels.pop_most_frequent, pairs, heap, self._state)
        self.merge = bind(kernels.merge_pair, *arrays)

    @property
    def tokens(self) -> int:
        """What all the words cost now."""
        return self._unmerged - self._state.item(kernels.SAVED)

    def pop_most_frequent(self) -> tuple[int, int] | None:
        """A pair, or a missing character with GAP; None if nothing is frequent enough."""
        # On equal counts a character is admitted before a pair, which may hold it.
        key = self._pop(self._characters[-1][0] if self._characters else 0)
        if key != NONE:
            return divmod(key, 1 << 32)
        return (-self._characters.pop()[1], GAP) if self._characters else None

    def admit(self, character: int) -> None:
        self._unmerged -= self._extra.pop(character)


class Learner:
    """`spellings` has the text of each symbol, after "" for GAP. Those not `known` are missing.

    `costs` has the text on which each language's cost is counted, if that is not its own words.
    """

    def __init__(
        self,
        languages: Mapping[str, CutWords],
        spellings: Sequence[str],
        known: Container[str],
        *,
        new_tokens: int,
        min_frequency: int,
        costs: Mapping[str, CutWords] | None = None,
        compiled: bool | None = None,
    ) -> None:
        size = sum(len(words.symbols) for words in languages.values())
        if compiled is None:
            compiled = size >= _COMPILED_FROM and native.available("learning")
        self._spellings, self._known, self._new_tokens = list(spellings), known, new_tokens
        counted = partial(
            PairCounts,
            alphabet=len(spellings),
            missing={s: text for s, text in enumerate(spellings) if text and text not in known},
            min_frequency=min_frequency,
            most_merges=min(new_tokens, size),
            compiled=compiled,
        )
        self.languages = {name: counted(words) for name, words in languages.items()}
        self._costs = {name: counted(words) for name, words in (costs or {}).items()}

    def learn(self, join: Callable[[str, str], str | None]) -> Iterator[Step]:
        """New tokens in order. `join` spells what two symbols make, or forbids it with None."""
        texts = [*self.languages.values(), *self._costs.values()]
        cost_of, spellings = self._costs or self.languages, self._spellings
        unfinished = list(self.languages)
        made: set[str] = set()
        while unfinished and len(made) < self._new_tokens:
            dearest = max(unfinished, key=lambda name: cost_of[name].tokens)
            pair = self.languages[dearest].pop_most_frequent()
            if pair is None:
                unfinished.remove(dearest)
                continue
            left, right = pair
            merge = None if right == GAP else (spellings[left], spellings[right])
            token = join(*merge) if merge else spellings[left]
            if token is None or token in self._known or token in made:
                continue
            made.add(token)
            for text in texts:
                if merge:
                    text.merge(left, right, len(spellings))
                else:
                    text.admit(left)
            if merge:
                spellings.append(token)
            yield token, merge


def _interpreted(kernel: Callable[..., int], *arrays: np.ndarray) -> Callable[..., int]:
    """The kernel as plain Python, for little text and for machines without Numba."""
    return partial(kernel, *(array.data for array in arrays))


def self_test() -> None:
    """Raise unless the compiled kernels learn what they learn as plain Python."""
    words = CutWords(np.array([1, 1, 1, 2, GAP, 1, 2, 1, 2, GAP, 2, 1, GAP]), np.array([3, 2, 2]))
    learner = partial(
        Learner, {"": words}, ["", "a", "b"], {"a", "b"}, new_tokens=9, min_frequency=1
    )
    learnt = [list(learner(compiled=way).learn(str.__add__)) for way in (True, False)]
    if learnt[0] != learnt[1]:
        raise ToklabError("The compiled code failed its self-test.")
