"""What `diff` returns."""

import re
from dataclasses import dataclass, field
from typing import ClassVar, Literal, get_args

from toklab.core.findings import Finding
from toklab.core.results import PATHS, Result
from toklab.features.make.coverage.result import Coverage
from toklab.features.make.diff.changed_texts import Tally, TextChange
from toklab.features.make.diff.tokens import TokenChange
from toklab.features.make.embeddings.result import ModelCheck
from toklab.features.make.extend.result import ExtensionPlan
from toklab.features.measure.compare.result import Comparison

BEFORE, AFTER = "before", "after"

Verdict = Literal["identical", "same-ids", "extends", "same-vocabulary", "different"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

RESERVED = re.compile(
    r" ?[<\[|]*(pad|unused|reserved|extra|placeholder|madeupword|special)[a-z_ -]*\d+[>\]|]+"
    r"|madeupword\d+",
    re.IGNORECASE,
)
"""The names of tokens that only fill a row, such as `[PAD151646]` or `<|extra_0|>`."""


@dataclass(frozen=True)
class SettingChange:
    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, repr=False)
class Changes(Result):
    """How two tokenizers differ. `before` and `after` are names; a new tokenizer has no `before`.

    `verdict` is "identical", "same-ids", "extends", "same-vocabulary" or "different".
    `responsible` names the parts that differ, and `shortest` is the shortest text found that gets
    other ids. `retyped` has the tokens that became special or ordinary, with their new kind.

    `comparison` measures the two as "before" and "after". `method` says on what text, and
    `held_out` whether that text is known not to have been learnt from. `findings` is the audit of
    the new tokenizer, and `new_findings` the codes in it that the old one did not have.
    """

    _kind: ClassVar[str] = "changes"

    before: str | None = field(metadata=PATHS)
    after: str = field(metadata=PATHS)
    steps: tuple[str, ...] = field(metadata=PATHS)
    vocab_size_before: int | None
    embedding_rows: int  # what a model for the new tokenizer needs
    model_rows: int | None  # what the old one's model has, if its config.json says
    added: tuple[TokenChange, ...]
    removed: tuple[TokenChange, ...]
    moved: tuple[TokenChange, ...]
    settings: tuple[SettingChange, ...]
    texts: tuple[Tally, ...]
    examples: tuple[TextChange, ...]
    comparison: Comparison | None
    method: str = field(metadata=PATHS)
    held_out: bool
    findings: tuple[Finding, ...]
    new_findings: tuple[str, ...]
    resolved_findings: tuple[Finding, ...]
    coverage: Coverage | None = None
    plan: ExtensionPlan | None = None
    model_check: ModelCheck | None = None
    verdict: Verdict | None = None
    responsible: tuple[str, ...] = ()
    shortest: TextChange | None = None
    texts_tried: int = 0  # where the pipelines are written differently, and no text told them apart
    retyped: tuple[TokenChange, ...] = ()
    credit: str = ""  # for bundled text that was measured beside the user's

    @property
    def shared_ids(self) -> int:
        """How many ids, counted from 0, stand for the same token in both."""
        changed = (*self.added, *self.removed, *self.moved)
        ids = (i for token in changed for i in (token.old_id, token.new_id) if i is not None)
        return min(ids, default=self.vocab_size_before or 0)

    def __repr__(self) -> str:
        counts = f"{len(self.added):,} added, {len(self.removed):,} removed"
        counts = f"{self.verdict}; {counts}" if self.verdict else counts
        return f"<Changes to {self.after!r}: {counts}, {len(self.moved):,} ids changed>"
