"""Cover a text exactly once with cells, whatever its tokens' spans overlap or leave out."""

from collections.abc import Iterator
from itertools import pairwise

from toklab.core.tokens import Kind, Span, Token, named
from toklab.features.look.boundaries.result import Cell, CellKind

_SINGLE = dict.fromkeys(Kind, CellKind.TEXT) | {
    Kind.SPECIAL: CellKind.SPECIAL,
    Kind.UNKNOWN: CellKind.UNKNOWN,
}


def cells(text: str, tokens: list[Token], dropped: list[Span]) -> Iterator[Cell]:
    """Tile the text: tokens whose spans overlap share a cell, and gaps get cells of their own."""
    lost = {at for start, end in dropped for at in range(start, end)}
    # This runs for every token at every keystroke, hence the local names and plain tuples.
    plain, split, unknown = CellKind.TEXT, CellKind.SPLIT, CellKind.UNKNOWN
    found: list[tuple[int, int, int, int, CellKind]] = []
    position = 0
    for index, (_, _, start, end, kind) in enumerate(tokens):
        look = _SINGLE[kind]
        if start < position:
            begun, _, first, _, before = found.pop()
            position = end if end > position else position
            look = unknown if before is unknown or look is unknown else split
            found.append((begun, position, first, index + 1, look))
            continue
        if position < start:
            found += _gap(position, start, index, lost)
        if start == end and look is plain:
            look = CellKind.INSERTED
        found.append((start, end, index, index + 1, look))
        position = end
    if position < len(text):
        found += _gap(position, len(text), len(tokens), lost)
    if lost:
        found = [
            c if lost.isdisjoint(range(c[0], c[1])) else (*c[:4], CellKind.LOST) for c in found
        ]
    return named(Cell, found)


def _gap(start: int, end: int, index: int, lost: set[int]) -> list[Cell]:
    """Characters in no token, cut where lost ones meet others."""
    edges = [at for at in range(start + 1, end) if (at in lost) != (at - 1 in lost)] if lost else []
    return [Cell(a, b, index, index, CellKind.SKIPPED) for a, b in pairwise([start, *edges, end])]
