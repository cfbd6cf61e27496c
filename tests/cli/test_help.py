import pytest


@pytest.mark.parametrize("command", [(), ("show",), ("chat",), ("convert",)])
def test_no_flag_looks_as_if_it_took_a_value(cli, command):
    shown = cli(*command, "--help")
    assert (shown.code, "help" in shown.out, "<bool>" in shown.out) == (0, True, False)
