from collections import Counter
from dataclasses import dataclass

import pytest

import toklab
from tests.features.make.workshop.toys import EMBED, model, weights
from tests.support.small import small
from toklab.features.make.add_tokens.edit import AddTokens
from toklab.features.make.edit import EDITS, Edit
from toklab.features.make.extend.edit import Extend
from toklab.features.make.run import ModelOptions, Output, run_edit
from toklab.features.make.train.edit import Train

# Each document has a word of its own, which only a tokenizer that has seen it can know.
SIGNED = [f"shared q{a}{b}x q{a}{b}x" for a in "abcdefgh" for b in "abcde"]


def test_the_trained_tokenizer_has_seen_everything_and_the_measured_one_has_not():
    tok, changes, _ = run_edit(Train(min_frequency=1), [], SIGNED)
    assert tok.special_tokens["<unk>"] not in tok.encode(" ".join(SIGNED))
    [row] = changes.comparison.summary_rows
    assert (row.documents, changes.held_out) == (4, True)
    assert row.lost_share == pytest.approx(8 / 14)


@pytest.mark.filterwarnings("ignore:.*yields only")
def test_the_extended_tokenizer_has_seen_everything_and_the_measured_one_has_not():
    tok, changes, _ = run_edit(Extend(new_tokens=1000), [toklab.load("bytes")], SIGNED)
    assert {len(tok.encode(text)) for text in SIGNED} == {3}
    _, after = changes.comparison.rows("texts")
    assert after.documents == 4
    assert after.tokens > 3 * 4


def test_a_corpus_too_small_to_split_still_gives_its_tokenizer():
    tok, changes, _ = run_edit(Train(min_frequency=1), [], ["a b"])
    assert tok.vocab_size == 12
    assert (changes.comparison, changes.held_out) == (None, False)
    assert "no held-out figures" in changes.method


def test_the_tokenizer_is_saved_and_reported_although_measuring_is_interrupted(tmp_path):
    class Interrupted(AddTokens):
        def measure(self, job, tok):
            raise KeyboardInterrupt

    with pytest.warns(toklab.ToklabWarning, match="Saved the"), pytest.raises(KeyboardInterrupt):
        run_edit(Interrupted(["ab"]), [toklab.load("bytes")], output=Output(tmp_path / "out"))
    assert toklab.load(tmp_path / "out").encode("ab") == [256]


@pytest.fixture
def toy_edit():
    """All that a new edit has to write."""

    @dataclass(frozen=True)
    class FrequentWords(Edit, key="frequent_words"):
        learns = "always"
        count: int = 1

        def make(self, job):
            words = Counter(word for document in job.corpus for word in document.text.split())
            return job.base.add_tokens([word for word, _ in words.most_common(self.count)])

    yield FrequentWords
    del EDITS["frequent_words"]


def test_a_new_edit_is_saved_with_its_model_and_measured_on_held_out_text(toy_edit, tmp_path):
    size = small("BPE").vocab_size
    base = toklab.load(model(small("BPE").save(tmp_path / "base").folder, size))
    output = Output(tmp_path / "out", model=ModelOptions(train_minutes=0))
    tok, changes, receipt = run_edit(toy_edit(count=41), [base], SIGNED, output=output)

    assert toklab.load(tmp_path / "out").encode(SIGNED[0]) == tok.encode(SIGNED[0])
    assert len(weights(tmp_path / "out")[EMBED]) == changes.embedding_rows == size + 41
    assert str(tmp_path / "out") in receipt
    before, after = changes.comparison.rows("texts")
    assert changes.held_out
    assert 4 * len(tok.encode(SIGNED[0])) < after.tokens < before.tokens


def test_a_new_edit_has_a_table_in_the_lab_file(toy_edit, tmp_path):
    (tmp_path / "a.txt").write_text("zorb zorb quux")
    lab = """
        corpora.a.path = "a.txt"
        tokenizers.b = { source = "bytes", frequent_words = { corpus = "a", count = 1 } }
    """
    (tmp_path / "toklab.toml").write_text(lab)
    assert toklab.load_lab(tmp_path)["b"].added_tokens == {"zorb": 256}
    (tmp_path / "toklab.toml").write_text(lab.replace("count", "cont"))
    with pytest.raises(toklab.ToklabError, match="Did you mean 'count'"):
        toklab.load_lab(tmp_path)
