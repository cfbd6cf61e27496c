"""What was written, and how the model does before and after."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from toklab.core.findings import Finding
from toklab.core.messages import Message
from toklab.core.results import PATHS, DataFrame, Result, frame, stored_as
from toklab.core.text import inert
from toklab.model.training.lesson import Training

_IN_THE_HEADLINE = 3


@dataclass(frozen=True)
class GroupCheck:
    """A language model has bits per byte, and an encoder has cosines."""

    group: str
    bytes: int
    tokens_before: int
    tokens_after: int
    bits_per_byte_before: float | None = None
    bits_per_byte_after: float | None = None
    change: float | None = None  # the share by which they rose
    cosine: float | None = None  # the mean, between a passage's vectors before and after
    least_cosine: float | None = None

    @property
    def harm(self) -> float:
        return (self.change or 0) if self.cosine is None else 1 - self.cosine

    def __str__(self) -> str:
        if self.cosine is not None:
            return f"{self.group} {self.cosine:.3f} (least {self.least_cosine:.3f})"
        bits = f"{self.bits_per_byte_before:.3f} → {self.bits_per_byte_after:.3f}"
        return f"{self.group} {bits} ({self.change:+.1%})"


@dataclass(frozen=True, repr=False)
class ModelCheck(Result):
    """Two models on the same text. Fewer bits per byte are better; a cosine of 1 is no change."""

    _kind: ClassVar[str] = "model-check"

    before: str = field(metadata=PATHS)
    after: str = field(metadata=PATHS)
    rows: tuple[GroupCheck, ...] = field(metadata=stored_as("table"))
    notes: tuple[str, ...] = field(default=(), metadata=PATHS)
    findings: tuple[Finding, ...] = ()

    def __repr__(self) -> str:
        return f"<ModelCheck of {self.after}. {self.headline}>"

    @property
    def by_cosine(self) -> bool:
        return self.rows[0].cosine is not None

    @property
    def headline(self) -> str:
        """One sentence, with the groups that fare worst first."""
        worst = sorted(self.rows, key=lambda row: -row.harm)[:_IN_THE_HEADLINE]
        what = "The model's bits per byte"
        if self.by_cosine:
            what = "Mean cosine of the model's sentence vectors with its old ones"
        more = f", and {len(self.rows) - len(worst)} more" if len(self.rows) > len(worst) else ""
        return f"{what}: {', '.join(map(str, worst))}{more}."

    @property
    def table(self) -> DataFrame:
        """A row a group, with the columns that apply to this kind of model."""
        return frame(self.rows, GroupCheck).dropna(axis="columns", how="all")


@dataclass(frozen=True)
class Resized:
    """Where the model went. Each of its `rows` was copied, combined or initialised.

    `untrained` counts the new tokens that no training text held. The megabytes are those of all the
    model's weights. `notes` say how it was verified, and what is left to do.
    """

    folder: Path
    rows_before: int
    rows: int
    copied: int
    combined: int
    initialised: int
    tensors: tuple[str, ...]
    untrained: int = 0
    megabytes_before: float = 0.0
    megabytes: float = 0.0
    training: Training | None = None
    check: ModelCheck | None = None
    notes: tuple[str, ...] = ()

    def __fspath__(self) -> str:
        return str(self.folder)

    def __str__(self) -> str:
        return inert(
            "\n".join([self.check.headline, self.receipt] if self.check else [self.receipt])
        )

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        printer.text(str(self))  # type: ignore[attr-defined]

    @property
    def receipt(self) -> str:
        """All but the check."""
        counts = {"copied": self.copied, "combined": self.combined, "initialised": self.initialised}
        parts = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
        rows = f"{self.rows_before:,} → {self.rows:,} rows"
        lines = [f"Wrote the model to {self.folder}: {rows} ({parts})."]
        saved = self.megabytes_before - self.megabytes
        if saved > 0 or round(saved, 1):
            lines.append(
                f"Weights: {self.megabytes_before:,.1f} → {self.megabytes:,.1f} MB "
                f"({abs(saved):,.1f} MB {'saved' if saved > 0 else 'more'})."
            )
        # As a Message, so that each front end names the options in its own way.
        message = Message("\n".join(lines), *(Message("\n", note) for note in self.notes))
        return Message(*(inert(part) if isinstance(part, str) else part for part in message.parts))
