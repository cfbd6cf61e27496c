"""What `repair` returns."""

import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from toklab.core.errors import ToklabError
from toklab.core.findings import Finding
from toklab.core.results import Result
from toklab.features.finetune.audit.result import DatasetAudit
from toklab.model.configs import save_with_configs
from toklab.tokenizer.saving.save import Saved
from toklab.tokenizer.tokenizer import Tokenizer

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Change:
    """One thing that was changed: the template, markers, a role, or a file of the model."""

    what: str
    detail: str


@dataclass(frozen=True, slots=True)
class RowChange:
    file: str
    line: int
    action: Literal["mended", "dropped"]
    reason: str


@dataclass(frozen=True)
class RepairedRows:
    """What became of a data set. If `output` is None, it is what writing the rows would do.

    `audit` is of the rows that training would get: those written, or else the rows as they are.
    """

    rows: int
    output: str | None
    audit: DatasetAudit
    changes: tuple[RowChange, ...] = field(repr=False)

    @property
    def mended(self) -> int:
        return sum(change.action == "mended" for change in self.changes)

    @property
    def dropped(self) -> int:
        return len(self.changes) - self.mended

    @property
    def kept(self) -> int:
        return self.rows - self.dropped

    @property
    def by_row(self) -> "DataFrame":
        """`changes` as a table: each row that was mended or dropped, with the reason."""
        from pandas import DataFrame

        rows = [(each.file, each.line, each.action, each.reason) for each in self.changes]
        return DataFrame(rows, columns=list(RowChange.__dataclass_fields__))


@dataclass(frozen=True, repr=False)
class Repair(Result):
    """`changes` is what was changed, `findings` what remains, `settings` is for TRL's trainer.

    `template_diff` is a unified diff of the template. `text_diff` is one of a sample conversation,
    and is empty unless earlier turns were kept or BOS was added. `resize_to` is None if the
    embeddings fit.
    """

    _kind = "repair"

    name: str
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]
    settings: dict[str, Any]
    trainer: Literal["SFT", "DPO"] = "SFT"
    stop_tokens: tuple[str, ...] = ()
    resize_to: int | None = None
    template_diff: str = ""
    text_diff: str = ""
    dataset: RepairedRows | None = None

    @property
    def tokenizer(self) -> Tokenizer:
        """The repaired tokenizer. JSON does not hold it."""
        if "_tokenizer" not in vars(self):
            raise ToklabError(
                "A repair that is reopened from JSON has its report, but not the tokenizer. Load "
                "the folder that it was saved to."
            )
        return vars(self)["_tokenizer"]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Saved:
        """Save the tokenizer, with the model's config files brought into line. No weights."""
        stops = self.stop_tokens
        return save_with_configs(self.tokenizer, folder, stop_tokens=stops, overwrite=overwrite)

    def __repr__(self) -> str:
        lines = [f"  {change.what}: {change.detail}" for change in self.changes]
        remaining = ", ".join(f"{each.code} ({each.severity})" for each in self.findings)
        lines.append(f"  remains: {remaining or 'nothing'}")
        return "\n".join([f"<Repair of {self.name}", *lines]) + ">"
