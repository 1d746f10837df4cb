"""Turns scored draws into curves, rankings, comparisons and mixes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any, Unpack

from vtc.analysis.budgets import Scale, budgets_of
from vtc.analysis.curves import Rows, curve_rows, every_budget, round_budgets
from vtc.analysis.extrapolation import extrapolated_rows, furthest_k
from vtc.analysis.mix import mix_rows, mixable
from vtc.analysis.paired import compare_runs, exclusive_outcomes
from vtc.analysis.ranking import Ranking
from vtc.analysis.runs import (
    ScoredRun,
    check_paired,
    describe_size,
    rivals_among,
    runs_of,
    without_smaller_pilots,
)
from vtc.analysis.scope import describe_faults, describe_group, describe_scope, describe_sizes
from vtc.analysis.selection import matching, only_one, subgroups
from vtc.errors import InputError
from vtc.readers import Data, load, load_each
from vtc.records.draws import OUTCOMES
from vtc.records.labels import label_columns
from vtc.report.grid import Grid
from vtc.report.layouts import comparison_grid, coverage_grid, ranking_grid, result_grid
from vtc.report.table import Table, aligned, draw_with
from vtc.settings.options import (
    BudgetOptions,
    Choice,
    CompareOptions,
    CoverageOptions,
    MixOptions,
    RankOptions,
    intervals_of,
)
from vtc.settings.parsing import parse_options
from vtc.utils.console import notice, some, tracked
from vtc.utils.grouping import grouped

_STEPS_OF_COST = 50  # along a plotted curve
_ABOUT_ESTIMATES = (
    "The estimated rows go beyond the draws that were made. They tend to be a few percent too low, "
    "and more so from very few draws. Their intervals allow only for the choice of instances."
)
_ABOUT_RANKS = (
    "The gap is the leader's VTC minus this one, on the same instances, and Low and High bound its "
    "95% interval. A * marks the leader, and those that cannot be told from it once the number "
    "of comparisons is allowed for."
)
_ABOUT_GAPS = (
    "The gap is the VTC of the configuration in against= minus this one, on the same instances, so "
    "a negative gap is a gain. Low and High bound its 95% interval. A * marks that configuration, "
    "and those that cannot be told from it once the number of comparisons is allowed for."
)


def coverage(data: Data, /, *settings: str, **options: Unpack[CoverageOptions]) -> Table:
    """Returns each configuration's coverage with its 95% interval, in a row for each budget.

    Args:
        data: A path, a list of dicts, a polars or pandas DataFrame, or a list of paths and frames.
        settings: Settings as `key=value` text, as on the command line.
        options: The same settings as keywords. `vtc coverage --help` explains them. `k` is one
            number of attempts or several, and by default 1, 2, 5, 10 and so on, up to the draws.
    """
    chosen = parse_options(CoverageOptions, settings, options)
    scale, ks = budgets_of(chosen)
    intervals, unit = intervals_of(chosen), chosen.get("unit", OUTCOMES)
    if scale.prices and chosen.get("extrapolate"):
        raise InputError(
            "extrapolate=true goes with numbers of attempts, not with costs. Use --k instead."
        )
    all_runs = runs_of(draws := load(data, chosen))
    parts = [(each, each.of(all_runs)) for each in subgroups(chosen.get("by"), draws)]

    def rows_of(runs: list[ScoredRun], budgets: Callable[[int], list[int]]) -> Rows:
        def with_estimates(run: ScoredRun) -> list[int]:
            return sorted({*budgets(furthest_k(run)), *([] if ks else [run.largest_k])})

        if chosen.get("extrapolate"):
            return extrapolated_rows(runs, with_estimates, intervals, unit)
        shown = scale.applicable(runs)
        return curve_rows(shown, lambda run: budgets(run.largest_k), intervals, unit, scale)

    def table_at(budgets: Callable[[int], list[int]]) -> Table:
        rows = [row for subgroup, runs in parts for row in subgroup.marked(rows_of(runs, budgets))]
        sizes = [line for subgroup, runs in parts for line in describe_sizes(runs, subgroup.suffix)]
        notes = [_ABOUT_ESTIMATES] if any(row.get("estimated") for row in rows) else []
        return result_table(all_runs, rows, sizes, notes, for_print=coverage_grid)

    table = table_at(lambda largest: ks or round_budgets(largest))
    smooth = partial(table_at, lambda most: _between(ks or [1, most], scale))
    return _with_figure(table, "curves", chosen, smooth)


def rank(data: Data, /, *settings: str, **options: Unpack[RankOptions]) -> Table:
    """Returns a row for each configuration, best first, with its paired gap to the leader.

    The table's notes say in words who leads, and what choosing by one-draw quality would cost.

    Args:
        data: The draws, in any form that `coverage` takes.
        settings: Settings as `key=value` text, as on the command line.
        options: The same settings as keywords. `vtc rank --help` explains them. By default, `k` is
            the most that all have draws for. `against` measures the gaps from another
            configuration, as in `against="base"` or `against={"step": 0}`.
    """
    chosen = parse_options(RankOptions, settings, options)
    (scale, amounts), draws = budgets_of(chosen), load(data, chosen)
    every = rivals_among(without_smaller_pilots(scale.applicable(runs_of(draws))))
    ks = [] if scale.prices else amounts
    reach = [min(run.largest_k for run in rivals) for rivals in every]
    if max(ks, default=0) > max(reach):
        for run in every[reach.index(max(reach))]:
            run.require(max(ks))
    groups = [pair for pair in zip(every, reach, strict=True) if min(ks, default=0) <= pair[1]]
    runs = [run for rivals, _ in groups for run in rivals]
    firsts = [rivals[0].configuration for rivals in every]
    rows, heading, notes = [], [], []
    for first, most in zip(firsts, reach, strict=True):
        if max(ks, default=0) > most:
            heading.append(f"{describe_group(first, firsts)} has no draws beyond k={most}")
    parts = list(product(subgroups(chosen.get("by"), draws), groups))
    for subgroup, (whole, most) in parts:
        if not (rivals := subgroup.of(whole)):
            continue
        name = describe_group(rivals[0].configuration, firsts) + subgroup.suffix
        heading.append(f"{name}: {describe_size(rivals)}")
        against = _index_of(chosen["against"], rivals) if "against" in chosen else None
        for each in [n for n in amounts if scale.prices or n <= most] or [most]:
            ranking = Ranking(rivals, each, chosen.get("unit", OUTCOMES), against, scale)
            rows += subgroup.marked(ranking.rows)
            paragraphs = (ranking.describe_gaps(), ranking.findings(), ranking.regret())
            prefix = f"{name}: " if len(parts) > 1 else ""
            notes += [prefix + " ".join(sentences) for sentences in paragraphs if sentences]
    about = _ABOUT_GAPS if "against" in chosen else _ABOUT_RANKS
    table = result_table(runs, rows, heading, [about, *notes], layout=ranking_grid)
    return _with_figure(table, "ranking", chosen)


def compare(
    data_a: Data, data_b: Data, /, *settings: str, **options: Unpack[CompareOptions]
) -> Table:
    """Returns paired differences in coverage, B minus A, for each task that both sides have.

    Args:
        data_a: The draws of side A, in any form that `coverage` takes.
        data_b: The draws of side B.
        settings: Settings as `key=value` text, as on the command line.
        options: The same settings as keywords. `vtc compare --help` explains them. `a` and `b`
            choose among a side's configurations, as in `a={"model": "small", "step": 0}`. With
            `show="outcomes"`, the rows are the outcomes that only one side found.
    """
    chosen = parse_options(CompareOptions, settings, options)
    scale, ks = budgets_of(chosen)
    unit, lists_outcomes = chosen.get("unit", OUTCOMES), chosen.get("show") == "outcomes"
    if lists_outcomes and (ks or chosen.get("plot")):
        raise InputError(
            "show=outcomes looks at all draws, so it takes no budget and has no plot. Leave out "
            "--k, --tokens, --cost and --plot."
        )
    is_same = data_b is data_a or (
        isinstance(data_a, str) and isinstance(data_b, str) and data_a == data_b
    )
    tables = load_each([data_a] if is_same else [data_a, data_b], chosen)
    first = _side("a", runs_of(tables[0]), chosen.get("a", {}))
    second = _side("b", runs_of(tables[-1]), chosen.get("b", {}))
    if not (pairs := [[first[t], second[t]] for t in first if t in second]):
        raise InputError(
            f"The sides share no task: A has {some(first)}, and B {some(second)}. If these are the "
            "same task, give both the same value in their 'task' column."
        )
    if alone := sorted(first.keys() ^ second.keys()):
        notice(f"Tasks that only one side has are left out: {some(alone)}.")
    names = []
    for pair in pairs:
        check_paired(*pair)
        for side, run, draws in zip("AB", pair, (tables[0], tables[-1]), strict=True):
            is_alike = pair[0].configuration == pair[1].configuration
            files = f" in {draws.describe_sources()}" if is_alike else ""
            names.append(f"{side}: {run.configuration}{files}, {describe_size([run])}")
    parts = product(subgroups(chosen.get("by"), *tables), pairs)
    narrowed = [(subgroup, runs) for subgroup, pair in parts if (runs := subgroup.of(pair))]

    def table_at(ks: Sequence[int]) -> Table:
        rows, summaries = [], []
        for subgroup, (a, b) in narrowed:
            found, summary = (
                exclusive_outcomes(a, b, unit)
                if lists_outcomes
                else compare_runs(a, b, ks, unit, scale)
            )
            rows += subgroup.marked(found)
            size = f" ({describe_size([a, b])})" if subgroup.column else ""
            summaries.append(f"{a.configuration.task}{subgroup.suffix}{size}: {summary}")
        for_print = result_grid if lists_outcomes else comparison_grid
        return result_table(list(chain(*pairs)), rows, [*names, *summaries], for_print=for_print)

    table = table_at(ks)
    if lists_outcomes:
        return table
    smooth = partial(table_at, ks and _between(ks, scale))
    return _with_figure(table, "differences", chosen, smooth)


def mix(data: Data, /, *settings: str, **options: Unpack[MixOptions]) -> Table:
    """Returns how many of k attempts to take from each configuration, and what that gains.

    Args:
        data: The draws of two or more configurations, in any form that `coverage` takes.
        settings: Settings as `key=value` text, as on the command line.
        options: The same settings as keywords. `vtc mix --help` explains them. `k` is the number
            of attempts to share, or several such numbers, and must be given.
    """
    chosen = parse_options(MixOptions, settings, options)
    if not (ks := budgets_of(chosen)[1]):
        raise InputError("A mix needs a k. Give the number of attempts, as in --k 10.")
    seed = intervals_of(chosen).bootstrap.seed
    tasks = mixable(runs_of(load(data, chosen)))
    jobs = tracked(product(tasks, ks), "Searching", len(tasks) * len(ks), "mixes")
    rows = [row for runs, each in jobs for row in mix_rows(runs, each, seed)]
    runs = list(chain(*tasks))
    method = (
        "The mix and the best single configuration are chosen on half of the instances. The "
        "figures are from the other half."
    )
    return _with_figure(result_table(runs, rows, [*describe_sizes(runs), method]), "shares", chosen)


def result_table(
    runs: Sequence[ScoredRun],
    rows: Rows,
    heading: Sequence[str],
    notes: Sequence[str] = (),
    layout: Callable[[Rows], Grid] = result_grid,
    for_print: Callable[[Rows], Grid] | None = None,
) -> Table:
    """Returns a table whose heading and notes also say what its runs lack, and what failed."""
    rows, heading = aligned(rows), [*heading, *describe_scope(runs)]
    printed = partial(for_print or layout, rows)
    return Table(rows, heading, layout(rows), [*notes, *describe_faults(runs)], printed)


def _between(ks: Sequence[Any], scale: Scale) -> list[Any]:
    """Returns enough budgets from the first to the last to draw the true curve through them."""
    if scale.name == "cost":
        step = (ks[-1] - ks[0]) / _STEPS_OF_COST
        return sorted({*ks, *(ks[0] + n * step for n in range(_STEPS_OF_COST))})
    return sorted({*ks, *(ks[0] - 1 + k for k in every_budget(ks[-1] - ks[0] + 1))})


def _with_figure(
    table: Table, kind: str, options: BudgetOptions, smooth: Callable[[], Table] | None = None
) -> Table:
    """Gives a table its figure, and saves that if asked to. `smooth` makes more points for it."""
    if x := dict(options).get("x"):
        _check_axis(str(x), table.rows)
        draw = partial(draw_with, "vtc.report.figures:along_label", table, x)
    else:
        draw = partial(draw_with, f"vtc.report.figures:{kind}", smooth or table)
    result = replace(table, draw=draw)
    if plot := options.get("plot"):
        from vtc.report.drawing import save

        save(result.figure(), [Path(plot)])
    return result


def _check_axis(name: str, rows: Rows) -> None:
    labels = ["temperature", *label_columns(rows[0])]
    values = [row[name] for row in rows if row[name] is not None] if name in labels else []
    if not values or any(type(each) not in (int, float) for each in values):
        raise InputError(
            f"x={name} must name a label whose values are numbers. The labels are "
            f"{', '.join(labels)}, and labels=[NAME] adds one."
        )


def _index_of(choice: Choice, runs: Sequence[ScoredRun]) -> int:
    found = only_one(matching(runs, choice, "against"), runs, "against")
    return [run.configuration for run in runs].index(found.configuration)


def _side(name: str, runs: Sequence[ScoredRun], choice: Choice) -> dict[str, ScoredRun]:
    """Returns one configuration for each task, or raises if there are several or none."""
    chosen = matching(runs, choice, name) or [only_one([], runs, name)]
    tasks = grouped(chosen, lambda run: run.configuration.task)
    return {task: only_one(members, runs, name) for task, members in tasks.items()}
