"""The tokens of a model, the least trained first."""

from dataclasses import dataclass, field
from typing import ClassVar

from toklab.core.results import PATHS, DataFrame, Result, frame, stored_as
from toklab.features.finetune.undertrained.scores import CANDIDATE


@dataclass(frozen=True)
class ScoredToken:
    """`kind` is text, partial (not whole characters), byte, special, reserved or unreachable."""

    id: int
    token: str
    score: float
    kind: str


@dataclass(frozen=True, repr=False)
class Undertrained(Result):
    """`notes` say how the scores were measured, and how far to trust them."""

    _kind: ClassVar[str] = "undertrained"

    model: str = field(metadata=PATHS)
    tokens: tuple[ScoredToken, ...] = field(metadata=stored_as("table"))
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        count = len(candidates(self))
        return f"<Undertrained {self.model}: {count:,} candidates in {len(self.tokens):,} tokens>"

    @property
    def table(self) -> DataFrame:
        """Every token, the most suspect first. A score of 0 is untrained, and 1 is typical."""
        return frame(self.tokens, ScoredToken)


def candidates(result: Undertrained) -> list[ScoredToken]:
    return [token for token in result.tokens if token.score < CANDIDATE]
