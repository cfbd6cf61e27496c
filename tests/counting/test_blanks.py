"""Split points within whitespace, against each library on whole texts."""

import numpy as np
import pytest
import tokenizers
from tokenizers import AddedToken

import toklab
from tests.counting.pipelines import SHAPES, indented, small
from toklab.counting.compiled.pieces import PieceNumbers
from toklab.counting.job import Tuning
from toklab.metrics.texts import Texts
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.splitting.split_points import LAST_SPACE, LINE_START


def pieces_of(found, texts):
    numbers, firsts, new = PieceNumbers(found, Tuning()).add(Texts.of(texts))
    return [new.strings(each) for each in np.split(numbers, firsts[1:-1])]


def assert_pieces_give_the_ids_of_the_whole(engine, texts):
    """By each of its rules alone, since the tokenizers beside it may leave it either."""
    wholes = engine.encode_batch(texts)
    for rule in engine.split_points.in_blanks:
        found = engine.split_points._replace(in_blanks=frozenset([rule]))
        for (first, *later), whole in zip(pieces_of(found, texts), wholes, strict=True):
            ids = engine.encode(first)
            for piece in later:
                anchor = found.anchor_of(piece)
                ids += engine.encode(anchor + piece)[len(engine.encode(anchor)) :]
            assert ids == whole, (rule, first, later)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("gpt2", ["if", " x", ":", "\n\n   ", " go", "\n\tnow", "\nend", "\n //"]),
        ("qwen", ["if", " x", ":\n\n", "    go", "\n", "\tnow", "\n", "end", "\n //"]),
    ],
)
def test_a_word_is_one_piece_however_it_is_indented(shape, expected):
    assert pieces_of(engine_of(small(shape)).split_points, ["".join(expected)]) == [expected]


def test_which_pipelines_split_whitespace():
    found = {shape: engine_of(small(shape)).split_points for shape in SHAPES}

    def with_rule(rule):
        return {shape for shape in found if found[shape] and rule in found[shape].in_blanks}

    assert with_rule(LINE_START) == {"qwen", "llama3", "o200k", "marks"}
    assert with_rule(LAST_SPACE) == {"gpt2", "bert", "spaced", "words", *with_rule(LINE_START)}


@pytest.mark.parametrize("source", ["p50k_base", "cl100k_base", "o200k_base"])
def test_ranks(real, source):
    engine = engine_of(real(f"tiktoken:{source}"))
    assert engine.split_points.in_blanks
    assert_pieces_give_the_ids_of_the_whole(engine, indented(1000))


@pytest.mark.parametrize("shape", ["gpt2", "qwen", "bert"])
@pytest.mark.parametrize(
    "options",
    [{}, {"lstrip": True}, {"rstrip": True}, {"single_word": True}, {"normalized": False}],
)
def test_added_tokens_that_hold_or_swallow_whitespace(shape, options):
    holding = ["\n\n", "\ncat", "\n ", "  ", " cat", "cat\n", "cat  ", "\t", "x\n7", "x  7"]
    for content in ["cat", "<s>", "é", *holding]:
        made = tokenizers.Tokenizer.from_str(engine_of(small(shape)).tokenizer_json())
        made.add_tokens([AddedToken(content, **options)])
        engine = engine_of(toklab.load(made))
        if engine.split_points:
            around = zip(indented(100, seed=1), indented(100, seed=2), strict=True)
            texts = [f"{before[-4:]}{content}{after[:4]}x" for before, after in around]
            assert_pieces_give_the_ids_of_the_whole(engine, texts + indented(30))


@pytest.mark.parametrize(("joined", "expected"), [("\n", {LINE_START}), ("▁", set()), ("x", set())])
def test_a_model_with_no_pre_tokens_splits_lines_unless_a_token_joins_them(joined, expected):
    merges = [("▁", "▁"), ("\n", joined), (".", "\n"), ("▁", "x")]
    tokens = [*(f"<0x{byte:02X}>" for byte in range(256)), *"▁\nx.", *map("".join, merges)]
    vocab = {token: number for number, token in enumerate(tokens)}
    made = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, merges, byte_fallback=True))
    made.normalizer = tokenizers.normalizers.Replace(" ", "▁")
    engine = engine_of(toklab.load(made))
    assert engine.split_points.in_blanks == expected
    assert_pieces_give_the_ids_of_the_whole(engine, indented(500))
