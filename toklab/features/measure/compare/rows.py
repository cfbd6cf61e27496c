"""The row of a comparison, whose fields follow from the declared metrics."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, make_dataclass
from typing import TYPE_CHECKING, Any

from toklab.metrics.columns import METRICS


@dataclass(frozen=True)
class _Sizes:
    tokenizer: str
    group: str | None
    documents: int
    bytes: int
    characters: int
    words: int
    tokens: int


def _metric_fields() -> Iterator[tuple[str, Any, Any]]:
    """Each defaults to None, so that a result stored before a metric was added still opens."""
    sizes = {each.name for each in fields(_Sizes)}
    for name, metric in METRICS.items():
        if name in sizes:
            continue
        yield name, (int | None) if metric.is_total else (float | None), field(default=None)
        if metric.interval:
            yield f"{name}_low", float | None, field(default=None)
            yield f"{name}_high", float | None, field(default=None)
        if name == "lost_share":
            yield "lossy", bool, field(default=False)


if TYPE_CHECKING:

    class _Figures(_Sizes):
        def __init__(self, **columns: Any) -> None: ...
        def __getattr__(self, column: str) -> Any: ...

else:
    _Figures = make_dataclass("_Figures", _metric_fields(), bases=(_Sizes,), frozen=True)


@dataclass(frozen=True, init=False)
class MetricRow(_Figures):
    """One tokenizer on one group, or on the whole corpus if `group` is None.

    It has an attribute for each metric, with `NAME_low` and `NAME_high` for an interval.
    `premium` is defined for the groups of a parallel corpus and `gini` for the whole of one.
    `lossy` marks a row whose `lost_share` is over 1%.
    """
