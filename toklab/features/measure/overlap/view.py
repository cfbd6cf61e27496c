"""Vocabulary overlap. The app and the widgets use the parts."""

from collections import Counter

from toklab.display import tables
from toklab.display.markup import Markup
from toklab.display.outline import Answer, Blocks, Details, Failures, Picture, Section, Small, Top
from toklab.display.tables import Cell, Column, Table, formatted
from toklab.display.text import counted, listed, one_line, short_names
from toklab.features.measure.overlap import charts
from toklab.features.measure.overlap.result import Overlap

RULE = (
    "Tokens match when they stand for the same bytes in running text, however each vocabulary "
    "spells them. Special tokens and markers are left out."
)
UPSET_LEAD = "An UpSet plot: a bar counts the distinct tokens that only the marked tokenizers have."

_TERMINAL_PAIRS = 6
_LENGTH_BANDS = {"1": 1, "2": 2, "3": 3, "4–5": 5, "6–7": 7, "8–11": 11, "12–15": 15}
_NOTABLE_UNKNOWN = 0.01


def outline(result: Overlap) -> Blocks:
    pairs = pairs_table(result)
    return [
        Failures(result.failures),
        _answer(result),
        [
            Section(pairs.title, Top(pairs, _TERMINAL_PAIRS), lead=RULE),
            Picture(lambda: Section("Who has what", charts.upset(result), lead=UPSET_LEAD)),
        ]
        if result.pair_rows
        else None,
        _make_up(result),
    ]


def _answer(result: Overlap) -> Answer:
    if not result.pair_rows:
        [only] = result.vocabulary_rows
        scripts = [f"{row.share:.0%} {row.script}" for row in result.script_rows[:3]]
        make_up = f": {listed(scripts)}" if scripts else ""
        text = f"{only.tokenizer} has {only.tokens:,} distinct tokens{make_up}."
        return Answer(text, names=result.tokenizers)
    closest = max(result.pair_rows, key=lambda pair: pair.jaccard or 0)
    shared = f"{counted(closest.shared, 'token')}, {formatted(closest.jaccard, '.0%')} of those"
    verb = "are the closest, and share" if result.pair_rows[1:] else "share"
    text = f"{closest.a} and {closest.b} {verb} {shared} that either has."
    size = len(result.tokenizers)
    in_all = sum(row.tokens for row in result.intersection_rows if len(row.tokenizers) == size)
    more = [f"All {size} share {counted(in_all, 'token')}."] if size > 2 else []
    return Answer(text, more, names=result.tokenizers)


def _make_up(result: Overlap) -> Blocks:
    scripts = scripts_table(result)
    lead = "A token goes by its first character that has a script."
    by_script = Picture(
        lambda: [charts.script_bars(result), Details("Every script, in figures", scripts)],
        instead=scripts,
    )
    by_length = Picture(lambda: charts.length_bars(result), instead=lambda: lengths_table(result))
    return [
        Section("Vocabularies", vocabularies_table(result)),
        Details(scripts.title, [Small(lead), by_script]),
        Details("Make-up by token length", by_length),
    ]


def pairs_html(result: Overlap) -> Markup:
    return tables.html(pairs_table(result), titled=False)


def vocabularies_table(result: Overlap) -> Table:
    columns = [
        Column("Tokenizer", key="tokenizer"),
        Column("Model", key="model"),
        Column("Distinct tokens", ",", "tokens", "Distinct byte strings, without special tokens."),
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


def scripts_table(result: Overlap) -> Table:
    named = charts.leading_scripts(result)
    counts: dict[str, Counter[str]] = {script: Counter() for script in named}
    for row in result.script_rows:
        counts[row.script][row.tokenizer] += row.tokens
    return _by_tokenizer(result, "Make-up by script", "Script", counts)


def lengths_table(result: Overlap) -> Table:
    counts: dict[str, Counter[str]] = {band: Counter() for band in [*_LENGTH_BANDS, "16+"]}
    for row in result.length_rows:
        band = next((band for band, most in _LENGTH_BANDS.items() if row.length <= most), "16+")
        counts[band][row.tokenizer] += row.tokens
    return _by_tokenizer(result, "Make-up by token length", "Bytes", counts)
