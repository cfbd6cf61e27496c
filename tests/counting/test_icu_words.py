"""The fast path's shortcut for words, against ICU itself."""

import random
import sys

import numpy as np

from tests.counting.pipelines import awkward
from toklab.counting.compiled import icu
from toklab.counting.compiled.texts import CompiledTexts
from toklab.metrics.texts import Texts


def assert_same_words(strings):
    plain = Texts.of(strings)
    for found, expected in zip(CompiledTexts.like(plain).words, plain.words, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_awkward_text():
    assert_same_words(awkward(2000))


def test_every_mixture_of_letters_digits_and_what_joins_them():
    chance = random.Random(0)
    alphabet = "aé я1٣_‿.'’:·,;-\"²\t\r\n"
    assert_same_words(["".join(chance.choices(alphabet, k=6)) for _ in range(20_000)])


def test_every_character_that_it_may_take_in_several_contexts():
    contexts = ["a{0}b", "1{0}2", "a.{0}", "{0},1", "{0}{0}_", " {0}", "a:{0}'{0}"]
    assert_same_words([each.format(chr(point)) for point in range(0x3100) for each in contexts])


def test_icu_is_reached_without_the_lock_and_else_through_python(monkeypatch):
    texts = ["我们喝茶，他们看书。", "สวัสดีครับ", "𠀀a 🦒カタカナ", ""]
    assert icu._functions() or sys.platform != "linux"
    assert_same_words(texts)
    monkeypatch.setattr(icu, "_functions", lambda: None)
    assert_same_words(texts)
