"""What `count` returns."""

from dataclasses import dataclass
from typing import Any

from toklab.core.findings import Failure
from toklab.core.results import DataFrame, Result, also_stored, frame

_MILLION = 1_000_000


@dataclass(frozen=True)
class Counted:
    """One tokenizer's tokens in each file. `price` is that of a million tokens."""

    name: str
    tokens: tuple[int, ...]
    price: float | None = None
    lost_share: float = 0.0
    lossy: bool = False  # it loses so much of the text that its count cannot be compared
    lossy_files: tuple[str, ...] = ()  # the same for single files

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

    paths: tuple[str, ...]  # as the user named them, since programs look files up by these
    tokenizers: tuple[Counted, ...]
    skipped: tuple[SkippedFile, ...] = ()
    notes: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()

    def __repr__(self) -> str:
        totals = ", ".join(f"{each.name!r} {each.total:,}" for each in self.tokenizers)
        return f"<Count of {len(self.paths):,} file{'s' * (len(self.paths) != 1)}: {totals}>"

    @property
    def files(self) -> DataFrame:
        """A row for each tokenizer and file: tokenizer, path, tokens."""
        return frame(self._file_rows())

    @property
    def totals(self) -> DataFrame:
        """A row for each tokenizer: tokenizer, files, tokens, cost, lost_share, lossy."""
        return frame(self._total_rows(), cost=float)

    def problems(self, max_tokens: int | None = None) -> list[str]:
        """Why a check should fail: files that could not be read, and totals over `max_tokens`."""
        found = [
            f"{each.name}: {each.total:,} tokens are over the limit of {max_tokens:,}."
            for each in self.tokenizers
            if max_tokens is not None and each.total > max_tokens
        ]
        if unread := sum(file.reason == "unreadable" for file in self.skipped):
            found.append(f"The total is too low: {unread:,} of the files could not be read.")
        return found

    @also_stored("files")
    def _file_rows(self) -> list[dict[str, Any]]:
        return [
            {"tokenizer": each.name, "path": path, "tokens": tokens}
            for each in self.tokenizers
            for path, tokens in zip(self.paths, each.tokens, strict=True)
        ]

    @also_stored("totals")
    def _total_rows(self) -> list[dict[str, Any]]:
        return [
            {
                "tokenizer": each.name,
                "files": len(self.paths),
                "tokens": each.total,
                "cost": each.cost,
                "lost_share": each.lost_share,
                "lossy": each.lossy,
            }
            for each in self.tokenizers
        ]
