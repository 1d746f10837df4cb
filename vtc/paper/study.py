"""Arranges a study's runs as the paper's exhibits need them: by task and arm, at a budget."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from vtc import stats
from vtc.analysis.runs import (
    ScoredRun,
    check_paired,
    in_stored_order,
    runs_of,
    without_smaller_pilots,
)
from vtc.errors import InputError
from vtc.paper.claims import Results
from vtc.readers import DrawTable
from vtc.records.draws import Variant
from vtc.records.manifest import TaskLayout, read_manifest
from vtc.report.series import Series, leaders_first
from vtc.settings.compose import task_settings
from vtc.settings.options import PLAIN, Bootstrap, Intervals, StudyOptions, intervals_of
from vtc.stats import Array
from vtc.utils.grouping import grouped

Measure = Callable[[ScoredRun, int], list[float] | None]  # of each instance, at a budget
MEASURES: dict[str, Measure] = {
    "quality": lambda run, _: run.qualities,
    "surface": ScoredRun.surfaces,
    "vtc_at_1": lambda run, _: run.coverages(1),
    "vtc": ScoredRun.coverages,
}
CHAINED_ARMS = {"chain": "chain", "control": "iid"}  # with their names in the paper's tables


@dataclass(frozen=True)
class Study:
    """Holds runs, with the budgets, layouts and intervals that the exhibits show them in."""

    runs: Sequence[ScoredRun]
    intervals: Intervals
    stated_budgets: Mapping[str, int] = field(default_factory=dict)
    stated_chain_budgets: Mapping[str, int] = field(default_factory=dict)
    origin: str = ""  # whose draws these are
    stated_layouts: Mapping[str, TaskLayout] = field(default_factory=dict)
    methods: Sequence[str] = (PLAIN,)  # those that the tables show
    # This also has the smaller pilots, which `runs` lacks since they cannot be compared.
    every_run: Sequence[ScoredRun] = field(init=False)

    def __post_init__(self) -> None:
        totals = {task: layout.total_weight for task, layout in self.layouts.items()}
        every = [replace(run, stated_total=totals[run.configuration.task]) for run in self.runs]
        object.__setattr__(self, "every_run", every)
        object.__setattr__(self, "runs", without_smaller_pilots(every))

    @property
    def bootstrap(self) -> Bootstrap:
        """Returns the settings for Table 13, which resamples whatever the curves' method is."""
        return self.intervals.bootstrap

    @cached_property
    def budgets(self) -> dict[str, int]:
        """Returns each task's H, or for a task without one, the largest k that all runs reach."""
        return {
            task: self.stated_budgets.get(task)
            or task_settings(task).budget
            or min(run.largest_k for run in runs)
            for task, runs in self.by_task("main").items()
        }

    @cached_property
    def chain_budgets(self) -> dict[str, int]:
        """Returns the k at which each task's chains and controls are compared."""
        return {
            task: self.stated_chain_budgets.get(task)
            or (task_settings(task).budget and task_settings(task).chain.budget)
            or min(run.largest_k for run in runs)
            for task, runs in self.by_task("chain").items()
        }

    @cached_property
    def layouts(self) -> dict[str, TaskLayout]:
        """Returns each task's layout, from the release or else from the task's settings."""
        layouts = {}
        for task, total in {run.configuration.task: run.stated_total for run in self.runs}.items():
            layout = self.stated_layouts.get(task) or TaskLayout.model_validate(
                task_settings(task), from_attributes=True
            )
            layouts[task] = layout.model_copy(update={"total_weight": total or layout.total_weight})
        return layouts

    @cached_property
    def series(self) -> list[Series]:
        """Returns every configuration, in the order that decides its colour."""
        rows = [
            run.configuration.as_row() | {"vtc": mean_of(run.coverages(k))}
            for run in self.runs
            for k in (1, self.budget_of(run))
        ]
        return leaders_first(rows)

    def budget_of(self, run: ScoredRun) -> int:
        """Returns the k that a run is shown at, which is never more than its draws."""
        budgets = self.budgets if run.configuration.arm == "main" else self.chain_budgets
        return min(budgets.get(run.configuration.task, run.largest_k), run.largest_k)

    def shows(self, run: ScoredRun) -> bool:
        """Tells whether the tables have a run's method. The paper has only plain requests."""
        return not {"*", str(run.configuration.method)}.isdisjoint(self.methods)

    def by_task(self, *arms: str) -> dict[str, list[ScoredRun]]:
        """Returns the runs of some arms by task, in the order of the paper's columns."""
        runs = [run for run in self.runs if run.configuration.arm in arms and self.shows(run)]
        runs.sort(key=lambda run: self.layouts[run.configuration.task].position)
        return grouped(runs, lambda run: run.configuration.task)

    def main(self, *, baselines: bool = True) -> dict[str, list[ScoredRun]]:
        """Returns the runs of the main arm by task, or raises if there are none."""
        tasks = {
            task: _of_one_edition(chosen)
            for task, runs in self.by_task("main").items()
            if (chosen := [run for run in runs if baselines or not run.configuration.is_baseline])
        }
        if not tasks:
            whose = "" if baselines else " from a model, and baselines are never ranked"
            advice = "" if all(map(self.shows, self.runs)) else " For all methods, add methods=[*]."
            raise InputError(f"These draws have no main arm{whose}.{advice}")
        return tasks

    def chained(self) -> dict[str, list[ScoredRun]]:
        """Returns each task's chains and controls, with each control after its chain."""
        tasks = self.by_task(*CHAINED_ARMS)
        for runs in tasks.values():
            runs.sort(key=lambda run: run.configuration.variant.order())
            found = {run.configuration: run for run in _of_one_edition(runs)}
            for configuration in found:
                arms = [configuration._replace(arm=arm) for arm in CHAINED_ARMS]
                if lacking := next((each for each in arms if each not in found), None):
                    raise InputError(f"There are no draws of {lacking}.")
                check_paired(*(found[each] for each in arms))
        if not tasks:
            raise InputError(
                "These draws have no chain and control arms. Add arm=[chain,control] to `vtc "
                "generate`."
            )
        return tasks

    def results(self) -> dict[str, Results]:
        """Returns the results of the main arm's models, by task."""
        return {
            task: Results(_labels(runs), _means(runs, self.budgets[task]))
            for task, runs in self._ranked().items()
        }

    def resampled(self, task: str) -> Iterator[Results]:
        """Yields a task's `results` in paired resamples of its instances, which are the first axis.

        They come in blocks, since all resamples of many configurations would fill the memory.
        """
        runs, k = self._ranked()[task], self.budgets[task]
        labels, lacking = _labels(runs), [np.nan] * len(runs[0].instances)
        columns = np.array([of(run, k) or lacking for of in MEASURES.values() for run in runs]).T
        seed = [self.bootstrap.seed, zlib.crc32(task.encode(errors="replace"))]
        for means in stats.resample(columns, resamples=self.bootstrap.resamples, seed=seed):
            yield Results(labels, dict(zip(MEASURES, np.hsplit(means, len(MEASURES)), strict=True)))

    def _ranked(self) -> dict[str, list[ScoredRun]]:
        return {task: in_stored_order(runs) for task, runs in self.main(baselines=False).items()}

    def chained_results(self) -> dict[str, Results]:
        """Returns each task's results of both arms, in measures such as vtc_chain and vtc_iid."""
        tasks = {}
        for task, runs in self.chained().items():
            arms = grouped(runs, lambda run: CHAINED_ARMS[run.configuration.arm])
            values = {
                f"{name}_{arm}": means
                for arm, members in arms.items()
                for name, means in _means(members, self.chain_budgets[task]).items()
            }
            tasks[task] = Results(_labels(arms["chain"]), values)
        return tasks


