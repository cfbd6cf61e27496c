"""The tokens of a model, the least trained first."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field

from toklab.core.results import Result
from toklab.features.finetune.undertrained.scores import CANDIDATE

if TYPE_CHECKING:
    from pandas import DataFrame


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

    model: str
    tokens: Annotated[tuple[ScoredToken, ...], Field(alias="table")]
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        count = len(candidates(self))
        return f"<Undertrained {self.model}: {count:,} candidates in {len(self.tokens):,} tokens>"

    @property
    def table(self) -> "DataFrame":
        """Every token, the most suspect first. A score of 0 is untrained, and 1 is typical."""
        from pandas import DataFrame

        return DataFrame(map(vars, self.tokens), columns=["id", "token", "score", "kind"])


def candidates(result: Undertrained) -> list[ScoredToken]:
    return [token for token in result.tokens if token.score < CANDIDATE]
