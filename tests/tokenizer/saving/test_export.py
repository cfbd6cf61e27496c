"""Saves as tiktoken, SentencePiece and GGUF, opened by those libraries themselves."""

import base64
import json

import pytest
import sentencepiece
import tiktoken
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

import toklab
from tests.support.llama_cpp import llama_ids
from tests.support.small import LINES, processor, small, trained
from tests.tokenizer.formats.gguf.building import awkward
from toklab.tokenizer.formats.gguf.fitting import llama_cpp_findings
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS
from toklab.tokenizer.internals import engine_of

TEXTS = [*LINES[:5], *awkward(200, seed=3)]
NEW_TEXT = ["Zebras graze by the zigzag river, zealous and dazed. Зебры пасутся."] * 3


def extended(name):
    return toklab.extend(small(name), NEW_TEXT, new_tokens=20, progress=False)


def like_mistral():
    options = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    return toklab.load(processor("bpe", byte_fallback=True, **options))


def like_mistral_in_transformers():
    """With a space before the first part only, and a model that names no unknown token."""
    # Like Mistral's, its pieces hold no line break.
    spec = json.loads(engine_of(like_mistral()).tokenizer_json().replace("\\n", "¶"))
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    spec |= {"normalizer": None, "pre_tokenizer": spaces}
    spec["model"]["unk_token"] = None
    return toklab.load(Tokenizer.from_str(json.dumps(spec)))


def changed(**stages):
    raw = trained("BPE")
    for name, stage in stages.items():
        setattr(raw, name, stage)
    return toklab.load(raw)


def split_by(*patterns):
    steps = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    return changed(pre_tokenizer=pre_tokenizers.Sequence([*steps, as_bytes]))


def with_merges(change):
    spec = json.loads(trained("BPE").to_str())
    spec["model"]["merges"] = change(spec["model"]["merges"])
    return toklab.load(Tokenizer.from_str(json.dumps(spec)))


def test_a_rank_folder_runs_in_tiktoken(tmp_path):
    tok = extended("BPE").add_special_tokens(eos_token="<end>")
    tok.save(tmp_path, format="tiktoken")
    lines = map(str.split, (tmp_path / "tokenizer.tiktoken").read_text().splitlines())
    encoding = tiktoken.Encoding(
        "saved",
        pat_str=json.loads((tmp_path / "tiktoken_pattern.json").read_text())["pattern"],
        mergeable_ranks={base64.b64decode(token): int(rank) for token, rank in lines},
        special_tokens=json.loads((tmp_path / "special_tokens.json").read_text()),
    )
    for text in [*TEXTS, NEW_TEXT[0], "<s>a<end>"]:
        assert encoding.encode(text, allowed_special="all") == tok.encode(text)
    reopened = toklab.load(tmp_path)
    assert (reopened.family, reopened.roles) == ("tiktoken", tok.roles)


def test_an_edited_sentencepiece_model_stays_one(tmp_path):
    base = toklab.load(processor("bpe", byte_fallback=True, user_defined_symbols="<a|b>"))
    longer = toklab.extend(base, NEW_TEXT, new_tokens=20, progress=False)
    shorter = toklab.prune(longer, NEW_TEXT, vocab_size=longer.vocab_size - 40, progress=False)
    for name, tok in {"longer": longer, "shorter": shorter}.items():
        tok.save(tmp_path / name)
        library = sentencepiece.SentencePieceProcessor(str(tmp_path / name / "tokenizer.model"))
        texts = [*TEXTS, NEW_TEXT[0], "x<a|b> y"]
        assert library.encode(texts) == list(map(tok.encode, texts))
        assert (len(library), library.bos_id(), library.eos_id()) == (tok.vocab_size, 1, 2)


def test_an_edited_tokenizer_json_gets_a_model_file_for_llama_cpps_converter(tmp_path):
    tok = toklab.extend(like_mistral_in_transformers(), NEW_TEXT, new_tokens=20)
    library = sentencepiece.SentencePieceProcessor(
        str(tok.save(tmp_path).folder / "tokenizer.model")
    )
    assert library.encode([*LINES, *NEW_TEXT]) == list(map(tok.encode, [*LINES, *NEW_TEXT]))


@pytest.mark.parametrize(
    "text", ["<s>[INST] Hi [/INST]", "a</s> b<s><s>c", "<s>", "<new>a <new> b"]
)
def test_an_edit_does_not_change_decoding(text):
    tok = toklab.extend(like_mistral(), NEW_TEXT, new_tokens=20).add_special_tokens(["<new>"])
    assert tok.decode(tok.encode(text)) == text
    assert tok.decode(tok.encode("a</s> b", special="text")) == "a</s> b"


@pytest.mark.parametrize("name", ["sp-bpe", "sp-unigram"])
def test_a_model_file_with_more_special_tokens(tmp_path, name):
    tok = small(name).add_special_tokens(pad_token="<pad>").with_chat_template("plain")
    with pytest.warns(toklab.ToklabWarning, match="cannot hold the chat template"):
        tok.save(tmp_path / "x.model")
    library = sentencepiece.SentencePieceProcessor(str(tmp_path / "x.model"))
    assert library.encode(TEXTS) == list(map(tok.encode, TEXTS))
    assert library.pad_id() == tok.special_tokens["<pad>"]


