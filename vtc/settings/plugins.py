"""Finds the tasks that installed packages declare, and the settings that those packages ship."""

import sys
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from importlib.util import find_spec
from pathlib import Path


def task_entry_points() -> EntryPoints:
    """Returns the entry point of each installed task, without importing any."""
    return _entry_points(*sys.path)


@cache
def _entry_points(*search_path: str) -> EntryPoints:
    return entry_points(group="vtc.tasks")


def package_conf_folders() -> list[Path]:
    """Returns the `conf` folder at the top of each other package that has a task."""
    packages = {each.module.partition(".")[0] for each in task_entry_points()} - {"vtc"}
    specs = filter(None, map(find_spec, sorted(packages)))  # which imports nothing
    folders = (
        Path(root, "conf") for spec in specs for root in spec.submodule_search_locations or ()
    )
    return [folder for folder in folders if folder.is_dir()]
