"""Says where the bundled files and the user's data are."""

import os
from pathlib import Path

import platformdirs


def bundled(*parts: str) -> Path:
    """Returns a path under conf/ or artifact/, which a wheel carries inside the package."""
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "_bundled"
    return (in_wheel if in_wheel.is_dir() else package.parent).joinpath(*parts)


def data_dir() -> Path:
    """Returns the folder for editions and caches, which is $VTC_DATA or the user's cache folder."""
    return Path(os.environ.get("VTC_DATA") or platformdirs.user_cache_dir("vtc")).absolute()


def task_workspace(task: str) -> Path:
    """Returns a task's own folder for downloads and caches."""
    return data_dir() / "tasks" / task
