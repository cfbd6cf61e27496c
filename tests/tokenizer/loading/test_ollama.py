"""Models in an Ollama store, with headers as Ollama's compatibility layer describes them."""

import base64
import hashlib
import json

import pytest

import toklab
from tests.support.small import trained
from tests.tokenizer.formats.gguf.building import awkward, byte_fallback, byte_level, gguf, scored
from toklab.tokenizer.loading.sources import LoadRequest
from toklab.tokenizer.settings import Access

TEXTS = [*awkward(60), "whole"]


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Put a model in the store: a GGUF file, or the files of a safetensors model by name."""
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path))

    def put(name, data):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)

    def layer(kind, data, **more):
        digest = hashlib.sha256(data).hexdigest()
        put(f"blobs/sha256-{digest}", data)
        return {
            "mediaType": f"application/vnd.ollama.image.{kind}",
            "digest": f"sha256:{digest}",
            **more,
        }

    def pull(content, manifest="registry.ollama.ai/library/tiny/latest"):
        if isinstance(content, bytes):
            layers = [layer("model", content)]
        else:
            layers = [layer("json", data, name=name) for name, data in content.items()] or None
        put(f"manifests/{manifest}", json.dumps({"layers": layers}).encode())

    return pull


def ids(source):
    return list(map(toklab.load(source).encode, TEXTS))


def test_names_and_refusals(store):
    store(gguf(scored("t5")))
    store(gguf(scored("t5")), "hf.co/alice/tiny-GGUF/Q4_K_M")
    store({}, "registry.ollama.ai/library/big/cloud")
    for name in ("tiny", "tiny:latest", "hf.co/alice/tiny-GGUF:q4_k_m"):
        assert toklab.load(f"ollama:{name}").model == "Unigram"
    refusals = {
        "ollama:tiny:8b": "no model tiny:8b. It has .*tiny:latest",
        "ollama:big:cloud": "cloud model",
        "ollama:../x": "not the name",
        LoadRequest("ollama:tiny", access=Access(local_files=False)): "server's disk",
    }
    for source, cause in refusals.items():
        with pytest.raises(toklab.ToklabError, match=cause):
            toklab.load(source)


def test_a_safetensors_model(store):
    files = {"tokenizer.json": trained("BPE").to_str().encode(), "model.norm.weight": b"\0"}
    store(files | {"chat_template.jinja": b"{{ messages }}", "../escape.json": b"{}"})
    tok = toklab.load("ollama:tiny")
    assert tok.encode("the cat") == trained("BPE").encode("the cat").ids
    assert tok.chat_template == "{{ messages }}"


@pytest.mark.parametrize(
    ("architecture", "header", "published", "right"),
    [
        ("gptoss", byte_level, {"pre": "default"}, {"pre": "gpt-4o"}),
        ("mistral3", byte_level, {"pre": "default"}, {"pre": "tekken"}),
        ("lfm2", byte_level, {"pre": "default"}, {"pre": "lfm2"}),
        ("glmocr", byte_level, {"pre": "llama-bpe"}, {"pre": "chatglm-bpe"}),
        ("glm4moelite", byte_level, {"pre": "default"}, {"pre": "glm4"}),
        ("gemma4", byte_fallback, {"model": "llama", "pre": "gemma4"}, {}),
    ],
)
def test_headers_are_corrected(store, tmp_path, architecture, header, published, right):
    store(gguf(header() | {"general.architecture": architecture}, **published))
    (tmp_path / "right.gguf").write_bytes(gguf(header(), **right))
    (tmp_path / "wrong.gguf").write_bytes(gguf(header(), **published))
    assert ids("ollama:tiny") == ids(tmp_path / "right.gguf") != ids(tmp_path / "wrong.gguf")


def test_a_table_in_base64(store, tmp_path):
    header = scored("t5") | {"general.architecture": "bert"}
    table = base64.b64encode(header["tokenizer.ggml.precompiled_charsmap"]).decode()
    store(gguf(header, precompiled_charsmap=list(table)))
    tok = toklab.load("ollama:tiny")
    assert tok.encode("ａ") == tok.encode("a")


@pytest.mark.slow
def test_an_early_llama_3(store):
    header = byte_level()
    tokens = header["tokenizer.ggml.tokens"]
    tokens = [*tokens, *(f"<|{n}|>" for n in range(len(tokens), 128_009)), "<|eot_id|>"]
    store(
        gguf(
            header,
            tokens=tokens,
            token_type=None,
            pre=None,
            eos_token_id=128_001,
            bos_token_id=None,
        )
    )
    tok = toklab.load("ollama:tiny")
    assert (len(tok.encode("whole")), tok.roles["eos_token"]) == (1, "<|eot_id|>")
