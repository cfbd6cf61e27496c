"""Each verdict, the part that it names, and a shortest text that the library itself confirms."""

import json
import lzma

import pytest
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

import toklab
from tests.support.resources import GPT2, SMOL
from tests.support.small import BUILDERS, LINES, processor, small, trained
from toklab.features.make.diff.verdict import judge
from toklab.tokenizer.internals import engine_of


def judged(a, b):
    return judge(engine_of(toklab.load(a)), engine_of(toklab.load(b)))


def altered(model, change):
    spec = json.loads(trained(model).to_str())
    change(spec)
    return Tokenizer.from_str(json.dumps(spec))


def set_stage(name, stage):
    return lambda spec: spec.update({name: json.loads(stage.__getstate__())})


def lower_a_score(spec):
    best = max(spec["model"]["vocab"][3:], key=lambda entry: len(entry[0]))
    best[1] = -500.0


@pytest.mark.parametrize(
    ("model", "change", "part", "length"),
    [
        ("BPE", set_stage("normalizer", normalizers.Lowercase()), "normalizer", 1),
        ("BPE", set_stage("normalizer", normalizers.Replace("qzqzq", "x")), "normalizer", 5),
        ("BPE", set_stage("normalizer", normalizers.NFC()), "normalizer", 2),
        ("BPE", set_stage("pre_tokenizer", pre_tokenizers.ByteLevel()), "pre-tokenizer", 1),
        ("BPE", lambda spec: spec["model"]["merges"].pop(), "merges", None),
        ("BPE", lambda spec: spec["added_tokens"][1].update(lstrip=True), "added tokens", 4),
        ("Unigram", lower_a_score, "scores", None),
        ("WordPiece", lambda s: s["model"].update(max_input_chars_per_word=3), "model", 4),
    ],
)
def test_one_changed_part_is_named(model, change, part, length):
    a, b = trained(model), altered(model, change)
    found = judged(a, b)
    assert (found.verdict, found.responsible) == ("same-vocabulary", (part,))
    assert a.encode(found.shortest).ids != b.encode(found.shortest).ids
    assert length is None or len(found.shortest) <= length


def test_two_merges_that_swap_ranks_are_found():
    vocabulary = {c: n for n, c in enumerate([*"жзи", "жз", "зи"])}
    merges = [("ж", "з"), ("з", "и")]
    a, b = (Tokenizer(models.BPE(vocabulary, order)) for order in (merges, merges[::-1]))
    assert judged(a, b)[:3] == ("same-vocabulary", ("merges",), "жзи")


def converted(source):
    return Tokenizer.from_str(engine_of(toklab.load(source)).tokenizer_json())


def test_formats_that_tokenise_alike_are_identical():
    pieces = processor("bpe", byte_fallback=True, normalization_rule_name="identity")
    for source in (small("tiktoken"), pieces):
        assert judged(source, converted(source)).verdict == "identical"


def test_one_file_is_not_taken_on_trust_from_two_libraries():
    """`tokenizers` applies SentencePiece's NFKC table by grapheme, and SentencePiece does not."""
    pieces = processor("bpe", byte_fallback=True)
    found = judged(pieces, converted(pieces))
    assert (found.verdict, found.responsible) == ("same-vocabulary", ("library",))
    assert pieces.encode(found.shortest) != converted(pieces).encode(found.shortest).ids


@pytest.mark.parametrize("name", BUILDERS)
def test_an_added_token_extends_and_its_removal_does_not(name):
    larger = small(name).add_tokens(["zorb"])
    assert judged(small(name), larger)[:3] == ("extends", ("vocabulary",), "zorb")
    assert judged(larger, small(name)).verdict == "different"


def test_continued_training_extends():
    larger = toklab.extend(small("BPE"), ["giraffes graze gladly"] * 9 + LINES, new_tokens=5)
    assert judged(small("BPE"), larger).verdict == "extends"


def test_new_tokens_do_not_hide_a_changed_pipeline():
    lowering = altered("BPE", set_stage("normalizer", normalizers.Lowercase()))
    found = judged(trained("BPE"), toklab.load(lowering).add_tokens(["zorb"]))
    assert (found.verdict, found.responsible) == ("different", ("vocabulary", "normalizer"))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda tok: tok.with_settings(padding_side="left"), "padding_side"),
        (lambda tok: tok.add_special_tokens(eos_token="<s>"), "eos_token"),
        (lambda tok: tok.with_chat_template("plain"), "the chat template"),
    ],
)
def test_other_settings_are_same_ids(change, named):
    result = toklab.diff(small("BPE"), change(small("BPE")), LINES)
    assert result.verdict == "same-ids"
    assert f"they differ in {named}" in result.to_html()
    assert toklab.load_result(result.to_json()).verdict == "same-ids"


def test_an_added_bos_is_same_ids_and_the_gate_catches_it(cli, tmp_path):
    framed = Tokenizer.from_str(trained("BPE").to_str())
    bos = [("<s>", framed.token_to_id("<s>"))]
    framed.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=bos)
    trained("BPE").save(str(tmp_path / "a.json"))
    framed.save(str(tmp_path / "b.json"))

    def run(other, gate):
        pair = ["-t", tmp_path / "a.json", "-t", f"second={tmp_path / other}"]
        return cli("diff", *pair, "-l", "en", "--fail-on", gate)

    caught = run("b.json", "same-ids")
    assert (caught.code, run("b.json", "extends").code, run("a.json", "same-ids").code) == (1, 0, 0)
    assert "the tokens put around a text" in " ".join(caught.out.split())


