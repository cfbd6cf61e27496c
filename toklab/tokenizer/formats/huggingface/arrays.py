"""The vocabulary and merges of a `tokenizer.json` as arrays, which load from the cache at once."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Self

import numpy as np

from toklab.tokenizer.engine import MAX_ID
from toklab.tokenizer.formats.huggingface.specs import Spec, check_id

_HASHED = 12  # tokens are indexed by a hash of this many of their first characters
_MULTIPLIER = 0x2545F4914F6CDD1D
_SIEVE_BITS = 22
_MOST_COMPARED = 64  # with more tokens of one hash, a dictionary finds a spelling sooner


@dataclass(frozen=True, eq=False)
class VocabularyArrays:
    """A row for each of the model's tokens, in the order of their ids."""

    ids: np.ndarray
    letters: str  # the spellings, end to end
    offsets: np.ndarray  # where each spelling starts in `letters`, and where the last one ends
    merges: np.ndarray  # BPE: the left, right and joined id of each merge, best first
    scores: np.ndarray  # Unigram
    hashes: np.ndarray  # ascending
    rows_by_hash: np.ndarray

    @classmethod
    def of(cls, model: Spec) -> Self:
        """Raises on a vocabulary or merge list that the tokenizers library would refuse."""
        vocab = model["vocab"]
        merges, scores = np.zeros((0, 3), np.int32), np.zeros(0)
        if isinstance(vocab, list):
            spellings, scores = _scored(vocab)
            ids = np.arange(len(vocab), dtype=np.int32)
        else:
            spellings, ids = _by_id(vocab)
            if model.get("type", "BPE") == "BPE" and "merges" in model:
                merges = _merge_ids(model)
        letters = "".join(spellings)
        offsets = np.zeros(len(ids) + 1, np.int64)
        np.cumsum(np.fromiter(map(len, spellings), np.int64, len(ids)), out=offsets[1:])
        hashes = _token_hashes(_points(letters), offsets)
        order = np.argsort(hashes, kind="stable").astype(np.int32)
        return cls(ids, letters, offsets, merges, scores, hashes[order], order)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def is_dense(self) -> bool:
        """Whether each row's id is its number, so that no id is skipped or shared."""
        return np.array_equal(self.ids, np.arange(len(self)))

    @property
    def points(self) -> np.ndarray:
        """`letters` as code points."""
        return _points(self.letters)

    def spellings(self, rows: np.ndarray | slice = slice(None)) -> list[str]:
        starts, ends = self.offsets[:-1][rows].tolist(), self.offsets[1:][rows].tolist()
        return list(map(self.letters.__getitem__, map(slice, starts, ends)))

    def spelling(self, token_id: int) -> str | None:
        ids, offsets, _, _ = self._views
        row = token_id if self.is_dense else bisect_left(ids, token_id)
        if not 0 <= row < len(ids) or ids[row] != token_id:
            return None
        return self.letters[offsets[row] : offsets[row + 1]]

    def id_of(self, spelling: str) -> int | None:
        """Of two tokens that are spelt alike, the later, as in the library."""
        ids, offsets, hashes, rows = self._views
        code = _hash(spelling)
        first, last = bisect_left(hashes, code), bisect_right(hashes, code)
        if last - first > _MOST_COMPARED:
            return self.ids_by_spelling.get(spelling)
        for row in rows[first:last][::-1]:
            if self.letters[offsets[row] : offsets[row + 1]] == spelling:
                return ids[row]
        return None

    @cached_property
    def ids_by_spelling(self) -> dict[str, int]:
        return dict(zip(self.spellings(), self.ids.tolist(), strict=True))

    def rows_within(self, words: Iterable[str], prefix: str = "") -> np.ndarray:
        """The rows of every token that is `prefix` and a substring of a word, and a few others."""
        points = _points("\0".join(words)).astype(np.uint64)
        codes = np.full(len(points), _hash(prefix), np.uint64)
        found = [codes[:1]]
        for length in range(min(_HASHED - len(prefix), len(points))):
            codes = _extended(codes[: len(points) - length], points[length:])
            found.append(codes.compress(self._sieve.take(_sieve_slots(codes))))
        wanted = np.sort(np.concatenate(found))
        wanted = wanted[np.diff(wanted, prepend=~wanted[:1]) != 0]
        firsts = np.searchsorted(self.hashes, wanted)
        present = self.hashes.take(firsts, mode="clip") == wanted
        firsts = firsts[present]
        counts = np.searchsorted(self.hashes, wanted[present], "right") - firsts
        places = np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        return self.rows_by_hash[places]

    @cached_property
    def _sieve(self) -> np.ndarray:
        """Tells most strings that are no token by their hash, sooner than a search does."""
        sieve = np.zeros(1 << _SIEVE_BITS, bool)
        sieve[_sieve_slots(self.hashes)] = True
        return sieve

    @cached_property
    def _views(self) -> list[Any]:
        """Reading one element of a memoryview is several times faster than of an array."""
        return [each.data for each in (self.ids, self.offsets, self.hashes, self.rows_by_hash)]


