"""The lists of a sweep as people type them, on the command line or in the app."""

import re
from collections.abc import Iterable
from typing import Any

from toklab.core.errors import ToklabError
from toklab.features.make.train.weights import parse_weights

_SIZE = re.compile(r"([1-9][0-9_]{0,9})(k?)", re.IGNORECASE)


def parse_names(typed: Iterable[str]) -> list[str]:
    return [name for text in typed for name in re.split(r"[,\s]+", text) if name]


def parse_sizes(typed: Iterable[str]) -> list[int]:
    """`8000,16k` is 8,000 and 16,000. A comma always separates, so `8,000` is refused."""
    sizes = []
    for word in parse_names(typed):
        match = _SIZE.fullmatch(word)
        if not match:
            raise ToklabError(
                f"{word!r} is not a vocabulary size. Write sizes as 8000,16k, with commas only "
                "between them."
            )
        sizes.append(int(match[1].replace("_", "")) * (1000 if match[2] else 1))
    return sizes


def parse_mixes(typed: Iterable[str]) -> list[Any]:
    """Each text is names of mixes, or the weights of one: `th=3,en=0.5`."""
    mixes: list[Any] = []
    for text in typed:
        if "=" in text:
            mixes.append(parse_weights(text.split(",")))
        else:
            mixes += parse_names([text])
    return mixes
