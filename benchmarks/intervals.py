"""How often an interval shows a lead between two equal models, in a seeded simulation."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Figure, Inputs
from tests.analysis.simulation import SHAPES, TRIALS, false_leaders, false_leads_over_k, misses
from vtc import stats

SIZES = (*range(stats.MIN_INSTANCES, 21), 30, 50, 100, 200, 800)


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
