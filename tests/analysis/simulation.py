"""Equal models, to count how often an interval shows a lead. The benchmarks use them too."""

from collections.abc import Callable
from math import comb

import numpy as np

from vtc import stats
from vtc.analysis.curves import every_budget
from vtc.analysis.paired import alpha_for
from vtc.stats import Array

TRIALS = 20_000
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
