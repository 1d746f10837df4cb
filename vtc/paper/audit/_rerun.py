"""Holds a rerun of the paper's configurations against the paper's claims.

Our prompts are our own, so cells will differ. They are shown, and only claims pass or fail.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from vtc.analysis.runs import ScoredRun, check_paired
from vtc.errors import InputError
from vtc.paper import claims
from vtc.paper.claims import ALL, Tasks
from vtc.paper.printed import printed_label, read_cells, read_claims, read_leaders
from vtc.paper.study import Study
from vtc.records.draws import DEFAULT_EDITION
from vtc.settings.compose import task_settings
from vtc.utils.checks import Check, verdict_of
from vtc.utils.console import some

# We derive some instances ourselves, and a broken one may have to be left out.
MIN_PERCENT_OF_INSTANCES = 90

Sizes = dict[str, int]  # the number of instances, by task


def audit_rerun(study: Study) -> Iterator[Check]:
    """Yields a check for each of the paper's claims, and for each cell of its Table 10."""
    # The paper's budgets, whatever the release states.
    study = replace(study, stated_budgets={}, stated_chain_budgets={})
    main, sizes, skipped = _as_in_the_paper(study, "table10", ("main",), Study.results)
    yield from skipped
    if main:
        yield from _check_leaders(main, sizes)
        yield from _check_regrets(main, sizes)
        yield _check_temperature(main, sizes)
    arms = ("chain", "control")
    chained, sizes, skipped = _as_in_the_paper(study, "table5", arms, Study.chained_results)
    yield from skipped
    yield from _check_chaining(chained, sizes)
    yield from _cells(main)


def rerun_tolerance() -> float:
    """Returns the largest gap between the paper's own reruns: Table 6's controls and Table 10."""
    main = read_cells("table10")
    return max(
        round(abs(cell.value - main[task]["quality"][label].value), 9)
        for task, columns in read_cells("table6").items()
        for label, cell in columns["quality_iid"].items()
    )


def _as_in_the_paper(
    study: Study, table: str, arms: tuple[str, ...], results: Callable[[Study], Tasks]
) -> tuple[Tasks, Sizes, list[Check]]:
    """Returns the tasks that can be judged, their sizes, and a skipped check for each other one."""
    found, sizes, skipped = {}, {}, []
    for task in read_cells(table):
        try:
            runs = _printed_runs(study, table, task, arms)
            found[task] = results(replace(study, runs=runs))[task]
            sizes[task] = len(runs[0].instances)
        except InputError as lack:
            name = f"rerun: {arms[0]} study of {task}"
            skipped.append(Check(name, "draws like the paper's", str(lack), "skipped"))
    return found, sizes, skipped


def _printed_runs(study: Study, table: str, task: str, arms: tuple[str, ...]) -> list[ScoredRun]:
    """Returns a task's run of each printed configuration, or raises to say what is lacking."""
    labels = list(next(iter(read_cells(table)[task].values())))
    names = {label.model for label in labels}
    runs = [
        replace(run, configuration=run.configuration._replace(model=label.model))
        for run in study.by_task(*arms).get(task, [])
        if (label := printed_label(run.configuration.variant, names)) in labels
        and run.configuration.edition == DEFAULT_EDITION
    ]
    if not runs:
        raise InputError("There are no draws of the paper's models on the paper edition.")
    have = {(run.configuration.variant, run.configuration.arm) for run in runs}
    if lacking := [f"{c} ({arm} arm)" for c in labels for arm in arms if (c, arm) not in have]:
        raise InputError(f"There are no draws of {some(lacking, 3)}.")
    if len(runs) > len(have):
        raise InputError("Two models have names that stand for the same model of the paper.")
    check_paired(*runs)
    count, whole = len(runs[0].instances), task_settings(task).paper_instances or 0
    if 100 * count < MIN_PERCENT_OF_INSTANCES * whole:
        raise InputError(
            f"The draws cover {count} instances, and a verdict needs {MIN_PERCENT_OF_INSTANCES}% "
            f"of the paper's {whole}."
        )
    return sorted(runs, key=lambda run: run.configuration.order())


