"""Checks on the arguments that training and editing functions share."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.corpus import Corpus, read_corpus

MAX_VOCABULARY = 10_000_000


def check_count(what: str | Option, value: Any, least: int, most: int = MAX_VOCABULARY) -> int:
    """`value` as an int, if it is a whole number within the bounds."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not whole or not least <= int(value) <= most:
        raise ToklabError(what, f" is {value!r}. Give a whole number from {least} to {most:,}.")
    return int(value)


def check_min_frequency(value: Any) -> int:
    """0 means the same as 1: whatever occurs may be learnt."""
    return max(check_count(Option("min_frequency"), value, 0), 1)


def corpus_to_learn(source: Any) -> Corpus:
    if source is None:
        raise ToklabError(
            "No corpus was given. Pass files or texts to learn from, or toklab.udhr() for a trial."
        )
    return read_corpus(source)


def check_sample(value: Any) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ToklabError(Option("sample_mb"), f" is {value!r}. Give megabytes, more than 0.")
    return float(value)


def check_sizes(sizes: Any) -> list[int]:
    """Distinct vocabulary sizes, ascending."""
    listed = list(sizes) if isinstance(sizes, Iterable) and not isinstance(sizes, str) else []
    if not listed:
        raise ToklabError(Option("sizes"), f" is {sizes!r}. Give a list of sizes.")
    return sorted({check_count("A size", size, 1) for size in listed})
