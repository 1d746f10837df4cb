"""Holds a rerun of the paper's configurations against the paper's claims.

Our prompts are our own, so cells will differ. They are shown, and only claims pass or fail.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vtc.errors import InputError
from vtc.paper import claims
from vtc.paper.claims import ALL, Tasks
from vtc.paper.printed import printed_label, read_cells, read_claims, read_leaders
from vtc.paper.study import Study
from vtc.records.draws import DEFAULT_EDITION
from vtc.settings.compose import task_settings
from vtc.utils.checks import Check, verdict_of


def audit_rerun(study: Study) -> Iterator[Check]:
    # The paper's budgets, whatever the release states.
    study = replace(study, stated_budgets={}, stated_chain_budgets={})
    main = _as_in_the_paper(study, "table10", ("main",), Study.results)
    chained = _as_in_the_paper(study, "table5", ("chain", "control"), Study.chained_results)
    for arm, found in (("main", main), ("chained", chained)):
        if lacking := [task for task in read_cells("table10") if task not in found]:
            expected = "the paper's configurations, edition, instances and budget"
            yield Check(
                f"rerun: {arm} study", expected, f"not so for {', '.join(lacking)}", "skipped"
            )
    if main:
        yield from _check_leaders(main)
        yield from _check_regrets(main)
        yield _check_temperature(main)
    yield from _check_chaining(chained)
    yield from _cells(main)


def rerun_tolerance() -> float:
    """The most that the paper's own reruns differ by: Table 6's controls against Table 10."""
    main = read_cells("table10")
    return max(
        round(abs(cell.value - main[task]["quality"][label].value), 9)
        for task, columns in read_cells("table6").items()
        for label, cell in columns["quality_iid"].items()
    )


def _as_in_the_paper(
    study: Study, table: str, arms: tuple[str, ...], results: Callable[[Study], Tasks]
) -> Tasks:
    """The tasks that have every printed configuration, under its printed name."""
    found = {}
    for task, columns in read_cells(table).items():
        labels = list(next(iter(columns.values())))
        names = {label.model for label in labels}
        runs = [
            replace(run, configuration=run.configuration._replace(model=label.model))
            for run in study.by_task(*arms).get(task, [])
            if (label := printed_label(run.configuration.variant, names)) in labels
            and run.configuration.edition == DEFAULT_EDITION
            and len(run.instances) == task_settings(task).paper_instances
        ]
        if len(runs) == len({run.configuration for run in runs}) == len(labels) * len(arms):
            runs.sort(key=lambda run: run.configuration.order())
            with suppress(InputError):  # too few draws for the budget
                found[task] = results(replace(study, runs=runs))[task]
    return found


def _check_leaders(main: Tasks) -> Iterator[Check]:
    named = read_leaders()
    for task, results in main.items():
        if (task, "vtc") in named:
            first, last = named[task, "vtc_at_1"], named[task, "vtc"]
            indices = results.labels.index(first), results.labels.index(last)
            early, late = claims.leader_deltas(results, *indices).values()
            yield Check(
                f"rerun: leader change in {task}",
                f"{last} behind {first} at k=1 and ahead at H",
                f"{early:+.4f} and {late:+.4f}",
                verdict_of(bool(early < 0 < late)),
            )


def _check_regrets(main: Tasks) -> Iterator[Check]:
    lows, highs = read_claims("table13", "low"), read_claims("table13", "high")
    for selector in ("quality", "surface"):
        key = (ALL, f"{selector}_regret_percent")
        name, expected = f"rerun: regret by {selector}", f"{lows[key].text}% to {highs[key].text}%"
        regret = claims.selection(main)[key]
        if len(main) < len(read_cells("table10")) or np.isnan(regret):
            yield Check(name, expected, f"needs all five tasks, with their {selector}", "skipped")
        else:
            holds = lows[key].value <= round(float(regret), 1) <= highs[key].value
            yield Check(name, expected, f"{regret:.1f}%", verdict_of(holds))


def _check_temperature(main: Tasks) -> Check:
    """As many rises as the paper found beyond doubt."""
    printed, effects = read_claims("table13"), claims.inference_effects(main)
    least = sum(printed[task, "temperature_above_zero"].value for task in main)
    raised, pairs = effects[ALL, "temperature_vtc_up"], effects[ALL, "temperature_pairs"]
    expected, actual = f"at least {least:.0f} of {pairs:.0f}", f"{raised:.0f}"
    return Check(
        "rerun: temperature raises VTC", expected, actual, verdict_of(bool(raised >= least))
    )


def _check_chaining(chained: Tasks) -> Iterator[Check]:
    printed, effects = read_claims("table3"), claims.chaining(chained)
    for task in chained:
        low, high = printed[task, "min_percent"].value, printed[task, "max_percent"].value
        mean = effects[task, "mean_percent"]
        expected = f"a mean within the paper's range, {low:+.1f}% to {high:+.1f}%"
        yield Check(
            f"rerun: chaining in {task}",
            expected,
            f"{mean:+.1f}%",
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
