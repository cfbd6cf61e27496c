"""Generation tags, and earlier turns that stay as they were."""

import pytest

import toklab
from tests.conversations.samples import (
    ASK,
    BY_INDEX,
    CHATML,
    IN_A_MACRO,
    ONE_TURN,
    RESULT_IN_TURN,
    STOCK,
    TOOL,
    TWO_TURNS,
    WITH_TOOLS,
    codes,
    finding,
    render,
    say,
    stretches,
    usable,
)
from tests.support.resources import SMOL

REASONED = [*ASK, say("assistant", "Yes", reasoning_content="Thirsty")]


@pytest.mark.slow
@pytest.mark.parametrize("name", STOCK)
def test_transformers_gives_the_same_text_and_the_right_mask(name, smol, upstream, template):
    source = toklab.repair(smol, template=template(name)).tokenizer.chat_template
    stock = template(name)
    if name == "glm4moe":  # a repair also gives its last reply the stop token
        stock = stock.removesuffix("\n") + "{{ '<|user|>' }}"
    for messages in filter(None, (usable(name, m) for m in (ONE_TURN, TWO_TURNS, WITH_TOOLS))):
        apply = upstream(SMOL).apply_chat_template
        before = apply(messages, tools=[TOOL], chat_template=stock)
        after = apply(
            messages, tools=[TOOL], chat_template=source, return_assistant_tokens_mask=True
        )
        assert after["input_ids"] == before["input_ids"]
        derived = render(smol, messages, stock, tools=[TOOL])
        assert after["assistant_masks"] == derived.assistant_mask


@pytest.mark.parametrize(
    ("source", "messages", "trained"),
    [
        (BY_INDEX, ONE_TURN, ["Yes, green.<|im_end|>"]),
        (CHATML.replace("\n", "\r\n"), ONE_TURN, ["Yes, green.<|im_end|>"]),
        (RESULT_IN_TURN, WITH_TOOLS, ["weather()<|result>", "Very.<|im_end|>"]),
        (CHATML, [*ASK, say("assistant", "No", weight=0), *ONE_TURN], ["Yes, green.<|im_end|>"]),
        (
            CHATML.replace("{{ m.content }}", "{% generation %}{{ m.content }}{% endgeneration %}"),
            ONE_TURN,
            ["Yes, green.<|im_end|>"],
        ),
    ],
)
def test_templates_of_other_shapes(source, messages, trained, small):
    after = render(toklab.repair(small, template=source).tokenizer, messages)
    assert (after.mask_source, stretches(after)) == ("template", trained)
    assert after.text == render(small, messages, source).text


def test_a_template_that_cannot_take_tags_is_left_alone(small):
    source = "{{ messages | join(' ', attribute='content') }}"
    result = toklab.repair(small.with_chat_template(source))
    assert (result.tokenizer.chat_template, result.changes, result.settings) == (source, (), {})
    assert "no loop writes its replies" in finding(result, "tags-not-added").message


def test_tags_that_fail_on_one_of_the_users_rows_are_taken_out(small):
    quoting = "{% if m.content == 'Quote' %}{{ messages[0].content }}{% endif %}<|im_end|>"
    tok = small.with_chat_template(CHATML.replace("<|im_end|>", quoting, 1))
    assert "generation %}" in toklab.repair(tok, [ONE_TURN]).tokenizer.chat_template
    result = toklab.repair(tok, [ONE_TURN, [*ASK, say("assistant", "Quote")]])
    assert result.tokenizer.chat_template == tok.chat_template
    assert "on line 2, the mask would cover" in finding(result, "tags-not-added").message


def test_a_second_repair_changes_nothing(small, template):
    once = toklab.repair(small, template=template("qwen3")).tokenizer
    assert toklab.repair(once).changes == ()


