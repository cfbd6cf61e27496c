"""Where tokenizers cut a text differently, and how much each pair agrees."""

import re
from itertools import islice

from toklab.core.messages import shortened
from toklab.display import components, tables
from toklab.display.chips import colour_class
from toklab.display.markup import Markup, join, tag
from toklab.display.outline import Blocks
from toklab.display.tables import Cell, Column, Table
from toklab.display.text import counted, short_names, visible_text
from toklab.features.look.boundaries.result import Boundaries, Disagreement
from toklab.features.look.boundaries.runs import inside_clusters, running

_MOST_PLACES = 30
_LONGEST_PLACE = 120
_CONTEXT = 10
_WORD_END, _WORD_START = re.compile(r"\S*\Z"), re.compile(r"\S*")


def differences(result: Boundaries, start: int, end: int) -> Markup:
    """The places that begin between `start` and `end`, beside the agreement on the whole text."""
    if len(result.rows) < 2 or not result.text.strip():
        return components.empty("It takes two tokenizers and some text to disagree.")
    places = result._disputed
    if not places:
        return components.empty("These tokenizers cut at the same places.")
    near = list(islice((place for place in places if start <= place[0] < end), _MOST_PLACES))
    names = short_names([row.tokenizer for row in result.rows])
    rows = [_row(result.text, result._disagreement(place)) for place in near]
    listed = Table("Places", [Column(name) for name in names.values()], rows, keys=0)
    count = counted(len(places), "place")
    leads = [
        f"{count}; {len(near)} are listed." if len(near) < len(places) else f"{count}.",
        "Of the cuts that either makes, those that both make.",
    ]
    sections = join(
        components.section(table.title, tables.html(table, titled=False), lead=lead)
        for table, lead in zip((listed, agreement_table(result)), leads, strict=True)
    )
    return tag("div", sections, class_="tl-boundaries tl-boundaries-differences")


def as_text(result: Boundaries) -> Blocks:
    """The same for a terminal."""
    names = short_names([row.tokenizer for row in result.rows])
    rows: list[list[tables.Value]] = [
        [place.start, *(_cut(place.pieces[name]) for name in names)]
        for place in result.disagreements
    ]
    places = Table("", [Column("At", ","), *map(Column, names.values())], rows)
    return [places if rows else None, agreement_table(result)]


def _cut(pieces: tuple[str, ...]) -> str:
    return shortened("│".join(map(visible_text, pieces)), 40)


def agreement_table(result: Boundaries) -> Table:
    names = short_names([row.tokenizer for row in result.rows])
    rows = []
    for pair in result._pairs:
        share = tables.formatted(pair.agreement, ".0%")
        filled = tag("div", style=f"width:{pair.agreement:.0%}")
        bar = tag("div", filled, class_="tl-boundaries-bar")
        figure = Cell(pair.agreement, html=join([share, bar]))
        rows.append([Cell(f"{names[pair.a]} and {names[pair.b]}"), figure])
    meaning = "Which side of a cut takes a space does not count."
    return Table(
        "Agreement", [Column("Pair"), Column("Agreement", ".0%", help=meaning)], rows, keys=0
    )


def _row(text: str, place: Disagreement) -> list[Cell]:
    """Each tokenizer's pieces, inside the rest of their word."""
    inside = inside_clusters(place.text, 0, _LONGEST_PLACE)
    before = _WORD_END.findall(text, max(place.start - _CONTEXT, 0), place.start)[0]
    after = _WORD_START.findall(text, place.end, place.end + _CONTEXT)[0]
    if len(place.text) > _LONGEST_PLACE:
        after = "…"
    # As in `spans.py`, all that is formatted is a constant or markup.
    left, right = (f'<span class="tl-skipped">{running(side)}</span>' for side in (before, after))
    return [
        Cell(len(pieces), html=Markup(f'<div class="tl-text">{left}{drawn}{right}</div>'))
        for pieces in place.pieces.values()
        for drawn in [_pieces(pieces, inside)]
    ]


def _pieces(pieces: tuple[str, ...], inside: set[int]) -> str:
    spans, at = [], 0
    for number, piece in enumerate(pieces):
        if at >= _LONGEST_PLACE:
            break
        look = colour_class(number) + " tl-torn" * (at in inside)
        spans.append(f'<span class="{look}">{running(piece[: _LONGEST_PLACE - at])}</span>')
        at += len(piece)
    return '<i class="tl-unstyled">│</i>'.join(spans)
