"""The tokens that a BPE token is merged from. It is reachable only while they are kept."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

import numpy as np

from toklab.tokenizer.formats.huggingface.engine import HuggingFaceEngine


class Parts:
    """A converted rank file lists every way to split a token, of which encoding takes only one."""

    def __init__(self, engine: HuggingFaceEngine) -> None:
        self._engine, self._merges = engine, engine.arrays.merges
        self._spelt_as_text = not (engine.notation.prefix or engine.notation.suffix)
        by_token = self._merges[np.argsort(self._merges[:, 2], kind="stable")]
        self._halves = by_token[:, :2].ravel().tolist()
        self._starts = (2 * np.searchsorted(by_token[:, 2], np.arange(engine.size + 1))).tolist()
        self._taken: dict[int, list[int]] = {}

    def closed(self, ids: set[int]) -> set[int]:
        """`ids` and all that they are merged from."""
        kept = np.isin(self._merges, np.fromiter(ids, np.int64))
        incomplete = self._merges[kept[:, 2] & ~kept.all(axis=1), 2].tolist()
        return ids | self.missing((part for i in set(incomplete) for part in self.of(i)), ids)

    def missing(self, ids: Iterable[int], kept: set[int]) -> set[int]:
        """`ids` and all that they are merged from, but for what is `kept` already."""
        needed: set[int] = set()
        waiting = list(ids)
        while waiting:
            token_id = waiting.pop()
            if token_id not in needed and token_id not in kept:
                needed.add(token_id)
                if not kept.issuperset(self._listed(token_id)):
                    waiting += self.of(token_id)
        return needed

    def of(self, token_id: int) -> list[int]:
        listed = self._listed(token_id)
        if len(listed) <= 2 or not self._spelt_as_text:
            return listed
        if token_id not in self._taken:
            self._taken[token_id] = self._last_merge(token_id) or listed
        return self._taken[token_id]

    def _listed(self, token_id: int) -> list[int]:
        return self._halves[self._starts[token_id] : self._starts[token_id + 1]]

    def _last_merge(self, token_id: int) -> list[int] | None:
        """Encode the token's own spelling, which is merged in the same way wherever it stands."""
        ranks, joined = self._ranks
        never = len(joined)
        symbols = [self._characters.get(c, -1) for c in self._engine.spellings[token_id]]
        while True:
            found = [ranks.get(pair, never) for pair in pairwise(symbols)]
            if (best := min(found)) == never:
                return None
            if len(symbols) == 2:
                return symbols
            at = found.index(best)
            symbols[at : at + 2] = [joined[best]]

    @cached_property
    def _ranks(self) -> tuple[dict[tuple[int, int], int], list[int]]:
        left, right, joined = self._merges.T.tolist()
        return dict(zip(zip(left, right, strict=True), range(len(left)), strict=True)), joined

    @cached_property
    def _characters(self) -> dict[str, int]:
        arrays = self._engine.arrays
        rows = np.flatnonzero(np.diff(arrays.offsets) == 1)
        return dict(zip(arrays.spellings(rows), arrays.ids[rows].tolist(), strict=True))
