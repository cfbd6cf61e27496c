from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toklab
from toklab.corpus.training import holdout


def split(corpus, given=None):
    other = given and toklab.read_corpus(given)
    return holdout.hold_out(toklab.read_corpus(corpus), other, lambda done, total: None)


@given(st.lists(st.text("ab ", max_size=5), min_size=2, max_size=40))
def test_no_held_out_text_is_learnt_from_and_nothing_else_is_lost(documents):
    distinct = {text.strip() for text in documents} - {""}
    if len(distinct) < 2:
        with pytest.raises(toklab.ToklabError, match="fewer than two"):
            split(documents)
        return
    train, test, *_ = split(documents)
    held = {document.text.strip() for document in test}
    assert set() < held < distinct
    assert [document.text for document in train] == [t for t in documents if t.strip() not in held]


def test_translations_are_held_out_together():
    corpus = toklab.udhr(["English", "Thai", "Hindi"])
    position = {document.text: document.position for document in corpus}
    train, test, *_ = split(corpus)
    held = Counter(position[document.text] for document in test)
    assert set(held.values()) == {3}
    assert not held.keys() & {position[document.text] for document in train}


def test_the_part_set_aside_is_bounded():
    corpus = toklab.read_corpus([f"text {n:04}" for n in range(1000)])
    _, test, *_ = holdout.set_aside(corpus, lambda done, total: None, most_characters=100)
    assert 90 < sum(len(document.text) for document in test) <= 100


def test_given_text_loses_what_was_learnt_from_however_it_was_cut():
    _, test, description, _ = split(["one\ntwo", "three"], ["two", "four", "three "])
    assert [document.text for document in test] == ["four"]
    assert "the 2 of its documents" in description
    with pytest.raises(toklab.ToklabError, match="none of it is held out"):
        split(["one\ntwo"], ["two"])
