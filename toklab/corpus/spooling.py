"""Several passes over a source that can be read only once."""

import pickle
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import IO

from toklab.core.errors import ToklabError
from toklab.corpus.collection import Corpus, start
from toklab.corpus.documents import Document
from toklab.corpus.passes import Reading

_BATCH = 64


@dataclass(frozen=True)
class _Spool:
    """Pickled batches of documents. Each pass keeps its own place in the file."""

    file: IO[bytes]
    size: int
    once: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)

    def read(self, reading: Reading) -> Iterator[Document]:
        counts = reading.log.counts
        offset = 0
        while offset < self.size:
            with self.lock:
                self.file.seek(offset)
                batch = pickle.load(self.file)
                offset = reading.done = self.file.tell()
            counts.update((document.group, document.position + 1) for document in batch)
            yield from batch


def is_replayable(corpus: Corpus) -> bool:
    """False for standard input, pipes and iterators, on which a second pass is an error."""
    return not any(part.once for part in corpus._parts)


@contextmanager
def replayable(corpus: Corpus) -> Iterator[Corpus]:
    """`corpus` itself if it can be read again; otherwise a copy on disk, removed on leaving."""
    if is_replayable(corpus):
        yield corpus
        return
    with tempfile.TemporaryFile() as file:  # it has no name, so not even a kill leaves it behind
        reading = start(corpus)
        try:
            while batch := list(islice(reading, _BATCH)):
                pickle.dump(batch, file)
            file.flush()
        except OSError as error:
            raise ToklabError(
                f"Cannot keep a copy of {corpus.name} for a second pass: {error}. Save the corpus "
                "as a file, or point TMPDIR at a folder with more room."
            ) from error
        notes = reading.log.source_notes()
        yield replace(corpus, _parts=(_Spool(file, file.tell()),), _notes=notes)
