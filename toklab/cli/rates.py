"""Numbers on the command line: `32k` wherever one is taken, and `SOURCE=NUMBER` for rates."""

import inspect
from collections.abc import Callable
from typing import Any, get_args

import typer

from toklab.core import rates
from toklab.core.errors import ToklabError


def read_typed_numbers(command: Callable[..., None]) -> None:
    """Have each numeric option of a command take `32,768`, `32k` or `0,5` too."""
    for parameter in inspect.signature(command, eval_str=True).parameters.values():
        kind, *settings = get_args(parameter.annotation) or [None]
        for option in settings:
            if not isinstance(option, typer.models.OptionInfo) or option.min is not None:
                continue
            if kind in (int, int | None, list[int] | None):
                option.parser, option.metavar = _whole, option.metavar or "N"
            elif kind in (float, float | None, list[float] | None):
                option.parser, option.metavar = _decimal, option.metavar or "X"


def _whole(typed: Any) -> int:
    try:
        return int(typed)
    except ValueError:
        if (value := rates.whole_number(typed)) is None:
            raise typer.BadParameter(f"{typed!r} is no whole number, such as 2000 or 2k.") from None
        return value


def _decimal(typed: Any) -> float:
    try:
        return float(typed)
    except ValueError:
        if (value := rates.number(typed)) is None:
            raise typer.BadParameter(f"{typed!r} is no number, such as 2.5.") from None
        return value


def typed_rates(flag: str, typed: list[str] | None) -> Any:
    """None, the one number, or `{source: number}`. Each is still text: the library reads it."""
    found = {}
    for entry in typed or ():
        name, _, number = entry.rpartition("=")
        if not number.strip():
            raise ToklabError(f"{flag} {entry!r} is not a number. Give one, or leave it out.")
        found[name] = number
    if "" in found and len(typed or ()) > 1:
        raise ToklabError(f"Give {flag} once for all tokenizers, or as SOURCE=NUMBER for each.")
    return found.get("", found or None)
