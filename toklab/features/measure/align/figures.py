"""An alignment's figures for a paper: each measure by language or script."""

from functools import partial

from toklab.display.figures import Drawing
from toklab.display.figures.dots import dot_plot
from toklab.display.figures.labels import with_room
from toklab.features.measure.align.result import AlignmentScores
from toklab.features.measure.align.tables import group_table, measure_column, subjects


def drawings(result: AlignmentScores) -> dict[str, Drawing]:
    found = {}
    for subject in subjects(result):
        for measure in subject.measures:
            table, cut = with_room(group_table(result, subject, measure_column(measure)))
            label = f"{measure.label}\n{cut}" if cut else measure.label
            if any(cell.value is not None for row in table.cells() for cell in row[1:]):
                usual = measure is subject.measures[0]
                found[measure.name] = Drawing(partial(dot_plot, table, label), usual)
    return found
