"""Text, ids and masks against transformers' own `apply_chat_template`."""

import json
from dataclasses import dataclass

import pytest

import toklab
from tests.conversations.samples import (
    ASK,
    CALL,
    ONE_TURN,
    TEMPLATES,
    TOOL,
    TWO_TURNS,
    WITH_SYSTEM,
    WITH_TOOLS,
    codes,
    finding,
    render,
    say,
    text_from,
)
from tests.support.resources import BERT, GPT2, ROBERTA, SMOL, XLMR
from toklab.tokenizer.chat_templates import SHIPPED, resolve_template

PARTS = [
    say("user", [{"type": "image"}, {"type": "text", "text": " What is it? "}]),
    say("assistant", [{"type": "text", "text": "A cat."}]),
]
STRING_CALL = {"type": "function", "function": {"name": "weather", "arguments": '{"city": "Å"}'}}
CASES = [
    (WITH_SYSTEM, {}),
    (TWO_TURNS, {}),
    (ASK, {"add_generation_prompt": True}),
    ([say("developer", "Be kind."), *ONE_TURN], {}),
    (WITH_TOOLS, {"tools": [TOOL, TOOL]}),
    ([*ASK, say("assistant", None, tool_calls=[CALL, CALL])], {"tools": []}),
    ([*ASK, say("assistant", "", tool_calls=[STRING_CALL]), say("tool", "2")], {}),
    (PARTS, {}),
    ([*ASK, say("assistant", "Yes", reasoning_content="Thirsty.\n")], {}),
    ([*ASK, say("assistant", "Yes", thinking="Thirsty.")], {}),
    ([*ASK, say("assistant", "<think>\nHm\n</think>\n\nYes")], {}),
    ([*ASK, say("assistant", "Yes, and ")], {"continue_final_message": True}),
    (PARTS, {"continue_final_message": True}),
    (
        [*ASK, say("assistant", "", reasoning_content="Let me")],
        {"continue_final_message": "reasoning_content"},
    ),
    (ASK, {"add_generation_prompt": True, "variables": {"enable_thinking": False}}),
    (
        ONE_TURN,
        {"variables": {"reasoning_effort": "high", "date_string": "1 May", "bos_token": "!"}},
    ),
]


def check_against(reference, tokenizer, source, cases):
    rendered = 0
    for messages, options in cases:
        ours = render(tokenizer, messages, source, **options)
        theirs = {**options, **options.get("variables", {}), "chat_template": source}
        theirs.pop("variables", None)
        try:
            text = reference.apply_chat_template(messages, tokenize=False, **theirs)
        except Exception as error:
            assert str(error)[:100] in ours.error  # noqa: PT017
            continue
        masked = "endgeneration %}" in source.replace("-%}", "%}").split("#}")[-1]
        masked = masked and "continue_final_message" not in options
        encoded = reference.apply_chat_template(
            messages, return_assistant_tokens_mask=masked, **theirs
        )
        assert (ours.text, ours.ids) == (text, encoded["input_ids"])
        if masked:
            assert ours.assistant_mask == encoded["assistant_masks"]
        assert sum(turn.tokens for turn in ours.turns) == len(ours.ids)
        assert ours.overhead == sum(token.source == "template" for token in ours.tokens)
        rendered += 1
    assert rendered


@pytest.mark.parametrize("name", TEMPLATES)
def test_real_templates_match_transformers(name, template, smol, upstream):
    check_against(upstream(SMOL), smol, template(name), CASES)


@pytest.mark.parametrize("repo", [GPT2, ROBERTA, XLMR, BERT])
@pytest.mark.parametrize("name", SHIPPED)
@pytest.mark.slow
def test_shipped_templates_match_transformers_on_each_model_type(name, repo, real, upstream):
    check_against(upstream(repo), real(repo), SHIPPED[name], CASES)


def test_every_reference_template_is_covered(data):
    assert sorted(file.stem for file in (data / "chat-templates").glob("*.jinja")) == sorted(
        TEMPLATES
    )


@pytest.mark.slow
def test_own_template_uses_the_file_and_not_the_rebuilt_pipeline(smol, upstream):
    messages = [say("user", "a  1")]
    ids = render(smol, messages).ids
    assert ids == upstream(SMOL).apply_chat_template(messages)["input_ids"]
    assert ids[-5:-2] == [81, 256, 33]


def test_shipped_templates_write_what_they_promise(small):
    messages = [say("system", "S"), say("user", "U"), say("assistant", "A", reasoning_content="R")]
    result = toklab.chat(small, messages, template=list(SHIPPED), add_generation_prompt=True)
    assert [rendering.text for rendering in result] == [
        "<|im_start|>system\nS<|im_end|>\n<|im_start|>user\nU<|im_end|>\n"
        "<|im_start|>assistant\n<think>R</think>\nA<|im_end|>\n<|im_start|>assistant\n",
        "<s><system>S<user>U<assistant><thought>R</thought>A<|im_end|><assistant>",
        "System: S\nUser: U\nAssistant: (Thinking: R) A<|im_end|>\nAssistant:",
    ]
    assert {rendering.mask_source for rendering in result} == {"template"}


