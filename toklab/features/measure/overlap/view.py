"""Vocabulary overlap as HTML, in parts that the app and the report arrange too, and as text."""

from collections import Counter

from rich.console import RenderableType
from rich.text import Text

from toklab.display import components, console, tables
from toklab.display.markup import Markup, join
from toklab.display.tables import Cell, Column, Table
from toklab.display.text import (
    one_line,
    short_names,
)
from toklab.features.measure.overlap import charts
from toklab.features.measure.overlap.result import Overlap

RULE = (
    "Tokens match when they stand for the same bytes in running text, however each vocabulary "
    "spells them. Special tokens and markers are left out."
)
UPSET_LEAD = "An UpSet plot: a bar counts the tokens that the marked tokenizers alone have."

_TERMINAL_SCRIPTS = 10
_LENGTH_BANDS = {"1": 1, "2": 2, "3": 3, "4–5": 5, "6–7": 7, "8–11": 11, "12–15": 15}
_NOTABLE_UNKNOWN = 0.01


def html(result: Overlap) -> Markup:
    parts = [components.failure_notes(result.failures)]
    if result.pair_rows:
        parts += [
            components.section("Shared tokens", pairs_html(result), lead=RULE),
            components.section("Who has what", charts.upset(result), lead=UPSET_LEAD),
        ]
    return join([*parts, make_up_html(result)])


def pairs_html(result: Overlap) -> Markup:
    return tables.html(pairs_table(result), titled=False)


def make_up_html(result: Overlap) -> Markup:
    figures = tables.html(scripts_table(result), titled=False)
    by_script = components.section(
        "Make-up by script",
        [charts.script_bars(result), components.details("Every script, in figures", figures)],
        lead="A token goes by its first character that has a script.",
    )
    sizes = tables.html(vocabularies_table(result), titled=False)
    by_length = components.section("Size and token length", [sizes, charts.length_bars(result)])
    return by_script + by_length


def terminal(result: Overlap) -> RenderableType:

    shown = [vocabularies_table(result), *([pairs_table(result)] if result.pair_rows else [])]
    shown += [scripts_table(result, _TERMINAL_SCRIPTS), lengths_table(result)]
    return console.paragraphs([*map(tables.terminal, shown), Text(RULE, "dim")])


def vocabularies_table(result: Overlap) -> Table:
    columns = [
        Column("Tokenizer", key="tokenizer"),
        Column("Model", key="model"),
        Column("Tokens", ",", "tokens", "Distinct byte strings, without special tokens."),
        Column("In no other", ",", "unique", "Tokens that none of the other vocabularies has."),
        Column("Mean bytes", ".1f", "mean_length", "The mean length of a token."),
    ]
    size: Counter[str] = Counter()
    for share in result.length_rows:
        size[share.tokenizer] += share.length * share.tokens
    short = short_names(result.tokenizers)
    rows = [
        [
            Cell(v.tokenizer, text=one_line(short[v.tokenizer])),
            v.model,
            v.tokens,
            v.unique,
            size[v.tokenizer] / v.tokens if v.tokens else None,
        ]
        for v in result.vocabulary_rows
    ]
    return Table("Vocabularies", columns, rows)


def pairs_table(result: Overlap) -> Table:
    columns = [
        Column("A", key="a"),
        Column("B", key="b"),
        Column("Shared", ",", "shared", "Tokens that both have."),
        Column("Jaccard", ".1%", "jaccard", "Shared tokens, of those that either has."),
        Column("A in B", ".1%", "a_in_b", "The share of A's tokens that B has too."),
        Column("B in A", ".1%", "b_in_a", "The share of B's tokens that A has too."),
        Column("Only A", ",", "only_a", "Tokens of A that B lacks."),
        Column("Only B", ",", "only_b", "Tokens of B that A lacks."),
        Column("Same id", ",", "same_id", "Shared tokens with the same id in both."),
    ]
    if result.corpus is not None:
        columns += [
            Column(f"{one} in {other} by use", ".1%", f"weighted_{one}_in_{other}".lower())
            for one, other in ("AB", "BA")
        ]
    short = short_names(result.tokenizers)
    rows = [
        [Cell(name, text=one_line(short[name])) for name in (pair.a, pair.b)]
        + [getattr(pair, column.key) for column in columns[2:]]
        for pair in result.pair_rows
    ]
    return Table("Shared tokens", columns, rows, _use_notes(result), keys=2)


def _use_notes(result: Overlap) -> list[str]:
    if result.corpus is None:
        return []
    notes = [f"By use, each token counts as often as its tokenizer uses it on {result.corpus}."]
    for row in result.vocabulary_rows:
        share = (row.corpus_unknown or 0) / (row.corpus_tokens or 1)
        if share > _NOTABLE_UNKNOWN:
            notes.append(
                f"{share:.1%} of the tokens of {row.tokenizer} there are unknown and left out, so "
                "its figures by use cover only the text that it can encode."
            )
    return notes + [result.credit] * bool(result.credit)


def _by_tokenizer(result: Overlap, title: str, head: str, shares: dict[str, Counter[str]]) -> Table:
    short = short_names(result.tokenizers)
    sizes = {row.tokenizer: row.tokens or 1 for row in result.vocabulary_rows}
    return Table(
        title,
        [Column(head), *(Column(short[name], ".1%", name) for name in sizes)],
        [
            [label, *(counts[name] / size for name, size in sizes.items())]
            for label, counts in shares.items()
        ],
    )


def scripts_table(result: Overlap, most: int | None = None) -> Table:
    named = charts.leading_scripts(result)[:most]
    counts: dict[str, Counter[str]] = {script: Counter() for script in named}
    for row in result.script_rows:
        label = row.script if row.script in named else charts.REST
        counts.setdefault(label, Counter())[row.tokenizer] += row.tokens
    return _by_tokenizer(result, "Make-up by script", "Script", counts)


def lengths_table(result: Overlap) -> Table:
    counts: dict[str, Counter[str]] = {band: Counter() for band in [*_LENGTH_BANDS, "16+"]}
    for row in result.length_rows:
        band = next((band for band, most in _LENGTH_BANDS.items() if row.length <= most), "16+")
        counts[band][row.tokenizer] += row.tokens
    return _by_tokenizer(result, "Make-up by token length", "Bytes", counts)
