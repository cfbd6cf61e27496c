"""The lists of a sweep as people type them, on the command line or in the app."""

import re
from collections.abc import Iterable
from typing import Any

from toklab.core import rates
from toklab.features.make.train.weights import parse_weights


def parse_names(typed: Iterable[str]) -> list[str]:
    return [name for text in typed for name in re.split(r"[,\s]+", text) if name]


def parse_sizes(typed: Iterable[str]) -> list[int]:
    return [size for text in typed for size in rates.sizes("A vocabulary size", text)]


def parse_mixes(typed: Iterable[str]) -> list[Any]:
    """Each text is names of mixes, or the weights of one: `th=3,en=0.5`."""
    mixes: list[Any] = []
    for text in typed:
        if "=" in text:
            mixes.append(parse_weights(re.split(r"[;,](?=[^,;]*=)", text)))
        else:
            mixes += parse_names([text])
    return mixes
