"""Small tokenizers in the shapes of well-known ones, and awkward text to try them on."""

import functools
import json
import random
import string

import tokenizers
from tokenizers import AddedToken, Regex, models, trainers
from tokenizers import decoders as d
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p

import toklab
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS
from toklab.tokenizer.splitting.patterns import LETTERS_WITH_MARKS, THOUSANDS

_WORDS = "the The cat cats re ll ve do not 42 000 12345 3.14 1,000 a_b zorb Zorb"
_PUNCTUATION = "'s 'T n't ... -- ## ##s `` ''"
_SCRIPTS = (
    "é e\u0301 Ünï привет 中 文 喝茶 が カタカナ 한글 สวัสดี น้ำ नमस्ते क\u093c مرحبا שלום ខ្មែរ བོད་"
)
_ASTRAL = "🦒 👩\u200d👩\u200d👧 🇫🇷 𝒜 𠀀"
_MARKERS = "<s> </s> <unk> <mask> [UNK] [MASK] <|endoftext|> <|im_end|> ＜s＞ <0x0A>"
_BLANKS = [" "] * 30 + ["\n"] * 6 + ["  ", "   ", "\t", "\r", "\r\n", "\n\n", " \n", "\n "]
_CHARACTERS = (
    "aAexIst07٣.,!?;:'\"-_/#()<>[]`^$"
    "\x00\x04\x0b\x0c\x1c\x7f\x85\xa0\xad\u2003\u2028\u202f\u3000\u200b\u200d\u200f\ufeff\ufffd"
    "▁Ġ´¨ßſİΣς½²ﬁ™…“”’—ｆ，。、！＜＞ﷺ㈱ﾞ\u0301\u0308\u0d4e\u0600\u3099\u1161\U000e0067\u0378"
)
ATOMS = [
    *f"{_WORDS} {_PUNCTUATION} {_SCRIPTS} {_ASTRAL} {_MARKERS}".split(" "),
    "New York",
    *_BLANKS,
    *_CHARACTERS,
]


def awkward(count, seed=0, longest=14):
    chance = random.Random(seed)
    return ["".join(chance.choices(ATOMS, k=chance.randrange(longest))) for _ in range(count)]


def punctuated(count, seed=0):
    """Texts in which every ASCII mark meets letters, digits, blanks and added tokens."""
    chance = random.Random(seed)
    others = ["cat", "The", "s", "42", "7", " ", " ", "\n", "\u0338", "中", "é", "<s>", "[MASK]"]
    atoms = [*string.punctuation, *others * 4]
    return ["".join(chance.choices(atoms, k=chance.randrange(12))) for _ in range(count)]


def indented(count, seed=0):
    """Texts in which runs of whitespace meet words, marks and added tokens."""
    chance = random.Random(seed)
    blanks = ["\n", "\n", " ", " ", "  ", "    ", "\t", "\r", "\xa0", "\u3000"]
    others = [
        "cat",
        "The",
        "x",
        "7",
        ".",
        ":",
        "/",
        "'s",
        "-",
        "<s>",
        "<mask>",
        "e\u0301",
        "中",
        "▁",
    ]
    atoms = [*blanks * 2, *others]
    return ["".join(chance.choices(atoms, k=chance.randrange(14))) for _ in range(count)]


def _bytes(**options):
    return p.ByteLevel(**{"add_prefix_space": False} | options)


def _split(pattern):
    return p.Sequence([p.Split(Regex(pattern), "isolated"), _bytes(use_regex=False)])


def _llama_decoder():
    return d.Sequence([d.Replace("▁", " "), d.ByteFallback(), d.Fuse(), d.Strip(" ", 1, 0)])


def _bpe(**options):
    return models.BPE(**options), trainers.BpeTrainer


def _fallback():
    return _bpe(unk_token="<unk>", byte_fallback=True, fuse_unk=True)


def _unigram():
    return models.Unigram(), functools.partial(trainers.UnigramTrainer, unk_token="<unk>")


def _word_piece():
    model = models.WordPiece(unk_token="<unk>", max_input_chars_per_word=12)
    return model, trainers.WordPieceTrainer


