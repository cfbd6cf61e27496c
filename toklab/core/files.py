"""Read small files as people save them, and write outputs whole or not at all."""

import json
import os
import re
import shutil
import stat
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, TextIO

from toklab.core.encodings import UNICODE, encoding_of, marked_encoding
from toklab.core.errors import ToklabError, notice
from toklab.core.messages import Option
from toklab.core.signals import HeldSignals

OVERWRITE = Option("overwrite", python="overwrite=True")

_DRAFT = re.compile(r"\..+\.[0-9a-f]{8}\.tmp")
_REPLACED = ".toklab-replaced"


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ToklabError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def read_text(path: Path) -> str:
    return decode_text(read_bytes(path), path.name)


def decode_text(data: bytes, name: str) -> str:
    """A text that a person saved, in whatever encoding they saved it."""
    encoding = encoding_of(data)
    if encoding not in UNICODE:
        notice(f"{name} is not UTF-8, and was read as {encoding}.")
    return _decoded(data, encoding, name)


def read_unicode(path: Path) -> str:
    """A configuration or a vocabulary. No other library would read it in a code page."""
    data = read_bytes(path)
    return _decoded(data, marked_encoding(data) or "utf-8", path.name)


def _decoded(data: bytes, encoding: str, name: str) -> str:
    try:
        return data.decode(encoding).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ToklabError(
            f"{name}, line {line}: this is not {encoding.upper()}. Save it as UTF-8."
        ) from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_unicode(path))
    except (ValueError, RecursionError) as error:
        raise ToklabError(f"{path.name} is not valid JSON: {error}.") from error


def write_file(path: Path, content: str | bytes) -> None:
    """Replace the file at `path` in one step; an interruption leaves what was there."""
    data = content.encode() if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # a pipe or /dev/stdout cannot be renamed over
            path.write_bytes(data)
            return
        with _drafted(path) as (draft, _):
            draft.write_bytes(data)
    except OSError as error:
        raise ToklabError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error


@contextmanager
def new_file(path: Path, *, overwrite: bool = False) -> Iterator[TextIO]:
    """A UTF-8 stream whose content arrives at `path` whole, and only if the block succeeds."""

    def check() -> None:
        if path.is_dir():
            raise ToklabError(f"{path} is a folder. Name a file to write.")
        if path.exists() and not overwrite:
            raise ToklabError(
                f"{path} exists. Choose another name, or replace it with ", OVERWRITE, "."
            )

    try:
        check()
        if path.exists() and not path.is_file():  # a pipe or /dev/stdout cannot be renamed over
            with path.open("w", encoding="utf-8", newline="\n") as stream:
                yield stream
            return
        with _drafted(path) as (draft, signals):
            with draft.open("w", encoding="utf-8", newline="\n") as stream, signals.released():
                yield stream
            check()  # it may have appeared meanwhile
    except OSError as error:
        raise ToklabError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error


