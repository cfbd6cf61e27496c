"""Each finding about a template: a case where it fires, and one where it must not."""

import pytest

import toklab
from tests.conversations.samples import (
    ASK,
    CALL,
    ONE_TURN,
    TOOL,
    TWO_TURNS,
    WITH_SYSTEM,
    WITH_TOOLS,
    codes,
    finding,
    render,
    say,
)
from tests.support.resources import GPT2, ROBERTA
from toklab.conversations.renderer import PIPED_MARKER
from toklab.tokenizer.chat_templates import SHIPPED

WITH_BOS = "{{ bos_token }}{% for m in messages %}{{ m.content }}{{ eos_token }}{% endfor %}"


@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.parametrize("messages", [ASK, WITH_SYSTEM, WITH_TOOLS])
def test_a_sound_tokenizer_and_template_have_no_findings(name, messages, small):
    tok = small.add_special_tokens(preset="roles")
    assert render(tok, messages, name, tools=[TOOL]).findings == ()
    assert toklab.audit(tok, template=name).findings == ()


@pytest.mark.slow
def test_double_bos(real, upstream):
    rendering = render(real(ROBERTA), ASK, WITH_BOS)
    assert upstream(ROBERTA)(rendering.text)["input_ids"][:2] == [0, 0]
    assert rendering.ids.count(0) == 1
    assert "[0, 0," in finding(rendering, "double-bos").example
    assert "double-bos" in codes(toklab.audit(real(ROBERTA), template=WITH_BOS))
    assert "double-bos" not in codes(render(real(ROBERTA), ASK, "plain"))
    assert "double-bos" not in codes(render(real(GPT2), ASK, WITH_BOS))


def test_a_template_that_writes_bos_twice(small):
    assert "double-bos" in codes(render(small, ASK, "{{ bos_token }}" + WITH_BOS))
    assert "double-bos" not in codes(render(small, [say("user", "<s>")], WITH_BOS))


@pytest.mark.slow
def test_pad_is_eos(smol):
    assert "pad-is-eos" in codes(render(smol, ASK)) & codes(toklab.audit(smol))
    mended = smol.add_special_tokens(pad_token="<pad>")
    assert "pad-is-eos" not in codes(render(mended, ASK)) | codes(toklab.audit(mended))


def test_pad_is_the_stop_token(small):
    tok = small.add_special_tokens(pad_token="<|im_end|>", eos_token="</s>")
    assert "ends each turn" in finding(render(tok, ASK, "chatml"), "pad-is-eos").message


@pytest.mark.slow
def test_stop_not_eos_names_the_real_stop(real):
    tok = real(GPT2).add_special_tokens(preset="chatml").with_chat_template("chatml")
    for result in (render(tok, ASK), toklab.audit(tok)):
        assert "ends with <|im_end|>" in finding(result, "stop-not-eos").message
    mended = tok.add_special_tokens(eos_token="<|im_end|>", pad_token="<pad>")
    assert toklab.audit(mended).findings == ()


def test_no_stop_token_at_all():
    assert "No token marks" in finding(render("bytes", ASK, "plain"), "stop-not-eos").message


@pytest.mark.slow
def test_split_marker(real, smol):
    found = finding(render(real(GPT2), ONE_TURN, "chatml"), "split-marker")
    assert "<|im_start|> is 7 tokens" in found.message
    assert "split-marker" not in codes(render(smol, [say("user", "<|made_up|> <b>")], "chatml"))


@pytest.mark.slow
def test_tags_in_a_templates_prose_are_no_markers(smol, template):
    assert "split-marker" not in codes(render(smol, WITH_TOOLS, template("qwen2_5"), tools=[TOOL]))


@pytest.mark.slow
def test_no_generation_tag(smol, template):
    assert "no-generation-tag" in codes(toklab.audit(smol))
    assert "no-generation-tag" not in codes(toklab.audit(smol, template=template("qwen3_training")))


def with_markers(tok, source):
    return tok.add_special_tokens(PIPED_MARKER.findall(source)).with_chat_template(source)


