import pytest
from tokenizers import Regex, Tokenizer, models, pre_tokenizers

import toklab
from tests.support.resources import GPT2, SMOL, T5
from toklab import ToklabError


def splitting(pattern):
    """A tokenizer with every number up to 999, which splits digits by `pattern`."""
    words = ["[UNK]", "x", *(f"{n:0{width}}" for width in (1, 2, 3) for n in range(10**width))]
    tok = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "[UNK]"))
    steps = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Split(Regex(pattern), "isolated")]
    tok.pre_tokenizer = pre_tokenizers.Sequence(steps)
    return tok


@pytest.mark.parametrize(
    ("pattern", "scheme", "f1"),
    [
        (r"\d{1,3}(?=(\d{3})*\b)", "threes from the right", 1),
        (r"\d{1,3}", "threes from the left", (1 + 2 + 3) / 18),  # right for 6, 9 and 12 digits
        (r"\d", "single digits", 2 * 18 / (66 + 18)),
        (r"\d{1,2}", "twos from the left", 2 * 8 / (30 + 18)),
    ],
)
def test_a_scheme_is_named_and_scored(pattern, scheme, f1):
    row = toklab.align(splitting(pattern)).summary.iloc[0]
    assert (row.number_scheme, row.digit_consistency) == (scheme, 1)
    assert row.place_value_f1 == pytest.approx(f1)


def test_the_schemes_of_real_tokenizers(real):
    result = toklab.align([real(name) for name in (SMOL, "tiktoken:o200k_base", GPT2, T5)])
    schemes = ["single digits", "threes from the left", "irregular", "irregular"]
    assert result.summary.number_scheme.tolist() == schemes
    assert result.summary.digit_consistency[2] < 0.8
    thai = result.by_group[result.by_group.group == "Thai"].set_index("tokenizer")
    assert thai.number_scheme[[GPT2, T5]].tolist() == ["parts of digits", "unknown digits"]
    assert thai.lossy[[GPT2, T5]].tolist() == [False, True]


@pytest.mark.slow
def test_qwen_cuts_single_digits(data):
    qwen = toklab.load(data / "vocabularies/qwen.tiktoken", pattern="qwen")
    assert toklab.align(qwen).summary.number_scheme[0] == "single digits"


def test_numbers_of_ones_own():
    result = toklab.align(splitting(r"\d{1,3}"), numbers=[1234, "123456"])
    assert result.summary.place_value_recall[0] == 1 / 2
    [example] = result.examples
    assert (example.units, example.pieces) == (("1", "234"), (("123", 1), ("4", 1)))


@pytest.mark.parametrize("numbers", [["1,000"], [-1], [], 1.5, False])
def test_what_is_no_whole_number_is_refused(numbers):
    with pytest.raises(ToklabError, match=r"not a run of digits|nothing to measure"):
        toklab.align("bytes", numbers=numbers)
