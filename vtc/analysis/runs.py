"""Groups scored draws by configuration, and refuses those that cannot be compared."""

import gc
import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from vtc import stats
from vtc.analysis.pool import OUTCOMES, Conflict, Pool, Weights
from vtc.errors import InputError
from vtc.records.blocks import Block, Score, configuration_of
from vtc.records.draws import Configuration
from vtc.stats import Array
from vtc.utils.console import some

# Neighbours that agree in these are checked once and counted together.
_head = attrgetter(
    *Configuration._fields,
    *("instance", "chain", "instance_fingerprint", "settings_fingerprint", "settings", "toolchain"),
)


@dataclass
class ScoredRun:
    """One configuration's draws. Arrays have a row for each instance, in the order of their ids."""

    configuration: Configuration
    settings_fingerprint: str | None
    settings: dict[str, Any] | None
    toolchain: dict[str, str]  # of its first draw
    pools: dict[str, Pool] = field(default_factory=dict)  # by instance
    fingerprints: dict[str, str | None] = field(default_factory=dict)
    statuses: Counter[str | None] = field(default_factory=Counter)
    _columns: dict[tuple[int, str], list[float]] = field(default_factory=dict)

    @cached_property
    def largest_k(self) -> int:
        return min(pool.largest_k for pool in self.pools.values())

    @cached_property
    def qualities(self) -> list[float] | None:
        """None unless every draw has one: the mean of the others would be biased."""
        known = [q for pool in self.pools.values() if (q := pool.quality()) is not None]
        return known if len(known) == len(self.pools) else None

    @cached_property
    def tokens_per_draw(self) -> float | None:
        pools = self.pools.values()
        known = [(p.tokens or 0) / p.draws_with_tokens for p in pools if p.draws_with_tokens]
        return stats.mean(known) if known and all(p.tokens is not None for p in pools) else None

    def coverages(self, k: int, granularity: str = OUTCOMES) -> list[float] | None:
        """None if the draws do not have that granularity."""
        self._require(k)
        if (k, granularity) not in self._columns:
            if not self._has(granularity):
                return None
            self._columns[k, granularity] = [
                p.coverage(k, granularity) for p in self.pools.values()
            ]
        return self._columns[k, granularity]

    def surfaces(self, k: int) -> list[float] | None:
        """Distinct surface units, or the measure that the task stores in their place."""
        name = f"surface@{k}"
        if all(name in pool.set_measures for pool in self.pools.values()):
            return [pool.set_measures[name] for pool in self.pools.values()]
        return self.coverages(k, "surface")

    def per_instance(self, ks: Sequence[int], granularity: str = OUTCOMES) -> Array:
        """Shape (instances, ks)."""
        self._require(max(ks))
        if not self._has(granularity):
            raise InputError(f"the draws of {self.configuration} lack the unit {granularity!r}")
        return np.array([[p.coverage(k, granularity) for k in ks] for p in self.pools.values()])

    def _has(self, granularity: str) -> bool:
        pools = self.pools.values()
        return granularity == OUTCOMES or (
            any(p.names(granularity) for p in pools)
            and not any(p.lacks(granularity) for p in pools)
        )

    def _require(self, k: int) -> None:
        if k > self.largest_k:
            short = (
                f"{name!r} has {p.largest_k}" for name, p in self.pools.items() if p.largest_k < k
            )
            raise InputError(
                f"k={k} is more than the draws of {self.configuration}: instance {some(short)}; "
                f"its largest k is {self.largest_k} (`--k N`, or `k=N` for reproduce)"
            )


def describe_size(runs: Sequence[ScoredRun]) -> str:
    """Of runs that share their instances."""
    draws = [pool.draws for run in runs for pool in run.pools.values()]
    each = f"{min(draws)}" if min(draws) == max(draws) else f"{min(draws)} to {max(draws)}"
    instances = len(runs[0].pools)
    return f"{instances} instance{'s' * (instances != 1)}, {each} draws each"


