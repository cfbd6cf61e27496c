"""tiktoken's encoder, built only once there is enough text to repay it.

Building it takes longer than reading the ranks. Byte-pair encoding looks up nothing but parts of
the text, so an encoder that has just those tokens gives the same ids, and is built at once.
"""

from functools import cached_property
from itertools import combinations
from typing import Any

from toklab.tokenizer.formats.huggingface.specs import disguise

_SHORT_TEXT, _LONG_TEXT = 100, 1000  # characters
_SHORT_CALLS = 3  # each compiles the pattern anew
# With no special token at all, tiktoken would search for the empty string at every byte.
_NEVER = {disguise(0, 16): 2**32 - 1}


class Encoder:
    def __init__(self, ranks: dict[bytes, int], pattern: str) -> None:
        self._ranks, self._pattern = ranks, pattern
        self._calls = 0

    @cached_property
    def whole(self) -> Any:
        """The `tiktoken.Encoding` with every token."""
        self._calls = _SHORT_CALLS
        return self._build(self._ranks)

    def encode(self, text: str) -> list[int]:
        size = len(text)
        if size > _LONG_TEXT:  # where its pattern gives up, `encode_ordinary` would print a panic
            return self.whole.encode(text, disallowed_special=())
        if self._calls >= _SHORT_CALLS or size > _SHORT_TEXT:
            return self.whole.encode_ordinary(text)
        if not size:
            return []
        self._calls += 1
        data = text.encode()
        parts = {data[start:end] for start, end in combinations(range(len(data) + 1), 2)}
        ranks = {part: self._ranks[part] for part in parts if part in self._ranks}
        return self._build(ranks).encode(text, disallowed_special=())

    def _build(self, ranks: dict[bytes, int]) -> Any:
        import tiktoken  # on use, so that the other formats load without it

        return tiktoken.Encoding(
            "toklab", pat_str=self._pattern, mergeable_ranks=ranks, special_tokens=_NEVER
        )
