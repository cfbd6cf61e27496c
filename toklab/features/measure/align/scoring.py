"""Sum one tokenizer's scores on a subject into rows, with bootstrap intervals."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from toklab.counting.intervals.bootstrap import Bootstrap, effective_documents, interval
from toklab.counting.tally import fold
from toklab.features.measure.align.cuts import Cutter
from toklab.features.measure.align.result import Example, Row
from toklab.features.measure.align.subject import Group, Mismatch, Subject
from toklab.metrics.columns import LOSS_LIMIT
from toklab.metrics.declarations import divide, ratio

_EXAMPLES = 3


@dataclass(frozen=True)
class _Sums:
    items: int
    skipped: int
    counts: Counter[str]
    replicates: np.ndarray  # a row for each of the resampled counts


def score_subject(
    name: str,
    cutter: Cutter,
    subject: Subject,
    groups: Sequence[Group],
    bootstrap: Bootstrap,
    step: Callable[[], None],
) -> tuple[Row, list[Row], list[Example]]:
    """The tokenizer's summary row, its row for each group, and its worst examples.

    `step` is called after each item.
    """
    sums, rows, examples = [], [], []
    for group in groups:
        found, worst = _sum_group(cutter, subject, group, bootstrap, step)
        sums.append(found)
        rows.append(_row(name, subject, group.name, [found]))
        for bad in worst:
            pieces = bad.cuts.pieces(bad.start, bad.end)
            examples.append(
                Example(name, subject.name, group.name, bad.units, pieces, group.bundled)
            )
    return _row(name, subject, None, sums if subject.pooled else sums[:1]), rows, examples


def _resampled(subject: Subject) -> list[str]:
    measures = (*subject.measures, *subject.details)
    return sorted({name for each in measures for name in (*each.numerator, *each.denominator)})


def _sum_group(
    cutter: Cutter, subject: Subject, group: Group, bootstrap: Bootstrap, step: Callable[[], None]
) -> tuple[_Sums, list[Mismatch]]:
    names = _resampled(subject)
    by_item = np.zeros((len(group.items), len(names)), np.int64)
    counts: Counter[str] = Counter()
    worst: list[Mismatch] = []
    for index, score in enumerate(subject.score(cutter, group.items)):
        by_item[index] = [score.counts.get(name, 0) for name in names]
        counts.update(score.counts)
        counts["lost"] += score.cuts.lost
        counts["characters"] += len("".join(score.cuts.text.split()))
        mismatch = score.worst
        if mismatch and all(mismatch.units != other.units for other in worst):
            worst = heapq.nlargest(_EXAMPLES, [*worst, mismatch], key=lambda bad: bad.errors)
        step()
    replicates = bootstrap.replicates(group.name, fold(by_item))
    return _Sums(len(group.items), group.skipped, counts, replicates), worst


def _row(name: str, subject: Subject, group: str | None, parts: Sequence[_Sums]) -> Row:
    counts: Counter[str] = Counter()
    for part in parts:
        counts.update(part.counts)
    summed = np.sum([part.replicates for part in parts], axis=0)
    replicates = dict(zip(_resampled(subject), summed, strict=True))
    has_interval = sum(part.items for part in parts) > 1

    row: Row = {"tokenizer": name, "subject": subject.name, "group": group}
    if subject.describe:
        row |= subject.describe(counts)
    for measure in (*subject.measures, *subject.details):
        above, below = measure.numerator, measure.denominator
        row[measure.name] = ratio(_total(counts, above), _total(counts, below))
        sizes = _total(replicates, below)
        resampled = divide(_total(replicates, above), sizes)
        low, high = (
            interval(resampled, effective_documents(sizes)) if has_interval else (None, None)
        )
        row |= {f"{measure.name}_low": low, f"{measure.name}_high": high}
    row |= {total: int(counts[total]) for total in subject.totals}
    lost_share = ratio(counts["lost"], counts["characters"])
    return row | {
        "skipped": sum(part.skipped for part in parts),
        "lost_share": lost_share,
        "lossy": (lost_share or 0) > LOSS_LIMIT,
    }


def _total(counts: Mapping[str, Any], names: Iterable[str]) -> Any:
    return sum(counts[name] for name in names)
