"""From instances to scored draws."""

from contextlib import nullcontext
from pathlib import Path

from vtc.analysis.curves import Rows, curve_rows
from vtc.analysis.runs import collect
from vtc.api._files import File, Files, paths_of
from vtc.generate.plan import PlannedRun, describe_runs, plan_runs
from vtc.generate.run import check_runs, generate_draws, lock_output_folder
from vtc.readers import Reader
from vtc.records.blocks import as_blocks
from vtc.records.files import read_scored
from vtc.report.table import Table
from vtc.scoring.files import score_files
from vtc.settings import schema
from vtc.settings.compose import compose
from vtc.settings.study import compose_study
from vtc.tasks.prepare import prepare_edition
from vtc.utils.console import notice
from vtc.utils.extras import require


def prepare(task: str, *settings: str) -> Table:
    """Builds an edition. A row has an instance and its facts."""
    chosen = compose(schema.PrepareSettings, [f"task={task}", *settings])
    coder = None
    if chosen.coder:
        require("inspect_ai", "generate")
        from vtc.generate.assistant import open_assistant

        coder = open_assistant(chosen)
    instances = prepare_edition(chosen, coder)
    return Table([{"instance": instance.id, **instance.facts} for instance in instances])


def generate(*settings: str, dry_run: bool = False, check: bool = False) -> Table:
    """Draws and scores, and returns the coverage; if it does not score, the runs.

    With `check` it draws nothing, and a row is a check as in `verify`.
    """
    runs = plan_runs(compose_study(settings))
    chosen = runs[0].settings
    if check:
        # Opening a run mends its journal, which must not happen under a writer.
        with lock_output_folder(chosen.out) if chosen.out.exists() else nullcontext():
            return Table([each._asdict() for each in check_runs(runs)])
    if not dry_run:
        with lock_output_folder(chosen.out):
            generate_draws(runs)
            notice(f"Draws: {chosen.out / 'draws'}")
            if chosen.score:
                files = {run.file("scored"): [run.file("draws")] for run in runs}
                score_files(files, None, chosen.executor, Reader(schema.Reading()).draws)
                notice(f"Scored: {chosen.out / 'scored'}")
                return Table([row for run in runs for row in _coverage_of(run)])
    rows = describe_runs(runs)
    draws, tokens = (sum(row[key] for row in rows) for key in ("draws", "token_ceiling"))
    return Table(rows, [f"{len(rows)} runs, {draws:,} draws, at most {tokens:,} output tokens"])


def score(files: Files, out: File, *settings: str) -> Table:
    """Writes scored draws to `out`. A row has a status and the number of draws with it."""
    chosen = compose(schema.ScoreSettings, settings)
    sources = {Path(out): paths_of(files)}
    statuses = score_files(sources, chosen.edition, chosen.executor, Reader(chosen).draws)
    return Table([{"status": status, "draws": draws} for status, draws in statuses.most_common()])


def _coverage_of(run: PlannedRun) -> Rows:
    """Of the draws that were asked for. The file may hold more, from an earlier command."""
    asked, (draws, chains) = run.settings.instances, run.grid
    chosen = (
        (place, each)
        for place, each in read_scored(run.file("scored"))
        if (asked is None or each.instance in asked)
        and each.draw < draws
        and (each.chain or 0) < (chains or 1)
    )
    return curve_rows(collect(as_blocks(chosen)), None, run.settings.bootstrap)
