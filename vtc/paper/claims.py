"""Works out what the paper derives from its configurations' results.

The same functions serve a study's means, its resamples, and the printed tables.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vtc import stats
from vtc.errors import InputError
from vtc.records.draws import Variant
from vtc.stats import Array

ALL = "all"


class Results(NamedTuple):
    """Holds one task's measures, whose last axis follows `labels`. NaN marks a lacking one."""

    labels: Sequence[Variant]
    values: dict[str, Array]


Tasks = Mapping[str, Results]
Claims = dict[tuple[str, str], Array]  # by task and metric
Pairs = tuple[list[int], list[int]]  # indices before and after a change


def selection(tasks: Tasks) -> Claims:
    """Works out Table 2."""
    return _with_totals(_for_each(tasks, selection_by_proxies))


def selection_by_proxies(results: Results) -> dict[str, Array]:
    """Returns the regret and the agreement of one task's Top-5 by quality, and by surface."""
    return _top_five(results, "quality", "quality_") | _top_five(results, "surface", "surface_")


def reference_regrets(tasks: Tasks) -> Claims:
    """Returns the Top-5 regret of a perfect proxy, which is a floor, and of a random choice."""

    def of(results: Results) -> dict[str, Array]:
        vtc = results.values["vtc"]
        floor = 100 * stats.top_regret(vtc, vtc)
        random = np.where(np.isnan(floor), np.nan, 100 * stats.random_regret(vtc))
        return {"floor_percent": floor, "random_percent": random}

    return _with_totals(_for_each(tasks, of))


def budget_change(tasks: Tasks) -> Claims:
    """Works out Table 9. Gains are in each task's own unit, and so have no total."""

    def of(results: Results) -> dict[str, Array]:
        gain = (results.values["vtc"] - results.values["vtc_at_1"]).mean(axis=-1)
        return _top_five(results, "vtc_at_1", "") | {"gain": gain}

    claims = _with_totals(_for_each(tasks, of))
    del claims[ALL, "gain"]
    return claims


def chaining(tasks: Tasks, measure: str = "vtc") -> Claims:
    """Works out Table 3."""

    def of(results: Results) -> dict[str, Array]:
        control = results.values[f"{measure}_iid"]
        change = stats.difference(results.values[f"{measure}_chain"], control)
        percent = 100 * stats.ratio(change, control)
        return {
            "mean_percent": percent.mean(axis=-1),
            "min_percent": percent.min(axis=-1),
            "max_percent": percent.max(axis=-1),
            "positive": _count(change > 0, change),
        }

    return _for_each(tasks, of)


def inference_effects(tasks: Tasks) -> Claims:
    """Returns the counts of section 6.3."""

    def of(results: Results) -> dict[str, Array]:
        counts: dict[str, Array] = {}
        for name, pairs in (("temperature", temperature_pairs), ("thinking", thinking_pairs)):
            vtc, quality = (changes(results, m, pairs(results.labels)) for m in ("vtc", "quality"))
            counts |= {
                f"{name}_pairs": _count(~np.isnan(vtc), vtc),
                f"{name}_vtc_up": _count(vtc > 0, vtc),
                f"{name}_quality_up": _count(quality > 0, quality),
                f"{name}_vtc_up_quality_down": _count((vtc > 0) & (quality < 0), quality),
                f"{name}_opposite": _count(vtc * quality < 0, quality),
            }
        return counts

    return _with_totals(_for_each(tasks, of))


def leaders(results: Results) -> tuple[int, int]:
    """Returns the indices of the leaders at k=1 and at H.

    A tie for the lead is no change of leader.
    """
    first, last = (int(stats.rank_order(results.values[m])[0]) for m in ("vtc_at_1", "vtc"))
    early, late = leader_deltas(results, first, last).values()
    return (first, first) if late == 0 else (last, last) if early == 0 else (first, last)


def leader_deltas(results: Results, first: int, last: int) -> dict[str, Array]:
    """Returns the leader at H minus the leader at k=1, at both budgets."""
    names = {"leader_delta_at_1": "vtc_at_1", "leader_delta_at_h": "vtc"}
    return {name: changes(results, m, ([first], [last]))[..., 0] for name, m in names.items()}


def temperature_pairs(labels: Sequence[Variant]) -> Pairs:
    """Pairs a task's lowest temperature with its highest, as 0.6 with 1.2 in the paper."""
    temperatures = sorted({label.temperature for label in labels if label.temperature is not None})
    if len(temperatures) < 2:
        return [], []
    return _pairs(labels, "temperature", temperatures[0], temperatures[-1])


def thinking_pairs(labels: Sequence[Variant]) -> Pairs:
    """Pairs each configuration without thinking with the same one with thinking."""
    return _pairs(labels, "thinking", False, True)


def changes(results: Results, measure: str, pairs: Pairs) -> Array:
    """Returns how a measure changes from the first of each pair to the second."""
    values = results.values[measure]
    return stats.difference(values[..., pairs[1]], values[..., pairs[0]])


def _pairs(labels: Sequence[Variant], field: str, before: object, after: object) -> Pairs:
    starts = [label for label in labels if getattr(label, field) == before]
    ends = {start: Variant(**start._asdict() | {field: after}) for start in starts}
    found = {labels.index(start): labels.index(end) for start, end in ends.items() if end in labels}
    return list(found), list(found.values())


def _top_five(results: Results, selector: str, prefix: str) -> dict[str, Array]:
    chosen_by, vtc = results.values[selector], results.values["vtc"]
    return {
        f"{prefix}regret_percent": 100 * stats.top_regret(chosen_by, vtc),
        f"{prefix}agreement": stats.top_agreement(chosen_by, vtc),
    }


def _count(holds: NDArray[np.bool_], basis: Array) -> Array:
    return np.where(np.isnan(basis).any(axis=-1), np.nan, holds.sum(axis=-1))


def _for_each(tasks: Tasks, of: Callable[[Results], dict[str, Array]]) -> Claims:
    return {
        (task, name): each for task, results in tasks.items() for name, each in of(results).items()
    }


def totals(claims: Claims) -> Claims:
    """Returns the claims over all tasks, where percentages are averaged and counts are added."""
    metrics: dict[str, list[Array]] = {}
    for (_, metric), value in claims.items():
        metrics.setdefault(metric, []).append(value)
    return {
        (ALL, metric): np.asarray(
            (np.mean if metric.endswith("percent") else np.sum)(values, axis=0)
        )
        for metric, values in metrics.items()
    }


def _with_totals(claims: Claims) -> Claims:
    if any(task == ALL for task, _ in claims):
        raise InputError(
            f"A task cannot be named {ALL!r}, which stands for the total. Rename it in the 'task' "
            "column."
        )
    return claims | totals(claims)
