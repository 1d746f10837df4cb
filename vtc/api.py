"""The stages as functions. Each takes the same `key=value` settings as its command.

Bad input raises `vtc.errors.InputError`; every failure that is explained is a `VtcError`.
"""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from vtc.analysis.curves import curve_rows
from vtc.analysis.study import collect
from vtc.console import notice
from vtc.errors import InputError
from vtc.generate.run import assistant, chosen_instances, configurations, generate_draws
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
from vtc.tasks.registry import load_task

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
    instances = prepare_edition(chosen, assistant(chosen))
    return Table([{"instance": instance.id, **instance.facts} for instance in instances])


def generate(*settings: str, dry_run: bool = False) -> Table:
    """Draws and scores, and returns the coverage; if it does not score, the runs."""
    chosen = compose(schema.GenerateSettings, settings)
    load_task(chosen.task)
    instances = {instance.id for instance in chosen_instances(chosen)}
    files = [] if dry_run else generate_draws(chosen)
    for file in files:
        notice(f"Draws: {file}")
    if dry_run or not chosen.score:
        keys = ("task", "model", "thinking", "temperature")
        runs = [{key: getattr(c, key) for key in keys} for c in configurations(chosen)]
        return Table([run | {"draws": len(instances) * chosen.draws} for run in runs])
    scored = {chosen.out / "scored" / f.relative_to(chosen.out / "draws"): [f] for f in files}
    score_files(scored, None, chosen.executor)
    for out in scored:
        notice(f"Scored: {out}")
    asked = (pair for pair in scored_draws(scored) if pair[1].instance in instances)
    return Table(curve_rows(collect(asked), None, chosen.bootstrap))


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
