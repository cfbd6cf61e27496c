"""One pass of a data set through the row mends, which also proves the template's new tags."""

from collections.abc import Mapping
from typing import NamedTuple

from toklab.conversations.renderer import Renderers
from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.features.finetune.audit.dataset import overlapped
from toklab.features.finetune.audit.lengths import CANDIDATES
from toklab.features.finetune.audit.reading import DataRow
from toklab.features.finetune.audit.result import DatasetAudit
from toklab.features.finetune.repair.conforming import Target
from toklab.features.finetune.repair.result import RowChange
from toklab.features.finetune.repair.rows import Examined, RowRepair
from toklab.features.finetune.repair.spools import InputRows, OutputRows
from toklab.features.finetune.repair.template import TagsFailed, TemplateRepair
from toklab.tokenizer.tokenizer import Tokenizer

_TRACED_BATCHES = 4  # their rows are also proved against a trace, which takes several times as long


class RowsOutcome(NamedTuple):
    total: int
    changes: tuple[RowChange, ...]
    audit: DatasetAudit
    has_labels: bool
    max_length: int | None  # for the trainer: it cuts no row that was kept


def repair_rows(
    given: InputRows,
    tokenizer: Tokenizer,
    templates: Mapping[str, TemplateRepair],
    target: Target,
    output: OutputRows | None,
    max_length: int | None,
    labels: bool,
) -> RowsOutcome:
    can_have_labels = target.trainer == "SFT" and not target.has_media
    if labels and not can_have_labels:
        raise ToklabError(
            "A preference pair, a labelled reply or a row with images has no one list of ids. "
            "Leave out ",
            Option("labels", python="labels=True"),
            ".",
        )
    while True:
        # Without tags, only labels keep the user's turns out of the loss.
        is_untagged = not all(each.final.tagged for each in templates.values())
        needs_labels = is_untagged and not target.has_prompts and output is not None
        has_labels = labels or (needs_labels and can_have_labels)
        # The rows are checked without the new tags, so that their labels do not depend on them.
        bases = {name: each.base for name, each in templates.items()}
        renderers = Renderers(tokenizer, bases.get("default"), bases.get("tool_use"))
        repairing = RowRepair(renderers, target, max_length, output, has_labels)
        try:
            _feed(repairing, given, templates)
        except TagsFailed as failure:
            failure.template.give_up_tags(str(failure))
            if output is not None:
                output.clear()
            continue
        length = max_length or _fitting_length(repairing.longest, tokenizer.model_max_length)
        audit = repairing.tally.result(given.name)
        return RowsOutcome(given.count, tuple(repairing.changes), audit, has_labels, length)


def _feed(repairing: RowRepair, given: InputRows, templates: Mapping[str, TemplateRepair]) -> None:
    def template_of(row: DataRow) -> TemplateRepair | None:
        if row.conversation is None or not row.conversation.templated:
            return None
        return templates.get("tool_use" if row.conversation.tools else "", templates.get("default"))

    def examine(numbered: tuple[int, list[DataRow]]) -> list[Examined]:
        number, batch = numbered
        examined = repairing.examine(batch)
        for template in templates.values():
            kept = [e.row for e in examined if not e.fatal and template_of(e.row) is template]
            template.prove_on(kept, trace=number < _TRACED_BATCHES)
        return examined

    for template in templates.values():
        template.proved_rows = 0
    for examined in overlapped(examine, enumerate(given)):
        for each in examined:
            repairing.add(each)
            if not each.fatal and (used := template_of(each.row)):
                used.proved_rows += 1


def _fitting_length(longest: int, limit: int | None) -> int | None:
    """A round length that holds the longest row, or the model's limit if that does too."""
    if not longest:
        return None
    length = next((candidate for candidate in CANDIDATES if candidate >= longest), longest)
    return min(length, limit) if limit and limit >= longest else length
