"""Every way to cut some words into pieces, and the sums over those ways that training needs."""

from itertools import pairwise

import numpy as np

from toklab.metrics.arrays import offsets_of, ranges

# A piece weighs its probability times SCALE for each character. Then the weights of the longest
# word stay within the range of a float, and no logarithm is needed.
LONGEST_WORD = 64  # characters
LEAST_PROBABILITY = 1e-9
SCALE = LEAST_PROBABILITY**-0.5


class Lattice:
    """A node before each character and after each word, and an edge wherever a piece occurs.

    Edges that end equally far into their words lie together, and are followed all at once.
    """

    def __init__(
        self, lengths: np.ndarray, starts: np.ndarray, ends: np.ndarray, pieces: np.ndarray
    ) -> None:
        """For words of these `lengths`, from each edge's two nodes and its piece."""
        self._firsts = offsets_of(lengths + 1)
        self._lasts = self._firsts[1:] - 1
        self._starts, self._ends, self._pieces = np.array([starts, ends, pieces], np.int32)
        self._depths = ranges(np.zeros_like(lengths), lengths + 1).astype(np.uint8)[ends]
        self._take(np.argsort(self._depths, kind="stable"))

    def keep(self, kept: np.ndarray) -> None:
        """Remove the edges of the pieces that are not `kept`."""
        self._take(np.flatnonzero(kept.take(self._pieces)))

    def totals(self, weights: np.ndarray) -> np.ndarray:
        """For each word, the sum over its paths of the product of their pieces' `weights`."""
        return self._forward(weights.take(self._pieces))[self._lasts]

    def add_uses(self, weights: np.ndarray, counts: np.ndarray, uses: np.ndarray) -> None:
        """Add each piece's expected uses, if each word occurs `counts` times: forward-backward."""
        of_edges = weights.take(self._pieces)
        reached, remaining = self._forward(of_edges), np.zeros(self._firsts[-1])
        remaining[self._lasts] = counts / reached[self._lasts]
        for edges in reversed(self._by_depth):
            of_edges[edges] *= remaining.take(self._ends[edges])
            np.add.at(remaining, self._starts[edges], of_edges[edges])
        np.add.at(uses, self._pieces, of_edges * reached.take(self._starts))

    def _forward(self, of_edges: np.ndarray) -> np.ndarray:
        reached = np.zeros(self._firsts[-1])
        reached[self._firsts[:-1]] = 1
        for edges in self._by_depth:
            arriving = reached.take(self._starts[edges]) * of_edges[edges]
            np.add.at(reached, self._ends[edges], arriving)
        return reached

    def _take(self, edges: np.ndarray) -> None:
        self._starts, self._ends = self._starts.take(edges), self._ends.take(edges)
        self._pieces, self._depths = self._pieces.take(edges), self._depths.take(edges)
        bounds = offsets_of(np.bincount(self._depths)).tolist()
        self._by_depth = [slice(*ends) for ends in pairwise(bounds)]
