"""Tokens and roles as people type them, on the command line or in the app."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from toklab.core.errors import ToklabError
from toklab.tokenizer.presets import PRESET_ROLES
from toklab.tokenizer.settings import STANDARD_ROLES

_KNOWN_ROLES = [role.removesuffix("_token") for role in (*STANDARD_ROLES, *PRESET_ROLES["roles"])]
_SPELT_OUT = {"padding": "pad", "unknown": "unk", "separator": "sep"}
_REPEATS = re.compile(r"(.)\1+")


def lines(text: str) -> list[str]:
    """Tokens typed one a line. A leading space is part of the token; a trailing one is not."""
    return [line.rstrip() for line in re.split("[\r\n]", text) if line.strip()]


def parse_roles(assignments: Iterable[str]) -> dict[str, str]:
    """`pad=<pad>` and `pad_token=<pad>` both give `{"pad_token": "<pad>"}`.

    A short name that is nearly a standard role is taken for a slip. In full, any role is accepted.
    """
    roles: dict[str, str] = {}
    for assignment in assignments:
        typed, _, token = (part.strip() for part in assignment.partition("="))
        if not typed or not token:
            raise ToklabError(f"{assignment!r} does not give a role. Write it as pad=<pad>.")
        name = typed.lower().replace("-", "_")
        if not name.endswith("_token"):
            _check_spelling(name, token)
            name += "_token"
        if roles.setdefault(name, token) != token:
            raise ToklabError(f"The role {typed} is given {roles[name]} and {token}. Keep one.")
    return roles


def _check_spelling(role: str, token: str) -> None:
    if role in _KNOWN_ROLES:
        return
    for known in _KNOWN_ROLES:
        if _is_slip(role, known):
            raise ToklabError(
                f"There is no standard role {role}. Did you mean {known}? For a role of your own, "
                f"write {role}_token={token}."
            )


def _is_slip(typed: str, known: str) -> bool:
    """`padd`, `padding` and `pda` are slips for `pad`. `eot` and `boi` are roles of their own."""
    if typed in _SPELT_OUT:
        return _SPELT_OUT[typed] == known
    doubled = typed != known and _REPEATS.sub(r"\1", typed) == _REPEATS.sub(r"\1", known)
    swapped = sorted(typed) == sorted(known)
    near = len(known) > 3 and SequenceMatcher(None, typed, known).ratio() > 0.85
    return doubled or swapped or near or typed == f"{known}s"
