"""Computes coverage curves, with intervals over the instances."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import groupby
from math import isnan
from typing import Any

import numpy as np

from vtc import stats
from vtc.analysis.budgets import ATTEMPTS, Scale
from vtc.analysis.runs import ScoredRun, size_columns
from vtc.records.draws import OUTCOMES
from vtc.settings.options import Intervals
from vtc.stats import Array

Rows = list[dict[str, Any]]

_MAX_RESAMPLED_CELLS = 4_000_000


def curve_rows(
    runs: Sequence[ScoredRun],
    budgets: Callable[[ScoredRun], Sequence[float]] | None,
    intervals: Intervals,
    unit: str = OUTCOMES,
    scale: Scale = ATTEMPTS,
) -> Rows:
    """Returns a row for each run and budget. By default k is 1, 2, 5, 10 and so on, to the last."""
    curves = [(run, budgets(run) if budgets else round_budgets(run.largest_k)) for run in runs]
    values = [scale.coverages(*each, unit) for each in curves]
    found = estimates(values, [scale.ceilings(*each, unit) for each in curves], intervals)
    return [
        scale.row(run, amount) | next(found) | size_columns([run])
        for run, amounts in curves
        for amount in amounts
    ]


def estimates(
    values: Sequence[Array], ceilings: Sequence[Array], intervals: Intervals
) -> Iterator[dict[str, Any]]:
    """Yields the VTC of each column of each array, with its interval."""
    if intervals.method != "percentile":
        for columns, most in zip(values, ceilings, strict=True):
            if intervals.method == "student":
                low, high = stats.t_interval(columns)
            else:
                low, high = stats.mean_interval(columns, most)
            yield from _as_rows(columns, "vtc", np.maximum(low, 0), high)
        return
    # Runs of one size share their resamples, which are slow to draw.
    width = max(1, _MAX_RESAMPLED_CELLS // intervals.bootstrap.resamples)
    for _, of_one_size in groupby(values, len):
        every = np.hstack(list(of_one_size))
        for columns in np.split(every, range(width, every.shape[1], width), axis=1):
            bounds = stats.bootstrap_interval(columns, **asdict(intervals.bootstrap))
            yield from _as_rows(columns, "vtc", *bounds)


def paired_estimates(differences: Array, ceilings: Array, name: str) -> Rows:
    """Returns each column's mean difference over the instances, with its interval."""
    return _as_rows(differences, name, *stats.difference_interval(differences, ceilings))


def _as_rows(values: Array, name: str, low: Array, high: Array) -> Rows:
    cells = np.column_stack([stats.column_means(values), low, high]).tolist()
    return [dict(zip((name, "low", "high"), map(number, each), strict=True)) for each in cells]


def number(value: float) -> float | None:
    """Returns a value as a row holds it, where NaN is None."""
    return None if isnan(value) else float(value)


def round_budgets(largest: int) -> list[int]:
    """Returns 1, 2, 5, 10 and so on, and then `largest`."""
    steps = (step * 10**power for power in range(len(str(largest))) for step in (1, 2, 5))
    return [*(k for k in steps if k < largest), largest]


def every_budget(largest: int, most: int = 50) -> list[int]:
    """Returns 1 to `largest`, thinned out evenly beyond `most` values."""
    return sorted({round(k) for k in np.linspace(1, largest, min(largest, most)).tolist()})
