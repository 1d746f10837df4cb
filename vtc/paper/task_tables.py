"""Makes the tables with a row for each task: 1, 2, 3, 4 and 9, and the counts of section 6.3."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vtc import stats
from vtc.errors import InputError
from vtc.paper import claims
from vtc.paper.claims import ALL, Claims, Tasks
from vtc.paper.headings import chained_scope, main_scope, task_title
from vtc.paper.study import Study
from vtc.report.grid import Cell, Column, Grid
from vtc.report.table import Table
from vtc.settings.compose import paper_tasks
from vtc.stats import Array

PROXIES = {"quality": "One-draw quality", "surface": "Surface diversity"}


class Shown(NamedTuple):
    """Describes the column that shows one metric."""

    metric: str
    title: str
    form: str  # for `format`
    group: str = ""


def definitions() -> Table:
    """Returns Table 1, which describes the paper's tasks."""
    titles = {"instances": "n", "budget": "H", "attempt": "Attempt"}
    titles |= {"validation": "Validation and quality", "outcome": "Useful outcome"}
    return _from_conf(titles | {"utility": "VTC"})


def generation_settings() -> Table:
    """Returns Table 4, which has the paper's numbers of draws and its token caps."""
    titles = {"instances": "Instances", "draws": "Kmax", "budget": "H"}
    titles |= {"cap": "No-think cap", "thinking_cap": "Think cap"}
    return _from_conf(titles | {"limit": "Additional limit"})


def selection(study: Study) -> Table:
    """Returns Table 2, which says how well quality and surface diversity choose a Top-5."""
    shown = [each for name, title in PROXIES.items() for each in _top_five(f"{name}_", title)]
    return _top_five_table(study, claims.selection, shown, PROXIES)


def budget_change(study: Study) -> Table:
    """Returns Table 9, which says how well VTC@1 chooses a Top-5."""
    shown = [*_top_five("", ""), Shown("gain", "Mean VTC gain", "{:z.3f}")]
    return _top_five_table(study, claims.budget_change, shown, ["vtc_at_1"])


def chaining(study: Study) -> Table:
    """Returns Table 3, which says how chains change VTC against their controls."""
    results = study.chained_results()
    titles = {"mean": "Mean relative change", "min": "Min", "max": "Max"}
    shown = [Shown(f"{name}_percent", title, "{:+z.1f}%") for name, title in titles.items()]
    shown.append(Shown("positive", "Positive", "{:.0f}/{total}"))
    heading = chained_scope(study)
    if zero := [task_title(t) for t, each in results.items() if 0 in each.values["vtc_iid"]]:
        heading.append(f"n/a where a control's VTC is 0: {', '.join(zero)}")
    sizes = {task: len(each.labels) for task, each in results.items()}
    return _claims_table(claims.chaining(results), shown, heading, sizes)


def inference_effects(study: Study) -> Table:
    """Returns the counts of section 6.3, on what temperature and thinking change."""
    effects = claims.inference_effects(study.results())
    if not effects[ALL, "temperature_pairs"] + effects[ALL, "thinking_pairs"]:
        raise InputError("No model has draws at two temperatures, or with thinking off and on.")
    titles = {"pairs": "Pairs", "vtc_up": "VTC up", "quality_up": "Quality up"}
    titles |= {"vtc_up_quality_down": "VTC up, quality down", "opposite": "Opposite"}
    groups = {"temperature": "Lowest to highest T", "thinking": "Thinking off to on"}
    shown = [
        Shown(f"{change}_{name}", title, "{:.0f}", group)
        for change, group in groups.items()
        for name, title in titles.items()
    ]
    return _claims_table(effects, shown, main_scope(study), {})


def describe_regrets(results: Tasks, selectors: Collection[str]) -> list[str]:
    """Returns the notes that go wherever a regret is shown."""
    found = claims.reference_regrets(results)
    lines = [
        f"{'Macro-average' if task == ALL else task_title(task)}: a perfect proxy has a regret of "
        f"{floor:.1f}%, and choosing at random {float(found[task, 'random_percent']):.1f}%."
        for task in [*results, *[ALL] * (len(results) > 1)]
        if not np.isnan(floor := float(found[task, "floor_percent"]))
    ]
    meaning = (
        "Regret is how far the five configurations that a proxy ranks highest fall short of the "
        "single best one, so even a perfect proxy does not reach 0."
    )
    ties = [
        f"{task_title(task)} by {selector.replace('vtc_at_1', 'VTC@1')}"
        for task, (_, values) in results.items()
        for selector in selectors
        if stats.is_top_tied(values[selector], values["vtc"])
    ]
    caution = "A tie crosses fifth place, so the order of the names decides these regrets"
    return [meaning, *lines, *[f"{caution}: {', '.join(ties)}."] * bool(ties)] if lines else []


