"""One table model for every view, drawn as sortable HTML or for the terminal.

table = Table(
    "Tokens per word",
    [Column("Tokenizer"), Column("Tokens", ","), Column("Fertility", ".3f")],
    [["gpt2", 25741, Cell(1.218, interval=(1.21, 1.23), mark="best")]],
)
tables.html(table), tables.terminal(table), export.export(table, "csv")
"""

from toklab.display.tables.as_html import html
from toklab.display.tables.as_terminal import terminal
from toklab.display.tables.model import (
    CAUTION,
    LOSSY,
    MISSING,
    Cell,
    Column,
    Mark,
    Table,
    Value,
    cell_text,
    formatted,
    interval_text,
    marked_text,
)

__all__ = [
    "CAUTION",
    "LOSSY",
    "MISSING",
    "Cell",
    "Column",
    "Mark",
    "Table",
    "Value",
    "cell_text",
    "formatted",
    "html",
    "interval_text",
    "marked_text",
    "terminal",
]
