"""A save lies beside a model's files, and other programs open it there."""

import json

import pytest
from transformers import AutoTokenizer

import toklab
from tests.support.resources import BERT, GPT2, SMOL, T5, WHISPER
from tests.support.small import sentencepiece_model, small
from toklab import ToklabError, ToklabWarning
from toklab.tokenizer.probes import PROBES
from toklab.tokenizer.saving.config import MOST_LISTED


def names(folder):
    return {file.name for file in folder.iterdir()}


def qwen_folder(folder):
    """A small tokenizer with Qwen's own pipeline, beside Qwen's config."""
    from tokenizers import pre_tokenizers
    from transformers import Qwen2Tokenizer

    spellings = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "th", "12", "<|endoftext|>"]
    vocab = {spelling: number for number, spelling in enumerate(spellings)}
    Qwen2Tokenizer(vocab=vocab, merges=[("t", "h"), ("1", "2")]).save_pretrained(folder)
    (folder / "config.json").write_text('{"model_type": "qwen2"}')
    return folder


def test_a_save_is_refused_where_the_model_would_force_another_pipeline(tmp_path):
    before = {file: file.read_bytes() for file in qwen_folder(tmp_path).iterdir()}
    with pytest.raises(ToklabError, match=r"model type qwen2.*insists on Qwen2Tokenizer"):
        small("BPE").save(tmp_path, overwrite=True)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_an_edit_that_keeps_the_models_pipeline_is_saved_beside_it(tmp_path):
    tok = toklab.load(qwen_folder(tmp_path)).add_special_tokens(["<new>"])
    tok.save(tmp_path, overwrite=True)
    opened = AutoTokenizer.from_pretrained(tmp_path)
    assert opened([*PROBES, "12<new>"]).input_ids == [tok.encode(t) for t in [*PROBES, "12<new>"]]
    assert (tmp_path / "config.json").read_text() == '{"model_type": "qwen2"}'


def test_no_code_that_the_destination_names_is_run(tmp_path, data):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monster = min((data / "tokenmonster/vocabs").glob("*.vocab"), key=lambda f: f.stat().st_size)
    with pytest.warns(ToklabWarning):
        toklab.load(monster).save(tmp_path, overwrite=True)
    assert "ran" not in names(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "kept"), [(GPT2, True), (BERT, True), (T5, True), (WHISPER, True), (SMOL, False)]
)
def test_the_models_class_is_kept_where_it_gives_the_same_ids(real, tmp_path, source, kept):
    tok = real(source).add_special_tokens(["<new>"])
    opened = AutoTokenizer.from_pretrained(tok.save(tmp_path).folder)
    original = AutoTokenizer.from_pretrained(source)
    assert (type(opened) is type(original)) == kept
    assert dict(opened("a cat", "a dog")) == dict(original("a cat", "a dog"))
    again = toklab.load(tmp_path)
    assert (again.roles, again.special_tokens) == (tok.roles, tok.special_tokens)


def test_a_class_that_would_change_ids_is_not_named(tmp_path):
    small("BPE").save(tmp_path / "a")
    config = tmp_path / "a/tokenizer_config.json"
    config.write_text(config.read_text().replace("PreTrainedTokenizerFast", "Qwen2Tokenizer"))
    tok = toklab.load(tmp_path / "a")
    for opened in (
        AutoTokenizer.from_pretrained(tok.save(tmp_path / "b").folder),
        tok.to_transformers(),
    ):
        assert "Qwen" not in type(opened).__name__
        assert opened(PROBES, add_special_tokens=False).input_ids == list(map(tok.encode, PROBES))


def test_the_processors_template_stays_and_a_difference_is_told(tmp_path):
    small("BPE").with_chat_template("plain").save(tmp_path)
    (tmp_path / "chat_template.json").write_text('{"chat_template": "{{ image }}"}')
    with pytest.warns(ToklabWarning, match="belongs to the model's processor"):
        toklab.load(tmp_path).add_special_tokens(["<new>"]).save(tmp_path, overwrite=True)
    assert (tmp_path / "chat_template.json").read_text() == '{"chat_template": "{{ image }}"}'


def test_a_template_that_the_processor_shares_is_replaced_for_both(tmp_path):
    tok = small("BPE").with_chat_template("plain")
    tok.save(tmp_path)
    (tmp_path / "chat_template.json").write_text(json.dumps({"chat_template": tok.chat_template}))
    assert tok.with_chat_template("{{ messages }}").save(tmp_path, overwrite=True).findings == ()
    shared = json.loads((tmp_path / "chat_template.json").read_text())
    assert shared == {"chat_template": "{{ messages }}"}


def test_files_that_vllm_would_prefer_are_set_aside(tmp_path):
    mistral = ["tekken.json", "tokenizer.model.v3", "params.json"]
    for name in [*mistral, "config.json"]:
        (tmp_path / name).write_text("{}")
    with pytest.warns(ToklabWarning, match="renamed"):
        small("BPE").save(tmp_path, overwrite=True)
    written = {"config.json", "tokenizer.json", "tokenizer_config.json"}
    assert names(tmp_path) == written | {f"{name}.bak" for name in mistral}


def test_the_models_own_files_stay(tmp_path):
    own = {"params.json", "generation_config.json", "adapter_config.json", "normalizer.json"}
    own |= {"model.gguf", "preprocessor_config.json", "README.md"}
    for name in own:
        (tmp_path / name).write_text("{}")
    small("BPE").save(tmp_path, overwrite=True)
    assert own <= names(tmp_path)


def test_the_sentencepiece_model_goes_along_while_its_pieces_hold(tmp_path):
    model = sentencepiece_model("bpe", byte_fallback=True)
    (tmp_path / "only.model").write_bytes(model)
    base = toklab.load(toklab.load(tmp_path / "only.model").save(tmp_path / "base").folder)
    edited = base.with_chat_template("plain").add_special_tokens(["<new>"])
    assert (edited.save(tmp_path / "edited").folder / "tokenizer.model").read_bytes() == model

    extended = toklab.extend(base, toklab.udhr(["Greek"]), new_tokens=20)
    rewritten = extended.save(tmp_path / "extended").folder / "tokenizer.model"
    assert toklab.load(rewritten).encode("Όλοι οι άνθρωποι") == extended.encode("Όλοι οι άνθρωποι")


@pytest.mark.slow
def test_a_long_range_stays_special_beyond_what_transformers_lists(tmp_path):
    tok = small("BPE").add_special_tokens(toklab.TokenRange("<{i}>", MOST_LISTED + 10))
    saved = tok.save(tmp_path)
    opened, last = AutoTokenizer.from_pretrained(tmp_path), f"<{MOST_LISTED + 9}>"
    ids = opened.encode(f"a{last}", add_special_tokens=False)
    assert ids == tok.encode(f"a{last}")
    assert opened.decode(ids, skip_special_tokens=True) == tok.decode(ids[:-1])
    assert toklab.load(tmp_path).special_tokens == tok.special_tokens
    assert "unlisted-special-tokens" in [finding.code for finding in saved.findings]