@contextmanager
def _without_cycle_collection() -> Iterator[None]:
    """Pools hold no cycles, and looking through them again and again takes a fifth of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_cycle_collection()
def collect(blocks: Iterable[Block]) -> list[ScoredRun]:
    """The runs in the paper's row order."""
    collector = _Collector()
    for scores, place in blocks:
        start = 0
        for _, members in groupby(scores, _head):
            group = list(members)
            try:
                collector.add(group)
            except Conflict as conflict:
                raise InputError(f"{place(start + conflict.index)}: {conflict.cause}") from None
            start += len(group)

    ordered = sorted(collector.runs.values(), key=lambda run: run.configuration.order())
    leaders: dict[object, ScoredRun] = {}
    for run in ordered:
        run.pools = dict(sorted(run.pools.items()))
        _check_for_gaps(run)
        check_same_instances(leaders.setdefault(run.configuration[:3], run), run)
    return ordered


class _Collector:
    def __init__(self) -> None:
        self.runs: dict[object, ScoredRun] = {}
        self._weights: defaultdict[object, defaultdict[str, Weights]] = defaultdict(
            partial(defaultdict, Weights)
        )
        self._asked: dict[object, str] = {}
        self._scorers: dict[object, str] = {}

    def add(self, group: list[Score]) -> None:
        head = group[0]
        settings, toolchain = _parse(bytes(head.settings)), _parse(bytes(head.toolchain)) or {}
        if (run := self.runs.get(configuration_of(head))) is None:
            run = ScoredRun(head.key.configuration, head.settings_fingerprint, settings, toolchain)
            self.runs[run.configuration] = run
        if (head.settings_fingerprint, settings) != (run.settings_fingerprint, run.settings):
            raise Conflict(
                0,
                f"{head.key} was made with other settings than that configuration's "
                "earlier draws; give one of the two runs another model name",
            )
        instance = (head.task, head.edition, head.instance)
        if _conflicts(self._asked, instance, head.instance_fingerprint):
            raise Conflict(
                0,
                f"instance {head.instance!r} has another fingerprint than in earlier "
                "draws, so they were not asked the same thing",
            )
        if _conflicts(self._scorers, head.task, toolchain.get("scorer")):
            raise Conflict(
                0,
                f"scored by another version of the {head.task} scorer than earlier "
                "draws; run `vtc score` on all of them",
            )
        if (pool := run.pools.get(head.instance)) is None:
            pool = run.pools[head.instance] = Pool(self._weights[instance])
            run.fingerprints[head.instance] = head.instance_fingerprint
        pool.add(group)
        run.statuses.update([score.status for score in group])


@lru_cache(maxsize=1024)
def _parse(text: bytes) -> dict[str, Any] | None:
    if not isinstance(value := json.loads(text), dict | None):
        raise Conflict(0, "'settings' and 'toolchain' must be objects")
    return value


def _conflicts(seen: dict[object, str], key: object, value: str | None) -> bool:
    return value is not None and seen.setdefault(key, value) != value


def _check_for_gaps(run: ScoredRun) -> None:
    # Chains, and runs of `vtc generate`, count from 0. Other files may number draws freely.
    if run.configuration.arm != "chain" and run.settings_fingerprint is None:
        return
    for name, pool in run.pools.items():
        if (gap := pool.first_gap()) is not None:
            raise InputError(
                f"draw {gap} of instance {name!r} by {run.configuration} is missing; draws "
                "count from 0, and every one counts, failed ones too"
            )


def check_same_instances(first: ScoredRun, second: ScoredRun) -> None:
    for has, lacks in ((first, second), (second, first)):
        if missing := sorted(has.pools.keys() - lacks.pools.keys()):
            raise InputError(
                f"the configurations' instances differ: {lacks.configuration} has no draws of "
                f"{some(map(repr, missing))}, which {has.configuration} has"
            )
