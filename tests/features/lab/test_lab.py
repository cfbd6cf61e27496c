import json

import pytest

import toklab
from tests.support.loopback_hub import LoopbackHub
from tests.support.resources import GPT2, ROOT, SMOL
from tests.support.small import small

LAB = """
format_version = 1

[corpora.learn]
path = "data/learn.txt"

[corpora.check]
path = ["data/check.csv"]
text_column = "body"

[tokenizers.words]
train = { corpus = "learn", vocab_size = 100 }
add_tokens = ["zorb"]
special_tokens = ["<|n:{i}|>*3"]
roles.tool_token = "<tool>"
chat_template_file = "chat.jinja"
padding_side = "left"
truncation_side = "left"
model_max_length = 512

[tokenizers.local]
source = "saved"

[tokenizers.longer]
based_on = "local"
extend = { corpus = "learn", new_tokens = 2 }
preset = "chatml"

[tokenizers.both]
merge = { tokenizers = ["local", "longer"] }
"""
GONE = '\n[tokenizers.gone]\nsource = "./nowhere"\n'


@pytest.fixture
def file(tmp_path, monkeypatch):
    """A lab in a folder of its own, used from another."""
    home = tmp_path / "lab"
    (home / "data").mkdir(parents=True)
    (home / "data/learn.txt").write_text("zebra quagga\n" * 3)
    (home / "data/check.csv").write_text("id,body\n1,a zebra\n")
    (home / "chat.jinja").write_text("{{ messages[0].content }}")
    small("BPE").save(home / "saved")
    (home / "toklab.toml").write_text(LAB)
    monkeypatch.chdir(tmp_path)
    return home / "toklab.toml"


def test_everything_is_made_from_paths_beside_the_file_and_survives_saving(file, tmp_path):
    lab = toklab.load_lab(file.parent)
    assert lab.names == ("words", "local", "longer", "both")
    assert lab["words"] is lab.load_all()["words"]
    assert lab["both"].vocab_size == lab["local"].vocab_size + 2 + 2
    saved = lab.save_all(tmp_path / "all")
    assert saved == {name: tmp_path / "all" / name for name in lab.names}
    auto = toklab.load(saved["words"]).to_transformers()
    assert (auto.padding_side, auto.truncation_side, auto.model_max_length) == ("left", "left", 512)
    assert (auto.tool_token, auto.user_token) == ("<tool>", "<user>")
    assert auto.chat_template == "{{ messages[0].content }}"
    assert auto.encode("quagga zorb<|n:2|><tool>") == [10, 12, 15, 16]
    with pytest.raises(toklab.ToklabError, match="not empty"):
        lab.save_all(tmp_path / "all")


def test_one_that_cannot_be_had_does_not_stop_the_rest(file, cli, tmp_path):
    file.write_text(LAB + GONE)
    lab = toklab.load_lab(file)
    with pytest.warns(toklab.ToklabWarning, match="gone is left out"):
        assert list(lab.load_all()) == ["words", "local", "longer", "both"]
    assert [failure.tokenizer for failure in toklab.compare(lab, ["a"]).failures] == ["gone"]
    run = cli("lab", file, "-o", tmp_path / "all")
    assert (run.code, len(list((tmp_path / "all").iterdir()))) == (1, 4)
    assert "gone: " in run.err


