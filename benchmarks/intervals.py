"""How often an interval shows a lead between two equal models, in a seeded simulation."""

from collections.abc import Callable, Iterator
from math import comb

import numpy as np

from benchmarks.measure import Figure, Inputs
from vtc import stats
from vtc.analysis.curves import every_budget
from vtc.analysis.paired import alpha_for
from vtc.stats import Array

TRIALS = 20_000
SIZES = (*range(stats.MIN_INSTANCES, 21), 30, 50, 100, 200, 800)
Sampler = Callable[[np.random.Generator, tuple[int, ...]], Array]
# Each gives an instance's coverage. Its mean stands beside it.
SHAPES: dict[str, tuple[Sampler, float]] = {
    "counts": (lambda random, size: random.poisson(3, size).astype(float), 3),
    "pass or fail": (lambda random, size: (random.random(size) < 0.5).astype(float), 0.5),
    "skewed": (lambda random, size: random.lognormal(0, 1.5, size), float(np.exp(1.5**2 / 2))),
    "mostly zero": (lambda r, size: (r.random(size) < 0.1) * r.exponential(1, size), 0.1),
}


def misses(values: Array, truth: float) -> Array:
    low, high = stats.t_interval(values)
    return ((low > truth + 1e-9) | (high < truth - 1e-9)).astype(np.float64)


def false_leaders(sample: Sampler, random: np.random.Generator, models: int, size: int) -> float:
    """Returns the share of rankings of equal models in which some model is told from the leader."""
    values = sample(random, (size, TRIALS // 10, models))
    leader = np.take_along_axis(values, values.mean(axis=0).argmax(axis=1)[None, :, None], axis=2)
    told = stats.signs_beyond_noise(
        (leader - values).reshape(size, -1), stats.ALPHA / comb(models, 2)
    )
    return float(np.reshape(told, (-1, models)).any(axis=1).mean())


def false_leads_over_k(random: np.random.Generator, size: int, draws: int, trials: int) -> float:
    """Returns the share of comparisons of equal models in which a side leads at any k."""
    ks = every_budget(draws)
    chances = np.array(
        [[stats.inclusion_probability(draws, n, k) for k in ks] for n in range(draws + 1)]
    )
    weights = random.dirichlet(np.full(20, 0.3), size)  # of each instance's outcomes
    leads = 0
    for _ in range(trials):
        a, b = (chances[random.multinomial(draws, weights)[:, 1:]].sum(axis=1) for _ in "AB")
        leads += any(stats.signs_beyond_noise(b - a, alpha_for(ks)))
    return leads / trials


def figures(inputs: Inputs) -> Iterator[Figure]:
    random = np.random.default_rng(0)
    for name, (sample, mean) in SHAPES.items():
        rates = {
            n: 100 * misses(sample(random, (n, TRIALS)) - sample(random, (n, TRIALS)), 0).mean()
            for n in SIZES
        }
        worst = max(rates, key=rates.__getitem__)
        what = f"False leads in %, {name}, at the worst size ({worst} instances)"
        yield Figure("intervals", what, rates[worst], most=7.5)
        rates = {n: 100 * false_leaders(sample, random, 24, n) for n in (*SIZES[:16], 50, 200)}
        worst = max(rates, key=rates.__getitem__)
        what = f"The same in a ranking of 24 ({worst} instances)"
        yield Figure("intervals", what, rates[worst], most=7.5)
        few, many = (100 * misses(sample(random, (n, TRIALS)), mean).mean() for n in (10, 200))
        what = f"One model's interval misses its mean, in % at 200 instances ({few:.0f}% at 10)"
        yield Figure("intervals", what, many)
    shapes = [(size, draws) for size in (5, 20, 100) for draws in (2, 20, 100)]
    most = max(100 * false_leads_over_k(random, *shape, TRIALS // 10) for shape in shapes)
    yield Figure("intervals", "False leads in % at any k of a whole comparison", most, most=7.5)
