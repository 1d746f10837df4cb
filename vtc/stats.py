"""Computes the paper's statistics. Every function takes numbers and returns numbers."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from math import comb, cos, fsum, pi, sin, sqrt, tan
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

MIN_INSTANCES = 5  # for an interval
ALPHA = 0.05
TOP = 5
_FEW_INSTANCES = 30  # below which a sample says little about how large a value can be
_UNSEEN_FACTOR = 5  # how many times the largest value of so few instances another one may have
_POWER = 0.8
_MOST_INSTANCES = 10**12
_CELLS_PER_BLOCK = 1 << 20
# Values that agree this far are equal, so that the order of additions decides no rank.
_DECIMALS = 9


# Coverage


@lru_cache(maxsize=1 << 16)
def inclusion_probability(draws: int, hits: int, k: int) -> float:
    """Returns 1 - C(draws - hits, k) / C(draws, k) as the nearest float. This is pass@k.

    Equation 3 is the sum of this over an instance's outcomes, each times its weight.
    """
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
    """Returns equation 4 for one instance: the mean coverage of its chains' first k attempts.

    `outcomes` holds, for each chain and each outcome in it, the 0-based position at which the
    outcome first appears and its weight.
    """
    return fsum(weight for position, weight in outcomes if position < k) / chains


def added_coverage(draws: Sequence[Mapping[str, float]], k: int) -> list[float]:
    """Returns the coverage that each draw adds to k - 1 of the others, averaged over all such sets.

    A draw maps each of its outcomes to the weight. k is from 1 to the number of draws.
    """
    hits = Counter(outcome for draw in draws for outcome in draw)
    is_new = {
        outcome: 1 - inclusion_probability(len(draws) - 1, count - 1, k - 1)
        for outcome, count in hits.items()
    }
    return [fsum(weight * is_new[outcome] for outcome, weight in draw.items()) for draw in draws]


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


# Means over instances, and their intervals. Values have the shape (instances, columns).


def mean(values: Collection[float]) -> float:
    """Returns the mean, with the same bits in any order and on any machine."""
    return fsum(values) / len(values)


def column_means(values: Array) -> Array:
    """Returns the `mean` of each column."""
    return np.array([mean(column) for column in values.T.tolist()])


def resample(values: Array, *, resamples: int, seed: int | Sequence[int]) -> Iterator[Array]:
    """Yields each column's mean in each resample of the instances, in blocks of bounded size.

    A block has the shape (resamples, columns). All columns share their resamples.
    """
    instances = len(values)
    # NumPy freezes RandomState's stream for all its releases; Generator's may change.
    random = np.random.RandomState(seed)
    block = max(1, _CELLS_PER_BLOCK // max(values.shape))
    for done in range(0, resamples, block):
        rows = min(block, resamples - done)
        picks = random.randint(instances, size=(rows, instances), dtype=np.int64)
        picks += np.arange(rows)[:, None] * instances
        weights = np.bincount(picks.ravel(), minlength=rows * instances).reshape(rows, instances)
        yield weights.astype(np.float64) @ values / instances


def percentile_interval(resampled: Array) -> Array:
    """Returns the 95% interval along the first axis. It is NaN if any resample's value is."""
    return np.asarray(np.percentile(resampled, [2.5, 97.5], axis=0))


def bootstrap_interval(values: Array, *, resamples: int, seed: int) -> tuple[Array, Array]:
    """Returns the percentile bootstrap's bounds of each column's mean."""
    bounds = percentile_interval(np.vstack(list(resample(values, resamples=resamples, seed=seed))))
    # Rounding in the product must not push a bound outside the values that it averages.
    low, high = np.clip(bounds, values.min(axis=0), values.max(axis=0))
    return low, high


def mean_interval(values: Array, ceilings: Array, alpha: float = ALPHA) -> tuple[Array, Array]:
    """Returns the bounds of each column's mean, for values from 0 to that column's ceiling.

    A sample of a few instances often lacks the rare ones that decide the mean. So each bound is
    worked out as if there were one more instance, at that end of the range. This is the bound of
    Learned-Miller and Thomas (2019), also known as Gaffke's. For zeros and ones, it is that of
    Clopper and Pearson.

    A ceiling may be infinite. The bounds are NaN for too few instances.
    """
    ends = _range_ends(values, ceilings, len(values))
    return np.maximum(-_upper_bound(-values, 0 * ends, alpha), 0), _upper_bound(values, ends, alpha)


