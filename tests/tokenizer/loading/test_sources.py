import gzip
import json
import shutil

import pytest

import toklab
from tests.support.resources import BERT, GPT2, MBERT, ROBERTA, T5, XLMR
from tests.support.small import small, trained, write_ranks
from toklab.tokenizer.loading.sources import LoadRequest, load_all
from toklab.tokenizer.probes import PROBES
from toklab.tokenizer.settings import Access

CONFIGS = ["tokenizer_config.json", "config.json"]


def same_ids(a, b, texts=PROBES):
    assert [a.encode(text) for text in texts] == [b.encode(text) for text in texts]


@pytest.mark.parametrize(
    ("repo", "files"),
    [
        (GPT2, ["vocab.json", "merges.txt"]),
        (ROBERTA, ["vocab.json", "merges.txt", *CONFIGS]),
        (BERT, ["vocab.txt"]),
        (MBERT, ["vocab.txt"]),
        (MBERT, ["vocab.txt", *CONFIGS]),
        (T5, ["spiece.model", *CONFIGS]),
        (XLMR, ["sentencepiece.bpe.model", *CONFIGS]),
    ],
)
@pytest.mark.slow
def test_older_folders_match_their_tokenizer_json(real, tmp_path, repo, files):
    from huggingface_hub import hf_hub_download

    modern = real(repo)
    for name in files:
        shutil.copyfile(hf_hub_download(repo, name), tmp_path / name)
    old = toklab.load(tmp_path)
    same_ids(old, modern)
    assert (old.special_tokens, old.roles) == (modern.special_tokens, modern.roles)
    assert old._engine.frame(True) == modern._engine.frame(True)


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_older_files_as_windows_saves_them(tmp_path, codec, newline):
    for file in map(tmp_path.joinpath, trained("BPE").model.save(str(tmp_path))):
        file.write_text(file.read_text("utf-8"), codec, newline=newline)
    same_ids(toklab.load(tmp_path), small("BPE"))
    words = tmp_path / "words.txt"
    words.write_text("[UNK]\n[CLS]\nthe\ncat\n##s\n", codec, newline=newline)
    assert toklab.load(words).encode("The cats purr") == [2, 3, 4, 0]


