"""What each number of new tokens would save."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from toklab.core.results import Result

if TYPE_CHECKING:
    import pandas as pd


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
    fewest new tokens that give 95% of the largest saving.
    """

    _kind: ClassVar[str] = "extension-plan"

    tokenizer: str
    held_out: str
    width: int | None
    points: Annotated[tuple[PlanPoint, ...], Field(alias="table")]
    floor: int
    floor_with_join_marks: int | None
    enough: int
    exhausted: bool

    @property
    def table(self) -> "pd.DataFrame":
        """One row a number of new tokens."""
        import pandas as pd

        return pd.DataFrame([vars(point) for point in self.points])

    def __repr__(self) -> str:
        last = self.points[-1]
        saving = f"{last.new_tokens:,} new tokens save {last.saved:.1%}"
        return f"<ExtensionPlan for {self.tokenizer}: {saving}>"
