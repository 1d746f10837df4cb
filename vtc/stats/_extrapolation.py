import numpy as np
from numpy.typing import NDArray

from vtc.stats._bootstrap import Array


def expected_gain(
    draws: NDArray[np.int64], once: Array, twice: Array, singles: int, k: int
) -> Array:
    """Estimates the coverage that each instance gains from its own draws up to k attempts.

    `once` and `twice` hold each instance's weight of outcomes that are in one draw and in two, and
    `singles` counts the former. This is the Chao2 extrapolation of Chao et al. (2014), with one
    rate of decay for all instances, since a single instance has too few outcomes to show its own.
    """
    rare, repeated = float((draws - 1) @ once), float(twice.sum())
    if not rare or not (repeated or singles > 1):
        return np.zeros(len(draws))
    # Without repeats, Chao2's bias-corrected form stands in.
    odds = 2 * (repeated or float(once.sum()) / (singles - 1)) / rare
    decay = 1 / (1 + odds)
    return np.asarray(once / draws * (1 - decay ** np.maximum(k - draws, 0)) / odds)
