"""Student's t interval for a mean over instances. Arrays have the shape (instances, columns)."""

from functools import cache
from math import ceil, cos, fsum, log2, pi, sin, sqrt, tan
from statistics import NormalDist

import numpy as np

from vtc.stats._bootstrap import Array

MIN_INSTANCES = 5  # with fewer, equal values on all instances are too often a matter of chance
ALPHA = 0.05
_POWER = 0.8


def t_interval(values: Array, alpha: float = ALPHA) -> tuple[Array, Array]:
    """Returns the bounds of each column's mean, which are NaN for too few instances."""
    instances = len(values)
    if instances < MIN_INSTANCES:
        return np.full(values.shape[1], np.nan), np.full(values.shape[1], np.nan)
    # Shifting by a member makes equal values give their own value, and no rounding error.
    shifted = values - values[0]
    means = values[0] + shifted.mean(axis=0)
    margins = t_quantile(instances - 1, alpha) * shifted.std(axis=0, ddof=1) / sqrt(instances)
    return means - margins, means + margins


def signs_beyond_noise(differences: Array, alpha: float = ALPHA) -> list[int]:
    """Returns 1 or -1 for each column whose mean is above or below zero beyond noise, or else 0."""
    low, high = (bound.round(9) for bound in t_interval(differences, alpha))
    # Equal differences give an interval without width, so the exact sign test decides on those.
    is_testable = (high > low) | (0.5 ** (len(differences) - 1) <= alpha)
    return np.where(is_testable, (low > 0).astype(int) - (high < 0), 0).tolist()  # type: ignore[no-any-return]


def instances_to_settle(differences: Array, alpha: float = ALPHA) -> int | None:
    """Estimates how many instances show a mean difference of this size four times out of five."""
    if len(differences) < MIN_INSTANCES or not (mean := round(float(differences.mean()), 9)):
        return None
    edge, power = (NormalDist().inv_cdf(p) for p in (1 - alpha / 2, _POWER))
    # The last term is Guenther's (1981) allowance for having to estimate the spread.
    needed = ((edge + power) * float(differences.std(ddof=1)) / mean) ** 2 + edge**2 / 2
    return max(ceil(needed), ceil(1 - log2(alpha)), len(differences) + 1)


@cache
def t_quantile(degrees: int, alpha: float) -> float:
    """Returns the value that a t variable exceeds in size with the chance `alpha`."""
    low, high = 0.0, pi / 2
    while low < (angle := (low + high) / 2) < high:
        low, high = (angle, high) if _central_mass(degrees, angle) < 1 - alpha else (low, angle)
    return sqrt(degrees) * tan(angle)


def _central_mass(degrees: int, angle: float) -> float:
    """P(|t| < sqrt(degrees) tan(angle)), by Abramowitz and Stegun's 26.7.3 and 26.7.4."""
    is_odd = degrees % 2
    steps = np.arange(2 + is_odd, degrees - 1, 2)
    series = fsum([degrees > 1, *np.cumprod((steps - 1) / steps * cos(angle) ** 2).tolist()])
    return (angle + sin(angle) * cos(angle) * series) * 2 / pi if is_odd else sin(angle) * series
