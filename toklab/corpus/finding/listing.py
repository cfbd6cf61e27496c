"""Find the files that paths, folders, globs and URLs name."""

import glob
import os
import re
import stat
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from toklab.core.errors import ToklabError
from toklab.corpus.finding import selection
from toklab.corpus.finding.walking import Gitignore, Walk, walk
from toklab.corpus.groups import group_names
from toklab.corpus.log import FileNote, ReadLog
from toklab.corpus.options import Options
from toklab.corpus.readers import formats, streams
from toklab.corpus.readers.file_parts import FilePart

Name = str | os.PathLike[str]

_NOT_CONTENT = frozenset(
    {"__pycache__", "node_modules", "__MACOSX", "_SUCCESS", "Thumbs.db", "desktop.ini"}
)
_DATA_FORMATS = ("jsonl", "parquet")
_NAMED_TWICE = FileNote("Named more than once, and read once")
_IGNORED = FileNote("Left out, as .gitignore lists them")
_BROKEN_LINKS = FileNote("Left out, as they are links to nothing")


class File(NamedTuple):
    """`location` is an absolute path, a URL or "-"; `label` is how the user knows it."""

    location: str
    label: str
    size: int | None
    once: bool = False


def file_parts(
    names: Sequence[Name], options: Options, log: ReadLog, *, literal: bool = False
) -> list[FilePart]:
    """A part for each file, in the order given. What is left out is noted in `log`."""
    by_location: dict[str, FilePart] = {}
    for name in names:
        for part in [_part(_upload(name), options)] if literal else _parts(name, options, log):
            if by_location.setdefault(part.location, part) is not part:
                log.note_file(_NAMED_TWICE, part.label)
    parts = selection.with_language_suffixes(list(by_location.values()), options, log)
    groups = group_names([part.label if literal else _path_of(part) for part in parts])
    return [replace(part, group=group) for part, group in zip(parts, groups, strict=True)]


def _part(file: File, options: Options) -> FilePart:
    named = formats.named_format(file.location)
    return FilePart(
        location=file.location,
        label=file.label,
        group=file.label,
        size=file.size,
        format=options.format or named,
        unit=options.unit or ("file" if named == "text" else "line"),
        encoding=options.encoding,
        once=file.once,
    )


def _parts(name: Name, options: Options, log: ReadLog) -> list[FilePart]:
    text = os.fspath(name)
    if name == streams.STANDARD_INPUT:
        return [_part(standard_input(), options)]
    if isinstance(name, str) and streams.is_url(name):
        what, files = name, _remote_files(name)
        if isinstance(files, File):
            return [_part(files, options)]
        has_git = False
    else:
        path = os.path.expanduser(text)  # noqa: PTH111 - an empty name must not become "."
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
            what, found = f"The folder {text}", _folder_files(path, log)
        elif os.path.exists(path):  # noqa: PTH110
            return [_part(local_file(path), options)]
        elif is_pattern(text):
            what, found = f"The pattern {text}", _matching_files(path, log)
        else:
            raise _not_found(text)
        files = [local_file(each) for each in found]
        has_git = os.path.exists(os.path.join(path, ".git"))  # noqa: PTH110, PTH118
    locations = [file.location for file in files]
    is_data_set = any(formats.named_format(location) in _DATA_FORMATS for location in locations)
    is_checkout = (has_git and not is_data_set) or selection.has_code(locations)
    parts = [_part(file, options) for file in files]
    parts = selection.readable(parts, options, log, is_checkout=is_checkout)
    if not parts:
        raise ToklabError(f"{what} has no text, JSON, CSV or Parquet files. Check the path.")
    return parts


def _not_found(text: str) -> ToklabError:
    shown = text if len(text) <= 200 else f"{text[:200]}…"
    if_prose = " To use it as a text, put it in a list." if re.search(r"\s|^$", text) else ""
    return ToklabError(f"There is no file or folder {shown!r}. Check the path.{if_prose}")


def _path_of(part: FilePart) -> str:
    if part.location == streams.STANDARD_INPUT:
        return "stdin"
    path = part.location.partition("?")[0] if streams.is_url(part.location) else part.location
    return printable(path.replace(os.sep, "/"))


def printable(name: str) -> str:
    """A file name with the bytes that are not UTF-8 replaced."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


def standard_input() -> File:
    if sys.stdin is None or not hasattr(sys.stdin, "buffer"):
        raise ToklabError("There is no standard input to read. Name a file.")
    return File(streams.STANDARD_INPUT, "standard input", None, once=True)


def local_file(path: str) -> File:
    with streams.read_errors(path):
        status = Path(path).stat()
    regular = stat.S_ISREG(status.st_mode)
    location = os.path.abspath(path)  # noqa: PTH100 - resolving a link would change its name
    return File(location, printable(path), status.st_size if regular else None, not regular)


def _upload(name: Name) -> File:
    """Exactly this regular file. Its folder is the server's business and is never shown."""
    path = Path(name).absolute()
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise ToklabError(f"{printable(path.name)} is not a file. Upload it again.")
    return File(str(path), printable(path.name), path.stat().st_size)


def is_pattern(text: str) -> bool:
    """Whether `text` is a glob, and not a sentence that happens to end in a question mark."""
    return bool(re.search(r"[*?[]", text)) and not re.search(r"[\0\n]| .*\?$", text)


def _is_content(name: str) -> bool:
    return not name.startswith((".", "~$")) and name[-1:] != "~" and name not in _NOT_CONTENT


def _folder_files(folder: str, log: ReadLog) -> list[str]:
    def listed(gitignore: Gitignore) -> Walk:
        return walk(folder, gitignore=gitignore, wanted=_is_content, follow_links=True)

    # Projects often ignore their data, so the rules from above a folder hold only for code.
    found = listed("all")
    if found.ignored and not selection.has_code(found.files):
        found = listed("own")
    if found.ignored and not found.files:
        found = listed("none")
    if found.unreadable:
        raise ToklabError(f"Cannot read the folder {found.unreadable[0]}. Check its permissions.")
    for path in found.ignored:
        log.note_file(_IGNORED, printable(path))
    for path in found.broken_links:
        log.note_file(_BROKEN_LINKS, printable(path))
    return found.files


def _matching_files(pattern: str, log: ReadLog) -> list[str]:
    files = []
    for match in sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207
        if Path(match).is_dir():
            files += _folder_files(match, log)
        elif Path(match).exists():
            files.append(match)
        else:
            log.note_file(_BROKEN_LINKS, printable(match))
    return list(dict.fromkeys(files))


def _remote_files(url: str) -> File | list[File]:
    """The file at `url`, or the files of a folder or a glob."""
    import fsspec

    with streams.read_errors(url):
        system, path = fsspec.url_to_fs(url)
        over_http = url.startswith(("http://", "https://"))
        if not over_http and glob.has_magic(path):
            found = system.glob(path, detail=True)
        elif (details := system.info(path))["type"] == "directory":
            inside = system.find(path, detail=True)
            below = {name: name[len(path) :].split("/") for name in inside}
            found = {n: d for n, d in inside.items() if all(map(_is_content, below[n]))}
        else:
            return File(url, url.partition("?")[0], details.get("size"))
    outer = "".join(url.partition("::")[1:])
    urls = {system.unstrip_protocol(name) + outer: found[name] for name in sorted(found)}
    return [File(u, u, d.get("size")) for u, d in urls.items() if d["type"] != "directory"]
