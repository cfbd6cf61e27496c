"""A ModelCheck as a sentence and a table."""

from toklab.display.outline import Answer, Blocks, Findings
from toklab.display.tables import Column, Table, Value
from toklab.features.make.embeddings.result import ModelCheck

_COUNTS = [
    Column("Group", key="group"),
    Column("Bytes", ",", "bytes"),
    Column("Tokens before", ",", "tokens_before"),
    Column("Tokens after", ",", "tokens_after"),
]
_BITS = [
    Column("Bits per byte before", ".3f", "bits_per_byte_before"),
    Column("Bits per byte after", ".3f", "bits_per_byte_after"),
    Column("Change", "+.1%", "change", "Above zero, the model predicts the text less well."),
]
_COSINES = [
    Column("Mean cosine", ".4f", "cosine", "Between a passage's vectors before and after."),
    Column("Least cosine", ".4f", "least_cosine"),
]


def outline(result: ModelCheck) -> Blocks:
    return [Answer(result.headline), details(result)]


def details(result: ModelCheck) -> Blocks:
    columns = [*_COUNTS, *(_COSINES if result.by_cosine else _BITS)]
    rows: list[list[Value]] = [[vars(row)[c.key] for c in columns] for row in result.rows]
    table = Table("Does the model still work?", columns, rows, result.notes)
    return [table, Findings(result.findings)]
