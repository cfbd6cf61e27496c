import json
import lzma
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import processors

import toklab
from tests.support.resources import GPT2, SMOL
from tests.support.small import LINES, small, texts, trained
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.reachability import unreachable_ids

FAMILIES = ["BPE", "WordPiece", "Unigram", "WordLevel", "tiktoken", "sp-bpe", "sp-unigram"]
ENGLISH = LINES[:1]


def cut(tok, text):
    return [token.bytes for token in tok.tokenize(text)]


def tokens(tok, file):
    lines = file.read_text(encoding="utf-8").splitlines()
    return sum(map(len, engine_of(tok).encode_batch(lines)))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_corpus_is_cut_as_before_by_fewer_tokens_and_the_result_saves(family, tmp_path):
    base = small(family).add_tokens(["zorb"]).add_special_tokens(pad_token="<pad>")
    tok = toklab.prune(base, ENGLISH)
    text = f"{ENGLISH[0]}<pad>zorb"
    assert cut(tok, text) == cut(base, text)
    assert list(engine_of(tok).ids) == list(range(tok.vocab_size))
    assert tok.vocab_size < len(engine_of(base).ids)
    assert (tok.special_tokens.keys(), tok.roles) == (base.special_tokens.keys(), base.roles)
    assert toklab.load(tok.save(tmp_path / "out")).encode(text) == tok.encode(text)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_size_from_the_least_is_met_with_reachable_tokens(family):
    base = small(family)
    with pytest.raises(toklab.ToklabError, match="must stay") as refusal:
        toklab.prune(base.add_special_tokens(["<a>", "<b>"]), ENGLISH, 1)
    least = int(re.search(r"Give (\d+)", str(refusal.value))[1])
    for size in (least, least + 1, least + 7):
        for corpus in (ENGLISH, None):
            tok = toklab.prune(base, corpus, size)
            assert (tok.vocab_size, unreachable_ids(engine_of(tok))) == (size, [])


@pytest.fixture(scope="module", params=["BPE", "tiktoken", "sp-bpe"])
def with_bytes(request):
    base = small(request.param)
    return toklab.load(base.to_transformers()), toklab.prune(base, ENGLISH)


@given(text=texts)
def test_a_model_with_bytes_still_encodes_everything(with_bytes, text):
    base, tok = with_bytes
    assert tok.decode(tok.encode(text)) == base.decode(base.encode(text))


@pytest.fixture(scope="module", params=["bpe", "unigram", "wordpiece", "wordlevel"])
def for_russian(request):
    corpus = toklab.udhr(["English", "Russian", "Thai"])
    base = toklab.train(corpus, model=request.param, vocab_size=700)
    return base, toklab.prune(base, scripts="Cyrillic")


RUSSIAN = " ".join(document.text for document in toklab.udhr("Russian")).split()


@given(words=st.lists(st.sampled_from([*RUSSIAN, "12", "ёж?", "🦒"]), max_size=8))
def test_any_text_in_the_kept_scripts_is_cut_as_before(for_russian, words):
    base, tok = for_russian
    assert cut(tok, " ".join(words)) == cut(base, " ".join(words))


def test_other_scripts_go(for_russian):
    _, tok = for_russian
    text = b"\n".join(p for p in engine_of(tok).pieces.values() if len(p) > 1).decode(
        errors="ignore"
    )
    assert not re.search("[a-zก-ฮ]{2}", re.sub("(?i)system|user|assistant", "", text))


@pytest.mark.parametrize(
    "frame",
    [
        processors.BertProcessing(("[END]", 331), ("[START]", 330)),
        processors.RobertaProcessing(("[END]", 331), ("[START]", 330)),
        processors.Sequence(
            [
                processors.ByteLevel(),
                processors.TemplateProcessing(
                    "[START] $A [END]", special_tokens=[("[START]", 330), ("[END]", 331)]
                ),
            ]
        ),
    ],
    ids=["bert", "roberta", "template"],
)
def test_the_post_processor_follows_the_new_numbering(frame):
    backend = trained("BPE")
    backend.add_special_tokens(["[START]", "[END]"])
    backend.post_processor = frame
    auto = toklab.prune(backend, vocab_size=270).to_transformers()
    assert auto.convert_ids_to_tokens(auto("a")["input_ids"]) == ["[START]", "a", "[END]"]


def test_the_words_of_the_chat_template_stay():
    corpus = ["user assistant system tea", "user\nassistant\nsystem\n"] * 3
    base = toklab.train(corpus, model="bpe").add_special_tokens(preset="chatml")
    tok = toklab.prune(base.with_chat_template("chatml"), ["tea"])
    assert len(tok.encode("assistant")) == 1
    assert len(toklab.prune(base.with_chat_template(None), ["tea"]).encode("assistant")) > 1


