"""Check the fast path against the reference on excerpts of each batch."""

from collections.abc import Sequence

import numpy as np

from toklab.core.errors import ToklabError
from toklab.counting.fast.segmenters import Segmented, Segmenter
from toklab.counting.measuring import Measurer, finish_documents, run_counters
from toklab.metrics.texts import Texts


class Mismatch(Exception):
    """A spot check failed. The arguments are the indices of the tokenizers."""


def spot_check(segmenter: Segmenter, segmented: Segmented, excerpts: Sequence[str]) -> None:
    """The last texts of `segmented` are the `excerpts`; the reference now reads them whole."""
    job, cache = segmenter.job, segmented.cache
    texts = Texts.of(excerpts, word_rule=job.word_rule)
    firsts = segmented.firsts[-len(texts) - 1 :]
    numbers, firsts = segmented.numbers[firsts[0] :], firsts - firsts[0]
    text_sums, token_sums = cache.sums(numbers, firsts)
    text_agrees = np.array_equal(
        finish_documents(job.text_counters, text_sums),
        finish_documents(job.text_counters, run_counters(job.text_counters, texts, len(texts))),
    )
    wrong = []
    for measurer in segmenter.working:
        try:
            expected = Measurer(job, measurer.index).measure(texts, anchor="")
        except ToklabError:  # an excerpt may end in half a word that has no token
            continue
        counters_agree = np.array_equal(
            finish_documents(job.token_counters, token_sums[measurer.index]),
            finish_documents(job.token_counters, expected.counters),
        )
        ids_agree = np.array_equal(cache.ids(measurer.index, numbers), expected.ids)
        if not (text_agrees and counters_agree and ids_agree):
            wrong.append(measurer.index)
    if wrong:
        raise Mismatch(*wrong)
