"""What `report` returns."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from toklab.core.findings import Failure
from toklab.core.results import DataFrame, Result, frame
from toklab.display.figures import Drawing, HasFigures
from toklab.features.finetune.audit.result import Audit
from toklab.features.finetune.chat.result import Chat
from toklab.features.finetune.special.result import SpecialTokens
from toklab.features.look.boundaries.result import Boundaries
from toklab.features.measure.align.result import AlignmentScores
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.overlap.result import Overlap
from toklab.features.report.cost import Cost


@dataclass(frozen=True)
class Example:
    """A text as each tokenizer cuts it. `group` is where in the corpus it came from, if it did."""

    group: str | None
    boundaries: Boundaries


@dataclass(frozen=True, repr=False)
class Report(Result, HasFigures):
    """A comparison with its verdict, its costs, and a look inside each tokenizer.

    A report made from a saved comparison has none of the parts that need the tokenizers.
    """

    _kind: ClassVar[str] = "report"

    title: str
    verdict: tuple[str, ...]
    comparison: Comparison
    cost_rows: tuple[Cost, ...] = ()
    overlap: Overlap | None = None
    examples: tuple[Example, ...] = ()
    special: SpecialTokens | None = None
    chat: Chat | None = None
    audit: Audit | None = None
    failures: tuple[Failure, ...] = ()
    texts: tuple[str, ...] | None = None  # the boundary examples, if the user chose them
    loading: tuple[tuple[str, str], ...] = ()  # the options that named a lab file or a pattern
    alignment: AlignmentScores | None = None
    aligned_files: tuple[tuple[str, str], ...] = ()  # the options that named morphemes or code

    @property
    def costs(self) -> DataFrame:
        """Cost and effective context length, a row for each tokenizer and group."""
        return frame(self.cost_rows, Cost)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one self-contained HTML file, or the JSON if `path` ends in `.json`."""
        from toklab.features.report.files import save

        return save(self, Path(path).expanduser())

    def export(self, format: str, *, table: str = "summary") -> str:
        """One of `Comparison.export`, or cheapest, costs, overlap, alignment or findings."""
        from toklab.features.report.exports import export_table

        return export_table(self, format, table)

    def _drawings(self) -> dict[str, Drawing]:
        from toklab.features.report.figures import drawings

        return drawings(self)

    def __repr__(self) -> str:
        return f"<Report {self.title!r}: {' '.join(self.verdict[:1])}>"
