import pytest

import toklab
from toklab.features.make.workshop.steps import (
    edit_and_measure,
    extend_and_measure,
    train_and_measure,
)

# Each document has a word of its own, which only a tokenizer that has seen it can know.
SIGNED = [f"shared q{a}{b}x q{a}{b}x" for a in "abcdefgh" for b in "abcde"]


def test_the_trained_tokenizer_has_seen_everything_and_the_measured_one_has_not():
    tok, changes = train_and_measure(SIGNED, min_frequency=1)
    assert tok.special_tokens["<unk>"] not in tok.encode(" ".join(SIGNED))
    [row] = changes.comparison.summary_rows
    assert (row.documents, changes.held_out) == (4, True)
    assert row.lost_share == pytest.approx(8 / 14)


@pytest.mark.filterwarnings("ignore:.*yields only")
def test_the_extended_tokenizer_has_seen_everything_and_the_measured_one_has_not():
    tok, changes = extend_and_measure(toklab.load("bytes"), SIGNED, new_tokens=1000)
    assert {len(tok.encode(text)) for text in SIGNED} == {3}
    _, after = changes.comparison.rows("texts")
    assert after.documents == 4
    assert after.tokens > 3 * 4


def test_a_corpus_too_small_to_split_still_gives_its_tokenizer():
    tok, changes = train_and_measure(["a b"], min_frequency=1)
    assert tok.vocab_size == 12
    assert (changes.comparison, changes.held_out) == (None, False)
    assert "no held-out figures" in changes.method


def test_the_tokenizer_is_kept_although_measuring_fails(tmp_path):
    kept = []
    with pytest.raises(toklab.ToklabError, match="missing"):
        edit_and_measure(
            toklab.load("bytes"), tmp_path / "missing.txt", tokens=["ab"], keep=kept.append
        )
    assert kept[0].encode("ab") == [256]
