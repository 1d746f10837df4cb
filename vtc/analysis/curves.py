"""Coverage curves with instance-bootstrap intervals."""

from collections.abc import Sequence
from typing import Any

from vtc import stats
from vtc.analysis.pool import OUTCOMES
from vtc.analysis.study import Run
from vtc.records.draws import Configuration
from vtc.settings.schema import Bootstrap

CURVE_COLUMNS = (*Configuration._fields, "k", "vtc", "low", "high")


def curve_rows(
    runs: Sequence[Run], ks: Sequence[int] | None, bootstrap: Bootstrap, unit: str = OUTCOMES
) -> list[dict[str, Any]]:
    """Without `ks`: 1, 2, 5, 10, 20 and so on, and the largest k that a run supports."""
    rows = []
    for run in runs:
        budgets = ks or _round_budgets(run.largest_k)
        values = run.per_instance(budgets, unit)
        lows, highs = stats.bootstrap_interval(
            values, resamples=bootstrap.resamples, seed=bootstrap.seed
        )
        for k, column, low, high in zip(budgets, values.T, lows, highs, strict=True):
            cells = (*run.configuration, k, stats.mean(column.tolist()), float(low), float(high))
            rows.append(dict(zip(CURVE_COLUMNS, cells, strict=True)))
    return rows


def _round_budgets(largest: int) -> list[int]:
    steps = (step * 10**power for power in range(len(str(largest))) for step in (1, 2, 5))
    return [*(k for k in steps if k < largest), largest]
