"""Reduces each configuration's scored draws to what the estimators need."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, permutations
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vtc import stats
from vtc.errors import InputError
from vtc.readers import DrawTable
from vtc.readers.table import Provenance, by_configuration
from vtc.records import pilots
from vtc.records.draws import OUTCOMES, OWN_LABELS, PASS, Configuration, answers_asked
from vtc.records.files import unscored_beside
from vtc.stats import Array
from vtc.utils.console import counted, some

Integers = NDArray[np.int64]


class Found(NamedTuple):
    """Holds the distinct outcomes of a run, in the order of their instances."""

    instance: Integers  # an index into the run's instances
    outcome: pl.Series
    hits: Integers  # the number of draws that have it
    weight: Array

    def as_frame(self) -> pl.DataFrame:
        """Returns a row for each outcome."""
        return pl.DataFrame(self._asdict())


@dataclass
class ScoredRun:
    """Holds one configuration's draws. Its arrays have a row for each instance, in their order."""

    configuration: Configuration
    provenance: Provenance
    names: pl.Series  # of its instances, in their order
    draws: pl.DataFrame
    outcomes: pl.DataFrame
    stated_total: float | None = None  # the most that an instance can cover
    tokens: dict[str, Array | None] = field(default_factory=dict)  # as `budgets` works them out
    _found: dict[str, Found] = field(default_factory=dict)
    _columns: dict[tuple[int, str], list[float]] = field(default_factory=dict)

    @cached_property
    def instances(self) -> list[str]:
        return self.names.to_list()

    @cached_property
    def sizes(self) -> Integers:
        """Returns the number of draws of each instance."""
        return np.bincount(self._index_of(self.draws))

    @property
    def is_pilot(self) -> bool:
        return len(self.names) < self.provenance.whole_size

    @property
    def limit(self) -> int:
        """Returns the value of `limit=` that keeps a pilot's instances."""
        return len(self.provenance.excluded.union(self.instances))

    def is_smaller_pilot_than(self, other: "ScoredRun") -> bool:
        """Tells whether this run lacks some of another's instances only because it is a pilot."""
        return self.is_pilot and pilots.is_smaller_pilot(
            set(self.instances), self.provenance.whole_size, set(other.instances)
        )

    @cached_property
    def total_weight(self) -> float | None:
        """Returns the most that an instance can cover, if the user, task or outcomes show that."""
        total = self.stated_total
        if not total and "scorer" in self.provenance.toolchain:
            from vtc.settings.compose import task_settings  # late, since Hydra is slow to import

            total = task_settings(self.configuration.task).total_weight
        instance, outcome, _, weight = self.found()
        are_shares = (weight < 1).any() and np.bincount(instance, weight).round(9).max() <= 1
        return total or (1 if are_shares or (len(outcome) and (outcome == PASS).all()) else None)

    def ceilings(self, ks: Sequence[float], unit: str = OUTCOMES) -> Array:
        """Returns the most that an instance can cover at each k, or infinity if that is unknown."""
        if unit == OUTCOMES and self.total_weight:
            return np.full(len(ks), self.total_weight, np.float64)
        has_one_each = (self._of_unit(unit)["weight"] == 1).all() and not self._has_several(unit)
        return np.ceil(np.array(ks, np.float64)) if has_one_each else np.full(len(ks), np.inf)

    @cached_property
    def largest_k(self) -> int:
        """Returns the largest k that every instance has enough draws for."""
        return int(self._reach.min())

    @cached_property
    def statuses(self) -> Counter[str | None]:
        """Counts the draws with each status."""
        return Counter(dict(self.draws["status"].value_counts().rows()))

    @cached_property
    def qualities(self) -> list[float] | None:
        """Returns each instance's mean quality, or None if any draw lacks one, to avoid a bias."""
        if self.draws["quality"].has_nulls():
            return None
        ordered = self.draws["quality"].to_numpy()[np.argsort(self._index_of(self.draws))]
        return [stats.mean(each.tolist()) for each in np.split(ordered, self.sizes.cumsum()[:-1])]

    @property
    def answers(self) -> int:
        """Returns the number of answers that each reply was asked for."""
        return answers_asked(self.provenance.settings)

    @cached_property
    def lists_outcomes(self) -> bool:
        """Tells whether a draw that vtc did not score has several outcomes, as a list would."""
        return "scorer" not in self.provenance.toolchain and self._has_several(OUTCOMES)

    def on(self, instances: Collection[str]) -> "ScoredRun":
        """Returns the run on those of some instances that it has."""
        kept = pl.col("instance").is_in(list(instances))
        names = self.names.filter(self.names.is_in(list(instances)))
        rows = self.draws.filter(kept), self.outcomes.filter(kept)
        return ScoredRun(self.configuration, self.provenance, names, *rows, self.stated_total)

    def coverages(self, k: int, unit: str = OUTCOMES) -> list[float] | None:
        """Returns each instance's coverage, or None if the draws do not have that unit."""
        self.require(k)
        if (k, unit) not in self._columns and self._has(unit):
            self._columns[k, unit] = self.per_instance([k], unit)[:, 0].tolist()
        return self._columns.get((k, unit))

    def surfaces(self, k: int) -> list[float] | None:
        """Counts distinct surface units, or gives the measure that the task stores for them."""
        stored = self.draws.select("instance", "set_measures").drop_nulls().rows()
        pairs = ((instance, json.loads(text).get(f"surface@{k}")) for instance, text in stored)
        measures = {instance: value for instance, value in pairs if value is not None}
        if len(measures) == len(self.instances):
            return [measures[name] for name in self.instances]
        return self.coverages(k, "surface")

    def per_instance(self, ks: Sequence[int], unit: str = OUTCOMES) -> Array:
        """Returns equation 3, or equation 4 for chains, with the shape (instances, ks)."""
        self.require(max(ks))
        if self.configuration.arm == "chain":
            return self._of_chains(ks, unit)
        return self.at_most(ks, unit)

    def at_most(self, ks: Sequence[int], unit: str) -> Array:
        """Returns each instance's coverage in k independent draws, or in all if it has fewer."""
        instance, _, hits, weight = self.found(unit)
        # Equal terms are added as one, in a fixed order, so that the draws' order changes no bit.
        weights, weight_index = np.unique(weight, return_inverse=True)
        shape = (len(self.sizes), int(self.sizes.max()) + 1, max(1, len(weights)))
        terms, counts = np.unique(
            np.ravel_multi_index((instance, hits, weight_index), shape), return_counts=True
        )
        term_instance, term_hits, term_weight = np.unravel_index(terms, shape)
        chances = Chances(self.sizes[term_instance], term_hits)
        total = counts * weights[term_weight]
        columns = [np.bincount(term_instance, total * chances.at(k), len(self.sizes)) for k in ks]
        return np.array(columns, np.float64).T

    def found(self, unit: str = OUTCOMES) -> Found:
        """Returns each instance's distinct outcomes, with their weights and their counts."""
        if unit not in self._found:
            rows = self._of_unit(unit)
            keys = self._index_of(rows) << 32 | rows["outcome"].to_physical().to_numpy()
            order = np.argsort(keys)
            starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
            first, hits = order[starts], np.diff(starts, append=len(keys))
            outcome, weight = rows["outcome"].gather(first), rows["weight"].to_numpy()[first]
            self._found[unit] = Found(keys[first] >> 32, outcome, hits, weight)
        return self._found[unit]

    def require(self, k: int) -> None:
        """Refuses a k that is above some instance's number of draws."""
        if k > self.largest_k:
            reach = zip(self.instances, self._reach, strict=True)
            short = some(f"{name!r} has {count}" for name, count in reach if count < k)
            raise InputError(
                f"k={k} is more than the draws of {self.configuration}: instance {short}. The "
                f"largest k is {self.largest_k}. Choose k with `--k N`."
            )

    @cached_property
    def _reach(self) -> Integers:
        """Returns each instance's number of draws, or the length of its shortest chain."""
        if self.configuration.arm != "chain":
            return self.sizes
        lengths = self.draws.group_by("instance", "chain").len()
        return lengths.group_by("instance").agg(pl.min("len")).sort("instance")["len"].to_numpy()

    def _of_chains(self, ks: Sequence[int], unit: str) -> Array:
        firsts = (
            self._of_unit(unit)
            .group_by("instance", "chain", "outcome", "weight")
            .agg(pl.min("draw"))
        )
        positions = firsts.select("instance", "draw", "weight").rows_by_key("instance")
        chains = dict(self.draws.group_by("instance").agg(pl.n_unique("chain")).rows())
        return np.array(
            [
                [stats.chain_coverage(positions.get(name, ()), chains[name], k) for k in ks]
                for name in self.instances
            ]
        )

    def _of_unit(self, unit: str) -> pl.DataFrame:
        """Returns the rows of one unit's outcomes, or raises if the draws lack that unit."""
        if not self._has(unit):
            raise InputError(
                f"The draws of {self.configuration} lack the unit {unit!r}. Name a key of their "
                "field 'units', or leave out unit=."
            )
        wanted = (self.outcomes["unit"] == unit) & self.outcomes["outcome"].is_not_null()
        return self.outcomes if wanted.all() else self.outcomes.filter(wanted)

    def _has_several(self, unit: str) -> bool:
        """Tells whether some draw has more than one of a unit."""
        rows = self._of_unit(unit)["row"]
        return rows.n_unique() < len(rows)

    def _has(self, unit: str) -> bool:
        """Tells whether some draw names a unit, and every draw with an outcome does."""
        if unit == OUTCOMES:
            return True
        naming = self.outcomes.filter(pl.col("unit") == unit)["row"]
        return len(naming) > 0 and self._of_unit(OUTCOMES)["row"].is_in(naming.implode()).all()

    def _index_of(self, rows: pl.DataFrame) -> Integers:
        codes = self.names.to_physical().to_numpy()
        index = np.zeros(codes.max() + 1, np.int64)
        index[codes] = np.arange(len(codes))
        return np.asarray(index[rows["instance"].to_physical().to_numpy()])


