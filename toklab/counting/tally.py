"""The counters of a part of a corpus. Those of consecutive parts add."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from toklab.corpus import ReadLog

SLOTS = 4093
"""Documents this many apart in a group share a slot, and so their bootstrap weights.

It is prime so that a corpus with a repeating layout does not put like documents in one slot.
"""

EXAMPLES_PER_PAIR = 10

_BASE = 0x9E3779B97F4A7C15
_MODULUS = 2**64


class Uses(NamedTuple):
    """Distinct numbers in ascending order, and how often each occurs."""

    ids: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, counts: np.ndarray) -> "Uses":
        """From a count for each number."""
        distinct = np.flatnonzero(counts > 0)
        return cls(distinct.astype(np.int32), counts[distinct].astype(np.int64))


NO_USES = Uses(np.zeros(0, np.int32), np.zeros(0, np.int64))


def count_uses(ids: np.ndarray, weights: np.ndarray | None = None) -> Uses:
    if not len(ids):
        return NO_USES
    if len(ids) * 16 < ids.max():
        distinct, inverse = np.unique(ids, return_inverse=True)
        return Uses(distinct.astype(np.int32), np.bincount(inverse, weights).astype(np.int64))
    return Uses.of(np.bincount(ids, weights))


def add_uses(*parts: Uses) -> Uses:
    used = [part for part in parts if len(part.ids)]
    if len(used) < 2:
        return used[0] if used else NO_USES
    return count_uses(*map(np.concatenate, zip(*used, strict=True)))


def fold(rows: np.ndarray) -> np.ndarray:
    """Rows for consecutive documents, summed into their slots."""
    if len(rows) <= SLOTS:
        return rows.copy()
    padded = np.pad(rows, ((0, -len(rows) % SLOTS), (0, 0)))
    return padded.reshape(len(padded) // SLOTS, SLOTS, rows.shape[1]).sum(axis=0)


def digest_of(hashes: np.ndarray) -> int:
    """A polynomial hash of the documents' hashes in order, so that those of two parts combine."""
    powers = np.cumprod(np.full(len(hashes), _BASE, np.uint64))
    return int((hashes * powers).sum())


@dataclass
class GroupTally:
    documents: int
    digest: int
    totals: np.ndarray  # one for each of the job's columns
    slots: np.ndarray  # a row for each slot, with the job's resampled columns

    def absorb(self, later: "GroupTally") -> None:
        filled = min(self.documents + later.documents, SLOTS)
        self.slots = np.pad(self.slots, ((0, filled - len(self.slots)), (0, 0)))
        self.slots[(self.documents + np.arange(len(later.slots))) % SLOTS] += later.slots
        shift = pow(_BASE, self.documents, _MODULUS)
        self.digest = (self.digest + shift * later.digest) % _MODULUS
        self.documents += later.documents
        self.totals = self.totals + later.totals


@dataclass(frozen=True)
class Candidate:
    """A document on which two tokenizers may differ most."""

    group: str
    position: int
    text: str
    characters: int
    tokens: tuple[int, ...]
    file: str
    line: int
    counted_from: tuple[str, int] | None = None  # a location and byte, if `line` starts from there


def furthest_apart(tokens: np.ndarray) -> list[int]:
    """The rows in which some two columns differ most; of equals, the first."""
    chosen: set[int] = set()
    for a, b in combinations(tokens.T, 2):
        gaps = np.abs(a - b)
        last = min(EXAMPLES_PER_PAIR, len(gaps))
        rows = np.flatnonzero(gaps >= max(1, np.partition(gaps, -last)[-last]))
        chosen.update(rows[np.argsort(-gaps[rows], kind="stable")[:last]].tolist())
    return sorted(chosen)


@dataclass
class Tally:
    """Tokenizers go by their index. The columns of one that is in `failures` mean nothing."""

    groups: dict[str, GroupTally] = field(default_factory=dict)
    uses: dict[tuple[str, int], Uses] = field(default_factory=dict)  # by group and tokenizer
    candidates: list[Candidate] = field(default_factory=list)
    failures: dict[int, str] = field(default_factory=dict)
    engines: dict[int, set[str]] = field(default_factory=dict)
    recounted: set[int] = field(default_factory=set)
    log: ReadLog = field(default_factory=ReadLog)  # set when a whole pass has ended

    def absorb(self, later: "Tally") -> None:
        """Add the counters of the part that follows this one."""
        before = {name: self.groups[name].documents for name in later.groups if name in self.groups}
        self.candidates += [
            replace(found, position=found.position + before.get(found.group, 0))
            for found in later.candidates
        ]
        if self.candidates:
            self.candidates.sort(key=lambda found: (found.group, found.position))
            rows = furthest_apart(np.array([found.tokens for found in self.candidates]))
            self.candidates = [self.candidates[row] for row in rows]
        for name, group in later.groups.items():
            if name in self.groups:
                self.groups[name].absorb(group)
            else:
                self.groups[name] = group
        for key, uses in later.uses.items():
            self.uses[key] = add_uses(self.uses.get(key, NO_USES), uses)
        for index, names in later.engines.items():
            self.engines.setdefault(index, set()).update(names)
        self.failures = later.failures | self.failures
        self.recounted |= later.recounted

    def corpus_hash(self) -> str:
        # A lone group is named after its file, which says nothing of the text.
        named = len(self.groups) > 1
        content = [(named and name, g.documents, g.digest) for name, g in self.groups.items()]
        return hashlib.sha256(json.dumps(sorted(content)).encode()).hexdigest()
