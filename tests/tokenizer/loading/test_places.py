"""Names, pasted addresses, and repos as people really lay them out."""

import json

import pytest

import toklab
from tests.support.loopback_hub import LoopbackHub
from tests.support.small import sentencepiece_model, trained
from toklab.tokenizer.internals import origin_of
from toklab.tokenizer.loading import addresses, catalogue
from toklab.tokenizer.loading.sources import LoadRequest, load_all
from toklab.tokenizer.settings import Access

PUBLIC = Access(local_files=False, token=False)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with LoopbackHub(tmp_path) as server:
        server.connect(monkeypatch)
        yield server


def files(model="BPE", folder=""):
    return {f"{folder}tokenizer.json": trained(model).to_str()}


def adapter(base):
    return {"adapter_config.json": json.dumps({"base_model_name_or_path": base})}


def write(folder, content):
    for name, text in content.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize(
    ("pasted", "meant"),
    [
        ("hf.co/a/b", "a/b"),
        ("huggingface.co/a/b/", "a/b"),
        ("https://www.huggingface.co/a/b#usage", "a/b"),
        ("https://huggingface.co/a/b?library=transformers", "a/b"),
        ("https://huggingface.co/a/b.git", "a/b"),
        ("git@hf.co:a/b", "a/b"),
        ("https://huggingface.co/a/b/discussions/4", "a/b"),
        ("https://huggingface.co/a/b/discussions/4/files", "a/b@refs/pr/4"),
        ("https://huggingface.co/a/b/tree/refs%2Fpr%2F1", "a/b@refs/pr/1"),
        ("https://huggingface.co/a/b/tree/refs/pr/1/tok", "a/b/tok@refs/pr/1"),
        ("https://huggingface.co/a/b/tree/v2/x%20y", "a/b/x y@v2"),
        ("https://huggingface.co/a/b/commit/0123abc", "a/b@0123abc"),
        ("https://huggingface.co/a/b/blob/main/tokenizer.json", "a/b/tokenizer.json@main"),
        ("https://hf.co/a/b/resolve/main/x/m.gguf?download=true", "a/b/x/m.gguf@main"),
        ("https://huggingface.co/a/b?show_file_info=m.gguf", "a/b/m.gguf"),
        ("https://huggingface.co/gpt2/tree/main", "gpt2@main"),
        ("https://huggingface.co/a/tree", "a/tree"),
        ("https://huggingface.co/a/raw/tree/main", "a/raw@main"),
        ("hf.co/a/b-GGUF:Q4_K_M", "a/b-GGUF:Q4_K_M"),
        ("hf://a/b@v2/tok", "a/b/tok@v2"),
        ("a/b/tok@refs/pr/1", "a/b/tok@refs/pr/1"),
    ],
)
def test_pasted_addresses(pasted, meant):
    assert str(addresses.parse(pasted)) == meant


@pytest.mark.parametrize(
    "text",
    ["/etc/passwd", "a/b/../../c", "hf.co/a/b/blob/main/%2e%2e/x", "https://example.org/a/b"],
)
def test_other_text_is_no_address(text):
    assert addresses.parse(text) is None


@pytest.mark.parametrize("access", [Access(), PUBLIC])
def test_addresses_load_in_both_modes(hub, access):
    hub.seed("alice/model", files("BPE") | files("WordPiece", "old/"))
    hub.seed("alice/model", files("Unigram"), revision="refs/pr/1")
    models = {
        "hf.co/alice/model?library=transformers": "BPE",
        "https://huggingface.co/alice/model/tree/refs%2Fpr%2F1": "Unigram",
        "https://huggingface.co/alice/model/blob/main/old/tokenizer.json": "WordPiece",
        "alice/model/old": "WordPiece",
    }
    assert {text: toklab.load(LoadRequest(text, access=access)).model for text in models} == models


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("hf.co/alice/model/tree/nope", "no revision 'nope'"),
        ("alice/model/nope", "no file or folder nope"),
        ("alice/model/model.safetensors", "not a tokenizer's file"),
        ("alice/model:Q4", "no quantisation 'Q4'"),
        ("https://huggingface.co/datasets/alice/model", "is a data set"),
        ("o200k@v1", "tiktoken:o200k_base, which has no revision"),
    ],
)
def test_an_address_that_leads_nowhere(hub, source, cause):
    hub.seed("alice/model", files() | {"model.safetensors": "w"})
    with pytest.raises(toklab.ToklabError, match=cause):
        toklab.load(source)


def test_a_file_in_a_repo_goes_before_its_neighbours(hub):
    config = {"tokenizer_config.json": '{"model_max_length": 7}'}
    hub.seed(
        "alice/model", files("WordPiece") | config | {"spiece.model": sentencepiece_model("bpe")}
    )
    tok = toklab.load("alice/model/spiece.model")
    assert (tok.family, tok.model_max_length) == ("SentencePiece", 7)
    assert toklab.load("alice/model/tokenizer_config.json").model == "WordPiece"


