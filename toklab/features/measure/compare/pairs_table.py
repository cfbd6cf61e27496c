"""The differences between each pair of tokenizers, as a table."""

from collections.abc import Iterable, Sequence
from itertools import combinations

from toklab.display.languages import language_labels
from toklab.display.tables import LOSSY, Cell, Column, Table, Value
from toklab.display.text import short_names
from toklab.features.measure.compare.result import FEW_DOCUMENTS, Comparison, Difference
from toklab.features.measure.compare.verdict import listed
from toklab.metrics.columns import LOSS_LIMIT

_SMALLEST_SHOWN = 0.001
_COLUMNS = (
    Column("Group", key="group"),
    Column("A", key="a"),
    Column("B", key="b"),
    Column("A / B", ".3f", "ratio", "The tokens of A over those of B, with a paired 95% interval."),
    Column("p", ".3f", "p_value", "The chance of so large a difference if there were none."),
    Column("Holm p", ".3f", "p_holm", "The same, corrected for the number of tests."),
)
_METHOD = (
    "Paired bootstrap of documents. Holm's correction takes the pairs on the whole corpus as one "
    "family of tests, and the pairs of all groups as another."
)
_LOSS_NOTE = f"{LOSSY} One of the two loses over {LOSS_LIMIT:.0%} of the text, which flatters it."


def pairs_table(result: Comparison, groups: Sequence[str | None] = (None,)) -> Table:
    """None among `groups` is the whole corpus."""
    names = short_names(result.tokenizers)
    labels = group_cells(result)
    differences = [
        result.difference(a, b, group) for group in groups for a, b in combinations(names, 2)
    ]
    rows: list[list[Cell | Value]] = [
        [
            labels[found.group],
            names[found.a],
            names[found.b],
            _ratio(found),
            _p(found.p_value),
            _p(found.p_holm),
        ]
        for found in differences
    ]
    notes = [_METHOD, _LOSS_NOTE] if any(found.lossy for found in differences) else [_METHOD]
    notes += few_documents_notes(result, differences)
    return Table("Pairwise differences in tokens", _COLUMNS, rows, notes, keys=3)


def few_documents_notes(result: Comparison, differences: Iterable[Difference]) -> list[str]:
    """A caution, if the interval of any of these differences rests on few documents."""
    labels = language_labels(result.groups)
    thin = [found for found in differences if found.few_documents and found.low is not None]
    if not thin:
        return []
    groups = dict.fromkeys(found.group for found in thin)
    places = ["the whole corpus" if group is None else labels[group] for group in groups]
    return [
        f"There are fewer than {FEW_DOCUMENTS} documents in {listed(places)}. So few can miss "
        "those on which two tokenizers differ, and the interval is then too narrow."
    ]


def group_cells(result: Comparison) -> dict[str | None, Cell]:
    """Each group under its language's name, with None for the whole corpus. CSV keeps the code."""
    labels = language_labels(result.groups)
    return {None: Cell("Whole corpus"), **{g: Cell(g, text=label) for g, label in labels.items()}}


def _ratio(found: Difference) -> Cell:
    interval = None if found.low is None or found.high is None else (found.low, found.high)
    return Cell(found.ratio, interval, "lossy" if found.lossy else "")


def _p(value: float | None) -> Cell:
    tiny = value is not None and value < _SMALLEST_SHOWN
    return Cell(value, text=f"<{_SMALLEST_SHOWN}" if tiny else None)
