"""A subset of a vocabulary must give exactly what the library's whole model gives."""

import json

import pytest
import tokenizers

import toklab
from tests.counting.pipelines import SHAPES, awkward, small
from tests.support.resources import BERT, GPT2, MBERT, SMOL, T5, XLMR
from tests.tokenizer.formats.test_huggingface import damaged
from toklab.tokenizer.formats.huggingface import library
from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine
from toklab.tokenizer.internals import engine_of
from toklab.tokenizer.probes import PROBES


@pytest.fixture
def subsets(monkeypatch):
    """Every vocabulary counts as large, and subsets cost nothing."""
    monkeypatch.setattr(library, "WORTH_CACHING", 0)
    monkeypatch.setattr(library, "_built", {})
    for cost in ("_COST_OF_SUBSET", "_COST_OF_ENTRY", "_COST_OF_CHARACTER", "_COST_OF_DECODING"):
        monkeypatch.setattr(library, cost, 0)


def assert_same_as_whole(text, texts):
    engine, whole = HuggingFaceEngine(text), HuggingFaceEngine(text)
    whole.warm_up()
    library._built.clear()
    plain = tokenizers.Tokenizer.from_str(text)
    assert {i: t.content for i, t in engine.added.items()} == {
        i: t.content for i, t in plain.get_added_tokens_decoder().items()
    }
    texts = [t for t in texts if not (engine.drops and engine.drops.possible_in(t))]
    for each in texts:
        ids = plain.encode(each, add_special_tokens=False).ids
        assert engine.encode(each) == ids
        assert engine.decode(ids) == whole.decode(ids)
    assert engine.align_batch(texts) == whole.align_batch(texts)
    return engine


@pytest.mark.parametrize("shape", sorted(SHAPES.keys() - {"words"}))
def test_each_shape_of_pipeline(shape, request):
    spec = json.loads(engine_of(small(shape, True)).tokenizer_json())
    if merges := spec["model"].get("merges"):  # the training text spells out a fallback byte
        merges[:] = [pair for pair in merges if "<0x0A>" not in pair]
    request.getfixturevalue("subsets")
    engine = assert_same_as_whole(json.dumps(spec), [*awkward(25), "a zorb <mask> in New York"])
    assert not engine._library.is_whole


@pytest.mark.slow
@pytest.mark.parametrize("repo", [BERT, GPT2, MBERT, SMOL, T5, XLMR])
def test_real_tokenizers(real, repo, request):
    text = engine_of(real(repo)).tokenizer_json()
    request.getfixturevalue("subsets")
    assert not assert_same_as_whole(text, PROBES + awkward(150))._library.is_whole


def test_merges_across_a_dropped_symbol_need_the_whole_model(subsets):
    model = tokenizers.models.BPE({"a": 0, "b": 1, "ab": 2}, [("a", "b")])
    assert HuggingFaceEngine(tokenizers.Tokenizer(model).to_str()).encode("a?b") == [2]


def test_a_merge_of_the_unknown_token_needs_the_whole_model(subsets):
    model = tokenizers.models.BPE({"?": 0, "b": 1, "?b": 2}, [("?", "b")], unk_token="?")
    assert HuggingFaceEngine(tokenizers.Tokenizer(model).to_str()).encode("xb") == [2]


def test_the_whole_model_is_built_once_it_pays(real, monkeypatch):
    monkeypatch.setattr(library, "_built", {})
    engine = HuggingFaceEngine(engine_of(real(GPT2)).tokenizer_json())
    assert (engine.encode("Hello world"), engine._library.is_whole) == ([15496, 995], False)
    engine.encode("Hello world" * 20_000)
    assert engine._library.is_whole


@pytest.mark.parametrize(
    ("model", "change"),
    [
        ("BPE", lambda s: s["model"]["merges"].append(["no", "pe"])),
        ("BPE", lambda s: s["model"]["merges"].append("a t")),
        ("BPE", lambda s: s["model"]["merges"].append(["a", "t", "e"])),
        ("BPE", lambda s: s["model"].update(merges=["a", "t a t"])),
        ("BPE", lambda s: s["model"].update(merges=None)),
        ("BPE", lambda s: s["model"].update(type="Other")),
        ("BPE", lambda s: s["model"].update(fuse_unk=3)),
        ("BPE", lambda s: s["model"]["vocab"].update(zebra=True)),
        ("BPE", lambda s: s["model"]["vocab"].update(zebra=-1)),
        ("BPE", lambda s: s["model"]["vocab"].update(zebra=1.5)),
        ("BPE", lambda s: s.update(decoder={"type": "Other"})),
        ("Unigram", lambda s: s["model"]["vocab"].append(["zebra", "1"])),
        ("Unigram", lambda s: s["model"]["vocab"].append(["zebra", float("nan")])),
        ("Unigram", lambda s: s["model"]["vocab"].append([7, -1.0])),
        ("Unigram", lambda s: s["model"]["vocab"].append(["zebra"])),
        ("Unigram", lambda s: s["model"].update(unk_id=99_999)),
    ],
)
def test_what_the_library_refuses_is_refused_without_building_it(subsets, tmp_path, model, change):
    file = tmp_path / "tokenizer.json"
    file.write_text(json.dumps(damaged(model, change)))
    with pytest.raises(Exception, match="line"):
        tokenizers.Tokenizer.from_file(str(file))
    with pytest.raises(toklab.ToklabError, match=r"tokenizer\.json"):
        toklab.load(file)


@pytest.mark.parametrize("order", [list, reversed])
def test_an_edit_keeps_the_model_wherever_the_file_has_it(order):
    spec = json.loads(engine_of(small("gpt2")).tokenizer_json())
    engine = HuggingFaceEngine(json.dumps({key: spec[key] for key in order(spec)}, indent=1))
    once = engine.with_tokens(['"model": {'], special=True)
    twice = once.with_tokens(["zebra"], special=False)
    assert twice.model_fingerprint == once.model_fingerprint
    assert json.loads(twice.tokenizer_json())["model"] == spec["model"]
    plain = tokenizers.Tokenizer.from_str(twice.tokenizer_json())
    assert plain.encode('zebra"model": {').ids == [engine.size + 1, engine.size]


def test_an_edited_copy_shares_a_model_that_is_built(real):
    engine = HuggingFaceEngine(engine_of(real(GPT2)).tokenizer_json())
    engine.warm_up()
    edited = engine.with_tokens(["<a>"], special=True).with_tokens(["zorb"], special=False)
    assert edited._library._around_shared_model() is not None
    assert edited.encode("a zorb<a>") == [64, 220, 50258, 50257]
    assert engine.encode("zorb") == [89, 27688]
