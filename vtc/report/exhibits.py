"""The paper's tables, computed from runs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from vtc.analysis.study import Run
from vtc.errors import InputError
from vtc.records.draws import Configuration
from vtc.report.table import Cell, Column, Grid, Table, show
from vtc.settings.compose import task_settings
from vtc.settings.schema import TaskSettings


class Metric(NamedTuple):
    name: str
    title: str
    measure: Callable[[Run], float | None]


class Exhibit(NamedTuple):
    title: str
    metrics: Callable[[TaskSettings, int], list[Metric]]  # of a task at its budget
    decimals: int = 3


def _vtc(k: int) -> Metric:
    return Metric("vtc", f"VTC@{k}", partial(Run.coverage, k=k))


def _quality_and_vtc(task: TaskSettings, k: int) -> list[Metric]:
    return [Metric("quality", "Quality", Run.quality), _vtc(k)]


def _granularities(task: TaskSettings, k: int) -> list[Metric]:
    metrics = [
        Metric(
            name,
            f"{name.replace('_', ' ').capitalize()}@{k}",
            partial(Run.coverage, k=k, granularity=granularity),
        )
        for name, granularity in task.granularities.items()
    ]
    return [_vtc(1)._replace(name="vtc_at_1"), *metrics] if metrics else []


def _surface_and_vtc(task: TaskSettings, k: int) -> list[Metric]:
    surface = partial(Run.surface, k=k)
    return [Metric("surface", f"Surf@{k}", surface), _vtc(k)]


EXHIBITS = {
    "table10": Exhibit("Table 10: Quality and VTC", _quality_and_vtc),
    "table11": Exhibit("Table 11: Sensitivity to structural granularity", _granularities),
    "table12": Exhibit("Table 12: Surface diversity and VTC", _surface_and_vtc, decimals=2),
}


def find_exhibit(name: str) -> Exhibit:
    if name.lower() not in EXHIBITS:
        raise InputError(f"there is no exhibit {name!r}; there are {', '.join(EXHIBITS)}")
    return EXHIBITS[name.lower()]


def headline_budgets(runs: Sequence[Run]) -> dict[str, int]:
    """Each task's H. A task without one gets the largest k that all its runs support."""
    return {
        task: task_settings(task).budget or min(run.largest_k for run in members)
        for task, members in _main_runs_by_task(runs).items()
    }


def build_exhibit(
    exhibit: Exhibit, runs: Sequence[Run], budgets: Mapping[str, int], origin: str = ""
) -> Table:
    """`origin` says whose draws these are."""
    columns: dict[Column, dict[Configuration, float | None]] = {}
    rows = []
    scope = []
    for task, members in _main_runs_by_task(runs).items():
        settings = task_settings(task)
        if not (metrics := exhibit.metrics(settings, budgets[task])):
            continue
        title = settings.title or task
        scope.append(_scope(title, members))
        for run in members:
            row = _row_label(run.configuration)
            for metric in metrics:
                value = metric.measure(run)
                columns.setdefault(Column(metric.title, title, numeric=True), {})[row] = value
                labels = {"model": row.model, "thinking": row.thinking}
                labels |= {"temperature": row.temperature, "task": task, "metric": metric.name}
                rows.append((row.order(), labels | {"value": value}))
    if not rows:
        raise InputError(f"{exhibit.title}: these draws have no main arm of a task that it shows")
    rows.sort(key=lambda pair: pair[0])
    models = ", ".join(dict.fromkeys(str(row["model"]) for _, row in rows))
    heading = [exhibit.title, origin, f"Models: {models}", *scope]
    return Table([row for _, row in rows], heading, _grid(columns, exhibit.decimals))


def _main_runs_by_task(runs: Sequence[Run]) -> dict[str, list[Run]]:
    tasks: dict[str, list[Run]] = {}
    for run in sorted(runs, key=lambda run: task_settings(run.configuration.task).position):
        if run.configuration.arm == "main":
            tasks.setdefault(run.configuration.task, []).append(run)
    return tasks


def _row_label(configuration: Configuration) -> Configuration:
    """A row spans the tasks."""
    return configuration._replace(task="", edition=None)


def _scope(title: str, runs: Sequence[Run]) -> str:
    editions = sorted({run.configuration.edition or "(unnamed)" for run in runs})
    if len(editions) > 1:
        raise InputError(
            f"{title} has draws of the editions {' and '.join(editions)}; "
            "a table shows one edition of each task"
        )
    draws = [pool.draws for run in runs for pool in run.pools.values()]
    each = f"{min(draws)}" if min(draws) == max(draws) else f"{min(draws)} to {max(draws)}"
    return f"{title}: edition {editions[0]}, {len(runs[0].pools)} instances, {each} draws each"


def _grid(columns: dict[Column, dict[Configuration, float | None]], decimals: int) -> Grid:
    labels = sorted({row for values in columns.values() for row in values}, key=Configuration.order)
    lines = [
        [Cell(row.model), Cell(show(row.thinking)), Cell(show(row.temperature, "temperature"))]
        for row in labels
    ]
    for values in columns.values():
        ranked = {row: v for row, v in values.items() if v is not None and not row.is_baseline}
        leaders = {row for row, value in ranked.items() if value == max(ranked.values())}
        for row, line in zip(labels, lines, strict=True):
            leads = row in leaders and len(leaders) < len(ranked)
            line.append(Cell(show(values.get(row), decimals=decimals), bold=leads))
    return Grid([Column("Model"), Column("Thinking"), Column("T", numeric=True), *columns], lines)