@pytest.mark.parametrize(
    ("name", "before"), [("qwen3", "<think>"), ("phi3", "<|im_end|>"), ("gptoss", "<|return|>")]
)
@pytest.mark.slow
def test_not_prefix_stable_shows_the_first_difference(name, before, smol, template):
    tok = with_markers(smol, template(name))
    for result in (render(tok, TWO_TURNS), render(tok, ASK), toklab.audit(tok)):
        earlier, later = finding(result, "not-prefix-stable").example.splitlines()
        assert before in earlier
        assert before not in later


@pytest.mark.parametrize("name", ["llama3", "qwen2_5", "qwen3_training", "gemma", "cohere"])
@pytest.mark.slow
def test_stable_templates_are_left_alone(name, real, template):
    tok = with_markers(real("tiktoken:cl100k_base"), template(name))
    assert "not-prefix-stable" not in codes(render(tok, TWO_TURNS)) | codes(toklab.audit(tok))


@pytest.mark.slow
def test_ids_can_be_unstable_where_text_is_not(real):
    source = (
        "{% for m in messages %}{{ 'Reply: ' if m.role == 'assistant' else 'Ask: ' }}"
        "{{ m.content }}\n{% endfor %}{% if add_generation_prompt %}Reply: {% endif %}"
    )
    messages = [*ASK, say("assistant", "yes")]
    found = finding(render(real(GPT2), messages, source), "not-prefix-stable")
    assert "changes its ids" in found.message
    assert "' yes'" in found.example
    trimmed = source.replace("Reply: {% endif", "Reply:{% endif")
    assert "not-prefix-stable" not in codes(render(real(GPT2), messages, trimmed))


def test_template_refused(small, template):
    rendering = render(small, WITH_SYSTEM, template("gemma"))
    assert "System role not supported" in finding(rendering, "template-refused").message
    assert (rendering.text, rendering.ids) == ("", [])
    assert "template-refused" not in codes(render(small, TWO_TURNS, template("gemma")))
    audited = toklab.audit(small, template=template("gemma"))
    assert finding(audited, "template-refused").severity == "info"


def test_message_dropped(small, template):
    developer = [say("developer", "Be kind."), *ASK]
    found = finding(render(small, developer, template("qwen2_5")), "message-dropped")
    assert "message 0 (developer)" in found.message
    assert "message-dropped" in codes(render(small, ASK, template("idefics3")))
    assert (
        "string"
        in finding(toklab.audit(small, template=template("idefics3")), "message-dropped").message
    )
    parts = [say("user", [{"type": "image"}, {"type": "text", "text": "Tea?"}])]
    assert "message-dropped" not in codes(render(small, parts, template("idefics3")))
    assert "message-dropped" not in codes(render(small, developer, template("gptoss")))
    assert "message-dropped" not in codes(render(small, [say("user", " \n")], template("llama3")))


def test_a_dropped_message_is_noticed_though_its_words_are_elsewhere(small, template):
    messages = [say("developer", "You are Qwen"), say("user", "You are Qwen")]
    assert "message-dropped" in codes(render(small, messages, template("qwen2_5")))


def test_a_dropped_tool_call_and_dropped_reasoning(small, template):
    calls = [*ASK, say("assistant", "", tool_calls=[CALL, CALL])]
    assert (
        "tool call" in finding(render(small, calls, template("gptoss")), "message-dropped").message
    )
    assert "message-dropped" not in codes(render(small, calls, template("qwen3")))
    reasoned = [*ASK, say("assistant", "Yes", reasoning_content="Thirsty")]
    assert "reasoning-dropped" in codes(render(small, [*reasoned, *ASK], template("qwen3")))
    assert "reasoning-dropped" not in codes(render(small, reasoned, template("qwen3")))


