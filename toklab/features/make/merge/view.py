"""What a merge kept of each input."""

from toklab.display.outline import Answer, Blocks, Details, Findings
from toklab.display.tables import Column, Table
from toklab.features.make.diff import view as changes
from toklab.features.make.diff.sentences import sentences
from toklab.features.make.merge.result import Merge

_COLUMNS = {
    "name": Column("Input"),
    "tokens": Column("Tokens", ","),
    "model_rows": Column("Model rows", ",", help="The vocab_size of its config.json."),
    "unused": Column("Unused", ",", help="Tokens beyond its model's rows, which are not taken."),
    "contributed": Column("Contributed", ",", help="Tokens that no input before it had."),
    "same_id": Column("Same id", ","),
    "moved": Column("New id", ","),
    "absent": Column("Left out", ",", help="Tokens that it uses and the result lacks."),
}


def outline(result: Merge) -> Blocks:
    base = result.changes
    said = (
        list(sentences(base))
        if base
        else [f"The embedding matrix needs {result.vocab_size:,} rows."]
    )
    if base and base.model_check:
        said.insert(0, base.model_check.headline)
    return [
        Answer(_lead(result), said, names=[each.name for each in result.inputs]),
        _table(result),
        Findings(result.findings, most=2),
        Details("The base before and after", lambda: changes.of_edit(base)) if base else None,
    ]


def _lead(result: Merge) -> str:
    if result.source == "union":
        count = len(result.inputs)
        return f"{result.name} is the union of {count} tokenizers, with the ids of {result.base}."
    chosen = result.base if result.source == "base" else result.source
    return f"{result.name} is the tokenizer of {chosen}."


def _table(result: Merge) -> Table:
    rows = [[getattr(each, key) for key in _COLUMNS] for each in result.inputs]
    return Table("Inputs", list(_COLUMNS.values()), rows)
