"""What `overlap` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar

from toklab.core.errors import ToklabError, unknown_choice
from toklab.core.findings import Failure
from toklab.core.results import DataFrame, Result, frame, stored_as
from toklab.core.sharing import PATHS
from toklab.display.figures import Drawing, HasFigures
from toklab.features.measure.renaming import Renaming

if TYPE_CHECKING:
    import plotly.graph_objects as go


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: str
    model: str
    tokens: int  # distinct byte strings, without special tokens and markers
    unique: int  # those that none of the other vocabularies has
    corpus_tokens: int | None  # how many it cuts the corpus into
    corpus_unknown: int | None  # how many of those are the unknown token


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    shared: int
    jaccard: float | None
    a_in_b: float | None  # the share of a's tokens that b has too
    b_in_a: float | None
    only_a: int
    only_b: int
    same_id: int  # shared tokens that have the same id in both
    weighted_a_in_b: float | None  # a_in_b, with each token counted as often as a uses it
    weighted_b_in_a: float | None


@dataclass(frozen=True)
class Intersection:
    """The tokens that these tokenizers have and the others lack, with the first few as text."""

    tokenizers: tuple[str, ...]
    tokens: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class ScriptShare:
    tokenizer: str
    script: str
    tokens: int
    share: float


@dataclass(frozen=True)
class LengthShare:
    tokenizer: str
    length: int  # in bytes
    tokens: int
    share: float


@dataclass(frozen=True, repr=False)
class Overlap(Result, HasFigures):
    """What vocabularies have in common, and what each is made of."""

    _kind: ClassVar[str] = "overlap"

    vocabulary_rows: tuple[Vocabulary, ...] = field(metadata=stored_as("vocabularies"))
    pair_rows: tuple[Pair, ...] = field(metadata=stored_as("pairs"))
    intersection_rows: tuple[Intersection, ...] = field(metadata=stored_as("intersections"))
    script_rows: tuple[ScriptShare, ...] = field(metadata=stored_as("scripts"))
    length_rows: tuple[LengthShare, ...] = field(metadata=stored_as("lengths"))
    corpus: str | None = field(default=None, metadata=PATHS)  # that of the weighted columns
    credit: str = ""
    failures: tuple[Failure, ...] = ()

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return tuple(row.tokenizer for row in self.vocabulary_rows)

    @property
    def vocabularies(self) -> DataFrame:
        """One row a tokenizer: its tokens, and how many no other has."""
        return frame(self.vocabulary_rows, Vocabulary)

    @property
    def pairs(self) -> DataFrame:
        """One row for each two tokenizers, in input order."""
        return frame(self.pair_rows, Pair)

    @property
    def intersections(self) -> DataFrame:
        """One row for each exact set of tokenizers that some token belongs to, largest first."""
        return frame(self.intersection_rows, Intersection)

    @property
    def scripts(self) -> DataFrame:
        """Each vocabulary by Unicode script."""
        return frame(self.script_rows, ScriptShare)

    @property
    def lengths(self) -> DataFrame:
        """Each vocabulary by token length in bytes."""
        return frame(self.length_rows, LengthShare)

    def pair(self, a: str, b: str) -> Pair:
        """The figures for two of the tokenizers, seen from `a`."""
        for name in (a, b):
            if name not in self.tokenizers:
                raise unknown_choice("tokenizer", name, self.tokenizers)
        for pair in self.pair_rows:
            if (pair.a, pair.b) == (a, b):
                return pair
            if (pair.b, pair.a) == (a, b):
                return _swapped(pair)
        raise ToklabError(f"A pair is two different tokenizers, and both were {a!r}.")

    def renamed(self, names: Mapping[str, str]) -> "Overlap":
        """The same figures under other names, given as `{old: new}`."""
        new = Renaming(names, self.tokenizers)
        return replace(
            self,
            vocabulary_rows=new.rows(self.vocabulary_rows),
            pair_rows=new.rows(self.pair_rows, "a", "b"),
            intersection_rows=tuple(
                replace(row, tokenizers=tuple(map(new, row.tokenizers)))
                for row in self.intersection_rows
            ),
            script_rows=new.rows(self.script_rows),
            length_rows=new.rows(self.length_rows),
            failures=new.rows(self.failures),
        )

    def plot(self, measure: str = "jaccard") -> "go.Figure":
        """A Plotly heat map of jaccard, a_in_b, shared, same_id or weighted_a_in_b."""
        from toklab.features.measure.overlap.charts import heat_map

        return heat_map(self, measure)

    def _drawings(self) -> dict[str, Drawing]:
        from toklab.features.measure.overlap.figures import drawings

        return drawings(self)

    def __repr__(self) -> str:
        failed = "".join(f"; {failure.tokenizer} failed" for failure in self.failures)
        return f"<Overlap of {', '.join(self.tokenizers)}{failed}>"


def _swapped(pair: Pair) -> Pair:
    return replace(
        pair,
        a=pair.b,
        b=pair.a,
        a_in_b=pair.b_in_a,
        b_in_a=pair.a_in_b,
        only_a=pair.only_b,
        only_b=pair.only_a,
        weighted_a_in_b=pair.weighted_b_in_a,
        weighted_b_in_a=pair.weighted_a_in_b,
    )
