"""What `repair` returns."""

import os
from dataclasses import dataclass, field
from typing import Any, Literal

from toklab.core.findings import Finding, Severity
from toklab.core.results import PATHS, QUOTED, DataFrame, Live, Result, frame
from toklab.features.finetune.audit.forms import Trainer
from toklab.features.finetune.audit.result import DatasetAudit, at_least
from toklab.model.configs import save_with_configs
from toklab.tokenizer.saving.save import Saved
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Change:
    """One thing that was changed: the template, markers, a role, or a file of the model."""

    what: str
    detail: str


@dataclass(frozen=True)
class RowChange:
    """`kinds` are the mends, or the code for which the row was dropped. `reason` adds details."""

    file: str = field(metadata=PATHS)
    line: int
    action: Literal["mended", "dropped"]
    reason: str = field(metadata=QUOTED)
    kinds: tuple[str, ...] = ()

    @property
    def explanation(self) -> str:
        """The reason, or what is left of it in a result that was stored without quoting."""
        return self.reason or "; ".join(self.kinds)


@dataclass(frozen=True)
class RepairedRows:
    """What became of a data set. If `output` is None, it is what writing the rows would do.

    `audit` is of the rows that training would get: those written, or else the rows as they are.
    """

    rows: int
    output: str | None = field(metadata=PATHS)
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
    def by_row(self) -> DataFrame:
        """`changes` as a table: each row that was mended or dropped, with the reason."""
        rows = [(each.file, each.line, each.action, each.explanation) for each in self.changes]
        return frame(rows, ["file", "line", "action", "reason"])


@dataclass(frozen=True, repr=False)
class Repair(Result):
    """`changes` is what was changed, `findings` what remains, `settings` is for TRL's trainer.

    `template_diff` is a unified diff of the template. `text_diff` is one of a sample conversation,
    and is empty unless the text that the model gets was changed. `resize_to` is None if the
    embeddings fit. `output` is the folder that `repair` saved to, if it was given one.
    """

    _kind = "repair"

    name: str = field(metadata=PATHS)
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...] = field(metadata=PATHS)
    settings: dict[str, Any]
    trainer: Trainer = "SFT"
    stop_tokens: tuple[str, ...] = ()
    resize_to: int | None = None
    template_diff: str = ""
    text_diff: str = ""
    dataset: RepairedRows | None = None
    output: str | None = field(default=None, metadata=PATHS)
    tokenizer = Live[Tokenizer](
        "A repair that is reopened from JSON has its report, but not the tokenizer. Load the "
        "folder that it was saved to."
    )

    def at_least(self, severity: Severity) -> tuple[Finding, ...]:
        """The remaining findings of this severity or a graver one."""
        return at_least(self.findings, severity)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Saved:
        """Save the tokenizer, with the model's config files brought into line. No weights.

        Args:
            folder: Where to save. To change a model's own folder in place, name it and overwrite.
            overwrite: Replace the files of a folder that is not empty.
        """
        stops = self.stop_tokens
        return save_with_configs(self.tokenizer, folder, stop_tokens=stops, overwrite=overwrite)

    def __repr__(self) -> str:
        lines = [f"  {change.what}: {change.detail}" for change in self.changes]
        remaining = ", ".join(f"{each.code} ({each.severity})" for each in self.findings)
        lines.append(f"  remains: {remaining or 'nothing'}")
        return "\n".join([f"<Repair of {self.name}", *lines]) + ">"
