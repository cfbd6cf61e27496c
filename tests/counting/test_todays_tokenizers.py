"""The vocabularies that people compare now take the fast path, and get the reference's figures."""

import lzma

import pytest

import toklab
from tests.counting.pipelines import awkward, indented, punctuated
from tests.counting.tuned import agreed_engine
from toklab.counting.compiled.pipeline import pipeline_of
from toklab.metrics.texts import Texts
from toklab.tokenizer.internals import engine_of

pytestmark = pytest.mark.slow

ENGINES = {
    "vocabularies/llama3": "compiled",
    "vocabularies/llama4": "compiled",
    "vocabularies/qwen.tiktoken": "compiled",
    "vocabularies/tekken.json.xz": "compiled",
    "gguf/bert-bge.gguf.xz": "compiled",
    "gguf/command-r.gguf.xz": "compiled",
    "gguf/deepseek-llm.gguf.xz": "compiled",
    "gguf/gemma-4.gguf.xz": "compiled",
    "gguf/llama-bpe.gguf.xz": "compiled",
    "gguf/qwen35.gguf.xz": "compiled",
    "gguf/starcoder.gguf.xz": "compiled",
    "gguf/llama-spm.gguf.xz": "pieces",
    "gguf/nomic-bert-moe.gguf.xz": "pieces",
    "gguf/phi-3.gguf.xz": "pieces",
}


@pytest.mark.parametrize("file", ENGINES)
def test_the_fast_path_agrees_with_the_library(data, tmp_path, file):
    path = data / file
    if path.suffix == ".xz":
        path = tmp_path / path.stem
        path.write_bytes(lzma.decompress((data / file).read_bytes()))
    tok = toklab.load(path, pattern="qwen" if path.suffix == ".tiktoken" else None)
    articles = [document.text for document in toklab.udhr() if document.position < 2]
    code = ["def f(x):\n    return x\n\n\n\tpass  \n", "a;\r\n\r\n  }\n// <b> </b>\n"]
    texts = awkward(400) + punctuated(300) + indented(1000) + articles + code
    assert agreed_engine(tok, texts) == ENGINES[file]

    if ENGINES[file] == "compiled":
        engine = engine_of(tok)
        words = [f" {word}" for text in articles for word in text.split(" ")]
        encoded = pipeline_of(engine).encode(engine, Texts.of(words, [True] * len(words)), ())
        assert len(encoded.chosen) > 0.9 * len(words)
