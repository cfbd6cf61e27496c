"""Read one file, or one piece of it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Any, BinaryIO

from toklab.core.errors import ToklabError
from toklab.core.messages import Message
from toklab.corpus.documents import Document, RawRow
from toklab.corpus.log import FileNote
from toklab.corpus.options import FORMAT, TEXT_COLUMN
from toklab.corpus.passes import Reading
from toklab.corpus.readers import formats, streams
from toklab.corpus.readers.csv import csv_rows
from toklab.corpus.readers.decoding import Decoder
from toklab.corpus.readers.json import json_rows, line_rows
from toklab.corpus.readers.parquet import MAGIC, is_parquet, parquet_rows
from toklab.corpus.readers.plain import text_documents
from toklab.corpus.readers.rows import BLANK, Rows, Table, documents, raw_rows
from toklab.corpus.readers.text import Text

_NO_DOCUMENTS = FileNote("These files hold no documents")
_LIKE_ROWS = FileNote(
    "Read as lines of plain text, though the lines look like rows of data",
    Message(" To read one column, name it with ", TEXT_COLUMN, "."),
)


@dataclass
class FilePart:
    """The file at `location`, which messages and documents call `label`.

    `span` narrows it to a range of bytes, or of row groups in Parquet.
    """

    location: str
    label: str
    group: str
    size: int | None
    format: str | None
    unit: str
    encoding: str | None = None
    span: tuple[int, int] | None = None
    once: bool = False
    _used: bool = field(default=False, init=False)

    def read(self, reading: Reading) -> Iterator[Document]:
        found = chain.from_iterable(self._documents(each, reading) for each in self._open(reading))
        first = next(found, None)
        if first is not None:
            yield first
            yield from found
        elif self.span is None:
            if reading.options.groups_by_file:
                reading.log.counts.setdefault(self.group, 0)
            if not reading.options.parallel and self.unit != "file":
                reading.log.note_file(_NO_DOCUMENTS, self.label)

    def raw_rows(self, reading: Reading) -> Iterator[RawRow]:
        for content in self._open(reading):
            if isinstance(content, Table):
                yield from raw_rows(content, reading)
            else:
                yield from (
                    RawRow(d.text, d.file, d.line) for d in self._documents(content, reading)
                )

    def numbered_rows(self, reading: Reading) -> Iterator[tuple[int, Any]]:
        """What `documents` takes: each parsed row or text, with its line."""
        for content in self._open(reading):
            if isinstance(content, Table):
                yield from (row for row in content.rows if row[1] is not BLANK)
            else:
                yield from ((d.line, d.text) for d in self._documents(content, reading))

    def _opened(self) -> AbstractContextManager[BinaryIO]:
        return streams.opened(self.location, self.label)

    def _documents(self, content: Table | Text, reading: Reading) -> Iterator[Document]:
        if isinstance(content, Table):
            return documents(content, reading)
        return text_documents(content, self.unit, reading, self.group, self._true_line())

    def _open(self, reading: Reading) -> Iterator[Table | Text]:
        """What the file holds: plain text, a table, or in a workbook several."""
        if self.once and self._used:
            raise ToklabError(f"{self.label} can be read only once. Save it as a file first.")
        self._used = True
        with self._opened() as file:
            if self._is_stored_as_parquet(file):
                yield self._parquet(file, reading, self.size or 0)
            elif self.span:
                blocks = streams.line_range(file, *self.span, self.label, reading)
                yield self._text_content(blocks, reading)
            else:
                yield from self._stream_contents(streams.blocks(file, self.label, reading), reading)

    def _stream_contents(self, blocks: Iterator[bytes], reading: Reading) -> Iterator[Table | Text]:
        head = next(blocks, b"")
        blocks = chain([head], blocks)
        if self.format == "spreadsheet":
            from toklab.corpus.readers.spreadsheets import sheet_tables

            with _on_disk(blocks) as copy:
                yield from sheet_tables(copy, self.label, self.group, reading)
        elif self.format == "parquet" or is_parquet(head, None):
            with _on_disk(blocks) as copy:  # Parquet is read from its end
                yield self._parquet(copy, reading, 0)
        elif not self.encoding and (reason := formats.why_not_text(head)):
            raise ToklabError(f"{self.label} is {reason}.")
        else:
            yield self._text_content(blocks, reading)

    def _is_stored_as_parquet(self, file: BinaryIO) -> bool:
        if self.once or self.format not in ("parquet", None):
            return False
        with streams.read_errors(self.label):
            if not file.seekable():
                return False
            head = file.read(len(MAGIC) + 1)
            file.seek(0)
        return is_parquet(head, self.format)

    def _parquet(self, file: BinaryIO, reading: Reading, stored_size: int) -> Table:
        rows = parquet_rows(file, self.label, reading, self.span, stored_size)
        return Table(rows, self.group, self.label, "row")

    def _text_content(self, blocks: Iterator[bytes], reading: Reading) -> Table | Text:
        from_start = self.span is None or self.span[0] == 0
        text = Text(blocks, Decoder(self.label, self.encoding, reading.log), from_start=from_start)
        if self.span:
            kind = "jsonl" if self.format == "jsonl" else "text"
        else:
            kind = formats.text_format(self.format, text.peek(), reading.options)
        if kind == "text":
            if from_start:
                self._check_plain_text(text.peek(), reading)
            return text
        if kind == "jsonl":
            rows: Rows = line_rows(text)
        elif kind == "json":
            rows = json_rows(text, reading)
        else:
            rows = csv_rows(text, "\t" if kind == "tsv" else ",", reading)
        return Table(rows, self.group, self.label, true_line=self._true_line())

    def _check_plain_text(self, head: str, reading: Reading) -> None:
        """Say so if the user named columns, or seems to have meant the file as a table."""
        options = reading.options
        if not options.named_columns:
            unsure = self.format in (None, formats.TXT) and not options.unit
            if unsure and formats.looks_like_rows(head):
                reading.log.note_file(_LIKE_ROWS, self.label)
            return
        column = options.group_column or options.text_columns[0]
        if not options.groups_by_file or not (options.allow_plain_text or options.format):
            raise ToklabError(
                f"{self.label} is plain text, so it has no column {column!r}. Name no column for "
                "it. If the file is a table, name its format with ",
                FORMAT,
                ".",
            )
        reading.log.note_file(
            FileNote(f"Read as plain text, with no column {column!r}"), self.label
        )

    def _true_line(self) -> Callable[[int], int]:
        """Lines before a range are counted only when a bad row has to be named."""
        if self.span is None:
            return int
        start = self.span[0]
        before = cache(lambda: streams.lines_before(self.location, start, self.label))
        return lambda line: before() + line


@contextmanager
def _on_disk(blocks: Iterator[bytes]) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as copy:
        copy.writelines(blocks)
        copy.flush()
        copy.seek(0)
        yield copy
