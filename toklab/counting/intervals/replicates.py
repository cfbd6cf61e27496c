"""The totals of a pass, resampled: what a metric's interval is computed from."""

from collections.abc import Iterator, Sequence

import numpy as np

from toklab.counting.intervals.bootstrap import Bootstrap
from toklab.counting.totals import Totals, by_counter
from toklab.metrics.declarations import Counts


class Replicates:
    def __init__(self, totals: Totals, seed: int) -> None:
        self._job, self._groups, self._reference = totals.job, totals.tally.groups, totals.reference
        self._bootstrap = Bootstrap(seed, parallel=totals.reference is not None)

    def by_group(self) -> Iterator[tuple[str | None, dict[int, Counts]]]:
        """Each group, and last the whole corpus as None, with each tokenizer's replicates.

        With fewer than two documents to resample, there are none.
        """
        reference = None if self._reference is None else self._resample(self._reference)
        aligned, whole = [], np.zeros(1)
        for name, group in self._groups.items():
            resampled = self._resample(name)
            whole = whole + resampled
            if reference is not None:
                aligned.append(resampled)
            yield name, self._counts(resampled, reference) if group.documents > 1 else {}
        # The groups of a parallel corpus are resampled together, a line at a time.
        draws = sum(group.documents for group in self._groups.values()) // (len(aligned) or 1)
        yield None, self._counts(whole, None, aligned) if draws > 1 else {}

    def _resample(self, group: str) -> np.ndarray:
        return self._bootstrap.replicates(group, self._groups[group].slots)

    def _counts(
        self, resampled: np.ndarray, reference: np.ndarray | None, groups: Sequence[np.ndarray] = ()
    ) -> dict[int, Counts]:
        return {
            index: self._counts_of(index, resampled, reference, groups)
            for index in range(len(self._job.engines))
        }

    def _counts_of(
        self,
        tokenizer: int,
        resampled: np.ndarray,
        reference: np.ndarray | None = None,
        groups: Sequence[np.ndarray] = (),
    ) -> Counts:
        return Counts(
            totals=by_counter(self._job.resampled_columns, resampled, tokenizer),
            vocabulary=len(self._job.engines[tokenizer].ids),
            reference=None if reference is None else self._counts_of(tokenizer, reference),
            groups=[self._counts_of(tokenizer, group) for group in groups],
        )
