import json

import pytest

import toklab
from toklab.tokenizer.loading import catalogue


@pytest.fixture
def offer(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TOKLAB_TOKENIZERS", raising=False)

    def offer(today, older):
        monkeypatch.setattr(catalogue, "opening_names", lambda: today)
        monkeypatch.setattr(catalogue, "DEFAULTS", older)

    return offer


def test_an_older_tokenizer_stands_in_for_one_that_cannot_be_loaded(offer, cli):
    toklab.load("bytes").save("old")
    offer(["bytes", "./absent"], ["./gone", "./old", "spare=bytes"])
    run = cli("compare", "-l", "en", "--json")
    assert [row["tokenizer"] for row in json.loads(run.out)["summary"]] == ["bytes", "./old"]
    assert (run.code, "Could not load ./absent, so this uses ./old" in run.err) == (0, True)


def test_with_none_at_hand_the_error_says_what_to_do(offer, cli):
    offer(["./absent"], ["./gone"])
    run = cli("compare", "-l", "en")
    assert (run.code, "name a tokenizer" in run.err) == (1, True)
