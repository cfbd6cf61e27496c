"""One tokenizer's counts on every bundled translation, kept in the disk cache by its hash."""

import time
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import xxhash

import toklab
from toklab.core import cache as disk
from toklab.core.errors import ToklabError, capture_notices
from toklab.core.progress import Progress
from toklab.corpus import udhr
from toklab.counting.totals import count_corpus
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.tokenizer import Tokenizer

TRUSTED_SECONDS = 7 * 24 * 3600  # how long a source is taken to hold the same tokenizer

_COUNTS, _SOURCE = "leaderboard-counts-1", "leaderboard-source-1"


class Figures(NamedTuple):
    tokens: int
    lost_share: float
    round_trip: float


@dataclass(frozen=True)
class Counts:
    hash: str
    vocabulary: int
    by_language: dict[str, Figures]


def counts_of(tokenizer: Tokenizer, progress: Progress = False) -> Counts:
    """From the cache, or else counted and cached."""
    key = _key(engine_of(tokenizer).fingerprint)
    return disk.cached(_COUNTS, key, lambda: _count(tokenizer, progress))


def cached_counts(tokenizer: Tokenizer) -> Counts | None:
    """From the cache alone."""
    return disk.load(_COUNTS, _key(engine_of(tokenizer).fingerprint))


def remember(source: str, counts: Counts) -> None:
    """Note which tokenizer a source held, so that `remembered` need not load it."""
    disk.store(_SOURCE, _key(source), (time.time(), counts.hash))


def remembered(source: str) -> Counts | None:
    noted, fingerprint = disk.load(_SOURCE, _key(source)) or (0, "")
    return disk.load(_COUNTS, _key(fingerprint)) if time.time() - noted < TRUSTED_SECONDS else None


@cache
def corpus_hash() -> str:
    digest = xxhash.xxh3_64()
    for document in udhr("all"):
        digest.update(f"{document.group}\0{document.text}\0".encode())
    return digest.hexdigest()


def _key(name: str) -> str:
    return f"{toklab.__version__} {corpus_hash()} {name}"


def _count(tokenizer: Tokenizer, progress: Progress) -> Counts:
    with capture_notices():  # any are about the bundled texts, which the user cannot change
        totals = count_corpus([tokenizer], udhr("all"), metrics=Figures._fields, progress=progress)
    if totals.failures:
        raise ToklabError(totals.failures[0])
    by_language = {
        language: Figures(*(totals.value(metric, 0, language) for metric in Figures._fields))
        for language in totals.groups
    }
    return Counts(engine_of(tokenizer).fingerprint, tokenizer.vocab_size, by_language)
