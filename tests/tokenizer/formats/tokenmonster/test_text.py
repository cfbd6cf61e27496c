"""Normalisation, capcode and spans, and the compiled kernel against plain Python."""

import functools
import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tokenizer.formats.tokenmonster import small
from toklab.core.tokens import Kind
from toklab.tokenizer.formats.tokenmonster.tokenmonster_capcode import apply_capcode, undo_capcode
from toklab.tokenizer.formats.tokenmonster.tokenmonster_normalisation import normalise

PARTS = [
    *small.WORDS,
    *"ABCDWaz019'’“” \r\n\t.\x00\x7fÉéßİǅΣςȺⱥᾳ𐐀𐐨ℂʰ½٣한猫🦒\u0301\u0323\u0345ा",
    "\r\n",
    "NASA",
    "Hello",
    "\u0344" * 16,
]
texts = st.lists(st.sampled_from(PARTS) | st.characters(codec="utf-8"), max_size=25).map("".join)
ASCII = small.BYTES[:128]


@pytest.mark.parametrize(
    ("flags", "text", "expected"),
    [
        (1, "é한", "e\u0301\u1112\u1161\u11ab"),
        (1, "a" + "\u0301" * 31, "a" + "\u0301" * 30 + "\u034f\u0301"),
        (1, "a" + "\u0344" * 16, "a" + "\u0308\u0301" * 15 + "\u034f\u0308\u0301"),
        (2, "ΟΔΟΣ ΟΔΟΣ", "οδος οδοσ"),
        (4, "Crème", "Creme"),
        (8, "“it’s”", '"it\'s"'),
        (16, "a   b", "a b"),
        (8 + 16, "a  “b”", "a “b”"),
        (8 + 16, "a   “b”", 'a "b"'),
        (32, "\t a \x00", "a"),
        (64, "a", " a"),
        (64, " a", " a"),
        (32 + 64, "\nab ", " ab"),
        (32 + 64, "ab", " a"),
        (32 + 64, "aé", " a\udcc3"),
        (32 + 64, "a", ""),
        (32 + 64, " ", ""),
        (128, "a\r\r\nb\r", "a\r\nb\r"),
    ],
)
def test_normalisation(flags, text, expected):
    assert normalise(text, flags) == expected


@pytest.mark.parametrize(
    ("mode", "text", "coded"),
    [
        (2, "Hello World", "DC helloC world"),
        (2, "NASA ok", "DW nasa ok"),
        (2, "HTTPs2", "DC hDC tDC tDC psD 2"),
        (1, "it's (2x)", "\x7f it's (\x7f 2\x7f x)"),
    ],
)
def test_capcode(mode, text, coded):
    assert apply_capcode(text, mode) == coded.encode()
    assert undo_capcode(coded.encode(), mode) == text.encode()


def covered(engine, text):
    aligned = engine.align(text)
    return [(engine.spelling(i), text[a:b]) for i, (a, b) in zip(*aligned[:2], strict=True)]


def test_spans_pass_through_capcode_and_markers_are_readable():
    engine = small.engine()
    assert covered(engine, "Hello NASA cats") == [
        ("‹del›‹Cap›", ""),
        (" hello", "Hello"),
        ("‹CAPS› nasa", " NASA"),
        (" cats", " cats"),
    ]
    marker, word = engine.encode("Hello")
    assert (engine.kind(marker), engine.piece(marker)) == (Kind.MARKER, b"")
    assert engine.piece(word) == b" hello"
    assert [engine.piece(i) for i in engine.encode("ing NASA")] == [b"ing", b" NASA"]


def test_spans_pass_through_normalisation():
    engine = small.engine(0, 1 + 2 + 8 + 16 + 64 + 128)
    assert covered(engine, "CAT   É’s\r\n") == [
        (" cat", "CAT"),
        (" ", " "),
        ("e", "É"),
        ("<0xCC>", "É"),
        ("<0x81>", "É"),
        ("'s", "’s"),
        ("\n", "\n"),
    ]
    assert engine.align("x").spans == [(0, 0), (0, 1)]


