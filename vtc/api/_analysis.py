"""From scored draws to tables and figures."""

from collections.abc import Sequence
from pathlib import Path

from vtc.analysis.absent import account_for_absent_draws
from vtc.analysis.curves import curve_rows, every_budget, token_rows
from vtc.analysis.mix import mix_rows, mixable
from vtc.analysis.paired import leads, paired_rows
from vtc.analysis.runs import ScoredRun, collect, describe_size
from vtc.api._files import File, Files, paths_of
from vtc.errors import InputError
from vtc.paper.compare_with_paper import compare_with_paper
from vtc.paper.exhibits import GROUPS, find_exhibit, write_exhibits
from vtc.paper.opening import open_study
from vtc.paper.study import Study
from vtc.readers.sources import Sources
from vtc.records.manifest import reference_release
from vtc.report.table import Table
from vtc.settings import schema
from vtc.settings.compose import compose
from vtc.utils.console import notice, some

Budgets = Sequence[int] | None


def coverage(
    files: Files,
    *settings: str,
    k: Budgets = None,
    tokens: Budgets = None,
    plot: File | None = None,
) -> Table:
    """Curves with 95% intervals, against attempts or output tokens."""
    chosen = compose(schema.CoverageSettings, settings)
    ks, budgets = _budgets(k, tokens)
    runs = _runs(files, chosen)
    if budgets:
        table = Table(token_rows(runs, budgets, chosen.bootstrap, chosen.unit))
    else:
        table = Table(curve_rows(runs, ks, chosen.bootstrap, chosen.unit))
    if plot:
        from vtc.report import drawing, figures

        smooth = (
            row
            for run in runs
            for row in curve_rows([run], every_budget(run.largest_k), chosen.bootstrap, chosen.unit)
        )
        drawing.save(figures.curves(table if ks or budgets else Table(list(smooth))), [Path(plot)])
    return table


def compare(
    a: Files,
    b: Files,
    *settings: str,
    k: Budgets = None,
    tokens: Budgets = None,
    plot: File | None = None,
) -> Table:
    """Paired differences, B minus A, for each task that both have."""
    chosen = compose(schema.CompareSettings, settings)
    ks, budgets = _budgets(k, tokens)
    sides = paths_of(a), paths_of(b)
    first = _side("a", _runs(sides[0], chosen), chosen.a)
    second = _side("b", _runs(sides[1], chosen), chosen.b)
    if not (tasks := [task for task in first if task in second]):
        raise InputError(f"the sides share no task: A has {some(first)}, and B {some(second)}")
    if alone := sorted(first.keys() ^ second.keys()):
        notice(f"Left out, as only one side has it: {some(alone)}")
    rows, names, summaries = [], [], []
    for task in tasks:
        pair = first[task], second[task]
        rows += paired_rows(*pair, ks, budgets, chosen.bootstrap, chosen.unit)
        alike = pair[0].configuration == pair[1].configuration
        names += [
            f"{side}: {run.configuration}{f' in {some(files)}' * alike}, {describe_size([run])}"
            for side, run, files in zip("AB", pair, sides, strict=True)
        ]
        if not budgets:
            summaries.append(f"{task}: {_describe_leads(leads(*pair, chosen.unit))}")
    table = Table(rows, [*names, *summaries])
    if plot:
        from vtc.report import drawing, figures

        drawing.save(figures.differences(table), [Path(plot)])
    return table


def mix(files: Files, *settings: str, k: Sequence[int]) -> Table:
    """For each task and k, how many draws to take from each configuration, and what that gains."""
    chosen = compose(schema.MixSettings, settings)
    if not (ks := _budgets(k, None)[0]):
        raise InputError("a mix needs a k")
    tasks = mixable(_runs(files, chosen))
    rows = [
        row for members in tasks for each in ks for row in mix_rows(members, each, chosen.bootstrap)
    ]
    method = "The mix and the best single configuration are chosen on half of the instances."
    return Table(rows, [f"{method} The figures are from the other half."])


def reproduce(exhibit: str, *settings: str, paper: bool = False) -> Table:
    """One of the paper's exhibits. For `tables` and `all`, a row says what became of each.

    With `paper`, Table 10 also shows the printed rows.
    """
    chosen = compose(schema.ReproduceSettings, settings)
    group = GROUPS.get(exhibit.lower())
    found = None if group else find_exhibit(exhibit)
    if paper and not (found and found.name == "table10"):
        raise InputError("--paper goes with table10")
    if found and not found.needs_draws:
        return found.build(Study([], chosen.bootstrap))
    folder = chosen.release or reference_release()
    own_bootstrap = any(each.startswith("bootstrap") for each in settings)
    study = open_study(folder, chosen.k, chosen.bootstrap, own_bootstrap=own_bootstrap)
    if found:
        table = found.build(study, compare_with_paper if paper else None)
        for path in found.write(table, chosen.out) if found.is_figure else ():
            notice(f"Wrote {path}")
        return table

    made = write_exhibits(group or (), study, chosen.out)
    rows = [_outcome(name, result, chosen.out) for name, result in made.items()]
    if exhibit.lower() == "all":
        from vtc.html_report.inputs import report_inputs
        from vtc.html_report.page import write_report

        page = write_report(study, made, report_inputs(folder), chosen.out)
        rows.append({"exhibit": "report", "made": True, "details": str(page)})
    return Table(rows, [study.origin])


def _outcome(name: str, result: Table | InputError, folder: Path) -> dict[str, object]:
    if isinstance(result, InputError):
        return {"exhibit": name, "made": False, "details": str(result.__cause__ or result)}
    endings = ",".join(path.suffix[1:] for path in find_exhibit(name).files(folder))
    return {"exhibit": name, "made": True, "details": f"{folder / name}.{{{endings}}}"}


def _runs(files: Files, options: schema.Reading) -> list[ScoredRun]:
    runs = collect(Sources(paths_of(files), options).blocks())
    account_for_absent_draws(runs, count_as_empty=options.errors == "empty")
    return runs


def _describe_leads(ahead: dict[int, str]) -> str:
    if len(ahead) > 1:
        return some(f"{side} goes ahead at k={k}" for k, side in list(ahead.items())[1:])
    leader = next((f"{side} is ahead from k={k}" for k, side in ahead.items()), "they are level")
    return f"{leader}, and the lead does not change"


def _budgets(k: Budgets, tokens: Budgets) -> tuple[list[int], list[int]]:
    if k and tokens:
        raise InputError("give budgets of attempts or of tokens, not both")
    if (least := min(k or tokens or [1])) < 1:
        raise InputError(f"{'k' if k else 'tokens'} must be 1 or more, not {least}")
    return sorted(set(k or ())), sorted(set(tokens or ()))


def _side(name: str, runs: Sequence[ScoredRun], choice: schema.Choice) -> dict[str, ScoredRun]:
    """Its one configuration of each task."""
    wanted = choice.model_dump(exclude_none=True).items()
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
