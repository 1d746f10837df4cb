"""Makes Table 13, which repeats the headline comparisons on resampled instances (appendix D.5).

Leaders are fixed by the observed results. A Top-5 is chosen anew in each resample.
"""

from collections.abc import Iterator

import numpy as np

from vtc import stats
from vtc.paper import claims
from vtc.paper.claims import ALL, Claims, Results, Tasks
from vtc.paper.headings import main_scope, task_title
from vtc.paper.study import Study
from vtc.paper.task_tables import PROXIES, describe_regrets, formatted, plain, why_not_ranked
from vtc.report.grid import Cell, Column, Grid, Row
from vtc.report.table import Table
from vtc.stats import Array

Line = tuple[list[Row], str, str, str, str]  # the rows that it shows, and its cells


def robustness_table(study: Study) -> Table:
    """Returns Table 13."""
    observed = study.results()
    resampled = {
        (task, metric): values
        for task, results in observed.items()
        for metric, values in _resampled(study, task, results).items()
    }
    rows, lines = [], []
    for part in (_leaders, _selection, _temperature):
        for shown, *texts in part(observed, resampled):
            rows += shown
            lines.append(list(map(Cell, texts)))
    titles = ("Scope", "Observed", "95% under resampling")
    grid = Grid([Column("Claim", is_label=True), *map(Column, titles)], lines)
    method = f"{study.bootstrap.resamples:,} paired resamples with seed {study.bootstrap.seed}"
    heading = [*main_scope(study), method, *why_not_ranked(observed, PROXIES)]
    return Table(rows, heading, grid, describe_regrets(observed, PROXIES))


def _resampled(study: Study, task: str, observed: Results) -> dict[str, Array]:
    """Returns the value of each of a task's claims in every resample."""
    leaders, pairs = claims.leaders(observed), claims.temperature_pairs(observed.labels)
    blocks = [
        claims.leader_deltas(block, *leaders)
        | claims.selection_by_proxies(block)
        | {"temperature": claims.changes(block, "vtc", pairs)}
        for block in study.resampled(task)
    ]
    return {metric: np.concatenate([each[metric] for each in blocks]) for metric in blocks[0]}


def _leaders(observed: Tasks, resampled: Claims) -> Iterator[Line]:
    for task, results in observed.items():
        first, last = (results.labels[index] for index in claims.leaders(results))
        if first == last:
            is_zero = not results.values["vtc"].any()
            lead = "every VTC is 0" if is_zero else f"{first} leads at both budgets"
            yield [], "No reversal", f"{task_title(task)}: {lead}", "-", "-"
            continue
        deltas = claims.leader_deltas(results, *claims.leaders(results))
        early, late = rows = [_row(task, m, deltas[m], resampled[task, m]) for m in deltas]
        form = "{:+z.4f}" if max(abs(row["value"]) for row in rows) < 0.1 else "{:+z.3f}"
        values = f"k=1: {form.format(early['value'])}; H: {form.format(late['value'])}"
        intervals = f"k=1: {_interval(early, form)}; H: {_interval(late, form)}"
        yield rows, "Leader reversal", f"{task_title(task)}: {first} to {last}", values, intervals


def _selection(observed: Tasks, resampled: Claims) -> Iterator[Line]:
    found, total = claims.selection(observed), stats.TOP * len(observed)
    spread = claims.totals({key: values for key, values in resampled.items() if key in found})
    for name, title in PROXIES.items():
        keys = (ALL, f"{name}_regret_percent"), (ALL, f"{name}_agreement")
        regret, agreement = (_row(*key, found[key], spread[key]) for key in keys)
        yield (
            [regret, agreement],
            "Proxy selection",
            f"{title}, {len(observed)}-task macro",
            f"regret {formatted(regret['value'], '{:.1f}%')}; "
            f"agreement {formatted(agreement['value'], '{}/{total}', total)}",
            f"regret {_interval(regret, '{:.1f}%')}; agreement {_interval(agreement, '{:.3g}')}",
        )


def _temperature(observed: Tasks, resampled: Claims) -> Iterator[Line]:
    # Each pair of temperatures has the low end of an interval.
    lows = {task: stats.percentile_interval(resampled[task, "temperature"])[0] for task in observed}
    if not (total := sum(map(len, lows.values()))):
        yield [], "Temperature", "needs a model at two temperatures", "n/a", "n/a"
        return
    above = {task: int((each > 0).sum()) for task, each in lows.items() if len(each)}
    each = "; ".join(f"{task_title(task)} {n}/{len(lows[task])}" for task, n in above.items())
    raised = claims.inference_effects(observed)[ALL, "temperature_vtc_up"]
    above = {ALL: sum(above.values())} | above
    counts = (_row(task, "temperature_above_zero", count) for task, count in above.items())
    yield (
        [_row(ALL, "temperature_positive", raised), *counts],
        "Temperature",
        f"Lowest to highest T, {total} matched pairs",
        f"{raised:.0f}/{total} positive",
        f"{above[ALL]}/{total} intervals above zero ({each})",
    )


def _row(task: str, metric: str, value: Array | int, resampled: Array | None = None) -> Row:
    low, high = (np.nan, np.nan) if resampled is None else stats.percentile_interval(resampled)
    numbers = {"value": value, "low": low, "high": high}
    return {"task": task, "metric": metric} | {key: plain(metric, n) for key, n in numbers.items()}


def _interval(row: Row, form: str) -> str:
    return (
        "n/a" if row["low"] is None else f"[{form.format(row['low'])}, {form.format(row['high'])}]"
    )
