"""Stream a sample of a data set's rows: the first ones of a few files, spread over the split."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from huggingface_hub import HfApi, HfFileSystem

from toklab.core import cache
from toklab.core.errors import ToklabError
from toklab.core.messages import Message
from toklab.core.processes import run_in_subprocess
from toklab.corpus.documents import Document, RawRow
from toklab.corpus.hub.address import Address
from toklab.corpus.hub.layout import select
from toklab.corpus.log import FileNote
from toklab.corpus.options import SAMPLE_ROWS, Options
from toklab.corpus.passes import Reading
from toklab.corpus.readers.file_parts import FilePart
from toklab.corpus.readers.formats import named_format
from toklab.corpus.readers.rows import Table, documents, raw_rows
from toklab.tokenizer.loading.hub import explained

DEFAULT_ROWS = 10_000

_DEFAULT_BYTES = 50_000_000  # where rows are whole books, the default sample ends sooner
_SAMPLED_FILES = 8
_BLOCK_BYTES = 1 << 20
_ANSWER_SECONDS = 30
# A server reads a stranger's files in a child process, within these limits.
_CHILD_SECONDS, _CHILD_MB = 120, 1_500


class _Sample(NamedTuple):
    rows: dict[str, list[tuple[int, Any]]]  # each file's rows, with their numbers
    is_whole: bool
    size: int


@dataclass
class _HubFile(FilePart):
    token: str | bool | None = None

    def _opened(self) -> AbstractContextManager[BinaryIO]:
        system = HfFileSystem(token=self.token, skip_instance_cache=True)
        return system.open(self.location, "rb", block_size=_BLOCK_BYTES)


@dataclass
class HubPart:
    """One split at one commit."""

    address: Address  # with nothing left open
    files: list[str]
    group: str
    token: str | bool | None = field(repr=False)
    size: int | None = None
    once: bool = False

    def __str__(self) -> str:
        repo, commit, config, split = self.address
        return f"{repo}@{commit}:{config}:{split}"

    def read(self, reading: Reading) -> Iterator[Document]:
        for table in self._tables(reading):
            yield from documents(table, reading)

    def raw_rows(self, reading: Reading) -> Iterator[RawRow]:
        """A trainer will see every row, so these are sampled only on request, or on a server."""
        if reading.options.sample_rows or reading.options.max_bytes:
            for table in self._tables(reading):
                yield from raw_rows(table, reading)
            return
        for name in self.files:
            with explained(self.address.repo, self.address.revision, name):
                yield from self._file(name, reading.options).raw_rows(reading)

    def _tables(self, reading: Reading) -> Iterator[Table]:
        options = reading.options
        # What one token has read must not reach a visitor with another. Only a hash is stored.
        key = f"{self} {options} {self.token}"
        sample = cache.cached("dataset-sample-1", key, lambda: self._fetch(options))
        if not sample.is_whole:
            reading.log.note_file(_sample_note(sample, len(self.files)), self.group)
        reading.count_against_limit(sample.size if options.sample_rows else 0, self.group)
        for name, rows in sample.rows.items():
            yield Table(rows, self.group, f"{self.address.repo}/{name}", "row")

    def _fetch(self, options: Options) -> _Sample:
        if options.max_bytes is None:
            return self._sample(options)
        what = f"Reading {self.address.repo}"
        return run_in_subprocess(
            self._sample, [options], what=what, seconds=_CHILD_SECONDS, memory_mb=_CHILD_MB
        )

    def _sample(self, options: Options) -> _Sample:
        wanted = options.sample_rows or DEFAULT_ROWS
        # Rows that were asked for, and translations, must not be cut short by their length.
        by_rows = options.sample_rows or options.parallel
        most_bytes = None if by_rows else min(_DEFAULT_BYTES, options.max_bytes or _DEFAULT_BYTES)
        names = self.files if options.sample_rows else _spread(self.files)
        rows: dict[str, list[tuple[int, Any]]] = {}
        is_whole, size = len(names) == len(self.files), 0
        for done, name in enumerate(names):
            files_left = len(names) - done
            share = wanted if options.sample_rows else wanted // files_left
            room = most_bytes and (most_bytes - size) // files_left
            rows[name], taken, ended = self._first_rows(name, options, share, room)
            wanted, size, is_whole = wanted - len(rows[name]), size + taken, is_whole and ended
            if not wanted:
                return _Sample(rows, is_whole and files_left == 1, size)
        return _Sample(rows, is_whole, size)

    def _first_rows(
        self, name: str, options: Options, most_rows: int, most_bytes: int | None
    ) -> tuple[list[tuple[int, Any]], int, bool]:
        """The rows, their size, and whether the file has no more."""
        file = self._file(name, options)
        rows: list[tuple[int, Any]] = []
        size = 0
        with explained(self.address.repo, self.address.revision, name):
            found = file.numbered_rows(Reading([file], replace(options, max_bytes=None)))
            for number, row in islice(found, most_rows):
                rows.append((number, row))
                size += len(str(row).encode(errors="replace"))
                if most_bytes is not None and size > most_bytes:
                    break
            return rows, size, next(found, None) is None

    def _file(self, name: str, options: Options) -> _HubFile:
        repo, commit, _, _ = self.address
        return _HubFile(
            location=f"datasets/{repo}@{commit}/{name}",
            label=f"{repo}/{name}",
            group=self.group,
            size=None,
            format=options.format or named_format(name),
            unit=options.unit or "line",
            encoding=options.encoding,
            token=self.token,
        )


def hub_part(address: Address, token: str | bool | None) -> HubPart:
    """Ask the Hub for the commit and the files. No row is read yet."""
    try:
        with explained(address.repo, address.revision):
            info = HfApi(token=token).dataset_info(
                address.repo, revision=address.revision, timeout=_ANSWER_SECONDS
            )
    except ToklabError as error:
        raise ToklabError(
            f"There is no file or folder {address.repo!r}, so it was looked up as a data set on "
            "the Hub. ",
            error,
        ) from error
    paths = (file.rfilename for file in info.siblings or ())
    config, split, files = select(
        address, paths, info.card_data.to_dict() if info.card_data else {}
    )
    group = ":".join(filter(None, [address.repo, address.config, address.split]))
    return HubPart(Address(address.repo, info.sha, config, split), files, group, token)


def _spread(files: list[str]) -> list[str]:
    count = min(len(files), _SAMPLED_FILES)
    return [files[number * len(files) // count] for number in range(count)]


def _sample_note(sample: _Sample, files: int) -> FileNote:
    rows = sum(map(len, sample.rows.values()))
    where = f"of {len(sample.rows)} of its {files:,} files" if files > 1 else "of its file"
    return FileNote(
        f"Only a sample was read, {rows:,} rows from the start {where}",
        Message(" For more, use ", SAMPLE_ROWS, "."),
    )
