"""The one way to count tokenizers on a corpus, for features that need no intervals."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from toklab.core.progress import Progress, tracking
from toklab.corpus import Corpus
from toklab.counting.job import DEFAULT_TUNING, Column, Job, Tuning
from toklab.counting.running import count_here
from toklab.counting.tally import NO_USES, Tally, Uses, add_uses
from toklab.metrics.columns import metric
from toklab.metrics.declarations import Counts
from toklab.metrics.size import TOKENS
from toklab.tokenizer.internals import allowed_special, engine_of
from toklab.tokenizer.tokenizer import Tokenizer


def count_corpus(
    tokenizers: Sequence[Tokenizer],
    corpus: Corpus,
    *,
    metrics: Sequence[str] = ("tokens",),
    id_counts: bool = False,
    special: str | Collection[str] = "text",
    words: str = "icu",
    progress: Progress = False,
    label: str = "Counting",
    tuning: Tuning = DEFAULT_TUNING,
) -> "Totals":
    """Count only what `metrics` need, in one pass for all the tokenizers.

    With `id_counts`, also count how often each id occurs.
    """
    job = Job(
        engines=tuple(map(engine_of, tokenizers)),
        allowed=tuple(allowed_special(tokenizer, special) for tokenizer in tokenizers),
        metrics=tuple(map(metric, metrics)),
        word_rule=words,
        id_counts=id_counts,
        tuning=tuning,
    )
    with tracking(progress, label) as advance:
        return Totals(job, count_here(job, corpus, advance))


class Totals:
    """A finished pass. A tokenizer goes by its index, and the group None is the whole corpus.

    `reference` is the reference group of a parallel corpus, which premium and Gini need.
    """

    def __init__(self, job: Job, tally: Tally, reference: str | None = None) -> None:
        self.job, self.tally, self.reference = job, tally, reference

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(self.tally.groups)

    @property
    def failures(self) -> dict[int, str]:
        """Why each tokenizer that failed did so. Its figures mean nothing."""
        return self.tally.failures

    @property
    def corpus_hash(self) -> str:
        return self.tally.corpus_hash()

    def tokens(self, tokenizer: int, group: str | None = None) -> int:
        return self._totals(tokenizer, group)[TOKENS.name]

    def value(self, name: str, tokenizer: int, group: str | None = None) -> Any:
        """The figure of a metric that was counted, or None where it is undefined."""
        return metric(name).value(self.counts(tokenizer, group))

    def id_counts(self, tokenizer: int, group: str | None = None) -> np.ndarray:
        """How often each id occurs, indexed by id."""
        assert self.job.counts_ids
        uses = self._uses(tokenizer, group)
        counts = np.zeros(self.job.engines[tokenizer].size, np.int64)
        counts[uses.ids] = uses.counts
        return counts

    def counts(self, tokenizer: int, group: str | None = None) -> Counts:
        """What a metric is computed from."""
        vocabulary = len(self.job.engines[tokenizer].ids)

        def of(name: str | None, **related: Any) -> Counts:
            uses = self._uses(tokenizer, name).counts if self.job.counts_ids else None
            totals = self._totals(tokenizer, name)
            return Counts(totals=totals, vocabulary=vocabulary, uses=uses, **related)

        if self.reference is None:
            return of(group)
        if group is None:
            return of(None, groups=[of(name) for name in self.groups])
        return of(group, reference=of(self.reference))

    def _totals(self, tokenizer: int, group: str | None) -> dict[str, int]:
        totals = self._whole if group is None else self.tally.groups[group].totals
        return by_counter(self.job.columns, totals.tolist(), tokenizer)

    def _uses(self, tokenizer: int, group: str | None) -> Uses:
        if group is None:
            return self._whole_uses[tokenizer]
        return self.tally.uses.get((group, tokenizer), NO_USES)

    @cached_property
    def _whole(self) -> np.ndarray:
        return np.sum([group.totals for group in self.tally.groups.values()], axis=0)

    @cached_property
    def _whole_uses(self) -> list[Uses]:
        tokenizers = range(len(self.job.engines))
        return [add_uses(*(self._uses(i, group) for group in self.groups)) for i in tokenizers]


def by_counter(columns: Sequence[Column], values: Any, tokenizer: int) -> dict[str, Any]:
    """Of `values`, one for each column, the text's and one tokenizer's, by counter name."""
    pairs = zip(columns, values, strict=True)
    return {name: value for (name, index), value in pairs if index in (None, tokenizer)}
