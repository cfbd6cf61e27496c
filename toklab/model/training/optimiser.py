"""An online Newton method for embedding rows, most of whose tokens are seen only a few times.

Adam gives a token that was seen once as large a step as a common one, and needs several passes to
undo that. Here a row is its start plus a few offsets: its own, one that it shares with the tokens
of the same first piece, one for the same last piece, and so on. Each offset has a Gaussian prior,
and moves by

    gradient / (times seen * curvature + 1 / prior variance)

as in a Kalman filter. The curvature is the covariance of the gradients, which all rows share.
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import torch

_REMEMBERED = 0.5  # of the earlier sightings; the rows have moved since
_CURVATURE_DECAY = 0.97
_LARGEST_GRADIENT = 4  # in medians of the batch; a few are a hundred times as large
_LARGEST_STEP = 0.1  # of the length of a typical row
_BLEND_RATE, _BLEND_STEPS = 0.03, 15


class Grouping(NamedTuple):
    """Rows with equal keys share an offset. `spread` is its prior deviation, in row deviations."""

    keys: Sequence[Hashable]
    spread: float


class Evidence:
    """What one batch says about the rows of one matrix."""

    def __init__(self, rows: torch.Tensor) -> None:
        self.gradient = torch.zeros_like(rows)
        self.seen = rows.new_zeros(len(rows))
        self.curvature = rows.new_zeros(rows.shape[1], rows.shape[1])

    def add_inputs(self, places: torch.Tensor, gradients: torch.Tensor) -> None:
        """The gradient at each token that was read, and the place of its row."""
        if not len(places):
            return
        gradients = _clipped(gradients, _LARGEST_GRADIENT * float(gradients.norm(dim=1).median()))
        self.gradient.index_add_(0, places, gradients)
        self.seen.index_add_(0, places, gradients.new_full((len(places),), 0.25))
        self.curvature += gradients.T @ gradients

    def add_outputs(self, states: torch.Tensor, errors: torch.Tensor) -> None:
        """The hidden states that were predicted from, and the gradient at the rows' logits."""
        self.gradient += errors.T @ states
        surprise = errors.abs() / 2
        self.seen += surprise.sum(0)
        self.curvature += (states.T * surprise.sum(1)) @ states


class RowOptimiser:
    """Moves `rows` in place. `directions` are changes of all rows at once, each by one factor."""

    def __init__(
        self,
        rows: torch.Tensor,
        deviation: float,
        groupings: Sequence[Grouping],
        directions: torch.Tensor,
    ) -> None:
        self.rows = rows
        self._groups = [
            (_numbered(keys, rows.device), (spread * deviation) ** -2) for keys, spread in groupings
        ]
        self._longest_step = _LARGEST_STEP * deviation * rows.shape[1] ** 0.5
        self._total = Evidence(rows)
        self._weight = 0.0  # of the sightings in the decayed curvature
        self._steps = 0
        self._directions = directions
        self._blend = rows.new_zeros(len(directions), requires_grad=True)
        self._adam = torch.optim.Adam([self._blend], _BLEND_RATE, betas=(0.7, 0.99))

    def step(self, evidence: Evidence) -> None:
        self._update_curvature(evidence)
        self._total.seen += evidence.seen
        seen = _REMEMBERED * self._total.seen + 2 * evidence.seen
        gradient = evidence.gradient @ self._axes
        times = torch.stack([_sum_by(group, seen) for group, _ in self._groups]).clamp(min=1e-9)
        # Offsets that were seen equally often are shared by the same rows, and split one step.
        alike = torch.minimum(times[:, None], times) / torch.maximum(times[:, None], times)
        change = torch.zeros_like(gradient)
        for (group, precision), count in zip(self._groups, times * alike.sum(1), strict=True):
            change += _sum_by(group, gradient) / (count[:, None] * self._scales + precision)
        self.rows -= _clipped(change, self._longest_step) @ self._axes.T
        self._steps += 1
        self._step_blend(evidence.gradient)

    def _update_curvature(self, evidence: Evidence) -> None:
        self._total.curvature.mul_(_CURVATURE_DECAY).add_(evidence.curvature)
        self._weight = _CURVATURE_DECAY * self._weight + float(evidence.seen.sum())
        scales, self._axes = torch.linalg.eigh(self._total.curvature / max(self._weight, 1e-6))
        self._scales = scales.clamp(min=0)

    def _step_blend(self, gradient: torch.Tensor) -> None:
        before = self._blend.detach().clone()
        self._blend.grad = self._directions.flatten(1) @ gradient.flatten()
        self._adam.param_groups[0]["lr"] = _BLEND_RATE / (1 + self._steps / _BLEND_STEPS)
        self._adam.step()
        self.rows += torch.tensordot(self._blend.detach() - before, self._directions, 1)


def _sum_by(group: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """For each row, the sum of the values of its group."""
    return torch.zeros_like(values).index_add_(0, group, values)[group]


def _clipped(vectors: torch.Tensor, length: float) -> torch.Tensor:
    return vectors * (length / vectors.norm(dim=1, keepdim=True).clamp(min=1e-30)).clamp(max=1)


def _numbered(keys: Sequence[Hashable], device: torch.device) -> torch.Tensor:
    numbers: dict[Hashable, int] = {}
    return torch.tensor([numbers.setdefault(key, len(numbers)) for key in keys], device=device)
