"""Words counted on the kernels equal those that the library counts."""

import pytest

import toklab
from tests.support.resources import unavailable
from toklab.counting.compiled import native
from toklab.features.make.train import words
from toklab.features.make.train.pipeline import TextRules
from toklab.features.make.train.trainers import count_by_library

RULES = [
    TextRules("bpe"),
    TextRules("bpe", pattern="gpt2", digits="single", normalizer=("nfkc", "lowercase")),
    TextRules("bpe", byte_fallback=True),
    TextRules("bpe", across_words=True),
    TextRules("wordpiece"),
    TextRules("wordlevel"),
]


@pytest.mark.parametrize("rules", RULES)
def test_the_kernels_count_as_the_library_does(rules, monkeypatch):
    if not native.available("learning"):
        unavailable("Numba is not installed")
    texts = [document.text + "\n" for document in (*toklab.udhr(), *toklab.samples())][::3]
    steps = (rules.pre_tokenizer(), rules.normalizing())
    left_to_the_library = []

    def library(texts, *steps):
        left_to_the_library.extend(texts)
        return count_by_library(texts, *steps)

    monkeypatch.setattr(words, "_BATCH_CHARACTERS", 3000)
    monkeypatch.setattr(words, "count_by_library", library)
    assert words.count_words(texts, *steps) == count_by_library(texts, *steps)
    assert len(left_to_the_library) < len(texts) / 10
