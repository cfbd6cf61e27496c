"""A report's tables by name, as Markdown, LaTeX or CSV."""

from collections.abc import Callable

from toklab.core.errors import ToklabError, unknown_choice
from toklab.display import export
from toklab.display.tables import Table
from toklab.features.measure.align.tables import summary_table
from toklab.features.measure.compare import tables as compared
from toklab.features.measure.compare import view as comparison
from toklab.features.measure.overlap import view as overlap
from toklab.features.report import tables as own
from toklab.features.report.result import Report
from toklab.metrics.columns import METRICS

TABLE_NAMES = (
    "summary",
    "by_group",
    "cheapest",
    "pairs",
    "fertility",
    "premium",
    "costs",
    "overlap",
    "alignment",
    "findings",
)


def table_names(result: Report) -> list[str]:
    """The tables that this report has."""
    present = {
        "pairs": len(result.comparison.tokenizers) > 1,
        "costs": result.cost_rows,
        "overlap": result.overlap,
        "alignment": result.alignment,
        "findings": result.audit,
    }
    names = ["summary", "by_group", "cheapest", *comparison.headline_metrics(result.comparison)]
    return names + [name for name, part in present.items() if part]


def export_table(
    result: Report, format: str, table: str, columns: compared.ColumnChoice = None
) -> str:
    makers: dict[str, Callable[[Report], Table]] = {
        "cheapest": own.cheapest_table,
        "costs": lambda found: own.costs_table(found, raw=format == "csv"),
        "overlap": _overlap_table,
        "alignment": _alignment_table,
        "findings": own.findings_table,
    }
    if table in ("summary", "by_group", "pairs", *METRICS):
        return compared.export_table(result.comparison, format, table, columns)
    if columns is not None:
        raise ToklabError(f"The columns of {table} are fixed. Choose those of summary or by_group.")
    if table not in makers:
        raise unknown_choice("table", table, ["summary", "by_group", "pairs", *makers, *METRICS])
    if table not in table_names(result):
        needs = {"costs": "a price or a window", "overlap": "two tokenizers"}
        raise ToklabError(
            f"This report has no {table} table, which needs {needs.get(table, 'the tokenizers')}."
        )
    return export.export(makers[table](result), format)


def _overlap_table(result: Report) -> Table:
    return overlap.pairs_table(result.overlap) if result.overlap else Table("", [], [])


def _alignment_table(result: Report) -> Table:
    return summary_table(result.alignment) if result.alignment else Table("", [], [])
