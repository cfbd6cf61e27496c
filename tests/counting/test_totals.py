from collections import Counter

import pytest

import toklab
from tests.counting.pipelines import awkward, small
from tests.counting.tuned import FAST
from toklab.counting.job import DEFAULT_TUNING, Tuning
from toklab.counting.totals import count_corpus

CORPUS = {"one": awkward(150, seed=1), "two": awkward(50, seed=2)}


def tokenizers():
    return [small("gpt2"), small("unigram"), small("llama2"), toklab.load("bytes")]


@pytest.mark.parametrize(
    ("tuning", "engines"),
    [(FAST, ["compiled"] * 4), (DEFAULT_TUNING, ["reference"] * 4)],
)
def test_totals_and_id_counts_are_those_of_encode(tuning, engines):
    totals = count_corpus(tokenizers(), toklab.read_corpus(CORPUS), id_counts=True, tuning=tuning)
    assert [totals.tally.engines[index] for index in range(4)] == [{name} for name in engines]
    assert totals.groups == ("one", "two")
    for index, tok in enumerate(tokenizers()):
        for group, texts in [*CORPUS.items(), (None, CORPUS["one"] + CORPUS["two"])]:
            expected = Counter(i for text in texts for i in tok.encode(text, special="text"))
            counts = totals.id_counts(index, group)
            assert {i: n for i, n in enumerate(counts.tolist()) if n} == expected
            assert totals.tokens(index, group) == expected.total()


def test_only_the_counters_of_the_metrics_asked_for_are_counted():
    totals = count_corpus(tokenizers(), toklab.read_corpus(CORPUS), metrics=["lost_share"])
    assert {counter.name for counter in totals.job.counters} == {"tokens", "lost", "visible"}
    rows = toklab.compare(tokenizers(), CORPUS, special="text").rows("two")
    assert [totals.value("lost_share", i, "two") for i in range(4)] == [r.lost_share for r in rows]


def test_a_failure_leaves_the_other_tokenizers():
    tuning = Tuning(batch_characters=100, chunk_characters=10, uncut_bytes=50)
    corpus = toklab.read_corpus(["word " * 100])
    totals = count_corpus([small("spanning"), toklab.load("bytes")], corpus, tuning=tuning)
    assert list(totals.failures) == [0]
    assert totals.tokens(1) == 500
