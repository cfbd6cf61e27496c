"""Split a corpus into pieces that other processes and machines can read on their own.

    log = ReadLog()
    for shard in split(corpus):     # picklable, and cheap: no file is read through
        reading = shard.read()
        for document in reading: ...
        log.extend(reading.log)
    finish(corpus, log)

Together and in order, the shards hold exactly the texts of a plain pass. A document's `position`
and `line` count from the start of its shard, but a bad row has its true line.
"""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, replace

from toklab.core.encodings import encoding_of
from toklab.corpus.collection import Corpus, start
from toklab.corpus.documents import Document
from toklab.corpus.log import ReadLog
from toklab.corpus.options import Options
from toklab.corpus.passes import Part, Pass, Reading
from toklab.corpus.readers import formats, streams
from toklab.corpus.readers.file_parts import FilePart
from toklab.corpus.readers.parquet import is_parquet, row_groups
from toklab.corpus.readers.text import ends_lines_with_returns

SHARD_BYTES = 32 << 20


@dataclass(frozen=True)
class Shard:
    """A file, a range of its lines or row groups, or a batch of documents from memory."""

    part: Part
    options: Options

    @property
    def size(self) -> int:
        """Stored bytes, or 0 if they are not known."""
        return self.part.size or 0

    def read(self) -> Pass:
        return Pass([self.part], self.options)

    def __iter__(self) -> Iterator[Document]:
        return iter(self.read())


@dataclass(frozen=True)
class _Batch:
    """Documents that travel with their shard, and know their positions already."""

    documents: list[Document]
    size: int
    once: bool = False

    def read(self, reading: Reading) -> Iterator[Document]:
        for document in self.documents:
            reading.log.next_position(document.group)
            yield document


def in_files(corpus: Corpus) -> bool:
    """Whether workers can read the corpus themselves."""
    return all(isinstance(part, FilePart) and not part.once for part in corpus._parts)


def split(corpus: Corpus, size: int = SHARD_BYTES, log: ReadLog | None = None) -> Iterator[Shard]:
    """Shards of about `size` stored bytes, where the format allows. They are made as needed.

    A corpus that is not `in_files` is read and finished here, and its shards carry the documents.
    `log` then receives the log of that pass, which stands for the shards' own.
    """
    if not in_files(corpus):
        reading = start(corpus)
        yield from (Shard(batch, corpus._options) for batch in _batches(reading, size))
        if log is not None:
            log.extend(reading.log)
        return
    for part in corpus._parts:
        assert isinstance(part, FilePart)
        yield from (Shard(piece, corpus._options) for piece in _pieces(part, corpus._options, size))


def _batches(reading: Pass, size: int) -> Iterator[_Batch]:
    batch: list[Document] = []
    held = 0
    for document in reading:
        batch.append(document)
        held += len(document.text) + 1
        if held >= size:
            yield _Batch(batch, held)
            batch, held = [], 0
    if batch:
        yield _Batch(batch, held)


def _pieces(part: FilePart, options: Options, size: int) -> list[FilePart]:
    if part.size is None or part.size <= size:
        return [part]
    with streams.opened(part.location, part.label) as file:
        with streams.read_errors(part.label):
            head = file.read(streams.BLOCK * 2)
        if is_parquet(head, part.format):
            return _row_group_pieces(part, row_groups(file, part.label), size)
    by_line = _readable_from_any_line(part, head, options)
    if by_line is None:
        return [part]
    spans = ((at, min(at + size, part.size)) for at in range(0, part.size, size))
    return [replace(by_line, span=(first, end), size=end - first) for first, end in spans]


def _readable_from_any_line(part: FilePart, head: bytes, options: Options) -> FilePart | None:
    """`part` with its format and encoding filled in, if each line is a document on its own."""
    if streams.compression(head) or part.format == "spreadsheet":
        return None
    if not part.encoding and formats.why_not_text(head):
        return None
    if not part.encoding and encoding_of(head) != "utf-8":
        return None  # each range could be taken for another code page
    encoding = codecs.lookup(part.encoding or "utf-8").name
    if encoding != "utf-8" and not encoding.startswith(("cp125", "iso8859")):
        return None  # in other encodings, the byte of a line feed can be part of a character
    text = head[: streams.BLOCK].decode(encoding, "replace").removeprefix("\ufeff")
    kind = formats.text_format(part.format, text, options)
    by_line = kind == "jsonl" or (kind == "text" and part.unit == "line")
    if not by_line or ends_lines_with_returns(text):
        return None
    # Unless the start proves UTF-8, each range finds the encoding itself, and notes a guess.
    is_utf8 = encoding == "utf-8" and not head.isascii()
    return replace(
        part,
        format="jsonl" if kind == "jsonl" else part.format,
        encoding="utf-8" if is_utf8 else part.encoding,
    )


def _row_group_pieces(part: FilePart, sizes: list[int], size: int) -> list[FilePart]:
    pieces, first, held = [], 0, 0
    for end, stored in enumerate(sizes, 1):
        held += stored
        if held >= size or end == len(sizes):
            pieces.append(replace(part, format="parquet", span=(first, end), size=held))
            first, held = end, 0
    return pieces or [part]