def test_a_diffusers_pipeline(hub, tmp_path):
    pipeline = files("BPE", "tokenizer/") | files("Unigram", "tokenizer_2/") | {"unet/w.bin": "w"}
    hub.seed("alice/pipeline", pipeline)
    for source in ("alice/pipeline", str(write(tmp_path / "pipeline", pipeline))):
        with pytest.warns(toklab.ToklabWarning, match="and not tokenizer_2"):
            assert toklab.load(source).model == "BPE"
        assert toklab.load(f"{source}/tokenizer_2").model == "Unigram"
    hub.fail("drop")
    assert toklab.load("alice/pipeline/tokenizer_2").model == "Unigram"


def test_offline_a_cached_subfolder_does_not_pass_for_the_repo(hub):
    hub.seed("alice/model", files("BPE") | files("Unigram", "old/"))
    toklab.load("alice/model/old")
    hub.fail("drop")
    with pytest.raises(toklab.ToklabError, match="not cached"):
        toklab.load("alice/model")


def test_offline_a_cache_that_another_program_filled_is_used(hub):
    from huggingface_hub import hf_hub_download

    hub.seed("alice/model", files("Unigram"))
    hf_hub_download("alice/model", "tokenizer.json")
    hub.fail("drop")
    assert toklab.load("alice/model").model == "Unigram"


def test_one_subfolder_is_found_and_several_are_a_choice(hub):
    hub.seed("alice/one", files("Unigram", "final/"))
    hub.seed("alice/two", files("BPE", "a/") | files("BPE", "b/"))
    assert toklab.load("alice/one").model == "Unigram"
    with pytest.raises(toklab.ToklabError, match=r"\(a, b\). Name one, as in alice/two/a"):
        toklab.load("alice/two")


def test_an_adapter_has_its_base_models_tokenizer(hub, tmp_path):
    hub.seed("alice/base", files("Unigram"))
    hub.seed("bob/lora", adapter("alice/base"))
    hub.seed("bob/own", adapter("alice/base") | files("BPE"))
    for source in ("bob/lora", str(write(tmp_path / "lora", adapter("alice/base")))):
        tok = toklab.load(source)
        assert (tok.model, tok.name, origin_of(tok).source) == ("Unigram", source, "alice/base")
    assert toklab.load("bob/own").model == "BPE"


def test_an_adapter_on_the_hub_names_no_local_path_and_no_circle(hub, tmp_path):
    hub.seed("bob/lora", adapter(str(write(tmp_path / "mine", files()))))
    hub.seed("bob/circle", adapter("bob/circle"))
    with pytest.raises(toklab.ToklabError, match=r"bob/lora is an adapter for .* not a Hub id"):
        toklab.load("bob/lora")
    with pytest.raises(toklab.ToklabError, match="only each other"):
        toklab.load("bob/circle")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"vocab.json": '{"<pad>": 0, "|": 1, "E": 2, "T": 3}'}, "alphabet of 4 symbols.*wav2vec2"),
        ({"vocab.json": "{}", "source.spm": "s", "target.spm": "t"}, "Marian.*model/source.spm"),
        ({"config.json": "{}", "model.safetensors": "w"}, "It has config.json, model.safetensors"),
    ],
)
def test_what_cannot_load_says_what_was_found(hub, content, cause):
    hub.seed("alice/model", content)
    with pytest.raises(toklab.ToklabError, match=cause):
        toklab.load("alice/model")


def test_names_lead_to_their_repos(hub):
    hub.seed("Qwen/Qwen3-8B", files("BPE"))
    hub.seed("Qwen/Qwen3-8B", files("Unigram"), revision="v2")
    for name in ("qwen3", "Qwen 3", "qwen-3"):
        tok = toklab.load(name)
        assert (tok.name, origin_of(tok).source) == (name, "Qwen/Qwen3-8B")
    assert toklab.load("qwen3@v2").model == "Unigram"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("lama-3", "Did you mean 'llama-3'"),
        ("deepseek-v3-0324-chat", "Did you mean 'deepseek-v3'"),
        ("claude", "No tokenizer is public for claude"),
        ("Claude-3.5-Sonnet", "No tokenizer is public"),
        ("llama-3", "meta-llama/Llama-3.1-8B-Instruct is gated"),
    ],
)
def test_names_that_cannot_load(hub, name, cause):
    hub.seed("meta-llama/Llama-3.1-8B-Instruct", files(), gated=True)
    with pytest.raises(toklab.ToklabError, match=cause):
        toklab.load(name)


def test_the_catalogue_is_consistent():
    for entry in catalogue.entries():
        assert {catalogue.find(name).name for name in [entry.name, *entry.aliases]} == {entry.name}
    assert not any(catalogue.find(name).gated for name in catalogue.opening_names())


def test_a_label_before_a_source(tmp_path, cli):
    loaded, failures = load_all(["raw=bytes", "gone=./missing"])
    assert (loaded[0].name, failures[0].tokenizer) == ("raw", "gone")
    run = str(write(tmp_path / "lr=0.1", files()))
    assert [toklab.load(text).name for text in (run, f"best={run}")] == [run, "best"]
    assert "my label" in cli("show", "-t", "my label=bytes", "hi").out
