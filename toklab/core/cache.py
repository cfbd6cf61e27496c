"""The one disk cache: whatever is slow to derive, kept by its kind and the hash of its source.

Entries hold machine code, pickles and traces of the user's text. So they are private to the user,
and one that somebody else could have written is never read. A damaged, untrusted or unwritable
cache costs only the time to derive again.
"""

import hashlib
import mmap
import os
import pickle
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import xxhash

T = TypeVar("T")

MAX_BYTES = 2 << 30
WORTH_CACHING = 20_000
"""With fewer tokens than this, a vocabulary's table is derived about as fast as it is read."""

_CHECKSUM_BYTES = 8


def folder() -> Path:
    """Where the entries are: under TOKLAB_CACHE_DIR, or else in the user's cache folder."""
    if chosen := os.environ.get("TOKLAB_CACHE_DIR"):
        return Path(chosen).expanduser() / "entries"
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "toklab/entries"


def cached(kind: str, source: str | bytes, derive: Callable[[], T]) -> T:
    """What `derive` makes of `source`. Change `kind` whenever `derive` changes."""
    path = _path(kind, source)
    value = _read(path)
    if value is None:
        value = derive()
        _write(path, value)
    return value


def load(kind: str, source: str | bytes) -> Any:
    """The stored value, or None."""
    return _read(_path(kind, source))


def store(kind: str, source: str | bytes, value: object) -> bool:
    """Keep a value that pickle can write. False if the cache cannot be written."""
    return _write(_path(kind, source), value)


def _path(kind: str, source: str | bytes) -> Path:
    data = source.encode(errors="surrogatepass") if isinstance(source, str) else source
    return folder() / f"{kind}-{hashlib.sha256(data).hexdigest()}"


def _read(path: Path) -> Any:
    with suppress(Exception), path.open("rb") as file:  # a stale pickle can raise anything
        if not (_is_private(path.parent.stat()) and _is_private(os.fstat(file.fileno()))):
            return None
        with suppress(OSError):
            os.utime(path)  # eviction goes by last use
        with (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as stored,
            memoryview(stored)[_CHECKSUM_BYTES:] as data,
        ):
            if stored[:_CHECKSUM_BYTES] == _checksum(path, data):
                return pickle.loads(data)
    return None


def _write(path: Path, value: object) -> bool:
    data = pickle.dumps(value, protocol=5)
    try:
        path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.parent.chmod(0o700)
        if not _is_private(path.parent.stat()):
            return False
        # Only the user can read a temporary file. One that is left behind is evicted in time.
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(_checksum(path, data))
            draft.write(data)
        Path(draft.name).replace(path)
    except OSError:
        return False
    with suppress(OSError):  # another process may be evicting too
        _evict(path.parent)
    return True


def _is_private(status: os.stat_result) -> bool:
    if not hasattr(os, "geteuid"):  # on Windows, the user's folder is private already
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _checksum(path: Path, data: bytes | memoryview) -> bytes:
    """It covers the name too, so that one entry cannot pass for another."""
    digest = xxhash.xxh3_64(path.name.encode())
    digest.update(data)
    return digest.digest()


def _evict(entries: Path) -> None:
    """Delete the least recently used entries, down to MAX_BYTES."""
    statuses = {path: path.stat() for path in entries.iterdir()}
    size = 0
    for path in sorted(statuses, key=lambda path: statuses[path].st_mtime, reverse=True):
        size += statuses[path].st_size
        if size > MAX_BYTES:
            path.unlink()
