"""A count: the largest files, then the totals."""

from rich.console import RenderableType

from toklab.display import components, console, tables
from toklab.display.markup import Markup, join
from toklab.display.tables import Cell, Column, Table
from toklab.display.text import counted, short_names
from toklab.features.look.count.result import Count

_FILES_ON_A_PAGE = 500
_FILES_IN_A_TERMINAL = 50


def html(result: Count) -> Markup:
    return join(
        [
            components.failure_notes(result.failures),
            tables.html(_totals(result)),
            tables.html(_files(result, _FILES_ON_A_PAGE, "The attribute files")),
            [components.note(note, "plain") for note in result.notes],
        ]
    )


def terminal(result: Count) -> RenderableType:
    """The totals come last, where the eye is. The notes have gone to standard error."""
    shown = [_files(result, _FILES_IN_A_TERMINAL, "--json"), _totals(result)]
    return console.paragraphs(map(tables.terminal, shown))


def _files(result: Count, most: int, where_all_are: str) -> Table:
    names = short_names([each.name for each in result.tokenizers])
    columns = [Column("Path", code=True), *(Column(name, ",") for name in names.values())]
    rows = list(zip(result.paths, *(each.tokens for each in result.tokenizers), strict=True))
    rows.sort(key=lambda row: -row[1])
    notes = []
    if rest := rows[most:]:
        tokens = counted(sum(row[1] for row in rest), "token")
        notes.append(
            f"And {counted(len(rest), 'file')} with {tokens}. {where_all_are} has them all."
        )
    return Table("Tokens by file", columns, rows[:most], notes)


def _totals(result: Count) -> Table:
    columns = [Column("Tokenizer"), Column("Files", ","), Column("Tokens", ",")]
    rows: list[list[Cell | str | int]] = [
        [each.name, len(result.paths), each.total] for each in result.tokenizers
    ]
    if any(each.price is not None for each in result.tokenizers):
        columns.append(Column("Cost", ",.2f", help="In the currency of the price."))
        for row, each in zip(rows, result.tokenizers, strict=True):
            row.append(_cost(each.cost))
    return Table("Total", columns, rows)


def _cost(cost: float | None) -> Cell:
    """A short prompt costs a fraction of a cent, which two decimals would show as nothing."""
    if cost and cost < 1:
        return Cell(cost, text=f"{cost:.4f}" if cost >= 0.001 else f"{cost:.7f}")
    return Cell(cost)
