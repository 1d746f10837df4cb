"""Opens a release, or any folder of scored draws, for `reproduce`."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from vtc.analysis.runs import collect
from vtc.analysis.study import Study
from vtc.errors import CheckFailed, InputError, Unavailable
from vtc.records.draws import Configuration, ScoredDraw
from vtc.records.files import read_draws, read_scored
from vtc.release import manifest as layout
from vtc.release.sources import Sources
from vtc.report.details import Material
from vtc.settings.compose import task_settings
from vtc.settings.schema import Bootstrap
from vtc.tasks.registry import installed_tasks, is_restricted, load_task

Wanted = Callable[[Configuration, str], bool]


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


def report_material(folder: Path) -> Material:
    restricted = cache(is_restricted)

    def is_private(each: Configuration) -> bool:
        """A release has left such content out already."""
        return not layout.is_release(folder) and restricted(each.task, each.edition)

    def draws(wanted: Wanted) -> Iterator[ScoredDraw]:
        if layout.is_release(folder):
            return _released_draws(folder, wanted)
        scored = (draw for _, draw in Sources([folder]).scored_draws() if draw.output is not None)
        return (draw for draw in scored if wanted(draw.configuration, draw.instance))

    return Material(draws, is_private, _painter())


def _released_draws(folder: Path, wanted: Wanted) -> Iterator[ScoredDraw]:
    """Both files are in the same order, and every draw has a score."""
    if (listed := layout.read_manifest(folder).sha256.get(layout.DRAWS)) is None:
        return
    if layout.actual_sha256(folder, layout.DRAWS) != listed:
        raise CheckFailed(f"{folder / layout.DRAWS} is missing or was changed; run `vtc verify`")
    scores = (score for _, score in read_scored(folder / layout.SCORES))
    for place, draw in read_draws(folder / layout.DRAWS):
        if (score := next((each for each in scores if each.key == draw.key), None)) is None:
            raise InputError(f"{place}: this draw has no score; run `vtc verify`")
        if wanted(draw.configuration, draw.instance):
            yield score.model_copy(update={"output": draw.output, "trace": draw.trace})


def _painter() -> Callable[[str, str], str | None]:
    able = set(installed_tasks())
    task_named = cache(lambda name: load_task(task_settings(name)))

    def picture(task: str, outcome: str) -> str | None:
        try:
            return task_named(task).picture(outcome) if task in able else None
        except Unavailable:
            able.remove(task)  # the text stands
            return None

    return picture