SHAPES = {
    "gpt2": lambda: (_bpe(), None, _bytes(), d.ByteLevel()),
    "prefixed": lambda: (_bpe(), None, _bytes(add_prefix_space=True), d.ByteLevel()),
    "digits": lambda: (_bpe(), None, p.Sequence([p.Digits(True), _bytes()]), d.ByteLevel()),
    "qwen": lambda: (_bpe(), n.NFC(), _split(PATTERNS["qwen"]), d.ByteLevel()),
    "llama3": lambda: (_bpe(ignore_merges=True), None, _split(PATTERNS["llama3"]), d.ByteLevel()),
    "o200k": lambda: (_bpe(), None, _split(PATTERNS["o200k"]), d.ByteLevel()),
    "folded": lambda: (
        _bpe(),
        n.Sequence([n.NFKD(), n.StripAccents(), n.Lowercase()]),
        _bytes(),
        d.ByteLevel(),
    ),
    "llama2": lambda: (
        _fallback(),
        n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")]),
        None,
        _llama_decoder(),
    ),
    "mistral": lambda: (
        _fallback(),
        None,
        p.Metaspace(prepend_scheme="first", split=False),
        _llama_decoder(),
    ),
    "gemma": lambda: (
        _fallback(),
        n.Replace(" ", "▁"),
        p.Split(" ", "merged_with_previous"),
        d.Sequence([d.Replace("▁", " "), d.ByteFallback(), d.Fuse()]),
    ),
    "falcon": lambda: (
        _bpe(),
        None,
        p.Sequence([p.Punctuation("contiguous"), p.Digits(), _bytes()]),
        d.ByteLevel(),
    ),
    "unigram": lambda: (_unigram(), n.NFKC(), p.Metaspace(), d.Metaspace()),
    "albert": lambda: (
        _unigram(),
        n.Sequence(
            [
                n.Replace("``", '"'),
                n.NFKD(),
                n.StripAccents(),
                n.Lowercase(),
                n.Nmt(),
                n.Strip(False, True),
                n.Replace(Regex(" {2,}"), " "),
            ]
        ),
        p.Metaspace(),
        d.Metaspace(),
    ),
    "bert": lambda: (_word_piece(), n.BertNormalizer(), p.BertPreTokenizer(), d.WordPiece()),
    "spaced": lambda: (_word_piece(), None, p.WhitespaceSplit(), d.WordPiece()),
    "words": lambda: (
        (models.WordLevel(unk_token="<unk>"), trainers.WordLevelTrainer),
        n.Lowercase(),
        p.Whitespace(),
        None,
    ),
    "punctuated": lambda: (
        _bpe(unk_token="<unk>"),
        None,
        p.Sequence([p.Punctuation(), p.Metaspace()]),
        d.Metaspace(),
    ),
    "spanning": lambda: (_bpe(), None, _bytes(use_regex=False), d.ByteLevel()),
    "sentences": lambda: (_bpe(), None, _split(r"[^.]+|\."), d.ByteLevel()),
    "marks": lambda: (
        _bpe(),
        None,
        _split(PATTERNS["qwen"].replace(r"\p{L}+", LETTERS_WITH_MARKS)),
        d.ByteLevel(),
    ),
    "thousands": lambda: (
        _bpe(),
        None,
        p.Sequence([p.Split(Regex(THOUSANDS), "merged_with_previous"), _bytes()]),
        d.ByteLevel(),
    ),
    "unsplit": lambda: (_unigram(), None, p.Metaspace(split=False), d.Metaspace()),
}
UNCUTTABLE = ("spanning", "sentences", "unsplit")


@functools.cache
def small(shape, added=False):
    """With `added`, it also has tokens that swallow whitespace, hold a space or are whole words."""
    (model, trainer), normalizer, splitter, decoder = SHAPES[shape]()
    tok = tokenizers.Tokenizer(model)
    tok.normalizer, tok.decoder = normalizer, decoder
    falls_back = shape in ("llama2", "mistral", "gemma")
    tok.pre_tokenizer = p.Metaspace(prepend_scheme="never") if falls_back else splitter
    lines = [line for line in awkward(400, seed=99) if not set(line) & set("\x04茶🦒")]
    special = ["<unk>", "<s>", "</s>"]
    tok.train_from_iterator(
        lines, trainer(vocab_size=420, special_tokens=special, show_progress=False)
    )
    tok.pre_tokenizer = splitter
    if falls_back:
        spec = json.loads(tok.to_str())
        for byte in range(256):
            spec["model"]["vocab"].setdefault(f"<0x{byte:02X}>", len(spec["model"]["vocab"]))
        tok = tokenizers.Tokenizer.from_str(json.dumps(spec))
    if added:
        tok.add_special_tokens([AddedToken("<mask>", lstrip=True, rstrip=True)])
        tok.add_tokens([AddedToken("zorb", single_word=True), AddedToken("New York")])
    return toklab.load(tok).with_name(shape)
