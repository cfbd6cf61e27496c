"""Where tokenizers cut a text differently, and how much each pair agrees."""

import re
from itertools import islice

from toklab.display import components, tables
from toklab.display.chips import colour_class
from toklab.display.markup import Markup, join, tag
from toklab.display.tables import Cell, Column, Table
from toklab.display.text import (
    counted,
    short_names,
)
from toklab.features.look.boundaries.result import Boundaries, Disagreement
from toklab.features.look.boundaries.runs import inside_clusters, running

_MOST_PLACES = 30
_LONGEST_PLACE = 120
_CONTEXT = 10
_WORD_END, _WORD_START = re.compile(r"\S*\Z"), re.compile(r"\S*")


def differences(result: Boundaries, start: int, end: int) -> Markup:
    """The places that begin between `start` and `end`, beside the agreement on the whole text."""
    if len(result.rows) < 2 or not result.text.strip():
        return Markup()
    places = result._disputed
    if not places:
        return components.section("Agreement", "", lead="These tokenizers cut at the same places.")
    near = list(islice((place for place in places if start <= place[0] < end), _MOST_PLACES))
    names = short_names([row.tokenizer for row in result.rows])
    rows = [_row(result.text, result._disagreement(place)) for place in near]
    listed = Table("Where they disagree", [Column(name) for name in names.values()], rows, keys=0)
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
    left, right = (tag("span", running(side), class_="tl-skipped") for side in (before, after))
    return [
        Cell(len(pieces), html=tag("div", left, _pieces(pieces, inside), right, class_="tl-text"))
        for pieces in place.pieces.values()
    ]


def _pieces(pieces: tuple[str, ...], inside: set[int]) -> Markup:
    spans, at = [], 0
    for number, piece in enumerate(pieces):
        if at >= _LONGEST_PLACE:
            break
        classes = [colour_class(number), "tl-torn" if at in inside else None]
        spans.append(tag("span", running(piece[: _LONGEST_PLACE - at]), class_=classes))
        at += len(piece)
    return join(spans, tag("i", "│", class_="tl-unstyled"))
