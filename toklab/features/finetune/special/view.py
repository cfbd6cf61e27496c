"""Special tokens as one table, with a column for each tokenizer."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from toklab.display import components, tables
from toklab.display import outline as o
from toklab.display.chips import chip
from toklab.display.markup import Content, Markup, join, tag
from toklab.display.tables import Cell, Column, Table
from toklab.display.text import (
    counted,
    short_names,
    visible_text,
)
from toklab.features.finetune.special.result import Piece, SpecialSet, SpecialTokens, TokenRange
from toklab.tokenizer.settings import STANDARD_ROLES

_ROLE_NAMES = {"bos": "BOS", "eos": "EOS", "unk": "Unknown", "sep": "SEP", "cls": "CLS"}
_ALWAYS = STANDARD_ROLES[:4]
_OPEN_ENTRIES = 6
_MOST_ENTRIES = 300
_MOST_PIECES = 40
_OTHERS = "Other special tokens"


def outline(result: SpecialTokens) -> Iterator[o.Blocks]:
    yield o.Failures(result.failures)
    if result.tokenizers:
        drawn = table(result)
        yield o.BySurface(
            html=tag("div", tables.html(drawn, titled=False), class_="tl-specials"),
            terminal=replace(drawn, notes=["A token's id follows it in brackets."]),
        )


def table(result: SpecialTokens) -> Table:
    columns = result.tokenizers
    present = dict.fromkeys(role for column in columns for role in column.roles)
    roles = [role for role in STANDARD_ROLES if role in _ALWAYS or role in present]
    roles += [role for role in present if role not in STANDARD_ROLES]
    rows: list[list[Cell | tables.Value]] = [
        [_role_name(role), *(_role(column, role) for column in columns)] for role in roles
    ]
    rows += [
        [_OTHERS, *(_entries(column.others) for column in columns)],
        ["In all", *(f"{column.count:,}" for column in columns)],
        ["Around one text", *(_pieces(column.single) for column in columns)],
        ["Around a pair", *(_pieces(column.pair) for column in columns)],
    ]
    for markers in zip(*(column.markers for column in columns), strict=True):
        text = markers[0].marker
        rows.append([_heading(text, "parsed"), *(_counted(each.parsed) for each in markers)])
        rows.append([_heading(text, "as text"), *(_counted(each.as_text) for each in markers)])
    short = short_names([column.name for column in columns])
    heads = [Column(short[column.name], key=column.name) for column in columns]
    return Table("Special tokens", [Column(""), *heads], rows)


def _role_name(role: str) -> str:
    name = role.removesuffix("_token")
    return _ROLE_NAMES.get(name) or name.replace("_", " ").capitalize()


def _heading(marker: str, how: str) -> Cell:
    shown = visible_text(marker[:60])
    return Cell(f"{shown} {how}", html=join([tag("code", shown), how], " "))


def _role(column: SpecialSet, role: str) -> Cell:
    return _pieces([column.roles[role]]) if role in column.roles else Cell(None)


def _chip(text: str, token_id: int | None, kind: str = "special", colour: int = 0) -> Markup:
    number = None if token_id is None else tag("small", token_id)
    return tag("span", chip(text, kind=kind, colour=colour), number)


def _chip_row(*content: Content) -> Markup:
    return tag("div", content, class_="tl-specials-chips")


def _named(text: str, token_id: int | None) -> str:
    return visible_text(text) + ("" if token_id is None else f"[{token_id}]")


def _pieces(pieces: Sequence[Piece]) -> Cell:
    shown, more = pieces[:_MOST_PIECES], " …" * (len(pieces) > _MOST_PIECES)
    chips = join(
        _chip(piece.text, piece.id, piece.kind, piece.text == "B" if piece.id is None else number)
        for number, piece in enumerate(shown)
    )
    return Cell(
        " ".join(_named(piece.text, piece.id) for piece in shown) + more,
        html=_chip_row(chips, more),
    )


def _counted(pieces: Sequence[Piece]) -> Cell:
    cell = _pieces(pieces)
    count = counted(len(pieces), "token")
    markup = join([cell.html, tag("small", count, class_="tl-muted")])
    return Cell(f"{count}: {cell.value}", html=markup)


def _entry_text(entry: TokenRange) -> str:
    first = _named(entry.text, entry.id)
    if entry.count == 1:
        return first
    return f"{first} … {_named(entry.last_text, entry.last_id)} ({entry.count:,})"


def _entry_html(entry: TokenRange) -> Markup:
    first = _chip(entry.text, entry.id)
    if entry.count == 1:
        return first
    last = _chip(entry.last_text, entry.last_id)
    return _chip_row(first, " … ", last, tag("small", f"{entry.count:,} tokens"))


def _entries(entries: Sequence[TokenRange]) -> Cell:
    if not entries:
        return Cell(None)
    ranges_first = sorted(entries, key=lambda entry: entry.count == 1)
    first, rest = ranges_first[:_OPEN_ENTRIES], ranges_first[_OPEN_ENTRIES:]
    text = ", ".join(map(_entry_text, first))
    markup = _chip_row(map(_entry_html, first))
    if rest:
        more = f"{sum(entry.count for entry in rest):,} more"
        ellipsis = "…" if len(rest) > _MOST_ENTRIES else None
        chips = _chip_row(map(_entry_html, rest[:_MOST_ENTRIES]), ellipsis)
        text += f" and {more}"
        markup += components.details(more, chips)
    return Cell(text, html=markup)
