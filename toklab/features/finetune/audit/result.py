"""What `audit` returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from toklab.core.errors import unknown_choice
from toklab.core.findings import SEVERITIES, Failure, Finding, Severity
from toklab.core.results import PATHS, QUOTED, DataFrame, Result, also_stored, frame
from toklab.features.finetune.audit.forms import Trainer
from toklab.features.finetune.special.result import SpecialTokens


@dataclass(frozen=True)
class RowProblem:
    code: str
    file: str = field(metadata=PATHS)
    line: int
    detail: str = field(metadata=QUOTED)


@dataclass(frozen=True)
class RowLength:
    """A row's tokens before truncation. Those of a preference pair are its longer side's."""

    file: str = field(metadata=PATHS)
    line: int
    tokens: int
    trained: int


@dataclass(frozen=True)
class LengthCost:
    """What truncating at `max_length` would lose. An emptied row keeps no trained token."""

    max_length: int
    rows_cut: int
    rows_emptied: int
    trained_tokens_lost: int


@dataclass(frozen=True)
class Bin:
    """How many rows have from `low` to `high` tokens, both included."""

    low: int
    high: int
    rows: int


@dataclass(frozen=True)
class DatasetAudit:
    """Lengths are in tokens, after templating and before truncation, over the rows that rendered.

    `lengths` has min, median, p90, p99 and max. `counts` says how many rows have each problem, and
    `problems` lists the first 10,000 of each. `trained_tokens` are those left after truncation.
    """

    name: str = field(metadata=PATHS)
    rows: int
    rendered: int
    tokens: int
    trained_tokens: int
    lengths: dict[str, int]
    histogram: tuple[Bin, ...]
    max_length: int | None
    truncation_side: str
    counts: dict[str, int]
    problems: tuple[RowProblem, ...] = field(repr=False)
    row_lengths: tuple[RowLength, ...] = field(default=(), repr=False)
    length_costs: tuple[LengthCost, ...] = ()
    recommended_length: int | None = None
    reasoning: int = 0  # messages that have reasoning
    reasoning_dropped: int = 0  # and those of them whose reasoning the template leaves out
    converted: dict[str, int] = field(default_factory=dict)  # rows, by the dialect they were in
    untemplated: int = 0  # rows of plain strings
    mixtures: tuple[str, ...] = ()  # each way in which the rows differ in form
    unwanted: int = 0  # rows whose label marks a bad reply
    trainer: Trainer = "SFT"  # the one that most rows are for

    @property
    @also_stored("mean_length")
    def mean_length(self) -> float | None:
        return self.tokens / self.rendered if self.rendered else None

    @property
    @also_stored("over_share")
    def over_share(self) -> float | None:
        """The share of the rendered rows that is longer than `max_length`."""
        if self.max_length is None or not self.rendered:
            return None
        return self.counts["over-length"] / self.rendered

    @property
    def by_row(self) -> DataFrame:
        """`problems` as a table."""
        return frame(self.problems, RowProblem)

    @property
    def by_length(self) -> DataFrame:
        """`row_lengths` as a table, the longest first."""
        table = frame(self.row_lengths, RowLength)
        return table.sort_values("tokens", ascending=False, kind="stable", ignore_index=True)

    @property
    def by_max_length(self) -> DataFrame:
        """`length_costs` as a table."""
        return frame(self.length_costs, LengthCost)

    def lines(self, code: str) -> list[int]:
        """The line numbers of the rows with this problem."""
        return [problem.line for problem in self.problems if problem.code == code]


@dataclass(frozen=True)
class Audited:
    """One tokenizer's findings, the gravest first. `template` is None if it had none to check."""

    name: str = field(metadata=PATHS)
    template: str | None
    findings: tuple[Finding, ...] = field(metadata=PATHS)
    dataset: DatasetAudit | None = None


@dataclass(frozen=True)
class Audit(Result):
    """What an audit found. `special` is the table of the tokenizers' special tokens."""

    _kind = "audit"

    tokenizers: tuple[Audited, ...]
    failures: tuple[Failure, ...] = ()
    special: SpecialTokens | None = None

    def __repr__(self) -> str:
        lines = [
            f"  {audited.name}: "
            + (", ".join(f"{f.code} ({f.severity})" for f in audited.findings) or "clean")
            for audited in self.tokenizers
        ]
        lines += [f"  {failure.tokenizer} failed: {failure.message}" for failure in self.failures]
        return "\n".join(["<Audit", *lines]) + ">"

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for audited in self.tokenizers for finding in audited.findings)

    @property
    def dataset(self) -> DatasetAudit | None:
        """What the first tokenizer made of the data set, if one was given."""
        return self.tokenizers[0].dataset if self.tokenizers else None

    def at_least(self, severity: Severity) -> tuple[Finding, ...]:
        """The findings of this severity or a graver one."""
        return at_least(self.findings, severity)

    @also_stored("findings")
    def _all_findings(self) -> list[dict[str, Any]]:
        return [
            {"tokenizer": audited.name, **vars(finding)}
            for audited in self.tokenizers
            for finding in audited.findings
        ]


def at_least(findings: Iterable[Finding], severity: Severity) -> tuple[Finding, ...]:
    if severity not in SEVERITIES:
        raise unknown_choice("severity", severity, SEVERITIES)
    wanted = SEVERITIES[SEVERITIES.index(severity) :]
    return tuple(finding for finding in findings if finding.severity in wanted)
