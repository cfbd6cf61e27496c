"""Run a job's counters on some texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from toklab.core.errors import ToklabError, native_failures
from toklab.counting.encoded import assemble
from toklab.counting.job import Job
from toklab.counting.reference import encode_on_reference
from toklab.metrics.declarations import Counter
from toklab.metrics.texts import Texts, Tokenized
from toklab.tokenizer.engine import Engine
from toklab.tokenizer.splitting.split_points import SplitPoints

if TYPE_CHECKING:
    from toklab.counting.compiled.pipeline import CompiledPipeline


class Measured(NamedTuple):
    counters: np.ndarray  # a row for each of the job's token counters, a column for each text
    ids: np.ndarray
    offsets: np.ndarray  # where each text's ids start


def run_counters(counters: Sequence[Counter], read: Texts | Tokenized, size: int) -> np.ndarray:
    """A row for each counter, with a column for each of `size` texts."""
    rows = np.empty((len(counters), size), np.int32)
    for row, counter in zip(rows, counters, strict=True):
        row[:] = counter.count(read)
    return rows


def finish_documents(counters: Sequence[Counter], sums: np.ndarray) -> np.ndarray:
    """From the sums of each document's pieces, the documents' own values."""
    values = sums.astype(np.int64)
    for row, counter in zip(values, counters, strict=True):
        if counter.per_document:
            row[:] = counter.per_document(row)
    return values


@dataclass
class Measurer:
    """One tokenizer during a pass. Its library encodes whatever the compiled pipeline refuses."""

    job: Job
    index: int
    pipeline: "CompiledPipeline | None" = None
    failure: str | None = None

    @property
    def engine(self) -> Engine:
        return self.job.engines[self.index]

    def measure(self, texts: Texts, cut_by: SplitPoints | None = None) -> Measured:
        parts, left = [], np.arange(len(texts))
        if pipeline := self.pipeline:
            try:
                with native_failures("The fast path failed"):
                    parts.append(pipeline.encode(self.engine, texts, self.job.reads))
                left = np.delete(left, parts[0].chosen)
            except ToklabError:  # the reference can still count it
                self.pipeline = None
        if len(left):
            allowed, reads = self.job.allowed[self.index], self.job.reads
            parts.append(
                encode_on_reference(self.engine, allowed, texts, left, cut_by=cut_by, reads=reads)
            )
        tokenized = assemble(texts, self.engine, parts)
        counters = run_counters(self.job.token_counters, tokenized, len(texts))
        return Measured(counters, tokenized.ids, tokenized.offsets)
