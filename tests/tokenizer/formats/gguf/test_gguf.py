import contextlib
import pickle
import random
import re
import struct
import warnings
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import toklab
from tests.counting.pipelines import punctuated
from tests.support.loopback_hub import LoopbackHub
from tests.support.small import small
from tests.tokenizer.formats.gguf.building import (
    KINDS,
    SEPARATOR,
    awkward,
    byte_level,
    gguf,
    scored,
    with_pre_tokenizer,
)
from toklab.tokenizer.formats.gguf.header import read_header
from toklab.tokenizer.formats.gguf.pre_tokenizers import PRE_TOKENIZERS
from toklab.tokenizer.internals import engine_of, settings_of
from toklab.tokenizer.loading.sources import LoadRequest
from toklab.tokenizer.settings import Access
from toklab.tokenizer.splitting import chunks
from toklab.tokenizer.splitting.split_points import PUNCTUATION

TEXTS = awkward(60)
# Their patterns join words, or their normalisers look at neighbours.
WHOLE_TEXT = ("exaone-moe", "zonos3", "soprano", "whitespace", "mmbert", "nemotron-3.5-embed")
DISTINCT = list({str(each): name for name, each in PRE_TOKENIZERS.items()}.values())


@pytest.fixture
def load(tmp_path):
    def from_bytes(content, name="model.gguf"):
        (tmp_path / name).write_bytes(content)
        return toklab.load(tmp_path / name)

    return from_bytes


@pytest.fixture(params=KINDS)
def tok(request, load):
    return load(gguf(KINDS[request.param]()))


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with LoopbackHub(tmp_path) as server:
        server.connect(monkeypatch)
        yield server


def test_a_sentencepiece_vocabulary_has_the_ids_of_its_model(load):
    for text in ["The cat sat on the mat.", "喝茶 🦒", "Кошка 1234"]:
        assert load(gguf(scored("llama"))).tokenize(text) == small("sp-bpe").tokenize(text)
        assert load(gguf(scored("t5"))).tokenize(text) == small("sp-unigram").tokenize(text)


def test_token_types_and_special_text(tok):
    special, added = tok.special_tokens[SEPARATOR], tok.added_tokens["<user>"]
    assert (tok.family, tok.encode(f"{SEPARATOR}<user>")) == ("GGUF", [special, added])
    as_text = tok.encode(f"{SEPARATOR}<user>", special="text")
    assert special not in as_text
    assert as_text[-1] == added


def test_spans_follow_the_text(tok):
    for text in TEXTS:
        tokens = tok.tokenize(text)
        assert [token.id for token in tokens] == tok.encode(text)
        assert [token.start for token in tokens] == sorted(token.start for token in tokens)
        assert all(0 <= token.start <= token.end <= len(text) for token in tokens)
    text = "the e\u0301 cat"
    covered = {n for token in tok.tokenize(text) for n in range(token.start, token.end)}
    assert covered >= {0, 1, 2, 4, 7, 8, 9}


def test_it_decodes_and_pickles(tok):
    copy = pickle.loads(pickle.dumps(tok))
    assert copy.decode(tok.encode("the cat")) == "the cat"
    assert engine_of(copy).fingerprint == engine_of(tok).fingerprint


