"""Finds tasks through the `vtc.tasks` entry point."""

import sys
from functools import cache
from importlib.metadata import EntryPoints, entry_points

from vtc.errors import InputError
from vtc.paths import task_workspace
from vtc.settings.schema import TaskSettings
from vtc.tasks.interface import Task

_GROUP = "vtc.tasks"


def installed_tasks() -> list[str]:
    return sorted(_entry_points(*sys.path).names)


def load_task(settings: TaskSettings, *, reuse_verdicts: bool = True) -> Task:
    name = settings.name
    if name not in installed_tasks():
        raise InputError(f"there is no task {name!r}; installed: {', '.join(installed_tasks())}")
    kind: type[Task] = _entry_points(*sys.path)[name].load()
    return kind(task_workspace(name), settings.options, reuse_verdicts)


@cache
def _entry_points(*search_path: str) -> EntryPoints:
    return entry_points(group=_GROUP)
