"""The pre-tokens of a training text with their counts, which is all that a model learns from."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from toklab.corpus.training.passages import TrainingText
from toklab.features.make.train.pipeline import TextRules
from toklab.features.make.train.trainers import count_words

GroupCounts = dict[str, Counter[str]]

_BATCH_CHARACTERS = 8_000_000


class Words:
    """The words of `text` under one pipeline. They are counted when first needed."""

    def __init__(
        self, text: TrainingText, pipeline: TextRules, counts: GroupCounts | None = None
    ) -> None:
        self.text = text
        self.pipeline = pipeline
        self._counts = counts

    @property
    def counted(self) -> bool:
        return self._counts is not None

    def counts(self) -> Mapping[str, Mapping[str, int]]:
        """By group, or all under "" if the text does not keep its groups apart."""
        if self._counts is None:
            [self._counts] = count_together(self.text, [self.pipeline])
        return self._counts


def count_together(text: TrainingText, pipelines: Sequence[TextRules]) -> list[GroupCounts]:
    """The words under each pipeline, from one pass over the text."""
    totals: list[GroupCounts] = [defaultdict(Counter) for _ in pipelines]
    stages = [(pipeline.pre_tokenizer(), pipeline.normalizing()) for pipeline in pipelines]
    for group, passages in _batches(text):
        for pipeline, stage, total in zip(pipelines, stages, totals, strict=True):
            total[group].update(count_words(pipeline.prepared(passages), *stage))
    return [dict(total) for total in totals]


def _batches(text: TrainingText) -> Iterator[tuple[str, list[str]]]:
    waiting: defaultdict[str, list[str]] = defaultdict(list)
    characters = 0
    for group, passage in text.with_groups():
        waiting[group].append(passage)
        characters += len(passage)
        if characters > _BATCH_CHARACTERS:
            yield from waiting.items()
            waiting.clear()
            characters = 0
    yield from waiting.items()
