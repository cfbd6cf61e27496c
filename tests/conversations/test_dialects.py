"""One reader of dialects serves chat, the audit and the corpus readers."""

import json
from datetime import datetime

import pandas as pd
import pytest

import toklab
from tests.conversations.samples import ONE_TURN, render, say
from toklab.conversations.dialects import DIALECTS, dialect
from toklab.conversations.messages import Conversation


def read_three_ways(cli, folder, row):
    """The text of `toklab chat`, the audit's total of bytes, and the corpus's messages."""
    file = folder / "row.jsonl"
    file.write_text(json.dumps(row))
    shown = json.loads(cli("chat", file, "-t", "bytes", "--template", "chatml", "--json").out)
    audited = toklab.audit("bytes", file, template="chatml").dataset
    [document] = toklab.read_corpus(file)
    return shown["renderings"][0]["text"], audited.tokens, document.messages


@pytest.fixture
def toy_dialect():
    @dialect("riddle", "answer")
    def riddles(row):
        messages = [say("user", row["riddle"]), say("assistant", row["answer"])]
        return Conversation(messages, dialect="riddles")

    yield
    del DIALECTS[riddles]


def test_a_dialect_is_one_function(toy_dialect, cli, tmp_path):
    row = {"riddle": "Tea?", "answer": "Yes, green."}
    text = render("bytes", ONE_TURN, "chatml").text
    assert read_three_ways(cli, tmp_path, row) == (text, len(text), ONE_TURN)
    pd.DataFrame([row]).to_parquet(tmp_path / "row.parquet")
    assert [doc.messages for doc in toklab.read_corpus(tmp_path / "row.parquet")] == [ONE_TURN]


@pytest.mark.parametrize(
    ("row", "messages"),
    [
        ({"messages": [say("human", "a")]}, [say("human", "a")]),
        ({"conversations": [{"from": "human", "value": "a"}]}, [say("user", "a")]),
        (
            {"system": "Rules", "conversations": [{"from": "gpt", "value": "a"}]},
            [say("system", "Rules"), say("assistant", "a")],
        ),
    ],
)
def test_every_reader_sees_the_same_messages(row, messages, cli, tmp_path):
    text = render("bytes", messages, "chatml").text
    assert read_three_ways(cli, tmp_path, row) == (text, len(text), messages)


def test_chat_says_what_it_leaves_of_a_row(cli, tmp_path):
    row = {"chosen": ONE_TURN, "rejected": ONE_TURN, "chat_template_kwargs": {"mood": 1}}
    (tmp_path / "row.json").write_text(json.dumps(row))
    run = cli("chat", tmp_path / "row.json", "-t", "bytes", "--template", "plain")
    assert ("chosen side" in run.err, "--var" in run.err) == (True, True)


def test_a_date_in_a_parquet_row_is_rendered_as_its_text(tmp_path):
    turn = say("user", "When?") | {"sent": datetime(2024, 5, 6, 7, 8)}
    pd.DataFrame({"messages": [[turn]]}).to_parquet(tmp_path / "rows.parquet")
    [document] = toklab.read_corpus(tmp_path / "rows.parquet")
    assert document.messages[0]["sent"] == "2024-05-06 07:08:00"