def difference_interval(
    values: Array, ceilings: Array, alpha: float = ALPHA
) -> tuple[Array, Array]:
    """Returns `mean_interval` for paired differences, which may be as low as minus the ceiling."""
    ends = _range_ends(values, ceilings, len(values))
    return -_upper_bound(-values, ends, alpha), _upper_bound(values, ends, alpha)


def signs_beyond_noise(differences: Array, ceilings: Array, alpha: float = ALPHA) -> list[int]:
    """Returns 1 or -1 for each column whose mean is above or below zero beyond noise, or else 0."""
    low, high = difference_interval(differences, ceilings, alpha)
    return ((low > 0).astype(int) - (high < 0)).tolist()  # type: ignore[no-any-return]


def instances_to_settle(differences: Array, ceiling: float, alpha: float = ALPHA) -> int | None:
    """Estimates how many instances show a mean difference of this size four times out of five."""
    values = -np.sign(differences.mean()) * differences[:, None]
    sizes = np.geomspace(len(values) + 1, _MOST_INSTANCES, 2000).round()
    # One sample in five has a mean that is nearer to zero than this.
    unlucky = values.mean() + NormalDist().inv_cdf(_POWER) * values.std() / np.sqrt(sizes)
    ends = _range_ends(values, np.array([ceiling]), sizes)
    bounds = _bound_from_moments(sizes, unlucky, values.var(), values.min(), ends, alpha)
    return next((int(each) for each in sizes[bounds < 0]), None)


def _range_ends(values: Array, ceilings: Array, instances: int | Array) -> Array:
    """Returns the largest size that an unseen instance's value is taken to have."""
    seen = np.abs(values).max(axis=0)
    supposed = np.maximum(seen, 1) * np.where(instances < _FEW_INSTANCES, _UNSEEN_FACTOR, 1)
    return np.asarray(np.maximum(seen, np.minimum(supposed, ceilings)))


def _upper_bound(values: Array, ends: Array, alpha: float) -> Array:
    if len(values) < MIN_INSTANCES:
        return np.full(values.shape[1], np.nan)
    moments = values.mean(axis=0), values.var(axis=0), values.min(axis=0)
    return _bound_from_moments(len(values), *moments, ends, alpha)


