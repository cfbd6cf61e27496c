import pytest


@pytest.mark.parametrize("command", [(), ("show",), ("chat",), ("convert",)])
def test_no_flag_looks_as_if_it_took_a_value(cli, command):
    shown = cli(*command, "--help")
    assert (shown.code, "help" in shown.out, "<bool>" in shown.out) == (0, True, False)


@pytest.mark.parametrize("flag", ["--add-generation-prompt", "--generation-prompt"])
def test_both_names_open_the_assistants_turn(cli, flag):
    assert "Assistant:" in cli("chat", "-t", "bytes", "-m", "user: a", "--template=plain", flag).out
