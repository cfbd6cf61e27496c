"""The pre-tokens of a training text with their counts, which is all that a model learns from."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property, partial
from typing import Any

from toklab.corpus.training.passages import TrainingText
from toklab.counting.learning import words as compiled
from toklab.features.make.train.pipeline import TextRules
from toklab.features.make.train.trainers import count_by_library

GroupCounts = Mapping[str, Mapping[str, int]]

_BATCH_CHARACTERS = 300_000  # text that never fills a batch is not worth compiling the kernels for
_LIBRARY_BATCH_CHARACTERS = 8_000_000
_THREADS = 2  # one splits while the other fills the table


class Words:
    """The words of `text` under one pipeline. They are counted when first needed."""

    def __init__(
        self, text: TrainingText, pipeline: TextRules, counts: GroupCounts | None = None
    ) -> None:
        self.text = text
        self.pipeline = pipeline
        self._counts = counts

    def counts(self) -> GroupCounts:
        """By group, or all under "" if the text does not keep its groups apart."""
        if self._counts is None:
            [self._counts] = count_together(self.text, [self.pipeline])
        return self._counts


def count_together(text: TrainingText, pipelines: Sequence[TextRules]) -> list[GroupCounts]:
    """The words under each pipeline, from one pass over the text."""
    counters = [_WordCounter(each.pre_tokenizer(), each.normalizing()) for each in pipelines]
    join_lines = all(pipeline.model == "bpe" and not pipeline.pattern for pipeline in pipelines)
    for group, passage in text.with_groups(join_lines=join_lines):
        for pipeline, counter in zip(pipelines, counters, strict=True):
            for prepared in pipeline.prepared([passage]):
                counter.add(prepared, group)
    return [counter.counts() for counter in counters]


def count_words(
    texts: Iterable[str], pre_tokenizer: Any, normalizer: Any = None
) -> Mapping[str, int]:
    """How often each pre-token occurs. The two steps are objects of the `tokenizers` library."""
    counter = _WordCounter(pre_tokenizer, normalizer)
    for text in texts:
        counter.add(text, "")
    return counter.counts().get("", {})


class _WordCounter:
    """Counts in batches: on the kernels where they have the pre-tokenizer, else by the library.

    While the caller reads on, each batch is split on a thread of its own.
    """

    def __init__(self, pre_tokenizer: Any, normalizer: Any) -> None:
        self._pre_tokenizer, self._normalizer = pre_tokenizer, normalizer
        self._waiting: defaultdict[str, list[str]] = defaultdict(list)
        self._characters = 0
        self._tables: defaultdict[str, compiled.WordTable] = defaultdict(compiled.WordTable)
        self._counts: dict[str, Counter[str]] = {}  # by the library
        self._pool = ThreadPoolExecutor(_THREADS, "toklab-words")
        self._running: deque[Future[None]] = deque()

    def add(self, text: str, group: str) -> None:
        self._waiting[group].append(text)
        self._characters += len(text)
        if self._characters < _BATCH_CHARACTERS:
            return
        if self._splitter or self._characters > _LIBRARY_BATCH_CHARACTERS:
            self._count_waiting(self._splitter)

    def counts(self) -> GroupCounts:
        splitter = self._splitter if self._tables else None
        self._count_waiting(splitter)
        self._wait(leaving=0)
        self._pool.shutdown()
        if splitter is None:
            return self._counts
        return {
            group: splitter.finish(self._tables.pop(group), counts)
            for group, counts in self._counts.items()
        }

    @cached_property
    def _splitter(self) -> compiled.Splitter | None:
        return compiled.splitter_of(self._pre_tokenizer)

    def _count_waiting(self, splitter: compiled.Splitter | None) -> None:
        for group, texts in self._waiting.items():
            counts = self._counts.setdefault(group, Counter())
            if splitter:
                work = partial(self._count, texts, splitter, self._tables[group], counts)
                self._running.append(self._pool.submit(work, list(self._running)))
                self._wait(leaving=2 * _THREADS)
            else:
                counts.update(count_by_library(texts, self._pre_tokenizer, self._normalizer))
        self._waiting.clear()
        self._characters = 0

    def _count(
        self,
        texts: list[str],
        splitter: compiled.Splitter,
        table: compiled.WordTable,
        counts: Counter[str],
        earlier: list[Future[None]],
    ) -> None:
        if self._normalizer:
            texts = list(map(self._normalizer.normalize_str, texts))
        words, refused = splitter.split(texts)
        wait(earlier)  # a table takes one batch at a time, and in order
        table.add(words)
        if refused:
            counts.update(count_by_library(refused, self._pre_tokenizer, None))

    def _wait(self, leaving: int) -> None:
        while len(self._running) > leaving:
            self._running.popleft().result()