def _bound_from_moments(
    size: int | Array, mean: Array, variance: Array, lowest: Array, end: Array, alpha: float
) -> Array:
    """Returns the 1 - alpha / 2 quantile of a mean of the values and `end` with random weights.

    The weights are uniform on the simplex. That mean is taken to have the beta distribution with
    its range, its mean and its variance, which is exact if there are only two different values.
    """
    centre = (size * mean + end) / (size + 1)
    spread = size * (variance + (end - mean) ** 2 / (size + 1)) / (size + 1) / (size + 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (centre - lowest) / (end - lowest)
        total = (centre - lowest) * (end - centre) / spread - 1
        quantile = _beta_quantile(share * total, (1 - share) * total, 1 - alpha / 2)
    # There is no quantile if all values are at the end, or if it is too near the end to work out.
    return np.where(np.isfinite(quantile), lowest + (end - lowest) * quantile, end)


def _beta_quantile(a: Array, b: Array, chance: float) -> Array:
    """Uses Paulson's approximation to the F distribution (Abramowitz and Stegun, 26.6.15)."""
    z, p, q = NormalDist().inv_cdf(chance), 1 / (9 * a), 1 / (9 * b)
    divisor = (1 - q) ** 2 - z**2 * q
    root = ((1 - p) * (1 - q) + z * np.sqrt(p * divisor + q * (1 - p) ** 2)) / divisor
    return np.where(divisor > 0, 1 / (1 + b / (a * root**3)), np.nan)


def t_interval(values: Array, alpha: float = ALPHA) -> tuple[Array, Array]:
    """Returns Student's bounds of each column's mean, which are NaN for too few instances."""
    instances = len(values)
    if instances < MIN_INSTANCES:
        return np.full(values.shape[1], np.nan), np.full(values.shape[1], np.nan)
    # Shifting by a member makes equal values give their own value, and no rounding error.
    shifted = values - values[0]
    means = values[0] + shifted.mean(axis=0)
    margins = t_quantile(instances - 1, alpha) * shifted.std(axis=0, ddof=1) / sqrt(instances)
    return means - margins, means + margins


@cache
def t_quantile(degrees: int, alpha: float) -> float:
    """Returns the value that a t variable exceeds in size with the chance `alpha`."""
    low, high = 0.0, pi / 2
    while low < (angle := (low + high) / 2) < high:
        low, high = (angle, high) if _central_mass(degrees, angle) < 1 - alpha else (low, angle)
    return sqrt(degrees) * tan(angle)


def _central_mass(degrees: int, angle: float) -> float:
    """Returns P(|t| < sqrt(degrees) tan(angle)), by Abramowitz and Stegun's 26.7.3 and 26.7.4."""
    is_odd = degrees % 2
    steps = np.arange(2 + is_odd, degrees - 1, 2)
    series = fsum([degrees > 1, *np.cumprod((steps - 1) / steps * cos(angle) ** 2).tolist()])
    return (angle + sin(angle) * cos(angle) * series) * 2 / pi if is_odd else sin(angle) * series


# Rankings. Configurations are the last axis, and any axes before it, such as resamples, are kept.


def difference(first: Array, second: Array) -> Array:
    """Returns `first - second`, which is exactly 0 if they are equal."""
    gap = np.asarray(first - second)
    return np.where(np.abs(gap) < 10.0**-_DECIMALS, 0.0, gap)


def ratio(numerator: Array, denominator: Array) -> Array:
    """Returns the quotient, which is NaN where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))


def rank_order(values: Array) -> NDArray[np.intp]:
    """Returns the indices from the highest value down. Of equal values, the earlier comes first."""
    return np.argsort(-values.round(_DECIMALS), axis=-1, kind="stable")


def ranks(values: Array) -> NDArray[np.intp]:
    """Returns each value's place in `rank_order`, from 1."""
    return np.argsort(rank_order(values), axis=-1) + 1


def top_regret(selector: Array, target: Array) -> Array:
    """Returns the mean relative shortfall in `target` of the five that `selector` ranks highest."""
    best = target.max(axis=-1)
    chosen = np.take_along_axis(target, rank_order(selector)[..., :TOP], axis=-1)
    shortfall = difference(best, chosen.mean(axis=-1))
    return _if_defined(ratio(shortfall, best), selector, target)


def is_top_tied(selector: Array, target: Array) -> bool:
    """Tells whether another order of one selector's equal values would change its `top_regret`."""
    ordered = selector[rank_order(selector)]
    if len(ordered) <= TOP or difference(ordered[TOP - 1], ordered[TOP]) != 0:
        return False
    tied = target[difference(selector, ordered[TOP]) == 0]
    return bool(difference(tied.max(), tied.min()) > 0)


def random_regret(target: Array) -> Array:
    """Returns the relative shortfall in `target` that choosing at random has on average."""
    best = target.max(axis=-1)
    return ratio(difference(best, target.mean(axis=-1)), best)


def top_agreement(selector: Array, target: Array) -> Array:
    """Counts the configurations that are in the Top-5 of both."""
    chosen, best = rank_order(selector)[..., :TOP, None], rank_order(target)[..., None, :TOP]
    return _if_defined((chosen == best).sum(axis=(-1, -2)).astype(np.float64), selector, target)


def spearman(first: Array, second: Array) -> Array:
    """Returns the correlation of ranks, with equal values sharing their mean rank."""

    def centred_ranks(values: Array) -> Array:
        return np.asarray(np.sign(difference(values[..., None], values[..., None, :])).sum(axis=-1))

    x, y = centred_ranks(first), centred_ranks(second)
    return ratio((x * y).sum(axis=-1), np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1)))


def _if_defined(result: Array, selector: Array, target: Array) -> Array:
    """Returns NaN for five or fewer configurations, a lacking measure, or a target of all 0."""
    known = ~np.isnan(selector + target).any(axis=-1) & (target.max(axis=-1) > 0)
    return np.where(known & (target.shape[-1] > TOP), result, np.nan)
