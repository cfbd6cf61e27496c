"""Student's t distribution. Two functions do not justify importing SciPy at every start."""

import math
from functools import cache

import numpy as np

_NODES = 96


def two_sided_p(t: float, degrees: float) -> float:
    """The chance of a value further from zero than `t`.

    With t = √degrees · tan(angle), the density is proportional to cos(angle) ** (degrees - 1).
    """
    nodes, weights = _quadrature()
    start = math.atan(abs(t) / math.sqrt(degrees))
    half_width = (math.pi / 2 - start) / 2
    angles = start + half_width * (nodes + 1)
    tail = half_width * float(weights @ np.cos(angles) ** (degrees - 1))
    log_gammas = math.lgamma(degrees / 2) - math.lgamma((degrees + 1) / 2)
    return min(tail / (math.sqrt(math.pi) / 2 * math.exp(log_gammas)), 1.0)


@cache
def critical_value(degrees: float) -> float:
    """The t that 5% of values lie beyond, on both sides together."""
    low, high = 1.9, 13.0  # for infinitely many degrees of freedom, and for one
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_p(middle, degrees) > 0.05 else (low, middle)
    return low


@cache
def _quadrature() -> tuple[np.ndarray, np.ndarray]:
    return np.polynomial.legendre.leggauss(_NODES)
