"""What a trained tokenizer does around its model: normalise, pre-tokenize and decode."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import tokenizers
from tokenizers import Regex, decoders, normalizers, pre_tokenizers

from toklab.core.errors import ToklabError, native_failures, unknown_choice
from toklab.features.make.train import icu_words
from toklab.tokenizer.formats.tiktoken.patterns import PATTERNS, resolve_pattern, splitter

DIGITS = {
    "single": r"\p{N}",
    "left": r"\p{N}{1,3}",
    # The look-ahead is bounded, so that an endless number takes linear time.
    "right": r"\p{N}{1,3}(?=(?:\p{N}{3}){0,100}(?!\p{N}))|\p{N}{3}",
}
NORMALIZERS = {
    "nfc": normalizers.NFC,
    "nfd": normalizers.NFD,
    "nfkc": normalizers.NFKC,
    "nfkd": normalizers.NFKD,
    "lowercase": normalizers.Lowercase,
}

# GPT-2's pattern would cut Hindi or Thai words at every vowel sign; this one does not.
_BPE_PATTERN = "o200k"
# Superword tokens cross spaces, but neither line ends nor numbers.
_ACROSS_WORDS = r"[^\r\n\p{N}]+|[\r\n]+|\p{N}{1,3}"


@dataclass(frozen=True)
class TextRules:
    model: str
    words: str = "whitespace"
    pattern: str | None = None
    digits: str | None = None
    normalizer: tuple[str, ...] = ()
    byte_fallback: bool = False
    across_words: bool = False

    def __post_init__(self) -> None:
        if self.digits is not None and self.digits not in DIGITS:
            raise unknown_choice("rule for digits", self.digits, DIGITS)
        for name in self.normalizer:
            if name not in NORMALIZERS:
                raise unknown_choice("normalizer", name, NORMALIZERS)
        if self.pattern is not None:
            if not isinstance(self.pattern, str) or not self.pattern:
                raise ToklabError(
                    f"The pattern {self.pattern!r} is neither a name nor a regex. "
                    f"Give one of {', '.join(PATTERNS)}, or a regex's source."
                )
            _split(_regex(self.pattern))

    @property
    def byte_level(self) -> bool:
        return self.model == "bpe" and not self.byte_fallback

    @property
    def continuing_prefix(self) -> str:
        """WordPiece's mark. A pattern can leave `##` of the text inside a word."""
        return "##" if self.pattern is None else "⁀"

    def install(self, backend: tokenizers.Tokenizer) -> None:
        backend.normalizer = self.normalizing()
        backend.pre_tokenizer = self.pre_tokenizer()
        backend.decoder = self._decoder()

    def prepared(self, texts: Iterable[str]) -> Iterable[str]:
        """Training text as the pre-tokenizer expects it."""
        return icu_words.spaced(texts) if self.words == "icu" else texts

    def normalizing(self) -> Any:
        steps = [NORMALIZERS[name]() for name in self.normalizer]
        return normalizers.Sequence(steps) if len(steps) > 1 else next(iter(steps), None)

    def pre_tokenizer(self) -> Any:
        """No pre-token holds a space: each is dropped, or written as `Ġ` or `▁`."""
        steps = [_split(DIGITS[self.digits])] if self.digits else []
        if self._regex is None:
            steps.insert(0, self._own_splitter())
        elif self.byte_level:
            as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
            steps += [_split(self._regex), as_bytes]
        else:
            marks = pre_tokenizers.Metaspace(prepend_scheme="never", split=False)
            steps += [_split(self._regex), marks]
        return pre_tokenizers.Sequence(steps) if len(steps) > 1 else steps[0]

    @property
    def _regex(self) -> str | None:
        if self.pattern is None and self.model != "bpe":
            return None
        regex = _regex(self.pattern or _BPE_PATTERN)
        cuts_numbers = len(_split(regex).pre_tokenize_str("123")) > 1
        if self.across_words:
            by_digit = cuts_numbers and not self.digits
            return rf"\p{{N}}|{_ACROSS_WORDS}" if by_digit else _ACROSS_WORDS
        if self.digits and cuts_numbers:
            return rf"\p{{N}}+|{regex}"  # keep the groups that the rule for digits has made
        return regex

    def _own_splitter(self) -> Any:
        if self.model == "unigram":
            return pre_tokenizers.Metaspace(prepend_scheme="first")
        if self.model == "wordpiece":
            return pre_tokenizers.BertPreTokenizer()
        if self.words == "icu":
            return pre_tokenizers.WhitespaceSplit()
        return pre_tokenizers.Whitespace()

    def _decoder(self) -> Any:
        if self.byte_level:
            return decoders.ByteLevel()
        if self._regex is None and not self.byte_fallback:
            own = {
                "unigram": decoders.Metaspace(prepend_scheme="first"),
                "wordpiece": decoders.WordPiece(cleanup=False),
            }
            return own.get(self.model)
        steps: list[Any] = [decoders.Replace("▁", " ")]
        if self.model == "wordpiece":
            steps.append(decoders.Replace(Regex(rf"\A{self.continuing_prefix}(?=[\s\S])"), ""))
        if self.byte_fallback:
            steps.append(decoders.ByteFallback())
        steps.append(decoders.Fuse())
        if self._regex is None:  # Unigram's own splitter puts a space before the text
            steps.append(decoders.Strip(" ", 1, 0))
        return decoders.Sequence(steps)


def _regex(pattern: str) -> str:
    """A pattern by name or in tiktoken's dialect, as the tokenizers library reads it."""
    return splitter(resolve_pattern(pattern, "The training"))["pattern"]["Regex"]


def _split(regex: str) -> Any:
    """Text between the matches is kept, as pre-tokens of its own."""
    with native_failures(f"The pattern {regex!r} is not a valid regex"):
        return pre_tokenizers.Split(Regex(regex), "isolated")
