"""Trained candidates, ranked and measured beside existing tokenizers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from toklab.core.errors import ToklabError
from toklab.core.findings import Failure
from toklab.core.results import Result
from toklab.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class SweepRow:
    """A candidate, or with no `design` an existing tokenizer.

    `design` is the candidate's name without its size. `parameters` are those of one embedding
    matrix. `compute` is the model's work on the held-out text, as a multiple of the recommended
    candidate's. `lost_share` is that of the worst group. `spread` is the tokens of the dearest
    language over those of the cheapest, on translations.
    """

    tokenizer: str
    design: str | None
    vocab_size: int
    parameters: int
    tokens: int
    bytes_per_token: float | None
    compute: float | None
    lost_share: float
    spread: float | None
    lossy: bool
    pareto: bool


@dataclass(frozen=True)
class SweepGroupRow:
    tokenizer: str
    group: str
    tokens: int
    bytes_per_token: float | None
    lost_share: float | None


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    """The candidates from best to worst, then the existing tokenizers.

    `recommended` is the first candidate's name, or None if every one loses text.
    """

    _kind: ClassVar[str] = "sweep"

    recommended: str | None
    reason: str
    held_out: str
    width: int
    layers: int
    summary_rows: Annotated[tuple[SweepRow, ...], Field(alias="summary")]
    group_rows: Annotated[tuple[SweepGroupRow, ...], Field(alias="by_group")]
    notes: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()

    @property
    def candidates(self) -> tuple[Tokenizer, ...]:
        """The trained tokenizers, from best to worst. JSON does not hold them."""
        if "_candidates" not in vars(self):
            raise ToklabError(
                "A sweep that is reopened from JSON has its figures, but not the tokenizers. "
                "Load the folder that one was saved to, or train it again."
            )
        return vars(self)["_candidates"]

    @property
    def tokenizer(self) -> Tokenizer:
        """The recommended candidate."""
        if self.recommended is None:
            raise ToklabError(self.reason)
        return self.candidates[0]

    @property
    def summary(self) -> "pd.DataFrame":
        """One row a tokenizer."""
        import pandas as pd

        return pd.DataFrame([vars(row) for row in self.summary_rows])

    @property
    def by_group(self) -> "pd.DataFrame":
        """One row for each tokenizer and group."""
        import pandas as pd

        return pd.DataFrame([vars(row) for row in self.group_rows])

    def __repr__(self) -> str:
        count = sum(row.design is not None for row in self.summary_rows)
        return f"<Sweep of {count} candidates: {self.recommended or 'none'} is recommended>"
