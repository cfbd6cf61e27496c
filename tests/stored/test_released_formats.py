"""Files of each released format version, which every later release must open whole.

Never regenerate them: add a folder for a new release. `1` was stored by the first commit that had
format version 1, and `0.1.0` by that release.
"""

import json
from pathlib import Path

import pytest

import toklab
from toklab.features.render import print_terminal

FIRST = Path(__file__).parent / "1"
LAST = Path(__file__).parent / "0.1.0"
RESULTS = sorted(Path(__file__).parent.glob("*/results/*.json"))


def holds(new, old):
    """Whether `new` has all that `old` has; later releases may add keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def history(folder):
    return json.loads((folder / "tokenizer_config.json").read_text("utf-8"))["toklab"]["history"]


def test_no_stored_result_is_missing():
    assert len(RESULTS) == 32


@pytest.mark.parametrize("file", RESULTS, ids=lambda file: f"{file.parts[-3]}-{file.stem}")
def test_results(file, capsys):
    result, stored = toklab.load_result(file), json.loads(file.read_text("utf-8"))
    del stored["toklab_version"], stored["format_version"]
    assert holds(json.loads(result.to_json(quote=True)), stored)
    assert 'class="toklab' in result.to_html()
    print_terminal(result, everything=True)
    assert capsys.readouterr().out.strip()


def test_a_trained_tokenizer(tmp_path):
    tok = toklab.load(FIRST / "wordlevel")
    vocab = json.loads((FIRST / "wordlevel/tokenizer.json").read_text("utf-8"))["model"]["vocab"]
    assert tok.encode("<user>the cat") == [vocab["<user>"], vocab["the"], vocab["cat"]]
    assert (tok.roles["eos_token"], tok.padding_side) == ("</s>", "left")
    assert tok.chat_template == (FIRST / "wordlevel/chat_template.jinja").read_text("utf-8")
    assert history(tok.save(tmp_path / "again").folder) == history(FIRST / "wordlevel")


def test_a_rank_file_folder():
    tok = toklab.load(FIRST / "ranks")
    assert (tok.family, tok.encode("the catzorb<|endoftext|>")) == (
        "tiktoken",
        [257, 260, 301, 300],
    )


def test_a_lab_file():
    lab = toklab.load_lab(FIRST / "toklab.toml")
    sizes = {name: tok.vocab_size for name, tok in lab.load_all().items()}
    words = sizes["words"]
    assert sizes == {
        "words": words,
        "chat": words + 4,
        "union": words + 4,
        "trained": 300,
        "extended": 310,
    }
    assert (lab["chat"].roles["eos_token"], lab["chat"].model_max_length) == ("<|im_end|>", 64)


def test_a_tokenmonster_folder():
    tok, text = toklab.load(FIRST / "tokenmonster"), "<s>The cat zorb</s>"
    assert tok.encode(text) == [297, 290, 267, 32, 296, 298]
    assert (tok.decode(tok.encode(text)), tok.roles["pad_token"]) == (text, "<pad>")


def test_an_extended_tokenizer(tmp_path):
    tok = toklab.load(LAST / "extended")
    ids = [42, 85, 85, 78, 230, 54, 280, 92, 76, 270, 87, 274, 271, 77, 230, 79, 278, 82]
    assert tok.encode("Alle Menschen sind frei") == ids
    assert history(tok.save(tmp_path / "again").folder) == history(LAST / "extended")
    with pytest.warns(toklab.ToklabWarning, match="has learnt from this corpus"):
        toklab.compare(tok, toklab.udhr("German"))


def test_a_lab_file_that_trains_extends_and_prunes():
    made = toklab.load_lab(LAST / "toklab.toml").load_all()
    sizes = {name: tok.vocab_size for name, tok in made.items()}
    assert sizes == {"saved": 286, "trained": 330, "grown": 300, "pruned": 301}