@pytest.mark.parametrize("model", ["unigram", "wordpiece"])
@pytest.mark.parametrize("size", [None, 330])
def test_no_character_of_ascii_of_symbols_or_of_the_corpus_script_becomes_unknown(model, size):
    rare = " ".join(f"{c} a{c}" for c in "06QXYÄø€@")
    texts = [each.text for each in toklab.udhr(["English", "Russian"])]
    base = toklab.train([*texts, rare, rare], model=model, vocab_size=700)
    tok = toklab.prune(base, ["everyone has the right"], size)
    assert [tok.decode(tok.encode(w)) for w in rare.split()] == [
        base.decode(base.encode(w)) for w in rare.split()
    ]
    assert engine_of(tok).unknown_id not in tok.encode(rare)
    assert size or engine_of(tok).unknown_id in tok.encode("право")


@pytest.mark.parametrize("model", ["bpe", "unigram", "wordpiece"])
def test_with_no_size_unseen_text_of_the_language_is_cut_as_before(model):
    base = toklab.train(toklab.udhr(["English", "Russian"]), model=model, vocab_size=900)
    russian = [each.text for each in toklab.udhr("Russian")]
    tok = toklab.prune(base, russian[:24])
    seen = set("".join(russian[:24]))
    unseen = " ".join(word for word in " ".join(russian[24:]).split() if seen.issuperset(word))
    assert cut(tok, unseen) == cut(base, unseen)
    assert tok.vocab_size < 0.85 * base.vocab_size


def test_too_large_a_size_is_said():
    with pytest.warns(toklab.ToklabWarning, match="no token to spare"):
        assert toklab.prune(small("BPE"), vocab_size=10_000).vocab_size == 330
    with pytest.warns(toklab.ToklabWarning, match="fewer than vocab_size"):
        toklab.prune(small("BPE"), vocab_size=329, scripts=["Han"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Nothing says what to keep"),
        ({"scripts": "Latn,Klingon"}, "Unknown script 'Klingon'"),
        ({"scripts": "Thai}|."}, "Unknown script"),
        ({"scripts": []}, "at least one"),
        ({"vocab_size": "8k"}, "whole number"),
        ({"corpus": [""]}, "no tokens to keep"),
    ],
    ids=str,
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(toklab.ToklabError, match=message):
        toklab.prune(small("BPE"), **options)


@pytest.mark.slow
def test_smollm2_beats_pruning_by_leaf_frequency(real, data):
    with lzma.open(data / "debian-handbook.jsonl.xz") as file:
        corpus = [row["text"] for row in map(json.loads, file) if row["lang"] == "en-US"]
    corpus += (data / "flores/dev/eng_Latn.txt").read_text(encoding="utf-8").splitlines()
    for size, by_leaf_frequency in [(24_576, 29_117), (16_384, 30_483)]:
        tok = toklab.prune(real(SMOL), corpus, size)
        assert (tok.vocab_size, unreachable_ids(engine_of(tok))) == (size, [])
        assert tokens(tok, data / "flores/devtest/eng_Latn.txt") < by_leaf_frequency


@pytest.mark.slow
def test_xlm_roberta_at_40000_costs_under_five_per_cent(real, data):
    base, names = real("FacebookAI/xlm-roberta-base"), ["eng_Latn.txt", "tha_Thai.txt"]
    tok = toklab.prune(base, [data / "flores/dev" / name for name in names], 40_000)
    files = [data / "flores/devtest" / name for name in names]
    assert all(tokens(tok, file) < 1.05 * tokens(base, file) for file in files)
    assert toklab.compare(tok, files).by_group.lost_share.max() < 0.0001
    assert tok.special_tokens["<mask>"] == 39_999


@pytest.mark.slow
@pytest.mark.parametrize("source", [GPT2, "tiktoken:cl100k_base"])
def test_parts_of_characters_stay_for_a_kept_script(real, data, source):
    base = real(source)
    tok = toklab.prune(base, scripts=["Thai", "Japanese"])
    assert tok.vocab_size < base.vocab_size / 4
    assert unreachable_ids(engine_of(tok)) == []
    for name in ("tha_Thai", "jpn_Jpan"):
        text = (data / f"flores/dev/{name}.txt").read_text(encoding="utf-8")[:20_000]
        text = re.sub("[A-Za-zÀ-ɏＡ-ｚ]", "", text)
        assert cut(tok, text) == cut(base, text)
