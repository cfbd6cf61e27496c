"""What `align` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from toklab.core.findings import Failure
from toklab.core.results import DataFrame, Result, also_stored, frame, stored_as
from toklab.core.sharing import PATHS, QUOTED, shareable
from toklab.display.figures import Drawing, HasFigures
from toklab.features.measure.renaming import Renaming

Row = dict[str, Any]
"""One tokenizer on one subject, by column. Each subject has columns of its own."""


@dataclass(frozen=True)
class Example:
    """A text's own `units` beside its `pieces`, each with the number of tokens that share it."""

    tokenizer: str
    subject: str
    group: str
    units: tuple[str, ...] = field(metadata=QUOTED)
    pieces: tuple[tuple[str, int], ...] = field(metadata=QUOTED)
    quotable: bool = False  # whether the text is toklab's own


@dataclass(frozen=True, repr=False)
class AlignmentScores(Result, HasFigures):
    """How well each tokenizer's tokens follow morphemes, syntax and place value."""

    _kind: ClassVar[str] = "alignment"

    subject_rows: tuple[Row, ...] = field(metadata=stored_as("by_subject"))
    group_rows: tuple[Row, ...] = field(metadata=stored_as("by_group"))
    examples: tuple[Example, ...]  # the worst of each tokenizer and group
    hashes: dict[str, str]  # each tokenizer's, as in the signature of a comparison
    seed: int
    notes: tuple[str, ...] = field(default=(), metadata=PATHS)
    failures: tuple[Failure, ...] = ()

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return tuple(self.hashes)

    @property
    def summary(self) -> DataFrame:
        """One row a tokenizer. Its figures for numbers are those of Western digits."""
        return _frame(self._summary_rows())

    @property
    def by_group(self) -> DataFrame:
        """One row for each tokenizer and language or script. Other subjects' columns are null."""
        return _frame(self.group_rows)

    def renamed(self, names: Mapping[str, str]) -> "AlignmentScores":
        """The same figures under other names, given as `{old: new}`."""
        new = Renaming(names, self.tokenizers)

        def renamed_rows(rows: Sequence[Row]) -> tuple[Row, ...]:
            return tuple(row | {"tokenizer": new(row["tokenizer"])} for row in rows)

        return replace(
            self,
            subject_rows=renamed_rows(self.subject_rows),
            group_rows=renamed_rows(self.group_rows),
            examples=new.rows(self.examples),
            hashes=new.keys(self.hashes),
            failures=new.rows(self.failures),
        )

    def export(self, format: str, *, table: str = "summary") -> str:
        """`summary`, `by_group`, or a subject or measure by name, as markdown, latex or csv."""
        from toklab.features.measure.align.tables import export_table

        return export_table(shareable(self), format, table)

    def _drawings(self) -> dict[str, Drawing]:
        from toklab.features.measure.align.figures import drawings

        return drawings(self)

    def __repr__(self) -> str:
        subjects = dict.fromkeys(row["subject"] for row in self.subject_rows)
        return f"<AlignmentScores of {', '.join(self.tokenizers)} on {', '.join(subjects)}>"

    @also_stored("summary")
    def _summary_rows(self) -> list[Row]:
        """Each tokenizer's subjects side by side, with the loss of the one that loses most."""
        rows = []
        for name in self.tokenizers:
            own = [row for row in self.subject_rows if row["tokenizer"] == name]
            merged = {key: value for row in own for key, value in row.items()}
            for key in ("subject", "group", "skipped", "lost_share", "lossy"):
                del merged[key]
            merged["skipped"] = sum(row["skipped"] for row in own)
            merged["lost_share"] = max(row["lost_share"] or 0.0 for row in own)
            merged["lossy"] = any(row["lossy"] for row in own)
            rows.append(merged)
        return rows


def _frame(rows: Sequence[Row]) -> DataFrame:
    """Counts stay integers, and a column that is all null is one of figures."""
    table = frame(rows)
    types = {key: type(value) for row in rows for key, value in row.items() if value is not None}
    with_gaps = {key: "Int64" for key in table if types.get(key) is int and table[key].hasnans}
    undefined = {key: "float64" for key in table if key not in types}
    return table.astype(with_gaps | undefined)
