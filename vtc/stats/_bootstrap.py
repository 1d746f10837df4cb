from collections.abc import Collection
from math import fsum

import numpy as np
from numpy.typing import NDArray

_PICKS_PER_BLOCK = 1 << 22


def mean(values: Collection[float]) -> float:
    """The same bits in any order and on any machine."""
    return fsum(values) / len(values)


def bootstrap_interval(
    values: NDArray[np.float64], *, resamples: int, seed: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Percentile 95% intervals of each column's mean, with the same resamples for every column.

    `values` has shape (instances, columns). Both results have shape (columns,).
    """
    instances = len(values)
    # NumPy freezes RandomState's stream for all its releases; Generator's may change.
    random = np.random.RandomState(seed)
    block = max(1, _PICKS_PER_BLOCK // instances)
    means = []
    for done in range(0, resamples, block):
        rows = min(block, resamples - done)
        picks = random.randint(instances, size=(rows, instances), dtype=np.int64)
        picks += np.arange(rows)[:, None] * instances
        weights = np.bincount(picks.ravel(), minlength=rows * instances).reshape(rows, instances)
        means.append(weights.astype(np.float64) @ values / instances)
    bounds = np.percentile(np.concatenate(means), [2.5, 97.5], axis=0)
    # Rounding in the product must not push a bound outside the values that it averages.
    low, high = np.clip(bounds, values.min(axis=0), values.max(axis=0))
    return low, high
