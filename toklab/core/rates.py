"""Numbers as people type them: counts, sizes, prices and windows. All front ends use these."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from numbers import Real

from toklab.core.errors import ToklabError, notice, unknown_choice
from toklab.core.messages import shortened

Rate = float | str | Mapping[str, float | str] | None
"""One figure for all tokenizers, or one for each by name."""

_LARGEST = 10**15

_FACTORS = {"": 1, "k": 1_000, "m": 1_000_000}
_TYPED = re.compile(
    r"(?P<digits>[\d.,][\d.,_' \xa0\u202f]{0,30}?)(?P<exponent>e[-+]?\d\d?)?"
    r"\s*(?P<factor>[km]?)\s*(?:tokens)?"
)
# Each way to write a number, with its decimal mark. The first that fits decides.
_NOTATIONS = (
    (re.compile(r"\d+|\d*\.\d+"), "."),
    (re.compile(r"[1-9]\d{0,2}([,_' \xa0\u202f]\d{3})+(\.\d+)?"), "."),
    (re.compile(r"\d+,\d+"), ","),
    (re.compile(r"[1-9]\d{0,2}([. \xa0\u202f]\d{3})+(,\d+)?"), ","),
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([, ]\d{3})+")
_IN_A_LIST = re.compile(r"(?P<grouped>[1-9]\d{0,2}[, ]\d{3}(?![^,; \t]))|[^,; \t]+")
_SMALLEST_SIZE, _LARGEST_SIZE = 256, 10_000_000
_CURRENCY = re.compile(r"[$€£¥₹]|usd|eur|gbp")
_TOKENS_PRICED = re.compile(
    r"(?P<amount>.+?)\s*(?P<per>/|per\b|an?\b)?\s*(?P<one>(?<=[/ ])1\s*)?"
    r"(?P<unit>m|mtok|million|k|ktok|thousand|(?<=[/ ])1,?000(?:,?000)?|token)(?:\s*tokens?)?"
)
_TOKENS = {"m": 10**6, "mtok": 10**6, "million": 10**6, "1000000": 10**6, "token": 1}
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")


def number(text: str) -> float | None:
    """A number from 0 to under 10^15, or None if the text is none.

    >>> number("32,768"), number("2,5"), number("1.234,5"), number("1.5M"), number("many")
    (32768.0, 2.5, 1234.5, 1500000.0, None)
    """
    typed = _TYPED.fullmatch(text.strip().lower())
    if typed is None:
        return None
    for notation, decimal_mark in _NOTATIONS:
        if notation.fullmatch(typed["digits"]):
            plain = re.sub(rf"[^\d{decimal_mark}]", "", typed["digits"]).replace(",", ".")
            value = Decimal(plain + (typed["exponent"] or "")) * _FACTORS[typed["factor"]]
            return float(value) if value < _LARGEST else None
    return None


def whole_number(text: str) -> int | None:
    """A whole number has no decimals, so the point in `128.000` separates thousands.

    >>> whole_number("128.000"), whole_number("128k"), whole_number("2.5")
    (128000, 128000, None)
    """
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text.strip()):
        text = text.replace(".", "")
    value = number(text)
    return int(value) if value is not None and value.is_integer() else None


def count(what: str, text: str) -> int:
    """A whole number above 0, or an error that names `what` it was typed for."""
    value = whole_number(text)
    if not value:
        raise ToklabError(
            f"{what} takes a whole number above 0, such as 2000 or 2k, "
            f"not {shortened(repr(text), 40)}."
        )
    return value


def sizes(what: str, text: str) -> list[int]:
    """Vocabulary sizes. A comma separates two of them, unless it separates thousands.

    >>> sizes("Sizes", "8k,32,768"), sizes("Sizes", "8,000, 16,000"), sizes("Sizes", "300,600")
    ([8000, 32768], [8000, 16000], [300, 600])
    """
    found = []
    for part in re.split(r",\s+", text.strip()):
        if _is_one_size(part):
            found.append(count(what, part))
            continue
        for match in _IN_A_LIST.finditer(part):
            are_two = match["grouped"] and not _is_one_size(match[0])
            words = re.split("[, ]", match[0]) if are_two else [match[0]]
            found += [count(what, word) for word in words]
    return found


def _is_one_size(text: str) -> bool:
    """`32,768` is one size, as 32 tokens are no vocabulary. `300,600` is two."""
    if not _GROUPED.fullmatch(text):
        return False
    groups = re.split("[, ]", text)
    return int("".join(groups)) <= _LARGEST_SIZE and min(map(int, groups)) < _SMALLEST_SIZE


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
    price = number(amount) if amount[-1:].isdigit() else None
    if price is None:
        return None
    if _THOUSANDS_OR_DECIMALS.fullmatch(amount):
        notice(f"The price {text!r} was read as {price:.0f}. For a fraction, write a point.")
    return _number(float(Decimal(repr(price)) * 10**6 / tokens))


def _window(value: object) -> float:
    window = _number(whole_number(value) if isinstance(value, str) else value)
    if window is None or window < 1 or not window.is_integer():
        raise ToklabError(
            f"The window {_quoted(value)} is not a whole number from 1 to 10^15. Give the context "
            "length in tokens, such as 128000 or 128k."
        )
    return window


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, Real):
        return None
    return float(value) if value < _LARGEST and not value < 0 else None  # NaN fails the first


def _quoted(value: object) -> str:
    if isinstance(value, int) and abs(value) >= _LARGEST:
        return f"{Decimal(value):.3g}"  # Python refuses to write out a very long integer
    return shortened(repr(value), 40)
