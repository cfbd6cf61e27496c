"""Small `.vocab` files built from word lists."""

from collections import Counter

from toklab.tokenizer.formats.tokenmonster.derived import Rules, _characters
from toklab.tokenizer.formats.tokenmonster.engine import MonsterEngine
from toklab.tokenizer.formats.tokenmonster.tokenmonster_capcode import DELETE, NUMBER, class_of
from toklab.tokenizer.formats.tokenmonster.tokenmonster_file import (
    LETTER,
    NONE,
    PUNCTUATION,
    SPACE,
    SPECIAL,
    VocabFile,
    serialise,
)

WORDS = [
    " the",
    " the cat",
    " cat",
    " cats",
    " sat",
    " on",
    " on the",
    " mat",
    " hello",
    " world",
    "he",
    "ll",
    "ing",
    "at",
    "ca",
    " 12",
    "34",
    ". ",
    ", ",
    "'s",
    "\n\n",
    "  ",
    " é",
    "猫",
]
MARKED = ([], [], ["DC", "DW", "C the", "C hello", ".C", "W nasa"])
BYTES = [bytes([byte]) for byte in range(256)]


def derive(capcode, tokens):
    """The records and follow table for (bytes, id, score, special) tuples."""
    rules = Rules(capcode)
    records = [record for token in tokens for record in rules.records(*token)]
    records.sort(key=lambda record: (len(record.text), record.text))
    positions = {record.text: number for number, record in enumerate(records)}
    records = tuple(rules.with_fallbacks(record, positions) for record in records)
    return records, follow_table(rules, records)


def follow_table(rules, records):
    """For each byte, what the records that start with it mostly begin."""

    def begins(character):
        if character == " ":
            return SPACE
        if rules._wordy(character):
            return LETTER
        return 0 if class_of(character) == NUMBER else PUNCTUATION

    counts = [Counter() for _ in range(256)]
    for record in records:
        if not record.traits & SPECIAL:
            counts[record.text[0]][begins(_characters(record.text)[0])] += 1
    table = bytearray(256)
    for byte, count in enumerate(counts):
        (kind, most), (_, runner_up) = [*count.most_common(2), (0, 0), (0, 0)][:2]
        if most > max(2, runner_up):
            table[byte] = kind
    return bytes(table)


def vocab(capcode=2, flags=0, *, alphabet=BYTES, unknown=False, gap=0, charset=1):
    """The ids are the alphabet's, then after `gap` unused ones the words', then the unknown."""
    words = [word.encode() for word in WORDS + MARKED[capcode]]
    ids = {text: n for n, text in enumerate(alphabet)}
    ids |= {text: len(alphabet) + gap + n for n, text in enumerate(words)}
    records, follow = derive(capcode, [(text, n, 0.0, False) for text, n in ids.items()])
    top = max(ids.values()) + 1
    file = VocabFile(
        capcode,
        charset,
        flags,
        bytes(5),
        top if unknown else NONE,
        len(ids) + unknown,
        top + unknown,
        ids.get(DELETE[capcode], NONE),
        records,
        follow,
        bytes(3),
    )
    return serialise(file)


def engine(*arguments, **options):
    return MonsterEngine.from_bytes(vocab(*arguments, **options))
