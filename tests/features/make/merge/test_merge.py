import json
from dataclasses import replace

import pytest
import tokenizers

import toklab
from tests.features.make.workshop.toys import CHATML, UNUSED, toy, trio
from tests.support.resources import GPT2, SMOL
from tests.support.small import LINES, small


def codes(result):
    return {finding.code for finding in result.findings}


def vocabulary(tok):
    return tokenizers.Tokenizer.from_str(tok._engine.tokenizer_json()).get_vocab()


@pytest.mark.parametrize(("source", "size"), [("union", 66), ("base", 64), (1, 66), (2, 64)])
def test_the_three_sources_on_toy_models(source, size, tmp_path):
    folders = trio(tmp_path)
    result = toklab.merge(folders, source=source if isinstance(source, str) else folders[source])
    tokens = vocabulary(toklab.load(result.tokenizer.save(tmp_path / "out")))
    assert sorted(tokens.values()) == list(range(size))
    assert not tokens.keys() & set(UNUSED)
    assert (tokens.keys() >= set(CHATML)) == (size == 66)
    assert codes(result) >= {"no-merges", "unused-token"}
    assert ("token-left-out" in codes(result)) == (size == 64)
    assert [len(each) for each in result.id_maps.values()] == [64, size, 64]
    assert str(tmp_path) not in " ".join(result.tokenizer._origin.history)


def test_a_base_gives_up_the_ids_that_its_model_lacks(tmp_path):
    _, chatml, padded = trio(tmp_path)
    result = toklab.merge([chatml, padded], base=str(padded))
    assert [vocabulary(result.tokenizer)[token] for token in CHATML] == [64, 65]
    assert result.base == str(padded)


def test_one_token_at_different_ids_gets_one_id(tmp_path):
    first, second = toy(tmp_path / "a", ["<a>", "<b>"], 66), toy(tmp_path / "b", ["<b>", "<c>"], 66)
    result = toklab.merge({"a": first, "b": second})
    assert (result.id_maps["b"][64], result.id_maps["b"][65]) == (65, 66)
    assert result.tokenizer.encode("<a><b><c>") == [64, 65, 66]


def test_tokens_that_were_just_added_count_as_used(tmp_path):
    base = toklab.load(toy(tmp_path / "base"))
    assert toklab.merge([base, base.add_special_tokens(["<new>"])]).tokenizer.vocab_size == 65


@pytest.mark.slow
def test_union_of_gpt2_and_smollm2(real):
    gpt2, smol = real(GPT2), real(SMOL)
    result = toklab.merge([gpt2, smol])
    tok, merged = result.tokenizer, vocabulary(result.tokenizer)
    assert tok.vocab_size == 50_257 + 12_175 + 16  # ordinary and special
    for source in (gpt2, smol):
        assert result.id_maps[source.name] == {i: merged[t] for t, i in vocabulary(source).items()}
    assert all(old == new for old, new in result.id_maps[GPT2].items())

    model = tok._engine.backend.model
    ordinary = {t: i for t, i in merged.items() if t not in tok.special_tokens}
    lost = [i for t, i in ordinary.items() if [each.id for each in model.tokenize(t)] != [i]]
    assert min(lost) >= 50_257
    assert sum(i >= 50_257 for i in ordinary.values()) - len(lost) == 10_153
    found = {finding.code: finding.message for finding in result.findings}
    assert f"{len(lost):,} of the 12,191 new ones" in found["unreachable-token"]
    assert "English" in found["base-reencodes"]
    text = "<|im_start|>user\nПривет, naïve 🦒<|im_end|>"
    assert tok.decode(tok.encode(text)) == text
    assert tok.chat_template == smol.chat_template
    assert tok.roles["eos_token"] == "<|endoftext|>"


@pytest.mark.parametrize("model", ["wordlevel", "wordpiece", "bpe"])
def test_a_union_of_two_trainings_encodes_the_text_of_both(model):
    english, russian = (toklab.train([LINES[n]] * 2, model=model, name=str(n)) for n in (0, 2))
    result = toklab.merge([english, russian])
    assert result.tokenizer.encode(LINES[0]) == english.encode(LINES[0])
    mapped = [result.id_maps["2"][token_id] for token_id in russian.encode(LINES[2])]
    assert result.tokenizer.encode(LINES[2]) == mapped


def test_cased_words_are_unreachable_under_a_base_that_lower_cases():
    cased = toklab.train(["Q"] * 2, model="wordpiece", special_tokens=["<unk>"])
    result = toklab.merge([small("WordPiece"), cased])
    [finding] = [each for each in result.findings if each.code == "unreachable-token"]
    assert (finding.example, finding.severity) == ("'Q'", "warning")


@pytest.mark.slow
@pytest.mark.parametrize("family", ["Unigram", "tiktoken", "sp-bpe", "bytes"])
def test_fine_tunes_of_any_family_unite(family):
    base = small(family)
    tunes = [base.add_special_tokens([token]) for token in ("<a>", "<b>")]
    result = toklab.merge([base, *tunes])
    assert [result.tokenizer.special_tokens[t] for t in ("<a>", "<b>")] == [
        base.vocab_size,
        base.vocab_size + 1,
    ]
    assert result.tokenizer.encode(LINES[1]) == base.encode(LINES[1])
    assert [row.absent for row in result.inputs] == [0, 0, 0]


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("BPE", "WordPiece", "different rules"),
        ("BPE", "sp-bpe", "as bytes, and .* as characters with ▁"),
        ("Unigram", "sp-unigram", "scores"),
    ],
)
def test_unsound_pairs_are_refused_with_the_reason(first, second, reason):
    with pytest.raises(toklab.ToklabError, match=reason):
        toklab.merge([small(first), small(second)])


def test_bad_inputs_are_named(tmp_path):
    with pytest.raises(toklab.ToklabError, match="two or more"):
        toklab.merge(["bytes"])
    with pytest.raises(toklab.ToklabError, match="does not exist"):
        toklab.merge(["bytes", "bytes", tmp_path / "gone"])
    with pytest.raises(toklab.ToklabError, match="Did you mean 'union'"):
        toklab.merge(["bytes", "bytes"], source="unoin")


def test_the_json_reopens_without_the_tokenizer(tmp_path):
    result = toklab.merge(dict(zip(["<b>base</b>", "chat", "padded"], trio(tmp_path), strict=True)))
    reopened = toklab.load_result(result.to_json())
    assert replace(reopened, changes=None) == replace(result, changes=None)
    assert reopened.changes.added == result.changes.added
    assert json.loads(result.to_json())["id_maps"]["chat"]["65"] == 65
    assert "&lt;b&gt;base" in reopened.to_html()
    assert "<b>base" not in reopened.to_html()
    with pytest.raises(toklab.ToklabError, match="Load the folder"):
        _ = reopened.tokenizer


def test_a_change_of_settings_brings_no_unused_token_back(tmp_path):
    edited = [toklab.load(each).with_settings(model_max_length=8192) for each in trio(tmp_path)]
    assert toklab.merge(edited).tokenizer.vocab_size == 66
