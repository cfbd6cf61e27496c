"""Tokens, the model's files, the data set and the command."""

import json
from importlib import import_module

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
    jsonl,
    render,
    say,
)
from tests.support.resources import GPT2
from toklab.core.sharing import shareable

REPLY = ONE_TURN[1]


def written(tok, rows, tmp_path, **options):
    result = toklab.repair(
        tok, jsonl(tmp_path, rows), data_output=tmp_path / "out.jsonl", **options
    )
    return result, list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))


@pytest.mark.slow
def test_a_base_model_gets_markers_eos_pad_and_configs(real, tmp_path):
    result = toklab.repair(real(GPT2), template="chatml")
    tok = result.tokenizer
    assert (tok.roles["eos_token"], tok.roles["pad_token"]) == ("<|im_end|>", "<|endoftext|>")
    assert (result.resize_to, codes(result)) == (50259, {"needs-resize"})
    result.save(tmp_path / "model")
    config = json.loads((tmp_path / "model/config.json").read_text())
    assert (config["pad_token_id"], config["vocab_size"]) == (50256, 50257)
    assert {each.code for each in toklab.audit(tmp_path / "model").findings} == {
        "beyond-model-rows"
    }


@pytest.mark.slow
def test_padding_takes_a_token_that_is_there_already(smol):
    result = toklab.repair(smol)
    assert (result.tokenizer.roles["pad_token"], result.resize_to) == ("<|endoftext|>", None)
    assert "pad-is-eos" not in codes(result)


def test_an_eos_that_the_template_writes_stays(small, template):
    result = toklab.repair(small, template=template("phi3"))
    assert result.tokenizer.roles["eos_token"] == "<|im_end|>"
    assert result.stop_tokens == ("<|end|>", "<|im_end|>")


def test_a_call_has_a_stop_token_of_its_own(small, template):
    result = toklab.repair(small, template=template("gptoss"))
    assert result.stop_tokens[:2] == ("<|return|>", "<|call|>")
    assert "<|call|>" in result.tokenizer.special_tokens


def test_rows_are_mended_or_dropped_with_a_reason(small, template, tmp_path):
    call = say("assistant", None, tool_calls=[CALL])
    rows = [
        {"messages": ONE_TURN, "id": 1},
        {"messages": [say("human", "Milk?"), say("asistant", "No")], "id": 2},
        {"messages": [*ASK, call, say("tool", {"temp": 20}), REPLY], "tools": [TOOL], "id": 3},
        {
            "conversations": [{"from": "human", "value": "A"}, {"from": "gpt", "value": "B"}],
            "id": 4,
        },
        {"messages": ONE_TURN, "id": 5},
        {"messages": [*ASK, say("assistant", "")], "id": 6},
        {"messages": [*ASK, say("assistant", "x" * 2000)], "id": 7},
        {"text": "Tea"},
    ]
    result, kept = written(small, rows, tmp_path, template=template("qwen3"), max_length=1500)
    assert [(row.line, row.action, row.reason.split(":")[0]) for row in result.dataset.changes] == [
        (2, "mended", "roles renamed to the usual ones"),
        (3, "mended", "content written as a JSON string"),
        (4, "mended", "converted from ShareGPT"),
        (5, "dropped", "duplicate-row"),
        (6, "dropped", "empty-reply"),
        (7, "dropped", "over-length"),
        (8, "dropped", "template-refused"),
    ]
    assert [row["id"] for row in kept] == [1, 2, 3, 4]
    assert kept[2]["messages"][2]["content"] == '{"temp": 20}'
    again = toklab.audit(result.tokenizer, tmp_path / "out.jsonl").dataset
    assert (again.problems, again.tokens) == ((), result.dataset.audit.tokens)
    assert toklab.load_result(result.to_json(quote=True)) == shareable(result, quote=True)


@pytest.mark.parametrize(
    ("name", "messages", "reason"),
    [
        ("gemma", [say("system", "Be brief."), *ONE_TURN], "system prompt moved"),
        ("qwen2_5", [say("developer", "Be brief."), *ONE_TURN], "made a system message"),
        ("llama3", [say("user", [{"type": "text", "text": "Tea?"}]), REPLY], "parts joined"),
        ("idefics3", ONE_TURN, "list of parts"),
        (
            "deepseekv3",
            [*ASK, say("assistant", None, tool_calls=[CALL])],
            "empty string; tool arguments written as a JSON string",
        ),
        (
            "qwen2_5",
            [*ASK, say("assistant", "", tool_calls=[{"name": "f", "arguments": '{"a": 1}'}])],
            "decoded into an object",
        ),
    ],
)
def test_a_row_is_given_the_form_that_its_template_reads(name, messages, reason, small, template):
    [change] = toklab.repair(small, [messages], template=template(name)).dataset.changes
    assert (change.action, reason in change.reason) == ("mended", True)


def test_unless_the_rows_are_written_their_faults_remain(small):
    result = toklab.repair(small, [[say("human", "Tea?"), REPLY]], template=CHATML)
    assert (result.dataset.mended, result.dataset.output) == (1, None)
    assert "line 1" in finding(result, "unknown-role").message


def test_labels_hold_the_assistants_tokens(small, tmp_path):
    result, [row] = written(
        small, [{"messages": TWO_TURNS}], tmp_path, template=CHATML, labels=True
    )
    assert row["input_ids"] == render(result.tokenizer, TWO_TURNS).ids
    trained = [token_id for token_id in row["labels"] if token_id != -100]
    assert result.tokenizer.decode(trained) == "Yes, green.<|im_end|>Нет.<|im_end|>"


