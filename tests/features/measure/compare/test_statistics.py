"""Intervals and tests, against published tables and by simulation from a known truth."""

import csv
import io
import json
import random
from itertools import combinations

import numpy as np
import pytest

import toklab
from toklab.counting.intervals import student
from toklab.counting.intervals.ratios import paired_ratio
from toklab.features.measure.compare.deriving import holm

TRIALS = 400


@pytest.mark.parametrize(
    ("degrees", "t"), [(1, 12.706), (2, 4.303), (9, 2.262), (29, 2.045), (1000, 1.962)]
)
def test_students_t_matches_the_printed_table(degrees, t):
    assert student.critical_value(degrees) == pytest.approx(t, abs=1e-3)


def test_small_p_values_match_the_printed_table():
    assert student.two_sided_p(4.587, 10) == pytest.approx(0.001, rel=1e-3)
    assert student.two_sided_p(-3.291, 4092) == pytest.approx(0.001, rel=1e-2)
    assert student.two_sided_p(0, 4092) == pytest.approx(1)


def test_holm_steps_down_and_never_falls():
    corrected = holm([0.01, 0.04, None, 0.03, 0.005])
    assert corrected == pytest.approx([0.03, 0.06, None, 0.06, 0.02])


def equally_cheap(chance, documents, tokenizers):
    """Each tokenizer's tokens, on documents of uneven length."""
    return chance.poisson(chance.lognormal(4, 0.4, documents), (tokenizers, documents))


@pytest.mark.parametrize("documents", [5, 30, 200])
def test_a_paired_interval_covers_as_it_claims(documents):
    chance = np.random.default_rng(documents)
    tests = [paired_ratio(*equally_cheap(chance, documents, 2)) for _ in range(TRIALS)]
    held = np.mean([test.low <= 1 <= test.high for test in tests])
    assert 0.93 <= held <= (0.99 if documents > 5 else 1)
    assert all((test.p_value < 0.05) != (test.low <= 1 <= test.high) for test in tests)


@pytest.mark.parametrize("documents", [30, 100])
def test_it_covers_where_a_few_long_documents_make_the_difference(documents):
    """As in a manual of which a tenth is in a script that one tokenizer handles badly."""
    chance = np.random.default_rng(documents)
    ours = chance.lognormal(6, 1.1, 3000).round() + 1
    dearer = np.where(chance.random(3000) < 0.1, 2, 1.05) * chance.lognormal(0, 0.05, 3000)
    theirs = (ours * dearer).round()
    samples = chance.integers(3000, size=(TRIALS, documents))
    tests = [paired_ratio(ours[sample], theirs[sample]) for sample in samples]
    assert np.mean([test.low <= ours.sum() / theirs.sum() <= test.high for test in tests]) >= 0.93


def test_holm_holds_false_discoveries_to_five_percent():
    chance, plain, corrected = np.random.default_rng(0), 0, 0
    for _ in range(TRIALS):
        pairs = combinations(equally_cheap(chance, 200, 5), 2)
        tests = [paired_ratio(*pair).p_value for pair in pairs]
        plain += min(tests) < 0.05
        corrected += min(holm(tests)) < 0.05
    assert corrected / TRIALS <= 0.06 < 0.15 < plain / TRIALS


@pytest.mark.slow
@pytest.mark.parametrize(("costs", "true_gini"), [((1, 1, 1, 1), 0), ((1, 1, 2, 4), 0.3125)])
def test_ginis_interval_covers_also_where_costs_are_equal(costs, true_gini):
    chance, tok, held = random.Random(0), toklab.load("bytes"), 0
    for trial in range(60):
        corpus = {
            f"g{n}": ["a" * cost * chance.randint(5, 25) for _ in range(30)]
            for n, cost in enumerate(costs)
        }
        [row] = toklab.compare(tok, corpus, parallel=True, seed=trial).summary_rows
        held += row.gini_low <= true_gini <= row.gini_high
        assert row.gini_high - row.gini_low < 0.2
    assert held >= 54


@pytest.fixture(scope="module")
def three():
    plain = toklab.load("bytes")
    tokenizers = {"bytes": plain, "the": plain.add_tokens(["the"]), "same": plain}
    return toklab.compare(tokenizers, toklab.udhr(["English", "Thai"]))


def test_the_table_has_every_pair_for_the_whole_and_each_group(three):
    pairs = three.pairs
    assert len(pairs) == 9
    whole = pairs[pairs.group.isna()].set_index(["a", "b"])
    assert whole.p_value["bytes", "same"] == 1
    assert whole.p_holm["bytes", "the"] == pytest.approx(3 * whole.p_value["bytes", "the"], rel=0.4)
    assert whole.p_holm["bytes", "the"] < 0.01
    assert three.difference("the", "bytes").p_holm == whole.p_holm["bytes", "the"]


def test_it_exports_like_the_other_tables(three, cli):
    rows = list(csv.DictReader(io.StringIO(three.export("csv", table="pairs"))))
    assert [float(row["p_holm"]) for row in rows] == three.pairs.p_holm.tolist()
    assert list(json.loads(three.to_json())["pairs"][0]) == list(three.pairs)
    assert "Holm p" in three.export("latex", table="pairs")
    assert "| Thai" in three.export("markdown", table="pairs")
    run = cli("compare", "-t", "bytes", "-l", "en", "--csv", "--pairs")
    assert run.out.split()[0] == ",".join(three.pairs)


@pytest.fixture(scope="module")
def pair():
    plain = toklab.load("bytes")
    return {"bytes": plain, "tea": plain.add_tokens(["tea"])}


def test_four_documents_give_no_interval_and_support_nothing(pair):
    result = toklab.compare(pair, ["tea"] * 4)
    found = result.difference("tea", "bytes")
    assert (found.ratio, found.low, found.p_value, found.supported) == (1 / 3, None, None, False)
    assert "needs 5 documents" in result.export("markdown", table="pairs")


@pytest.mark.parametrize(("lines", "few"), [(29, True), (30, False)])
def test_translations_of_few_documents_are_still_few(pair, lines, few):
    corpus = {name: [f"tea {name * n}" for n in range(lines)] for name in ("en", "de")}
    result = toklab.compare(pair, corpus, parallel=True)
    assert result.pairs.few_documents.tolist() == [few] * 3
    assert result.difference("tea", "bytes").few_documents == few


def test_groups_that_are_not_aligned_add_up(pair):
    corpus = {name: [f"tea {name * n}" for n in range(15)] for name in "ab"}
    assert toklab.compare(pair, corpus).pairs.few_documents.tolist() == [False, True, True]
