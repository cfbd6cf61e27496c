"""Rows that a trainer would misread are reported by the audit, and written in one sound form."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import toklab
from tests.conversations.samples import (
    ASK,
    CALL,
    CHATML,
    ONE_TURN,
    TOOL,
    TWO_TURNS,
    codes,
    finding,
    say,
)
from toklab.features.finetune.repair import spools

REPLY, OTHER = ONE_TURN[1], say("assistant", "No")
MILK = [say("user", "Milk?"), OTHER]


@pytest.fixture(scope="module")
def tok(small):
    """Nothing is wrong with it, so every finding is about the rows."""
    return toklab.repair(
        small, [{"messages": ONE_TURN, "tools": [TOOL]}], template="chatml"
    ).tokenizer


@pytest.fixture
def both(tok, tmp_path):
    """The audit's codes, the repair and the written rows, in which a second audit finds nothing."""

    def run(rows, **options):
        file = tmp_path / "out.jsonl"
        result = toklab.repair(tok, rows, data_output=file, **options)
        assert toklab.audit(result.tokenizer, file).at_least("warning") == ()
        kept = list(map(json.loads, file.read_text().splitlines()))
        return codes(toklab.audit(tok, rows)), result, kept

    return run


@pytest.mark.parametrize(
    "question",
    [
        {"role": "user", "text": "Tea?"},
        {"role": "user", "value": "Tea?"},
        {"role": "user", "content": "", "Text": "Tea?"},
        {"from": "human", "text": "Tea?"},
        {"role": "user", "content": [{"type": "text", "value": "Tea?"}]},
    ],
)
def test_text_under_another_key_is_moved_to_content(question, both):
    found, _, kept = both([{"messages": [question, REPLY]}])
    assert found & {"empty-message", "template-refused"}
    assert kept == [{"messages": ONE_TURN}]


@pytest.mark.parametrize("content", [None, "", " ", []])
def test_a_question_without_text_is_dropped(content, both):
    found, _, kept = both([{"messages": [say("user", content), REPLY]}, {"messages": MILK}])
    assert ("empty-message" in found, kept) == (True, [{"messages": MILK}])


def test_a_field_that_nothing_reads_is_reported(tok):
    rows = [[say("user", "Tea?", context="It rains."), REPLY], [*ASK, REPLY | {"annotations": []}]]
    [problem] = (p for p in toklab.audit(tok, rows).dataset.problems if p.code == "unread-field")
    assert (problem.line, "'context' of message 0" in problem.detail) == (1, True)
    reading = CHATML.replace("{{ m.content }}", "{{ m.context }}{{ m.content }}")
    assert "unread-field" not in codes(toklab.audit(tok, rows, template=reading))


@pytest.mark.parametrize(
    ("columns", "code", "left"),
    [
        ({"input_ids": [1], "labels": [1], "attention_mask": [1]}, "stale-columns", {}),
        ({"labels": ["drinks"]}, "stale-columns", {"original_labels": ["drinks"]}),
        ({"prompt": "Tea?"}, "column-clash", {"original_prompt": "Tea?"}),
    ],
)
def test_columns_that_a_trainer_would_trust(columns, code, left, both):
    found, _, kept = both([{"messages": ONE_TURN, **columns}])
    assert (found, kept) == ({code}, [{"messages": ONE_TURN, **left}])


def test_labels_that_a_repair_wrote_are_not_stale(both):
    assert both([{"messages": ONE_TURN}], labels=True)[2][0]["input_ids"]


@pytest.mark.parametrize(
    "rows",
    [
        [
            {"prompt": ASK, "completion": [REPLY], "label": True},
            {"prompt": ASK, "completion": [OTHER], "label": False},
        ],
        [
            {"prompt": ASK, "completion": [REPLY], "label": 1},
            {"prompt": ASK, "completion": [OTHER], "label": 0},
        ],
        [
            {"messages": ONE_TURN, "kto_tag": "True"},
            {"messages": [*ASK, OTHER], "kto_tag": "False"},
        ],
    ],
)
def test_unwanted_replies_go_to_kto(rows, both):
    found, result, kept = both(rows)
    assert (found, result.trainer, list(result.settings)) == (
        {"unwanted-replies"},
        "KTO",
        ["max_length"],
    )
    assert kept == [
        {"prompt": ASK, "completion": [REPLY], "label": True},
        {"prompt": ASK, "completion": [OTHER], "label": False},
    ]


def test_classes_are_no_preferences(both):
    found, result, _ = both([{"messages": ONE_TURN, "label": 0}, {"messages": MILK, "label": 2}])
    assert (found, result.trainer) == (set(), "SFT")


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            [{"messages": ONE_TURN}, {"messages": MILK, "chat_template_kwargs": {"a": 1}}],
            {"messages": ONE_TURN, "chat_template_kwargs": {}},
        ),
        (
            [
                {"chosen": ONE_TURN, "rejected": [*ASK, OTHER]},
                {"prompt": MILK[:1], "chosen": [OTHER], "rejected": [REPLY]},
            ],
            {"prompt": ASK, "chosen": [REPLY], "rejected": [OTHER]},
        ),
        (
            [
                {"prompt": "Tea?", "completion": "Yes, green."},
                {"prompt": MILK[:1], "completion": [OTHER]},
            ],
            {"prompt": ASK, "completion": [REPLY]},
        ),
        (
            [{"prompt": TWO_TURNS[:3], "completion": TWO_TURNS[3:]}, {"messages": MILK}],
            {"messages": [*ASK, REPLY | {"weight": 0}, *TWO_TURNS[2:]]},
        ),
        (
            [
                {"messages": ONE_TURN, "tools": json.dumps([TOOL["function"]])},
                {"messages": MILK, "functions": [TOOL["function"]]},
            ],
            {"messages": ONE_TURN, "tools": [TOOL]},
        ),
    ],
)
def test_mixed_forms_become_one(rows, expected, both):
    found, result, kept = both(rows)
    assert ("mixed-forms" in found, "mixed-forms" in codes(result)) == (True, False)
    assert (kept[0], kept[1].keys()) == (expected, expected.keys())


