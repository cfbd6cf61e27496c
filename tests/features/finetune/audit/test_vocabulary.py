"""The audit of a vocabulary: each code fires where it should and nowhere else."""

import json

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

import toklab
from tests.conversations.samples import TEXTS, TWO_TURNS, byte_bpe, codes, finding
from tests.support.resources import BERT, GPT2, MBERT, ROBERTA, SMOL, T5, XLMR
from toklab.features.finetune.audit.vocabulary import EVERY_BYTE
from toklab.tokenizer import reachability
from toklab.tokenizer.reachability import unreachable_ids


def edited(tmp_path, tok, edit):
    spec = json.loads(tok.to_str())
    edit(spec)
    (tmp_path / "tokenizer.json").write_text(json.dumps(spec))
    return toklab.load(tmp_path)


@pytest.mark.parametrize(
    "source", ["bytes", GPT2, BERT, MBERT, XLMR, ROBERTA, T5, "tiktoken:r50k_base"]
)
@pytest.mark.slow
def test_sound_tokenizers_come_out_clean(source, real):
    assert toklab.audit(real(source)).findings == ()


@pytest.mark.slow
def test_other_families(data):
    assert toklab.audit(data / "vocabularies/mistral-v1.model").findings == ()
    monster = toklab.load(data / "tokenmonster/vocabs/english-8000-balanced-v1.vocab")
    assert monster.decode(monster.encode("a\x00b")) == "ab"
    assert codes(toklab.audit(monster)) == {"missing-bytes"}


@pytest.mark.parametrize("model", ["wordlevel", "bpe", "unigram", "wordpiece"])
def test_a_freshly_trained_tokenizer_comes_out_clean(model):
    rows = [*({"text": text} for text in TEXTS), {"messages": TWO_TURNS}] * 4
    assert toklab.audit(toklab.train(rows, model=model, vocab_size=400)).findings == ()


@pytest.mark.slow
def test_smollm2(smol):
    result = toklab.audit(smol)
    assert [(found.code, found.severity) for found in result.findings] == [
        ("pad-is-eos", "warning"),
        ("missing-bytes", "warning"),
        ("loader-mismatch", "warning"),
        ("no-generation-tag", "info"),
        ("default-system-prompt", "info"),
        ("tools-dropped", "info"),
    ]
    assert all(found.example and found.remedy for found in result.findings)
    assert finding(result, "loader-mismatch").example.splitlines() == [
        "'a  1'",
        "tokenizer.json: [81, 256, 33]",
        "AutoTokenizer:  [81, 216, 216, 33]",
    ]
    assert finding(result, "missing-bytes").example == r"'a\x04b' → [81, 82] → 'ab'"
    assert len(result.at_least("warning")) == 3
    assert toklab.load_result(result.to_json()) == result


@pytest.mark.slow
def test_saving_with_toklab_mends_the_loader_mismatch(real, tmp_path):
    real(SMOL).save(tmp_path)
    assert "loader-mismatch" not in codes(toklab.audit(tmp_path))


def test_baked_truncation(tmp_path):
    tok = byte_bpe()
    assert toklab.audit(tok).findings == ()
    tok.enable_truncation(8)
    tok.enable_padding(length=8)
    tok.save(str(tmp_path / "tokenizer.json"))
    assert codes(toklab.audit(tmp_path)) == {"baked-truncation"}


def test_missing_bytes():
    assert len(set(EVERY_BYTE.encode())) == 243
    seen = len(set("".join(TEXTS)))
    found = finding(toklab.audit(byte_bpe(alphabet=False)), "missing-bytes")
    assert found.message.startswith(f"{243 - seen} of the bytes")


@pytest.mark.slow
def test_id_gap(real):
    result = toklab.audit(real("tiktoken:cl100k_base"))
    assert [(found.code, found.severity) for found in result.findings] == [("id-gap", "info")]
    assert result.findings[0].example == "unused: 100256, 100261–100275"


@pytest.mark.slow
def test_duplicate_id(real, tmp_path):
    assert "200018" in finding(toklab.audit(real("tiktoken:o200k_harmony")), "duplicate-id").example
    clash = edited(tmp_path, byte_bpe(), lambda spec: spec["model"]["vocab"].update(zz=5))
    assert finding(toklab.audit(clash), "duplicate-id").severity == "error"


