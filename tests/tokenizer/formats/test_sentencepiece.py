import json
import random
import shutil

import pytest
import sentencepiece
import tokenizers
from hypothesis import given

import toklab
from tests.support.resources import T5
from tests.support.small import FRAGMENTS, processor, sentencepiece_model, small, texts
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.probes import PROBES, awkward_texts

PLAIN = [fragment for fragment in FRAGMENTS if fragment not in ("<s>", "</s>", "<unk>")]


def flores(data):
    files = sorted((data / "flores/dev").iterdir())
    return [line for file in files for line in file.read_text("utf-8").split("\n")[:300]]


def converted_ids(tok, cases):
    converted = tokenizers.Tokenizer.from_str(tok._engine.tokenizer_json())
    return [encoding.ids for encoding in converted.encode_batch(cases)]


@given(text=texts)
def test_ids_are_the_librarys(text):
    for name, reference in [
        ("sp-bpe", processor("bpe", byte_fallback=True)),
        ("sp-unigram", processor("unigram")),
    ]:
        ids = small(name).encode(text, special="text")
        assert ids == reference.encode(text)
        assert small(name).decode(ids) == reference.decode(ids)


@pytest.mark.slow
def test_a_real_bpe_model_and_its_conversion(data):
    file = data / "vocabularies/mistral-v1.model"
    tok, reference = toklab.load(file), sentencepiece.SentencePieceProcessor(model_file=str(file))
    draw = random.Random(0)
    cases = [*PROBES, *flores(data), *("".join(draw.choices(PLAIN, k=8)) for _ in range(1000))]
    cases += ["a" + " " * width + "b" for width in range(70)]
    expected = reference.encode(cases)
    assert [tok.encode(text) for text in cases] == expected
    assert converted_ids(tok, cases) == expected
    assert [(t.bytes, t.start, t.end) for t in tok.tokenize("a🦒")] == [
        (b" a", 0, 1),
        *((bytes([byte]), 1, 2) for byte in "🦒".encode()),
    ]
    assert tok.decode(tok.encode("<s>one</s> two")) == "<s>one</s> two"


@pytest.mark.slow
def test_a_real_unigram_model_drifts_on_few_lines(real, data):
    from huggingface_hub import hf_hub_download

    real(T5)
    file, cases = hf_hub_download(T5, "spiece.model"), flores(data)
    tok = toklab.load(file)
    expected = sentencepiece.SentencePieceProcessor(model_file=file).encode(cases)
    assert (tok.vocab_size, [tok.encode(text) for text in cases]) == (32_000, expected)
    differing = sum(a != b for a, b in zip(converted_ids(tok, cases), expected, strict=True))
    assert differing <= len(cases) * 0.002


@pytest.mark.parametrize("model", ["bpe", "unigram"])
@pytest.mark.parametrize(
    "options",
    [
        {"byte_fallback": True, "required_chars": "<0x41>"},
        {"byte_fallback": True},
        {"user_defined_symbols": ("<sep>", "at")},
        {"user_defined_symbols": ("\n", "\n\n", "½", "\t"), "byte_fallback": True},
        {"add_dummy_prefix": False, "remove_extra_whitespaces": False},
        {"normalization_rule_name": "identity"},
    ],
)
def test_conversion_follows_the_models_options(model, options):
    reference = processor(model, **options)
    cases = ["  The cat  sat<sep>on the mat ", "a<0x41>4 🦒 naïve ½\n", "<sep>", " ", "чай▁"]
    cases += ["a\nb\n\n\nc \t d", "\n", "<0x41><0xFF>"]
    assert converted_ids(toklab.load(reference), cases) == reference.encode(cases)


def test_a_save_reports_the_unigram_rate(tmp_path):
    (finding,) = small("sp-unigram").save(tmp_path).findings
    assert finding.code == "conversion-drift"
    assert "awkward test texts" in finding.message


@pytest.mark.parametrize("model", ["bpe", "unigram"])
def test_a_conversion_normalises_marks_as_the_library_does(model):
    library = processor(model)
    converted = tokenizers.Tokenizer.from_str(engine_of(toklab.load(library)).tokenizer_json())
    for text in [
        "e\u0301\u17bc",
        "\u02b0\ufe0f",
        "\uff76\uff9e",
        "Vi\u00ea\u0323t",
        *awkward_texts(),
    ]:
        assert converted.normalizer.normalize_str(text) == library.normalize(text)


def test_a_llama_folder_keeps_its_bos(tmp_path):
    (tmp_path / "tokenizer.model").write_bytes(sentencepiece_model("bpe", byte_fallback=True))
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"tokenizer_class": "LlamaTokenizer"})
    )
    tok = toklab.load(tmp_path)
    plain = small("sp-bpe").encode("the cat")
    assert tok.encode("the cat") == plain
    assert tok.to_transformers()("the cat")["input_ids"] == [1, *plain]
    assert small("sp-bpe").to_transformers()("the cat")["input_ids"] == plain


def test_a_rank_file_called_tokenizer_model(data, tmp_path):
    shutil.copyfile(data / "vocabularies/qwen.tiktoken", tmp_path / "tokenizer.model")
    assert toklab.load(tmp_path, pattern="qwen").family == "tiktoken"


@pytest.mark.slow
@pytest.mark.parametrize("special", [True, False])
def test_a_config_that_renames_pieces_as_internlm_does(tmp_path, special):
    from transformers import AutoTokenizer

    model = sentencepiece_model("bpe", byte_fallback=True, user_defined_symbols="[UNUSED_1]")
    (tmp_path / "tokenizer.model").write_bytes(model)
    renamed = {"3": {"content": "<|im_end|>", "special": special}}
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "added_tokens_decoder": renamed}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    tok, theirs = toklab.load(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    assert (tok.special_tokens if special else tok.added_tokens)["<|im_end|>"] == 3
    for text in ("the cat<|im_end|>", "[UNUSED_1]"):
        assert tok.encode(text) == theirs.encode(text, add_special_tokens=False)
        assert tok.encode(text) == tok.to_transformers().encode(text, add_special_tokens=False)


@pytest.mark.slow
def test_deberta_v3_keeps_its_mask_and_frame(tmp_path):
    from transformers import AutoTokenizer

    ids = {"pad_id": 0, "bos_id": 1, "eos_id": 2, "unk_id": 3}
    names = {"pad_piece": "[PAD]", "bos_piece": "[CLS]", "eos_piece": "[SEP]", "unk_piece": "[UNK]"}
    (tmp_path / "spm.model").write_bytes(sentencepiece_model("unigram", **ids, **names))
    (tmp_path / "config.json").write_text('{"model_type": "deberta-v2"}')
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false, "vocab_type": "spm"}')
    theirs, text = AutoTokenizer.from_pretrained(tmp_path), "The [MASK] sat"
    for source in (tmp_path, tmp_path / "spm.model"):
        tok = toklab.load(source)
        assert (
            [1, *tok.encode(text), 2] == theirs.encode(text) == tok.to_transformers().encode(text)
        )
        assert tok.special_tokens[tok.roles["mask_token"]] == theirs.mask_token_id


def test_a_cut_model_is_named_without_the_librarys_assertion(tmp_path):
    file = tmp_path / "mine.model"
    file.write_bytes(sentencepiece_model("bpe")[:500])
    with pytest.raises(toklab.ToklabError) as refusal:
        toklab.load(file)
    assert str(refusal.value).startswith(f"{file}: This is not a valid SentencePiece model")
    assert ".cc" not in str(refusal.value)
