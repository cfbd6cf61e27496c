"""What `report` returns."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import PlainSerializer, PlainValidator

from toklab.core.findings import Failure
from toklab.core.results import Result
from toklab.display.figures import Drawing, HasFigures
from toklab.features.finetune.audit.result import Audit
from toklab.features.finetune.chat.result import Chat
from toklab.features.finetune.special.result import SpecialTokens
from toklab.features.look.boundaries.result import Boundaries
from toklab.features.measure.align.result import AlignmentScores
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.overlap.result import Overlap
from toklab.features.report.cost import Cost

if TYPE_CHECKING:
    import pandas as pd


def _stored(kind: type[Result]) -> PlainValidator:
    """A part is stored as it would be on its own."""

    def read(payload: Any) -> Result:
        if not isinstance(payload, dict):
            raise ValueError(f"this is not a {kind._kind} result")
        return kind._from_payload(payload)

    return PlainValidator(read)


_WRITTEN = PlainSerializer(lambda part: part._payload())


@dataclass(frozen=True)
class Example:
    """A text as each tokenizer cuts it. `group` is where in the corpus it came from, if it did."""

    group: str | None
    boundaries: Annotated[Boundaries, _stored(Boundaries), _WRITTEN]


@dataclass(frozen=True, repr=False)
class Report(Result, HasFigures):
    """A comparison with its verdict, its costs, and a look inside each tokenizer.

    A report made from a saved comparison has none of the parts that need the tokenizers.
    """

    _kind: ClassVar[str] = "report"

    title: str
    verdict: tuple[str, ...]
    comparison: Annotated[Comparison, _stored(Comparison), _WRITTEN]
    cost_rows: tuple[Cost, ...] = ()
    overlap: Annotated[Overlap, _stored(Overlap), _WRITTEN] | None = None
    examples: tuple[Example, ...] = ()
    special: Annotated[SpecialTokens, _stored(SpecialTokens), _WRITTEN] | None = None
    chat: Annotated[Chat, _stored(Chat), _WRITTEN] | None = None
    audit: Annotated[Audit, _stored(Audit), _WRITTEN] | None = None
    failures: tuple[Failure, ...] = ()
    texts: tuple[str, ...] | None = None  # the boundary examples, if the user chose them
    loading: tuple[tuple[str, str], ...] = ()  # the options that named a lab file or a pattern
    alignment: Annotated[AlignmentScores, _stored(AlignmentScores), _WRITTEN] | None = None
    aligned_files: tuple[tuple[str, str], ...] = ()  # the options that named morphemes or code

    @property
    def costs(self) -> "pd.DataFrame":
        """Cost and effective context length, a row for each tokenizer and group."""
        import pandas as pd

        names = [field.name for field in fields(Cost)]
        figures = {field.name: float for field in fields(Cost) if field.type == float | None}
        frame = pd.DataFrame(map(vars, self.cost_rows), columns=names)
        return frame.astype(figures | {"window": "Int64"})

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
