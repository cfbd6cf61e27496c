"""Coverage of held-out words at each vocabulary size."""

from dataclasses import dataclass, field
from typing import ClassVar

from toklab.core.results import PATHS, DataFrame, Result, frame


@dataclass(frozen=True)
class Point:
    """`coverage` is the share of held-out words that the vocabulary holds as one token.

    Words are those of the tokenizer's own cutting. The other figures are those of `compare`.
    """

    vocab_size: int
    coverage: float
    lost_share: float | None
    fertility: float | None
    bytes_per_token: float | None


@dataclass(frozen=True, repr=False)
class Coverage(Result):
    """One point a size, ascending. With `exhausted`, the corpus yields no larger vocabulary."""

    _kind: ClassVar[str] = "coverage"

    model: str
    held_out: str = field(metadata=PATHS)
    words: int
    points: tuple[Point, ...]
    exhausted: bool

    @property
    def table(self) -> DataFrame:
        """One row a vocabulary size."""
        return frame(self.points, Point)

    def __repr__(self) -> str:
        return f"<Coverage of {self.model} at {len(self.points)} sizes on {self.held_out}>"
