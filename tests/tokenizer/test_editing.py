import json

import pytest

import toklab
from tests.support.resources import BERT, GPT2, ROBERTA, T5
from tests.support.small import BUILDERS, small, trained


@pytest.mark.parametrize("name", BUILDERS)
def test_adding_appends_keeps_ids_and_is_idempotent(name):
    base = small(name).with_chat_template("{{ messages }}")

    def add(tok):
        return tok.add_special_tokens(["<a>"], preset="chatml").add_tokens(["zorb"])

    tok, top = add(base), base.vocab_size
    assert tok.encode("<a><|im_start|><|im_end|>zorb") == list(range(top, top + 4))
    assert tok.special_tokens.items() >= base.special_tokens.items()
    assert tok.encode("the cat sat") == base.encode("the cat sat")
    assert (tok.chat_template, tok.vocab_size, base.vocab_size) == ("{{ messages }}", top + 4, top)
    assert add(tok) is tok


@pytest.mark.parametrize("name", BUILDERS)
def test_an_ordinary_token_can_become_special(name):
    tok = small(name).add_tokens("zorb").add_special_tokens("zorb")
    assert (tok.added_tokens, tok.special_tokens["zorb"]) == ({}, small(name).vocab_size)
    assert tok.decode(tok.encode("zorb"), skip_special_tokens=True) == ""


def test_a_vocabulary_with_gaps_never_reuses_an_id(tmp_path):
    spec = json.loads(trained("WordLevel").to_str())
    spec["model"]["vocab"]["far"] = 500
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    tok = toklab.load(tmp_path).add_special_tokens(["<a>"]).add_tokens(["zorb"])
    assert tok.encode("far <a> zorb") == [500, 501, 502]


def test_a_token_that_is_there_already_changes_nothing(real):
    assert real(GPT2).add_tokens(["hello", " world"]) is real(GPT2)


def test_a_spelling_that_stands_for_other_bytes_is_refused(real):
    with pytest.raises(toklab.ToklabError, match=r"uses that spelling for the bytes b' the'"):
        real(GPT2).add_tokens(["Ġthe"])


def test_an_added_word_with_byte_level_letters_decodes_as_itself():
    with pytest.warns(toklab.ToklabWarning, match=r"turns 'čaj' into '\\raj'"):
        tok = small("BPE").add_tokens(["čaj"])
    assert tok.decode(tok.encode("the čaj é")) == "the čaj é"


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda tok: tok.add_tokens([""]), "cannot be a token"),
        (lambda tok: tok.add_tokens([5]), "cannot be a token"),
        (lambda tok: tok.add_special_tokens(pad="<p>"), "end in _token"),
        (lambda tok: tok.add_special_tokens({"pad_token": "<p>"}), "roles as keywords"),
        (lambda tok: tok.add_special_tokens(preset="chatlm"), "Did you mean 'chatml'"),
        (lambda tok: tok.with_settings(padding_side="up"), "padding_side"),
        (lambda tok: tok.with_settings(model_max_length=0), "1 or more"),
        (lambda tok: tok.with_chat_template("a\n{% if"), "not valid Jinja, line 2"),
        (lambda tok: tok.token_range("<x{i}>"), "no special or added tokens like"),
        (lambda tok: toklab.TokenRange("<x>", 3), "must hold"),
    ],
)
def test_bad_edits(edit, cause):
    with pytest.raises(toklab.ToklabError, match=cause):
        edit(small("bytes"))


def test_real_templates_pass_the_syntax_check(data):
    files = sorted((data / "chat-templates").glob("*.jinja"))
    kept = [small("bytes").with_chat_template(file).chat_template for file in files]
    assert (len(kept), kept) == (20, [file.read_text("utf-8") for file in files])


def test_tokens_that_normalise_alike_become_one(real):
    with pytest.warns(toklab.ToklabWarning, match="'ZORB' the same as 'Zorb'"):
        tok = real(BERT).add_tokens(["Zorb", "ZORB"])
    assert tok.added_tokens == {"Zorb": 30_522}
    with pytest.warns(toklab.ToklabWarning, match="Left out"):
        assert tok.add_tokens(["zORB"]) is tok
    assert tok.encode("zorb") == [30_522]


def test_a_token_that_the_vocabulary_has_is_named():
    with pytest.warns(toklab.ToklabWarning, match=r"1 token \(a\) that the vocabulary already has"):
        assert toklab.load("bytes").add_tokens(["a", "ab"]).added_tokens == {"ab": 256}


def test_a_new_eos_takes_the_old_ones_place_after_each_text(real):
    t5 = real(T5).add_special_tokens(eos_token="<END>")
    assert t5.to_transformers()("a").input_ids == [*t5.encode("a"), t5.special_tokens["<END>"]]
    assert real(T5).add_special_tokens(pad_token="<P>")._engine.frame(False) == ["A", 1]


def test_a_former_eos_that_is_still_sep_keeps_its_place(real):
    roberta = real(ROBERTA).add_special_tokens(eos_token="<END>")
    assert roberta._engine.frame(False) == [0, "A", 2]
    both = roberta.add_special_tokens(sep_token="<END>")
    assert both._engine.frame(False) == [0, "A", 50_265]


def test_a_new_bos_begins_each_text_of_a_layered_engine():
    tok = toklab.load("bytes").add_special_tokens(bos_token="<s>")
    framed = tok._edited("Framed.", engine=tok._engine.with_frame("<s>", None))
    assert framed.add_special_tokens(bos_token="<B>")._engine.frame(False) == [257, "A"]


@pytest.mark.filterwarnings("ignore:toklab decodes")
def test_a_token_that_other_loaders_garble_is_a_finding(tmp_path):
    for word, garbled in [("čaj", True), ("tea", False), ("喝茶", False)]:
        tok = toklab.load("bytes").add_tokens([word])
        hf = tok.to_transformers()
        assert (hf.decode(hf.encode(word)) != word) == garbled
        for findings in (toklab.audit(tok).findings, tok.save(tmp_path / word).findings):
            assert [finding.code for finding in findings] == ["garbled-token"] * garbled


def test_the_role_preset_fills_vacant_roles():
    tok = toklab.load("bytes").add_special_tokens(user_token="<me>")
    roles = tok.add_special_tokens(preset="roles").roles
    assert (roles["user_token"], roles["thought_token"]) == ("<me>", "<thought>")


@pytest.mark.slow
def test_the_vocabulary_lists_every_token_as_the_library_spells_it(real):
    from transformers import AutoTokenizer

    listed = real(GPT2).vocabulary()
    assert list(listed.columns) == ["id", "spelling", "bytes", "kind"]
    theirs = AutoTokenizer.from_pretrained(GPT2).get_vocab()
    assert dict(zip(listed.spelling, listed.id, strict=True)) == theirs
    assert listed.loc[[3797, 187, 50256], ["bytes", "kind"]].to_numpy().tolist() == [
        [b" cat", "text"],
        [b"\xff", "partial"],
        [b"<|endoftext|>", "special"],
    ]
