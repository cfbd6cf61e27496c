"""Prices and context windows, as numbers or as people type them."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Real

from toklab.core import numbers
from toklab.core.errors import ToklabError, notice, unknown_choice
from toklab.core.messages import shortened

Rate = float | str | Mapping[str, float | str] | None
"""One figure for all tokenizers, or one for each by name."""

_CURRENCY = re.compile(r"[$€£¥₹]|usd|eur|gbp")
_TOKENS_PRICED = re.compile(
    r"(?P<amount>.+?)\s*(?P<per>/|per\b|an?\b)?\s*(?P<one>(?<=[/ ])1\s*)?"
    r"(?P<unit>m|mtok|million|k|ktok|thousand|(?<=[/ ])1,?000(?:,?000)?|token)(?:\s*tokens?)?"
)
_TOKENS = {"m": 10**6, "mtok": 10**6, "million": 10**6, "1000000": 10**6, "token": 1}
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


def prices(given: Rate, names: Sequence[str]) -> dict[str, float]:
    """The price of a million tokens, for each tokenizer that has one."""
    return {name: _price(value) for name, value in _by_name("price", given, names).items()}


def windows(given: Rate, names: Sequence[str]) -> dict[str, float]:
    """The context length in tokens, for each tokenizer that has one."""
    return {name: _window(value) for name, value in _by_name("window", given, names).items()}


def _by_name(what: str, given: Rate, names: Sequence[str]) -> Mapping[str, float | str]:
    if given is None or (isinstance(given, str) and not given.strip()):
        return {}
    if not isinstance(given, Mapping):
        return dict.fromkeys(names, given)
    for name in given:
        if name not in names:
            raise unknown_choice(f"tokenizer in {what}", name, names)
    return given


def _price(value: object) -> float:
    price = _typed_price(value) if isinstance(value, str) else _number(value)
    if price is None:
        raise ToklabError(
            f"The price {_quoted(value)} is not a number from 0 to 10^15. Give the price of a "
            "million tokens, such as 2.50 or $2.50/M."
        )
    return price


def _typed_price(text: str) -> float | None:
    """In a price, `M` names the million tokens that it buys. It is no factor.

    >>> [_typed_price(text) for text in ("2.5M", "$2.50/M", "2,50 € per 1M tokens", "$0.0025/1K")]
    [2.5, 2.5, 2.5, 2.5]
    """
    amount, tokens = _CURRENCY.sub(" ", text.lower()).strip(), 10**6
    unit = _TOKENS_PRICED.fullmatch(amount)
    if unit and (unit["per"] or unit["unit"].startswith("m")):
        amount, tokens = unit["amount"], _TOKENS.get(unit["unit"].replace(",", ""), 1_000)
    price = numbers.number(amount) if amount[-1:].isdigit() else None
    if price is None:
        return None
    if _THOUSANDS_OR_DECIMALS.fullmatch(amount):
        notice(f"The price {text!r} was read as {price:.0f}. For a fraction, write a point.")
    return _number(float(Decimal(repr(price)) * 10**6 / tokens))


def _window(value: object) -> float:
    window = _number(numbers.whole_number(value) if isinstance(value, str) else value)
    if window is None or window < 1 or not window.is_integer():
        raise ToklabError(
            f"The window {_quoted(value)} is not a whole number from 1 to 10^15. Give the context "
            "length in tokens, such as 128000 or 128k."
        )
    return window


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    return (
        float(value) if value < numbers.LARGEST and not value < 0 else None
    )  # NaN fails the first


def _quoted(value: object) -> str:
    if isinstance(value, int) and abs(value) >= numbers.LARGEST:
        return f"{Decimal(value):.3g}"  # Python refuses to write out a very long integer
    return shortened(repr(value), 40)
