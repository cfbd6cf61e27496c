"""What `count` returns."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from toklab.core.findings import Failure
from toklab.core.results import Result

if TYPE_CHECKING:
    import pandas as pd

_MILLION = 1_000_000


@dataclass(frozen=True)
class Counted:
    """One tokenizer's tokens in each file. `price` is that of a million tokens."""

    name: str
    tokens: tuple[int, ...]
    price: float | None = None

    @property
    def total(self) -> int:
        return sum(self.tokens)

    @property
    def cost(self) -> float | None:
        return None if self.price is None else self.total * self.price / _MILLION


@dataclass(frozen=True)
class SkippedFile:
    """`reason` is "ignored", "binary", "link" or "unreadable". A folder's path ends in a slash."""

    path: str
    reason: str


@dataclass(frozen=True)
class Count(Result):
    """The tokens in each of `paths`, for each of the `tokenizers`."""

    _kind = "count"

    paths: tuple[str, ...]
    tokenizers: tuple[Counted, ...]
    skipped: tuple[SkippedFile, ...] = ()
    notes: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()

    def __repr__(self) -> str:
        totals = ", ".join(f"{each.name!r} {each.total:,}" for each in self.tokenizers)
        return f"<Count of {len(self.paths):,} file{'s' * (len(self.paths) != 1)}: {totals}>"

    @property
    def files(self) -> "pd.DataFrame":
        """A row for each tokenizer and file: tokenizer, path, tokens."""
        import pandas as pd

        return pd.DataFrame(self._file_rows())

    @property
    def totals(self) -> "pd.DataFrame":
        """A row for each tokenizer: tokenizer, files, tokens, cost (NaN without a price)."""
        import pandas as pd

        return pd.DataFrame(self._total_rows()).astype({"cost": float})

    def _file_rows(self) -> list[dict[str, Any]]:
        return [
            {"tokenizer": each.name, "path": path, "tokens": tokens}
            for each in self.tokenizers
            for path, tokens in zip(self.paths, each.tokens, strict=True)
        ]

    def _total_rows(self) -> list[dict[str, Any]]:
        files = len(self.paths)
        return [
            {"tokenizer": each.name, "files": files, "tokens": each.total, "cost": each.cost}
            for each in self.tokenizers
        ]

    def _payload(self) -> dict[str, Any]:
        # The fields are plain, and importing pydantic would add a tenth to a short count.
        return {"totals": self._total_rows(), "files": self._file_rows(), **asdict(self)}
