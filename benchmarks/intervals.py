"""Simulates how often an interval misses a mean or shows a false lead, with a fixed seed."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks.measure import Figure, Inputs
from tests.analysis import simulation
from tests.analysis.simulation import RATES, SHAPES, TRIALS, false_leads, misses
from vtc import stats

SIZES = (*range(stats.MIN_INSTANCES, 21), 23, 26, 29, 30, 40, 50, 100, 200, 800)


def figures(inputs: Inputs) -> Iterator[Figure]:
    random = np.random.default_rng(0)
    families = {name: [shape] for name, shape in SHAPES.items()}
    families["pass or fail"] = [simulation.passes(rate) for rate in RATES]
    families["shares"] = [simulation.shares(r, e) for r in RATES[::6] for e in (0.1, 1, 20)]
    for name, shapes in families.items():

        def worst_miss(size: int, shapes: list[simulation.Shape] = shapes) -> float:
            return float(max(misses(each, random, size, TRIALS // 4) for each in shapes))

        most = 10 if shapes[0].ceiling == 1 else 15
        yield _at_worst(f"One model's interval misses its mean, {name}", worst_miss, most)
    for name, shape in SHAPES.items():
        leads = partial(false_leads, shape, shape, random, trials=TRIALS)
        yield _at_worst(f"False leads in a pair, {name}", leads, 7.5)
        leaders = partial(simulation.false_leaders, shape, random, 24)
        yield _at_worst(f"False leads in a ranking of 24, {name}", leaders, 7.5)
    for outcomes in (10, 20):
        pair = simulation.STEADY, simulation.rarely_many(outcomes)
        leads = partial(false_leads, *pair, random, trials=TRIALS)
        yield _at_worst(f"False leads, steady against {outcomes} outcomes at once", leads, None)
    grids = [(size, draws) for size in (5, 30, 100) for draws in (2, 20, 100)]
    rate = max(simulation.false_leads_over_k(random, *each, TRIALS // 10) for each in grids)
    yield Figure("intervals", "False leads in % at any k of a comparison", 100 * rate, most=7.5)


def _at_worst(what: str, rate_at: Callable[[int], float], most: float | None) -> Figure:
    rates = {size: 100 * rate_at(size) for size in SIZES}
    worst = max(rates, key=rates.__getitem__)
    others = f"{rates[10]:.1f}% at 10 instances, {rates[200]:.1f}% at 200"
    return Figure("intervals", f"{what}, in % at {worst} ({others})", rates[worst], most=most)
