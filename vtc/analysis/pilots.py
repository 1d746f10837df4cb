"""Pilots, which are runs on a sample of the instances."""

from collections.abc import Iterable

import polars as pl

from vtc.analysis.runs import ScoredRun


def describe_pilots(runs: Iterable[ScoredRun]) -> list[str]:
    """Returns a heading's lines about the runs that are pilots, by task if all of a task's are."""
    runs = list(runs)
    mixed = {run.configuration.task for run in runs if not _is_pilot(run)}
    lines = (
        f"This is a pilot of {run.configuration if task in mixed else task}, "
        f"on {len(run.names)} of its {run.provenance.pilot_of} instances"
        for run in filter(_is_pilot, runs)
        for task in [run.configuration.task]
    )
    return list(dict.fromkeys(lines))


def on_shared_instances(runs: Iterable[ScoredRun]) -> list[ScoredRun]:
    """Narrows runs that are to be compared to the instances of their task's smallest pilot."""
    runs = list(runs)
    pilots = sorted(filter(_is_pilot, runs), key=lambda run: -len(run.names))
    smallest = {run.configuration[:2]: run for run in pilots}
    return [_narrowed(run, smallest.get(run.configuration[:2], run)) for run in runs]


def _is_pilot(run: ScoredRun) -> bool:
    return len(run.names) < run.provenance.pilot_of


def _narrowed(run: ScoredRun, pilot: ScoredRun) -> ScoredRun:
    if pilot is run or not set(pilot.instances) < set(run.instances):
        return run
    kept = pl.col("instance").is_in(pilot.instances)
    return ScoredRun(
        run.configuration,
        run.provenance._replace(pilot_of=pilot.provenance.pilot_of),
        pilot.names,
        run.draws.filter(kept),
        run.outcomes.filter(kept),
    )
