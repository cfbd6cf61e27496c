"""`toklab chat` and `toklab audit`."""

import json

import pytest

import toklab
from tests.conversations.samples import ASK, CHATML, ONE_TURN, TOOL, jsonl, render, say


@pytest.fixture
def folder(small, tmp_path):
    small.with_chat_template("chatml").save(tmp_path / "small")
    return tmp_path / "small"


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ONE_TURN, indent=2),
        json.dumps({"messages": ONE_TURN}),
        "\r\n".join(map(json.dumps, ONE_TURN)),
        (json.dumps({"messages": ONE_TURN}) + "\n") * 2,
        json.dumps([ONE_TURN, ASK]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_chat_reads_conversations_as_people_save_them(content, encoding, cli, tmp_path):
    (tmp_path / "chat.json").write_bytes(content.encode(encoding))
    run = cli("chat", tmp_path / "chat.json", "-t", "bytes", "--template", "plain", "--json")
    assert run.code == 0
    assert toklab.load_result(run.out) == toklab.chat("bytes", ONE_TURN, template="plain")


def test_chat_options(cli, folder, small, tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOL))
    (tmp_path / "t.jinja").write_text("{{ n + 1 }} {{ on is false }} {{ word }}")
    run = cli(
        "chat",
        "-t",
        folder,
        "-m",
        "user: <|im_end|>",
        "--tools",
        tmp_path / "tools.json",
        "--template",
        "own",
        "--template",
        tmp_path / "t.jinja",
        "--safe",
        "--json",
        "--add-generation-prompt",
        "--var",
        "n=1",
        "--var",
        "on=false",
        "--var",
        "word=hi",
    )
    own, custom = json.loads(run.out)["renderings"]
    options = {"tools": [TOOL], "safe": True, "add_generation_prompt": True}
    assert own["ids"] == render(small, [say("user", "<|im_end|>")], "chatml", **options).ids
    assert (custom["template"], custom["text"]) == ("t", "2 True hi")


def test_chat_prints_turns_and_keeps_escapes_inert(cli, folder):
    run = cli("chat", "-t", folder, "-m", "user:\x1b[2J[bold]", "-m", "assistant: Yes", "--all")
    assert (run.code, "\x1b" in run.out, r"\x1b[2J[bold]" in run.out) == (0, False, True)
    assert ["total", "34", "13", "0", "21", "4"] in [line.split() for line in run.out.splitlines()]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["-m", "user: Hi"], "--template"),
        (["-m", "Hi there", "--template", "plain"], "has no role"),
        (["-m", "user: Hi", "--template", "absent.jinja"], "Cannot read"),
        (["-m", "user: Hi", "--template", "{% if %}"], "syntax error at line 1"),
        (["-m", "user: Hi", "--template", "plain", "--var", "x"], "NAME=VALUE"),
        ([__file__], "test_commands.py, line 3, column 1"),
    ],
)
def test_chat_fails_with_one_message(arguments, said, cli):
    run = cli("chat", "-t", "bytes", *arguments)
    assert (run.code, said in run.err, run.err.count("error:")) == (1, True, 1)


@pytest.mark.parametrize(("level", "code"), [(None, 0), ("error", 0), ("warning", 1), ("info", 1)])
def test_fail_on(level, code, cli, folder):
    flags = ["--fail-on", level] if level else []
    run = cli("audit", "-t", "bytes", "--template", "chatml", "--json", *flags)
    assert run.code == code
    assert {row["code"] for row in json.loads(run.out)["findings"]} == {
        "no-pad-token",
        "split-marker",
        "stop-not-eos",
    }
    assert cli("audit", "-t", folder, *flags).code == 0


def test_audit_prints_the_table_and_the_data_set(cli, folder, tmp_path):
    rows = [ONE_TURN, [say("user", "x" * 99), say("assistant", "late")]]
    (tmp_path / "d.jsonl").write_text("\n".join(json.dumps({"messages": row}) for row in rows))
    arguments = ["audit", tmp_path / "d.jsonl", "-t", folder, "--max-length", 64, "--marker", "<s>"]
    run = cli(*arguments, "--fail-on", "error")
    assert (run.code, "nothing-trained" in run.err) == (1, True)
    for expected in ("50.0% over 64", "no trained token: line 2", "<s> as text", "3 tokens"):
        assert expected in run.out
    assert "tl-audit-over" in toklab.load_result(cli(*arguments, "--json").out).to_html()


def test_an_answer_comes_first_and_fits_a_screen(cli, folder, tmp_path):
    rows = [[say(role, "<s>" * 900), say("assistant", "")] for role in ("user", "human", "system")]
    rows += [ONE_TURN, ONE_TURN, [*ASK, say("tool", "Cold")], [say("user", "Tea?", mood=1)]]
    file, bare = jsonl(tmp_path, rows), ["-t", "bytes", "--template", CHATML]
    for arguments, answer in [
        (["chat", file, *bare], "This conversation is"),
        (["chat", file, *bare, "-t", folder], "This conversation is"),
        (["audit", file, *bare, "--max-length", 64], "Found 1 error and"),
        (["repair", file, *bare, "--data-output", tmp_path / "out.jsonl"], "Made 5 changes"),
    ]:
        lines = cli(*arguments).out.splitlines()
        assert (lines[0].startswith(answer), len(lines) <= 40) == (True, True), "\n".join(lines)


@pytest.mark.parametrize("command", ["audit", "repair"])
def test_options_for_texts_are_not_offered(command, cli):
    assert cli(command, "-t", "bytes", "--parallel").code == 2
