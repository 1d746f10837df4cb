"""Finds tasks through the `vtc.tasks` entry point."""

from importlib.metadata import entry_points

from vtc.errors import InputError
from vtc.paths import data_dir
from vtc.settings.schema import TaskSettings
from vtc.tasks.interface import Task

_GROUP = "vtc.tasks"


def installed_tasks() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def load_task(settings: TaskSettings, *, reuse_verdicts: bool = True) -> Task:
    name = settings.name
    if name not in installed_tasks():
        raise InputError(f"there is no task {name!r}; installed: {', '.join(installed_tasks())}")
    kind: type[Task] = entry_points(group=_GROUP)[name].load()
    return kind(data_dir() / "tasks" / name, settings.options, reuse_verdicts)
