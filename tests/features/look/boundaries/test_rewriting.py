"""Text that does not come back from decoding is marked, and no other text is."""

import pytest
from hypothesis import given

import toklab
from tests.support.resources import BERT, GPT2, XLMR
from tests.support.small import BUILDERS, small, texts


def rewritten(tok, text):
    return [text[start:end] for start, end in toklab.show(tok, text)[0].rewritten]


def test_case_accents_and_vowel_signs_that_bert_strips(real):
    shown = toklab.show(real(BERT), "Café हिंदी")
    assert shown[0].decoded == "cafe हिदी"
    assert rewritten(real(BERT), "Café हिंदी") == ["C", "é", "ं"]
    assert "does not come back" in shown.to_html()
    assert 'tl-rewritten" data-s="0"' in shown.to_html()


def test_indentation_that_xlm_r_drops(real):
    assert rewritten(real(XLMR), " if a:\n    b c\n") == [" ", "\n   ", "\n"]


def test_a_faithful_tokenizer_has_no_marks(real):
    shown = toklab.show(real(GPT2), " Café\n    हिंदी ")
    assert (shown[0].decoded, shown[0].rewritten) == (None, ())
    assert "does not come back" not in shown.to_html()


@pytest.mark.parametrize("name", BUILDERS)
@given(text=texts)
def test_decoded_is_set_exactly_when_the_text_changes(name, text):
    tok = small(name)
    [row] = toklab.show(tok, text)
    decoded = tok.decode(tok.encode(text))
    assert row.decoded == (None if decoded == text else decoded)
    assert all(0 <= start < end <= len(text) for start, end in row.rewritten)


def test_the_terminal_says_so_too(cli, tmp_path):
    BUILDERS["WordPiece"]().save(str(tmp_path / "lower.json"))
    assert "It decodes as the·cat" in cli("show", "-t", tmp_path / "lower.json", "The Cat").out
