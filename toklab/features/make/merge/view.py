"""What a merge kept of each input."""

from rich.console import RenderableType
from rich.text import Text

from toklab.display import components, console, tables
from toklab.display.markup import Markup, join
from toklab.display.tables import Column, Table
from toklab.display.text import inert
from toklab.features.make.diff import view as changes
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


def html(result: Merge) -> Markup:
    body = [components.intro(_lead(result)), tables.html(_table(result), titled=False)]
    aside = components.stats([(f"{result.vocab_size:,}", "embedding rows")])
    parts = [components.card(result.name, body, aside=aside)]
    if result.findings:
        findings = components.finding_list(result.findings)
        parts.append(components.section("What to know about this merge", findings))
    if result.changes:
        parts.append(changes.html(result.changes))
    return join(parts)


def terminal(result: Merge) -> RenderableType:

    lead = f"{_lead(result)} The embedding matrix needs {result.vocab_size:,} rows."
    blocks = [Text(inert(lead)), tables.terminal(_table(result))]
    if result.findings:
        blocks.append(console.finding_text(result.findings))
    if result.changes:
        blocks.append(changes.terminal(result.changes))
    return console.paragraphs(blocks)


def _lead(result: Merge) -> str:
    if result.source == "union":
        return f"The union of {len(result.inputs)} tokenizers, with the ids of {result.base}."
    return f"The tokenizer of {result.base if result.source == 'base' else result.source}."


def _table(result: Merge) -> Table:
    rows = [[getattr(each, key) for key in _COLUMNS] for each in result.inputs]
    return Table("Inputs", list(_COLUMNS.values()), rows)
