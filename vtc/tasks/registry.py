"""Finds tasks through the `vtc.tasks` entry point."""

import sys
from functools import cache
from importlib.metadata import EntryPoints, entry_points

from vtc.errors import InputError
from vtc.records.draws import DEFAULT_EDITION
from vtc.records.editions import find_edition, is_prepared
from vtc.settings.compose import task_settings
from vtc.settings.schema import TaskSettings
from vtc.tasks.interface import Task
from vtc.utils.paths import task_workspace

_GROUP = "vtc.tasks"


def installed_tasks() -> list[str]:
    return sorted(_entry_points(*sys.path).names)


def load_task(settings: TaskSettings, *, reuse_verdicts: bool = True) -> Task:
    name = settings.name
    if name not in installed_tasks():
        raise InputError(f"there is no task {name!r}; installed: {', '.join(installed_tasks())}")
    kind: type[Task] = _entry_points(*sys.path)[name].load()
    return kind(task_workspace(name), settings.options, reuse_verdicts)


def is_restricted(task: str, edition: str | None) -> bool:
    """Whether its content is licensed, and so stays out of releases and reports."""
    if task not in installed_tasks():
        return False
    if is_prepared(task, name := edition or DEFAULT_EDITION):
        return find_edition(task, name).is_restricted
    return load_task(task_settings(task)).restricts(name)


@cache
def _entry_points(*search_path: str) -> EntryPoints:
    return entry_points(group=_GROUP)
