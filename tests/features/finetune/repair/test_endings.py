"""The two ends of a reply: what the prompt gives is not trained, and the stop token is."""

import pytest

import toklab
from tests.conversations.samples import (
    ASK,
    CHATML,
    ONE_TURN,
    TWO_TURNS,
    WITH_TOOLS,
    codes,
    render,
    stretches,
)

TURNS = CHATML.partition("{% if")[0]
HEADER = "<|im_start|>assistant\n"
PROMPT = "{% if add_generation_prompt %}" + HEADER + "{% endif %}"
UNCLOSED = {
    "closed by the next turn": (
        "{% for m in messages %}{% if not loop.first %}<|im_end|>{% endif %}"
        "<|im_start|>{{ m.role }}\n{{ m.content }}{% endfor %}"
        "{% if add_generation_prompt %}<|im_end|>" + HEADER + "{% endif %}",
        "<|im_end|>",
    ),
    "closed unless last": (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
        "{% if not loop.last or m.role != 'assistant' %}{{ '\\n' }}<|im_end|>{% endif %}"
        "{% endfor %}" + PROMPT,
        "\n<|im_end|>",
    ),
}


@pytest.mark.parametrize("name", UNCLOSED)
def test_the_last_reply_gets_its_stop_token(name, small):
    source, stop = UNCLOSED[name]
    assert "last-reply-not-closed" in codes(toklab.audit(small, template=source))
    result = toklab.repair(small, template=source)
    assert stretches(render(result.tokenizer, TWO_TURNS)) == ["Yes, green." + stop, "Нет." + stop]
    served = [render(result.tokenizer, ASK, t, add_generation_prompt=True) for t in (None, source)]
    assert (served[0].text, result.at_least("warning")) == (served[1].text, ())


def test_glm_stops_a_last_reply_and_a_last_call_as_it_does_the_others(small, template):
    tok = toklab.repair(small, template=template("glm4moe")).tokenizer
    assert stretches(render(tok, ONE_TURN))[-1].endswith("Yes, green.<|user|>")
    assert stretches(render(tok, WITH_TOOLS[:2]))[-1].endswith("</tool_call><|observation|>")


@pytest.mark.parametrize(
    "prompt",
    [
        "{% if not add_generation_prompt %}" + HEADER + "{% endif %}",
        "{{ '<|im_start|>assistant\\n' }}",
        "{% if add_generation_prompt %}<|im_start|>model\n{% endif %}",
        "{% if add_generation_prompt %}<|im_start|>assistant {% endif %}",
    ],
)
def test_a_prompt_that_is_inverted_always_there_or_wrong_is_mended(prompt, small):
    tok = toklab.repair(small, template=TURNS + prompt).tokenizer
    for messages, prompted in ((ONE_TURN, False), (ASK, True)):
        texts = [render(tok, messages, t, add_generation_prompt=prompted) for t in (None, CHATML)]
        assert texts[0].text == texts[1].text


THINKS = "{% if m.role == 'assistant' %}<think></think>{% endif %}{{ m.content }}"


@pytest.mark.parametrize(
    ("source", "trained"),
    [
        (
            TURNS.replace("{{ m.content }}", THINKS) + PROMPT.replace("\n", "\n<think>\n"),
            "</think>Yes, green.<|im_end|>",
        ),
        (
            TURNS + PROMPT.replace(HEADER, "<|im_start|>system\nAct.<|im_end|>\n" + HEADER),
            "Yes, green.<|im_end|>",
        ),
    ],
)
def test_what_the_prompt_gives_is_not_trained(source, trained, small):
    tok = toklab.repair(small, template=source).tokenizer
    assert stretches(render(small, ONE_TURN, source)) == stretches(render(tok, ONE_TURN))
    assert stretches(render(tok, ONE_TURN)) == [trained]


def test_tool_tags_become_tokens_in_a_template_that_is_new_to_the_model(small, template):
    tags = {"<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"}
    result = toklab.repair(small, template=template("qwen3"))
    assert result.tokenizer.added_tokens.keys() == {*tags, "<think>", "</think>"}
