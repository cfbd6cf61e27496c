"""Cards that are put together from cached sentences are those of the whole text."""

import random

import pytest

import toklab
from tests.support.resources import BERT, GPT2, MBERT, SMOL, T5, XLMR
from toklab.features.look.boundaries import keystrokes, view

TYPED = [
    *" \n\t.。éa1\x04🦒\u0301\u200d",
    "\r\n",
    "  ",
    ". ",
    "\n\n",
    "<|endoftext|>",
    "</s>",
    "[MASK]",
]


def edits(seed, count):
    chance = random.Random(seed)
    languages = ["English", "Russian", "Hindi", "Japanese", "Thai", "Arabic"]
    articles = [document.text[:200] for document in toklab.udhr(languages)]
    text = "\n".join(chance.sample(articles, 8))
    for _ in range(count):
        for _ in range(4):
            near_a_cut = [at for at, character in enumerate(text) if character in " \n.。"]
            at = chance.choice(near_a_cut) + chance.randint(0, 1)
            text = text[:at] + chance.choice(TYPED) + text[at + chance.randint(0, 1) :]
        yield text


def check(tok, count):
    for number, text in enumerate(edits(tok.name, count)):
        look, special = ("tokens", "ids")[number % 3 == 1], ("parse", "text")[number % 4 == 3]
        whole = view.cards(toklab.show(tok, text, special=special), view=look)
        parts = keystrokes.cards(tok, text, special=special, view=look)
        assert parts.split("<span") == whole.split("<span")


@pytest.mark.parametrize("model", ["bpe", "wordpiece"])
def test_edits_with_a_small_tokenizer(model):
    check(toklab.train(toklab.udhr("Russian"), model=model, vocab_size=400, progress=False), 4)


@pytest.mark.slow
@pytest.mark.parametrize("source", [GPT2, SMOL, XLMR, MBERT, BERT, T5, "tiktoken:o200k_base"])
def test_edits_with_real_tokenizers(real, source):
    check(real(source), 40)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mistral-v1.model", "qwen.tiktoken"])
def test_edits_with_other_formats(data, name):
    check(toklab.load(data / "vocabularies" / name), 40)


def test_a_keystroke_encodes_only_its_sentence_and_only_for_its_typist(real, monkeypatch):
    encoded, token_row = [], keystrokes.token_row
    monkeypatch.setattr(
        keystrokes, "token_row", lambda *given: encoded.append(given[1]) or token_row(*given)
    )
    text = "\n".join(document.text for document in toklab.udhr("English"))[:2000]

    def characters(text, typist):
        encoded.clear()
        keystrokes.cards(real(GPT2), text, special="parse", view="tokens", typist=typist)
        return sum(map(len, encoded))

    assert characters(text, "one") >= 2000
    assert 0 < characters("x" + text, "one") < 200
    assert characters(text, "another") >= 2000
