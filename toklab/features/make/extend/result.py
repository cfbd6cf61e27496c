"""What each number of new tokens would save."""

from dataclasses import dataclass, field
from typing import ClassVar

from toklab.core.results import PATHS, DataFrame, Result, frame, stored_as


@dataclass(frozen=True)
class PlanPoint:
    """`saved` is a share of the base's tokens. `parameters` are those of one embedding matrix."""

    new_tokens: int
    tokens: int
    saved: float
    parameters: int | None


@dataclass(frozen=True, repr=False)
class ExtensionPlan(Result):
    """One point a number of new tokens, from 0. With `exhausted`, the corpus yields no more.

    `floor` is the number of pre-tokens in the held-out text: no vocabulary needs fewer tokens.
    `floor_with_join_marks` is given where that option would lower it by much. `enough` is the
    fewest new tokens that give 95% of the largest saving. `groups` are those of the held-out text
    that were measured: the ones in the languages that were learnt.
    """

    _kind: ClassVar[str] = "extension-plan"

    tokenizer: str = field(metadata=PATHS)
    held_out: str = field(metadata=PATHS)
    width: int | None
    points: tuple[PlanPoint, ...] = field(metadata=stored_as("table"))
    floor: int
    floor_with_join_marks: int | None
    enough: int
    exhausted: bool
    groups: tuple[str, ...] = ()

    @property
    def table(self) -> DataFrame:
        """One row a number of new tokens."""
        return frame(self.points, PlanPoint)

    def __repr__(self) -> str:
        last = self.points[-1]
        saving = f"{last.new_tokens:,} new tokens save {last.saved:.1%}"
        return f"<ExtensionPlan for {self.tokenizer}: {saving}>"
