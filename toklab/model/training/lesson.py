"""What a training of rows is given, and what it reports."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from toklab.core.errors import ToklabError
from toklab.core.messages import Option

TRAIN_MINUTES = 10.0
MINUTES = Option("train_minutes")

Passage = list[int]


class Untrainable(ToklabError):
    """The network cannot be opened, or run for gradients."""


@dataclass(frozen=True)
class Lesson:
    """The rows that may move, and passages of text as token ids."""

    pieces: dict[int, list[int]]  # for each new token that moves, its old pieces by their old ids
    old_ids: list[int]  # old tokens that move too, by their new ids
    start: int  # the token before each passage
    train: list[Passage]  # each holds a token that moves
    validation: list[Passage]
    # Passages that hold no such token, each group with its weight beside the training text. Their
    # hidden states never change, so they are computed once, and keep the new rows' logits low.
    unchanged: list[tuple[list[Passage], float]]

    @property
    def ids(self) -> list[int]:
        return [*self.pieces, *self.old_ids]


@dataclass(frozen=True)
class Training:
    """How a training went. The losses are in bits for each token of the validation text."""

    rows: int
    tokens: int
    passes: float
    seconds: float
    loss_before: float
    loss: float
    out_of_time: bool  # the budget ended it while the loss was still falling


def check_minutes(value: Any) -> float:
    if value is None:
        return TRAIN_MINUTES
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ToklabError(
            MINUTES, f" is {value!r}. Give a number of minutes, or 0 for no training."
        )
    return float(value)