class Chances:
    """Works out the chance that k draws include each of some outcomes, once for equal ones."""

    def __init__(self, draws: Integers, hits: Integers) -> None:
        kinds, self.kind = np.unique(draws << 32 | hits, return_inverse=True)
        self._pairs = [divmod(kind, 1 << 32) for kind in kinds.tolist()]

    def at(self, k: int) -> Array:
        """Returns each outcome's chance to be in k draws, or in all if there are fewer."""
        chances = [stats.inclusion_probability(n, hits, min(k, n)) for n, hits in self._pairs]
        return np.array(chances)[self.kind]


def runs_of(table: DrawTable) -> list[ScoredRun]:
    """Splits a table by configuration, in the order of `Configuration.order`.

    It refuses configurations of one task and arm whose instances differ, but for smaller pilots.
    """
    draws, outcomes = by_configuration(table.draws), by_configuration(table.outcomes)
    unfinished = unscored_beside(file for source in table.sources for file in source.files)
    left_out = tuple(f"Left out, since its run is unfinished: {name}" for name in unfinished)
    runs = [
        ScoredRun(
            table.configurations[index],
            table.provenance[index]._replace(left_out=left_out),
            table.instances[index],
            rows,
            outcomes.get(index, table.outcomes.clear()),
            1.0 if table.options.get("outcome") == "pass" else table.options.get("total_weight"),
        )
        for index, rows in draws.items()
    ]
    runs.sort(key=lambda run: run.configuration.order())
    for rivals in rivals_among(without_smaller_pilots(runs)):
        check_paired(*rivals)
    return runs