@pytest.mark.slow
def test_tools_dropped(smol, template):
    for source in (None, template("llama3")):
        assert "tools-dropped" in codes(render(smol, ASK, source, tools=[TOOL]))
        assert "tools-dropped" not in codes(render(smol, ASK, source))
    for name in ("llama3_1", "gptoss"):
        assert "tools-dropped" not in codes(render(smol, ASK, template(name), tools=[TOOL]))
        assert "tools-dropped" not in codes(toklab.audit(smol, template=template(name)))


@pytest.mark.slow
def test_default_system_prompt(smol, template):
    rendering = render(smol, ASK)
    found = finding(rendering, "default-system-prompt")
    assert len(rendering.ids) == 29
    assert ("29 tokens" in found.example, "named SmolLM" in found.message) == (True, True)
    assert "default-system-prompt" not in codes(render(smol, WITH_SYSTEM))
    for name in ("llama3", "cohere", "glm4moe", "qwen3", "deepseekv3", "gemma3", "phi3"):
        assert "default-system-prompt" not in codes(render(smol, ASK, template(name)))


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("{% generation %}{{ m.content }}{% endgeneration %}{{ eos_token }}", "stop token"),
        ("{{ m.content }}{% generation %}{{ eos_token }}{% endgeneration %}", "misses"),
        ("{% generation %}{{ m.content }}{{ eos_token }}{% endgeneration %}", "user's message"),
    ],
)
def test_misplaced_generation_tag(reply, said, small):
    others = reply if "user" in said else "{{ m.content }}"
    source = f"{{% for m in messages %}}{{% if m.role == 'assistant' %}}{reply}{{% else %}}{others}"
    result = toklab.audit(small, template=source + "{% endif %}{% endfor %}")
    assert said in finding(result, "misplaced-generation-tag").message


@pytest.mark.parametrize("name", ["gemma3", "llama3", "qwen2_5", "qwen3"])
def test_the_training_templates_place_their_tags_well(name, small, template):
    result = toklab.audit(small, template=template(f"{name}_training"))
    assert "misplaced-generation-tag" not in codes(result)


@pytest.mark.parametrize(
    ("expression", "content", "expected"),
    [
        ("m.content[:5]", "Green tea, please", {"message-dropped"}),
        ("m.content.split('</think>')[-1]", "<think>Hm.</think> Yes", {"reasoning-dropped"}),
        ("m.content.split('</think>')[0]", "<think>Hm.</think> Yes", {"message-dropped"}),
        ("m.content.split('</think>')[-1]", "<think>\n</think> Yes", set()),
        ("m.content | replace('/no_think', '') | trim", " Yes /no_think", set()),
        ("m.content | upper | tojson", 'Say "thé"\n', set()),
        ("m.content.split() | join(' ')", "Green\r\n  tea", set()),
    ],
)
def test_text_cut_from_a_message_is_reported(small, expression, content, expected):
    source = "{% for m in messages %}{{ " + expression + " }}{{ eos_token }}{% endfor %}"
    found = render(small, [*ASK, say("assistant", content)], source).findings
    assert {f.code for f in found if f.code.endswith("dropped")} == expected


def test_inline_reasoning_is_dropped_from_earlier_turns_alone(small, template):
    turn = [*ASK, say("assistant", "<think>\nLong thought\n</think>\n\nYes.")]
    assert "reasoning-dropped" not in codes(render(small, turn, template("qwen3")))
    later = codes(render(small, turn * 2, template("qwen3")))
    assert ("reasoning-dropped" in later, "message-dropped" in later) == (True, False)


def test_a_legacy_function_call_is_followed(small):
    messages = [*ASK, say("assistant", "", function_call=CALL["function"])]
    assert "tool call" in finding(render(small, messages, "chatml"), "message-dropped").message
    assert "message-dropped" not in codes(render(small, messages, "{{ messages | tojson }}"))


def test_slips_in_a_message_are_named(small):
    with pytest.raises(toklab.ToklabError, match="message 0 is bytes"):
        render(small, [say("user", b"Tea?")], "chatml")
    with pytest.warns(toklab.ToklabWarning, match="'Assistant' for 'assistant'"):
        render(small, [*ASK, say("Assistant", "Yes.")], "chatml")
