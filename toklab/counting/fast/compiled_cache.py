"""A cache of pieces whose sums the kernels make."""

import numpy as np

from toklab.counting.compiled.kernels import pieces as kernels
from toklab.counting.compiled.native import run
from toklab.counting.fast.cache import PieceCache
from toklab.counting.tally import Uses

_IDS_A_PIECE = 100  # fewer pieces do not repay a count for each id of the vocabulary


class CompiledCache(PieceCache):
    def _sum_rows(self, numbers: np.ndarray, firsts: np.ndarray) -> np.ndarray:
        table = self._rows.values.view(np.uint16)  # wider counters are summed in two halves
        texts, width = len(firsts) - 1, table.shape[1]
        sums = np.zeros((texts, width), np.int32)
        run(kernels.sum_rows, table, width, numbers, firsts, texts, sums)
        if self._rows.values.dtype == np.uint16:
            return sums
        return sums[:, ::2] + (sums[:, 1::2] << 16)

    def _uses(self, tokenizer: int, pieces: Uses) -> Uses:
        size = self._job.engines[tokenizer].size
        if len(pieces.ids) * _IDS_A_PIECE < size:
            return super()._uses(tokenizer, pieces)
        cached, counts = self._ids[tokenizer], np.zeros(size, np.int64)
        ids = (cached.offsets.values, cached.ids.values)
        run(kernels.count_ids, *pieces, len(pieces.ids), *ids, counts)
        return Uses.of(counts)
