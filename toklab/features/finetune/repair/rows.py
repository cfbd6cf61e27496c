"""Mend the rows of a data set, drop those that cannot be mended, and write the rest."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TextIO

from toklab.conversations.dialects import other_columns
from toklab.conversations.messages import Conversation, is_missing
from toklab.conversations.renderer import Renderers
from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.features.finetune.audit.dataset import DatasetTally, RowContext, check_batch
from toklab.features.finetune.audit.problems import PROBLEMS
from toklab.features.finetune.audit.reading import DataRow
from toklab.features.finetune.audit.rows import Checked, RowChecker
from toklab.features.finetune.repair.mends import MENDS, Mend, decoded
from toklab.features.finetune.repair.result import RowChange

_FAULTS_OF_FORM = (
    "template-refused",
    "message-dropped",
    "tools-dropped",
    "unknown-role",
    "arguments-encoded-twice",
    "invalid-arguments",
    "undefined-tool",
    "call-without-result",
    "result-without-call",
)
# A row with one of these teaches the model something wrong. Other faults leave it in.
DROPPED_FOR = (
    *_FAULTS_OF_FORM,
    "image-mismatch",
    "injected-special",
    "empty-reply",
    "nothing-trained",
    "over-length",
    "identical-pair",
    "duplicate-row",
)
_MENDABLE = {*_FAULTS_OF_FORM, "content-mangled"}
_PASSES = 2  # one mend may help only after a later one has


class RowRepair:
    """Takes a data set a batch at a time. `tally` audits the rows that training would get.

    Without an `output`, those are the rows as they are, and `changes` is what writing would do.
    """

    def __init__(
        self, renderers: Renderers, max_length: int | None, output: TextIO | None, labels: bool
    ) -> None:
        tokenizer = renderers.tokenizer
        self.tally = DatasetTally(tokenizer, max_length)
        self.changes: list[RowChange] = []
        self.forms: Counter[str] = Counter()  # of the kept rows
        self.rows = 0
        self._checker = RowChecker(renderers)
        self._context = RowContext(max_length, tokenizer.truncation_side)
        self._output, self._labels = output, labels

    def add(self, batch: Sequence[DataRow]) -> list[DataRow]:
        """Returns the rows that are kept, as mended."""
        rows, checked = list(batch), check_batch(self._checker, batch)
        if self._output is None:
            for row, result in zip(rows, checked, strict=True):
                self._count(row, replace(result, faults=dict(result.faults)))
        reasons = self._mend(rows, checked)
        self.rows += len(rows)
        kept = []
        for row, result, applied in zip(rows, checked, reasons, strict=True):
            if not any(code in result.faults for code in DROPPED_FOR):
                self._context.add_faults(row, result)  # only a kept row can be repeated
            code = next((code for code in DROPPED_FOR if code in result.faults), None)
            if code or row.conversation is None:
                reason = f"{code}: {result.faults.get(code or '')}"
                self.changes.append(RowChange(row.file, row.line, "dropped", reason))
                continue
            if row.conversation.dialect:
                applied.insert(0, f"converted from {row.conversation.dialect}")
            if applied:
                self.changes.append(RowChange(row.file, row.line, "mended", "; ".join(applied)))
            kept.append(row)
            self._keep(row._replace(conversation=replace(row.conversation, dialect="")), result)
        return kept

    def _count(self, row: DataRow, result: Checked) -> None:
        self.tally.context.add_faults(row, result)
        self.tally.add(row, result)

    def _keep(self, row: DataRow, result: Checked) -> None:
        assert row.conversation is not None
        cells = _cells(row.conversation)
        self.forms[next(key for key in ("messages", "completion", "chosen") if key in cells)] += 1
        if self._output is None:
            return
        if self._labels:
            cells |= _labelled(row, result)
            result.faults.pop("weight-ignored", None)
        self._count(row, result)
        others = {str(k): None if is_missing(v) else v for k, v in other_columns(row.cells).items()}
        line = json.dumps(others | cells, ensure_ascii=False, default=_as_json_value(row))
        self._output.write(line + "\n")

    def _mend(self, rows: list[DataRow], checked: list[Checked]) -> list[list[str]]:
        """Replaces rows and their results in place, and returns the mends made to each."""
        reasons: list[list[str]] = [[] for _ in rows]
        for reason, mend in [*_row_mends().items()] * _PASSES:
            trials = {
                at: row._replace(conversation=mended)
                for at, row in enumerate(rows)
                if row.conversation
                and not _MENDABLE.isdisjoint(checked[at].faults)
                and reason not in reasons[at]
                and (mended := mend(row.conversation)) != row.conversation
            }
            results = check_batch(self._checker, list(trials.values()))
            for (at, trial), result in zip(trials.items(), results, strict=True):
                if _is_better(result, checked[at]):
                    rows[at], checked[at] = trial, result
                    reasons[at].append(reason)
        return reasons


def _row_mends() -> dict[str, Callable[[Conversation], Conversation]]:
    return {
        "tool definitions decoded from JSON": lambda row: replace(row, tools=decoded(row.tools)),
        **{reason: partial(_applied, mend) for reason, mend in MENDS.items()},
    }


def _applied(mend: Mend, conversation: Conversation) -> Conversation:
    messages, rejected = mend(conversation.messages), conversation.rejected
    merged = len(conversation.messages) - len(messages)
    return replace(
        conversation,
        messages=messages,
        rejected=rejected and mend(rejected),
        prompt_size=max(conversation.prompt_size - merged, 0),
    )


def _is_better(after: Checked, before: Checked) -> bool:
    """A refusal hides every later fault, so getting past one is progress, even to another."""
    if "template-refused" in before.faults:
        return after.faults.get("template-refused") != before.faults["template-refused"]
    if _weight(after) != _weight(before):
        return _weight(after) < _weight(before)
    return after.omitted < before.omitted


def _weight(result: Checked) -> tuple[bool, int, int]:
    errors = sum(PROBLEMS[code].severity == "error" for code in result.faults)
    return "template-refused" in result.faults, errors, len(_MENDABLE & result.faults.keys())


def _cells(conversation: Conversation) -> dict[str, Any]:
    """The conversation in TRL's columns."""
    messages, rejected, size = (
        conversation.messages,
        conversation.rejected,
        conversation.prompt_size,
    )
    if rejected is not None and (not size or messages[:size] != rejected[:size]):
        cells: dict[str, Any] = {"chosen": messages, "rejected": rejected}
    elif rejected is not None:
        cells = {"prompt": messages[:size], "chosen": messages[size:], "rejected": rejected[size:]}
    elif size:
        cells = {"prompt": messages[:size], "completion": messages[size:]}
    else:
        cells = {"messages": messages}
    if not conversation.templated:
        cells = {key: value[0]["content"] for key, value in cells.items()}
    if conversation.tools:
        cells["tools"] = conversation.tools
    if conversation.variables:
        cells["chat_template_kwargs"] = conversation.variables
    return cells


def _labelled(row: DataRow, result: Checked) -> dict[str, list[int]]:
    if len(result.sequences) > 1 or "media-not-counted" in result.faults:
        raise ToklabError(
            f"Line {row.line} is a preference pair or has images, so it has no one list of ids. "
            "Leave out ",
            Option("labels", python="labels=True"),
            ".",
        )
    [sequence] = result.sequences
    return {"input_ids": sequence.ids, "labels": sequence.labels()}


def _as_json_value(row: DataRow) -> Any:
    def convert(value: Any) -> Any:
        if hasattr(value, "tolist"):
            return value.tolist()
        if hasattr(value, "isoformat"):
            return value.isoformat()
        raise ToklabError(
            f"Line {row.line} holds a {type(value).__name__}, which JSON Lines cannot store. Keep "
            "images and other binary data in files, with their paths in the rows."
        )

    return convert
