"""A leaderboard: a ranking for each language, or one tokenizer across the languages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.console import RenderableType
from rich.text import Text

from toklab.display import components, console, tables
from toklab.display.markup import Markup, join, tag
from toklab.display.tables import Cell, Table, cell_text
from toklab.display.text import counted, one_line
from toklab.features.measure.leaderboard import tables as own
from toklab.features.measure.leaderboard.result import Leaderboard, Standing

Link = Callable[[str, Standing], Markup]

_MOST_RANKINGS = 12  # for more languages, only the cheapest of each is shown
_CLICK = "Click a count of tokens to see Article 1 as that tokenizer cuts it."
_SAMPLE_SIZE = "The Declaration is short and formal, so compare on your own text too."


class _Part(NamedTuple):
    answer: str
    table: Table
    rows: Sequence[Standing]  # one for each row of the table


def html(result: Leaderboard, *, tokenizer: str | None = None, link: Link | None = None) -> Markup:
    """With `tokenizer`, that one across the languages.

    `link` turns each count of tokens into a button, given the count as text and its row.
    """
    parts = [_part_html(part, link) for part in _parts(result, tokenizer)]
    if result.failures:
        title = f"{counted(len(result.failures), 'tokenizer')} could not be loaded"
        parts.append(components.folded(title, components.failure_notes(result.failures)))
    parts.append(components.muted(f"{_SAMPLE_SIZE} {result.credit}"))
    return tag("div", parts, class_="tl-leaderboard")


def terminal(result: Leaderboard) -> RenderableType:
    blocks: list[RenderableType] = []
    for part in _parts(result, None):
        blocks.append(tables.terminal(part.table))
        if part.answer:
            blocks.append(Text(one_line(part.answer)))
    return console.paragraphs([*blocks, Text(f"{_SAMPLE_SIZE}\n{one_line(result.credit)}", "dim")])


def _parts(result: Leaderboard, tokenizer: str | None) -> Iterator[_Part]:
    if not result.rows:
        return
    several = len(result.tokenizers) > 1
    if tokenizer is not None or (not several and len(result.languages) > 1):
        rows = own.tokenizer_rows(result, tokenizer or result.tokenizers[0])
        yield _Part(own.tokenizer_answer(rows), own.tokenizer_table(rows, ranked=several), rows)
    elif len(result.languages) > _MOST_RANKINGS:
        firsts = [rows[0] for rows in own.by_language(result).values()]
        yield _Part("", own.cheapest_table(firsts), firsts)
    else:
        for rows in own.by_language(result).values():
            yield _Part(own.language_answer(rows), own.language_table(rows), rows)


def _part_html(part: _Part, link: Link | None) -> Markup:
    at = [column.key for column in part.table.columns].index("tokens")
    most = max((row.tokens for row in part.rows if not row.lossy), default=1)
    cells = part.table.cells()
    for line, row in zip(cells, part.rows, strict=True):
        figure = cell_text(line[at], part.table.columns[at])
        line[at] = _with_bar(line[at], link(figure, row) if link else figure, row, most)
    notes = [*part.table.notes, _CLICK] if link else part.table.notes
    table = tables.html(replace(part.table, rows=cells, notes=notes), titled=not part.answer)
    answer = tag("p", part.answer, class_="tl-leaderboard-answer") if part.answer else None
    return tag("section", answer, table, class_="tl-section")


def _with_bar(cell: Cell, figure: str, row: Standing, most: int) -> Cell:
    bar = None
    if not row.lossy:
        filled = tag("i", style=f"width:{row.tokens / most:.1%}")
        bar = tag("span", filled, class_="tl-leaderboard-bar", aria_hidden="true")
    return replace(cell, html=join([bar, tag("span", figure, class_="tl-leaderboard-count")]))