def open_study(table: DrawTable, options: StudyOptions) -> Study:
    """Returns the study of a table of draws.

    A release brings its budgets, methods and intervals, unless the user sets others.
    """
    runs, intervals = runs_of(table), intervals_of(options)
    budgets, chain_budgets, layouts, methods = {}, {}, {}, [PLAIN]
    origin = f"Scored draws in {table.describe_sources()}"
    if len(table.sources) == 1 and table.sources[0].is_release:
        stated = read_manifest(table.sources[0].files[0].parent)
        budgets, chain_budgets, layouts = stated.budgets, stated.chain_budgets, stated.layouts
        methods = stated.methods
        intervals = replace(
            intervals,
            method=options.get("interval", stated.interval),
            bootstrap=intervals.bootstrap if "bootstrap" in options else stated.bootstrap,
        )
        origin = f"Release: {stated.name}. {stated.description}".rstrip(". ")
    if "k" in options:
        budgets = chain_budgets = {run.configuration.task: options["k"] for run in runs}
    return Study(
        runs, intervals, budgets, chain_budgets, origin, layouts, options.get("methods", methods)
    )


def mean_of(values: list[float] | None) -> float | None:
    """Returns the mean of a measure, or None if the draws lack it."""
    return None if values is None else stats.mean(values)


def _labels(runs: Iterable[ScoredRun]) -> list[Variant]:
    return [run.configuration.variant for run in runs]


def _means(runs: Sequence[ScoredRun], k: int) -> dict[str, Array]:
    return {
        name: np.array([mean_of(measure(run, k)) for run in runs], dtype=np.float64)
        for name, measure in MEASURES.items()
    }


def _of_one_edition(runs: list[ScoredRun]) -> list[ScoredRun]:
    editions = sorted({run.configuration.edition or "(unnamed)" for run in runs})
    if len(editions) > 1:
        raise InputError(
            f"{runs[0].configuration.task} has draws of the editions {' and '.join(editions)}, but "
            "a table shows one edition of each task. Name the files of only one."
        )
    return runs
