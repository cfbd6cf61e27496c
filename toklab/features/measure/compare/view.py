"""A comparison: the verdict, one chart and a few columns. The app and the report use the parts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from textwrap import wrap

from toklab.display import outline as drawn
from toklab.display import tables
from toklab.display.bars import bars
from toklab.display.markup import Markup, tag
from toklab.display.outline import (
    Answer,
    Blocks,
    BySurface,
    Code,
    Details,
    Facts,
    Failures,
    Note,
    Picture,
    Small,
)
from toklab.display.tables import Cell, Column, Table, Value
from toklab.display.text import counted, short_names
from toklab.features.measure.compare.pairs_table import pairs_table
from toklab.features.measure.compare.result import Comparison
from toklab.features.measure.compare.tables import (
    ColumnChoice,
    cautions,
    ends,
    metric_table,
    summary_table,
)
from toklab.features.measure.compare.verdict import verdict
from toklab.metrics.columns import METRICS, metric

MOST_PANELS = 12
_MOST_BARS = 60  # with the verdict and the summary, these fill a printed page
MOST_GROUPS = 440  # every translation of the bundled UDHR still fits
_SCREEN_LINES, _SCREEN_COLUMNS = 40, 100
_FIXED_LINES = 16  # headings, rules, blank lines and the last line of a report


def outline(result: Comparison, columns: ColumnChoice = None) -> Blocks:
    """`columns` are those of the first table, as for `Comparison.export`."""
    return [
        Failures(result.failures),
        answer(result),
        chart(result),
        summary(result, columns),
        Details("Every metric", lambda: summary_table(result, "all")),
        [
            Details(f"{metric(name).label} by group", partial(_by_group, result, name))
            for name in headline_metrics(result)
            if len(result.groups) > 1
        ],
        pairs(result),
        small_print(result),
    ]


def headline_metrics(result: Comparison) -> list[str]:
    parallel = any(row.premium for row in result.group_rows)
    return ["fertility", "premium"] if parallel else ["fertility"]


def corpus_line(result: Comparison) -> str:
    """The corpus and its size."""
    sizes = {"group": len(result.groups)} if len(result.groups) > 1 else {}
    for row in result.summary_rows[:1]:
        sizes |= {"document": row.documents, "word": row.words, "byte": row.bytes}
    size = ", ".join(counted(count, unit) for unit, count in sizes.items())
    return f"{result.signature.corpus.name}: {size}"


def meaning(name: str) -> str:
    declared = metric(name)
    better = f" {declared.better.capitalize()} is better." if declared.better else ""
    return declared.definition + better


def explained(result: Comparison, name: str) -> Markup:
    """What a metric means, and the cautions that go beside its figures."""
    notes = [Note(text, "warning") for text in cautions(result, [name])]
    return drawn.html([Small(meaning(name)), notes])


def answer(result: Comparison, sentences: Sequence[str] | None = None) -> Blocks:
    first, *others = (verdict(result) if sentences is None else sentences) or [""]
    return Answer(first, others, names=result.tokenizers) if first else None


def chart(result: Comparison, metric: str | None = None, whole: bool = False) -> Blocks:
    """Bars for each group; with too many groups for that, or with `whole`, for the whole corpus."""
    name = metric or "fertility"
    panels = max(min(MOST_PANELS, _MOST_BARS // len(result.tokenizers)), 2)
    by_group = name == "premium" or (not whole and 1 < len(result.groups) <= panels)

    def draw() -> Markup:
        if not by_group or name == "gini":
            return bars(metric_table(result, name, [None]))
        groups, left_out = ends(result, name, panels)
        table = metric_table(result, name, groups)
        return bars(replace(table, legend=[*left_out, *table.legend]))

    def figures() -> Table:
        groups, left_out = ends(result, name, _groups_on_a_screen(result))
        table = metric_table(result, name, groups)
        return replace(table.without_intervals(), notes=[*left_out, *table.legend])

    return Picture(draw, instead=figures if len(result.groups) > 1 else None)


def _groups_on_a_screen(result: Comparison) -> int:
    """How many groups fit in the terminal, beside the verdict and the summary."""
    prose = [*verdict(result), *summary_table(result).notes]
    taken = sum(len(wrap(text, _SCREEN_COLUMNS)) for text in prose) + len(result.tokenizers)
    return max(_SCREEN_LINES - _FIXED_LINES - taken, 4)


def summary(result: Comparison, columns: ColumnChoice = None) -> Blocks:
    table = replace(summary_table(result, columns), title=corpus_line(result))
    key = ["Bold is best."] * (len(table.rows) > 1)
    key += ["Small figures are 95% intervals."] * table.has_intervals
    return BySurface(
        html=replace(table, notes=[" ".join(key), *table.notes] if key else table.notes),
        terminal=table.without_intervals(),
    )


def heat(result: Comparison, name: str, groups: Sequence[str] | None = None) -> Blocks:
    """One metric for every group and tokenizer."""
    shown, left_out = ends(result, name, MOST_GROUPS, groups)
    table = metric_table(result, name, None if name == "gini" else shown)
    key = "The deeper the shade, the worse the figure; bold is a group's best."
    return BySurface(
        html=replace(table, notes=[key, *left_out, *table.notes]),
        terminal=replace(table, notes=[*left_out, *table.notes]),
    )


def _by_group(result: Comparison, name: str) -> Blocks:
    return [Small(meaning(name)), heat(result, name)]


def pairs(result: Comparison) -> Blocks:
    if len(result.tokenizers) < 2:
        return None
    return Details("Pairwise differences in tokens", lambda: pairs_table(result))


def different(result: Comparison, a: str, b: str) -> Blocks:
    """The documents on which two tokenizers differ most."""
    if a == b:
        return Small("Choose two different tokenizers.")
    table = different_table(result, a, b)
    if not table.rows:
        return Small(f"{a} and {b} need the same number of tokens for every document.")
    return table


def different_table(result: Comparison, a: str, b: str) -> Table:
    names = short_names(result.tokenizers)
    rows: list[list[Cell | Value]] = []
    for found in result.most_different(a, b):
        lossy = {row.tokenizer for row in result.rows(found.group) if row.lossy}
        counts = [Cell(found.tokens[n], mark="lossy" if n in lossy else "") for n in (a, b)]
        start = found.text[:200] + "…" * (found.characters > len(found.text[:200]))
        markup = tag("div", start, class_="tl-comparison-text", dir="auto")
        gap = abs(found.tokens[a] - found.tokens[b])
        group = Cell(found.group, text=result.labels[found.group])
        rows.append([group, found.place, *counts, gap, Cell(found.text, html=markup)])
    columns = [
        Column("Group", key="group"),
        Column("Place", key="place"),
        *(Column(names[name], ",", name, f"Tokens with {name}.") for name in (a, b)),
        Column("Difference", ",", "difference"),
        Column("Text", key="text"),
    ]
    table = Table(f"Documents on which {names[a]} and {names[b]} differ most", columns, rows)
    if table.has_lossy:
        return replace(table, notes=[f"{tables.LOSSY} Loses text in this group."])
    return table


def definitions(more: Sequence[tuple[str, str]] = ()) -> Blocks:
    """Every metric's meaning, and after them `more` terms."""
    terms = [*((declared.label, meaning(name)) for name, declared in METRICS.items()), *more]
    items = [tag("div", tag("dt", term), tag("dd", text)) for term, text in terms]
    return BySurface(html=tag("dl", items, class_="tl-comparison-terms"), terminal=Facts(terms))


def small_print(result: Comparison) -> Blocks:
    credit = result.signature.corpus.credit or ""
    return [
        Details("What the columns mean", definitions),
        Details("Signature and credit", [Code(str(result.signature)), Small(credit)]),
    ]
