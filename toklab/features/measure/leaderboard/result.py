"""What `leaderboard` returns."""

from dataclasses import dataclass, field
from typing import ClassVar

from toklab.core.findings import Failure
from toklab.core.results import DataFrame, Result, frame, stored_as
from toklab.core.sharing import shareable


@dataclass(frozen=True)
class Standing:
    """One tokenizer on one language. A `lossy` one has no `rank`; those that tie share one."""

    language: str
    rank: int | None
    tokenizer: str
    tokens: int
    premium: float | None  # times the same tokenizer's tokens for English
    lost_share: float
    lossy: bool
    round_trip: float
    vocabulary: int


@dataclass(frozen=True, repr=False)
class Leaderboard(Result):
    """Tokenizers ranked by the tokens that they need for the same text in each language."""

    _kind: ClassVar[str] = "leaderboard"

    rows: tuple[Standing, ...] = field(metadata=stored_as("table"))
    languages: tuple[str, ...]
    hashes: dict[str, str]  # each tokenizer's, as in the signature of a comparison
    corpus_hash: str
    credit: str
    failures: tuple[Failure, ...] = ()
    pending: tuple[str, ...] = ()  # still to be counted, while a board fills in

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return tuple(self.hashes)

    @property
    def table(self) -> DataFrame:
        """One row for each language and tokenizer; within a language, the cheapest comes first."""
        return frame(self.rows, Standing)

    def export(self, format: str) -> str:
        """The table as `markdown`, `latex` or `csv`. It says so if some tokenizers are missing."""
        from toklab.features.measure.leaderboard.tables import export_table

        return export_table(shareable(self), format)

    def __repr__(self) -> str:
        where = (
            self.languages[0] if len(self.languages) == 1 else f"{len(self.languages)} languages"
        )
        failed = f"; {len(self.failures)} not loaded" if self.failures else ""
        return f"<Leaderboard of {len(self.hashes)} tokenizers on {where}{failed}>"