@contextmanager
def _drafted(path: Path) -> Iterator[tuple[Path, HeldSignals]]:
    """A draft file that replaces `path` if the block succeeds, and is never left behind."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_of(target)
    with HeldSignals() as signals:
        try:
            if target.exists():
                draft.touch(0o600)  # private until it has the old file's permissions
            yield draft, signals
            _keep_permissions(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _keep_permissions(old: Path, new: Path) -> None:
    """What replaces a file is open to the same people."""
    if not old.exists() or old.is_dir() != new.is_dir():
        return
    status = old.stat()
    mode = stat.S_IMODE(status.st_mode)
    if new.stat().st_gid != status.st_gid:
        try:
            os.chown(new, -1, status.st_gid)
        except PermissionError:  # the old group's rights must not pass to another group
            mode &= ~stat.S_IRWXG
    with suppress(PermissionError):  # some file systems have no modes
        new.chmod(mode)


@contextmanager
def scratch_folder(within: Path | None = None) -> Iterator[Path]:
    """A private temporary folder, which is removed even if SIGTERM ends the process."""
    with (
        HeldSignals() as signals,
        tempfile.TemporaryDirectory(prefix="toklab-", dir=within) as folder,
        signals.released(),
    ):
        yield Path(folder)


def check_free(folder: Path, overwrite: bool) -> None:
    """Refuse a destination that is taken or unwritable, before any long work is spent on it."""
    try:
        place = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        usable = place.is_dir() and os.access(place, os.W_OK)
        taken = usable and place is folder and not _is_empty(folder)
    except OSError as error:
        raise ToklabError(f"Cannot write {folder}: {error.strerror}. Choose another.") from error
    if place is folder and not place.is_dir():
        raise ToklabError(f"{folder} is a file. Name a folder to save into.")
    if not usable:
        raise ToklabError(f"Cannot write {folder}: {place} is no writable folder. Choose another.")
    if taken and not overwrite:
        raise _not_empty(folder)


@contextmanager
def new_folder(
    folder: Path,
    *,
    overwrite: bool = False,
    stale: Collection[str] = (),
    spared: Collection[str] = (),
) -> Iterator[Path]:
    """A draft folder whose content arrives at `folder` whole, and only if the block succeeds.

    Overwriting replaces entries of the same name and removes those named in `stale`; those that
    are also in `spared` are renamed instead. Everything else, model weights for one, stays.
    """
    check_free(folder, overwrite)
    target = folder.resolve()
    draft = _draft_of(target / "draft" if target.is_dir() else target)
    backups: dict[str, Path] = {}
    with HeldSignals() as signals:
        try:
            draft.mkdir(0o700 if target.is_dir() else 0o777, parents=True)
            with signals.released():
                yield draft
            if not _rename_if_free(draft, target):
                with _replacing(target) as aside:
                    if not overwrite and not _is_empty(target):  # another save came first
                        raise _not_empty(folder)
                    backups = _swap_in(draft, target, aside, stale, spared)
        except OSError as error:
            raise ToklabError(f"Cannot write {folder}: {error.strerror or error}.") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    for name, backup in backups.items():
        notice(f"{name} is no part of what was saved, so it was renamed to {backup.name}.")


def _not_empty(folder: Path) -> ToklabError:
    return ToklabError(
        f"{folder} is not empty. Choose another folder, or replace its files with ", OVERWRITE, "."
    )


def _is_empty(folder: Path) -> bool:
    """The draft of a save that is under way, or that was killed, does not count."""
    return all(e.name == _REPLACED or _DRAFT.fullmatch(e.name) for e in folder.iterdir())


def _rename_if_free(draft: Path, target: Path) -> bool:
    if target.is_dir():
        return False
    try:
        draft.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        return False
    return True


@contextmanager
def _replacing(target: Path) -> Iterator[Path]:
    """A folder for the files that are replaced. Only one save can create it: it is a lock too."""
    aside = target / _REPLACED
    try:
        aside.mkdir()
    except FileExistsError:
        raise ToklabError(
            f"Another save is replacing the files of {target}, or was killed while it did. If none "
            f"is running, take back any old files that you need from {aside}, and delete it."
        ) from None
    try:
        yield aside
    except BaseException:
        with suppress(OSError):  # it stays if a file could not be moved back
            aside.rmdir()
        raise
    shutil.rmtree(aside)


def _swap_in(
    draft: Path, target: Path, aside: Path, stale: Collection[str], spared: Collection[str]
) -> dict[str, Path]:
    """Move the draft's entries into `target`, undoing every move if one fails.

    Returns the new path of each spared entry.
    """
    fresh = [entry.name for entry in draft.iterdir()]
    for name in fresh:
        _keep_permissions(target / name, draft / name)
    old = sorted(name for name in {*fresh, *stale} if os.path.lexists(target / name))
    backups = {name: _backup(target / name) for name in old if name in spared and name not in fresh}
    moves = [(target / name, backups.get(name, aside / name)) for name in old]
    moves += [(draft / name, target / name) for name in fresh]
    done = []
    try:
        for origin, destination in moves:
            origin.rename(destination)
            done.append((origin, destination))
    except BaseException:
        for origin, destination in reversed(done):
            destination.rename(origin)
        raise
    return backups


def _backup(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
    return next(name for name in names if not os.path.lexists(name))


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")


def check_not_inputs(outputs: Iterable[Path], inputs: Iterable[str | os.PathLike[str]]) -> None:
    """Refuse an output that is one of `inputs`, under any name or link."""
    existing = {_identity(path): path for path in outputs}
    existing.pop(None, None)
    for source in inputs if existing else ():
        if path := existing.get(_identity(source)):
            raise ToklabError(f"{path} is also an input, and would be lost. Write somewhere else.")


def _identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
