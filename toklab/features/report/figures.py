"""A report's figures for a paper are those of its parts."""

from toklab.display.figures import Drawing
from toklab.features.look.boundaries import figures as boundaries
from toklab.features.measure.align import figures as alignment
from toklab.features.measure.compare import figures as comparison
from toklab.features.measure.overlap import figures as overlap
from toklab.features.report.result import Report


def drawings(result: Report) -> dict[str, Drawing]:
    found = comparison.drawings(result.comparison)
    if result.overlap:
        found |= overlap.drawings(result.overlap)
    for number, example in enumerate(result.examples, 1):
        name = "boundaries" if number == 1 else f"boundaries_{number}"
        if example.boundaries is not None:
            found[name] = boundaries.drawings(example.boundaries)["boundaries"]
    if result.alignment:
        found |= alignment.drawings(result.alignment)
    return found