def test_older_config_files(tmp_path):
    trained("BPE").save(str(tmp_path / "tokenizer.json"))
    size = small("BPE").vocab_size
    templates = [{"name": "default", "template": "{{ 1 }}"}, {"name": "tool_use", "template": "b"}]
    files = {
        "tokenizer_config.json": {"chat_template": templates, "model_max_length": 1e30},
        "special_tokens_map.json": {
            "pad_token": {"content": "<pad>"},
            "additional_special_tokens": ["<x>"],
        },
        "added_tokens.json": {"<x>": size, "zorb": size + 1},
        "config.json": {"vocab_size": 512},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    tok = toklab.load(tmp_path)
    assert tok.encode("<x>zorb<pad>") == [size, size + 1, size + 2]
    assert (tok.added_tokens, tok.roles["pad_token"]) == ({"zorb": size + 1}, "<pad>")
    assert tok._settings.chat_templates == {"default": "{{ 1 }}", "tool_use": "b"}
    assert (tok.model_max_length, tok._origin.model_rows) == (None, 512)


@pytest.mark.parametrize(
    "config",
    [[], {"added_tokens_decoder": {"x": 1}}, {"padding_side": "up"}, {"chat_template": 5}],
)
def test_a_damaged_config_is_a_clear_error(tmp_path, config):
    trained("BPE").save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    with pytest.raises(toklab.ToklabError, match=r"tokenizer_config\.json"):
        toklab.load(tmp_path)


@pytest.mark.parametrize("modern", [True, False])
def test_code_in_a_folder_never_runs(tmp_path, modern):
    folder, trace = tmp_path / "repo", tmp_path / "ran"
    folder.mkdir()
    if modern:
        trained("BPE").save(str(folder / "tokenizer.json"))
    else:
        trained("BPE").model.save(str(folder))
    (folder / "custom.py").write_text(f"open({str(trace)!r}, 'w')")
    config = {
        "auto_map": {"AutoTokenizer": ["custom.T", None]},
        "tokenizer_class": "Qwen2Tokenizer",
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    assert toklab.load(folder).encode("the cat") == small("BPE").encode("the cat")
    assert not trace.exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("added_tokens.json", {"zorb": 40}),
        ("tokenizer_config.json", {"added_tokens_decoder": {"40": {"content": "zorb"}}}),
    ],
)
def test_an_id_that_is_taken_is_blamed_on_the_file_that_lists_it(tmp_path, name, content):
    trained("BPE").save(str(tmp_path / "tokenizer.json"))
    (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(toklab.ToklabError) as refusal:
        toklab.load(tmp_path)
    assert str(refusal.value).startswith(f"{tmp_path}/{name}: 'zorb' is listed with id 40")


def test_a_folder_that_names_a_tiktoken_encoding(real, tmp_path):
    reference = real("tiktoken:cl100k_base")
    files = {
        "tiktoken_encoding.json": {"encoding_name": "cl100k_base"},
        "vocab.json": {"junk": 0},
        "added_tokens.json": {"<pad>": 100_277, "zorb": 100_278},
        "tokenizer_config.json": {
            "pad_token": "<pad>",
            "auto_map": {"AutoTokenizer": ["a.B", None]},
        },
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    tok = toklab.load(tmp_path)
    same_ids(tok, reference)
    assert tok.encode("<pad>zorb") == [100_277, 100_278]
    assert (tok.roles["pad_token"], tok.roles["eos_token"]) == ("<pad>", "<|endoftext|>")


def test_a_live_transformers_object_is_copied():
    from transformers import PreTrainedTokenizerFast

    live = PreTrainedTokenizerFast(tokenizer_object=trained("BPE"), eos_token="</s>")
    live.chat_template, live.padding_side = "{{ messages }}", "left"
    live.add_tokens(["zorb"])
    live("the cat sat on the mat", truncation=True, max_length=2)
    tok = toklab.load(live)
    assert tok.encode("the zorb sat") == live.encode("the zorb sat")
    assert (tok.roles, tok.chat_template) == ({"eos_token": "</s>"}, "{{ messages }}")
    assert tok.padding_side == "left"
    live.add_tokens(["later"])
    assert list(tok.added_tokens) == ["zorb"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "not an existing file or folder"),
        ("./missing", "not an existing file or folder"),
        ("missing/tokenizer.json", "not an existing file or folder"),
        ("tiktoken:o200k", "Did you mean 'o200k_base'"),
        (None, "NoneType is not a tokenizer"),
        (7, "int is not a tokenizer"),
    ],
)
def test_bad_sources(source, cause):
    with pytest.raises(toklab.ToklabError, match=cause):
        toklab.load(source)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("notes.md", "hello", "holds no tokenizer"),
        ("vocab.json", '{"the": 0}', "no merges.txt"),
        ("vocab.txt", "just\nwords\n", "no line \\[UNK\\]"),
        ("tokenizer.model", "version https://git-lfs.github.com/spec/v1", "LFS pointer"),
        ("tokenizer.model", "\x01\x02 garbage", "not a valid SentencePiece"),
    ],
)
def test_bad_folders(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(toklab.ToklabError, match=cause):
        toklab.load(tmp_path)


def test_a_compressed_file_is_named_as_such(tmp_path):
    path = tmp_path / "tokenizer.json.gz"
    path.write_bytes(gzip.compress(trained("BPE").to_str().encode()))
    with pytest.raises(toklab.ToklabError, match="compressed with gzip"):
        toklab.load(path)


def test_one_failure_does_not_stop_the_others():
    loaded, failures = load_all(["bytes", "./missing", "bytes", trained("BPE")])
    assert [tok.name for tok in loaded] == ["bytes", "bytes (2)", "BPE"]
    assert [failure.tokenizer for failure in failures] == ["./missing"]
    with pytest.raises(toklab.ToklabError, match="No tokenizer loaded"):
        load_all(["./missing", "./absent"])


def test_names_from_a_mapping_and_lazy_sources():
    loaded, _ = load_all({"mine": "bytes", "late": lambda: trained("BPE")})
    assert [tok.name for tok in loaded] == ["mine", "late"]


def test_without_local_files_a_string_is_never_a_path(tmp_path):
    file = write_ranks(tmp_path / "a.tiktoken")
    assert toklab.load(str(file), pattern="gpt2").vocab_size > 256
    with pytest.raises(toklab.ToklabError, match="is not a Hub id"):
        toklab.load(LoadRequest(str(file), pattern="gpt2", access=Access(local_files=False)))


def test_a_wrapper_that_put_bos_on_a_real_tokens_id(data, tmp_path):
    vocabulary = data / "tokenmonster/vocabs/english-8000-balanced-v1.vocab"
    shutil.copyfile(vocabulary, tmp_path / "tokenmonster.vocab")
    files = {
        "vocab.json": {"junk": 0},
        "added_tokens.json": {"<s>": 7886, "</s>": 8003},
        "tokenizer_config.json": {"bos_token": "<s>", "eos_token": "</s>"},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    with pytest.warns(toklab.ToklabWarning, match="<s> from 7886 to 8004"):
        tok = toklab.load(tmp_path)
    assert tok.special_tokens == {"</s>": 8003, "<s>": 8004}
    assert tok.decode([7886]) == toklab.load(vocabulary).decode([7886])
