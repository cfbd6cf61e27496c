"""How often each id occurs in each group.

Occurrences of pieces are only noted at first. A piece's ids are then looked up once for many
batches, and not once for each.
"""

import numpy as np

from toklab.counting.fast.cache import PieceCache
from toklab.counting.fast.segmenters import Segmenter
from toklab.counting.job import Job
from toklab.counting.tally import NO_USES, Uses, add_uses


class IdCounter:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._caches: dict[Segmenter, PieceCache] = {}
        self._uses: dict[tuple[str, int], Uses] = {}

    def add(self, segmenter: Segmenter, cache: PieceCache, group: str, pieces: np.ndarray) -> None:
        if not self._job.counts_ids:
            return
        latest = self._caches.setdefault(segmenter, cache)
        if latest is not cache or latest.noted > self._job.tuning.noted_pieces:
            self._collect(segmenter)
        self._caches[segmenter] = cache
        cache.note(group, pieces)

    def finish(self) -> dict[tuple[str, int], Uses]:
        """The id counts, by group and tokenizer."""
        for segmenter in self._caches:
            self._collect(segmenter)
        return self._uses

    def _collect(self, segmenter: Segmenter) -> None:
        working = [measurer.index for measurer in segmenter.working]
        for group, index, uses in self._caches[segmenter].take_uses(working):
            self._uses[group, index] = add_uses(self._uses.get((group, index), NO_USES), uses)
