"""What `special_tokens` returns."""

from dataclasses import dataclass, field
from typing import Any

from toklab.core.findings import Failure
from toklab.core.results import PATHS, DataFrame, Result, frame
from toklab.core.tokens import Kind


@dataclass(frozen=True)
class Piece:
    """A token. In a frame, one with no id stands for the text "A" or "B"."""

    text: str
    id: int | None
    kind: Kind = Kind.SPECIAL


@dataclass(frozen=True)
class TokenRange:
    """A special token, or a numbered range of `count` tokens from `text` to `last_text`."""

    text: str
    id: int
    count: int
    last_text: str
    last_id: int


@dataclass(frozen=True)
class MarkerIds:
    """How a marker encodes when special tokens are parsed, and when they are plain text."""

    marker: str
    parsed: tuple[Piece, ...]
    as_text: tuple[Piece, ...]


@dataclass(frozen=True)
class SpecialSet:
    """One tokenizer's column. `others` are the special tokens that have no role."""

    name: str = field(metadata=PATHS)
    count: int
    roles: dict[str, Piece]
    others: tuple[TokenRange, ...]
    single: tuple[Piece, ...]
    pair: tuple[Piece, ...]
    markers: tuple[MarkerIds, ...]


@dataclass(frozen=True)
class SpecialTokens(Result):
    """Roles, other special tokens, what is added around texts, and how markers encode."""

    _kind = "special"

    tokenizers: tuple[SpecialSet, ...]
    failures: tuple[Failure, ...] = ()

    def __repr__(self) -> str:
        counts = [f"{column.name}: {column.count:,}" for column in self.tokenizers]
        counts += [f"{failure.tokenizer} failed" for failure in self.failures]
        return f"<SpecialTokens {', '.join(counts)}>"

    @property
    def table(self) -> DataFrame:
        """A row for each role, other token or numbered range of each tokenizer."""
        rows: list[tuple[Any, ...]] = []
        for column in self.tokenizers:
            for role, piece in column.roles.items():
                rows.append((column.name, role, piece.text, piece.id, 1, piece.text, piece.id))
            rows += [(column.name, None, *vars(entry).values()) for entry in column.others]
        names = ["tokenizer", "role", "token", "id", "count", "last_token", "last_id"]
        return frame(rows, names, id="Int64", last_id="Int64")
