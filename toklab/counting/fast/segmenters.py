"""Turn documents into numbered pieces, and have worker threads measure the pieces that are new.

A segmenter serves all the tokenizers that can be cut in the same places.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from typing import NamedTuple

import numpy as np

from toklab.core.errors import ToklabError, message_of
from toklab.counting.fast.cache import PieceCache, as_rows
from toklab.counting.job import Job
from toklab.counting.measuring import Measured, Measurer, run_counters
from toklab.metrics.texts import Texts
from toklab.tokenizer.splitting import chunks
from toklab.tokenizer.splitting.split_points import SplitPoints

_REFERENCE_TASK_CHARACTERS = 50_000
_FAST_TASK_BYTES = 300_000  # roughly; smaller ones pass the interpreter's lock around too often


class _TaskResult(NamedTuple):
    rows: np.ndarray  # as the cache holds them
    by_tokenizer: dict[int, Measured]


class Segmented(NamedTuple):
    """Texts as piece numbers. The cache knows them all once `wait` has returned."""

    numbers: np.ndarray
    firsts: np.ndarray  # where each text's pieces start in `numbers`, and where the last ones end
    cache: PieceCache
    tasks: list[Future[_TaskResult]]

    def wait(self, tick: Callable[[float], None]) -> None:
        """Call this in the order in which texts were segmented. `tick` gets the share done."""
        count = len(self.tasks)
        for done in range(count):
            tick(done / count)
            self.cache.extend(*self.tasks.pop(0).result())

    def pieces(self, first: int, last: int) -> np.ndarray:
        """The piece numbers of the texts from `first` up to `last`."""
        return self.numbers[self.firsts[first] : self.firsts[last]]


class Segmenter:
    """The reference engine: each document is one piece. Only a huge one is cut."""

    spot_checked = False

    def __init__(
        self, job: Job, measurers: Sequence[Measurer], found: SplitPoints | None = None
    ) -> None:
        self.job, self.measurers, self._split_points = job, measurers, found

    @property
    def working(self) -> list[Measurer]:
        """The tokenizers that have not failed."""
        return [measurer for measurer in self.measurers if measurer.failure is None]

    def engine_name(self, measurer: Measurer) -> str:
        return "reference"

    def segment(self, texts: Texts, pool: Executor) -> Segmented:
        numbers = np.arange(len(texts) + 1)
        cache = PieceCache(self.job, [measurer.index for measurer in self.measurers], len(texts))
        return Segmented(numbers[:-1], numbers, cache, self._submit(texts, pool))

    def parts_of(self, document: str) -> Iterator[Texts]:
        """A huge document, about a batch at a time."""
        if self._split_points is None:
            self._split_points = self.job.split_points(self.measurers[0].index)
        tuning = self.job.tuning
        held: list[chunks.Chunk] = []
        for chunk in chunks.cut(self._split_points, document, tuning.chunk_characters):
            for measurer in self.working:
                try:
                    chunks.check_length(measurer.engine, chunk.text, tuning.uncut_bytes)
                except ToklabError as error:
                    measurer.failure = message_of(error)
            if not self.working:
                return
            if held and chunk.start - held[0].start >= tuning.batch_characters:
                yield self._texts_of(held)
                held = []
            held.append(chunk)
        yield self._texts_of(held)

    def _texts_of(self, held: list[chunks.Chunk]) -> Texts:
        continues = [chunk.start > 0 for chunk in held]
        return Texts.of([chunk.text for chunk in held], continues, self.job.word_rule)

    def _submit(self, texts: Texts, pool: Executor) -> list[Future[_TaskResult]]:
        size = _REFERENCE_TASK_CHARACTERS
        if all(measurer.pipeline for measurer in self.measurers):
            wide = np.count_nonzero(texts.points > 0x7FF) / max(1, len(texts.points))
            size = int(_FAST_TASK_BYTES / (1 + 2 * wide))
        return [pool.submit(self._measure, part) for part in texts.slices(size)]

    def _measure(self, texts: Texts) -> _TaskResult:
        measured = {}
        for measurer in self.working:
            try:
                measured[measurer.index] = measurer.measure(texts, self._split_points)
            except ToklabError as error:
                measurer.failure = message_of(error)
        counters = [run_counters(self.job.text_counters, texts, len(texts))]
        for measurer in self.measurers:
            if measurer.index in measured:
                counters.append(measured[measurer.index].counters)
            else:
                counters.append(np.zeros((len(self.job.token_counters), len(texts)), np.int32))
        return _TaskResult(as_rows(counters), measured)


class CompiledSegmenter(Segmenter):
    """The fast path for tokens that span spaces: the kernels take whole documents."""

    spot_checked = True

    def engine_name(self, measurer: Measurer) -> str:
        return "compiled" if measurer.pipeline else "reference"

    def segment(self, texts: Texts, pool: Executor) -> Segmented:
        from toklab.counting.compiled.texts import CompiledTexts

        return super().segment(CompiledTexts.like(texts), pool)


class CachingSegmenter(Segmenter):
    """The fast path: cuts at every split point, and measures a piece only when it first occurs."""

    spot_checked = True

    def __init__(self, job: Job, measurers: Sequence[Measurer], found: SplitPoints) -> None:
        from toklab.counting.compiled.pieces import PieceNumbers
        from toklab.counting.fast.compiled_cache import CompiledCache

        super().__init__(job, measurers, found)
        indices = [measurer.index for measurer in measurers]
        self._empty_cache = partial(CompiledCache, job, indices, 2 * job.tuning.cached_pieces)
        self._numbers, self._cache = PieceNumbers(found, job.tuning), self._empty_cache()

    def engine_name(self, measurer: Measurer) -> str:
        return "compiled" if measurer.pipeline else "pieces"

    def segment(self, texts: Texts, pool: Executor) -> Segmented:
        numbers, firsts, new = self._numbers.add(texts)
        if len(new) == len(self._numbers):  # the numbers have started afresh
            self._cache = self._empty_cache()
        return Segmented(numbers, firsts, self._cache, self._submit(new, pool))
