"""Finds tasks through the `vtc.tasks` entry point, or in a file that the user names."""

import re
from contextlib import suppress
from pathlib import Path

from vtc.errors import InputError
from vtc.records.draws import DEFAULT_EDITION
from vtc.records.editions import find_edition, is_prepared
from vtc.settings.compose import task_settings
from vtc.settings.plugins import task_entry_points
from vtc.settings.schema import TaskSettings
from vtc.tasks.interface import Task
from vtc.tasks.one_file.task import FileTask
from vtc.utils.paths import task_workspace


def installed_tasks() -> list[str]:
    """Returns the names of the built-in tasks and of those that other packages add."""
    return sorted(task_entry_points().names)


def load_task(settings: TaskSettings, *, reuse_verdicts: bool = True) -> Task:
    """Returns the task that some settings name. This needs none of its toolchain."""
    name = settings.name
    if settings.file:
        return FileTask(task_workspace(name), settings.options, reuse_verdicts, file=settings.file)
    if name not in installed_tasks():
        raise InputError(
            f"There is no task {name!r}. These are installed: {', '.join(installed_tasks())}. For "
            "a task in one file, give its path, as in task=rhymes.py."
        )
    kind: type[Task] = task_entry_points()[name].load()
    return kind(task_workspace(name), settings.options, reuse_verdicts)


def keep_task_file(settings: TaskSettings) -> None:
    """Keeps a copy of a task in one file, so that a release has the very files that scored."""
    if isinstance(task := load_task(settings), FileTask):
        with suppress(OSError):  # the scores are worth more than the copy
            task.keep_copy()


def kept_task_file(task: str, scorer_version: str) -> Path | None:
    """Returns the kept copy of a task's file, if any. Both names may come from a stranger."""
    if not re.fullmatch(r"\w[\w.-]{0,99} \w[\w-]{0,99}", f"{task} {scorer_version}"):
        return None
    return next((task_workspace(task) / scorer_version).glob(f"{task}.[pP][yY]"), None)


def needs_edition(task: str) -> bool:
    """Tells whether a task is installed, and scores against an edition."""
    return task in installed_tasks() and load_task(task_settings(task)).needs_edition


def is_restricted(task: str, edition: str | None) -> bool:
    """Tells whether an edition is licensed, and so stays out of releases and reports."""
    if task not in installed_tasks():
        return False
    if is_prepared(task, name := edition or DEFAULT_EDITION):
        return find_edition(task, name).is_restricted
    return load_task(task_settings(task)).restricts(name)
