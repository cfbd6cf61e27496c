"""`truncate` against trying every start of the text."""

import random

import pytest

import toklab
from tests.support.resources import BERT, GPT2, T5

PIECES = ["token", "ization", " ", "  ", "\n", "喝茶", "🦒", "é", "e\u0301", "1234567", "แมว", "'s"]
PIECES += ["<|endoftext|>", "</s>", " the", "...", " internationalisation"]


def texts(count):
    generator = random.Random(0)
    return ["".join(generator.choices(PIECES, k=generator.randint(0, 30))) for _ in range(count)]


def check(tok, special="parse"):
    for text in texts(5):
        costs = [len(tok.encode(text[:end], special=special)) for end in range(len(text) + 1)]
        for limit in range(0, costs[-1] + 3, 3):
            longest = max(end for end, cost in enumerate(costs) if cost <= limit)
            assert tok.truncate(text, limit, special=special) == text[:longest]


@pytest.mark.parametrize("source", [GPT2, T5, BERT, "tiktoken:o200k_base"])
def test_it_is_the_longest_start_that_fits(real, source):
    check(real(source))


@pytest.mark.parametrize("special", ["parse", "text"])
def test_so_it_is_for_a_small_vocabulary(special):
    check(toklab.train(texts(30), model="bpe", vocab_size=300), special)


def test_it_ends_on_a_whole_character(real):
    assert toklab.load("bytes").truncate("喝茶 🦒🦒", 10) == "喝茶 "
    assert real("tiktoken:o200k_base").truncate("喝茶 🦒🦒", 3) == "喝茶 "


@pytest.mark.parametrize("limit", [-1, 2.5, "3", True])
def test_a_limit_that_is_no_count_is_refused(limit):
    with pytest.raises(toklab.ToklabError, match="whole number"):
        toklab.load("bytes").truncate("abc", limit)


def test_cut_adds_nothing_and_decode_reads_what_encode_prints(cli):
    assert cli("cut", "-t", "bytes", "--max-tokens", "5", "喝茶").out == "喝"
    ids = cli("encode", "-t", "bytes", "hé").out
    assert ids == "[104, 195, 169]\n"
    assert "hé" in cli("decode", "-t", "bytes", ids).out
