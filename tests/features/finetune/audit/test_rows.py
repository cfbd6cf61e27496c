"""Rows are audited as the trainer gets them, in each form that trainers read."""

import json
import random

import pytest

import toklab
from tests.conversations.samples import (
    ASK,
    CALL,
    CHATML,
    ONE_TURN,
    STOCK,
    TOOL,
    TWO_TURNS,
    WITH_TOOLS,
    codes,
    finding,
    jsonl,
    render,
    say,
)
from tests.support.resources import SMOL

REPLY = ONE_TURN[1]


def faults(tok, row, source, **options):
    dataset = toklab.audit(tok, [row], template=source, **options).dataset
    return {code for code, count in dataset.counts.items() if count}


def calling(arguments, *later, name="weather"):
    call = {"type": "function", "function": {"name": name, "arguments": arguments}}
    return {"messages": [*ASK, say("assistant", "", tool_calls=[call]), *later], "tools": [TOOL]}


@pytest.mark.parametrize(
    ("name", "row", "expected"),
    [
        ("qwen3", calling({"city": "Oslo"}, say("tool", "20"), REPLY), set()),
        ("qwen3", calling({"city": "Oslo"}, say("tool", {"temp": 20}), REPLY), {"message-dropped"}),
        (
            "qwen2_5",
            calling({"city": "Oslo"}, say("tool", {"temp": 20}), REPLY),
            {"content-mangled"},
        ),
        ("gptoss", calling({"city": "Oslo"}, say("tool", {"temp": 20}), REPLY), set()),
        (
            "gptoss",
            calling({"city": "Oslo"}, say("tool", '{"temp": 20}'), REPLY),
            {"content-mangled"},
        ),
        ("gptoss", calling({"city": "Oslo"}, say("tool", 'It is "20"\n'), REPLY), set()),
        ("deepseekv3", [*ASK, say("assistant", None)], {"template-refused", "empty-reply"}),
        ("qwen3", [say("human", "Tea?"), REPLY], {"unknown-role", "message-dropped"}),
        ("llama3", [*ASK, say("asistant", "Yes")], {"unknown-role", "nothing-trained"}),
        ("llama3", [*ONE_TURN, *ASK, say("bot", "Yes")], {"unknown-role"}),
        ("gemma", [*ASK, say("model", "Yes")], {"unknown-role", "nothing-trained"}),
        ("llama3", [say("user", [{"type": "text", "text": "Tea?"}]), REPLY], {"content-mangled"}),
        ("qwen3", [*ASK, say("assistant", " \n")], {"empty-reply"}),
        ("qwen3", [*ASK, say("assistant", "<think>Hm</think>")], {"empty-reply"}),
        ("qwen3", calling('{"city": "Oslo"}'), set()),
        ("qwen2_5", calling('{"city": "Oslo"}'), {"arguments-encoded-twice"}),
        ("qwen3", calling('{"city": "Oslo'), {"invalid-arguments"}),
        ("qwen3", calling(json.dumps('{"city": "Oslo"}')), {"invalid-arguments"}),
        ("qwen3", calling({"city": 7}), {"invalid-arguments"}),
        ("qwen3", calling({}), {"invalid-arguments"}),
        ("qwen3", calling({"city": "Oslo", "unit": "C"}), {"invalid-arguments"}),
        ("qwen3", calling({"city": "Oslo"}, name="wether"), {"undefined-tool"}),
        ("qwen3", calling({"city": "Oslo"}, *ONE_TURN), {"call-without-result"}),
        ("qwen3", WITH_TOOLS, {"tools-missing"}),
        ("qwen3", [say("system", "You may call weather(city)."), *WITH_TOOLS], set()),
    ],
)
def test_what_is_wrong_with_a_row(name, row, expected, small, template):
    assert faults(small, row, template(name)) == expected


@pytest.mark.parametrize(
    "expression",
    [
        "m.content | e",
        "m.content | replace('\\n\\n', '\\n')",
        "m.content | tojson(ensure_ascii=true)",
    ],
)
def test_text_that_a_template_alters(expression, small):
    source = CHATML.replace("m.content", expression)
    row = [say("user", "1 < 2\n\nsaid Zoë"), REPLY]
    assert faults(small, row, source) == {"content-mangled"}
    assert "content-mangled" in codes(render(small, row, source))


@pytest.mark.parametrize("schema", [{"type": "dict"}, {"$ref": "#/nowhere"}, {"pattern": "(a+)+$"}])
def test_a_schema_that_cannot_be_applied_judges_nothing(schema, small):
    tool = {"name": "weather", "parameters": {"properties": {"city": schema}}}
    assert faults(small, calling({"city": "a" * 60 + "b"}) | {"tools": [tool]}, "chatml") == set()


def test_duplicates_name_the_first_row(small):
    dataset = toklab.audit(small, [ONE_TURN, TWO_TURNS, ONE_TURN], template="chatml").dataset
    assert [(row.code, row.line, row.detail) for row in dataset.problems] == [
        ("duplicate-row", 3, "the same text as line 1")
    ]


