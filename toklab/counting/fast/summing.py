"""Add up the pieces of one batch: first by document, then by group."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from toklab.counting.batches import Batch
from toklab.counting.fast.id_counts import IdCounter
from toklab.counting.fast.segmenters import Segmented, Segmenter
from toklab.counting.fast.spot_checks import SpotChecks
from toklab.counting.job import Job
from toklab.counting.measuring import finish_documents
from toklab.counting.tally import (
    Candidate,
    GroupTally,
    Tally,
    digest_of,
    fold,
    furthest_apart,
)
from toklab.metrics.size import TOKENS
from toklab.metrics.texts import Texts

_EXAMPLE_CHARACTERS = 500

Tick = Callable[[float], None]
"""Told how much is done. It cancels the pass by raising."""


def part_of(tick: Tick, start: float, share: float) -> Tick:
    """A tick from 0 to 1 for the work that takes `tick` from `start` on by `share`."""
    return partial(_scaled, tick, start, share)


def _scaled(tick: Tick, start: float, share: float, done: float) -> None:
    tick(start + share * done)


class BatchCount:
    """Making one hands the batch to the workers; `finish` waits for them and gives its tally."""

    def __init__(
        self,
        job: Job,
        batch: Batch,
        segmenters: Sequence[Segmenter],
        ids: IdCounter,
        checks: SpotChecks,
        pool: Executor,
        tick: Tick,
    ) -> None:
        self._ids, self._checks = ids, checks
        self._job, self._batch, self._pool, self._tick = job, batch, pool, tick
        documents = [] if batch.huge else batch.strings
        checked = Texts.of(documents + batch.excerpts, word_rule=job.word_rule)
        unchecked = checked.between(0, len(documents))
        self._begun = [
            (each, each.segment(checked if each.spot_checked else unchecked, pool))
            for each in segmenters
        ]
        tokenizers, size = len(job.engines), len(batch.strings)
        self._text_sums = np.zeros((len(job.text_counters), size), np.int64)
        self._token_sums = np.zeros((tokenizers, len(job.token_counters), size), np.int64)

    def finish(self) -> Tally:
        share = 1 / len(self._begun)
        for number, (segmenter, segmented) in enumerate(self._begun):
            tick = part_of(self._tick, number * share, share)
            tick(0)
            segmented.wait(part_of(tick, 0, 0 if self._batch.huge else 1))
            if segmenter.spot_checked:
                self._checks.add(segmenter, segmented, self._batch.excerpts)
            if self._batch.huge:
                text_sums = self._add_huge_document(segmenter, tick)
            else:
                text_sums = self._add_documents(segmenter, segmented)
            if segmenter.working:  # one whose tokenizers have all failed may have stopped early
                self._text_sums = text_sums
        return self._tally()

    def _add_documents(self, segmenter: Segmenter, segmented: Segmented) -> np.ndarray:
        firsts = segmented.firsts[: len(self._batch.strings) + 1]
        text_sums, token_sums = segmented.cache.sums(segmented.numbers, firsts)
        for index, sums in token_sums.items():
            self._token_sums[index] = sums
        for group, rows in self._batch.groups.items():
            self._ids.add(
                segmenter, segmented.cache, group, segmented.pieces(rows.start, rows.stop)
            )
        return text_sums

    def _add_huge_document(self, segmenter: Segmenter, tick: Tick) -> np.ndarray:
        (group,), (document,) = self._batch.groups, self._batch.strings
        total, done = np.zeros_like(self._text_sums), 0.0
        for texts in segmenter.parts_of(document):
            segmented = segmenter.segment(texts, self._pool)
            share = len(texts.points) / len(document)
            segmented.wait(part_of(tick, done, share))
            done += share
            as_one_text = segmented.firsts[[0, -1]]
            text_sums, token_sums = segmented.cache.sums(segmented.numbers, as_one_text)
            total += text_sums
            for index, sums in token_sums.items():
                self._token_sums[index] += sums
            self._ids.add(segmenter, segmented.cache, group, segmented.numbers)
        return total

    def _tally(self) -> Tally:
        job, batch = self._job, self._batch
        text_values = finish_documents(job.text_counters, self._text_sums)
        token_values = [finish_documents(job.token_counters, sums) for sums in self._token_sums]
        values = np.concatenate([text_values, *token_values]).T  # a row for each document
        resampled = values[:, [job.columns.index(column) for column in job.resampled_columns]]
        tally = Tally()
        for group, rows in batch.groups.items():
            part = slice(rows.start, rows.stop)
            tally.groups[group] = GroupTally(
                documents=len(rows),
                digest=digest_of(batch.hashes[part]),
                totals=values[part].sum(axis=0),
                slots=fold(resampled[part]),
            )
        if job.examples:
            tokens = self._token_sums[:, job.token_counters.index(TOKENS)].T
            tally.candidates = [self._candidate(row, tokens[row]) for row in furthest_apart(tokens)]
        return tally

    def _candidate(self, row: int, tokens: np.ndarray) -> Candidate:
        group, rows = next(item for item in self._batch.groups.items() if row in item[1])
        text, (file, line) = self._batch.strings[row], self._batch.places[row]
        return Candidate(
            group=group,
            position=row - rows.start,
            text=text[:_EXAMPLE_CHARACTERS],
            characters=len(text),
            tokens=tuple(tokens.tolist()),
            file=file,
            line=line,
        )