def test_kept_history_is_that_of_qwen3s_training_template(small, template):
    result = toklab.repair(small, template=template("qwen3"), keep_history=True)
    for messages in (REASONED * 2, TWO_TURNS, WITH_TOOLS):
        ours = render(result.tokenizer, messages)
        theirs = render(result.tokenizer, messages, template("qwen3_training"))
        assert (ours.text, stretches(ours)) == (theirs.text, stretches(theirs))
    assert "+Let me think." in result.text_diff.splitlines()
    assert "not-prefix-stable" not in codes(result)
    assert toklab.repair(small, template=template("qwen3")).text_diff == ""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gptoss", "glm4moe", "nemotron_3_nano", "qwen3_5_think"])
def test_kept_history_keeps_earlier_reasoning(name, small, template):
    tok = toklab.repair(small, template=template(name), keep_history=True).tokenizer
    short, long = render(tok, REASONED).text, render(tok, REASONED * 2).text
    assert short.removesuffix("<|user|>") == render(tok, REASONED, template(name)).text
    assert (long.startswith(short), long.count("Thirsty")) == (True, 2)


def test_history_that_cannot_be_kept_is_reported(small):
    source = CHATML.replace("{{ m.content }}", "{{ m.content }}{{ messages | length }}")
    result = toklab.repair(small, template=source, keep_history=True)
    assert (result.text_diff, "history-not-kept" in codes(result)) == ("", True)


TURN = "<|im_start|>{{ m.role }}:{{ m.content }}"
PROMPT = "{% if add_generation_prompt %}<|im_start|>assistant:{% endif %}"
LOOPS = {
    "continue": "{% for m in messages %}{% if m.role == 'developer' %}{{ loop.index }}"
    "{{ m.content }}{% continue %}{% endif %}" + TURN + "<|im_end|>{% endfor %}",
    "else": "{% for m in messages %}" + TURN + "<|im_end|>{% else %}Nothing{% endfor %}",
    "last stop after the loop": "{% for m in messages %}"
    + TURN
    + "{% if not loop.last %}<|im_end|>{% endif %}{% endfor %}<|im_end|>",
    "closed by the next turn": "{% for m in messages %}{% if not loop.first %}<|im_end|>{% endif %}"
    + TURN
    + "{% endfor %}<|im_end|>",
}


@pytest.mark.parametrize("loop", LOOPS)
def test_unusual_loops_keep_their_text_and_train_every_stop_token(loop):
    source, messages = LOOPS[loop] + PROMPT + "\n", [ASK[0], say("developer", "Hm."), *TWO_TURNS]
    result = toklab.repair("bytes", template=source)
    derived, tagged = render(result.tokenizer, messages, source), render(result.tokenizer, messages)
    assert (tagged.mask_source, tagged.text) == ("template", derived.text)
    assert stretches(tagged) == stretches(derived) == ["Yes, green.<|im_end|>", "Нет.<|im_end|>"]
    assert result.tokenizer.roles["eos_token"] == "<|im_end|>"


IN_A_VARIABLE = (
    "{% set ns = namespace(out='') %}{% for m in messages %}"
    "{% set ns.out = ns.out ~ m.role ~ ': ' ~ m.content ~ '<|im_end|>' %}{% endfor %}"
    "{{ ns.out }}{{ 'assistant:' if add_generation_prompt }}"
)
LAST_AFTER_THE_LOOP = (
    "{% for m in messages[:-1] %}" + TURN + "<|im_end|>{% endfor %}"
    "{% set m = messages[-1] %}" + TURN + "<|im_end|>" + PROMPT
)
WITH_A_BREAK = LOOPS["continue"].replace("continue", "break") + PROMPT


@pytest.mark.parametrize("source", [IN_A_MACRO, IN_A_VARIABLE, LAST_AFTER_THE_LOOP, WITH_A_BREAK])
def test_replies_that_no_plain_loop_writes_get_tags(source, small):
    messages = [say("user", "assistant: Hi"), say("assistant", "No", weight=0), *TWO_TURNS]
    result = toklab.repair(small, [messages], template=source)
    tagged = render(result.tokenizer, messages)
    assert (tagged.mask_source, tagged.text) == ("template", render(small, messages, source).text)
    assert stretches(tagged) == ["Yes, green.<|im_end|>", "Нет.<|im_end|>"]
    assert result.at_least("warning") == ()
