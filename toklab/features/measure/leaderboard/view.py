"""A leaderboard: a ranking for each language, or one tokenizer across the languages."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from toklab.display.markup import Markup, join, tag
from toklab.display.outline import Answer, Blocks, BySurface, Details, Failures, Small, Top
from toklab.display.tables import Cell, Table, cell_text
from toklab.display.text import counted
from toklab.features.measure.leaderboard import tables as own
from toklab.features.measure.leaderboard.result import Leaderboard, Standing

Link = Callable[[str, Standing], Markup]

_MOST_RANKINGS = 12  # for more languages, only the cheapest of each is shown
_TERMINAL_LINES = 28  # for all the rankings together
_LINES_AROUND_A_TABLE = 8
_CLICK = "Click a count of tokens to see Article 1 as that tokenizer cuts it."
_SAMPLE_SIZE = "The Declaration is short and formal, so compare on your own text too."


class _Part(NamedTuple):
    answer: list[str]
    table: Table
    rows: Sequence[Standing]  # one for each row of the table


def outline(
    result: Leaderboard, *, tokenizer: str | None = None, link: Link | None = None
) -> Blocks:
    """With `tokenizer`, that one across the languages.

    `link` turns each count of tokens into a button, given the count as text and its row.
    """
    parts = list(_parts(result, tokenizer))
    room = _TERMINAL_LINES // max(len(parts), 1) - _LINES_AROUND_A_TABLE
    blocks: list[Blocks] = []
    for part in parts:
        in_terminal = Top(part.table, room) if room > 0 else Details(part.table.title, part.table)
        blocks.append(Answer(part.answer[0], part.answer[1:], names=result.tokenizers))
        blocks.append(BySurface(partial(_with_bars, part, link), in_terminal))
    if result.failures:
        title = f"{counted(len(result.failures), 'tokenizer')} could not be loaded"
        blocks.append(BySurface(html=Details(title, Failures(result.failures))))
    return [blocks, Small(f"{_SAMPLE_SIZE} {result.credit}")]


def _parts(result: Leaderboard, tokenizer: str | None) -> Iterator[_Part]:
    if not result.rows:
        return
    several = len(result.tokenizers) > 1
    if tokenizer is not None or (not several and len(result.languages) > 1):
        rows = own.tokenizer_rows(result, tokenizer or result.tokenizers[0])
        table = own.tokenizer_table(result, rows, ranked=several)
        yield _Part(own.tokenizer_answer(rows), table, rows)
    elif len(result.languages) > _MOST_RANKINGS:
        firsts = [rows[0] for rows in own.by_language(result).values()]
        yield _Part(own.overall_answer(result), own.cheapest_table(result, firsts), firsts)
    else:
        for rows in own.by_language(result).values():
            yield _Part(own.language_answer(result, rows), own.language_table(rows), rows)


def _with_bars(part: _Part, link: Link | None) -> Table:
    at = [column.key for column in part.table.columns].index("tokens")
    most = max((row.tokens for row in part.rows if not row.lossy), default=1)
    cells = part.table.cells()
    for line, row in zip(cells, part.rows, strict=True):
        figure = cell_text(line[at], part.table.columns[at])
        line[at] = _with_bar(line[at], link(figure, row) if link else figure, row, most)
    notes = [*part.table.notes, _CLICK] if link else part.table.notes
    return replace(part.table, rows=cells, notes=notes)


def _with_bar(cell: Cell, figure: str, row: Standing, most: int) -> Cell:
    bar = None
    if not row.lossy:
        filled = tag("i", style=f"width:{row.tokens / most:.1%}")
        bar = tag("span", filled, class_="tl-leaderboard-bar", aria_hidden="true")
    return replace(cell, html=join([bar, tag("span", figure, class_="tl-leaderboard-count")]))
