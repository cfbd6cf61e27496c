"""The longest start of a text that fits a number of tokens.

Cutting the ids can end inside a character, and cutting at a token's span can give more tokens than
before. A longer start can also need fewer tokens than a shorter one. So every cut near the limit is
tried, from the longest down.
"""

from collections.abc import Callable, Sequence
from numbers import Integral

from toklab.core.errors import ToklabError
from toklab.core.messages import Option
from toklab.core.tokens import Token

_NEAR_TOKENS = 16  # a cut is taken to change no token further back than this
_NEAR_CHARACTERS = 1_000
_CHARACTERS_A_TOKEN = 5  # a first guess


def longest_start(
    text: str,
    max_tokens: int,
    encode: Callable[[str], Sequence[int]],
    tokenize: Callable[[str], Sequence[Token]],
) -> str:
    if isinstance(max_tokens, bool) or not isinstance(max_tokens, Integral) or max_tokens < 0:
        raise ToklabError(Option("max_tokens"), f" is {max_tokens!r}. Give a whole number from 0.")
    tokens = _first_tokens(text, max_tokens + 2 * _NEAR_TOKENS, tokenize)
    if len(tokens) <= max_tokens:
        return text
    first_over = tokens[max_tokens].start
    beyond = tokens[max_tokens + _NEAR_TOKENS :]
    longest = min(beyond[0].end if beyond else len(text), first_over + _NEAR_CHARACTERS)

    # Only the text from `anchor` on is encoded for each cut. What precedes it adds a constant.
    anchor = tokens[max_tokens - _NEAR_TOKENS].start if max_tokens > _NEAR_TOKENS else 0
    before = len(encode(text[:first_over])) - len(encode(text[anchor:first_over]))
    for end in range(longest, 0, -1):
        seems_to_fit = before + len(encode(text[anchor:end])) <= max_tokens
        if seems_to_fit and len(encode(text[:end])) <= max_tokens:
            return text[:end]
    return ""


def _first_tokens(
    text: str, wanted: int, tokenize: Callable[[str], Sequence[Token]]
) -> Sequence[Token]:
    """At least `wanted` tokens, or all there are, without encoding far past them."""
    length = wanted * _CHARACTERS_A_TOKEN
    while len(tokens := tokenize(text[:length])) < wanted and length < len(text):
        length *= 2
    return tokens
