"""A leaderboard's tables and its answer, which HTML and the terminal share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, replace

from toklab.core.errors import ToklabError
from toklab.display import export
from toklab.display.tables import LOSSY, Cell, Column, Table, formatted
from toklab.display.text import listed
from toklab.features.measure.leaderboard.result import Leaderboard, Standing
from toklab.metrics.columns import LOSS_LIMIT

_LOSS_NOTE = f"{LOSSY} Loses over {LOSS_LIMIT:.0%} of the text, so it is not ranked."
_FAITHFUL = 0.9  # the share of the articles that come back exactly
_COLUMNS = {
    column.key: column
    for column in (
        Column("Language", key="language"),
        Column("Tokenizer", key="tokenizer"),
        Column("Rank", "d", "rank", "By tokens, among the tokenizers that keep the text."),
        Column("Tokens", ",", "tokens", "For the 30 articles of the Declaration."),
        Column("Premium", ".2f", "premium", "Times the same tokenizer's tokens for English."),
        Column("Lost", ".1%", "lost_share", "The share of characters that it has no token for."),
        Column("Exact", ".0%", "round_trip", "The share of articles that decode to their text."),
        Column("Vocabulary", ",", "vocabulary", "Its highest id + 1: a model's rows."),
    )
}
_FIGURES = ("tokens", "premium", "lost_share", "round_trip")


def by_language(result: Leaderboard) -> dict[str, list[Standing]]:
    rows: dict[str, list[Standing]] = {language: [] for language in result.languages}
    for row in result.rows:
        rows[row.language].append(row)
    return rows


def language_table(rows: Sequence[Standing]) -> Table:
    """Every tokenizer on one language."""
    return _table(rows[0].language, rows, ["tokenizer", "rank", *_FIGURES, "vocabulary"])


def tokenizer_rows(result: Leaderboard, tokenizer: str) -> list[Standing]:
    """One tokenizer's languages from the cheapest to the dearest, and then those that it loses."""
    rows = [row for row in result.rows if row.tokenizer == tokenizer]
    return sorted(rows, key=lambda row: (row.lossy, row.lost_share if row.lossy else row.tokens))


def tokenizer_table(result: Leaderboard, rows: Sequence[Standing], *, ranked: bool) -> Table:
    """One tokenizer on every language."""
    keys = ["language", "rank", *_FIGURES] if ranked else ["language", *_FIGURES]
    table = _table(rows[0].tokenizer, rows, keys)
    return _with_scope(result, table) if ranked else table


def cheapest_table(result: Leaderboard, rows: Sequence[Standing]) -> Table:
    """The first row of each language."""
    title = f"The cheapest{_of_those_loaded(result)} for each language"
    return _table(title, rows, ["language", "tokenizer", *_FIGURES])


def _of_those_loaded(result: Leaderboard) -> str:
    """A rank says nothing of the tokenizers that failed to load, or are still to be counted."""
    if result.pending:
        return f" of the {len(result.tokenizers):,} counted so far"
    return f" of the {len(result.tokenizers):,} that loaded" if result.failures else ""


def _with_scope(result: Leaderboard, table: Table) -> Table:
    scope = _of_those_loaded(result)
    return replace(table, notes=[f"Ranks are{scope}.", *table.notes]) if scope else table


def language_answer(result: Leaderboard, rows: Sequence[Standing]) -> list[str]:
    language, scope = rows[0].language, _of_those_loaded(result)
    ranked = [row for row in rows if not row.lossy]
    if not ranked:
        return [f"None{scope or ' of these tokenizers'} keeps the text of {language}."]
    first, last = ranked[0], ranked[-1]
    winners = [row.tokenizer for row in ranked if row.rank == 1]
    verb = "is" if len(winners) == 1 else "are"
    answer = f"For {language}, {listed(winners, 4)} {verb} cheapest{scope}: {first.tokens:,} tokens"
    if first.premium and language != "English":
        answer += f", {first.premium:.2f} times as many as for English"
    sentences = [answer + "."]
    if last.tokens > first.tokens:
        sentences.append(f"{last.tokenizer} needs {last.tokens / first.tokens:.2f} times that.")
    faithful = next((row for row in ranked if row.round_trip >= _FAITHFUL), None)
    if faithful and faithful.rank != 1:
        sentences.append(
            f"{first.tokenizer} changes the text (case, accents or spacing) in "
            f"{formatted(1 - first.round_trip, '.0%')} of the articles; the cheapest that rarely "
            f"does is {faithful.tokenizer}."
        )
    return sentences


def overall_answer(result: Leaderboard) -> list[str]:
    """Who is cheapest for the most languages."""
    wins = Counter(row.tokenizer for row in result.rows if row.rank == 1).most_common(4)
    scope = _of_those_loaded(result)
    if not wins:
        return [f"None{scope or ' of these tokenizers'} keeps the text of any of these languages."]
    (winner, count), *others = wins
    total = len(result.languages)
    sentences = [f"{winner} is cheapest{scope} for {count:,} of {total:,} translations."]
    if others:
        sentences.append(f"Next: {listed([f'{name} for {count:,}' for name, count in others])}.")
    return sentences


def tokenizer_answer(rows: Sequence[Standing]) -> list[str]:
    kept = [row for row in rows if not row.lossy and row.premium]
    answer = f"{rows[0].tokenizer} keeps the text of {len(kept):,} of {len(rows):,} translations."
    if not kept:
        return [answer]
    middle, dearest = kept[len(kept) // 2], kept[-1]
    return [
        answer,
        f"Among those, its median premium is {middle.premium:.2f}, and its highest is "
        f"{dearest.premium:.2f}, for {dearest.language}.",
    ]


def export_table(result: Leaderboard, format: str) -> str:
    if not result.rows:
        raise ToklabError("No tokenizer has been counted, so there is no ranking to export.")
    if format != "csv":
        table = _table("Leaderboard", result.rows, list(_COLUMNS))
        return export.export(_with_scope(result, table), format)
    header = [field.name for field in fields(Standing)]
    rows = [list(vars(row).values()) for row in result.rows]
    if scope := _of_those_loaded(result).strip():
        header, rows = [*header, "rank_scope"], [[*row, scope] for row in rows]
    return export.csv_text(header, rows)


def _table(title: str, rows: Sequence[Standing], keys: Sequence[str]) -> Table:
    cells = [[_cell(row, key, is_name=key == keys[0]) for key in keys] for row in rows]
    notes = [_LOSS_NOTE] if any(row.lossy for row in rows) else []
    return Table(title, [_COLUMNS[key] for key in keys], cells, notes)


def _cell(row: Standing, key: str, *, is_name: bool) -> Cell:
    flattered = is_name or key in ("tokens", "premium")
    return Cell(getattr(row, key), mark="lossy" if row.lossy and flattered else "")
