"""A repair loses nothing: not its input, not an older output, and no row for its length."""

import json
import os
import signal
import sys

import pytest

import toklab
from tests.conversations.samples import ASK, CHATML, ONE_TURN, codes, jsonl, say
from toklab.corpus import read_files
from toklab.features.finetune.repair.result import Repair
from toklab.features.finetune.repair.rows import RowRepair

EMPTY = {"messages": [*ASK, say("assistant", "")]}


@pytest.mark.parametrize("is_piped", [False, True])
def test_standard_input_is_never_replaced(is_piped, small, tmp_path, monkeypatch):
    file = jsonl(tmp_path, [{"messages": ONE_TURN}, EMPTY])
    before = file.read_bytes()
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(before)
    with os.fdopen(reading) as pipe, file.open() as redirected:
        monkeypatch.setattr(sys, "stdin", pipe if is_piped else redirected)
        corpus = read_files(["-"])
        with pytest.raises(toklab.ToklabError, match="also an input"):
            toklab.repair(small, corpus, template=CHATML, data_output=file, overwrite=True)
    assert file.read_bytes() == before


def test_with_every_row_dropped_the_old_output_stays(small, tmp_path):
    old = tmp_path / "out.jsonl"
    old.write_text("mine")
    outputs = {"data_output": old, "output": tmp_path / "ready", "overwrite": True}
    with pytest.raises(toklab.ToklabError, match=r"Every row would be dropped \(1 for empty-reply"):
        toklab.repair(small, [EMPTY], template=CHATML, **outputs)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.jsonl", "mine")]


@pytest.mark.parametrize("rows", ["ready/train.jsonl", "ready/data/train.jsonl", "train.jsonl"])
@pytest.mark.parametrize(("owner", "step"), [(RowRepair, "add"), (Repair, "save")])
def test_ctrl_c_leaves_everything_or_nothing(rows, owner, step, small, tmp_path, monkeypatch):
    def interrupted(*arguments, **options):
        signal.raise_signal(signal.SIGINT)
        return usual(*arguments, **options)

    usual, folder, file = getattr(owner, step), tmp_path / "ready", tmp_path / rows
    monkeypatch.setattr(owner, step, interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            toklab.repair(small, [ONE_TURN], template=CHATML, output=folder, data_output=file)
    finally:
        signal.signal(signal.SIGINT, handler)
    if step == "save":
        assert (file.is_file(), (folder / "tokenizer.json").is_file()) == (True, True)
    else:
        assert list(tmp_path.iterdir()) == []


def test_the_advised_length_holds_every_kept_row(small, tmp_path):
    rows = [[say("user", f"{number}?"), ONE_TURN[1]] for number in range(120)]
    rows.append([say("user", "x" * 3000), ONE_TURN[1]])
    tok, options = small.with_settings(model_max_length=2048), {"template": CHATML}
    result = toklab.repair(tok, rows, data_output=tmp_path / "all.jsonl", **options)
    assert (result.dataset.dropped, result.settings["max_length"]) == (0, 3072)
    assert codes(result) & {"over-length", "nothing-trained"} == {"over-length"}
    chosen = toklab.repair(tok, rows, max_length=1000, **options)
    assert (chosen.dataset.dropped, chosen.settings["max_length"]) == (1, 1000)


def test_stored_results_quote_no_row_unless_asked(small, tmp_path):
    rows = [
        {"messages": [say("SECRET", "SECRET"), say("user", "a", SECRET="b"), ONE_TURN[1]]},
        {"messages": [{"content": "SECRET"}]},
        {"SECRET": 1},
        {"messages": ONE_TURN},
    ]
    file = jsonl(tmp_path, rows)
    for ask in (toklab.audit, toklab.repair):
        result = ask(small, file, template=CHATML)
        stored = result.to_json()
        assert ("SECRET" in stored, str(tmp_path) in stored) == (False, False)
        assert "SECRET" in result.to_json(quote=True)
        assert "unknown-role" in toklab.load_result(stored).to_html()
    assert json.loads(stored)["dataset"]["changes"][0]["kinds"] == ["unknown-role"]
