"""Works out how to share a budget of attempts among configurations.

An outcome is missed by a mix only if each configuration's share misses it. Draws of different
configurations are independent, so the product of equation 3's miss rates is unbiased too.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement, product
from math import comb

import numpy as np

from vtc import stats
from vtc.analysis.curves import Rows, paired_estimates
from vtc.analysis.runs import (
    Chances,
    Integers,
    ScoredRun,
    check_outcomes_match,
    rivals_among,
    shared_ceilings,
    size_columns,
    without_smaller_pilots,
)
from vtc.errors import InputError
from vtc.stats import Array
from vtc.utils.console import counted, notice, some

Shares = tuple[int, ...]  # attempts, for each run

MIN_INSTANCES = 4
MAX_EXHAUSTIVE_MIXES = 5000


def mixable(runs: Sequence[ScoredRun]) -> list[list[ScoredRun]]:
    """Returns the models' runs in the main arm, for each task that has enough of them."""
    main = (r for r in runs if r.configuration.arm == "main" and not r.configuration.is_baseline)
    tasks, small = [], []
    for members in rivals_among(without_smaller_pilots(main)):
        task, size = members[0].configuration.task, len(members[0].instances)
        if len(members) >= 2 and size >= MIN_INSTANCES:
            tasks.append(members)
        else:
            instances = counted(size, "instance")
            small.append(f"{task} has {counted(len(members), 'configuration')} and {instances}")
    needs = f"A mix needs 2 configurations and {MIN_INSTANCES} instances"
    if not tasks:
        raise InputError(f"{needs}, but {some(small) or 'no model has draws in the main arm'}.")
    if small:
        notice(f"{needs}, so some tasks are left out: {some(small)}.")
    return tasks


def mix_rows(runs: Sequence[ScoredRun], k: int, seed: int) -> Rows:
    """Returns the best mix of k attempts.

    The runs share one task's instances. Half choose the mix, and the others measure it.
    """
    for run in runs:
        run.require(k)
    check_outcomes_match(runs)
    order = np.random.RandomState(seed).permutation(len(runs[0].instances))
    choosing = _Half(runs, np.sort(order[: len(order) // 2]), by_instance=False)
    held_out = _Half(runs, np.sort(order[len(order) // 2 :]), by_instance=True)
    single = choosing.best(tuple(k * (run is each) for each in runs) for run in runs)
    mix = _search(choosing, single, k)

    mixed, alone = held_out.coverage(mix), held_out.coverage(single)
    summary = {
        "held_out": len(mixed),
        "mix": stats.mean(mixed.tolist()),
        "single": stats.mean(alone.tolist()),
        **paired_estimates((mixed - alone)[:, None], shared_ceilings(runs, [k]), "gain")[0],
    }
    return [
        {"task": run.configuration.task, "k": k}
        | run.configuration.variant.as_row()
        | {"draws": draws, "best_single": bool(is_single)}
        | summary
        | size_columns(runs)
        for run, draws, is_single in zip(runs, mix, single, strict=True)
        if draws or is_single
    ]


class _Half:
    """Holds all runs' outcomes on half of the instances, to work out the coverage of any mix."""

    def __init__(
        self, runs: Sequence[ScoredRun], instances: Integers, *, by_instance: bool
    ) -> None:
        position = np.full(len(runs[0].instances), -1)
        position[instances] = np.arange(len(instances))
        keys, weights, chances = [], [], []
        for run in runs:
            instance, outcome, hits, weight = run.found()
            ours = position[instance] >= 0
            keys.append(position[instance[ours]] << 32 | outcome.to_physical().to_numpy()[ours])
            weights.append(weight[ours])
            chances.append((run.sizes[instance[ours]], hits[ours]))
        distinct, first, index = np.unique(
            np.concatenate(keys), return_index=True, return_inverse=True
        )
        members = np.split(index, np.cumsum([len(each) for each in keys])[:-1])

        # Outcomes that every run finds equally often are one term, which keeps the search quick.
        term = distinct >> 32 if by_instance else np.zeros(len(distinct), np.int64)
        for outcomes, counts in zip(members, chances, strict=True):
            _, finer = np.unique(term[outcomes] << 32 | Chances(*counts).kind, return_inverse=True)
            term[outcomes] = term.max(initial=0) + 1 + finer
        _, example, term = np.unique(term, return_index=True, return_inverse=True)
        self._size, self._instance = len(instances), distinct[example] >> 32
        weight = np.concatenate(weights)[first]
        order = np.argsort(weight)  # a fixed order of additions
        self._weights = np.bincount(term[order], weight[order])
        self._runs = []
        for outcomes, (sizes, hits) in zip(members, chances, strict=True):
            terms, one = np.unique(term[outcomes], return_index=True)
            self._runs.append((terms, Chances(sizes[one], hits[one])))
        self._miss_rates = lru_cache(4 * len(runs))(lambda run, k: 1 - self._runs[run][1].at(k))

    def coverage(self, shares: Shares) -> Array:
        """Returns each instance's coverage. The half must have been made `by_instance`."""
        return np.bincount(self._instance, self._covered(shares), self._size).astype(np.float64)

    def best(self, candidates: Iterable[Shares]) -> Shares:
        """Returns the mix with the highest mean coverage, and of equal ones the first."""
        return max(
            candidates, key=lambda shares: round(self._covered(shares).sum() / self._size, 9)
        )

    def _covered(self, shares: Shares) -> Array:
        missed = np.ones(len(self._weights))
        for run, k in enumerate(shares):
            if k:
                missed[self._runs[run][0]] *= self._miss_rates(run, k)
        return self._weights * (1 - missed)


def _search(half: _Half, single: Shares, k: int) -> Shares:
    runs = len(single)
    if comb(runs + k - 1, k) <= MAX_EXHAUSTIVE_MIXES:
        every = combinations_with_replacement(range(runs), k)
        return half.best([single, *(tuple(map(picks.count, range(runs))) for picks in every)])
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
