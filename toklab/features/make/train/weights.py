"""Weights by language: a group of weight 3 counts as if its text stood three times."""

from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal

from toklab.core import rates
from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.messages import Option

Weights = Mapping[str, float] | Literal["equal"] | None

MAX_WEIGHT = 100  # the trainers take no counts, so weighted text is really repeated


def check_weights(weights: Any) -> Weights:
    if weights is None:
        return None
    if isinstance(weights, str) and weights == "equal":
        return "equal"
    if not isinstance(weights, Mapping):
        raise ToklabError(
            Option("weights"),
            f" is {weights!r}. Give 'equal', or a number for some groups, as in {{'Thai': 3}}.",
        )
    for group, weight in weights.items():
        if not isinstance(weight, Real) or not 0 <= float(weight) <= MAX_WEIGHT:
            raise ToklabError(
                f"The weight of {group} is {weight!r}. Give a number from 0 to {MAX_WEIGHT}."
            )
    return {str(group): float(weight) for group, weight in weights.items()} or None


def parse_weights(assignments: Iterable[str]) -> Weights:
    """Weights as people type them: `Thai=3`, or the one word `equal`."""
    typed = [assignment.strip() for assignment in assignments if assignment.strip()]
    if typed == ["equal"]:
        return "equal"
    weights: dict[str, float] = {}
    for assignment in typed:
        group, _, number = (part.strip() for part in assignment.rpartition("="))
        if group in weights:
            raise ToklabError(f"{group} is given two weights. Keep one.")
        weight = rates.number(number) if group else None
        if weight is None:
            raise ToklabError(
                f"{assignment!r} does not give a weight. Write it as Thai=2.5, or give equal alone."
            )
        weights[group] = weight
    return check_weights(weights)


def describe_weights(weights: Weights) -> str:
    if weights is None:
        return ""
    if isinstance(weights, str):
        return "equal weight for each group"
    return " ".join(f"{group} ×{weight:g}" for group, weight in weights.items())


def weighted(
    words: Mapping[str, Mapping[str, int]], weights: Weights, sizes: Mapping[str, int]
) -> Mapping[str, int]:
    """The word counts of all groups together. `sizes` has the bytes of each group."""
    factors = _factors(weights, sizes)
    if len(words) == 1 and not factors:
        return next(iter(words.values()))
    total: Counter[str] = Counter()
    for group, counts in words.items():
        total.update(_scaled(counts, factors[group]) if group in factors else counts)
    if not total:
        raise ToklabError("These weights leave no text to learn from. Raise one of them.")
    return total


def check_groups(weights: Weights, groups: Iterable[str]) -> None:
    names = list(groups)
    for group in weights if isinstance(weights, Mapping) else ():
        if group not in names:
            raise unknown_choice("group to weight", group, names)


def _factors(weights: Weights, sizes: Mapping[str, int]) -> Mapping[str, float]:
    check_groups(weights, sizes)
    if isinstance(weights, str):
        present = {group: size for group, size in sizes.items() if size}
        mean = sum(present.values()) / len(present)
        return {group: mean / size for group, size in present.items()}
    return weights or {}


def _scaled(counts: Mapping[str, int], factor: float) -> dict[str, int]:
    """Whole counts. Each remainder is carried to the next word, so rare words keep their share."""
    scaled, carried = {}, 0.0
    for word in sorted(counts):
        whole, carried = divmod(carried + counts[word] * factor, 1)
        if whole:
            scaled[word] = int(whole)
    return scaled
