"""ICU's words in a form that `tokenizer.json` can hold.

ICU finds the words of Chinese, Japanese, Thai, Lao, Khmer and Burmese with dictionaries, for which
the file has no place. So ICU decides what the vocabulary learns, and the vocabulary then serves as
the dictionary: the pre-tokenizer is a pattern that takes the longest known word. The tokenizer in
memory is that same pattern, and so gives the ids that the saved one does.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby

from icu4py.breakers import WordBreaker
from tokenizers import Regex, pre_tokenizers

from toklab.tokenizer.formats.huggingface.specs import Spec

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\p{{L}}\p{{Nd}}\p{{Pc}}&&[^{_UNSPACED}]]"
_JOINED = r"[\p{M}\x{200C}\x{200D}\x{AD}]*"
_INSIDE = r"(?<=[\p{L}\p{M}])['’.·](?=\p{L})|(?<=\d)['’.,;](?=\d)"
_RUN = rf"(?:{_LETTER}{_JOINED})+"
_BY_RULE = rf"{_RUN}(?:(?:{_INSIDE}){_RUN})*|\S{_JOINED}"
_MAX_LISTED = 40
_MAX_BRANCHES = 16


def spaced(texts: Iterable[str]) -> Iterator[str]:
    """Each text with a space between its ICU words."""
    return (" ".join(WordBreaker(text, "root")) for text in texts)


def pre_tokenizer(vocabulary: Iterable[str]) -> Spec:
    """Cuts by ICU's rules for spaced scripts, and by known words where the rules fall short."""
    by_rule = pre_tokenizers.Split(Regex(_BY_RULE), "removed", invert=True)
    listed = sorted(
        word
        for word in vocabulary
        if len(word) <= _MAX_LISTED and len(by_rule.pre_tokenize_str(word)) > 1
    )
    if not listed:
        return _keeping(_BY_RULE)
    word_ends = rf"(?!\p{{M}})(?!(?<={_LETTER}){_LETTER})"
    return _keeping(f"{_longest(listed)}{word_ends}|{_BY_RULE}")


def _keeping(pattern: str) -> Spec:
    return {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True}


def _longest(words: list[str]) -> str:
    """A pattern for the longest of the sorted `words`."""
    branches = [
        (_literal(first), _longest([word[1:] for word in group]))
        for first, group in groupby(filter(None, words), key=lambda word: word[0])
    ]
    if not branches:
        return ""
    if len(branches) == 1 and words[0]:
        return _one_of(branches)
    return f"(?:{_one_of(branches)})" + ("" if words[0] else "?")


def _one_of(branches: list[tuple[str, str]]) -> str:
    """Alternatives are tried one by one, so thousands of first characters go into ranges."""
    if len(branches) <= _MAX_BRANCHES:
        return "|".join(first + rest for first, rest in branches)
    step = -(-len(branches) // _MAX_BRANCHES)
    ranges = [branches[at : at + step] for at in range(0, len(branches), step)]
    return "|".join(f"(?=[{part[0][0]}-{part[-1][0]}])(?:{_one_of(part)})" for part in ranges)


def _literal(character: str) -> str:
    plain = character.isalnum() or not character.isascii()
    return character if plain else rf"\x{{{ord(character):X}}}"
