"""The steps end in the ids of the tokenizer's own library, and each step is the model's."""

import json

import pytest
from hypothesis import given
from tokenizers import Tokenizer, models, pre_tokenizers

import toklab
from tests.support.resources import BERT, GPT2, ROBERTA, SMOL, T5, XLMR
from tests.support.small import BUILDERS, processor, small, texts
from toklab.features.look.explain.explain import explain, explain_word
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.probes import PROBES


def check(tok, text, special="parse"):
    result = explain(tok, text, special=special)
    ids = tok.encode(text, special=special)
    assert result.notes == ()
    assert result.ids == ids
    last_steps = [piece for each in result.pre_tokens for piece in each.steps[-1].pieces]
    assert last_steps == [engine_of(tok).spelling(token_id) for token_id in ids]


@pytest.mark.parametrize("special", ["parse", "text"])
@pytest.mark.parametrize("name", BUILDERS)
@given(text=texts)
def test_the_last_step_equals_encode(name, special, text):
    check(small(name), text, special)


@pytest.mark.slow
@pytest.mark.parametrize("source", [GPT2, SMOL, ROBERTA, BERT, T5, XLMR, "tiktoken:cl100k_base"])
def test_the_last_step_equals_encode_on_real_tokenizers(real, source):
    tok = real(source)
    for text in [*PROBES, *(f"a {marker} b{marker}" for marker in list(tok.special_tokens)[:5])]:
        check(tok, text)
        check(tok, text, "text")


def test_merges_apply_by_rank_and_not_from_the_left():
    vocabulary = {"a": 0, "b": 1, "c": 2, "bc": 3, "ab": 4, "abc": 5}
    model = models.BPE(vocabulary, [("b", "c"), ("a", "b"), ("a", "bc")])
    [word] = explain(Tokenizer(model), "abc").pre_tokens
    assert [(step.pieces, step.position, step.rank) for step in word.steps] == [
        (("a", "b", "c"), None, None),
        (("a", "bc"), 1, 0),
        (("abc",), 0, 2),
    ]


def test_word_marks_are_followed():
    vocabulary = {"a": 0, "##b": 1, "##c</w>": 2, "##bc</w>": 3}
    marks = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    tok = toklab.load(Tokenizer(models.BPE(vocabulary, [("##b", "##c</w>")], **marks)))
    check(tok, "abc")
    assert explain(tok, "abc").ids == [0, 3]


def test_unigram_paths_are_those_of_sentencepiece():
    library = processor("unigram")
    [whole] = explain(library, "the other cats").pre_tokens
    paths = whole.steps[::-1]
    expected = library.nbest_encode("the other cats", nbest_size=3, out_type=str)
    assert [list(path.pieces) for path in paths] == expected
    scores = [sum(library.get_score(library.piece_to_id(p)) for p in path) for path in expected]
    assert [path.score for path in paths] == pytest.approx(scores)


def test_wordpiece_takes_the_longest_match_and_gives_up_on_the_whole_word():
    vocabulary = {"[UNK]": 0, "un": 1, "unb": 2, "##ox": 3, "##box": 4}
    tok = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tok.pre_tokenizer = pre_tokenizers.Whitespace()
    known, unknown = explain(tok, "unbox unbar").pre_tokens
    assert [step.pieces for step in known.steps] == [("unb", "##ox"), ("unb", "##ox")]
    assert [step.pieces for step in unknown.steps] == [("unb", "##ar"), ("[UNK]",)]


def test_it_shows_the_normalised_text_and_the_pre_tokens():
    result = explain(small("WordPiece"), "Café, <s>CAT")
    assert result.normalized == "cafe, <s>cat"
    assert [each.text for each in result.pre_tokens] == ["cafe", ",", "<s>", "cat"]
    assert result.pre_tokens[2].steps[0].action == "added"


@pytest.mark.parametrize("name", ["BPE", "Unigram", "WordPiece", "sp-bpe", "tiktoken"])
def test_a_word_of_a_long_text_keeps_the_ids_that_it_has_there(name):
    tok, before = small(name), "The cat sat. " * 500 + "On"
    result = explain_word(tok, before + " their hats", len(before) + 3)
    assert result.text.strip() == "their"
    assert result.notes == ()
    assert result.ids == tok.encode(before + " their")[len(tok.encode(before)) :]


def test_a_long_text_is_refused_and_not_cut():
    with pytest.raises(toklab.ToklabError, match="1,001 characters"):
        explain("bytes", "a" * 1001)


def test_its_json_holds_the_steps_and_reopens():
    result = explain(small("BPE"), "the cat")
    stored = json.loads(result.to_json())
    assert stored["ids"] == small("BPE").encode("the cat")
    assert len(stored["steps"]) == len(result.steps)
    assert toklab.load_result(result.to_json()) == result
