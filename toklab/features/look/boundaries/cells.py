"""Cover a text exactly once with cells, whatever its tokens' spans overlap or leave out."""

from itertools import pairwise
from operator import itemgetter

from toklab.core.tokens import Kind, Token, named
from toklab.features.look.boundaries.result import Cell, CellKind
from toklab.tokenizer.engine import Alignment

PlainCell = tuple[int, int, int, int, CellKind]

_SKIPPED = CellKind.SKIPPED
_SINGLE = dict.fromkeys(Kind, CellKind.TEXT) | {
    Kind.SPECIAL: CellKind.SPECIAL,
    Kind.UNKNOWN: CellKind.UNKNOWN,
}


def cells(text: str, tokens: list[Token], aligned: Alignment) -> tuple[Cell, ...]:
    """Tile the text: tokens whose spans overlap share a cell, and gaps get cells of their own."""
    lost = {at for start, end in aligned.dropped for at in range(start, end)}
    # This runs for every token at every keystroke, hence the local names and plain tuples.
    plain, split, unknown = CellKind.TEXT, CellKind.SPLIT, CellKind.UNKNOWN
    looks = map(_SINGLE.__getitem__, map(itemgetter(4), tokens))
    found: list[PlainCell] = []
    position = index = 0
    for (start, end), look in zip(aligned.spans, looks, strict=True):
        if start < position:
            begun, _, first, _, before = found[-1]
            position = end if end > position else position
            look = unknown if before is unknown or look is unknown else split
            found[-1] = (begun, position, first, index + 1, look)
        else:
            if position < start:
                found += _gap(text, position, start, index, lost)
            if start == end and look is plain:
                look = CellKind.INSERTED
            found.append((start, end, index, index + 1, look))
            position = end
        index += 1  # noqa: SIM113 - quicker than `enumerate` around `zip`
    if position < len(text):
        found += _gap(text, position, len(text), len(tokens), lost)
    if lost:
        found = [
            c if lost.isdisjoint(range(c[0], c[1])) else (*c[:4], CellKind.LOST) for c in found
        ]
    return tuple(named(Cell, found))


def _gap(text: str, start: int, end: int, index: int, lost: set[int]) -> list[PlainCell]:
    """Characters in no token, cut where lost ones or white space meet others."""
    if end - start == 1:
        return [(start, end, index, index, _SKIPPED)]

    def nature(at: int) -> str:
        return "lost" if at in lost else "space" if text[at].isspace() else "removed"

    edges = [at for at in range(start + 1, end) if nature(at) != nature(at - 1)]
    return [(a, b, index, index, _SKIPPED) for a, b in pairwise([start, *edges, end])]
