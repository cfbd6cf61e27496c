import re

import pytest

import toklab

ENGLISH = [document.text for document in toklab.udhr(["English"])]
# Each document has a word of its own, which only a tokenizer that has seen it can know.
SIGNED = [f"shared q{a}{b}x q{a}{b}x" for a in "abcdefgh" for b in "abcde"]


@pytest.mark.parametrize("model", ["wordlevel", "bpe", "unigram", "wordpiece"])
def test_each_point_is_a_real_training_at_that_size(model):
    learn, held, sizes = ENGLISH[:20], ENGLISH[20:], [270, 280]
    result = toklab.coverage(learn, model=model, held_out=held, sizes=sizes, min_frequency=1)
    trained = [toklab.train(learn, model=model, vocab_size=n, min_frequency=1) for n in sizes]
    expected = toklab.compare(trained, held).summary
    assert result.table.vocab_size.tolist() == [tok.vocab_size for tok in trained]
    assert result.table.fertility.tolist() == expected.fertility.tolist()
    assert result.table.lost_share.tolist() == expected.lost_share.tolist()


def test_wordlevel_coverage_is_the_share_of_words_that_are_not_unknown():
    result = toklab.coverage(ENGLISH[:20], held_out=ENGLISH[20:])
    words = re.findall(r"\w+|[^\w\s]+", " ".join(ENGLISH[20:]))
    assert len(result.points) > 2
    assert (result.words, result.exhausted) == (len(words), True)
    for point in result.points:
        tok = toklab.train(ENGLISH[:20], vocab_size=point.vocab_size)
        ids = tok.encode(" ".join(words))
        assert point.coverage == pytest.approx(
            1 - ids.count(tok.special_tokens["<unk>"]) / len(ids)
        )
    reopened = toklab.load_result(result.to_json())
    assert reopened == result
    assert reopened.to_html().count("<circle") == len(result.points)


def test_a_stream_is_split_and_its_own_words_stay_unknown():
    assert toklab.coverage(iter(SIGNED)).points[-1].coverage == pytest.approx(1 / 3)
