"""The token model that every family shares."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

from toklab.core.errors import ToklabError, notice

Span = tuple[int, int]

_Tuple = TypeVar("_Tuple", bound=tuple[Any, ...])

MAX_RANGE = 1_000_000
MAX_DIGITS = 18  # of any count or id; Python refuses to read or print thousands of them
_SURROGATE = re.compile("[\ud800-\udfff]")


class Kind(StrEnum):
    """What a token is. It follows from the id, never from the spelling."""

    TEXT = "text"
    PARTIAL = "partial"  # its bytes are not whole UTF-8 characters
    SPECIAL = "special"
    UNKNOWN = "unknown"
    MARKER = "marker"  # stands for no text, as a bare TokenMonster capcode does


class Token(NamedTuple):
    """An id, the bytes it stands for in running text, and the code points `text[start:end]`.

    Tokens that share a character share its span. A token that the tokenizer inserted, such as a
    leading space, has an empty span.
    """

    id: int
    bytes: bytes
    start: int
    end: int
    kind: Kind


def named(kind: type[_Tuple], rows: Iterable[tuple[Any, ...]]) -> Iterator[_Tuple]:
    """`kind(*row)` for each row, without a named tuple's slow constructor."""
    return map(tuple.__new__, repeat(kind), rows)


@dataclass(frozen=True)
class TokenRange:
    """Numbered tokens: `pattern` with `{i}` replaced by `count` numbers from `start`.

    >>> list(TokenRange("<|semantic:{i}|>", 2))
    ['<|semantic:0|>', '<|semantic:1|>']
    """

    pattern: str
    count: int
    start: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.pattern, str) or self.pattern.count("{i}") != 1:
            raise ToklabError(
                f"The range {self.pattern!r} must hold {{i}} once, where the number goes, "
                "as in '<|semantic:{i}|>'."
            )
        if not (isinstance(self.count, int) and isinstance(self.start, int)):
            raise ToklabError(f"The range {self.pattern!r} needs whole numbers as count and start.")
        if not 0 < self.count <= MAX_RANGE:
            raise _wrong_count(self.pattern, short_number(self.count))
        if abs(self.start) >= 10**MAX_DIGITS:
            raise ToklabError(f"The range {self.pattern!r} starts at too long a number.")

    def __iter__(self) -> Iterator[str]:
        for index in range(self.start, self.start + self.count):
            yield self.pattern.replace("{i}", str(index))

    def __len__(self) -> int:
        return self.count


class RangeIds(NamedTuple):
    """Where a numbered range lies in a vocabulary. `ids` maps each number to its id."""

    first_id: int
    last_id: int
    ids: dict[int, int]


def parse_range(text: str) -> TokenRange | str:
    """Read the typed form of a range, `<|semantic:{i}|>*1024`; other text is one token."""
    match = re.fullmatch(r"(.*\{i\}.*?)\s*[*×]\s*(\d[\d,_]*)", text, re.DOTALL)
    if not match and "{i}" in text:
        raise ToklabError(f"The range {text!r} has no count. Write it as in '<|code:{{i}}|>*1024'.")
    if not match:
        return text
    digits = re.sub("[,_]", "", match[2])
    if len(digits) > MAX_DIGITS:
        raise _wrong_count(match[1], f"a {len(digits):,}-digit number of")
    return TokenRange(match[1], int(digits))


def _wrong_count(pattern: str, count: str) -> ToklabError:
    return ToklabError(f"The range {pattern!r} has {count} tokens; give 1 to {MAX_RANGE:,}.")


def short_number(number: int) -> str:
    """A user's number for a message, however large: 1,024 or 1.0e+5000."""
    return f"{number:,}" if abs(number) < 10**MAX_DIGITS else f"{Decimal(number):.1e}"


def well_formed(text: str) -> str:
    """`text` with each surrogate, which UTF-8 cannot hold, replaced by U+FFFD."""
    if not isinstance(text, str):
        raise ToklabError(f"Expected text but got {type(text).__name__}; pass a str.")
    try:
        if not text.isascii():
            text.encode("utf-16")  # several times faster than a search for surrogates
    except UnicodeEncodeError:
        notice("The text holds lone surrogates, which are not characters; each was read as U+FFFD.")
        return _SURROGATE.sub("\ufffd", text)
    return text


def is_whole(piece: bytes) -> bool:
    """Whether `piece` consists of whole UTF-8 characters."""
    try:
        piece.decode()
    except UnicodeDecodeError:
        return False
    return True
