"""Appendix D.5: the headline comparisons under paired resamples of the instances."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vtc import stats
from vtc.paper import claims
from vtc.paper.claims import ALL, Tasks


class Estimate(NamedTuple):
    """NaN where there is none."""

    task: str
    metric: str
    value: float
    low: float = np.nan
    high: float = np.nan


def robustness(observed: Tasks, resampled: Tasks) -> Iterator[Estimate]:
    """Leaders are fixed by the observed results. A Top-5 is chosen anew in each resample."""
    for task, results in observed.items():
        first, last = claims.leaders(results)
        if first != last:
            spread = claims.leader_deltas(resampled[task], first, last)
            for metric, value in claims.leader_deltas(results, first, last).items():
                yield Estimate(
                    task, metric, float(value), *stats.percentile_interval(spread[metric])
                )

    selections = claims.selection(resampled)
    for (task, metric), value in claims.selection(observed).items():
        if task == ALL:
            yield Estimate(
                ALL, metric, float(value), *stats.percentile_interval(selections[ALL, metric])
            )

    above_zero = {}
    for task, results in resampled.items():
        pairs = claims.temperature_pairs(results.labels)
        if pairs[0]:
            lows, _ = stats.percentile_interval(claims.changes(results, "vtc", pairs))
            above_zero[task] = float((lows > 0).sum())
    if above_zero:
        raised = claims.inference_effects(observed)[ALL, "temperature_vtc_up"]
        yield Estimate(ALL, "temperature_positive", float(raised))
        for task, count in ({ALL: sum(above_zero.values())} | above_zero).items():
            yield Estimate(task, "temperature_above_zero", count)
