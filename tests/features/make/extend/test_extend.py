import json

import pytest
import tokenizers
from hypothesis import given

import toklab
from tests.support.resources import SMOL
from tests.support.small import LINES, small, texts
from toklab.tokenizer.reachability import unreachable_ids

GREEK = [document.text for document in toklab.udhr(["Greek"])]


def lines(file):
    return file.read_text(encoding="utf-8").splitlines()


def tokens(tok, documents):
    return sum(map(len, tok._engine.encode_batch(documents)))


def assert_sound(base, tok, count):
    old, new = base._engine, tok._engine
    assert tok.vocab_size == base.vocab_size + count
    assert all(old.piece(i) == new.piece(i) for i in old.ids)
    assert (tok.special_tokens, tok.added_tokens) == (base.special_tokens, base.added_tokens)
    assert (tok.roles, tok.chat_template) == (base.roles, base.chat_template)
    model = tokenizers.Tokenizer.from_str(new.tokenizer_json()).model
    for token_id in range(base.vocab_size, tok.vocab_size):
        assert [token.id for token in model.tokenize(new.spelling(token_id))] == [token_id]


@pytest.mark.slow
def test_smollm2_learns_russian_and_keeps_everything_else(real, data):
    base = real(SMOL)
    tok = toklab.extend(base, data / "flores/dev/rus_Cyrl.txt", new_tokens=2000)
    assert_sound(base, tok, 2000)
    assert unreachable_ids(tok._engine) == unreachable_ids(base._engine)
    held = {
        n: lines(data / f"flores/devtest/{n}.txt") for n in ("rus_Cyrl", "eng_Latn", "deu_Latn")
    }
    assert tokens(tok, held["rus_Cyrl"]) <= 0.55 * tokens(base, held["rus_Cyrl"])
    assert tokens(tok, held["eng_Latn"]) == pytest.approx(tokens(base, held["eng_Latn"]), rel=0.005)
    french = [document.text for document in toklab.udhr(["French"])]
    for text in (*french, *(line for group in held.values() for line in group)):
        assert tok.decode(tok.encode(text)) == text


@pytest.mark.slow
def test_a_real_sentencepiece_model_gains_the_characters_that_it_lacked(data):
    base = toklab.load(data / "vocabularies/mistral-v1.model")
    tok = toklab.extend(base, lines(data / "flores/dev/shn_Mymr.txt")[:200], new_tokens=300)
    assert_sound(base, tok, 300)
    held = lines(data / "flores/devtest/shn_Mymr.txt")[:100]
    assert tokens(tok, held) < 0.5 * tokens(base, held)
    assert [tok.decode(tok.encode(text)) for text in held] == held
    assert not any(b" " in tok._engine.piece(i)[1:] for i in range(32_000, 32_300))


@pytest.mark.parametrize("family", ["BPE", "tiktoken", "sp-bpe", "bytes"])
def test_each_bpe_family_extends_and_saves(family, tmp_path):
    base = small(family).add_special_tokens(["<late>"], pad_token="<pad>").add_tokens(["zorb"])
    tok = toklab.extend(base, GREEK, new_tokens=150)
    assert_sound(base, tok, 150)
    assert tokens(tok, GREEK) < 0.5 * tokens(base, GREEK)
    assert tok._engine.fingerprint == toklab.extend(base, GREEK, new_tokens=150)._engine.fingerprint
    assert toklab.load(tok.save(tmp_path / "out")).encode(GREEK[0]) == tok.encode(GREEK[0])


@pytest.fixture(scope="module")
def extended():
    return toklab.extend(small("BPE"), [*GREEK, "🦒🦒 喝茶喝茶"] * 2, new_tokens=400)


@given(text=texts)
def test_round_trips_stay_and_no_text_grows(extended, text):
    assert extended.decode(extended.encode(text)) == text
    assert len(extended.encode(text)) <= len(small("BPE").encode(text))


def test_new_tokens_do_not_straddle_characters():
    tok = toklab.extend("bytes", GREEK, new_tokens=300)
    assert all(tok._engine.kind(token_id) == "text" for token_id in range(256, 556))


@pytest.mark.parametrize(
    "marks", [{"end_of_word_suffix": "</w>"}, {"continuing_subword_prefix": "##"}, {}]
)
def test_word_marks_and_unknown_characters(marks):
    backend = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>", **marks))
    backend.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=1, special_tokens=["<unk>"], show_progress=False, **marks
    )
    backend.train_from_iterator(LINES, trainer)
    tok = toklab.extend(backend, ["the cat 🦒the"] * 2, new_tokens=4)
    assert len(tok.encode("the cat")) < len(backend.encode("the cat").ids)
    assert not any("<unk>" in tok._engine.spelling(i) for i in tok._engine.ids[1:])


def test_merges_as_strings_and_as_pairs_extend_alike(tmp_path):
    spec = json.loads(small("BPE")._engine.tokenizer_json())
    results = []
    for name, form in (("pairs", list), ("strings", " ".join)):
        merges = [form(merge) for merge in spec["model"]["merges"]]
        file = tmp_path / f"{name}.json"
        file.write_text(json.dumps(spec | {"model": spec["model"] | {"merges": merges}}))
        results.append(toklab.extend(file, GREEK, new_tokens=20)._engine.fingerprint)
    assert results[0] == results[1]


@pytest.mark.parametrize("family", ["WordPiece", "Unigram", "WordLevel", "sp-unigram"])
def test_other_models_are_pointed_to_adding_tokens(family):
    with pytest.raises(toklab.ToklabError, match=r"only BPE.*add_tokens"):
        toklab.extend(small(family), GREEK)


def test_too_little_text_is_said():
    with pytest.warns(toklab.ToklabWarning, match="only 1 of the 2,000"):
        assert toklab.extend("bytes", ["ab", "ab"]).vocab_size == 257
    with pytest.raises(toklab.ToklabError, match="nothing to learn"):
        toklab.extend("bytes", ["ab"])
    with pytest.raises(toklab.ToklabError, match=r"new_tokens .* is 0"):
        toklab.extend("bytes", ["ab"], new_tokens=0)