@pytest.mark.parametrize(
    ("row", "trainer", "settings"),
    [
        (
            {"prompt": ASK, "completion": [REPLY]},
            "SFT",
            {"assistant_only_loss", "completion_only_loss"},
        ),
        ({"prompt": "Tea? ", "completion": "Yes"}, "SFT", {"completion_only_loss"}),
        ({"prompt": ASK, "chosen": [REPLY], "rejected": [say("assistant", "No")]}, "DPO", set()),
        ({"messages": ONE_TURN, "chat_template_kwargs": {"a": 1}}, "SFT", {"assistant_only_loss"}),
    ],
)
def test_a_sound_row_is_written_as_it_came(row, trainer, settings, small, tmp_path):
    result, kept = written(small, [row], tmp_path, template=CHATML)
    assert (kept, result.trainer) == ([row], trainer)
    assert result.settings == dict.fromkeys(settings, True) | {"max_length": 128}


def test_a_failure_leaves_the_output_as_it_was(small, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text("mine")
    pair = {"prompt": ASK, "chosen": [REPLY], "rejected": [say("assistant", "No")]}
    with pytest.raises(toklab.ToklabError, match="overwrite"):
        toklab.repair(small, [ONE_TURN], template=CHATML, data_output=output)
    with pytest.raises(toklab.ToklabError, match="preference pair"):
        toklab.repair(
            small, [pair], template=CHATML, data_output=output, labels=True, overwrite=True
        )
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out.jsonl", "mine")]


@pytest.mark.parametrize(
    ("corpus", "options", "said"),
    [
        (None, {"data_output": "a.jsonl"}, "no data set"),
        ([ONE_TURN], {"labels": True}, "Name a file"),
        ([ONE_TURN], {"data_output": "a.csv"}, r"end in \.jsonl"),
        ([ONE_TURN], {}, "has no chat template"),
        (None, {"template": "{% for %}"}, "syntax error"),
    ],
)
def test_bad_input_is_a_clear_error(corpus, options, said):
    with pytest.raises(toklab.ToklabError, match=said):
        toklab.repair("bytes", corpus, **options)


def test_the_command(cli, tmp_path):
    file = jsonl(
        tmp_path, [{"messages": [say("<b>\x1b[2J", "Tea?"), REPLY]}, {"messages": ONE_TURN}]
    )
    arguments = ["repair", file, "-t", "bytes", "--template", CHATML]
    run = cli(*arguments, "-o", tmp_path / "out", "--data-output", tmp_path / "out/train.jsonl")
    assert (run.code, "\x1b[2J" in run.out) == (0, False)
    for expected in ("generation", "Wrote 1 of 2 rows", "unknown-role", "assistant_only_loss=True"):
        assert expected in run.out
    rows, folder = tmp_path / "out/train.jsonl", tmp_path / "out"
    assert cli("audit", rows, "-t", folder, "--fail-on", "warning").code == 0
    assert "not empty" in cli(*arguments, "-o", tmp_path / "out").err
    html = toklab.load_result(cli(*arguments, "--json", "--quote").out).to_html()
    assert ("&lt;b&gt;" in html, "tl-diff-added" in html) == (True, True)


def test_the_rows_never_replace_their_own_source(tmp_path):
    file = jsonl(tmp_path, [{"messages": [*ASK, say("assistant", "")]}])
    before = file.read_text()
    for corpus in (file, tmp_path):
        with pytest.raises(toklab.ToklabError, match="also an input"):
            toklab.repair("bytes", corpus, template=CHATML, data_output=file, overwrite=True)
    assert file.read_text() == before


def test_the_command_spares_a_save_that_arrived_meanwhile(cli, tmp_path, monkeypatch):
    module = import_module("toklab.features.finetune.repair.repair")
    repair, folder = module.repair, tmp_path / "out"

    def overtaken(*arguments, **options):
        toklab.load("bytes").add_tokens(["theirs"]).save(folder)
        return repair(*arguments, **options)

    monkeypatch.setattr(module, "repair", overtaken)
    assert "not empty" in cli("repair", "-t", "bytes", "-o", folder).err
    assert "theirs" in toklab.load(folder).added_tokens


def tool_row(calls=(CALL,), result="Cold", tool=TOOL):
    call = say("assistant", "", tool_calls=calls)
    return {"messages": [*ASK, call, say("tool", result), REPLY], "tools": [tool]}


QUOTED_SCHEMA = TOOL["function"] | {"parameters": json.dumps(TOOL["function"]["parameters"])}
QUOTED_RESULT = json.dumps(json.dumps({"temp": 20}))
BARE_TOOL = {"type": "function", "function": {"name": "weather", "description": "Here."}}


def bare_call(arguments):
    calls = [CALL | {"function": {"name": "weather", "arguments": arguments}}]
    return tool_row(calls, tool=BARE_TOOL)


@pytest.mark.parametrize(
    ("name", "row", "sound"),
    [
        ("qwen3", tool_row(json.dumps([CALL])), tool_row()),
        ("qwen3", tool_row([CALL | {"function": json.dumps(CALL["function"])}]), tool_row()),
        ("qwen3", tool_row(tool=json.dumps(TOOL)), tool_row()),
        ("gptoss", tool_row(tool=TOOL | {"function": QUOTED_SCHEMA}), tool_row()),
        ("qwen3", tool_row(result=QUOTED_RESULT), tool_row(result='{"temp": 20}')),
        ("gptoss", tool_row(result=QUOTED_RESULT), tool_row(result={"temp": 20})),
        ("qwen3", bare_call(""), bare_call({})),
    ],
)
def test_json_in_a_string_is_decoded(name, row, sound, small, template, tmp_path):
    assert toklab.audit(small, [row], template=template(name)).dataset.problems
    result, kept = written(small, [row], tmp_path, template=template(name))
    assert (kept, result.dataset.audit.problems) == ([json.loads(json.dumps(sound))], ())
