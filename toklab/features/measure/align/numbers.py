"""How tokenizers cut whole numbers, in the digits of several scripts."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.messages import shortened
from toklab.features.measure.align.cuts import Cuts, Cutter, split_at
from toklab.features.measure.align.subject import Group, Measure, Mismatch, Score, Subject

ZEROS = {
    "Western": "0",
    "Arabic": "\u0660",
    "Persian": "\u06f0",
    "Devanagari": "\u0966",
    "Bengali": "\u09e6",
    "Thai": "\u0e50",
    "Myanmar": "\u1040",
    "Full-width": "\uff10",
}
"""The digit zero of each script. The other nine follow it in Unicode."""

_LENGTHS = range(1, 13)
_OF_EACH_LENGTH = 25
_REGULAR = 0.95  # the share of the numbers that a scheme must fit
_MOSTLY = 0.75
_GROUP_NAMES = {2: "twos", 3: "threes", 4: "fours"}


def number_groups(given: Any, seed: int) -> list[Group]:
    """With True, the same random numbers in each script; else the numbers that are given."""
    if given is not True:
        return [Group("Given", _checked(given))]
    draw = random.Random(seed).randrange
    numbers = [str(draw(10 ** (n - 1), 10**n)) for n in _LENGTHS for _ in range(_OF_EACH_LENGTH)]
    groups = []
    for script, zero in ZEROS.items():
        digits = {ord("0") + value: ord(zero) + value for value in range(10)}
        groups.append(Group(script, [number.translate(digits) for number in numbers], bundled=True))
    return groups


def _checked(given: Any) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    numbers = [str(number) for number in (given if several else [given])]
    for number in numbers or [""]:
        if not number.isdecimal():
            raise ToklabError(
                f"{shortened(number, 40)!r} is not a run of digits. Give whole numbers without "
                "signs or separators, or numbers=True for toklab's own."
            )
    return numbers


def score(cutter: Cutter, numbers: Sequence[str]) -> Iterator[Score]:
    all_cuts = list(cutter.words(numbers))
    ways: dict[int, Counter[tuple[int, ...]]] = defaultdict(Counter)  # by the number's length
    for cuts in all_cuts:
        ways[len(cuts.text)][tuple(cuts.ends)] += 1

    for number, cuts in zip(numbers, all_cuts, strict=True):
        length = len(number)
        tokens = cuts.count(0, length)
        thousands = range(length - 3, 0, -3)
        made = max(tokens - 1, len(cuts.within(0, length)))  # a cut inside a digit is a cut too
        found = sum(map(cuts.at, thousands))
        [(commonest, _)] = ways[length].most_common(1)
        counts = {
            "numbers": 1,
            "digits": length,
            "tokens": tokens,
            "gold": len(thousands),
            "made": made,
            "found": found,
            "usual": tuple(cuts.ends) == commonest,
            **dict.fromkeys(_schemes(cuts), 1),
        }
        missed = len(thousands) - found
        worst = Mismatch(missed, split_at(number, thousands), cuts, 0, length) if missed else None
        yield Score(counts, cuts, worst)


def _schemes(cuts: Cuts) -> Iterator[str]:
    """Each scheme that would cut this number so. A short number fits several."""
    if cuts.lost:
        yield "unknown digits"
        return
    length = len(cuts.text)
    offsets = cuts.within(0, length)
    if cuts.count(0, length) > len(offsets) + 1:
        if len(set(cuts.ends)) == length:
            yield "parts of digits"
        return
    if len(offsets) == length - 1:
        yield "single digits"
    if not offsets:
        yield "whole numbers"
    for size, name in _GROUP_NAMES.items():
        if offsets == list(range(size, length, size)):
            yield f"{name} from the left"
        if offsets == sorted(range(length - size, 0, -size)):
            yield f"{name} from the right"


_SCHEMES = (
    "unknown digits",
    "parts of digits",
    "single digits",
    "whole numbers",
    *(f"{name} from the {side}" for name in _GROUP_NAMES.values() for side in ("left", "right")),
)


def _describe(counts: Mapping[str, int]) -> dict[str, str]:
    commonest = max(_SCHEMES, key=lambda scheme: counts.get(scheme, 0))
    share = counts.get(commonest, 0) / counts["numbers"]
    if share >= _REGULAR:
        return {"number_scheme": commonest}
    return {"number_scheme": f"mostly {commonest}" if share >= _MOSTLY else "irregular"}


NUMBERS = Subject(
    name="numbers",
    label="Numbers",
    group_label="Script",
    caution=(
        "Place value is best for threes from the right. Single digits cut every thousand too, "
        "but make other cuts besides."
    ),
    measures=(
        Measure(
            name="place_value_f1",
            label="Place value F1",
            definition="F1 of the cuts against the places of thousands separators.",
            numerator=("found", "found"),
            denominator=("made", "gold"),
            spec=".3f",
        ),
        Measure(
            name="place_value_recall",
            label="Thousands cut",
            definition="The share of the places of thousands separators that are cut.",
            numerator=("found",),
            denominator=("gold",),
        ),
        Measure(
            name="digit_consistency",
            label="Consistency",
            definition="The share of numbers that are cut in the commonest way for their length.",
            numerator=("usual",),
            denominator=("numbers",),
        ),
        Measure(
            name="tokens_per_digit",
            label="Tokens per digit",
            definition="Without a token that holds only the space before the number.",
            numerator=("tokens",),
            denominator=("digits",),
            spec=".2f",
        ),
    ),
    totals=("numbers",),
    score=score,
    describe=_describe,
    pooled=False,
)
