"""Tool schemas that a template writes in part, and text that it ties to the wrong message."""

import json

import pytest

import toklab
from tests.conversations.samples import (
    ASK,
    CHATML,
    ONE_TURN,
    TWO_TURNS,
    codes,
    finding,
    render,
    say,
)

FIELD_BY_FIELD = (
    "{% for t in tools or [] %}{{ t.function.name }}\n"
    "{% for name, p in t.function.parameters.properties.items() if name != 'description' %}"
    "{{ name }}: {{ p.type or 'any' }} {{ p.description }}\n{% endfor %}{% endfor %}" + CHATML
)


def tools(**properties):
    schema = {"type": "object", "properties": {"pier": {"type": "integer"}} | properties}
    return [{"type": "function", "function": {"name": "log_fault", "parameters": schema}}]


@pytest.mark.parametrize(
    ("properties", "lost"),
    [
        ({"description": {"type": "string"}}, "the parameter 'description'"),
        ({"crew": {"$ref": "#/$defs/Crew"}}, "the $ref of 'crew'"),
        ({"deck": {"anyOf": [{"type": "integer"}, {"type": "null"}]}}, "the anyOf of 'deck'"),
        ({"side": {"type": "string", "enum": ["port"]}}, "the enum of 'side'"),
        ({"crew": {"properties": {"badge": {"type": "integer"}}}}, "the parameter 'crew.badge'"),
    ],
)
def test_a_part_of_a_schema_that_is_left_out_is_named(properties, lost, small):
    given = tools(**properties)
    shown = render(small, ONE_TURN, FIELD_BY_FIELD, tools=given)
    assert f"'log_fault': {lost}. " in finding(shown, "schema-dropped").message
    rows = [{"messages": ONE_TURN, "tools": each} for each in (tools(), given)]
    assert toklab.audit(small, rows, template=FIELD_BY_FIELD).dataset.lines("schema-dropped") == [2]
    assert "schema-dropped" not in codes(render(small, ONE_TURN, "chatml", tools=given))


def two_calls(*order):
    calls = [
        {"id": name.upper(), "type": "function", "function": {"name": name, "arguments": {}}}
        for name in ("tide", "wind")
    ]
    results = [
        say("tool", f"It is {len(name)}{name[0]}.", tool_call_id=name.upper()) for name in order
    ]
    return [
        say("system", "Call tide or wind."),
        *ASK,
        say("assistant", "", tool_calls=calls),
        *results,
    ]


def with_calls(label):
    calls = "{% for c in m.tool_calls or [] %}{{ c.function.name }}();{% endfor %}"
    result = "{% if m.role == 'tool' %}" + label + "{% endif %}"
    return CHATML.replace("{{ m.content }}", calls + result + "{{ m.content }}")


@pytest.mark.parametrize(
    ("label", "order", "is_misplaced"),
    [
        ("", ("tide", "wind"), False),
        ("", ("wind", "tide"), True),
        ("{{ m.tool_call_id }}: ", ("wind", "tide"), False),
        ("{{ messages[2].tool_calls[-1].function.name }}: ", ("tide", "wind"), True),
    ],
)
def test_a_result_must_stand_with_its_own_call(label, order, is_misplaced, small):
    messages, source = two_calls(*order), with_calls(label)
    for result in (
        render(small, messages, source),
        toklab.audit(small, [messages], template=source),
    ):
        assert ("message-misplaced" in codes(result)) == is_misplaced


def test_results_are_put_in_the_order_of_their_calls(small, tmp_path):
    file = tmp_path / "out.jsonl"
    toklab.repair(small, [two_calls("wind", "tide")], template=with_calls(""), data_output=file)
    assert json.loads(file.read_text())["messages"] == two_calls("tide", "wind")


def test_reasoning_that_turns_up_in_a_later_reply(small):
    keeps = "{% if m.reasoning_content %}{% set ns.last = m.reasoning_content %}{% endif %}"
    writes = "{{ ns.last if m.role == 'assistant' }}{{ m.content }}"
    source = "{% set ns = namespace(last='') %}" + CHATML.replace("{{ m.content }}", keeps + writes)
    row = [*ASK, ONE_TURN[1] | {"reasoning_content": "Thirsty."}, *TWO_TURNS[2:]]
    dataset = toklab.audit(small, [TWO_TURNS, row], template=source).dataset
    assert dataset.lines("message-misplaced") == [2]


def test_a_late_system_message_that_is_moved_to_the_top(small):
    source = "{{ messages | selectattr('role', 'eq', 'system') | map(attribute='content') | join }}"
    source += CHATML.replace("in messages", "in messages if m.role != 'system'")
    late = [*ONE_TURN, say("system", "Now in Russian."), *TWO_TURNS[2:]]
    dataset = toklab.audit(small, [late[2:], late], template=source).dataset
    assert dataset.lines("message-misplaced") == [2]
