"""Defines prepare, generate and score, the commands that lead from instances to scored draws."""

import asyncio
import threading
from contextlib import nullcontext
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from vtc.analysis.curves import curve_rows
from vtc.analysis.runs import ScoredRun, runs_of
from vtc.analysis.scope import describe_exclusions, describe_self_tests, describe_sizes
from vtc.api._analysis import result_table
from vtc.errors import InputError
from vtc.executor import Executor, isolated
from vtc.generate.estimate import describe_runs
from vtc.generate.folder import lock_output_folder
from vtc.generate.plan import PlannedRun, plan_runs
from vtc.generate.run import check_needs, check_runs, generate_draws
from vtc.generate.summary import summarise
from vtc.readers import Data, load_own
from vtc.readers.source import Source
from vtc.records.draws import OWN_EDITION
from vtc.records.files import read_draws
from vtc.report.layouts import coverage_grid
from vtc.report.table import Table
from vtc.scoring.files import score_draws, score_file
from vtc.scoring.scorer import warm_up_workers
from vtc.settings import schema
from vtc.settings.compose import compose, is_task_file, task_file_settings
from vtc.settings.options import Intervals, PathName, ScoreOptions
from vtc.settings.parsing import as_settings, parse_with_out
from vtc.settings.study import compose_study
from vtc.tasks.prepare import prepare_edition
from vtc.utils.console import notice
from vtc.utils.extras import require
from vtc.utils.jsonl import read_objects


def prepare(task: str, *settings: str, **keywords: Any) -> Table:
    """Builds an edition of a task, and returns a row for each instance with its facts.

    Args:
        task: The task's name.
        settings: Settings as `key=value` text. `vtc prepare --help` explains them.
        keywords: The same settings as keywords, such as `edition="open"`.
    """
    settings = (*as_settings(keywords), *settings)
    chosen = compose(schema.PrepareSettings, [f"task={task}", *settings])
    coder = None
    if chosen.coder:
        if _needs_own_process():
            return isolated(partial(prepare, task, *settings))
        require("inspect_ai", "generate")
        from vtc.generate.assistant import open_assistant

        coder = open_assistant(chosen)
    instances = prepare_edition(chosen, coder)
    return Table([{"instance": instance.id, **instance.facts} for instance in instances])


def generate(*settings: str, **keywords: Any) -> Table:
    """Draws and scores, and returns the coverage. If it does not score, it returns the runs.

    With `check=True` it draws nothing, and a row is a check as in `verify`. With `export`, a row is
    a file of requests.

    Args:
        settings: Settings as `key=value` text. `vtc generate --help` explains them.
        keywords: The same settings as keywords, such as `task="molecule"`.
    """
    settings = (*as_settings(keywords), *settings)
    if _needs_own_process():
        return isolated(partial(generate, *settings))
    runs = plan_runs(compose_study(settings))
    chosen = runs[0].settings
    if chosen.check:
        # Opening a run mends its journal, which must not happen under a writer.
        with lock_output_folder(chosen.out) if chosen.out.exists() else nullcontext():
            return Table([each._asdict() for each in check_runs(runs)])
    if chosen.dry_run:
        return Table(*describe_runs(runs))
    if chosen.export:
        return _export(runs, chosen.export)
    with lock_output_folder(chosen.out):
        if chosen.score:
            warm_up_workers(runs[0].settings.task, chosen.executor)
        seconds = generate_draws(runs)
        if chosen.score:
            jobs = {
                run.file("scored").with_name(path.name): read_draws(path)
                for run in runs
                for path in run.files_to_score()
            }
            tasks = [run.settings.task for run in runs if run.settings.task.file]
            score_draws(jobs, chosen.executor, tasks)
        notice("\n".join(summarise(runs, seconds)))
        notice(f"Draws: {chosen.out / 'draws'}")
        if not chosen.score:
            return Table(*describe_runs(runs))
        notice(f"Scored: {chosen.out / 'scored'}")
        scored = [each for run in runs for each in _as_asked(run)]
        rows = curve_rows(scored, None, Intervals(chosen.interval, chosen.bootstrap))
        return result_table(scored, rows, describe_sizes(scored), for_print=coverage_grid)


def score(data: Data, *settings: PathName, **options: Unpack[ScoreOptions]) -> Table:
    """Writes scored draws to the file `out`. A row has a status and the number of draws with it.

    If some instances cannot be scored, it writes the others' scores and then raises `Incomplete`.

    Args:
        data: The replies, in any form that `coverage` takes.
        settings: Settings as `key=value` text. The first may be the path of `out` alone.
        options: The same settings as keywords. `vtc score --help` explains them.
    """
    out, chosen = parse_with_out(ScoreOptions, settings, options)
    tasks = [task_file_settings(chosen["task"])] if is_task_file(chosen.get("task", "")) else []
    for task in tasks:
        chosen["task"] = task.name
        chosen.setdefault("edition", OWN_EDITION)
    if "requests" in chosen or "export" in chosen:
        data = _joined_results(data, chosen)
    summary = score_file(data, out, chosen, Executor(**chosen.get("executor", {})), tasks)
    return Table(
        [{"status": status, "draws": draws} for status, draws in summary.statuses.most_common()],
        describe_exclusions(summary.excluded),
        notes=describe_self_tests(summary.failed_self_tests),
    )


def _export(runs: list[PlannedRun], first: Path) -> Table:
    check_needs(runs)
    require("inspect_ai", "generate")
    from vtc.generate.export import export_requests

    files = export_requests(runs, first)
    return Table(
        [{"file": str(path), "requests": count} for path, count in files.items()],
        notes=[f"Keep {first}.labels too, and score all results together with requests={first}"],
    )


def _joined_results(data: Data, options: ScoreOptions) -> Source:
    files = data if isinstance(data, list | tuple) else [data]
    if not ("requests" in options and all(isinstance(each, str | PathLike) for each in files)):
        raise InputError("Name a batch's results as files, and its requests with requests=FILE.")
    require("inspect_ai", "generate")
    from vtc.generate.batch_results import joined_results

    export = Path(options["export"]) if "export" in options else None
    return joined_results(list(map(Path, files)), Path(options["requests"]), export)


def _needs_own_process() -> bool:
    """Tells whether Inspect would lack the main thread or an event loop of its own here."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return threading.current_thread() is not threading.main_thread()
    return True


def _as_asked(run: PlannedRun) -> list[ScoredRun]:
    """Reads the draws that were asked for. The file may hold more, from an earlier command."""
    path, asked, pilot = run.file("scored"), set(run.slots()), {"pilot_of": run.pilot_of}
    records = (
        (place, fields | pilot)
        for place, fields in read_objects(path)
        if (fields["instance"], fields.get("chain"), fields["draw"]) in asked
    )
    return runs_of(load_own(str(path), records))
