"""Estimates coverage beyond the draws that were made."""

from collections.abc import Callable, Sequence

import numpy as np

from vtc import stats
from vtc.analysis.curves import Rows, estimates
from vtc.analysis.runs import ScoredRun, size_columns
from vtc.errors import InputError
from vtc.records.draws import OUTCOMES
from vtc.settings.options import Intervals
from vtc.stats import Array

MAX_FACTOR = 2  # beyond twice the draws, the estimates are far too low


def furthest_k(run: ScoredRun) -> int:
    """Returns the largest k that can be estimated.

    A chain's attempts depend on each other, and one draw shows nothing about repeats.
    """
    can_extrapolate = run.configuration.arm != "chain" and run.largest_k > 1
    return run.largest_k * (MAX_FACTOR if can_extrapolate else 1)


def extrapolated_rows(
    runs: Sequence[ScoredRun],
    budgets: Callable[[ScoredRun], Sequence[int]],
    intervals: Intervals,
    unit: str,
) -> Rows:
    """Returns the rows of `coverage`, with `estimated` true for those beyond a run's draws."""
    rows = []
    for run in runs:
        ks, total = budgets(run), run.total_weight if unit == OUTCOMES else None
        found = estimates([_per_instance(run, ks, unit)], [run.ceilings(ks, unit)], intervals)
        for k, row in zip(ks, found, strict=True):
            if (is_estimate := k > run.largest_k) and total is not None:
                # The cap is on the mean. A gain is booked where rare outcomes were seen, and
                # stands for what all instances gain.
                most = max(total, stats.mean(run.per_instance([run.largest_k], unit)[:, 0]))
                row = {name: value and min(value, most) for name, value in row.items()}
            point = {"k": k} | row | {"estimated": is_estimate}
            rows.append(run.configuration.as_row() | point | size_columns([run]))
    return rows


def _per_instance(run: ScoredRun, ks: Sequence[int], unit: str) -> Array:
    if max(ks) > furthest_k(run):
        raise InputError(
            f"k={max(ks)} is too far beyond the draws of {run.configuration}. An estimate reaches "
            "to twice the independent draws, if there are at least two. Here it reaches to "
            f"k={furthest_k(run)}, so choose a smaller k or make more draws."
        )
    if max(ks) <= run.largest_k:
        return run.per_instance(ks, unit)
    instance, _, hits, weight = run.found(unit)
    once, twice = (
        np.bincount(instance, weight * (hits == n), len(run.sizes)).astype(np.float64)
        for n in (1, 2)
    )
    singles = int(np.count_nonzero((hits == 1) & (weight > 0)))
    # An instance with more draws than the others gains nothing until k is beyond its own.
    gains = [stats.expected_gain(run.sizes, once, twice, singles, k) for k in ks]
    return run.at_most(ks, unit) + np.column_stack(gains)
