"""Read a corpus again after a failed spot check, even one that is a stream."""

import math
import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import IO

from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.corpus import Corpus, ReadLog, start
from toklab.corpus.spooling import is_replayable
from toklab.counting.batches import Batch, batches
from toklab.counting.job import Tuning


class Rereading:
    """What has been read of a stream is kept in a temporary file, as far as there is room."""

    def __init__(self, corpus: Corpus, tuning: Tuning, *, keep: bool) -> None:
        self._tuning = tuning
        self._corpus, self._pass = corpus, start(corpus)
        self._batches: Iterator[Batch] | None = None
        self._batch_ends = [0]  # stored bytes read by the end of each batch
        self._files = ExitStack()
        self._copy: IO[bytes] | None = None
        if keep and not is_replayable(corpus):
            with suppress(OSError):
                self._copy = self._files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    @property
    def log(self) -> ReadLog:
        return self._pass.log

    def progress(self, counted: float = math.inf) -> tuple[int, int | None]:
        """The stored bytes that `counted` batches took, and the total. Reading is further on."""
        if counted >= len(self._batch_ends) - 1:
            return self._pass.done, self._pass.total
        before, after = self._batch_ends[int(counted) : int(counted) + 2]
        return before + int((after - before) * (counted % 1)), self._pass.total

    def read(self) -> Iterator[Batch]:
        if self._batches is None or is_replayable(self._corpus):
            self._pass, self._batch_ends = start(self._corpus), [0]
            self._batches = batches(self._pass, self._tuning)
        elif self._copy is None:
            raise ToklabError(
                f"A spot check found the fast path at odds with the reference, and there was no "
                f"room to keep {self._corpus.name} for a second pass. Run again with ",
                Option("engine", python='engine="reference"', cli="--engine reference"),
                ".",
            )
        else:
            end = self._copy.seek(0, os.SEEK_END)
            self._copy.seek(0)
            while self._copy.tell() < end:
                yield pickle.load(self._copy)
        for batch in self._batches:
            self._keep(batch)
            self._batch_ends.append(self._pass.done)
            yield batch

    def _keep(self, batch: Batch) -> None:
        if self._copy is not None:
            with suppress(OSError):
                pickle.dump(batch, self._copy)
                self._copy.flush()
                if self._copy.tell() <= self._tuning.kept_stream_bytes:
                    return
            self.close()

    def close(self) -> None:
        self._copy = None
        with suppress(OSError):
            self._files.close()