def test_rows_for_another_trainer_are_left_out_and_reported(both):
    pair = {"prompt": ASK, "chosen": [REPLY], "rejected": [OTHER]}
    _, result, kept = both([pair, {"messages": ONE_TURN}, {"messages": MILK}])
    assert (result.trainer, len(kept)) == ("SFT", 2)
    assert "it is a row for DPO" in finding(result, "mixed-forms").example


def test_a_pair_with_two_questions_is_dropped(both):
    sound = {"prompt": ASK, "chosen": [REPLY], "rejected": [OTHER]}
    found, _, kept = both([{"chosen": ONE_TURN, "rejected": MILK}, sound])
    assert ("different-prompts" in found, kept) == (True, [sound])


def test_a_prompt_that_both_sides_repeat_is_written_once(both):
    found, _, kept = both([{"prompt": ASK, "chosen": ONE_TURN, "rejected": [*ASK, OTHER]}])
    assert found == {"different-prompts"}
    assert kept == [{"prompt": ASK, "chosen": [REPLY], "rejected": [OTHER]}]


def test_two_plain_texts_are_split_after_their_prompt(both):
    found, _, [row] = both([{"chosen": "The tea is green.", "rejected": "The tea is blue."}])
    assert found == {"not-templated"}
    assert row == {"prompt": "The tea is", "chosen": " green.", "rejected": " blue."}


@pytest.mark.parametrize("hits", [[], ["a", "b"], [{"title": "Oslo", "text": "Cold"}]])
def test_a_tools_list_of_hits_is_not_taken_for_text_parts(hits, both):
    messages = [*ASK, say("assistant", "", tool_calls=[CALL]), say("tool", hits), REPLY]
    [row] = both([{"messages": messages, "tools": [TOOL]}])[2]
    assert json.loads(row["messages"][2]["content"]) == hits


def test_one_odd_label_does_not_let_bad_replies_into_sft(both):
    labels = [True, False, "unsure"]
    rows = [{"prompt": f"{label}?", "completion": "Yes", "label": label} for label in labels]
    _, result, kept = both(rows)
    assert (result.trainer, [row["label"] for row in kept]) == ("KTO", [True, False])


def test_the_callers_variables_reach_the_trainer(both):
    [row] = both([{"messages": ONE_TURN}], variables={"enable_thinking": False})[2]
    assert row["chat_template_kwargs"] == {"enable_thinking": False}


def test_arrows_nulls_are_removed(both, tmp_path):
    def row(name, parameter):
        schema = {"type": "object", "properties": {parameter: {"type": "string"}}}
        call = {"type": "function", "function": {"name": name, "arguments": {parameter: "north"}}}
        tool = {"type": "function", "function": {"name": name, "parameters": schema}}
        return {"messages": [*ASK, say("assistant", "", tool_calls=[call])], "tools": [tool]}

    rows = [row("ferry", "pier"), row("flight", "gate")]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "rows.parquet")
    for corpus in (tmp_path / "rows.parquet", pd.read_parquet(tmp_path / "rows.parquet")):
        found, _, kept = both(corpus, overwrite=True)
        assert ("null-fields" in found, kept) == (True, rows)


def test_a_null_that_the_schema_allows_stays(both):
    city = {"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}
    function = TOOL["function"] | {"parameters": {"properties": {"city": city}}}
    call = CALL | {"function": {"name": "weather", "arguments": {"city": None}}}
    row = {
        "messages": [*ASK, say("assistant", "", tool_calls=[call])],
        "tools": [TOOL | {"function": function}],
    }
    assert both([row])[::2] == (set(), [row])


def test_a_late_row_with_a_new_field_comes_first(both, monkeypatch):
    monkeypatch.setattr(spools, "SCHEMA_BYTES", 150)
    late = {"messages": TWO_TURNS, "tools": [TOOL]}
    rows = [{"messages": ONE_TURN}, {"messages": MILK}, late, {"messages": MILK * 2}]
    assert both(rows)[2] == [late, *rows[:2], rows[3]]


def test_rows_get_labels_where_the_template_takes_no_tags(small, tmp_path):
    quoting = "{% if m.content == 'Quote' %}{{ messages[0].content }}{% endif %}<|im_end|>"
    source, file = CHATML.replace("<|im_end|>", quoting, 1), tmp_path / "out.jsonl"
    rows = [ONE_TURN, [*ASK, say("assistant", "Quote")]]
    result = toklab.repair(small, rows, template=source, data_output=file)
    first, _ = map(json.loads, file.read_text().splitlines())
    assert small.decode([i for i in first["labels"] if i != -100]) == "Yes, green.<|im_end|>"
    assert list(result.settings) == ["max_length"]
