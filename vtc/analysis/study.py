"""Groups scored draws by configuration, and refuses those that cannot be compared."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vtc import stats
from vtc.analysis.pool import OUTCOMES, Pool, Weights
from vtc.console import some
from vtc.errors import InputError
from vtc.records.draws import Configuration, ScoredDraw


@dataclass
class Run:
    """One configuration's draws."""

    configuration: Configuration
    settings_fingerprint: str | None
    settings: dict[str, Any] | None
    pools: dict[str, Pool] = field(default_factory=dict)  # by instance

    @property
    def largest_k(self) -> int:
        return min(pool.largest_k for pool in self.pools.values())

    def per_instance(self, ks: Sequence[int], granularity: str = OUTCOMES) -> NDArray[np.float64]:
        """Shape (instances, ks). Rows are sorted by id, so that resamples pair across runs."""
        self._require(max(ks))
        if not self._has(granularity):
            raise InputError(f"the draws of {self.configuration} lack the unit {granularity!r}")
        pools = (self.pools[name] for name in sorted(self.pools))
        return np.array([[pool.coverage(k, granularity) for k in ks] for pool in pools])

    def coverage(self, k: int, granularity: str = OUTCOMES) -> float | None:
        """None if the draws do not have that granularity."""
        self._require(k)
        if not self._has(granularity):
            return None
        return stats.mean([pool.coverage(k, granularity) for pool in self.pools.values()])

    def quality(self) -> float | None:
        """None unless every draw has one: the mean of the others would be biased."""
        known = [q for pool in self.pools.values() if (q := pool.quality()) is not None]
        return stats.mean(known) if len(known) == len(self.pools) else None

    def surface(self, k: int) -> float | None:
        """Distinct surface units, or the measure that the task stores in their place."""
        name = f"surface@{k}"
        if all(name in pool.set_measures for pool in self.pools.values()):
            return stats.mean([pool.set_measures[name] for pool in self.pools.values()])
        return self.coverage(k, "surface")

    def _has(self, granularity: str) -> bool:
        pools = self.pools.values()
        return any(p.names(granularity) for p in pools) and not any(
            p.lacks(granularity) for p in pools
        )

    def _require(self, k: int) -> None:
        if short := sorted(name for name, pool in self.pools.items() if pool.largest_k < k):
            counts = some(f"{name!r} has {self.pools[name].largest_k}" for name in short)
            raise InputError(
                f"k={k} is more than the draws of {self.configuration}: instance {counts}; "
                f"its largest k is {self.largest_k} (`coverage --k N`, `reproduce k=N`)"
            )


def collect(scored: Iterable[tuple[str, ScoredDraw]]) -> list[Run]:
    """The runs in the paper's row order. Each draw comes with its place, for messages."""
    runs: dict[Configuration, Run] = {}
    weights: defaultdict[object, Weights] = defaultdict(dict)
    asked: dict[object, str] = {}
    scorers: dict[object, str] = {}
    for place, draw in scored:
        configuration = draw.configuration
        if (run := runs.get(configuration)) is None:
            run = runs[configuration] = Run(configuration, draw.settings_fingerprint, draw.settings)
        if (draw.settings_fingerprint, draw.settings) != (run.settings_fingerprint, run.settings):
            raise InputError(
                f"{place}: {draw.key} was made with other settings than that configuration's "
                "earlier draws; give one of the two runs another model name"
            )
        instance = (draw.task, draw.edition, draw.instance)
        if _conflicts(asked, instance, draw.instance_fingerprint):
            raise InputError(
                f"{place}: instance {draw.instance!r} has another fingerprint than in earlier "
                "draws, so they were not asked the same thing"
            )
        if _conflicts(scorers, draw.task, (draw.toolchain or {}).get("scorer")):
            raise InputError(
                f"{place}: scored by another version of the {draw.task} scorer than earlier "
                "draws; run `vtc score` on all of them"
            )
        if (pool := run.pools.get(draw.instance)) is None:
            pool = run.pools[draw.instance] = Pool(weights[instance], chained=draw.arm == "chain")
        pool.add(draw, place)

    ordered = sorted(runs.values(), key=lambda run: run.configuration.order())
    leaders: dict[object, Run] = {}
    for run in ordered:
        _check_for_gaps(run)
        _check_same_instances(leaders.setdefault(run.configuration[:3], run), run)
    return ordered


def _conflicts(seen: dict[object, str], key: object, value: str | None) -> bool:
    return value is not None and seen.setdefault(key, value) != value


def _check_for_gaps(run: Run) -> None:
    # Chains, and runs of `vtc generate`, count from 0. Other files may number draws freely.
    if run.configuration.arm != "chain" and run.settings_fingerprint is None:
        return
    for name, pool in run.pools.items():
        if (gap := pool.first_gap()) is not None:
            raise InputError(
                f"draw {gap} of instance {name!r} by {run.configuration} is missing; draws "
                "count from 0, and every one counts, failed ones too"
            )


def _check_same_instances(first: Run, second: Run) -> None:
    for has, lacks in ((first, second), (second, first)):
        if missing := sorted(has.pools.keys() - lacks.pools.keys()):
            raise InputError(
                f"the configurations' instances differ: {lacks.configuration} has no draws of "
                f"{some(map(repr, missing))}, which {has.configuration} has"
            )