def test_commands_take_the_lab_and_the_corpus_that_nothing_learnt_from(file, cli):
    assert [document.text for document in toklab.load_lab(file).corpus()] == ["a zebra"]
    rows = json.loads(cli("compare", "--lab", file, "-t", "words", "--json").out)["summary"]
    assert [(row["tokenizer"], row["bytes"], row["tokens"]) for row in rows] == [("words", 7, 2)]
    assert "longer  based on local, with extend, preset" in cli("lab", file).out
    file.write_text('default_corpus = "learn"' + LAB)
    with pytest.warns(toklab.ToklabWarning, match="not held out"):
        assert toklab.load_lab(file).corpus().name == "learn"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(encoding, tmp_path):
    (tmp_path / "lab.toml").write_bytes(LAB.replace("\n", "\r\n").encode(encoding))
    assert toklab.load_lab(tmp_path / "lab.toml").corpora == ("learn", "check")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("padding_side", "pading_side", r"\[tokenizers.words\].*Did you mean 'padding_side'"),
        ("vocab_size", "size", r"\[tokenizers.words.train\]: Unknown key 'size'"),
        ("text_column", "column", r"\[corpora.check\]: Unknown key 'column'"),
        ("format_version", "version", "at the top: Unknown key 'version'"),
        ("format_version = 1", "format_version = 2", "Upgrade toklab"),
        ("roles.tool_token", "tool_token", "roles.tool_token"),
        ("roles.tool_token", "roles.tool", "not a role"),
        ("512", '"512"', "model_max_length is '512'"),
        ('"left"', '"up"', "'left' or 'right'"),
        ('"learn", vocab', '"lern", vocab', "Did you mean 'learn'"),
        ('corpus = "learn", vocab', "vocab", "'corpus' is missing"),
        ('based_on = "local"', 'based_on = "both"', "build on one another"),
        ('source = "saved"', "", "exactly one of"),
        ('"chatml"', '"chatlm"', "Unknown preset"),
        ("tokenizers.both", 'tokenizers."../both"', "serve as a folder"),
        ("tokenizers.both", "tokenizers.Words", "more than case"),
        ("tokenizers.both", "tokenizers.1.5b", "needs quotes"),
        ("[tokenizers.both]", "[tokenizers.both", "not valid TOML.*line 29"),
        ('source = "saved"', 'source = ""', "source is empty"),
        ('source = "saved"', 'source = "saved"\nchat_template = "t.jinja"', "chat_template_file"),
        (LAB, '[tokenizers.a]\ntrain = { corpus = "a.csv" }', "there is no corpus 'a.csv'"),
        ("vocab_size = 100", "superwords = true", "superwords chooses merges"),
        ("vocab_size = 100", "weights = 3", "weights is 3"),
        ('preset = "chatml"', "prune = {}", "prune needs"),
        ('preset = "chatml"', "prune = { vocab_size = 0 }", "vocab_size is 0"),
        ('"longer"] }', '"longer"], method = "slerp" }', "Unknown key 'method'"),
        (LAB, "", "names no tokenizer"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named_before_anything_loads(old, new, message, tmp_path):
    (tmp_path / "toklab.toml").write_text(LAB.replace(old, new))
    with pytest.raises(toklab.ToklabError, match=message):
        toklab.load_lab(tmp_path / "toklab.toml")


def test_the_example_by_size_with_its_gated_models(tmp_path, monkeypatch):
    files = {"tokenizer.json": small("BPE")._engine.tokenizer_json()}
    with LoopbackHub(tmp_path) as hub:
        hub.seed("meta-llama/Llama-2-7b-hf", files, gated=True)
        hub.seed("Qwen/Qwen1.5-32B", files)
        hub.seed("meta-llama/Llama-2-70b-hf", files)
        hub.connect(monkeypatch)
        lab = toklab.load_lab(ROOT / "examples/by-size.toml")
        assert (lab["32b"].model_max_length, lab["70b"].model_max_length) == (8_192, 32_768)
        with pytest.raises(toklab.ToklabError, match="Llama-2-7b-hf is gated"):
            lab["7b"]


@pytest.mark.slow
def test_the_ungated_example_runs(real):
    real(GPT2), real(SMOL)
    lab = toklab.load_lab(ROOT / "examples")
    result = toklab.compare(lab.load_all(), lab.corpus())
    assert result.tokenizers == lab.names
    assert result.difference("smol-cyrillic", "smol", "Ukrainian").ratio < 0.9


def test_a_long_chain_of_tokenizers_is_built(tmp_path):
    chain = "".join(f'[tokenizers.t{n + 1}]\nbased_on = "t{n}"\n' for n in range(1500))
    start = '[tokenizers.t0]\nsource = "bytes"\nadd_tokens = "ab"\n'
    (tmp_path / "toklab.toml").write_text(start + chain)
    assert toklab.load_lab(tmp_path)["t1500"].encode("ab") == [256]


def test_training_controls_and_pruning_in_a_lab(tmp_path):
    (tmp_path / "toklab.toml").write_text("""
        [corpora.two]
        languages = ["English", "Hindi"]
        [corpora.hindi]
        languages = "Hindi"
        [tokenizers.fair.train]
        corpus = "two"
        model = "bpe"
        vocab_size = 500
        pattern = "gpt2"
        digits = "right"
        normalizer = "nfc"
        objective = "parity"
        parity_corpus = "two"
        [tokenizers.weighted]
        train = { corpus = "two", model = "bpe", vocab_size = 400, weights = { Hindi = 3 } }
        [tokenizers.adapted]
        based_on = "fair"
        prune = { scripts = "Devanagari", vocab_size = 300 }
        extend = { corpus = "hindi", new_tokens = 200, join_marks = true }
    """)
    lab, two = toklab.load_lab(tmp_path), toklab.udhr(["English", "Hindi"])
    options = {"pattern": "gpt2", "digits": "right", "normalizer": "nfc", "objective": "parity"}
    expected = {
        "fair": toklab.train(two, model="bpe", vocab_size=500, **options),
        "weighted": toklab.train(two, model="bpe", vocab_size=400, weights={"Hindi": 3}),
    }
    for name, tok in expected.items():
        assert lab[name].vocabulary().equals(tok.vocabulary())
    assert (lab["adapted"].vocab_size, len(lab["adapted"].encode(" अधिकार"))) == (500, 1)


def test_a_tokenizer_that_llama_cpp_cannot_run_is_warned_of_once(file):
    recipe = '{ corpus = "learn", model = "bpe", vocab_size = 270, digits = "right" }'
    file.write_text(f"{LAB}\n[tokenizers.numbers]\ntrain = {recipe}\n")
    with pytest.warns(toklab.ToklabWarning) as warned:
        toklab.load_lab(file)["numbers"]
    assert sum("llama.cpp" in str(each.message) for each in warned) == 1
