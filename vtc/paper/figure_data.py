"""Computes the numbers that Figures 1 to 3 plot."""

from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vtc import stats
from vtc.analysis.curves import curve_rows, every_budget
from vtc.errors import InputError
from vtc.paper.headings import main_scope, scope
from vtc.paper.study import Study
from vtc.report.table import Table


def curves(study: Study) -> Table:
    """Returns the points of each configuration's curve, up to its task's budget."""
    runs, ks = list(chain(*study.main().values())), study.budgets
    rows = curve_rows(runs, lambda run: every_budget(ks[run.configuration.task]), study.intervals)
    return Table(rows, scope(study, runs))


def measures(study: Study, *, with_ranks: bool = False) -> Table:
    """Returns both measures of each configuration, in the tasks whose draws all have a quality."""
    rows = []
    for task, (labels, values) in study.results().items():
        if np.isnan(values["quality"]).any():
            continue
        columns: dict[str, NDArray[Any]] = {name: values[name] for name in ("quality", "vtc")}
        if with_ranks:
            columns |= {f"{name}_rank": stats.ranks(each) for name, each in columns.items()}
        for index, label in enumerate(labels):
            point = {name: each[index].item() for name, each in columns.items()}
            rows.append({"task": task} | label.as_row() | {"k": study.budgets[task]} | point)
    if not rows:
        raise InputError("No task's draws all state their 'quality'.")
    return Table(rows, main_scope(study))