def test_bytes_without_a_token_are_dropped_or_unknown():
    dropping, knowing = (small.engine(0, 16, alphabet=ASCII, unknown=u) for u in (False, True))
    assert dropping.align("a  ñ🦒b") == ([97, 32, 98], [(0, 1), (1, 2), (5, 6)], [(3, 5)])
    unknown = knowing.unknown_id
    assert knowing.align("añ") == ([97, unknown, unknown], [(0, 1), (1, 2), (1, 2)], [])
    assert knowing.kind(unknown) is Kind.UNKNOWN


@given(texts, st.integers(0, 2))
def test_each_ordinary_character_is_covered_by_the_token_that_spells_it(text, mode):
    engine = pair(mode, 0)[0]
    aligned = engine.align(text)
    assert {n for a, b in aligned.spans for n in range(a, b)} == set(range(len(text)))
    for token_id, (start, end) in zip(*aligned[:2], strict=True):
        if text[start:end].isascii() and "\x7f" not in text[start:end]:
            piece = engine.piece(token_id).decode().lower()
            assert text[start:end].lower() in (piece, piece.removeprefix(" "))


@given(texts, st.integers(0, 2), st.integers(0, 255))
def test_spans_are_ordered_and_cover_what_normalisation_keeps(text, mode, flags):
    engine = small.engine(mode, flags)
    ids, spans, _ = engine.align(text)
    assert ids == engine.encode(text)
    assert all(0 <= start <= end <= len(text) for start, end in spans)
    assert [start for start, _ in spans] == sorted(start for start, _ in spans)
    letters = {
        n for n, c in enumerate(text.rstrip("".join(map(chr, range(33))))[:-1]) if c.isalpha()
    }
    assert letters <= {n for start, end in spans for n in range(start, end)}


@given(st.lists(st.sampled_from([p for p in PARTS if p not in "İ\x7f"])).map("".join))
def test_text_comes_back_decomposed(text):
    text = text.replace("\u0344", "").replace("\u0345", "").replace("ᾳ", "")
    engine = pair(2, 1)[0]
    assert engine.decode(engine.encode(text)) == unicodedata.normalize("NFD", text)


@functools.cache
def pair(mode, flags, lossy=False, unknown=False):
    """One vocabulary twice: held to plain Python, and compiled."""
    options = {"alphabet": ASCII[11:] + small.BYTES[200:] if lossy else small.BYTES}
    plain, compiled = (small.engine(mode, flags, unknown=unknown, **options) for _ in range(2))
    plain._codec.compiled_for = lambda characters: None
    assert compiled._codec.compiled_for(10**9)
    return plain, compiled


@pytest.mark.slow
@pytest.mark.parametrize("mode", [0, 1, 2])
@pytest.mark.parametrize(
    "setting", [(0,), (1, True), (96, True, True), (255,), (155, False, True)], ids=str
)
def test_the_kernel_equals_plain_python(mode, setting):
    plain, compiled = pair(mode, *setting)
    chance = random.Random(mode)
    batch = ["".join(chance.choices(PARTS, k=chance.randrange(20))) for _ in range(400)]
    assert compiled.encode_batch(batch) == [plain.encode(text) for text in batch]
    assert compiled.align_batch(batch) == [plain.align(text) for text in batch]
    noise = [chance.choices(plain.ids, k=chance.randrange(30)) for _ in range(400)]
    for ids in noise + plain.encode_batch(batch):
        assert compiled._codec.decode_bytes(ids) == plain._codec.decode_bytes(ids)


def test_the_kernel_cases_every_character_as_python_does():
    plain, compiled = pair(2, 0)
    cased = [c for c in map(chr, range(0x20000)) if c.swapcase() != c or c.istitle()]
    text = "".join(f"{c}{c}a " for c in cased)
    assert compiled.encode(text) == plain.encode(text)
    marked = "".join(f"C{c}W {c}{c} " for c in cased).encode()
    assert compiled._codec.compiled_for(0).undo_capitals(marked) == undo_capcode(marked, 2)
