"""The Corpus: a description of documents, which are read only while you iterate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from toklab.core.errors import ToklabError, notice
from toklab.corpus.alignment import check_aligned
from toklab.corpus.documents import Document
from toklab.corpus.groups import lookalikes, without_compression_suffix
from toklab.corpus.log import ReadLog
from toklab.corpus.options import Options
from toklab.corpus.passes import Part, Pass
from toklab.corpus.readers.file_parts import FilePart
from toklab.corpus.readers.streams import is_url

_TYPICAL_COMPRESSION = 4


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Documents in groups. Iterating streams them from their source, afresh each time.

    `credit` is the attribution that a bundled corpus asks for.
    """

    name: str
    _parts: tuple[Part, ...]
    _options: Options
    credit: str = ""
    _arguments: tuple[str, ...] | None = None
    _notes: tuple[str, ...] = ()  # warned of when it was made, and kept for results

    @property
    def parallel(self) -> bool:
        """Whether the groups are translations of one another, aligned by position."""
        return self._options.parallel

    @property
    def size(self) -> int | None:
        """Roughly how many bytes of text there are, or None for a stream of unknown length."""
        total = 0
        for part in self._parts:
            if part.size is None:
                return None
            file = part.location if isinstance(part, FilePart) else ""
            compressed = without_compression_suffix(file) != file
            total += part.size * _TYPICAL_COMPRESSION if compressed else part.size
        return total

    def __iter__(self) -> Iterator[Document]:
        return iter(start(self))

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}{', parallel' if self.parallel else ''}>"


def options_of(corpus: Corpus) -> Options:
    return corpus._options


def arguments_of(corpus: Corpus) -> tuple[str, ...] | None:
    """What names the corpus on a command line; None for texts in memory."""
    return corpus._arguments


def files_of(corpus: Corpus) -> list[Path]:
    """The local files that the corpus reads."""
    files = (part for part in corpus._parts if isinstance(part, FilePart))
    return [Path(file.location) for file in files if not file.once and not is_url(file.location)]


def with_lines_joined(corpus: Corpus) -> Corpus:
    """The same text in fewer documents, unless single lines matter. The log still counts lines."""
    if corpus.parallel or corpus._options.skip_bad_rows:
        return corpus
    return replace(corpus, _options=replace(corpus._options, joins_lines=True))


def start(corpus: Corpus) -> Pass:
    """A pass over the corpus, with its progress and its log."""
    return Pass(corpus._parts, corpus._options, partial(finish, corpus))


def finish(corpus: Corpus, log: ReadLog) -> None:
    """End a whole pass: warn of the log's notes, and refuse an empty or misaligned corpus."""
    if log.documents or log.skipped_rows:
        for note in log.new_notes():
            notice(note)
    log.earlier_notes = corpus._notes + log.earlier_notes
    if not log.documents:
        raise ToklabError(
            f"The corpus {corpus.name!r} holds no documents. Give it at least one text."
        )
    if corpus._options.group_column and (pair := lookalikes(log.counts)):
        notice(
            f"The groups {pair[0]!r} and {pair[1]!r} differ only in spelling. If they are one "
            "group, give them one label."
        )
    if corpus.parallel:
        check_aligned(log)