def test_an_added_token_that_became_a_control_token_is_named():
    ordinary, control = with_words("a"), with_words("a", special=["<|clause|>"])
    ordinary.add_tokens(["<|clause|>"])
    result = toklab.diff(ordinary, control, ["a"])
    assert (result.verdict, [token.text for token in result.retyped]) == (
        "same-ids",
        ["<|clause|>"],
    )
    assert "leaves out of a reply: &lt;|clause|&gt;" in result.to_html()


def test_reserved_names_do_not_keep_ids_from_being_passed():
    ranks = with_words("a", "b", special=["<e>", "<|extra_0|>", "<|extra_1|>"])
    padded = with_words("a", "b", "<e>", "[PAD4]", "[PAD5]", "[PAD6]", special=["<e>"])
    page = toklab.diff(ranks, padded, ["a"]).to_html()
    assert "The first 4 ids agree; only reserved names differ." in page
    assert "cannot be passed" not in page
    padded.normalizer = normalizers.Lowercase()
    assert toklab.diff(ranks, padded, ["A"]).responsible == ("vocabulary", "normalizer")


@pytest.mark.slow
def test_qwens_rank_file_against_its_gguf(data, tmp_path):
    (tmp_path / "qwen2.gguf").write_bytes(
        lzma.decompress((data / "gguf/qwen2.gguf.xz").read_bytes())
    )
    result = toklab.diff(data / "vocabularies/qwen.tiktoken", tmp_path / "qwen2.gguf", ["a"])
    assert "The first 151,646 ids agree; only reserved names differ." in result.to_html()
    assert "cannot be passed" not in result.to_html()


@pytest.mark.slow
def test_real_tokenizers(real):
    gpt2 = real(GPT2)
    lowering = Tokenizer.from_str(engine_of(gpt2).tokenizer_json())
    lowering.normalizer = normalizers.Lowercase()
    assert judged(gpt2, lowering)[:2] == ("same-vocabulary", ("normalizer",))
    assert judged(gpt2, real("tiktoken:r50k_base")).verdict == "identical"
    assert judged(gpt2, real("tiktoken:p50k_base"))[:3] == ("extends", ("vocabulary",), "  ")
    assert judged(gpt2, real(SMOL)).verdict == "different"


@pytest.mark.parametrize(
    ("gate", "code"), [("extends", 1), ("same-vocabulary", 1), ("different", 0)]
)
def test_the_command_is_a_gate(cli, tmp_path, gate, code):
    trained("BPE").save(str(tmp_path / "a.json"))
    altered("BPE", set_stage("normalizer", normalizers.Lowercase())).save(str(tmp_path / "b.json"))
    pair = ["-t", tmp_path / "a.json", "-t", tmp_path / "b.json"]
    run = cli("diff", *pair, "-l", "en", "--fail-on", gate)
    assert run.code == code
    assert run.out.startswith("same-vocabulary: ")
    assert "the normalizer" in " ".join(run.out.split())
    assert "Speculative decoding" in run.out


def test_the_command_needs_two(cli):
    run = cli("diff", "-t", "bytes")
    assert (run.code, "two tokenizers" in run.err) == (1, True)


def with_words(*words, special=(), lowercase=False):
    vocabulary = {word: n for n, word in enumerate(["<unk>", *words])}
    tok = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tok.add_special_tokens(list(special))
    if lowercase:
        tok.normalizer = normalizers.Lowercase()
    return tok


@pytest.mark.parametrize(
    ("other", "shared", "special_alone"),
    [
        (with_words("a", "b", special=["<y>", "<x>"]), True, True),
        (with_words("a", "b", special=["<x>", "<z>"]), True, True),
        (with_words("a", "b", special=["<x>"]), True, False),
        (with_words("a", "b", special=["<x>", "<y>", "<z>"], lowercase=True), True, False),
        (with_words("b", "a", special=["<x>", "<y>"]), False, False),
        (with_words("a", "c", special=["<x>", "<y>"]), False, False),
        (with_words("a", "b", "c", special=["<y>"]), False, False),
    ],
)
def test_different_ones_may_still_share_their_ordinary_ids(other, shared, special_alone):
    found = toklab.diff(with_words("a", "b", special=["<x>", "<y>"]), other, ["a", "b"])
    page = found.to_html()
    assert found.verdict == "different"
    assert ("Ids cannot be passed between them" not in page) == shared
    assert ("in its special tokens alone" in page) == special_alone


def test_a_models_rows_are_not_called_enough_once_ids_have_moved(tmp_path):
    with_words("a", "b", "c").save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "config.json").write_text('{"vocab_size": 4}', "utf-8")
    assert "are enough" in toklab.diff(tmp_path, with_words("a", "b"), ["a"]).to_html()
    assert "are enough" not in toklab.diff(tmp_path, with_words("a", "c"), ["a"]).to_html()


@pytest.mark.parametrize(
    ("word", "normalizer"), [("protein", normalizers.Lowercase()), ("protéine", normalizers.NFC())]
)
def test_a_normalizer_that_shows_only_on_a_whole_word_is_found(word, normalizer):
    plain, normalizing = with_words(word), with_words(word)
    normalizing.normalizer = normalizer
    assert judged(plain, normalizing)[:2] == ("same-vocabulary", ("normalizer",))
