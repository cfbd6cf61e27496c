"""The pre-tokens of a training text with their counts, which is all that a model learns from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from toklab.corpus.training.passages import TrainingText
from toklab.counting.compiled.symbols import Stage
from toklab.counting.learning import words as compiled
from toklab.features.make.train.pipeline import TextRules
from toklab.features.make.train.trainers import count_by_library

GroupCounts = dict[str, Counter[str]]

_BATCH_CHARACTERS = 300_000  # text that never fills a batch is not worth compiling the kernels for
_LIBRARY_BATCH_CHARACTERS = 8_000_000


class Words:
    """The words of `text` under one pipeline. They are counted when first needed."""

    def __init__(
        self, text: TrainingText, pipeline: TextRules, counts: GroupCounts | None = None
    ) -> None:
        self.text = text
        self.pipeline = pipeline
        self._counts = counts

    def counts(self) -> Mapping[str, Mapping[str, int]]:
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


def count_words(texts: Iterable[str], pre_tokenizer: Any, normalizer: Any = None) -> dict[str, int]:
    """How often each pre-token occurs. The two steps are objects of the `tokenizers` library."""
    counter = _WordCounter(pre_tokenizer, normalizer)
    for text in texts:
        counter.add(text, "")
    return counter.counts().get("", {})


class _WordCounter:
    """Counts in batches: on the kernels where they have the pre-tokenizer, else by the library."""

    def __init__(self, pre_tokenizer: Any, normalizer: Any) -> None:
        self._pre_tokenizer, self._normalizer = pre_tokenizer, normalizer
        self._waiting: defaultdict[str, list[str]] = defaultdict(list)
        self._characters = 0
        self._tables: defaultdict[str, compiled.WordTable] = defaultdict(compiled.WordTable)
        self._counts: GroupCounts = {}

    def add(self, text: str, group: str) -> None:
        self._waiting[group].append(text)
        self._characters += len(text)
        if self._characters < _BATCH_CHARACTERS:
            return
        if self._stages or self._characters > _LIBRARY_BATCH_CHARACTERS:
            self._count_waiting(self._stages)

    def counts(self) -> GroupCounts:
        self._count_waiting(self._stages if self._tables else None)
        for group, table in self._tables.items():
            counts = Counter(table.counts())
            counts.update(self._counts[group])
            self._counts[group] = counts
        return self._counts

    @cached_property
    def _stages(self) -> list[Stage] | None:
        return compiled.stages_of(self._pre_tokenizer)

    def _count_waiting(self, stages: list[Stage] | None) -> None:
        for group, texts in self._waiting.items():
            counts, normalizer = self._counts.setdefault(group, Counter()), self._normalizer
            if stages:
                texts = list(map(normalizer.normalize_str, texts)) if normalizer else texts
                points, starts, texts = compiled.split(texts, stages)
                self._tables[group].add(points, starts)
                normalizer = None
            if texts:
                counts.update(count_by_library(texts, self._pre_tokenizer, normalizer))
        self._waiting.clear()
        self._characters = 0
