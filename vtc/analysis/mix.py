"""How to share a budget of attempts among configurations.

An outcome is missed by a mix only if each configuration's share misses it. Draws of different
configurations are independent, so the product of equation 3's miss rates is unbiased too.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import combinations_with_replacement, groupby, product
from math import comb

import numpy as np

from vtc import stats
from vtc.analysis.curves import Rows, with_intervals
from vtc.analysis.runs import ScoredRun
from vtc.errors import InputError
from vtc.records.draws import OWN_LABELS
from vtc.settings.schema import Bootstrap
from vtc.stats import Array
from vtc.utils.console import notice, some

Shares = tuple[int, ...]  # attempts, for each run

MIN_INSTANCES = 4
MAX_EXHAUSTIVE_MIXES = 5000


def mixable(runs: Sequence[ScoredRun]) -> list[list[ScoredRun]]:
    """Of each task and edition that has enough of them, the models' runs in the main arm."""
    main = (r for r in runs if r.configuration.arm == "main" and not r.configuration.is_baseline)
    tasks, small = [], []
    for (task, _), group in groupby(main, lambda run: run.configuration[:2]):
        if len(members := list(group)) >= 2 and len(members[0].pools) >= MIN_INSTANCES:
            tasks.append(members)
        else:
            small.append(f"{task} has {len(members)} and {len(members[0].pools)}")
    needs = f"a mix needs 2 configurations and {MIN_INSTANCES} instances"
    if not tasks:
        raise InputError(f"{needs}; {some(small) or 'no model has draws in the main arm'}")
    if small:
        notice(f"Left out, as {needs}: {some(small)}")
    return tasks


def mix_rows(runs: Sequence[ScoredRun], k: int, bootstrap: Bootstrap) -> Rows:
    """The runs share one task's instances. Half choose the mix, and the others measure it."""
    _check(runs, k)
    names = list(runs[0].pools)
    order = np.random.RandomState(bootstrap.seed).permutation(len(names))
    half = len(names) // 2
    choosing, held_out = (
        _Half(runs, [names[n] for n in sorted(h)]) for h in np.split(order, [half])
    )
    single = choosing.best(_shares(len(runs), [n] * k) for n in range(len(runs)))
    mix = _search(choosing, single, k)

    mixed, alone = held_out.coverage(mix), held_out.coverage(single)
    summary = {
        "held_out": len(mixed),
        "mix": stats.mean(mixed.tolist()),
        "single": stats.mean(alone.tolist()),
        **with_intervals((mixed - alone)[:, None], "gain", bootstrap)[0],
    }
    keys = ("model", "thinking", "temperature")
    return [
        {"task": run.configuration.task, "k": k}
        | {key: getattr(run.configuration, key) for key in keys}
        | {"draws": draws, "best_single": bool(is_single)}
        | summary
        for run, draws, is_single in zip(runs, mix, single, strict=True)
        if draws or is_single
    ]


class _Half:
    """Some instances' outcomes, side by side."""

    def __init__(self, runs: Sequence[ScoredRun], instances: Sequence[str]) -> None:
        found = [[run.pools[name].outcomes() for name in instances] for run in runs]
        weights = {
            (n, outcome): weight
            for pools in found
            for n, pool in enumerate(pools)
            for outcome, (_, weight) in pool.items()
        }
        keys = sorted(weights)
        self._size = len(instances)
        self._instance = np.array([n for n, _ in keys], dtype=np.intp)
        self._weights = np.array([weights[key] for key in keys], dtype=np.float64)
        self._counts = [
            [(run.pools[instances[n]].draws, pools[n].get(name, (0,))[0]) for n, name in keys]
            for run, pools in zip(runs, found, strict=True)
        ]
        self._missed = cache(self._miss_rates)

    def coverage(self, shares: Shares) -> Array:
        """Of each instance."""
        missed = np.prod([self._missed(run, k) for run, k in enumerate(shares) if k], axis=0)
        return np.bincount(self._instance, self._weights * (1 - missed), self._size).astype(
            np.float64
        )

    def best(self, candidates: Iterable[Shares]) -> Shares:
        """Of equal ones, the first."""
        return max(candidates, key=lambda shares: round(float(self.coverage(shares).mean()), 9))

    def _miss_rates(self, run: int, k: int) -> Array:
        return 1 - np.array([stats.inclusion_probability(*pair, k) for pair in self._counts[run]])


def _search(half: _Half, single: Shares, k: int) -> Shares:
    runs = len(single)
    if comb(runs + k - 1, k) <= MAX_EXHAUSTIVE_MIXES:
        every = (_shares(runs, picks) for picks in combinations_with_replacement(range(runs), k))
        return half.best([single, *every])
    greedy = (0,) * runs
    for _ in range(k):
        greedy = half.best([_moved(greedy, None, to) for to in range(runs)])
    current = half.best([single, greedy])
    while (better := half.best([current, *_neighbours(current)])) != current:
        current = better
    return current


def _neighbours(shares: Shares) -> Iterator[Shares]:
    for source, to in product(range(len(shares)), repeat=2):
        if shares[source] and source != to:
            yield _moved(shares, source, to)


def _moved(shares: Shares, source: int | None, to: int) -> Shares:
    return tuple(share - (n == source) + (n == to) for n, share in enumerate(shares))


def _shares(runs: int, picks: Iterable[int]) -> Shares:
    counts = Counter(picks)
    return tuple(counts[n] for n in range(runs))


def _check(runs: Sequence[ScoredRun], k: int) -> None:
    for run in runs:
        run.coverages(k)  # refuses a k above its draws
        numbering = run.toolchain.get("outcomes")
        if numbering == OWN_LABELS["outcomes"] or numbering != runs[0].toolchain.get("outcomes"):
            raise InputError(
                f"the outcomes of {run.configuration} are numbered in their own way, so they "
                "cannot be matched with another configuration's"
            )
