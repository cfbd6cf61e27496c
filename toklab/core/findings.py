"""What toklab has to say about a tokenizer, beside the numbers."""

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["info", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("info", "warning", "error")


@dataclass(frozen=True)
class Finding:
    """A fault or surprise: a stable `code`, a small reproducing `example` and the `remedy`."""

    code: str
    severity: Severity
    message: str
    example: str = ""
    remedy: str = ""
    repairable: bool = False  # whether `toklab.repair` mends it


@dataclass(frozen=True)
class Failure:
    """A tokenizer that could not be loaded or run, reported beside the others' results."""

    tokenizer: str = field(metadata={"paths": True})
    message: str = field(metadata={"paths": True})
