"""Makes the tables with a row for each configuration: 5, 6, 7, 10, 11 and 12."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from vtc.analysis.runs import ScoredRun
from vtc.errors import InputError
from vtc.paper.headings import chained_scope, scope, task_title
from vtc.paper.study import CHAINED_ARMS, MEASURES, Study, mean_of
from vtc.records.draws import Variant
from vtc.report.grid import Cell, Column, Evidence, Grid, label_cell, show
from vtc.report.table import Table, aligned
from vtc.utils.grouping import grouped

_TITLES = {"quality": "Quality", "surface": "Surf@{}", "vtc_at_1": "VTC@1", "vtc": "VTC@{}"}


class Entry(NamedTuple):
    """Holds one number of a table, with its row and its column."""

    label: Variant
    task: str
    metric: str
    title: str
    value: float | None
    source: Evidence | None = None


def main_table(study: Study, metrics: Sequence[str], decimals: int = 3) -> Table:
    """Returns Table 10 or 12, which show some of the `MEASURES` of the main arm."""
    runs = list(chain(*study.main().values()))
    return as_table(main_entries(study, runs, metrics), scope(study, runs), decimals)


def main_entries(study: Study, runs: Iterable[ScoredRun], metrics: Sequence[str]) -> list[Entry]:
    """Returns some of the `MEASURES` of each run, at its task's budget."""
    ks = study.budgets
    return [_measured(run, each, ks[run.configuration.task]) for run in runs for each in metrics]


def granularities(study: Study) -> Table:
    """Returns Table 11, which counts outcomes in each unit that their task names."""
    every, entries = chain(*study.main().values()), []
    runs = [run for run in every if study.layouts[run.configuration.task].granularities]
    if not runs:
        raise InputError("These draws have no task with several granularities, such as molecule.")
    for run in runs:
        k = study.budgets[run.configuration.task]
        entries.append(_measured(run, "vtc_at_1", k))
        for name, unit in study.layouts[run.configuration.task].granularities.items():
            title = f"{name.replace('_', ' ').capitalize()}@{k}"
            entries.append(_entry(run, name, title, run.coverages(k, unit)))
    return as_table(entries, scope(study, runs))


def chains_and_controls(study: Study, measure: str) -> Table:
    """Returns Table 5, 6 or 7, which show one of the `MEASURES` in both of these arms."""
    entries = []
    for task, runs in study.chained().items():
        k, of_task = study.chain_budgets[task], []
        for run in runs:
            arm = CHAINED_ARMS[run.configuration.arm]
            name, entry = "Chain" if arm == "chain" else "IID", _measured(run, measure, k)
            title = name if measure == "quality" else f"{name}@{k}"
            of_task.append(entry._replace(metric=f"{measure}_{arm}", title=title))
        entries += of_task if any(entry.value is not None for entry in of_task) else []
    if not entries:
        raise InputError(f"The chained draws have no {measure} measure.")
    return as_table(entries, chained_scope(study))


def _measured(run: ScoredRun, metric: str, k: int) -> Entry:
    return _entry(run, metric, _TITLES[metric].format(k), MEASURES[metric](run, k))


def _entry(run: ScoredRun, metric: str, title: str, values: list[float] | None) -> Entry:
    configuration = run.configuration
    source = None if values is None else Evidence(configuration, title, values)
    return Entry(configuration.variant, configuration.task, metric, title, mean_of(values), source)


def as_table(entries: Sequence[Entry], heading: list[str], decimals: int = 3) -> Table:
    """Returns a table with a row for each entry, which people see with a line for each label."""
    rows = [
        entry.label.as_row() | {"task": entry.task, "metric": entry.metric, "value": entry.value}
        for entry in sorted(entries, key=lambda entry: entry.label.order())
    ]
    columns = grouped(entries, lambda entry: (entry.task, entry.title))
    labels = sorted({entry.label for entry in entries}, key=Variant.order)
    named = aligned([each.as_row() for each in labels])
    left = [list(map(label_cell, row.values())) for row in named]
    keys = ("Model", "Thinking", "T", *list(named[0])[3:])
    names = [Column(key, "", key == "T", is_label=True) for key in keys]
    right = zip(*(_cells(column, labels, decimals) for column in columns.values()), strict=True)
    titles = [Column(title, task_title(task), numeric=True) for task, title in columns]
    lines = [[*cells, *values] for cells, values in zip(left, right, strict=True)]
    return Table(rows, heading, Grid([*names, *titles], lines))


def _cells(entries: list[Entry], labels: Sequence[Variant], decimals: int) -> Iterable[Cell]:
    """Yields the cells of a column. Baselines are shown, but never ranked."""
    column = {entry.label: entry for entry in entries}
    ranked = {
        entry.label: round(entry.value, 9)
        for entry in entries
        if entry.value is not None and not entry.label.is_baseline
    }
    low, high = min(ranked.values(), default=0), max(ranked.values(), default=0)
    for label in labels:
        entry = column.get(label)
        shade = (ranked[label] - low) / (high - low) if label in ranked and high > low else 0.0
        text = show(entry and entry.value, decimals=decimals)
        yield Cell(text, shade == 1, shade, entry.source if entry else None)
