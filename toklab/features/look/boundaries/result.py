"""What `show` returns: each tokenizer's tokens, and where they disagree."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

from toklab.core.findings import Failure
from toklab.core.results import WITH_NAMES, DataFrame, Result, also_stored, frame
from toklab.core.tokens import Span, Token
from toklab.display.figures import Drawing, HasFigures

_SPACES = re.compile(r"\s+")


class CellKind(StrEnum):
    TEXT = "text"
    SPLIT = "split"  # several tokens share these characters
    SPECIAL = "special"
    UNKNOWN = "unknown"
    LOST = "lost"  # dropped, in whole or part: the vocabulary has no token for it
    SKIPPED = "skipped"  # in no token by design: white space, or removed by normalisation
    INSERTED = "inserted"  # a token with no characters: an added space or a marker


class Cell(NamedTuple):
    """`text[start:end]` and the tokens that cover it, which are `row.tokens[first:last]`."""

    start: int
    end: int
    first: int
    last: int
    kind: CellKind


@dataclass(frozen=True)
class TokenRow:
    """One tokenizer's tokens. Its cells are in order and cover the text exactly once."""

    tokenizer: str
    tokens: tuple[Token, ...] = field(metadata=WITH_NAMES)
    cells: tuple[Cell, ...] = field(metadata=WITH_NAMES)
    spellings: dict[int, str]  # how the family writes each id that occurs
    decoded: str | None = None  # what the ids decode to, if that is not the text
    rewritten: tuple[Span, ...] = ()  # the parts of the text that are changed or stripped in it

    @property
    def ids(self) -> list[int]:
        return [token.id for token in self.tokens]


@dataclass(frozen=True)
class Agreement:
    """Cuts that both tokenizers make, over cuts that either makes; 1 if neither cuts."""

    a: str
    b: str
    shared: int
    either: int
    agreement: float


@dataclass(frozen=True)
class Disagreement:
    """The text between two cuts that all make, and each tokenizer's pieces of it."""

    start: int
    end: int
    text: str
    pieces: dict[str, tuple[str, ...]]


@dataclass(frozen=True, repr=False)
class Boundaries(Result, HasFigures):
    """One text through several tokenizers. Index it by position or by tokenizer name."""

    _kind = "boundaries"

    text: str
    rows: tuple[TokenRow, ...]
    failures: tuple[Failure, ...] = ()

    def __repr__(self) -> str:
        counts = ", ".join(f"{row.tokenizer}: {len(row.tokens):,}" for row in self.rows)
        counts += "".join(f"; {failure.tokenizer} failed" for failure in self.failures)
        return f"<Boundaries of {len(self.text):,} characters; tokens: {counts}>"

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[TokenRow]:
        return iter(self.rows)

    def __getitem__(self, key: int | str) -> TokenRow:
        if isinstance(key, str):
            return {row.tokenizer: row for row in self.rows}[key]
        return self.rows[key]

    @property
    def agreement(self) -> DataFrame:
        """A row for each pair: a, b, shared, either, agreement."""
        return frame(self._pairs, Agreement)

    @cached_property
    @also_stored("disagreements")
    def disagreements(self) -> tuple[Disagreement, ...]:
        """The places where the tokenizers cut differently, in order."""
        return tuple(map(self._disagreement, self._disputed))

    @cached_property
    def _disputed(self) -> list[tuple[int, int, list[int]]]:
        """Each disagreement's span without the white space at its ends, and the cuts inside."""
        common = set.intersection(*self._cuts)
        disputed = sorted(set.union(*self._cuts) - common, reverse=True)
        found = []
        for start, end in pairwise([0, *sorted(common), len(self.text)]):
            inner = []
            while disputed and disputed[-1] < end:
                inner.append(disputed.pop())
            if inner:
                between = self.text[start:end]
                found.append((end - len(between.lstrip()), start + len(between.rstrip()), inner))
        return found

    def _disagreement(self, place: tuple[int, int, list[int]]) -> Disagreement:
        start, end, inner = place
        pieces = {
            row.tokenizer: self._pieces([start, *(at for at in inner if at in own), end])
            for row, own in zip(self.rows, self._cuts, strict=True)
        }
        return Disagreement(start, end, self.text[start:end], pieces)

    def _pieces(self, edges: list[int]) -> tuple[str, ...]:
        return tuple([self.text[start:end] for start, end in pairwise(edges)])

    @cached_property
    @also_stored("agreement")
    def _pairs(self) -> tuple[Agreement, ...]:
        pairs = []
        for (a, ours), (b, theirs) in combinations(zip(self.rows, self._cuts, strict=True), 2):
            shared, either = len(ours & theirs), len(ours | theirs)
            score = shared / either if either else 1.0
            pairs.append(Agreement(a.tokenizer, b.tokenizer, shared, either, score))
        return tuple(pairs)

    @cached_property
    def _cuts(self) -> list[set[int]]:
        """Each row's cuts inside the text.

        Which side takes the white space is no disagreement, so a cut anywhere in or beside a run
        of it counts as a cut at its start.
        """
        counted_at = list(range(len(self.text) + 1))
        for run in _SPACES.finditer(self.text):
            counted_at[run.start() : run.end() + 1] = [run.start()] * (len(run[0]) + 1)
        edges = {counted_at[0], counted_at[-1]}
        return [{counted_at[cell.start] for cell in row.cells} - edges for row in self.rows]

    def _drawings(self) -> dict[str, Drawing]:
        from toklab.features.look.boundaries.figures import drawings

        return drawings(self)
