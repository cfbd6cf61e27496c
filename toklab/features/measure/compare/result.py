"""The result of comparing tokenizers on a corpus."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from toklab.core.errors import unknown_choice
from toklab.core.findings import Failure
from toklab.core.results import DataFrame, Result, also_stored, frame, stored_as
from toklab.core.sharing import PATHS, QUOTED, quoted_in_part, shareable, short_path
from toklab.corpus.bundled import UDHR_CREDIT
from toklab.display.figures import Drawing, HasFigures
from toklab.display.languages import language_labels
from toklab.features.measure.compare.rows import MetricRow
from toklab.features.measure.compare.signature import Signature
from toklab.features.measure.renaming import Renaming
from toklab.metrics.columns import metric as declared

if TYPE_CHECKING:
    import plotly.graph_objects as go

FEW_DOCUMENTS = 30
_NAMING = ("training-text", "recounted")  # the notes that name tokenizers
_PROBLEM_OF_ROW = re.compile(r"(?m)(^  .*?, (?:line|row) \d+): .*$")


@dataclass(frozen=True)
class Difference:
    """The tokens of `a` over those of `b`, with its paired 95% interval.

    Both count the same text, so this is also the ratio of their fertilities, and the inverse of
    the ratio of their compression.
    """

    a: str
    b: str
    group: str | None
    ratio: float | None
    low: float | None
    high: float | None
    p_value: float | None = None
    p_holm: float | None = None  # corrected for all pairs on the whole corpus, or in all groups
    lossy: bool = False  # whether either loses over 1% of this text, which flatters its count
    few_documents: bool = False  # whether it rests on fewer than 30

    @property
    def supported(self) -> bool:
        """Whether the interval excludes "no difference"."""
        return self.low is not None and self.high is not None and not self.low <= 1 <= self.high


@dataclass(frozen=True)
class Example:
    """A document on which some pair of tokenizers differs most; `text` may be only its start."""

    group: str
    position: int  # in its group, from 0
    text: str = field(metadata=QUOTED)
    characters: int
    tokens: dict[str, int]  # by tokenizer, for the whole document
    file: str = field(default="", metadata=PATHS)
    line: int = 0  # where it starts in its file, from 1

    @property
    def place(self) -> str:
        """Where to find it in its group."""
        if self.file and self.line:
            return f"{short_path(self.file)}, line {self.line:,}"
        return f"document {self.position + 1:,}"


def _rows_by_place(message: str) -> str:
    """What is wrong with a skipped row can quote it, so only its file and line are shared."""
    return _PROBLEM_OF_ROW.sub(r"\1.", message) if _PROBLEM_OF_ROW.search(message) else message


@dataclass(frozen=True)
class Note:
    """A caution to show beside the figures of `metrics`, for `groups`; empty means all."""

    code: str
    message: str = field(metadata=quoted_in_part(_rows_by_place) | PATHS)
    metrics: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Comparison(Result, HasFigures):
    """Every metric for every tokenizer, on the whole corpus and on each of its groups."""

    _kind: ClassVar[str] = "comparison"

    summary_rows: tuple[MetricRow, ...] = field(metadata=stored_as("summary"))
    # A tokenizer's groups stand together, both in input order.
    group_rows: tuple[MetricRow, ...] = field(metadata=stored_as("by_group"))
    differences: tuple[Difference, ...]
    examples: tuple[Example, ...]
    notes: tuple[Note, ...]
    signature: Signature
    failures: tuple[Failure, ...] = ()

    @property
    def summary(self) -> DataFrame:
        """One row a tokenizer."""
        return frame(self.summary_rows, MetricRow).drop(columns="group")

    @property
    def by_group(self) -> DataFrame:
        """One row for each tokenizer and group."""
        return frame(self.group_rows, MetricRow)

    @property
    def pairs(self) -> DataFrame:
        """The difference of each pair on the whole corpus, where `group` is null, and by group."""
        return frame(self._pairs(), Difference)

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return tuple(row.tokenizer for row in self.summary_rows)

    @property
    def groups(self) -> tuple[str, ...]:
        return tuple(group for group in self._rows if group is not None)

    @cached_property
    def labels(self) -> dict[str, str]:
        """What each group is called on a page: a language's name, in place of its code."""
        return language_labels(self.groups)

    @property
    def quotable(self) -> bool:
        """Whether the corpus is a bundled one, which a shared file may quote."""
        corpus = self.signature.corpus
        return corpus.credit == UDHR_CREDIT or corpus.arguments == ("--samples",)

    def rows(self, group: str | None = None) -> tuple[MetricRow, ...]:
        """Each tokenizer's row for `group`, or for the whole corpus."""
        if group not in self._rows:
            raise unknown_choice("group", group, self.groups)
        return tuple(self._rows[group])

    def best(self, metric: str = "fertility", group: str | None = None) -> tuple[str, ...]:
        """The tokenizers that share the best value. A lossy one is never among them."""
        better = declared(metric).better
        sound = [row for row in self.rows(group) if not self._distorts(row, metric)]
        values = {row.tokenizer: getattr(row, metric) for row in sound}
        defined = [value for value in values.values() if value is not None]
        if better is None or not defined:
            return ()
        top = min(defined) if better == "lower" else max(defined)
        return tuple(name for name, value in values.items() if value == top)

    def difference(self, a: str, b: str, group: str | None = None) -> Difference:
        """How many times the tokens of `b` that `a` takes, and whether the corpus supports it."""
        self._check(a, b)
        self.rows(group)
        if a == b:
            return Difference(a, b, group, 1.0, 1.0, 1.0)
        if (a, b, group) in self._differences:
            return self._differences[a, b, group]
        other = self._differences[b, a, group]
        ratio, low, high = (
            1 / value if value else None for value in (other.ratio, other.high, other.low)
        )
        return replace(other, a=a, b=b, ratio=ratio, low=low, high=high)

    def most_different(self, a: str, b: str) -> tuple[Example, ...]:
        """Up to ten documents on which the token counts of `a` and `b` lie furthest apart."""
        self._check(a, b)
        differing = [found for found in self.examples if found.tokens[a] != found.tokens[b]]
        differing.sort(key=lambda found: -abs(found.tokens[a] - found.tokens[b]))
        return tuple(differing[:10])

    def renamed(self, names: Mapping[str, str]) -> "Comparison":
        """The same figures under other names, given as `{old: new}`. Nothing is counted again."""
        new = Renaming(names, self.tokenizers)
        signed = tuple(replace(each, name=new(each.name)) for each in self.signature.tokenizers)
        return replace(
            self,
            summary_rows=new.rows(self.summary_rows),
            group_rows=new.rows(self.group_rows),
            differences=new.rows(self.differences, "a", "b"),
            examples=tuple(replace(each, tokens=new.keys(each.tokens)) for each in self.examples),
            notes=tuple(
                replace(note, message=new.text(note.message)) if note.code in _NAMING else note
                for note in self.notes
            ),
            signature=replace(self.signature, tokenizers=signed),
            failures=new.rows(self.failures),
        )

    def plot(
        self, metric: str = "fertility", *, kind: str = "bars", groups: Sequence[str] | None = None
    ) -> "go.Figure":
        """An interactive Plotly figure.

        Args:
            metric: Any column of `by_group` or `summary`.
            kind: "bars" with their intervals, "dots" for hundreds of groups, or a "heatmap".
            groups: The groups to draw, or `()` for the whole corpus. By default all.
        """
        from toklab.features.measure.compare.plots import plot

        return plot(self, metric, kind=kind, groups=groups)

    def export(
        self, format: str, *, table: str = "summary", columns: str | Sequence[str] | None = None
    ) -> str:
        """A table as text.

        Args:
            format: "markdown", "latex" or "csv".
            table: "summary", "by_group", "pairs", or a metric's name for groups × tokenizers.
            columns: For "summary" and "by_group": "vocabulary" and metrics by name, or "all".
                By default CSV has all, and the other formats have the few that a page shows.
        """
        from toklab.features.measure.compare.tables import export_table

        return export_table(shareable(self), format, table, columns)

    def to_html(self, *, columns: str | Sequence[str] | None = None) -> str:
        """The result as an HTML fragment. `columns` are its first table's, as for `export`."""
        from toklab.features.render import to_html

        return to_html(self, columns=columns)

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.tokenizers)} on {self.signature.corpus.name}>"

    @also_stored("pairs")
    def _pairs(self) -> list[Difference]:
        return sorted(self.differences, key=lambda found: found.group is not None)

    def _distorts(self, row: MetricRow, metric: str) -> bool:
        """Whether the tokenizer loses text in any group that this figure is computed from."""
        if metric == "gini" and row.group is None:
            return row.tokenizer in self._lose_some_group
        if metric == "premium" and row.group is not None and self.signature.reference:
            reference = self.rows(self.signature.reference)
            return row.lossy or any(r.lossy for r in reference if r.tokenizer == row.tokenizer)
        return row.lossy

    @cached_property
    def _lose_some_group(self) -> set[str]:
        return {row.tokenizer for row in self.group_rows if row.lossy}

    def _check(self, *names: str) -> None:
        for name in names:
            if name not in self.tokenizers:
                raise unknown_choice("tokenizer", name, self.tokenizers)

    @cached_property
    def _rows(self) -> dict[str | None, list[MetricRow]]:
        rows: dict[str | None, list[MetricRow]] = {}
        for row in self.summary_rows + self.group_rows:
            rows.setdefault(row.group, []).append(row)
        return rows

    @cached_property
    def _differences(self) -> dict[tuple[str, str, str | None], Difference]:
        return {(found.a, found.b, found.group): found for found in self.differences}

    def _drawings(self) -> dict[str, Drawing]:
        from toklab.features.measure.compare.figures import drawings

        return drawings(self)
