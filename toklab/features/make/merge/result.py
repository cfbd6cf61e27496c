"""What a merge kept of each input."""

from dataclasses import dataclass
from typing import ClassVar

from toklab.core.findings import Finding
from toklab.core.results import Live, Result
from toklab.features.make.diff.result import Changes
from toklab.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class MergeInput:
    """What became of one input's tokens."""

    name: str
    tokens: int
    model_rows: int | None
    unused: int  # beyond its own model's rows
    contributed: int  # that no input before it had
    same_id: int
    moved: int
    absent: int  # in use, but not in the result


@dataclass(frozen=True, repr=False)
class Merge(Result):
    """`id_maps` has, under each input's name, `{old id: new id}` for the tokens that survive.

    `changes` is the before and after of the base, unless the merge was not measured.
    """

    _kind: ClassVar[str] = "merge"

    name: str
    base: str
    source: str
    vocab_size: int
    inputs: tuple[MergeInput, ...]
    id_maps: dict[str, dict[int, int]]
    findings: tuple[Finding, ...]
    changes: Changes | None = None

    tokenizer = Live[Tokenizer](
        "A merge that is reopened from JSON has its id maps and findings, but not the "
        "tokenizer. Load the folder that it was saved to."
    )

    def __repr__(self) -> str:
        names = ", ".join(self.id_maps)
        return f"<Merge of {names}: source {self.source!r}, {self.vocab_size:,} tokens>"
