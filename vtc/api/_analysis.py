"""From scored draws to curves, comparisons and mixes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex, Unpack

from vtc.analysis.curves import curve_rows, every_budget, token_rows
from vtc.analysis.mix import mix_rows, mixable
from vtc.analysis.paired import leads, paired_rows
from vtc.analysis.runs import ScoredRun, describe_size, runs_of
from vtc.analysis.scope import describe_scope, failed_self_tests, on_shared_instances
from vtc.errors import InputError
from vtc.readers import Data, load, load_each
from vtc.records.draws import OUTCOMES
from vtc.report.table import Table
from vtc.settings.options import (
    Bootstrap,
    Choice,
    CompareOptions,
    CoverageOptions,
    MixOptions,
    PathName,
    bootstrap_of,
    parse_options,
)
from vtc.utils.console import notice, some

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Budgets = SupportsIndex | Iterable[SupportsIndex] | None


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
            `score_key`, `unit` and `bootstrap`. docs/own-draws.md explains them.
    """
    chosen = parse_options(CoverageOptions, settings, options)
    ks, budgets = _budgets(k, tokens)
    bootstrap, unit = bootstrap_of(chosen), chosen.get("unit", OUTCOMES)
    runs = runs_of(load(data, chosen))
    rows = (
        token_rows(runs, budgets, bootstrap, unit)
        if budgets
        else curve_rows(runs, ks, bootstrap, unit)
    )

    smooth = None if ks or budgets else partial(_every_k, runs, bootstrap, unit)
    return _with_figure(
        Table(rows, describe_scope(runs), notes=failed_self_tests(runs)), "curves", plot, smooth
    )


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
            `a={"model": "small", "temperature": 0.6}`.
    """
    chosen = parse_options(CompareOptions, settings, options)
    ks, budgets = _budgets(k, tokens)
    bootstrap, unit = bootstrap_of(chosen), chosen.get("unit", OUTCOMES)
    is_same = data_b is data_a or (
        isinstance(data_a, str) and isinstance(data_b, str) and data_a == data_b
    )
    tables = load_each([data_a] if is_same else [data_a, data_b], chosen)
    table_a, table_b = tables[0], tables[-1]
    sides = [[source.name for source in table.sources] for table in (table_a, table_b)]
    first = _side("a", runs_of(table_a), chosen.get("a", {}))
    second = _side("b", runs_of(table_b), chosen.get("b", {}))
    if not (tasks := [task for task in first if task in second]):
        raise InputError(f"the sides share no task: A has {some(first)}, and B {some(second)}")
    if alone := sorted(first.keys() ^ second.keys()):
        notice(f"Left out, as only one side has it: {some(alone)}")
    rows, names, summaries = [], [], []
    for task in tasks:
        a, b = pair = on_shared_instances([first[task], second[task]])
        rows += paired_rows(a, b, ks, budgets, bootstrap, unit)
        alike = a.configuration == b.configuration
        names += [
            f"{side}: {run.configuration}{f' in {some(files)}' * alike}, {describe_size([run])}"
            for side, run, files in zip("AB", pair, sides, strict=True)
        ]
        if not budgets:
            summaries.append(f"{task}: {_describe_leads(leads(a, b, unit))}")
        summaries += describe_scope(pair)
    notes = failed_self_tests(side[task] for side in (first, second) for task in tasks)
    return _with_figure(Table(rows, [*names, *summaries], notes=notes), "differences", plot)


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
        raise InputError("a mix needs a k")
    bootstrap, tasks = (
        bootstrap_of(chosen),
        mixable(on_shared_instances(runs_of(load(data, chosen)))),
    )
    rows = [row for runs in tasks for each in ks for row in mix_rows(runs, each, bootstrap)]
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


def _describe_leads(ahead: dict[int, str]) -> str:
    if len(ahead) > 1:
        return some(f"{side} goes ahead at k={k}" for k, side in list(ahead.items())[1:])
    leader = next((f"{side} is ahead from k={k}" for k, side in ahead.items()), "they are level")
    return f"{leader}, and the lead does not change"


def _every_k(runs: Sequence[ScoredRun], bootstrap: Bootstrap, unit: str) -> Table:
    groups = groupby(runs, lambda run: run.largest_k)
    return Table(
        [
            row
            for k, same in groups
            for row in curve_rows(list(same), every_budget(k), bootstrap, unit)
        ]
    )


def _budgets(k: Budgets, tokens: Budgets) -> tuple[list[int], list[int]]:
    ks, spent = _whole_numbers("k", k), _whole_numbers("tokens", tokens)
    if ks and spent:
        raise InputError("give budgets of attempts or of tokens, not both")
    return ks, spent


def _whole_numbers(name: str, given: Budgets) -> list[int]:
    value: Any = given.tolist() if given is not None and hasattr(given, "tolist") else given
    values = [] if value is None else list(value) if isinstance(value, Iterable) else [value]
    if any(
        isinstance(each, bool) or not isinstance(each, SupportsIndex) or index(each) < 1
        for each in values
    ):
        raise InputError(
            f"{name} must be one or several whole numbers of 1 or more, not {value!r:.60}"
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
            f"choose one configuration with {name}.model=, {name}.thinking=, {name}.temperature= "
            f"or {name}.arm=. It has {some((run.configuration for run in candidates), 8)}"
        )
    return {task: members[0] for task, members in tasks.items()}
