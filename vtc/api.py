"""The stages as functions. Each takes the same `key=value` settings as its command.

Bad input raises `vtc.errors.InputError`; every failure that is explained is a `VtcError`.
"""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from vtc.analysis.curves import curve_rows
from vtc.analysis.study import collect
from vtc.console import notice
from vtc.errors import InputError
from vtc.extras import require
from vtc.generate.plan import Run, describe_runs, plan_runs
from vtc.generate.run import check_runs, generate_draws, only_writer
from vtc.prepare import prepare_edition
from vtc.release import manifest
from vtc.release.freeze import freeze
from vtc.release.sources import scored_draws
from vtc.release.verify import verify_release
from vtc.report.exhibits import build_exhibit, find_exhibit, headline_budgets
from vtc.report.formats import render
from vtc.report.table import Table
from vtc.scoring.files import score_files
from vtc.settings import schema
from vtc.settings.compose import compose
from vtc.settings.study import compose_study

__all__ = [
    "Table",
    "coverage",
    "generate",
    "prepare",
    "release",
    "render",
    "reproduce",
    "score",
    "verify",
]

File = str | PathLike[str]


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
    if check:
        return Table([each._asdict() for each in check_runs(runs)])
    chosen = runs[0].settings
    if not dry_run:
        with only_writer(chosen.out):
            generate_draws(runs)
            notice(f"Draws: {chosen.out / 'draws'}")
            if chosen.score:
                score_files(
                    {r.file("scored"): [r.file("draws")] for r in runs}, None, chosen.executor
                )
                notice(f"Scored: {chosen.out / 'scored'}")
                return Table([row for run in runs for row in _coverage_of(run)])
    rows = describe_runs(runs)
    draws, tokens = (sum(row[key] for row in rows) for key in ("draws", "token_ceiling"))
    return Table(rows, [f"{len(rows)} runs, {draws:,} draws, at most {tokens:,} output tokens"])


def _coverage_of(run: Run) -> list[dict[str, Any]]:
    asked = run.settings.instances
    scored = scored_draws([run.file("scored")])
    chosen = (pair for pair in scored if asked is None or pair[1].instance in asked)
    return curve_rows(collect(chosen), None, run.settings.bootstrap)


def score(files: File | Iterable[File], out: File, *settings: str) -> Table:
    """Writes scored draws to `out`. A row has a status and the number of draws with it."""
    chosen = compose(schema.ScoreSettings, settings)
    statuses = score_files({Path(out): _paths(files)}, chosen.edition, chosen.executor)
    return Table([{"status": status, "draws": draws} for status, draws in statuses.most_common()])


def coverage(files: File | Iterable[File], *settings: str, k: Sequence[int] | None = None) -> Table:
    """Curves with 95% intervals, from scored files, folders of them, or releases."""
    chosen = compose(schema.CoverageSettings, settings)
    if k and min(k) < 1:
        raise InputError(f"k must be 1 or more, not {min(k)}")
    runs = collect(scored_draws(_paths(files)))
    return Table(curve_rows(runs, sorted(set(k or ())), chosen.bootstrap, chosen.unit))


def reproduce(exhibit: str, *settings: str) -> Table:
    """One of the paper's tables, computed from scored draws."""
    chosen = compose(schema.ReproduceSettings, settings)
    found = find_exhibit(exhibit)
    folder = chosen.release or manifest.reference_release()
    runs = collect(scored_draws([folder]))
    budgets = headline_budgets(runs)
    origin = f"Scored draws in {folder}"
    if manifest.is_release(folder):
        stated = manifest.read_manifest(folder)
        budgets |= stated.budgets
        origin = f"Release: {stated.name}. {stated.description}".rstrip(". ")
    if chosen.k:
        budgets = dict.fromkeys(budgets, chosen.k)
    return build_exhibit(found, runs, budgets, origin)


def release(files: File | Iterable[File], out: File, *settings: str) -> Table:
    """Freezes scored draws in the new folder `out`. A row has a file and its checksum."""
    written = freeze(_paths(files), Path(out), compose(schema.ReleaseSettings, settings))
    return Table([{"file": name, "sha256": digest} for name, digest in written.sha256.items()])


def verify(*settings: str, rescore: bool = False) -> Table:
    """A row for each check. The release is sound if no row's verdict is "fail"."""
    chosen = compose(schema.VerifySettings, settings)
    folder = chosen.release or manifest.reference_release()
    return Table([check._asdict() for check in verify_release(folder, chosen, rescore=rescore)])


def _paths(files: File | Iterable[File]) -> list[Path]:
    paths = [Path(files)] if isinstance(files, str | PathLike) else list(map(Path, files))
    if not paths:
        raise InputError("name at least one file")
    return paths
