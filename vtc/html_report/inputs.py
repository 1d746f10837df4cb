"""Finds the replies and pictures that the report shows beside the numbers."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from vtc.errors import CheckFailed, InputError, Unavailable
from vtc.html_report.details import ReportInputs
from vtc.readers import DrawTable
from vtc.readers.records import scored_draws
from vtc.records import manifest as layout
from vtc.records.draws import Configuration, ScoredDraw
from vtc.records.files import read_draws, read_scored
from vtc.settings.compose import task_settings
from vtc.tasks.registry import installed_tasks, is_restricted, load_task

Wanted = Callable[[Configuration, str], bool]


def report_inputs(table: DrawTable, folder: Path) -> ReportInputs:
    restricted = cache(is_restricted)

    def is_private(each: Configuration) -> bool:
        """A release has left such content out already."""
        return not layout.is_release(folder) and restricted(each.task, each.edition)

    def draws(wanted: Wanted) -> Iterator[ScoredDraw]:
        if layout.is_release(folder):
            return _released_draws(folder, wanted)
        scored = (draw for _, draw in scored_draws(table) if draw.output is not None)
        return (draw for draw in scored if wanted(draw.configuration, draw.instance))

    return ReportInputs(draws, is_private, _painter())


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
            yield replace(score, output=draw.output, trace=draw.trace)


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
