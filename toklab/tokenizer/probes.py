"""Varied and awkward texts, for checking that two tokenizers give the same ids."""

import random
from collections.abc import Sequence

LOAD_PROBE = "A test: naïve 1234 喝茶 🦒\x04\n  it's\tdone \U000e0041"

PROBES = [
    "Hello, world!",
    "The cat sat on the mat.",
    "It's John's dog, isn't it? THEY'VE said we'LL go.",
    "a  1",
    "1234567890 and 3.14159, -42, 1,000,000 or 1e-9",
    "2026-01-31T23:59:59Z costs $1,234.50 (+7%)",
    " leading space",
    "trailing space ",
    "two  spaces,   three,        eight" + " " * 37 + "and many",
    "tab\tseparated\t\tvalues\t's",
    "line one\nline two\n\n\nline five\n",
    "Windows\r\nline ends \r\n\r\n",
    " ",
    "   ",
    "\n",
    " \n \t ",
    "",
    "def add(a, b):\n    return {'sum': a + b}  # ok\n\n\tprint(add(1,2))",
    '<div class="x">&amp; {"key": [null, true]}</div>',
    "https://example.org/a_b?c=d&e=%20#top someone@example.org",
    "XMLHttpRequest camelCase snake_case SCREAMING_CASE iPhone",
    "!!! ... --- ??? ((( ))) ###",
    "naïve café, Straße, Ærø, čaj, İstanbul, ½ ﬁn ²",
    "“Quoted” — and ‘single’ … it’s",
    "Все люди рождаются свободными.",
    "Καλημέρα κόσμε, ΟΔΟΣ",
    "مرحبا بالعالم ١٢٣",
    "שלום עולם",
    "नमस्ते दुनिया, क्षत्रिय",
    "สวัสดีชาวโลก",
    "សួស្តី​ពិភពលោក",
    "我喜欢喝茶。你呢？",
    "今日はいい天気ですね。カタカナ、ｶﾀｶﾅ",
    "안녕하세요 세계",
    "Tiếng Việt rất hay",
    "a🦒b 👩‍👩‍👧 🇳🇴 👍🏽",
    "e\u0301 decomposed, no\u00a0break, wide\u3000space, zero\u200bwidth",
    "control\x04byte\x00and\x7f",
    "a" * 150,
    "▁under Ġover ##hash <0x41>",
]

# One of each kind of character that a pattern or a normaliser may tell apart.
ATOMS = [
    *[
        "the",
        "Cat",
        "IT",
        "x",
        "Z",
        "é",
        "É",
        "e\u0301",
        "ß",
        "Да",
        "нет",
        "ǅ",
        "ａ",
        "ʰ",
        "م",
        "값",
    ],
    *["क्षि", "ไก่", "猫", "茶", "ね", "カ", "ｶﾞ", "ㄅ", "\u0301", "\u0323", "\u17bc", "\ufe0f"],
    *["'s", "'LL", "'re", "'d", "'", "1", "00", "4567", "４２", "½", "٣"],
    *".,!(/-$~`|_<+…。，“€🦒\u200c\u200d\x04",
    *[" ", " ", " ", "  ", "     ", "\n", "\n\n", "\r\n", "\t", "\u00a0", "\u3000"],
]


def awkward_texts(atoms: Sequence[str] = ATOMS) -> list[str]:
    """Short texts of these atoms, in the same random order each time."""
    generator = random.Random(0)
    return ["".join(generator.choices(atoms, k=1 + number % 9)) for number in range(1200)]
