"""What toklab makes from real tokenizers, run in llama.cpp."""

import json
import lzma
import subprocess
import sys

import pytest
import sentencepiece

import toklab
from tests.support.llama_cpp import llama_ids, source
from tests.support.resources import SMOL

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")]


@pytest.fixture
def flores(data):
    """Two hundred sentences in each of ten languages."""
    files = sorted((data / "flores/devtest").iterdir())
    return [line for file in files for line in file.read_text(encoding="utf-8").split("\n")[:200]]


def differing(file, tok, texts):
    pairs = zip(texts, llama_ids(file, texts), strict=True)
    return [text for text, ids in pairs if tok.encode(text) != ids]


def test_smollm2_extended_and_pruned_generates_text(real, data, flores, tmp_path, cli):
    torch = pytest.importorskip("torch")
    from transformers import AutoModelForCausalLM

    german, english = (data / f"flores/dev/{name}_Latn.txt" for name in ("deu", "eng"))
    longer = toklab.extend(real(SMOL), german, new_tokens=500).add_tokens(["<|clause|>"])
    tok = toklab.prune(longer, [english, german], vocab_size=30_000)
    folder, file = tmp_path / "model", tmp_path / "model.gguf"
    toklab.resize_embeddings(SMOL, tok, folder)

    done = cli("convert", "-t", folder, "-o", file, "--llama-cpp", source())
    assert done.code == 0, done.err
    assert differing(file, tok, [*flores, "<|im_start|>a<|clause|>b"]) == []
    assert toklab.load(file).added_tokens == tok.added_tokens  # llama.cpp prints these

    prompt = "The capital of France is"
    [generated] = llama_ids(file, [prompt], generate=3)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    expected = model.generate(torch.tensor([tok.encode(prompt)]), max_new_tokens=3, do_sample=False)
    assert generated == expected[0, -3:].tolist()
    assert "Paris" in tok.decode(generated)


def test_an_edited_mistral_passes_llama_cpps_own_converter(data, flores, tmp_path):
    pytest.importorskip("torch")
    thai, english = (data / f"flores/dev/{name}.txt" for name in ("tha_Thai", "eng_Latn"))
    longer = toklab.extend(data / "vocabularies/mistral-v1.model", thai, new_tokens=500)
    tok = toklab.prune(longer, [thai, english], vocab_size=20_000)
    tok.save(tmp_path)
    library = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    assert library.encode(flores) == list(map(tok.encode, flores))
    assert tok.decode(tok.encode("<s>[INST] Hi [/INST]")) == "<s>[INST] Hi [/INST]"

    config = {"architectures": ["MistralForCausalLM"], "model_type": "mistral"}
    sizes = {"vocab_size": tok.vocab_size, "num_hidden_layers": 1, "hidden_size": 64}
    (tmp_path / "config.json").write_text(json.dumps(config | sizes))
    file = tmp_path / "vocabulary.gguf"
    command = [source() / "convert_hf_to_gguf.py", tmp_path, "--vocab-only", "--outfile", file]
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    assert differing(file, tok, flores) == []


@pytest.mark.parametrize("name", ["o200k", "llama3/tokenizer.model", "tekken.json.xz"])
def test_a_published_vocabulary_has_its_makers_ids(real, data, flores, tmp_path, name):
    """Combining marks stay in their words, which Hindi and Thai depend on."""
    file = data / "vocabularies" / name
    if file.suffix == ".xz":
        (tmp_path / file.stem).write_bytes(lzma.decompress(file.read_bytes()))
        file = tmp_path / file.stem
    tok = real(name) if name == "o200k" else toklab.load(file)
    tok.save(tmp_path / "out.gguf")
    reopened = toklab.load(tmp_path / "out.gguf")
    assert [text for text in flores if reopened.encode(text) != tok.encode(text)] == []
    assert differing(tmp_path / "out.gguf", tok, flores[::10]) == []