def rivals_among(runs: Iterable[ScoredRun]) -> list[list[ScoredRun]]:
    """Groups runs by task, edition and arm."""
    return [list(group) for _, group in groupby(runs, lambda run: run.configuration[:3])]


def without_smaller_pilots(runs: Iterable[ScoredRun]) -> list[ScoredRun]:
    """Leaves out each pilot that has fewer instances than a rival. The others' headings name it."""
    kept = []
    for rivals in rivals_among(runs):
        largest = max(rivals, key=lambda run: len(run.names))
        lines = {
            run.configuration: f"Left out: {run.configuration}, which is a pilot on "
            f"{counted(len(run.names), 'instance')}. To compare on those, add limit={run.limit}"
            for run in rivals
            if run.is_smaller_pilot_than(largest)
        }
        for run in (each for each in rivals if each.configuration not in lines):
            left_out = (*run.provenance.left_out, *lines.values())
            kept.append(replace(run, provenance=run.provenance._replace(left_out=left_out)))
    return kept


def shared_ceilings(runs: Sequence[ScoredRun], ks: Sequence[float], unit: str = OUTCOMES) -> Array:
    """Returns the largest size that a difference between some runs can have at each k."""
    return np.asarray(np.max([run.ceilings(ks, unit) for run in runs], axis=0))


