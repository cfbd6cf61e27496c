"""Mend the rows of a data set, drop those that cannot be mended, and write the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from toklab.conversations.messages import Conversation, is_missing
from toklab.conversations.renderer import Renderers
from toklab.features.finetune.audit.dataset import DatasetTally, RowContext, check_batch
from toklab.features.finetune.audit.problems import DROPPED_FOR, MENDABLE, PROBLEMS
from toklab.features.finetune.audit.reading import DataRow
from toklab.features.finetune.audit.rows import Checked, RowChecker
from toklab.features.finetune.repair.conforming import OtherForm, Step, Target, with_nested_tools
from toklab.features.finetune.repair.mends import MENDS, decoded, on_both_sides
from toklab.features.finetune.repair.result import RowChange
from toklab.features.finetune.repair.spools import OutputRows

_PASSES = 2  # one mend may help only after a later one has
_ROW_MENDS: Mapping[str, Step] = {
    "tool definitions decoded from JSON": lambda row: replace(row, tools=decoded(row.tools)),
    "tools nested under 'function'": with_nested_tools,
    **{reason: on_both_sides(mend) for reason, mend in MENDS.items()},
}


@dataclass
class Examined:
    """A row as it would be written, and what is still wrong with it."""

    row: DataRow
    checked: Checked = field(default_factory=Checked)
    reasons: list[str] = field(default_factory=list)  # what was mended
    as_given: tuple[DataRow, Checked] | None = None  # only if the rows are not written

    @property
    def fatal(self) -> str | None:
        """The code for which it is dropped."""
        faults = self.checked.faults
        return next((code for code in DROPPED_FOR if code in faults), None) if faults else None


class RowRepair:
    """`examine` may run for several batches at once; `add` takes them in order.

    `tally` audits the rows that training would get. Without an `output`, those are the rows as they
    are, and `changes` is what writing would do.
    """

    def __init__(
        self,
        renderers: Renderers,
        target: Target,
        max_length: int | None,
        output: OutputRows | None,
        labels: bool,
    ) -> None:
        tokenizer = renderers.tokenizer
        self.tally = DatasetTally(tokenizer, max_length, truncates=max_length is not None)
        self.changes: list[RowChange] = []
        self.longest = 0  # of the kept rows, in tokens
        self._checker, self._target = RowChecker(renderers), target
        self._context = RowContext(max_length, tokenizer.truncation_side)
        self._output, self._labels = output, labels

    def examine(self, batch: Sequence[DataRow]) -> list[Examined]:
        rows = list(map(self._conformed, batch))
        usable = [each for each in rows if not each.checked.faults]
        for each, checked in zip(usable, self._check(usable), strict=True):
            each.checked = checked
        if self._output is None:
            as_given = zip(batch, check_batch(self._checker, batch), strict=True)
            for each, given in zip(rows, as_given, strict=True):
                each.as_given = given
        self._mend(usable)
        return rows

    def _conformed(self, row: DataRow) -> Examined:
        if row.conversation is None:
            return Examined(row)
        try:
            conformed, reasons = self._target.conformed(row)
        except OtherForm as reason:
            return Examined(row, Checked({"mixed-forms": str(reason)}))
        return Examined(conformed, reasons=reasons)

    def _check(self, rows: Sequence[Examined]) -> list[Checked]:
        return check_batch(self._checker, [each.row for each in rows])

    def _mend(self, rows: list[Examined]) -> None:
        """Try each mend on the faulty rows, and keep it where the row then fares better."""
        for reason, mend in [*_ROW_MENDS.items()] * _PASSES:
            rows = [each for each in rows if not MENDABLE.isdisjoint(each.checked.faults)]
            trials = list(_trials(rows, reason, mend))
            results = self._check([trial for _, trial in trials])
            for (each, trial), result in zip(trials, results, strict=True):
                if _is_better(result, each.checked):
                    each.row, each.checked = trial.row, result
                    each.reasons.append(reason)

    def add(self, each: Examined) -> None:
        row, checked = each.row, each.checked
        if each.as_given:
            self.tally.add(*each.as_given)
        if not each.fatal:
            self._context.add_faults(row, checked)  # only a kept row can be repeated
        if code := each.fatal:
            reason = f"{code}: {checked.faults[code]}"
            self.changes.append(RowChange(row.file, row.line, "dropped", reason, (code,)))
            return
        self.longest = max(self.longest, *(len(side.ids) for side in checked.sequences))
        if self._output is not None:
            self._write(each, self._output)
        if each.reasons:
            mends = tuple(each.reasons)
            self.changes.append(RowChange(row.file, row.line, "mended", "; ".join(mends), mends))

    def _write(self, each: Examined, output: OutputRows) -> None:
        row, checked = each.row, each.checked
        assert row.conversation is not None
        cells = {key: None if is_missing(cell) else cell for key, cell in row.cells.items()}
        cells |= _cells(row.conversation)
        if self._labels:
            [sequence] = checked.sequences
            cells |= {"input_ids": sequence.ids, "labels": sequence.labels()}
            checked.faults.pop("weight-ignored", None)
        self.tally.add(row, checked)
        if output.add(cells, row.line):
            each.reasons.append("moved to the top, where a loader learns the fields")


def _trials(rows: list[Examined], reason: str, mend: Step) -> Iterator[tuple[Examined, Examined]]:
    """Each row that the mend would change, with the changed row."""
    for each in rows:
        conversation = each.row.conversation
        if conversation is None or reason in each.reasons:
            continue
        if (mended := mend(conversation)) != conversation:
            yield each, Examined(each.row._replace(conversation=mended))


def _is_better(after: Checked, before: Checked) -> bool:
    """A refusal hides every later fault, so getting past one is progress, even to another."""
    if "template-refused" in before.faults:
        return after.faults.get("template-refused") != before.faults["template-refused"]
    if _weight(after) != _weight(before):
        return _weight(after) < _weight(before)
    return after.omitted < before.omitted


def _weight(result: Checked) -> tuple[bool, int, int]:
    errors = sum(PROBLEMS[code].severity == "error" for code in result.faults)
    return "template-refused" in result.faults, errors, len(MENDABLE & result.faults.keys())


def _cells(conversation: Conversation) -> dict[str, Any]:
    """The conversation in TRL's columns."""
    messages, size = conversation.messages, conversation.prompt_size
    cells: dict[str, Any]
    if conversation.rejected is not None:
        rejected = conversation.rejected[size:]
        cells = {"prompt": messages[:size], "chosen": messages[size:], "rejected": rejected}
    elif size:
        cells = {"prompt": messages[:size], "completion": messages[size:]}
    else:
        cells = {"messages": messages}
    if not conversation.templated:
        return {key: value[0]["content"] for key, value in cells.items()}
    if conversation.tools:
        cells["tools"] = conversation.tools
    if conversation.variables is not None:
        cells["chat_template_kwargs"] = conversation.variables
    return cells
