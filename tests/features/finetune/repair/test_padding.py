"""A pad token that the template writes too."""

import pytest

import toklab
from tests.conversations.samples import CHATML, ONE_TURN, codes, finding, render

JOINED = CHATML.replace("<|im_start|>{{ m.role }}", "{{ '<|' + m.role + '|>' }}")


def padded(tok, pad):
    return tok.add_special_tokens(pad_token=pad)


@pytest.mark.parametrize(
    ("name", "pad"),
    [
        ("qwen2_5", "<|im_start|>"),
        ("qwen3", "<think>"),
        ("qwen3", "<tool_response>"),
        ("qwen3_5_think", "<|image_pad|>"),
        ("gptoss", "<|call|>"),
        ("llama3", "<s>"),
        ("llama3_1", "<|python_tag|>"),
        ("gemma", "<start_of_turn>"),
    ],
)
def test_a_pad_token_that_is_a_marker(name, pad, small, template):
    tok, source = padded(small, pad), template(name)
    assert pad in finding(toklab.audit(tok, template=source), "pad-is-marker").message
    result = toklab.repair(tok, template=source)
    assert result.tokenizer.roles["pad_token"] == "<pad>"
    assert "pad-is-marker" not in codes(result)


@pytest.mark.parametrize("pad", ["<|user|>", "<|system|>"])
def test_a_marker_that_is_put_together_from_parts(pad, small):
    assert "pad-is-marker" in codes(render(padded(small, pad), ONE_TURN, JOINED))
    assert toklab.repair(padded(small, pad), template=JOINED).tokenizer.roles["pad_token"] != pad


def test_a_marker_of_the_template_for_tools(small):
    shipped = padded(small, "<|tools|>").to_transformers()
    shipped.chat_template = {"default": CHATML, "tool_use": "<|tools|>{{ tools }}" + CHATML}
    assert "pad-is-marker" in codes(toklab.audit(shipped))
    assert toklab.repair(shipped).tokenizer.roles["pad_token"] == "<pad>"


@pytest.mark.parametrize(
    "source",
    [
        "{# <pad> is for batches #}" + CHATML,
        CHATML.replace("m.content", "m.content | replace('<pad>', '')"),
        "{% if '<pad>' in messages[0].content %}{{ raise_exception('No') }}{% endif %}" + CHATML,
    ],
)
def test_a_template_that_only_names_the_pad_token(source, small):
    assert "pad-is-marker" not in codes(toklab.audit(small, template=source))
    assert toklab.repair(small, template=source).tokenizer.roles["pad_token"] == "<pad>"


def test_the_stop_token_is_reported_once(small):
    found = codes(toklab.audit(padded(small, "<|im_end|>"), template=CHATML))
    assert found & {"pad-is-eos", "pad-is-marker"} == {"pad-is-eos"}


def test_a_pad_token_that_the_template_writes_by_its_role_stays(small):
    result = toklab.repair(small, template="{{ pad_token }}" + CHATML)
    assert (result.tokenizer.roles["pad_token"], "pad-is-marker" in codes(result)) == (
        "<pad>",
        True,
    )


def test_no_pad_token_is_appended_where_the_model_would_read_it_as_a_time():
    markers = ["<|notimestamps|>", "<|0.00|>"]
    tok = toklab.load("bytes").add_special_tokens(eos_token="</s>", pad_token="</s>")
    result = toklab.repair(tok.add_special_tokens(markers))
    assert (result.resize_to, "positional-id" in codes(result)) == (None, False)
    assert "pad-is-eos" in codes(result)
