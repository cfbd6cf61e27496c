"""A ModelCheck as one table."""

from rich.console import RenderableType

from toklab.display import components, console, tables
from toklab.display.markup import Markup, join
from toklab.display.tables import Column, Table, Value
from toklab.features.make.embeddings.evaluation import ModelCheck

_COLUMNS = [
    Column("Group", key="group"),
    Column("Bytes", ",", "bytes"),
    Column("Tokens before", ",", "tokens_before"),
    Column("Tokens after", ",", "tokens_after"),
    Column("Bits per byte before", ".3f", "bits_per_byte_before"),
    Column("Bits per byte after", ".3f", "bits_per_byte_after"),
    Column("Change", "+.1%", "change", "Above zero, the model predicts the text less well."),
]


def html(result: ModelCheck) -> Markup:
    return join([tables.html(_table(result)), components.finding_list(result.findings)])


def terminal(result: ModelCheck) -> RenderableType:
    blocks = [tables.terminal(_table(result))]
    if result.findings:
        blocks.append(console.finding_text(result.findings))
    return console.paragraphs(blocks)


def _table(result: ModelCheck) -> Table:
    rows: list[list[Value]] = [list(vars(row).values()) for row in result.rows]
    return Table("Does the model still work?", _COLUMNS, rows, result.notes)
