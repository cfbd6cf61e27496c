"""Files as documents, each exactly as it is: not parsed, not unpacked, with its own line ends."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from toklab.core.encodings import marked_encoding
from toklab.core.errors import ToklabError
from toklab.corpus.collection import Corpus
from toklab.corpus.documents import Document
from toklab.corpus.finding.listing import (
    File,
    Name,
    is_pattern,
    local_file,
    printable,
    standard_input,
)
from toklab.corpus.finding.walking import walk
from toklab.corpus.log import FileNote
from toklab.corpus.options import ENCODING, Options
from toklab.corpus.passes import Reading
from toklab.corpus.readers import formats, streams
from toklab.corpus.readers.decoding import DAMAGE, Decoder

# Why a file was left out, in a word and as a note.
REASONS = {
    "ignored": FileNote("Left out, as .gitignore lists them"),
    "binary": FileNote("Left out, as they are binary"),
    "link": FileNote("Left out, as they are links to a folder or to nothing"),
    "unreadable": FileNote("Left out, as they cannot be read", " Name one on its own to see why."),
}
_DAMAGED = FileNote("Some bytes are not valid text, and each was read as U+FFFD")
_SURELY_TEXT = ("txt", "md", "csv", "tsv", "json", "jsonl", "log", "html")
_HEAD_BYTES = 8000  # as much as git looks at to tell a binary file


def whole_files(names: Sequence[Name], encoding: str | None = None) -> Corpus:
    """A corpus in which each file is one document, in a group named by its path.

    A folder gives what git would add, hidden files included. The log of a pass lists the files
    that were left out under the notes in REASONS.
    """
    part = _WholeFiles()
    for name in names:
        part.add(name)
    return Corpus(", ".join(map(str, names)), (part,), Options(encoding=encoding))


@dataclass
class _WholeFiles:
    files: dict[str, File] = field(default_factory=dict)  # by location, so each is read once
    named: set[str] = field(default_factory=set)  # the locations that the user gave one by one
    left_out: list[tuple[str, str]] = field(default_factory=list)  # each reason and path

    @property
    def size(self) -> int | None:
        return None if self.once else sum(file.size or 0 for file in self.files.values())

    @property
    def once(self) -> bool:
        return any(file.once for file in self.files.values())

    def add(self, name: Name) -> None:
        path = os.path.expanduser(name)  # noqa: PTH111 - an empty name must not become "."
        if name == streams.STANDARD_INPUT:
            self._add_named(standard_input()._replace(label=streams.STANDARD_INPUT))
        elif os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
            self._add_folder(path)
        elif os.path.lexists(path):
            self._add_named(local_file(path))
        elif is_pattern(path) and (matches := glob.glob(path, recursive=True)):  # noqa: PTH207
            for match in sorted(matches):
                self.add(Path(match))
        else:
            raise ToklabError(f"There is no file or folder {path[:200]!r}. Check the path.")

    def _add_named(self, file: File) -> None:
        self.files.setdefault(file.location, file)
        self.named.add(file.location)

    def _add_folder(self, folder: str) -> None:
        found = walk(folder, gitignore="all", wanted=lambda n: n != ".git", follow_links=False)
        for file in map(local_file, found.files):
            self.files.setdefault(file.location, file)
        self.left_out += [("ignored", path) for path in found.ignored]
        self.left_out += [("link", path) for path in found.broken_links + found.linked_folders]
        self.left_out += [("unreadable", path) for path in found.unreadable]

    def read(self, reading: Reading) -> Iterator[Document]:
        log = reading.log
        for reason, path in self.left_out:
            if os.path.abspath(path) not in self.files:  # noqa: PTH100
                log.note_file(REASONS[reason], printable(path))
        for file in self.files.values():
            reading.done += file.size or 0
            try:
                text = _text_of(file, reading)
            except ToklabError:
                if file.location in self.named:
                    raise
                log.note_file(REASONS["unreadable"], file.label)
                continue
            if text is None:
                log.note_file(REASONS["binary"], file.label)
            else:
                yield Document(text, file.label, log.next_position(file.label), file.label, 1)
        if not log.counts:
            raise ToklabError("There is no text file to count.", *(f" {n}" for n in log.notes))


def _text_of(file: File, reading: Reading) -> str | None:
    """None for a binary file. A byte order mark names the encoding, and is no part of the text."""
    encoding = reading.options.encoding
    with streams.opened(file.location, file.label) as stream, streams.read_errors(file.label):
        head = stream.read(_HEAD_BYTES)
        if _is_binary(head, encoding):
            if formats.suffix(file.location) in _SURELY_TEXT and not streams.compression(head):
                raise ToklabError(
                    f"{file.label} is named as text, but is not. If it is UTF-16 without a byte "
                    "order mark, name its encoding with ",
                    ENCODING,
                    ".",
                )
            return None
        data = head + stream.read()
    text = "".join(Decoder(file.label, encoding, reading.log).decode(iter([data])))
    if DAMAGE in text:
        reading.log.note_file(_DAMAGED, file.label)
        text = text.replace(DAMAGE, "\ufffd")
    return text.removeprefix("\ufeff")


def _is_binary(head: bytes, encoding: str | None) -> bool:
    is_wide = marked_encoding(head) or b"\0" in "a".encode(encoding or "utf-8")
    if b"\0" in head:
        return not is_wide
    return bool(streams.compression(head) or formats.why_not_text(head))
