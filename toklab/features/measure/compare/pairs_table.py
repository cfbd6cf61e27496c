"""The differences between each pair of tokenizers, as a table."""

from collections.abc import Collection, Iterable, Sequence
from itertools import combinations

from toklab.counting.intervals.ratios import FEWEST_DOCUMENTS
from toklab.display.tables import CAUTION, LOSSY, Cell, Column, Table, Value
from toklab.display.text import listed, short_names
from toklab.features.measure.compare.result import Comparison, Difference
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
    "Paired t tests over documents. Holm's correction takes the pairs on the whole corpus as one "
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
    """A note, if any of these differences rests on too few documents for an interval."""
    groups = dict.fromkeys(each.group for each in differences if each.ratio and each.low is None)
    places = ["the whole corpus" if group is None else result.labels[group] for group in groups]
    if not places:
        return []
    return [
        f"A difference needs {FEWEST_DOCUMENTS} documents for an interval, so there is none for "
        f"{listed(places)}."
    ]


def group_cells(result: Comparison, metrics: Collection[str] = ()) -> dict[str | None, Cell]:
    """Each group under its language's name, with None for the whole corpus. CSV keeps the code.

    A group is marked if its words are cut so finely that any of `metrics` misleads.
    """
    marked = finely_cut(result, metrics)
    cells: dict[str | None, Cell] = {
        group: Cell(group, text=label + CAUTION * (group in marked))
        for group, label in result.labels.items()
    }
    return cells | {None: Cell("Whole corpus", text="Whole corpus" + CAUTION * bool(marked))}


def finely_cut(result: Comparison, metrics: Collection[str]) -> set[str]:
    notes = [note for note in result.notes if note.code == "fine-words"]
    return {group for note in notes if set(note.metrics) & set(metrics) for group in note.groups}


def _ratio(found: Difference) -> Cell:
    interval = None if found.low is None or found.high is None else (found.low, found.high)
    return Cell(found.ratio, interval, "lossy" if found.lossy else "")


def _p(value: float | None) -> Cell:
    tiny = value is not None and value < _SMALLEST_SHOWN
    return Cell(value, text=f"<{_SMALLEST_SHOWN}" if tiny else None)
