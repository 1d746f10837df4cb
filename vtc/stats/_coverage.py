from collections.abc import Iterable
from functools import lru_cache
from math import comb, fsum


def subset_coverage(outcomes: Iterable[tuple[int, float]], draws: int, k: int) -> float:
    """Equation 3: the mean coverage of one instance over all size-k subsets of its draws.

    `outcomes` holds, for each distinct outcome, the number of draws with it and its weight.
    """
    if not 1 <= k <= draws:
        raise ValueError(f"k must be between 1 and the {draws} draws, not {k}")
    return fsum(weight * inclusion_probability(draws, hits, k) for hits, weight in outcomes)


@lru_cache(maxsize=1 << 16)
def inclusion_probability(draws: int, hits: int, k: int) -> float:
    """1 - C(draws - hits, k) / C(draws, k), as the nearest float. This is pass@k."""
    if not 0 <= hits <= draws:
        raise ValueError(f"an outcome cannot be in {hits} of {draws} draws")
    # The ratio is below exp(-hits * k / draws), and 1 - exp(-40) already rounds to 1.
    if hits * k > 40 * draws:
        return 1.0
    # The ratio is symmetric in hits and k; the smaller one keeps the integers short.
    fewer, more = sorted((hits, k))
    subsets = comb(draws, fewer)
    return (subsets - comb(draws - more, fewer)) / subsets


def chain_coverage(outcomes: Iterable[tuple[int, float]], chains: int, k: int) -> float:
    """Equation 4 for one instance: the mean coverage of its chains' first k attempts.

    `outcomes` holds, for each chain and each outcome in it, the 0-based position at which the
    outcome first appears and its weight.
    """
    return fsum(weight for position, weight in outcomes if position < k) / chains
