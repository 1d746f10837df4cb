"""Opens a release, or any folder of scored draws, for `reproduce`."""

from pathlib import Path

from vtc.analysis.runs import runs_of
from vtc.paper.study import Study
from vtc.readers import DrawTable
from vtc.records.manifest import is_release, read_manifest
from vtc.settings.options import ReproduceOptions, bootstrap_of


def open_study(table: DrawTable, path: Path, options: ReproduceOptions) -> Study:
    """A release at `path` brings its budgets, and its bootstrap unless the user has set one."""
    runs, bootstrap = runs_of(table), bootstrap_of(options)
    budgets, chain_budgets, origin = {}, {}, f"Scored draws in {path}"
    if is_release(path):
        stated = read_manifest(path)
        budgets, chain_budgets = stated.budgets, stated.chain_budgets
        bootstrap = bootstrap if "bootstrap" in options else stated.bootstrap
        origin = f"Release: {stated.name}. {stated.description}".rstrip(". ")
    if "k" in options:
        budgets = chain_budgets = {run.configuration.task: options["k"] for run in runs}
    return Study(runs, bootstrap, budgets, chain_budgets, origin)
