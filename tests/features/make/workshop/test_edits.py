import pytest

import toklab
from toklab.features.make.add_tokens.edit import AddTokens
from toklab.features.make.add_tokens.typed import parse_roles


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("padd", "pad"),
        ("padding", "pad"),
        ("pda", "pad"),
        ("eso", "eos"),
        ("asistant", "assistant"),
    ],
)
def test_a_slip_in_a_typed_role_is_caught_and_can_be_insisted_on(typed, meant):
    with pytest.raises(toklab.ToklabError, match=f"Did you mean {meant}\\?"):
        parse_roles([f"{typed}=<x>"])
    assert parse_roles([f"{typed}_token=<x>"]) == {f"{typed}_token": "<x>"}


@pytest.mark.parametrize("role", ["pad", "tool", "eot", "boi", "image", "thought_end", "user"])
def test_standard_roles_and_roles_of_ones_own_pass(role):
    tok = AddTokens(roles=parse_roles([f"{role}=<x>"])).applied_to(toklab.load("bytes"))
    assert tok.roles == {f"{role}_token": "<x>"}


def test_a_role_given_twice_is_refused():
    with pytest.raises(toklab.ToklabError, match="Keep one"):
        parse_roles(["pad=<a>", "pad_token=<b>"])