def test_a_gguf_file_keeps_roles_kinds_and_templates(tmp_path, cli):
    tok = small("BPE").add_tokens(["<|clause|>"]).add_special_tokens(preset="chatml")
    tok.with_chat_template("chatml").save(tmp_path / "source")
    assert cli("convert", "-t", tmp_path / "source", "-o", tmp_path / "out.gguf").code == 0
    reopened = toklab.load(tmp_path / "out.gguf")
    assert (tmp_path / "out.gguf").read_bytes().startswith(b"GGUF")
    assert (reopened.special_tokens, reopened.added_tokens) == (
        tok.special_tokens,
        tok.added_tokens,
    )
    assert reopened.roles == tok.roles
    assert "<|im_start|>" in reopened.chat_template


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")
@pytest.mark.parametrize(
    "make",
    [
        lambda: extended("BPE").add_tokens(["<|clause|>"]),
        lambda: small("tiktoken"),
        lambda: split_by(r"\p{N}", PATTERNS["gpt2"].replace("$", r"\z")),
        lambda: split_by(PATTERNS["qwen"]),
        lambda: small("sp-unigram"),
        like_mistral,
        like_mistral_in_transformers,
        lambda: toklab.extend(like_mistral(), NEW_TEXT, new_tokens=20),
    ],
)
def test_a_gguf_file_runs_in_llama_cpp(tmp_path, make):
    tok, texts = make(), [*TEXTS, "a<|clause|>b</s>c"]
    tok.save(tmp_path / "out.gguf")
    assert llama_ids(tmp_path / "out.gguf", texts) == list(map(tok.encode, texts))


@pytest.mark.parametrize(
    ("make", "name", "reason"),
    [
        (lambda: small("WordPiece"), "tiktoken", "only byte-level BPE"),
        (lambda: changed(normalizer=normalizers.NFC()), "tiktoken", r"normalises text \(NFC\)"),
        (lambda: split_by(r"\p{N}", r"\s+"), "tiktoken", "in 2 steps"),
        (lambda: with_merges(lambda merges: merges[::-1]), "tiktoken", "order of the ids"),
        (lambda: with_merges(lambda merges: merges[:-1]), "tiktoken", "not merged in that order"),
        (lambda: small("BPE"), "sentencepiece", "made of bytes"),
        (lambda: small("Unigram"), "sentencepiece", "NFKC step"),
        (lambda: small("sp-bpe").add_tokens(["zorb"]), "sentencepiece", "cannot hold all.*zorb"),
        (lambda: small("WordLevel"), "gguf", "WordLevel"),
        (lambda: small("bytes"), "gguf", "bytes tokenizer"),
        (lambda: small("sp-bpe"), "gguf", "cannot hold all"),  # llama.cpp's BPE does not normalise
        (lambda: changed(normalizer=normalizers.Lowercase()), "gguf", "Lowercase"),
        (lambda: split_by(PATTERNS["llama3"].replace("1,3", "1,4")), "gguf", "no pre-tokenizer"),
    ],
)
def test_what_a_format_cannot_express_is_refused(tmp_path, make, name, reason):
    path = tmp_path / {"tiktoken": "out", "sentencepiece": "out.model", "gguf": "out.gguf"}[name]
    with pytest.raises(toklab.ToklabError, match=f"not saved as {name}, because .*{reason}"):
        make().save(path, format=name)
    assert not list(tmp_path.iterdir())


def test_a_limit_of_llama_cpp_is_stated_with_an_example(tmp_path):
    with pytest.warns(toklab.ToklabWarning, match="does not put text in NFC.*For example"):
        changed(normalizer=normalizers.NFC()).save(tmp_path / "out.gguf")


def test_destinations(tmp_path):
    tok, model = small("BPE"), tmp_path / "model.gguf"
    model.write_bytes(b"GGUF\3\0\0\0" + (272).to_bytes(8, "little"))
    refusals = {
        "holds a model's weights": lambda: tok.save(model, overwrite=True),
        "exists": lambda: tok.save(model),
        "named like a gguf file": lambda: tok.save(tmp_path / "a.gguf", format="transformers"),
        "Name a folder": lambda: tok.save(tmp_path / "a.tiktoken"),
        "gguf": lambda: tok.save(tmp_path / "a", format="ggml"),
    }
    for reason, attempt in refusals.items():
        with pytest.raises(toklab.ToklabError, match=reason):
            attempt()
    assert list(tmp_path.iterdir()) == [model]


def test_a_pattern_that_llama_cpp_lacks_is_named_once():
    base = engine_of(small("BPE"))
    joined = engine_of(toklab.extend(small("BPE"), ["क्षि क्षि"], new_tokens=2, join_marks=True))
    assert [finding.code for finding in llama_cpp_findings(joined, base)] == [
        "llama-cpp-pre-tokenizer"
    ]
    assert llama_cpp_findings(joined, joined) == llama_cpp_findings(base) == []
    assert llama_cpp_findings(engine_of(split_by(PATTERNS["o200k"]))) == []
