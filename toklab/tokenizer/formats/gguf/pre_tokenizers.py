"""What each name in `tokenizer.ggml.pre` means: regexes that split a text, one after another.

These are what llama.cpp does, which is not always what the model's own tokenizer does. Its regex
engine knows the case of ASCII letters only. The table is that of llama-cpp-python 0.3.38.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from toklab.tokenizer.formats.huggingface.specs import Spec, replace_step
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS
from toklab.tokenizer.splitting.patterns import (
    ASCII_CASED,
    ASIAN_SCRIPTS,
    CASED_LETTERS,
    CJK,
    CONTRACTION,
    GPT2,
    HAN,
    LEAD,
    LINES,
    THOUSANDS,
    WIDE_PUNCTUATION,
)


class PreTokenizer(NamedTuple):
    patterns: Sequence[str]
    ignore_merges: bool = False  # a word that is in the vocabulary is one token
    adds_bos: bool = False  # unless the file says otherwise
    space: Literal["Ġ", "▁", " "] = "Ġ"  # how tokens spell it. Only with Ġ are they byte-level.
    normalizers: Sequence[Spec] = ()

    @property
    def byte_level(self) -> bool:
        return self.space == "Ġ"


def _any(*alternatives: str) -> str:
    return "|".join(alternatives)


_DIGIT, _DIGITS, _THREE_DIGITS = r"\p{N}", r"\p{N}+", r"\p{N}{1,3}"
_WORD, _MARKED_WORD = LEAD + r"\p{L}+", LEAD + r"[\p{L}\p{M}]+"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+[\r\n]*"
_SYMBOLS_AND_SLASH = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_SPACES_TO_LINE_END = r"\s*[\r\n]|\s+(?!\S)|\s+"
_JAPANESE = "[一-龥\u3040-ゟ゠-ヿ]+"
_BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
_DEEPSEEK_WORDS = _any(
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+""",
    r"[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+",
)
_PUNCTUATION = r" ?[\p{P}\p{S}]+[\r\n]*"
_DEEPSEEK_3 = _any(_DEEPSEEK_WORDS, _PUNCTUATION, _SPACES)
_CASED_WORDS = ASCII_CASED[r"\p{L}\p{M}"]


def _gpt4o(words: Sequence[str], digits: str) -> str:
    contracted = [f"{word}{CONTRACTION}?" for word in words]
    return _any(*contracted, digits, _SYMBOLS_AND_SLASH, _SPACES)


def _tekken(digits: str, normalizers: Sequence[Spec] = ()) -> PreTokenizer:
    pattern = _any(*_CASED_WORDS, digits, _SYMBOLS_AND_SLASH, _SPACES)
    return PreTokenizer([pattern], ignore_merges=True, adds_bos=True, normalizers=normalizers)


_GPT4O = _gpt4o(_CASED_WORDS, _THREE_DIGITS)
_JAIS_2 = _any(
    CONTRACTION,
    _WORD,
    _THREE_DIGITS,
    _SYMBOLS,
    r"\s*[\r\n]+",
    *(rf"\s{{{2**power}}}(?!\S)" for power in range(9, 1, -1)),
    r"\s{1,2}(?!\S)|\s",
)

