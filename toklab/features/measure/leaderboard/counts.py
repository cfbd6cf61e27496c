"""One tokenizer's counts on every bundled translation, and their cache on disk.

A cache file is named after the tokenizer's hash, in a folder named after the corpus's. A file that
cannot be read or written only costs the time to count again.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import xxhash
from pydantic import TypeAdapter, ValidationError

import toklab
from toklab.core.cache import cache_folder
from toklab.core.errors import ToklabError, capture_notices
from toklab.core.files import write_file
from toklab.core.progress import Progress
from toklab.corpus import translations, udhr
from toklab.counting.totals import count_corpus
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.tokenizer import Tokenizer

_TRUSTED_SECONDS = 7 * 24 * 3600  # how long a source is taken to hold the same tokenizer


class Figures(NamedTuple):
    tokens: int
    lost_share: float
    round_trip: float


@dataclass(frozen=True)
class Counts:
    hash: str
    vocabulary: int
    by_language: dict[str, Figures]


_STORED = TypeAdapter(Counts)


def counts_of(tokenizer: Tokenizer, progress: Progress = False) -> Counts:
    """From the cache, or else counted and cached."""
    engine = engine_of(tokenizer)
    file = _folder() / f"{engine.fingerprint}.json"
    if found := _read(file):
        return found
    with capture_notices():  # any are about the bundled texts, which the user cannot change
        totals = count_corpus([tokenizer], udhr("all"), metrics=Figures._fields, progress=progress)
    if totals.failures:
        raise ToklabError(totals.failures[0])
    by_language = {
        language: Figures(*(totals.value(metric, 0, language) for metric in Figures._fields))
        for language in totals.groups
    }
    counts = Counts(engine.fingerprint, len(engine.ids), by_language)
    _write(file, _STORED.dump_json(counts))
    return counts


def remember(source: str, counts: Counts) -> None:
    """Note which tokenizer a source held, so that `remembered` need not load it."""
    _write(_pointer(source), counts.hash.encode())


def remembered(source: str) -> Counts | None:
    pointer = _pointer(source)
    try:
        if time.time() - pointer.stat().st_mtime > _TRUSTED_SECONDS:
            return None
        return _read(_folder() / f"{pointer.read_text(encoding='ascii')}.json")
    except (OSError, ValueError):
        return None


@cache
def corpus_hash() -> str:
    digest = xxhash.xxh3_64()
    for document in udhr("all"):
        digest.update(f"{document.group}\0{document.text}\0".encode())
    return digest.hexdigest()


def _folder() -> Path:
    return cache_folder() / "leaderboard" / f"{toklab.__version__}-{corpus_hash()}"


def _pointer(source: str) -> Path:
    return _folder() / "sources" / xxhash.xxh3_64_hexdigest(source.encode())


def _read(file: Path) -> Counts | None:
    try:
        counts = _STORED.validate_json(file.read_bytes())
    except (OSError, ValidationError):
        return None
    is_whole = all(translation.name in counts.by_language for translation in translations())
    return counts if is_whole else None


def _write(file: Path, content: bytes) -> None:
    with suppress(ToklabError):
        write_file(file, content)