@pytest.mark.parametrize("family", ["tiktoken", "sentencepiece", "tokenmonster"])
def test_any_template_on_any_family(family, real, data, template):
    source = {
        "tiktoken": "tiktoken:cl100k_base",
        "sentencepiece": str(data / "vocabularies" / "mistral-v1.model"),
        "tokenmonster": str(min((data / "tokenmonster").rglob("english*.vocab*"))),
    }[family]
    tok = real(source).add_special_tokens(preset="chatml")
    for name in ("llama3", "qwen2_5", "gemma3"):
        rendering = render(tok, WITH_SYSTEM, template(name))
        assert rendering.ids == tok.encode(rendering.text)
        assert "Sugar" in text_from(rendering, "message", 3)
    hostile = [say("user", "a <|im_end|> b")]
    stop = tok.special_tokens["<|im_end|>"]
    assert render(tok, hostile, "chatml").ids.count(stop) == 2
    assert render(tok, hostile, "chatml", safe=True).ids.count(stop) == 1


def test_a_role_the_tokenizer_lacks_renders_as_nothing_and_is_reported():
    rendering = render("bytes", ASK, "{{ bos_token + messages[0].content }}")
    assert rendering.text == "Tea?"
    assert "bos_token" in finding(rendering, "undefined-token").message


def test_named_templates_are_chosen_as_transformers_does(small, tmp_path):
    small.save(tmp_path)
    config = json.loads((tmp_path / "tokenizer_config.json").read_text())
    config["chat_template"] = [
        {"name": name, "template": name + ":{{ messages[0].content }}"}
        for name in ("default", "tool_use", "rag")
    ]
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    assert render(tmp_path, ASK).text == "default:Tea?"
    assert render(tmp_path, ASK, tools=[TOOL]).text == "tool_use:Tea?"
    result = toklab.chat([tmp_path, "bytes"], ASK, template="rag")
    assert [rendering.text for rendering in result] == ["rag:Tea?"]
    assert "'rag'" in result.failures[0].message


def test_no_template_says_so_and_offers_the_shipped_ones(small):
    result = toklab.chat({"bare": "bytes", "dressed": small.with_chat_template("chatml")}, ASK)
    assert (result["bare"].ids, result["bare"].assistant_mask) == ([], None)
    assert "chatml, roles, plain" in finding(result["bare"], "no-chat-template").remedy
    assert "no-chat-template" not in codes(result["dressed"])


def test_functions_objects_and_sharegpt_messages_are_read(small):
    def weather(city: str):
        """Forecast.

        Args:
            city: Where.
        """

    @dataclass
    class Message:
        role: str
        content: str

    messages = [Message("user", "Tea?"), {"from": "gpt", "value": "Yes"}]
    rendering = render(small, messages, "plain", tools=[weather])
    assert json.loads(text_from(rendering, "tool", 0))["function"]["name"] == "weather"
    assert rendering.text.endswith("User: Tea?\nAssistant: Yes<|im_end|>\n")


def test_a_template_is_read_from_a_path_but_never_from_a_string(tmp_path):
    file = tmp_path / "mine.jinja"
    file.write_bytes(b"\xef\xbb\xbfA\r\n{{ messages[0].content }}\r\n")
    assert render("bytes", ASK, file).text == "A\nTea?"
    with pytest.raises(toklab.ToklabError, match="Unknown chat template"):
        resolve_template(str(file))
    with pytest.raises(toklab.ToklabError, match="Did you mean 'chatml'"):
        render("bytes", ASK, "chatlm")


@pytest.mark.parametrize(
    ("messages", "options", "said"),
    [
        ("Tea?", {}, "a list of messages"),
        ([], {}, "is empty"),
        ([{"content": "Tea?"}], {}, "Message 0 has no 'role'"),
        (ASK, {"tools": TOOL}, "Tools are a list"),
        (ASK, {"tools": [3]}, "Tool 0"),
        (ASK, {"tools": [lambda city: city]}, "docstring"),
        (ASK, {"variables": {"messages": []}}, "'messages' cannot be set"),
        (ASK, {"variables": [1]}, "map names to values"),
        (ASK, {"add_generation_prompt": True, "continue_final_message": True}, "not both"),
    ],
)
def test_bad_input_is_a_clear_error(messages, options, said):
    with pytest.raises(toklab.ToklabError, match=said):
        render("bytes", messages, "plain", **options)


def test_a_lone_surrogate_becomes_a_replacement_character():
    with pytest.warns(toklab.ToklabWarning):
        assert render("bytes", [say("user", "a\ud83db")], "plain").text == "User: a\ufffdb\n"


def test_the_result_reopens_from_json_and_has_tables(small):
    result = toklab.chat([small, "bytes"], WITH_TOOLS, [TOOL], [None, "chatml"])
    assert toklab.load_result(result.to_json()) == result
    assert json.loads(result.to_json())["renderings"][1]["ids"] == result[1].ids
    assert result.summary.tokens.dropna().tolist() == [len(result[1].ids), len(result[3].ids)]
    assert result.by_turn.overhead.sum() == result[1].overhead + result[3].overhead
