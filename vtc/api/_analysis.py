"""From scored draws to curves, rankings, comparisons and mixes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, product
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, Unpack

from vtc.analysis.curves import curve_rows, every_budget, round_budgets, token_rows
from vtc.analysis.extrapolation import extrapolated_rows, furthest_k
from vtc.analysis.mix import mix_rows, mixable
from vtc.analysis.paired import compare_runs, exclusive_outcomes
from vtc.analysis.ranking import Ranking, rivals_among
from vtc.analysis.runs import ScoredRun, describe_size, runs_of
from vtc.analysis.scope import (
    describe_group,
    describe_scope,
    failed_self_tests,
    on_shared_instances,
)
from vtc.errors import InputError
from vtc.readers import Data, load, load_each
from vtc.records.draws import OUTCOMES
from vtc.report.layouts import comparison_grid, coverage_grid, ranking_grid
from vtc.report.table import Table
from vtc.settings.options import (
    Choice,
    CompareOptions,
    CoverageOptions,
    MixOptions,
    PathName,
    RankOptions,
    bootstrap_of,
    intervals_of,
)
from vtc.settings.parsing import parse_options
from vtc.utils.console import notice, some, tracked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Budgets = SupportsIndex | Iterable[SupportsIndex] | None

_ABOUT_ESTIMATES = (
    "The estimated rows go beyond the draws that were made. They tend to be a few percent too low, "
    "and more so from very few draws. Their intervals allow only for the choice of instances."
)
_ABOUT_RANKS = (
    "Each ± spans a 95% interval. The gap is the leader's VTC minus this one, on the same "
    "instances. A * marks the leader, and those that cannot be told from it once the number of "
    "comparisons is allowed for."
)


def coverage(
    data: Data,
    /,
    *settings: str,
    k: Budgets = None,
    tokens: Budgets = None,
    plot: PathName | None = None,
    **options: Unpack[CoverageOptions],
) -> Table:
    """Returns each configuration's coverage with its 95% interval, in a row for each budget.

    Args:
        data: A path, a list of dicts, a polars or pandas DataFrame, or a list of paths and frames.
        settings: Options as `key=value` text, as on the command line.
        k: One number of attempts or several. By default 1, 2, 5, 10 and so on, up to the draws.
        tokens: Budgets of output tokens for an instance, in place of `k`.
        plot: A .png, .svg or .pdf file to save the result's figure in.
        options: `errors`, `draws`, `uneven`, `columns`, `ignore`, `na`, `outcome`, `scorer`,
            `score_key`, `exclude`, `models`, `unit`, `interval` and `extrapolate`.
            `vtc coverage --help` explains them.
    """
    chosen = parse_options(CoverageOptions, settings, options)
    ks, budgets = _budgets(k, tokens)
    intervals, unit = intervals_of(chosen), chosen.get("unit", OUTCOMES)
    if budgets and chosen.get("extrapolate"):
        raise InputError(
            "extrapolate=true goes with numbers of attempts, not with tokens. Use --k instead."
        )
    runs = runs_of(load(data, chosen))

    def table_at(usual: Callable[[int], list[int]]) -> Table:
        notes = failed_self_tests(runs)
        if budgets:
            rows = token_rows(runs, budgets, intervals, unit)
        elif chosen.get("extrapolate"):
            rows = extrapolated_rows(
                runs,
                lambda run: ks or sorted({*usual(furthest_k(run)), run.largest_k}),
                intervals,
                unit,
                partial(_total_weight, chosen),
            )
            notes += [_ABOUT_ESTIMATES] * any(row["estimated"] for row in rows)
        else:
            groups = groupby(runs, lambda run: run.largest_k)
            parts = (curve_rows(list(same), ks or usual(k), intervals, unit) for k, same in groups)
            rows = list(chain.from_iterable(parts))
        for_print = partial(coverage_grid, rows, symmetric=intervals.method == "student")
        return Table(rows, describe_scope(runs), notes=notes, for_print=for_print)

    smooth = None if ks or budgets else partial(table_at, every_budget)
    return _with_figure(table_at(round_budgets), "curves", plot, smooth)


def rank(data: Data, /, *settings: str, k: Budgets = None, **options: Unpack[RankOptions]) -> Table:
    """Returns a row for each configuration, best first, with its paired gap to the leader.

    The table's notes say in words who leads, and what choosing by one-draw quality would cost.

    Args:
        data: The draws, in any form that `coverage` takes.
        settings: Options as `key=value` text, as on the command line.
        k: One number of attempts or several. By default the most that all have draws for.
        options: Those of `coverage` that say how draws are read, and `unit`.
    """
    chosen = parse_options(RankOptions, settings, options)
    ks = _budgets(k, None)[0]
    every = [on_shared_instances(each) for each in rivals_among(runs_of(load(data, chosen)))]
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
    for rivals, most in groups:
        name = describe_group(rivals[0].configuration, firsts)
        heading.append(f"{name}: {describe_size(rivals)}")
        for each in [n for n in ks if n <= most] or [most]:
            ranking = Ranking(rivals, each, chosen.get("unit", OUTCOMES))
            rows += ranking.rows
            paragraphs = filter(None, map(" ".join, (ranking.findings(), ranking.regret())))
            notes += [f"{name}: " * (len(groups) > 1) + text for text in paragraphs]
    table = Table(
        rows,
        [*heading, *describe_scope(runs)],
        ranking_grid(rows),
        [_ABOUT_RANKS, *notes, *failed_self_tests(runs)],
    )
    return _with_figure(table, "ranking", None)


def compare(
    data_a: Data,
    data_b: Data,
    /,
    *settings: str,
    k: Budgets = None,
    tokens: Budgets = None,
    plot: PathName | None = None,
    **options: Unpack[CompareOptions],
) -> Table:
    """Returns paired differences in coverage, B minus A, for each task that both sides have.

    Args:
        data_a: The draws of side A, in any form that `coverage` takes.
        data_b: The draws of side B.
        settings: Options as `key=value` text, as on the command line.
        k: One number of attempts or several. By default all that both sides have draws for.
        tokens: Budgets of output tokens for an instance, in place of `k`.
        plot: A .png, .svg or .pdf file to save the result's figure in.
        options: Those of `coverage`. `a` and `b` choose among a side's configurations, as in
            `a={"model": "small", "temperature": 0.6}`. With `show="outcomes"`, the rows are the
            outcomes that only one side found.
    """
    chosen = parse_options(CompareOptions, settings, options)
    ks, budgets = _budgets(k, tokens)
    unit, lists_outcomes = chosen.get("unit", OUTCOMES), chosen.get("show") == "outcomes"
    if lists_outcomes and (ks or budgets or plot):
        raise InputError(
            "show=outcomes looks at all draws, so it takes no budget and has no plot. Leave out "
            "--k, --tokens and --plot."
        )
    is_same = data_b is data_a or (
        isinstance(data_a, str) and isinstance(data_b, str) and data_a == data_b
    )
    tables = load_each([data_a] if is_same else [data_a, data_b], chosen)
    table_a, table_b = tables[0], tables[-1]
    sides = [[source.name for source in table.sources] for table in (table_a, table_b)]
    first = _side("a", runs_of(table_a), chosen.get("a", {}))
    second = _side("b", runs_of(table_b), chosen.get("b", {}))
    if not (tasks := [task for task in first if task in second]):
        raise InputError(
            f"The sides share no task: A has {some(first)}, and B {some(second)}. If these are the "
            "same task, give both the same value in their 'task' column."
        )
    if alone := sorted(first.keys() ^ second.keys()):
        notice(f"Tasks that only one side has are left out: {some(alone)}.")
    rows, names, summaries = [], [], []
    for task in tasks:
        a, b = pair = on_shared_instances([first[task], second[task]])
        found, summary = (
            exclusive_outcomes(a, b, unit)
            if lists_outcomes
            else compare_runs(a, b, ks, budgets, unit)
        )
        rows += found
        alike = a.configuration == b.configuration
        names += [
            f"{side}: {run.configuration}{f' in {some(files)}' * alike}, {describe_size([run])}"
            for side, run, files in zip("AB", pair, sides, strict=True)
        ]
        summaries += [f"{task}: {summary}", *describe_scope(pair)]
    notes = failed_self_tests(side[task] for side in (first, second) for task in tasks)
    table = Table(rows, [*names, *summaries], notes=notes)
    if lists_outcomes:
        return table
    table = replace(table, for_print=partial(comparison_grid, rows))
    return _with_figure(table, "differences", plot)


def mix(data: Data, /, *settings: str, k: Budgets, **options: Unpack[MixOptions]) -> Table:
    """Returns how many of k attempts to take from each configuration, and what that gains.

    Args:
        data: The draws of two or more configurations, in any form that `coverage` takes.
        settings: Options as `key=value` text, as on the command line.
        k: The number of attempts to share, or several such numbers.
        options: Those of `coverage`, but for `unit`.
    """
    chosen = parse_options(MixOptions, settings, options)
    if not (ks := _budgets(k, None)[0]):
        raise InputError("A mix needs a k. Give the number of attempts, as in --k 10.")
    seed = bootstrap_of(chosen).seed
    tasks = mixable(runs_of(load(data, chosen)))
    jobs = tracked(product(tasks, ks), "Searching", len(tasks) * len(ks), "mixes")
    rows = [row for runs, each in jobs for row in mix_rows(runs, each, seed)]
    method = "The mix and the best single configuration are chosen on half of the instances."
    return _with_figure(
        Table(
            rows,
            [f"{method} The figures are from the other half.", *describe_scope(chain(*tasks))],
            notes=failed_self_tests(chain(*tasks)),
        ),
        "shares",
        None,
    )


def _with_figure(
    table: Table, kind: str, plot: PathName | None, plotted: Callable[[], Table] | None = None
) -> Table:
    """Gives a table its figure, which shows the table itself unless `plotted` makes another."""
    table = replace(table, draw=partial(_draw, kind, plotted or table))
    if plot:
        from vtc.report.drawing import save

        save(table.figure(), [Path(plot)])
    return table


def _draw(kind: str, plotted: Table | Callable[[], Table]) -> "Figure":
    from vtc.report import figures  # late, since matplotlib is slow to import

    draw: Callable[[Table], Figure] = getattr(figures, kind)
    return draw(plotted if isinstance(plotted, Table) else plotted())


def _total_weight(options: CoverageOptions, task: str) -> float | None:
    from vtc.settings.compose import task_settings  # late, since Hydra is slow to import

    if "total_weight" in options or options.get("unit", OUTCOMES) != OUTCOMES:
        return options.get("total_weight")
    return 1.0 if options.get("outcome") == "pass" else task_settings(task).total_weight


def _budgets(k: Budgets, tokens: Budgets) -> tuple[list[int], list[int]]:
    ks, spent = _whole_numbers("k", k), _whole_numbers("tokens", tokens)
    if ks and spent:
        raise InputError("Give budgets of attempts or of tokens, not both.")
    return ks, spent


def _whole_numbers(name: str, given: Budgets) -> list[int]:
    value: Any = given.tolist() if given is not None and hasattr(given, "tolist") else given
    values = [] if value is None else list(value) if isinstance(value, Iterable) else [value]
    if any(
        isinstance(each, bool) or not isinstance(each, SupportsIndex) or index(each) < 1
        for each in values
    ):
        raise InputError(
            f"{name} must be one or several whole numbers of 1 or more, not {value!r:.60}."
        )
    return sorted(set(map(index, values)))


def _side(name: str, runs: Sequence[ScoredRun], choice: Choice) -> dict[str, ScoredRun]:
    """Its one configuration of each task."""
    wanted = choice.items()
    tasks: dict[str, list[ScoredRun]] = {}
    for run in runs:
        if wanted <= run.configuration._asdict().items():
            tasks.setdefault(run.configuration.task, []).append(run)
    if not tasks or max(map(len, tasks.values())) > 1:
        candidates = max(tasks.values(), key=len) if tasks else runs
        raise InputError(
            f"Side {name.upper()} must be one configuration, and it has "
            f"{some((run.configuration for run in candidates), 8)}. Choose one configuration with "
            f"{name}.model=, {name}.thinking=, {name}.temperature= or {name}.arm=."
        )
    return {task: members[0] for task, members in tasks.items()}