def test_unreachable_tokens_without_a_merge_or_behind_an_earlier_one(tmp_path):
    vocab = {text: at for at, text in enumerate(["a", "b", "c", "ab", "bc", "abc", "cc", "<unk>"])}
    merges = [("a", "b"), ("b", "c"), ("a", "bc")]
    tok = toklab.load(Tokenizer(models.BPE(vocab, merges, unk_token="<unk>")))
    assert unreachable_ids(tok._engine) == [vocab["abc"], vocab["cc"]]
    assert "'abc', 'cc'" in finding(toklab.audit(tok), "unreachable-token").message
    whole = Tokenizer(models.BPE(vocab, merges, unk_token="<unk>", ignore_merges=True))
    assert unreachable_ids(toklab.load(whole)._engine) == []


def test_unreachable_words_and_ranks():
    import tiktoken

    words = Tokenizer(models.WordLevel({"<unk>": 0, "tea": 1, "Tea": 2, "a b": 3}, "<unk>"))
    words.normalizer, words.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    assert unreachable_ids(toklab.load(words)._engine) == [2, 3]
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256, b"x y": 257, b"xyz": 258}
    encoding = tiktoken.Encoding("t", pat_str=r"\S+|\s", mergeable_ranks=ranks, special_tokens={})
    assert unreachable_ids(toklab.load(encoding)._engine) == [257]


@pytest.mark.slow
def test_added_token_spacing(real):
    found = finding(toklab.audit(real(T5).add_tokens(["zorb"])), "added-token-spacing")
    assert found.example.startswith("'two zorbs' → 'two")
    assert toklab.audit(real(GPT2).add_tokens(["zorb"])).findings == ()
    assert toklab.audit(real(T5).add_special_tokens(["<sep>"])).findings == ()


def test_several_tokenizers_and_one_that_does_not_load(tmp_path):
    result = toklab.audit(["bytes", tmp_path / "absent"])
    assert ([each.name for each in result.tokenizers], len(result.failures)) == (["bytes"], 1)


@pytest.mark.slow
def test_loader_mismatch_in_a_folder_with_only_a_sentencepiece_model(data, tmp_path):
    model = (data / "vocabularies" / "mistral-v1.model").read_bytes()
    (tmp_path / "tokenizer.model").write_bytes(model)
    assert "loader-mismatch" not in codes(toklab.audit(tmp_path))
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    assert "other ids than tokenizer.model" in (
        finding(toklab.audit(tmp_path), "loader-mismatch").message
    )
    assert "loader-mismatch" not in codes(toklab.audit(toklab.load(tmp_path).save(tmp_path / "a")))


@pytest.mark.parametrize(("lowercase", "lost"), [(True, [2, 3]), (False, [])])
def test_word_pieces_that_normalising_hides(lowercase, lost):
    vocab = {"[UNK]": 0, "paris": 1, "Paris": 2, "##S": 3, "##s": 4}
    pieces = Tokenizer(models.WordPiece(vocab, unk_token="[UNK]"))
    pieces.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
    pieces.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tok = toklab.load(pieces)
    assert sorted({1, 2, 3, 4} - set(tok.encode("paris Paris parisS pariss"))) == lost
    assert unreachable_ids(tok._engine) == lost
    assert ("unreachable-token" in codes(toklab.audit(tok))) == lowercase


def test_an_extension_is_audited_for_its_own_tokens(monkeypatch):
    monkeypatch.setattr(reachability, "WORTH_CACHING", 0)
    monkeypatch.setattr("toklab.tokenizer.engine.WORTH_CACHING", 0)

    def engine(tokens, merges):
        vocab = {token: number for number, token in enumerate(tokens.split())}
        return toklab.load(Tokenizer(models.BPE(vocab, merges)))._engine

    base = engine("a b c ab cc", [("a", "b")])
    extended = engine("a b c ab cc bc abc", [("a", "b"), ("c", "c"), ("b", "c"), ("a", "bc")])
    reachability.inherit_unreachable(extended, base)
    assert (unreachable_ids(base), unreachable_ids(extended)) == ([4], [6])
