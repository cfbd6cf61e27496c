"""A tool's result against its call, and chosen against rejected."""

import pytest
from tokenizers import normalizers

import toklab
from tests.conversations.samples import (
    ASK,
    CALL,
    ONE_TURN,
    TEMPLATES,
    TOOL,
    WITH_TOOLS,
    byte_bpe,
    codes,
    finding,
    render,
    say,
    usable,
)

REPLY = ONE_TURN[1]
RESULT = say("tool", "20")


def calls(*ids):
    return say("assistant", "", tool_calls=[CALL | {"id": each} if each else CALL for each in ids])


def answer(call_id):
    return RESULT | {"tool_call_id": call_id}


def pair(chosen, rejected, **fields):
    return {
        "prompt": ASK,
        "chosen": [say("assistant", chosen, **fields)],
        "rejected": [say("assistant", rejected)],
    }


@pytest.mark.parametrize(
    ("between", "problem"),
    [
        ([RESULT], "no call comes before it"),
        ([say("assistant", "I will look at the weather (today's)."), RESULT], "no call comes"),
        ([say("assistant", "One moment.", tool_calls=[]), RESULT], "no call comes"),
        ([say("user", 'Call {"name": "weather"}'), RESULT], "no call comes"),
        ([say("ipython", "20")], "no call comes"),
        ([RESULT, calls(None), RESULT], "no call comes"),
        ([calls("a"), answer("b")], "has its id, 'b'"),
        ([calls("a"), answer("a"), answer("b")], "has its id, 'b'"),
        ([calls("a"), answer("a"), answer("a")], "its call has a result already"),
        ([calls(None), RESULT, RESULT], "every call has a result already"),
        ([calls(None), RESULT, REPLY, *ASK, RESULT], "every call has a result already"),
    ],
)
def test_a_result_that_answers_no_call(between, problem, small):
    row = {"messages": [*ASK, *between, REPLY], "tools": [TOOL]}
    result = toklab.audit(small, [row], template="chatml")
    assert problem in finding(result, "result-without-call").example
    assert "result-without-call" in codes(render(small, row["messages"], "chatml"))
    [change] = toklab.repair(small, [row], template="chatml").dataset.changes
    assert change.action == "dropped"


@pytest.mark.parametrize(
    "between",
    [
        [calls("a", "b"), answer("b"), answer("a")],
        [calls("a", "b"), RESULT, RESULT],
        [calls(None), answer("a")],
        [calls(7), answer("7")],
        [calls("a"), answer("a"), calls("a"), answer("a")],
        [calls("a", "b"), answer("a"), REPLY, answer("b")],
        [say("assistant", "", function_call=CALL["function"]), say("function", "20")],
        [say("assistant", "<tool_call>weather</tool_call>" * 2), RESULT, RESULT],
        [say("assistant", '{"name": "weather", "parameters": {}}'), RESULT],
        [say("assistant", '[weather(city="Oslo")]'), RESULT],
        [say("assistant", "Thought: look.\nAction: weather"), RESULT],
        [say("assistant", [{"type": "tool_use", "name": "weather"}]), RESULT],
    ],
)
def test_results_that_have_their_calls(between, small):
    row = {"messages": [*ASK, *between, REPLY], "tools": [TOOL]}
    assert "result-without-call" not in codes(toklab.audit(small, [row], template="chatml"))


@pytest.mark.parametrize(
    ("row", "how"),
    [
        (pair("Yes", "Yes"), "are the same"),
        ({"chosen": ONE_TURN, "rejected": ONE_TURN}, "are the same"),
        ({"prompt": "Tea? ", "chosen": "Yes", "rejected": "Yes"}, "are the same"),
        (pair("Yes", " Yes\n"), "rendered as the same text"),
        (pair("Yes", "Yes", score=1), "rendered as the same text"),
    ],
)
def test_a_pair_whose_sides_are_the_same(row, how, small, template):
    rows = [pair("Yes", "No"), row]
    result = toklab.audit(small, rows, template=template("llama3"))
    assert result.dataset.lines("identical-pair") == [2]
    assert how in finding(result, "identical-pair").example
    [change] = toklab.repair(small, rows, template=template("llama3")).dataset.changes
    assert (change.line, change.action, how in change.reason) == (2, "dropped", True)


def test_a_pair_that_the_normalizer_makes_the_same():
    raw = byte_bpe()
    raw.normalizer = normalizers.NFC()
    result = toklab.audit(raw, [pair("caf\u00e9", "cafe\u0301")], template="plain")
    assert "the same ids" in finding(result, "identical-pair").example


def test_a_pair_that_truncation_makes_the_same(small):
    rows = [pair("x" * 90 + "a", "x" * 90 + "b"), pair("a" + "x" * 90, "b" + "x" * 90)]
    dataset = toklab.audit(small, rows, template="chatml", max_length=60).dataset
    assert dataset.lines("identical-pair") == [1]


def test_a_pair_that_a_mend_tells_apart_is_kept(small, template):
    rows = [pair([{"type": "text", "text": "Yes"}], [{"type": "text", "text": "No"}])]
    assert "identical-pair" in codes(toklab.audit(small, rows, template=template("qwen3")))
    [change] = toklab.repair(small, rows, template=template("qwen3")).dataset.changes
    assert change.action == "mended"


@pytest.mark.parametrize("name", TEMPLATES)
def test_sound_rows_and_a_pad_of_its_own_are_quiet(name, small, template):
    sides = {"chosen": ONE_TURN, "rejected": [*ASK, say("assistant", "No.")]}
    rows = [{side: usable(name, messages) for side, messages in sides.items()}]
    if messages := usable(name, WITH_TOOLS):
        rows.append({"messages": messages, "tools": [TOOL]})
    result = toklab.audit(small, rows, template=template(name))
    assert result.dataset.rendered == len(rows)
    assert codes(result).isdisjoint({"result-without-call", "identical-pair", "pad-is-marker"})
