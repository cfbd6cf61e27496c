"""What morphemes, code and numbers each declare. Counts add; measures are ratios of their sums."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from toklab.features.measure.align.cuts import Cuts, Cutter


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A column: the sum of the counts in `numerator` over the sum of those in `denominator`."""

    name: str
    label: str
    definition: str
    numerator: tuple[str, ...]
    denominator: tuple[str, ...]
    spec: str = ".1%"


@dataclass(frozen=True)
class Mismatch:
    """`cuts.text[start:end]`, its own `units`, and how many `errors` the tokens make there."""

    errors: float
    units: tuple[str, ...]
    cuts: Cuts
    start: int
    end: int


@dataclass(frozen=True)
class Score:
    """One tokenizer on one word, file or number. The bootstrap resamples these."""

    counts: Mapping[str, int]
    cuts: Cuts
    worst: Mismatch | None


@dataclass(frozen=True, kw_only=True)
class Subject:
    """A kind of unit that tokens may follow. Its first measure is its headline."""

    name: str
    label: str
    group_label: str  # what its groups are
    caution: str  # how its figures can mislead
    measures: tuple[Measure, ...]
    details: tuple[Measure, ...] = ()  # a breakdown of the headline
    totals: tuple[str, ...]  # the counts that are columns too
    score: Callable[[Cutter, Sequence[Any]], Iterable[Score]]
    describe: Callable[[Mapping[str, int]], Mapping[str, str]] | None = None  # columns of text
    pooled: bool = True  # whether the summary is of all groups, or of the first alone


@dataclass(frozen=True)
class Group:
    """The words of one language, the files of one language, or the numbers of one script."""

    name: str
    items: Sequence[Any]
    skipped: int = 0
    bundled: bool = False  # whether the items are toklab's own, which a shared file may quote
