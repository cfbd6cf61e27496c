"""Trained candidates, ranked and measured beside existing tokenizers."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from toklab.core.errors import ToklabError
from toklab.core.findings import Failure
from toklab.core.results import PATHS, DataFrame, Live, Result, frame, stored_as
from toklab.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True)
class SweepRow:
    """A candidate, or with no `design` an existing tokenizer.

    `design` is the candidate's name without its size. `parameters` are those of one embedding
    matrix. `compute` is the model's work on the held-out text, as a multiple of the recommended
    candidate's. `lost_share` is that of the worst group. `spread` is the tokens of the dearest
    language over those of the cheapest, on translations.
    """

    tokenizer: str = field(metadata=PATHS)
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
    tokenizer: str = field(metadata=PATHS)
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
    held_out: str = field(metadata=PATHS)
    width: int
    layers: int
    summary_rows: tuple[SweepRow, ...] = field(metadata=stored_as("summary"))
    group_rows: tuple[SweepGroupRow, ...] = field(metadata=stored_as("by_group"))
    notes: tuple[str, ...] = field(default=(), metadata=PATHS)
    failures: tuple[Failure, ...] = ()

    candidates = Live[tuple[Tokenizer, ...]](
        "A sweep that is reopened from JSON has its figures, but not the tokenizers. "
        "Load the folder that one was saved to, or train it again."
    )
    """The trained tokenizers, from best to worst."""

    @property
    def tokenizer(self) -> Tokenizer:
        """The recommended candidate."""
        if self.recommended is None:
            raise ToklabError(self.reason)
        return self.candidates[0]

    @property
    def summary(self) -> DataFrame:
        """One row a tokenizer."""
        return frame(self.summary_rows, SweepRow)

    @property
    def by_group(self) -> DataFrame:
        """One row for each tokenizer and group."""
        return frame(self.group_rows, SweepGroupRow)

    def plot(self) -> "Figure":
        """Bytes per token against vocabulary size, with the Pareto front, as a Plotly figure."""
        from toklab.features.make.sweep.plot import front

        return front(self.summary_rows, self.recommended)

    def __repr__(self) -> str:
        count = sum(row.design is not None for row in self.summary_rows)
        return f"<Sweep of {count} candidates: {self.recommended or 'none'} is recommended>"