# A file that toklab writes gets the first name of the first row that fits.
_BY_NAMES = {
    "default": PreTokenizer([r"[\p{P}$+<=>^~|]+", GPT2, _DIGITS, "[0-9]{3}"]),
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano": PreTokenizer(
        [PATTERNS["llama3"]], ignore_merges=True, adds_bos=True
    ),
    "glm4 glm5": PreTokenizer([PATTERNS["llama3"]], ignore_merges=True),
    "dbrx smaug-bpe chatglm-bpe": PreTokenizer([PATTERNS["llama3"]]),
    "qwen2 deepseek-r1-qwen kormo f2llmv2 stablelm2 megrez": PreTokenizer([PATTERNS["qwen"]]),
    "hunyuan solar-open grok-2 domyn-edge": PreTokenizer([PATTERNS["qwen"]]),
    "laguna": PreTokenizer([LINES, PATTERNS["qwen"]]),
    "ufakzeka": PreTokenizer([_any(_WORD, _DIGIT, _SYMBOLS, _SPACES)]),
    "minicpm5": PreTokenizer(
        [_THREE_DIGITS, _any(CONTRACTION, _WORD, _DIGITS, _SYMBOLS, _SPACES)], ignore_merges=True
    ),
    "k2-horizon": PreTokenizer(
        [_any(CONTRACTION, LEAD + "[\\p{L}\\p{M}\u200c\u200d]+", _THREE_DIGITS, _SYMBOLS, _SPACES)]
    ),
    "qwen35": PreTokenizer(
        [_any(CONTRACTION, _MARKED_WORD, _DIGIT, r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*", _SPACES)]
    ),
    "gpt-2 phi-2 gigachat a.x-4.0 mellum modern-bert roberta-bpe exaone4": PreTokenizer([GPT2]),
    "jina-es jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": PreTokenizer([GPT2]),
    "mpt olmo jais trillion granite-docling": PreTokenizer([GPT2]),
    "smollm starcoder refact command-r codeshell exaone minerva-7b mellum2": PreTokenizer(
        [_DIGIT, GPT2]
    ),
    "falcon": PreTokenizer([r"[\p{P}$+<=>^~|`]+", GPT2, "[0-9]{3}"]),
    "deepseek-llm": PreTokenizer(
        [r"[\r\n]", rf"\s?{CASED_LETTERS}+", rf"\s?{WIDE_PUNCTUATION}+", r"\s+$", CJK, _DIGITS]
    ),
    "deepseek-coder": PreTokenizer([r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", CJK, _DIGIT]),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": PreTokenizer(
        [_THREE_DIGITS, _JAPANESE, _DEEPSEEK_3]
    ),
    "spark2_5": PreTokenizer(
        [
            _THREE_DIGITS,
            _JAPANESE,
            _any(_DEEPSEEK_WORDS, r" ?[\p{P}\p{S}]+|[\r\n]|\s+(?!\S)|\s+"),
            _DIGIT,
        ]
    ),
    "flint": PreTokenizer(
        [_THREE_DIGITS, _JAPANESE, _any(f"{_MARKED_WORD}{CONTRACTION}?", _PUNCTUATION, _SPACES)]
    ),
    "afmoe": PreTokenizer([THOUSANDS, ASIAN_SCRIPTS, _DEEPSEEK_3]),
    "bloom poro-chat gpt3-finnish": PreTokenizer([_BLOOM]),
    "viking": PreTokenizer([_BLOOM, _DIGIT]),
    "tekken pixtral": _tekken(_DIGIT),
    "tekken-num3": _tekken(_any(THOUSANDS, r"\p{N}{1,2}")),
    "nemotron-3.5-embed": _tekken(_DIGIT, [replace_step("Regex", "(?<=[\\[<])\u200c", "")]),
    "gpt-4o llama4 kanana2 minimax-m2 talkie": PreTokenizer([_GPT4O]),
    "granite-embed-multi-97m inkling2": PreTokenizer([_GPT4O], ignore_merges=True),
    "tiny_aya cohere2moe": PreTokenizer([THOUSANDS, _gpt4o([_MARKED_WORD], _THREE_DIGITS)]),
    "youtu": PreTokenizer(
        [
            _any("[가-힣ㄱ-ㆎ]+|[！…“”‘’—：；，、-〿︰-﹏]+|[ㄅ-ㄯ]+", _JAPANESE),
            _gpt4o([_MARKED_WORD], _DIGIT),
        ],
        ignore_merges=True,
    ),
    "kimi-k2": PreTokenizer(
        [
            _any(
                f"[{HAN}]+",
                rf"{LEAD}[\p{{L}}&&[^{HAN}]]+{CONTRACTION}?",
                _THREE_DIGITS,
                _SYMBOLS,
                _SPACES,
            )
        ]
    ),
    "jais-2": PreTokenizer([_JAIS_2]),
    "chameleon": PreTokenizer(
        [
            "<sentinel:[0-9]+>",
            "IMGIMG[A-I]{1,4}Z",
            r"[\t\n]|    |  ",
            _DIGIT,
            r"[\p{P}!-/:-@\[-`{-~]",
            GPT2,
        ],
        adds_bos=True,
    ),
    "superbpe": PreTokenizer([_DIGITS, "[0-9]{3}(?=(?:[0-9]{3})*(?![0-9]))"]),
    "bailingmoe bailingmoe2 llada-moe": PreTokenizer(
        [_any(CONTRACTION, _WORD, _DIGIT, _SYMBOLS, _SPACES_TO_LINE_END)]
    ),
    "seed-coder": PreTokenizer([_any(CONTRACTION, _WORD, _DIGIT, r" ?[^\s\p{L}\p{N}]+", _SPACES)]),
    "exaone-moe": PreTokenizer(
        [
            _any(
                CONTRACTION,
                LEAD + r"(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+",
                _DIGIT,
                r" ?[^\s\p{L}\p{N}]+[\r\n/]?",
                _SPACES_TO_LINE_END,
            )
        ]
    ),
    "zonos3": PreTokenizer([_any(_THREE_DIGITS, r" ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)")]),
    "sarvam-moe domyn-small": PreTokenizer([LINES], space="▁"),
    "gemma4 granite-embed-multi-311m": PreTokenizer([LINES], adds_bos=True, space="▁"),
    "mmbert": PreTokenizer([LINES], space="▁"),
    "soprano": PreTokenizer(
        [_DIGIT, r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+"],
        space=" ",
        normalizers=[replace_step("Regex", r"\s+", " "), {"type": "Lowercase"}],
    ),
    "whitespace": PreTokenizer([r"\S+"], space=" "),
}

PRE_TOKENIZERS = {name: each for names, each in _BY_NAMES.items() for name in names.split()}
