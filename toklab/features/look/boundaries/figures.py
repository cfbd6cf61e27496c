"""Token boundaries as a figure for a paper."""

from functools import partial

from toklab.display.figures import Drawing
from toklab.display.figures.labels import fitted
from toklab.display.figures.tokens import Piece, TokenRow, token_figure
from toklab.display.text import counted, direction, short_names
from toklab.features.look.boundaries.result import Boundaries, CellKind
from toklab.features.look.boundaries.runs import inside_clusters, runs

_MOST_CHARACTERS = 600  # more than a figure has room for


def drawings(result: Boundaries) -> dict[str, Drawing]:
    text = result.text
    inside = inside_clusters(text, 0, _MOST_CHARACTERS)
    names = fitted(list(short_names([row.tokenizer for row in result.rows]).values()))
    rows = []
    for name, row in zip(names, result.rows, strict=True):
        cells = (cell for cell in row.cells if cell.start < _MOST_CHARACTERS)
        pieces = [
            Piece(text[start:end] or "∅", last - first, kind in (CellKind.LOST, CellKind.UNKNOWN))
            for start, end, first, last, kind in runs(text, row, cells, inside)
        ]
        rows.append(TokenRow(f"{name}: {counted(len(row.tokens), 'token')}", pieces))
    draw = partial(token_figure, rows, right_to_left=direction(text) == "rtl")
    return {"boundaries": Drawing(draw)}
