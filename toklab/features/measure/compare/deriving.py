"""From the totals of a pass to the rows, intervals and differences of a comparison."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from toklab.core.errors import ToklabError, unknown_choice
from toklab.corpus import english_group, udhr
from toklab.counting.intervals.bootstrap import effective_documents, interval
from toklab.counting.intervals.ratios import paired_ratio
from toklab.counting.intervals.replicates import Replicates
from toklab.counting.tally import Tally
from toklab.counting.totals import Totals
from toklab.features.measure.compare.result import FEW_DOCUMENTS, Difference, Example
from toklab.features.measure.compare.rows import MetricRow
from toklab.metrics.columns import LOSS_LIMIT
from toklab.metrics.declarations import Counts, Metric, ratio
from toklab.metrics.size import TOKENS


def reference_group(tally: Tally, asked: str | None) -> str:
    """The group asked for, in any letter case or by the name or code of a UDHR language."""
    if asked is None:
        return english_group(tally.groups) or next(iter(tally.groups))
    if asked in tally.groups:
        return asked
    if alike := [name for name in tally.groups if name.casefold() == asked.casefold()]:
        return alike[0]
    with suppress(ToklabError):
        if (language := next(iter(udhr([asked]))).group) in tally.groups:
            return language
    raise unknown_choice("reference group", asked, tally.groups)


class Figures:
    """`names` are those of the tokenizers that were counted to the end, by index."""

    def __init__(self, totals: Totals, names: Mapping[int, str], seed: int) -> None:
        self._totals, self._names = totals, names
        self.differences: list[Difference] = []
        rows = {}
        for group, replicates in Replicates(totals, seed).by_group():
            rows[group] = {i: self._row(i, group, replicates.get(i)) for i in names}
            lossy = {index for index, row in rows[group].items() if row.lossy}
            self.differences += self._differences(group, lossy)
        self.differences = _with_holm(self.differences)
        self.summary = tuple(rows.pop(None).values())
        self.by_group = tuple(rows[group][index] for index in names for group in rows)

    def examples(self) -> tuple[Example, ...]:
        examples = []
        for found in self._totals.tally.candidates:
            tokens = {name: found.tokens[index] for index, name in self._names.items()}
            if len(set(tokens.values())) > 1:
                start = (found.group, found.position, found.text, found.characters)
                examples.append(Example(*start, tokens, found.file, found.line))
        return tuple(examples)

    def _row(self, index: int, group: str | None, replicates: Counts | None) -> MetricRow:
        counts = self._totals.counts(index, group)
        columns: dict[str, Any] = {}
        for metric in self._totals.job.metrics:
            columns[metric.name] = metric.value(counts)
            if metric.interval and replicates:
                low, high = _interval(metric, counts, replicates)
                columns |= {f"{metric.name}_low": low, f"{metric.name}_high": high}
        lossy = (columns["lost_share"] or 0) > LOSS_LIMIT
        return MetricRow(tokenizer=self._names[index], group=group, lossy=lossy, **columns)

    def _differences(self, group: str | None, lossy: set[int]) -> Iterator[Difference]:
        slots, columns = self._slots(group), self._totals.job.resampled_columns
        tokens = {index: slots[:, columns.index((TOKENS.name, index))] for index in self._names}
        few = self._resampled_documents(group) < FEW_DOCUMENTS
        for (i, a), (j, b) in combinations(self._names.items(), 2):
            found = ratio(int(tokens[i].sum()), int(tokens[j].sum()))
            test = paired_ratio(tokens[i], tokens[j])
            loses = i in lossy or j in lossy
            yield Difference(a, b, group, found, *test, lossy=loses, few_documents=few)

    def _slots(self, group: str | None) -> np.ndarray:
        """A row of counters for each document. The translations of a document share a row."""
        groups = self._totals.tally.groups
        if group is not None:
            return groups[group].slots
        slots = [each.slots for each in groups.values()]
        return np.concatenate(slots) if self._totals.reference is None else np.sum(slots, axis=0)

    def _resampled_documents(self, group: str | None) -> int:
        """The translations of a document are resampled together, so they count as one."""
        groups = self._totals.tally.groups
        counted = self._totals.reference if group is None else group
        if counted is None:
            return sum(each.documents for each in groups.values())
        return groups[counted].documents


def _interval(
    metric: Metric, counts: Counts, replicates: Counts
) -> tuple[float | None, float | None]:
    documents = effective_documents(replicates[TOKENS])
    low, high = interval(metric.evaluate(replicates), documents)
    if metric.noise and low is not None:
        _, noise = interval(metric.noise(counts, replicates), documents)
        low = max(min(low, metric.value(counts) - noise), 0.0)
    return low, high


def _with_holm(differences: list[Difference]) -> list[Difference]:
    """The pairs on the whole corpus are one family of tests, and those of all groups another."""
    whole = [found for found in differences if found.group is None]
    grouped = [found for found in differences if found.group is not None]
    return [
        replace(found, p_holm=corrected)
        for family in (grouped, whole)
        for found, corrected in zip(family, holm([each.p_value for each in family]), strict=True)
    ]


def holm(p_values: list[float | None]) -> list[float | None]:
    """Holm's step-down correction. A test without a p-value is not counted."""
    tests = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    corrected: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, place) in enumerate(tests):
        highest = max(highest, (len(tests) - rank) * p)
        corrected[place] = min(highest, 1.0)
    return corrected