def test_roles_frame_and_templates(load):
    header = scored("llama") | {"tokenizer.chat_template.tool_use": "{{ tools }}"}
    tok = load(gguf(header, add_eos_token=True))
    assert tok.roles == {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    assert (engine_of(tok).frame(False), tok.model_max_length) == ([1, "A", 2], 64)
    assert list(settings_of(tok).chat_templates) == ["default", "tool_use"]


@pytest.mark.slow
def test_chat_overlap_edits_and_a_save(tok, tmp_path):
    from transformers import AutoTokenizer

    assert toklab.chat(tok, [{"role": "user", "content": "hi"}]).renderings[0].text == "<user>hi"
    edited = tok.add_special_tokens(preset="chatml").add_tokens(["zorb"])
    assert edited.vocab_size == tok.vocab_size + 3
    assert 0.9 < toklab.overlap([tok, edited]).pairs["jaccard"][0] <= 1
    with warnings.catch_warnings(action="ignore", category=toklab.ToklabWarning):
        edited.save(tmp_path / "saved")
    opened = AutoTokenizer.from_pretrained(tmp_path / "saved")
    text = f"<|im_start|>the cat zorb<user> 猫 12{SEPARATOR}"
    assert opened.encode(text, add_special_tokens=False) == edited.encode(text)
    assert opened.chat_template == tok.chat_template


@pytest.mark.slow
@pytest.mark.parametrize("name", DISTINCT)
def test_split_points_keep_the_ids(load, name):
    engine = engine_of(load(with_pre_tokenizer(name)))
    text = "".join(awkward(400)) + "我们喝茶，他们看书。\n"
    assert chunks.encode(engine, text, size=1) == engine.encode(text)
    assert engine.split_points or name in WHOLE_TEXT

    def pre_tokens(text):
        return [word for word, _ in engine.backend.pre_tokenizer.pre_tokenize_str(text)]

    # Where whole lines are merged, a text may be split wherever no merge crosses.
    parts = pre_tokens if PRE_TOKENIZERS[name].byte_level else engine.encode
    if engine.split_points and (marks := set(engine.split_points.stops) & set(PUNCTUATION)):
        places = re.compile(f"(?<=[0-9A-Za-z])(?=[{re.escape(''.join(marks))}])")
        for text in [*punctuated(300), "<sentinel:12>"]:
            by_piece = [part for piece in places.split(text) for part in parts(piece)]
            assert by_piece == parts(text)


@given(st.lists(st.text("a\0é", max_size=3) | st.just("x" * 256), min_size=1), st.integers(1, 99))
def test_strings_come_back_as_written(strings, chunk):
    for order in "<>":
        data = gguf({"strings": strings, "next": 7}, order)
        pieces = (data[start : start + chunk] for start in range(0, len(data), chunk))
        for source in (pieces, iter([data])):
            assert read_header(source) == {"strings": strings, "next": 7}


def test_nothing_after_the_header_is_read():
    def content():
        yield gguf(scored("llama"))
        raise AssertionError("the weights were read")

    assert read_header(content())["tokenizer.ggml.model"] == "llama"


def start(keys=1):
    return b"GGUF" + struct.pack("<IQQ", 3, 0, keys) + struct.pack("<Q", 1) + b"k"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: gguf(scored("llama"))[:900], "cut short"),
        (lambda: b"tjgg" + bytes(99), "older GGML"),
        (lambda: b"GGUF" + struct.pack("<I", 9) + bytes(99), "version 9"),
        (lambda: start(2**60), "claims 1,152,921,504,606,846,976 keys"),
        (lambda: start() + struct.pack("<IQ", 8, 2**40), "bytes in one string"),
        (lambda: start() + struct.pack("<IIQ", 9, 8, 2**40), "strings in one array"),
        (lambda: start() + struct.pack("<IIQ", 9, 9, 1), "unknown type 9"),
        (lambda: gguf({"general.type": "mmproj"}), r"\(mmproj\) has no vocabulary"),
        (lambda: gguf(byte_level(), pre="llama9"), "'llama9' is one that toklab does not know"),
        (lambda: gguf(byte_level(), merges=None), "no merges"),
        (lambda: gguf(scored("llama"), model="rwkv"), "of the kind 'rwkv'"),
        (lambda: gguf(scored("llama"), tokens=["a", "a"]), "'a' twice"),
        (lambda: gguf(scored("llama"), scores=[1.0]), "1 values of scores"),
        (lambda: gguf(scored("llama"), tokens=[1, 2]), "tokens has the wrong type"),
        (lambda: gguf(scored("t5"), precompiled_charsmap=b"\xff" * 9), "normalisation table"),
    ],
)
def test_refusals_name_the_file_and_the_fault(load, content, cause):
    with pytest.raises(toklab.ToklabError, match=rf"model\.gguf: .*{cause}"):
        load(content())


def test_merges_without_their_tokens_are_left_out(load):
    header = byte_level()
    with pytest.warns(toklab.ToklabWarning, match="1 merges"):
        tok = load(gguf(header, merges=[*header["tokenizer.ggml.merges"], "no pe"]))
    assert tok.encode("the Cat") == load(gguf(header)).encode("the Cat")


@pytest.mark.filterwarnings("ignore::toklab.ToklabWarning")
@pytest.mark.parametrize(
    "kind", ["llama", "bert", "t5", pytest.param("gpt2", marks=pytest.mark.slow)]
)
def test_a_fuzzed_header_is_refused_or_works(load, kind):
    rng, whole = random.Random(0), gguf(KINDS[kind](), precompiled_charsmap=None)
    refusals = []
    for _ in range(150):
        data = bytearray(whole)
        for _ in range(rng.randint(1, 3)):
            near_an_end = rng.choice([1, -1]) * rng.randrange(500)
            place = rng.choice([near_an_end, rng.randrange(len(data))]) % len(data)
            data[place] = rng.choice([0, 1, 255, rng.randrange(256)])
        try:
            tok = load(bytes(data))
        except toklab.ToklabError as error:
            refusals.append(str(error))
        else:
            with contextlib.suppress(toklab.ToklabError):
                tok.decode([token.id for token in tok.tokenize("the cat 猫")])
    assert 30 < len(refusals) < 150
    assert not [text for text in refusals if "wrong kind" in text]  # that names no fault


