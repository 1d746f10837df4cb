"""Opens a release, or any folder of scored draws, for `reproduce`."""

from pathlib import Path

from vtc.analysis.runs import collect
from vtc.paper.study import Study
from vtc.readers.sources import Sources
from vtc.records import manifest as layout
from vtc.settings.schema import Bootstrap


def open_study(folder: Path, k: int | None, bootstrap: Bootstrap, *, own_bootstrap: bool) -> Study:
    """A release brings its budgets, and its bootstrap unless the user has set their own."""
    runs = collect(Sources([folder]).blocks())
    budgets, chain_budgets, origin = {}, {}, f"Scored draws in {folder}"
    if layout.is_release(folder):
        stated = layout.read_manifest(folder)
        budgets, chain_budgets = stated.budgets, stated.chain_budgets
        bootstrap = bootstrap if own_bootstrap else stated.bootstrap
        origin = f"Release: {stated.name}. {stated.description}".rstrip(". ")
    if k:
        budgets = chain_budgets = {run.configuration.task: k for run in runs}
    return Study(runs, bootstrap, budgets, chain_budgets, origin)