def in_stored_order(runs: Sequence[ScoredRun]) -> list[ScoredRun]:
    """Sorts runs as a release stores them, which is also how the paper's tables break a tie."""
    return sorted(runs, key=lambda run: run.configuration.stored_order())


def size_columns(runs: Sequence[ScoredRun]) -> dict[str, int]:
    """Returns a row's last columns, which count the shared instances and all the draws."""
    return {"instances": len(runs[0].names), "total_draws": sum(len(run.draws) for run in runs)}


def describe_size(runs: Sequence[ScoredRun]) -> str:
    """Says how many instances some runs have, and how many draws of each."""

    def span(counts: Sequence[int], noun: str) -> str:
        fewest = f"{min(counts):,} to " if min(counts) != max(counts) else ""
        return fewest + counted(max(counts), noun)

    draws = [int(each) for run in runs for each in (run.sizes.min(), run.sizes.max())]
    return f"{span([len(run.names) for run in runs], 'instance')}, {span(draws, 'draw')} each"


def check_outcomes_match(runs: Sequence[ScoredRun]) -> None:
    """Refuses runs in which one name may stand for different outcomes."""
    for run in runs:
        numbering, first = (each.provenance.toolchain.get("outcomes") for each in (run, runs[0]))
        if numbering == OWN_LABELS["outcomes"] or numbering != first:
            raise InputError(
                f"The outcomes of {run.configuration} are grouped or numbered in their own way, so "
                "they cannot be matched with another configuration's. Use `vtc coverage` or `vtc "
                "rank` instead."
            )


def check_paired(*runs: ScoredRun) -> None:
    """Refuses runs whose instances differ."""
    for one, other in ((a, b) for run in runs[1:] for a, b in permutations([run, runs[0]])):
        if one.is_smaller_pilot_than(other):
            raise InputError(
                f"{one.configuration} is a pilot, on fewer instances than {other.configuration}. "
                f"To compare them on the pilot's instances, add limit={one.limit}."
            )
        if len(missing := other.names.filter(~other.names.is_in(one.names.implode()))):
            raise InputError(
                f"The configurations' instances differ: {one.configuration} has no draws of "
                f"{some(map(repr, missing))}, and {other.configuration} has draws of "
                f"{missing[0]!r}. If all its draws of an instance failed, add a row without an "
                "outcome for that instance. If a column in labels= describes the instances, name "
                "it in by= instead."
            )