def test_totals_equal_those_of_transformers_on_faulty_rows(smol, upstream, template, tmp_path):
    rows = [
        {"messages": [say("human", "Tea?"), say("model", "Yes")]},
        calling({"city": "Oslo"}, say("tool", {"temp": 20}), say("assistant", None)),
        {"messages": TWO_TURNS, "chat_template_kwargs": {"enable_thinking": False}},
        {"messages": [say("user", [{"type": "text", "text": "Tea?"}]), REPLY], "text": "ignored"},
    ]
    for name in ("qwen3", "glm4moe"):
        expected = [
            upstream(SMOL).apply_chat_template(
                row["messages"],
                tools=row.get("tools"),
                chat_template=template(name),
                **row.get("chat_template_kwargs", {}),
            )["input_ids"]
            for row in rows
        ]
        dataset = toklab.audit(smol, jsonl(tmp_path, rows), template=template(name)).dataset
        assert [row.tokens for row in dataset.row_lengths] == list(map(len, expected))


@pytest.mark.parametrize("name", STOCK)
def test_the_quick_pass_agrees_with_a_traced_chat(name, small, template):
    dice = random.Random(name)
    texts = ["Tea?", " é🦒\n", "<|im_end|>", "<think>Hm</think> so", "", {"temp": 20}, "user"]
    rows = []
    for _ in range(8):
        roles = ["system"] * dice.randint(0, 1) + ["user", "assistant"] * dice.randint(1, 2)
        rows.append([say(role, dice.choice(texts + ["Fine."] * 5)) for role in roles])
    dataset = toklab.audit(small, rows, template=template(name)).dataset
    lengths = {row.line: row for row in dataset.row_lengths}
    for line, row in enumerate(rows, 1):
        shown = render(small, row, template(name))
        for code in ("template-refused", "message-dropped", "injected-special", "content-mangled"):
            assert (line in dataset.lines(code)) == (code in codes(shown)), (code, row)
        if shown.trained is not None:
            assert (lengths[line].tokens, lengths[line].trained) == (len(shown.ids), shown.trained)


def test_only_the_completion_is_trained(small):
    row = {"prompt": TWO_TURNS[:3], "completion": TWO_TURNS[3:]}
    for source in (CHATML, "chatml"):
        dataset = toklab.audit(small, [row], template=source).dataset
        assert dataset.tokens == len(render(small, TWO_TURNS, source).ids)
        assert (dataset.trained_tokens, dataset.converted) == (len("Нет.".encode()) + 1, {})


def test_plain_strings_go_through_no_template(small):
    result = toklab.audit(small, [{"prompt": "Tea? ", "completion": "Yes"}])
    assert (result.dataset.tokens, result.dataset.trained_tokens) == (9, 4)
    assert codes(result) == {"not-templated"}


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": ASK, "chosen": [REPLY], "rejected": [say("assistant", "")]},
        {"chosen": ONE_TURN, "rejected": [*ASK, say("assistant", "")]},
        {"prompt": "Tea?", "chosen": ONE_TURN, "rejected": [*ASK, say("assistant", "")]},
    ],
)
def test_both_sides_of_a_preference_pair_are_checked(row, small):
    dataset = toklab.audit(small, [row], template="chatml").dataset
    chosen = len(render(small, ONE_TURN, "chatml").ids)
    assert dataset.tokens == 2 * chosen - len(REPLY["content"])
    assert (dataset.lengths["max"], dataset.lines("empty-reply")) == (chosen, [1])


def test_a_conversion_is_mentioned_once(small):
    alpaca = {"instruction": "Say", "input": "tea", "output": "Tea"}
    older = {
        "messages": [*ASK, say("assistant", None, function_call=CALL["function"])],
        "functions": [TOOL["function"]],
    }
    result = toklab.audit(small, [alpaca, alpaca | {"input": ""}, older], template="chatml")
    assert [each.code for each in result.findings] == ["converted"]
    assert result.dataset.converted == {"Alpaca": 2, "OpenAI's functions": 1}
    same = [
        render(small, [say("user", "Say\n\ntea"), say("assistant", "Tea")], "chatml"),
        render(small, [*ASK, say("assistant", "", tool_calls=[CALL])], "chatml", tools=[TOOL]),
    ]
    assert [row.tokens for row in result.dataset.row_lengths[::2]] == [len(r.ids) for r in same]


def test_a_weight_of_zero(small, template):
    row = [*ASK, say("assistant", "Wrong", weight=0), *ONE_TURN]
    assert faults(small, row, template("qwen2_5_training")) == {"weight-ignored"}
    assert toklab.audit(small, [row], template=CHATML).dataset.trained_tokens == 12


def test_a_rows_own_variables_come_before_the_callers(small):
    source = "{{ mood }}" + CHATML
    rows = [{"messages": ONE_TURN}, {"messages": ONE_TURN, "chat_template_kwargs": {"mood": "ab"}}]
    first, second = toklab.audit(
        small, rows, template=source, variables={"mood": "a"}
    ).dataset.row_lengths
    assert second.tokens == first.tokens + 1


def test_image_parts(small, template):
    messages = [
        say("user", [{"type": "image"}, {"type": "text", "text": "What?"}]),
        say("assistant", [{"type": "text", "text": "Tea."}]),
    ]
    row = {"messages": messages, "images": ["a.png"]}
    assert faults(small, row, template("gemma3")) == {"media-not-counted"}
    assert "image-mismatch" in faults(small, row | {"images": []}, template("gemma3"))
    result = toklab.audit(small, [row], template=template("glm4moe"))
    assert "an image of message 0" in finding(result, "message-dropped").example


def test_a_row_longer_than_six_hundred_messages_has_a_mask(small, template):
    row = [say(m["role"], f"{n:04}") for n in range(700) for m in ONE_TURN]
    dataset = toklab.audit(small, [row], template=template("qwen2_5")).dataset
    assert (dataset.trained_tokens, dataset.problems) == (700 * 5, ())
