"""The ids of GGUF files against those of llama.cpp itself."""

import json
import lzma
import re

import pytest

import toklab
from tests.support.llama_cpp import llama_ids, source
from tests.tokenizer.formats.gguf.building import (
    KINDS,
    SEPARATOR,
    awkward,
    byte_fallback,
    byte_level,
    gguf,
    with_pre_tokenizer,
)
from toklab.tokenizer.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.splitting import chunks

pytestmark = pytest.mark.slow

REAL = """bert-bge command-r deepseek-llm gemma-4 gpt-2 llama-bpe llama-spm nomic-bert-moe phi-3
    qwen2 qwen35 starcoder"""
TEXTS = [*awkward(600), "whole", "a" + " " * 700 + "b", "a <user> b<user>\n", "end"]


def assert_same_ids(file, texts, tok=None):
    tok = tok or toklab.load(file)
    pairs = zip(texts, llama_ids(file, texts), strict=True)
    assert [text for text, ids in pairs if tok.encode(text) != ids] == []


def joined(texts):
    """llama.cpp compiles its regexes for each text, so a long one is quicker than many."""
    return [SEPARATOR.join(texts), *texts[:20]]


def written(folder, content):
    (folder / "model.gguf").write_bytes(content)
    return folder / "model.gguf"


@pytest.mark.parametrize("name", REAL.split())
def test_real_vocabularies(data, tmp_path, name):
    file = written(tmp_path, lzma.decompress((data / f"gguf/{name}.gguf.xz").read_bytes()))
    real = json.loads(lzma.decompress((data / "reference-ids.json.xz").read_bytes()))["texts"]
    tok = toklab.load(file)
    markers = [*list(tok.special_tokens)[:9], *list(tok.added_tokens)[:3], "</s>"]
    texts = [f"a {marker} b{marker}\n{marker}" for marker in markers]
    texts += ["\n" * count for count in range(1, 70)]
    assert_same_ids(file, real + texts + TEXTS, tok)

    text = " ".join(real + TEXTS)
    assert len(list(chunks.chunks(engine_of(tok), text, size=1))) > 500
    assert chunks.encode(engine_of(tok), text, size=1) == tok.encode(text)


@pytest.mark.parametrize(
    ("kind", "changes"),
    [
        *((kind, {}) for kind in KINDS),
        ("llama", {"add_space_prefix": False}),
        ("llama", {"metaspace.prepend_scheme": "first"}),
        ("gemma4", {"metaspace.prepend_scheme": "first"}),
        ("bert", {"normalizer.lowercase": False}),
        ("bert", {"normalizer.strip_accents": False}),
        ("t5", {"add_space_prefix": False}),
        ("t5", {"precompiled_charsmap": None}),
        ("t5", {"precompiled_charsmap": None, "normalizer.nfc": True}),
        ("t5", {"remove_extra_whitespaces": False, "add_space_prefix": False}),
    ],
)
def test_each_kind_of_vocabulary_and_its_options(tmp_path, kind, changes):
    assert_same_ids(written(tmp_path, gguf(KINDS[kind](), **changes)), TEXTS + joined(TEXTS))


def test_a_vocabulary_that_drops_whitespace_and_case(tmp_path):
    options = {"model": "whitespace", "pre": "whitespace", "normalizer.lowercase": True}
    assert_same_ids(written(tmp_path, gguf(byte_fallback(" "), **options)), joined(TEXTS))


def test_every_name_in_the_source_is_known():
    code = (source() / "src/llama-vocab.cpp").read_text(encoding="utf-8")
    assert set(re.findall(r'tokenizer_pre == "([^"]+)"', code)) == set(PRE_TOKENIZERS)


@pytest.mark.parametrize("name", PRE_TOKENIZERS)
def test_each_pre_tokenizer(tmp_path, name):
    assert_same_ids(written(tmp_path, with_pre_tokenizer(name)), joined(TEXTS))


def test_the_default_where_a_file_names_no_pre_tokenizer(tmp_path):
    with pytest.warns(toklab.ToklabWarning, match="names no pre-tokenizer"):
        assert_same_ids(written(tmp_path, gguf(byte_level(), pre=None)), joined(TEXTS))