def test_any_part_of_a_split_file_leads_to_the_first(load, tmp_path):
    with pytest.raises(toklab.ToklabError, match=r"vocabulary is in m-00001-of-00002\.gguf"):
        load(gguf({"split.no": 1}), "m-00002-of-00002.gguf")
    load(gguf(scored("t5")), "m-00001-of-00002.gguf")
    for source in (tmp_path, tmp_path / "m-00002-of-00002.gguf"):
        assert toklab.load(source).model == "Unigram"


def test_a_folder_of_several_models_is_not_guessed_at(load, tmp_path):
    for name in ("a.gguf", "a.i1-Q4_K_M.gguf", "A-BF16.gguf", "mtp-a.gguf"):
        load(gguf(scored("t5")), name)
    assert toklab.load(tmp_path).model == "Unigram"
    load(gguf(scored("llama")), "b-Q4_K_M.gguf")
    with pytest.raises(toklab.ToklabError, match=r"several models.*b-Q4_K_M\.gguf"):
        toklab.load(tmp_path)


def test_a_large_header_is_parsed_once_and_again_when_it_changes(load, monkeypatch):
    header = {"padding": bytes(2**20)} | byte_level()  # the change lies past the first megabyte
    monkeypatch.setattr("toklab.core.cache.WORTH_CACHING", 100)
    assert len(load(gguf(header, pre="gpt-2")).encode("whole")) > 1
    assert len(load(gguf(header, pre="llama3")).encode("whole")) == 1
    monkeypatch.setattr("toklab.tokenizer.formats.gguf.reader.read_header", None)
    assert len(load(gguf(header, pre="llama3")).encode("whole")) == 1


def test_a_gguf_repo_is_read_by_range_and_cached(hub):
    weights = bytes(20 * 2**20)
    files = {
        "mmproj-F16.gguf": gguf({"general.type": "mmproj"}),
        "tiny-Q4_K_M.gguf": gguf(scored("t5")) + weights,
        "Q8_0/tiny-Q8_0-00001-of-00002.gguf": gguf(scored("llama")),
        "Q8_0/tiny-Q8_0-00002-of-00002.gguf": b"later",
    }
    hub.seed("alice/tiny-GGUF", files)
    limited = Access(local_files=False, token=False, max_bytes=5 * 2**20)
    assert toklab.load(LoadRequest("alice/tiny-GGUF", access=limited)).model == "Unigram"
    assert toklab.load("hf.co/alice/tiny-GGUF:Q8_0").model == "BPE"
    assert toklab.load("alice/tiny-GGUF/Q8_0/tiny-Q8_0-00002-of-00002.gguf").model == "BPE"
    assert len([request for request in hub.requests if "/resolve/" in request.path]) == 2
    hub.fail("drop")
    assert toklab.load("alice/tiny-GGUF").model == "Unigram"


def test_a_header_that_takes_several_ranges(hub):
    hub.seed("alice/big", {"m.gguf": gguf({"padding": bytes(9 * 2**20)} | scored("t5"))})
    with pytest.raises(toklab.ToklabError, match="over the limit"):
        toklab.load(LoadRequest("alice/big", access=Access(max_bytes=2**20)))
    hub.requests.clear()
    assert toklab.load("alice/big").model == "Unigram"
    assert len([request for request in hub.requests if "/resolve/" in request.path]) == 3


def test_a_rate_limit_is_waited_out(hub, monkeypatch):
    waits = []
    monkeypatch.setattr(
        "toklab.tokenizer.loading.rate_limits.time", SimpleNamespace(sleep=waits.append)
    )
    hub.seed("alice/tiny-GGUF", {"m.gguf": gguf(scored("t5"))})
    hub.fail(429, "/api/models", times=1, wait=280)
    with pytest.raises(toklab.ToklabError, match="Wait 280 seconds"):
        toklab.load("alice/tiny-GGUF")
    hub.fail(429, "/api/models", times=2, wait=7)
    hub.fail(429, "/resolve/", times=1, wait=3)
    assert toklab.load("alice/tiny-GGUF").model == "Unigram"
    assert waits == [7, 7, 3]