def why_not_ranked(results: Tasks, selectors: Collection[str]) -> list[str]:
    """Returns a heading's lines that say why some tasks have no Top-5."""
    reasons: dict[str, list[str]] = {}
    for task, (labels, values) in results.items():
        holds = {
            f"a Top-{stats.TOP} needs more configurations": len(labels) <= stats.TOP,
            "every VTC is 0": not values["vtc"].any(),
        } | {f"draws lack a {name} measure": np.isnan(values[name]).any() for name in selectors}
        if reason := next((reason for reason in holds if holds[reason]), None):
            reasons.setdefault(reason, []).append(task_title(task))
    return [f"n/a where {reason}: {', '.join(tasks)}" for reason, tasks in reasons.items()]


def plain(metric: str, value: Array | float) -> float | int | None:
    """Returns a value as a row holds it, where NaN is None and a count is a whole number."""
    if np.isnan(value):
        return None
    is_count = not any(part in metric for part in ("percent", "gain", "delta"))
    return int(value) if is_count and float(value).is_integer() else float(value)


def formatted(value: float | None, form: str, total: int | None = None) -> str:
    """Returns a value in a format, which may name the `total`, or n/a if there is no value."""
    return "n/a" if value is None else form.format(value, total=total)


def _top_five(prefix: str, group: str) -> list[Shown]:
    return [
        Shown(f"{prefix}regret_percent", "Mean regret", "{:.1f}%", group),
        Shown(f"{prefix}agreement", "Agreement", "{:.0f}/{total}", group),
    ]


def _top_five_table(
    study: Study, claim: Callable[[Tasks], Claims], shown: list[Shown], selectors: Collection[str]
) -> Table:
    results = study.results()
    heading = [*main_scope(study), *why_not_ranked(results, selectors)]
    sizes = dict.fromkeys(results, stats.TOP) | {ALL: stats.TOP * len(results)}
    table = _claims_table(claim(results), shown, heading, sizes)
    return replace(table, notes=describe_regrets(results, selectors))


def _claims_table(
    found: Claims, shown: Sequence[Shown], heading: list[str], totals: Mapping[str, int]
) -> Table:
    values = {key: plain(key[1], value) for key, value in found.items()}

    def cell(task: str, column: Shown) -> Cell:
        if (task, column.metric) not in values:
            return Cell("-")
        text = formatted(values[task, column.metric], column.form, totals.get(task))
        return Cell(text, source=None if task == ALL else task)

    lines = [
        [Cell("Macro-average / total" if task == ALL else task_title(task))]
        + [cell(task, column) for column in shown]
        for task in dict.fromkeys(task for task, _ in values)
    ]
    columns = [
        Column("Task", is_label=True),
        *(Column(each.title, each.group, numeric=True) for each in shown),
    ]
    rows = [
        {"task": task, "metric": name, "value": value} for (task, name), value in values.items()
    ]
    return Table(rows, heading, Grid(columns, lines))


def _from_conf(titles: dict[str, str]) -> Table:
    """Returns some settings of the paper's tasks. `titles` has the title of each one's column."""
    rows: list[dict[str, Any]] = []
    for task in paper_tasks():
        facts = {"instances": task.paper_instances, "draws": task.draws, "budget": task.budget}
        facts |= {"cap": task.max_tokens.plain, "thinking_cap": task.max_tokens.thinking}
        facts |= task.model_dump()["definition"]
        rows.append({"task": task.name} | {key: facts[key] for key in titles})
    columns = [Column(title, numeric=type(rows[0][key]) is int) for key, title in titles.items()]
    lines = [
        [Cell(task_title(task)), *(Cell(f"{v:,}" if type(v) is int else v) for v in values)]
        for task, *values in map(dict.values, rows)
    ]
    grid = Grid([Column("Task", is_label=True), *columns], lines)
    return Table(rows, ["This describes the paper's own study, and not your draws."], grid)