def _scored(vocab: list[Any]) -> tuple[list[str], np.ndarray]:
    _require(set(map(type, vocab)) <= {list} and set(map(len, vocab)) <= {2})
    scores = list(map(operator.itemgetter(1), vocab))
    _require(set(map(type, scores)) <= {int, float})
    return list(map(operator.itemgetter(0), vocab)), np.array(scores, np.float64)


def _by_id(vocab: dict[str, Any]) -> tuple[list[str], np.ndarray]:
    numbers = list(vocab.values())
    are_whole = set(map(type, numbers)) <= {int}
    if not are_whole or min(numbers, default=0) < 0 or max(numbers, default=0) > MAX_ID:
        for token, token_id in vocab.items():  # on an absurd id the library aborts the process
            check_id(token, token_id)
    ids = np.array(numbers, np.int32)
    order = np.argsort(ids, kind="stable")
    return list(map(list(vocab).__getitem__, order.tolist())), ids[order]


def _merge_ids(model: Spec) -> np.ndarray:
    merges = model["merges"]
    _require(isinstance(merges, list))
    if set(map(type, merges)) == {str}:
        merges = [merge for merge in merges if not merge.startswith("#version")]
        _require(set(map(str.count, merges, repeat(" "))) <= {1})
        parts = " ".join(merges).split(" ") if merges else []
    else:
        _require(set(map(type, merges)) <= {list} and set(map(len, merges)) <= {2})
        parts = list(chain.from_iterable(merges))
    left, right = parts[::2], parts[1::2]
    skipped = len(model.get("continuing_subword_prefix") or "")
    joined = map(operator.add, left, [part[skipped:] for part in right] if skipped else right)
    id_of = model["vocab"].__getitem__
    columns = [np.fromiter(map(id_of, column), np.int32) for column in (left, right, joined)]
    return np.array(columns).T  # each column stays contiguous


def _require(is_sound: bool) -> None:
    if not is_sound:
        raise ValueError("The model has a value of the wrong kind.")


def _points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.int32)


def _hash(spelling: str) -> int:
    code = 0
    for letter in spelling[:_HASHED]:
        code = (code + ord(letter) + 1) * _MULTIPLIER % 2**64
    return code


def _sieve_slots(codes: np.ndarray) -> np.ndarray:
    return (codes >> np.uint64(64 - _SIEVE_BITS)).view(np.int64)


def _extended(codes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The hashes of strings that are one character longer."""
    return (codes + points + np.uint64(1)) * np.uint64(_MULTIPLIER)


def _token_hashes(points: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    codes, lengths = np.zeros(len(offsets) - 1, np.uint64), np.diff(offsets)
    for length in range(_HASHED):
        longer = np.flatnonzero(lengths > length)
        codes[longer] = _extended(codes[longer], points[offsets[longer] + length].astype(np.uint64))
    return codes