def _basis(tasks: Iterable[str], sizes: Sizes) -> str:
    """Says how many instances a verdict rests on, beside the paper's number."""
    counts = (f"{task} {sizes[task]} of {task_settings(task).paper_instances}" for task in tasks)
    return f"(instances: {', '.join(counts)})"


def _check_leaders(main: Tasks, sizes: Sizes) -> Iterator[Check]:
    named = read_leaders()
    for task, results in main.items():
        if (task, "vtc") in named:
            first, last = named[task, "vtc_at_1"], named[task, "vtc"]
            indices = results.labels.index(first), results.labels.index(last)
            early, late = claims.leader_deltas(results, *indices).values()
            yield Check(
                f"rerun: leader change in {task}",
                f"{last} behind {first} at k=1 and ahead at H",
                f"{early:+.4f} and {late:+.4f} {_basis([task], sizes)}",
                verdict_of(bool(early < 0 < late)),
            )


def _check_regrets(main: Tasks, sizes: Sizes) -> Iterator[Check]:
    lows, highs = read_claims("table13", "low"), read_claims("table13", "high")
    for selector in ("quality", "surface"):
        key = (ALL, f"{selector}_regret_percent")
        name, expected = f"rerun: regret by {selector}", f"{lows[key].text}% to {highs[key].text}%"
        regrets = claims.selection(main)
        regret = regrets[key]
        lacking = [t for t in read_cells("table10") if np.isnan(regrets.get((t, key[1]), np.nan))]
        if lacking:
            reason = f"It is a mean over five tasks, and there is no regret for {some(lacking)}."
            yield Check(name, expected, reason, "skipped")
        else:
            holds = lows[key].value <= round(float(regret), 1) <= highs[key].value
            yield Check(name, expected, f"{regret:.1f}% {_basis(main, sizes)}", verdict_of(holds))


def _check_temperature(main: Tasks, sizes: Sizes) -> Check:
    """Checks that VTC rises with temperature as often as the paper found beyond doubt."""
    printed, effects = read_claims("table13"), claims.inference_effects(main)
    least = sum(printed[task, "temperature_above_zero"].value for task in main)
    raised, pairs = effects[ALL, "temperature_vtc_up"], effects[ALL, "temperature_pairs"]
    expected, actual = f"at least {least:.0f} of {pairs:.0f}", f"{raised:.0f} {_basis(main, sizes)}"
    return Check(
        "rerun: temperature raises VTC", expected, actual, verdict_of(bool(raised >= least))
    )


def _check_chaining(chained: Tasks, sizes: Sizes) -> Iterator[Check]:
    printed, effects = read_claims("table3"), claims.chaining(chained)
    for task in chained:
        low, high = printed[task, "min_percent"].value, printed[task, "max_percent"].value
        mean = effects[task, "mean_percent"]
        expected = f"a mean within the paper's range, {low:+.1f}% to {high:+.1f}%"
        yield Check(
            f"rerun: chaining in {task}",
            expected,
            f"{mean:+.1f}% {_basis([task], sizes)}",
            verdict_of(bool(low <= mean <= high)),
        )


def _cells(main: Tasks) -> Iterator[Check]:
    tolerance, printed = rerun_tolerance(), read_cells("table10")
    for task, (labels, values) in main.items():
        for metric, cells in printed[task].items():
            for label, value in zip(labels, values[metric], strict=True):
                cell = cells[label]
                allowed = tolerance * max(1, cell.value)  # relative for counts of outcomes
                yield Check(
                    f"rerun: {task} {metric} of {label}",
                    f"{cell.text} +- {allowed:.3f}",
                    f"{value:.3f} ({value - cell.value:+.3f})",
                    "within tolerance"
                    if abs(value - cell.value) <= allowed
                    else "beyond tolerance",
                )
