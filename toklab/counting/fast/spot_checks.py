"""Check the fast path against the reference on excerpts of each batch."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from toklab.core.errors import ToklabError
from toklab.counting.fast.segmenters import Segmented, Segmenter
from toklab.counting.measuring import Measurer, finish_documents, run_counters
from toklab.metrics.texts import Texts

# A call to the reference has a fixed cost, so the excerpts of this many batches share one.
_BATCHES_A_CHECK = 32


class Mismatch(Exception):
    """A spot check failed. The arguments are the indices of the tokenizers."""


class _Sample(NamedTuple):
    """Some excerpts, and what the fast path made of them."""

    excerpts: Sequence[str]
    text_sums: np.ndarray
    token_sums: dict[int, np.ndarray]  # by tokenizer, as are the ids
    ids: dict[int, np.ndarray]


class SpotChecks:
    """No count is to be trusted until `verify` has returned."""

    def __init__(self) -> None:
        self._waiting: dict[Segmenter, list[_Sample]] = {}

    def add(self, segmenter: Segmenter, segmented: Segmented, excerpts: Sequence[str]) -> None:
        """The last texts of `segmented` are the `excerpts`."""
        firsts, cache = segmented.firsts[-len(excerpts) - 1 :], segmented.cache
        numbers = segmented.numbers[firsts[0] :]
        ids = {each.index: cache.ids(each.index, numbers) for each in segmenter.working}
        samples = self._waiting.setdefault(segmenter, [])
        samples.append(_Sample(excerpts, *cache.sums(numbers, firsts - firsts[0]), ids))
        if len(samples) == _BATCHES_A_CHECK:
            _check(segmenter, self._waiting.pop(segmenter))

    def verify(self) -> None:
        while self._waiting:
            _check(*self._waiting.popitem())


def _check(segmenter: Segmenter, samples: list[_Sample]) -> None:
    """The reference reads the excerpts whole."""
    job = segmenter.job
    texts = _texts_of(samples, job.word_rule)
    found = np.hstack([sample.text_sums for sample in samples])
    text_agrees = np.array_equal(
        finish_documents(job.text_counters, found),
        finish_documents(job.text_counters, run_counters(job.text_counters, texts, len(texts))),
    )
    wrong = [
        measurer.index
        for measurer in segmenter.working
        if not (text_agrees and _agrees(Measurer(job, measurer.index), samples, texts))
    ]
    if wrong:
        raise Mismatch(*wrong)


def _agrees(reference: Measurer, samples: list[_Sample], texts: Texts) -> bool:
    try:
        expected = reference.measure(texts)
    except ToklabError:  # an excerpt may end in half a word that has no token: check the others
        return len(samples) == 1 or all(
            _agrees(reference, [each], _texts_of([each], texts.word_rule)) for each in samples
        )
    counters, index = reference.job.token_counters, reference.index
    sums = np.hstack([sample.token_sums[index] for sample in samples])
    ids = np.concatenate([sample.ids[index] for sample in samples])
    return np.array_equal(ids, expected.ids) and np.array_equal(
        finish_documents(counters, sums), finish_documents(counters, expected.counters)
    )


def _texts_of(samples: list[_Sample], word_rule: str) -> Texts:
    return Texts.of([text for sample in samples for text in sample.excerpts], word_rule=word_rule)
