"""Decoded ids: for each sequence its text, its tokens with their ids, and what is amiss."""

from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from rich.text import Text

from toklab.display import chips
from toklab.display.markup import Markup, tag
from toklab.display.outline import Blocks, BySurface, Card, Details, Note, Picture, Small, Top
from toklab.display.tables import Column, Table, Value
from toklab.display.text import counted, inert, visible_text
from toklab.features.look.decode.result import DecodedSequence, DecodedToken, Decoding

_FIRST_SEQUENCES, _FIRST_TOKENS = 4, 25  # the rest is folded, or left for --all
_MOST_SEQUENCES = 32
_MOST_TOKENS = 4000  # in all sequences together
_FOLDED_FROM = 4  # so many of one id in a row, such as padding, are shown once
_MARKS = {"ignored": "ignored", "invalid": "no such id", "omitted": "not printed"}


class _Shown(NamedTuple):
    position: int
    token: DecodedToken
    times: int

    @property
    def id_text(self) -> str:
        number = "…" if self.token.id is None else str(self.token.id)
        return number if self.times == 1 else f"{number} × {self.times:,}"


def outline(result: Decoding) -> Blocks:
    cards = [_card(result.tokenizer, *each) for each in _sequences(result)]
    return [
        cards[:_FIRST_SEQUENCES],
        Details("The other sequences", rest) if (rest := cards[_FIRST_SEQUENCES:]) else None,
        [Note(note, "plain") for note in _notes(result)],
    ]


def _card(name: str, title: str, sequence: DecodedSequence, shown: list[_Shown], cut: str) -> Card:
    text = BySurface(
        html=lambda: tag(
            "div", chips.visible(sequence.text, breaks=True), class_="tl-text", dir="auto"
        ),
        terminal=Text(inert(sequence.text)),
    )
    tokens = Picture(
        lambda: tag("div", map(_chip, shown), class_="tl-decode-tokens"),
        instead=Top(_table(shown), _FIRST_TOKENS),
    )
    notes = [Note(note, "plain" if _is_sound(sequence) else "warning") for note in sequence.notes]
    count = len(sequence.tokens)
    stats = [(f"{count:,}", "id" if count == 1 else "ids")]
    return Card(name, [text, tokens, Small(cut) if cut else None, notes], detail=title, stats=stats)


def _table(shown: list[_Shown]) -> Table:
    columns = [
        Column("Position", ","),
        Column("Id", "d"),
        Column("Token", code=True),
        Column("Kind"),
    ]
    rows: list[list[Value]] = [
        [each.position, each.id_text, visible_text(each.token.text), _kind(each.token)]
        for each in shown
    ]
    return Table("", columns, rows)


def _sequences(result: Decoding) -> Iterator[tuple[str, DecodedSequence, list[_Shown], str]]:
    """Each sequence that is shown: its title, itself, its tokens, and a note if those are cut."""
    sequences = result.sequences[:_MOST_SEQUENCES]
    for name, group in groupby(sequences, key=lambda sequence: sequence.name):
        batch = list(group)
        for row, sequence in enumerate(batch):
            title = f"{name} row {row}".strip() if len(batch) > 1 else name
            shown = list(islice(_folded(sequence), _MOST_TOKENS // len(sequences)))
            rest = len(sequence.tokens) - sum(each.times for each in shown)
            yield title, sequence, shown, f"And {counted(rest, 'more id')}." if rest else ""


def _folded(sequence: DecodedSequence) -> Iterator[_Shown]:
    position = 0
    for token, group in groupby(sequence.tokens):
        times = len(list(group))
        if times >= _FOLDED_FROM:
            yield _Shown(position, token, times)
        else:
            yield from (_Shown(position + n, token, 1) for n in range(times))
        position += times


def _notes(result: Decoding) -> list[str]:
    rest = len(result.sequences) - _MOST_SEQUENCES
    cut = [f"And {counted(rest, 'more sequence')}, which the JSON has."] if rest > 0 else []
    return [*result.notes, *cut]


def _is_sound(sequence: DecodedSequence) -> bool:
    return sequence.reencodes and all(token.kind != "invalid" for token in sequence.tokens)


def _kind(token: DecodedToken) -> str:
    return "" if token.kind == "text" else _MARKS.get(token.kind, token.kind)


def _chip(shown: _Shown) -> Markup:
    token = shown.token
    if token.kind in _MARKS:
        chip = tag("span", _MARKS[token.kind], class_=["tl-chip", f"tl-decode-{token.kind}"])
    else:
        chip = chips.chip(token.text or token.spelling, colour=shown.position, kind=token.kind)
    title = f"Position {shown.position:,}" + (f": {token.spelling}" if token.spelling else "")
    return tag("span", chip, tag("small", shown.id_text), class_="tl-decode-token", title=title)
