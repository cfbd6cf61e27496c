"""The fields of a `.vocab` file that follow from its tokens, and adding tokens to one."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from toklab.tokenizer.formats.tokenmonster import tokenmonster_file as vocab
from toklab.tokenizer.formats.tokenmonster.tokenmonster_capcode import (
    DELETE,
    LETTER,
    MARK,
    MARKERS,
    NUMBER,
    apply_capcode,
    class_of,
)
from toklab.tokenizer.formats.tokenmonster.tokenmonster_file import NONE, Record, VocabFile
from toklab.tokenizer.formats.tokenmonster.tokenmonster_normalisation import TRIM, normalise

_WHITESPACE = frozenset("\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000") | frozenset(
    map(chr, range(0x2000, 0x200B))
)


def _characters(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


class Rules:
    """How a record's fields are derived in one capcode mode."""

    def __init__(self, capcode: int) -> None:
        self._capcode, self._markers = capcode, MARKERS[capcode]

    def _wordy(self, character: str) -> bool:
        return bool(class_of(character) & (LETTER | MARK)) and character not in self._markers

    def _alnum(self, character: str) -> bool:
        return self._wordy(character) or class_of(character) == NUMBER

    def records(self, text: bytes, token_id: int, score: float, special: bool) -> list[Record]:
        """A token's record and, where it has one, its twin's; both still without fallbacks."""
        scores = {text: score}
        if self._capcode and self._alnum(_characters(text)[0]):
            scores[DELETE[self._capcode] + b" " + text] = vocab.TWIN_SCORE
        return [
            Record(form, *self._describe(form, special), NONE, NONE, token_id, form_score)
            for form, form_score in scores.items()
            if len(form) <= vocab.MAX_LENGTH
        ]

    def _describe(self, data: bytes, special: bool) -> tuple[int, int]:
        """The traits and the number of words."""
        if special:
            return vocab.SPECIAL, 0
        text = _characters(data)
        first, last = text[0], text[-1]
        words = sum(a == " " and self._alnum(b) for a, b in pairwise(text))
        solid = text.replace(" ", "") if text[1:2].strip(" ") else ""
        alphabetic = bool(solid) and all(map(self._wordy, solid))
        numeric = bool(solid) and all(class_of(character) == NUMBER for character in solid)
        applies = {
            vocab.STARTS_WORD: first == " " or (self._capcode == 2 and first in "CW"),
            vocab.STARTS_WITH_LETTER: self._wordy(first),
            vocab.STARTS_WITH_MARKER: first in self._markers,
            vocab.ENDS_IN_LETTER: self._wordy(last),
            vocab.ENDS_IN_MARKER: last in self._markers,
            vocab.UNIFORM: (
                len(data) == 1 or alphabetic or numeric or not any(map(self._alnum, text))
            ),
            vocab.ONE_WORD: alphabetic and first == " " and self._wordy(last) and words == 1,
        }
        return sum(trait for trait, holds in applies.items() if holds), words

    def with_fallbacks(self, record: Record, positions: Mapping[bytes, int]) -> Record:
        """`record` with the two prefixes, among `positions`, that end at the best places."""
        if record.traits & vocab.SPECIAL:
            return record
        data, text = record.text, _characters(record.text)
        shortest = 2 if record.words > 1 and text[0] == " " and self._alnum(text[1]) else 1
        slots = [(0, 0), (0, 0)]
        for cut in range(len(data) - 1, shortest - 1, -1):
            if data[:cut] not in positions:
                continue
            rank, final = self._rank(_characters(data[:cut])[-1], _characters(data[cut:]))
            weaker = slots.index(min(slots))
            if rank > slots[weaker][0]:
                slots[weaker] = (rank, cut)
            if final:
                break
        first, second = (positions[data[:n]] if n else NONE for _, n in sorted(slots, reverse=True))
        return record._replace(fallback1=first, fallback2=second)

    def _rank(self, before: str, rest: str) -> tuple[int, bool]:
        """How good a place to cut this is, and whether to look no further."""
        after = rest[0]
        if after == " " and len(rest) > 1 and self._alnum(rest[1]):
            return 10, False
        word_before, word_after = (self._wordy(c) or c == "_" for c in (before, after))
        number_before, number_after = (class_of(c) == NUMBER for c in (before, after))
        if not self._capcode and (word_after > word_before or number_after > number_before):
            return 9, False
        if word_before > word_after or number_before > number_after:
            return 9, False
        if (before in _WHITESPACE) != (after in _WHITESPACE):
            return (7 if before in _WHITESPACE else 8), False
        if after in self._markers:
            return 9, False
        if rest in ("'s", "\u2019s") and self._wordy(before):
            return 8, True
        return 1, False


def stored_form(text: str, file: VocabFile) -> bytes:
    """The record that stands for `text`, normalised and capcoded; it may be too long for one."""
    # Trimming is for the ends of a document, and with a leading space it would cut off a byte.
    data = apply_capcode(normalise(text, file.normalisation & ~TRIM), file.capcode)
    return data.removeprefix(DELETE[file.capcode] + b" ") if file.capcode else data


def with_records(file: VocabFile, tokens: Mapping[int, str], *, special: bool) -> VocabFile:
    """`file` with `tokens` at their ids, in place of any records those ids had.

    Other records keep their fields, so text without the new tokens keeps its ids. A token too long
    for a record only reserves its id.
    """
    rules, score = Rules(file.capcode), 0.0 if special else vocab.ADDED_SCORE
    numbered = [
        (record, NONE)
        for token_id, text in tokens.items()
        if (form := stored_form(text, file))
        for record in rules.records(form, token_id, score, special)
    ]
    # Among equal records the last is matched, so one that was there before stays in charge.
    numbered += [
        (record, old) for old, record in enumerate(file.records) if record.id not in tokens
    ]
    numbered.sort(key=lambda pair: (len(pair[0].text), pair[0].text))
    moved = {old: new for new, (_, old) in enumerate(numbered) if old != NONE}
    positions = {record.text: new for new, (record, _) in enumerate(numbered)}
    records = []
    for record, old in numbered:
        if old == NONE:
            records.append(rules.with_fallbacks(record, positions))
        else:
            kept = [moved[n] for n in (record.fallback1, record.fallback2) if n in moved]
            first, second = [*kept, NONE, NONE][:2]
            records.append(record._replace(fallback1=first, fallback2=second))
    return replace(
        file,
        records=tuple(records),
        live_tokens=len({record.id for record in records}) + (file.unknown_id != NONE),
        id_space=max(file.id_space, max(tokens) + 1),
    )
