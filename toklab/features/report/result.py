"""What `report` returns."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from toklab.core.findings import Failure
from toklab.core.results import DataFrame, Result, frame
from toklab.core.sharing import PATHS, QUOTED, shareable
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
    boundaries: Boundaries | None = field(metadata=QUOTED)
    place: str = field(default="", metadata=PATHS)  # its file and line
    bundled: bool = False  # whether the corpus is one of toklab's own

    @property
    def quotable(self) -> bool:
        return self.group is None or self.bundled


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
    # The options that named a lab file or a pattern.
    loading: tuple[tuple[str, str], ...] = field(default=(), metadata=PATHS)
    alignment: AlignmentScores | None = None
    # The options that named morphemes or code.
    aligned_files: tuple[tuple[str, str], ...] = field(default=(), metadata=PATHS)

    @property
    def costs(self) -> DataFrame:
        """Cost and effective context length, a row for each tokenizer and group."""
        return frame(self.cost_rows, Cost)

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        columns: str | Sequence[str] | None = None,
        quote: bool = False,
        overwrite: bool = False,
    ) -> Path:
        """Write one self-contained HTML file, or the JSON if `path` ends in `.json`.

        Args:
            path: Where to write. An earlier report is replaced, and no other file.
            columns: Those of the first table, as for `Comparison.export`.
            quote: Show passages of your own corpus. Without it they are only located.
            overwrite: Replace whatever file is at `path`.
        """
        from toklab.features.report.files import save

        return save(
            self, Path(path).expanduser(), columns=columns, quote=quote, overwrite=overwrite
        )

    def save_tables(
        self,
        folder: str | os.PathLike[str],
        *,
        columns: str | Sequence[str] | None = None,
        overwrite: bool = False,
    ) -> list[Path]:
        """Write every table as Markdown, LaTeX and CSV, and return their paths.

        Args:
            folder: Where to write. Unedited tables of a report are replaced, and no other file.
            columns: Those of the summary, as for `Comparison.export`.
            overwrite: Replace any file that has a table's name.
        """
        from toklab.features.report.files import save_tables

        return save_tables(self, Path(folder).expanduser(), columns=columns, overwrite=overwrite)

    def export(
        self, format: str, *, table: str = "summary", columns: str | Sequence[str] | None = None
    ) -> str:
        """As `Comparison.export`, with the tables cheapest, costs, overlap, alignment, findings."""
        from toklab.features.report.exports import export_table

        return export_table(shareable(self), format, table, columns)

    def _drawings(self) -> dict[str, Drawing]:
        """Those of its parts."""
        found = self.comparison._drawings()
        if self.overlap:
            found |= self.overlap._drawings()
        for number, example in enumerate(self.examples, 1):
            if example.boundaries is not None:
                name = "boundaries" if number == 1 else f"boundaries_{number}"
                found[name] = example.boundaries._drawings()["boundaries"]
        return found | (self.alignment._drawings() if self.alignment else {})

    def __repr__(self) -> str:
        return f"<Report {self.title!r}: {' '.join(self.verdict[:1])}>"
