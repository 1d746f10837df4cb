"""Builds a command's settings with Hydra."""

import re
import threading
from collections.abc import Sequence
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar, cast

from vtc.errors import InputError
from vtc.settings.describe import settings_of
from vtc.settings.parsing import split_list, split_setting, unknown_setting
from vtc.settings.plugins import package_conf_folders, task_entry_points
from vtc.settings.schema import Settings, TaskSettings
from vtc.settings.task_files import read_task_file
from vtc.utils.paths import bundled
from vtc.utils.validation import validate

Chosen = TypeVar("Chosen", bound=Settings)

# Hydra's grammar would read `007` as a number and refuse most punctuation in a path.
_VERBATIM = frozenset(
    {"edition", "source", "prompts", "out", "base_url", "coder", "executor.address"}
    | {"model.name", "model.inspect", "model.address", "task.options.vocabulary"}
    | {"bootstrap.resamples", "bootstrap.seed"}
)
# These name a file of the group if there is one, and otherwise take the group's default.
_OPEN_GROUPS = ("task", "model")
_hydra_lock = threading.Lock()


def compose(schema: type[Chosen], overrides: Sequence[str]) -> Chosen:
    """Composes `PrepareSettings` from conf/prepare.yaml, or `GenerateSettings` likewise."""
    command = schema.__name__.removesuffix("Settings").lower()
    known = list(dict.fromkeys(each.name.partition(".")[0] for each in settings_of(command)))
    for override in overrides:
        key, _ = split_setting(override)
        if key.split(".")[0] not in known:
            raise unknown_setting(key, known)
        if key.startswith("task.file"):
            raise InputError("Name a task's file with task=FILE.py.")
    named = next((each[5:] for each in reversed(overrides) if each.startswith("task=")), "")
    if not is_task_file(named):
        return validate(schema, _resolve(command, overrides), "settings")
    task = task_file_settings(named)
    others = [each for each in overrides if not each.startswith("task=")]
    fields = _resolve(command, [f"task={task.name}", *others])
    fields["task"] |= {"file": task.file, "answer_seconds": task.answer_seconds}
    return validate(schema, fields, "settings")


def is_task_file(name: str) -> bool:
    """Tells whether the value of task= is the path of a task in one file."""
    return name.lower().endswith(".py")


def task_file_settings(path: str) -> TaskSettings:
    """Reads a task in one file, without running it. Only the user may name such a file."""
    file = Path(path).expanduser()
    if not (is_task_file(path) and re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", file.stem, re.ASCII)):
        raise InputError(f"task={path} must be a .py file named with letters, digits, '_' and '-'.")
    if file.stem.lower() in (*options_of("task"), *task_entry_points().names):
        raise InputError(
            f"The name {file.stem!r} is taken by an installed task. Please rename {path}."
        )
    return task_settings(file.stem).model_copy(update=read_task_file(file))


def task_settings(name: str) -> TaskSettings:
    """Returns the settings of a task of that name. The name may come from a stranger's file."""
    return _task_settings(name, *package_conf_folders())


@cache
def _task_settings(name: str, *folders: Path) -> TaskSettings:
    return validate(TaskSettings, _resolve("prepare", [f"task={name}"])["task"], "conf/task")


def paper_tasks() -> list[TaskSettings]:
    """Returns the paper's tasks, in the order of its tables."""
    every = (task_settings(path.stem) for path in sorted(bundled("conf", "task").glob("*.yaml")))
    return sorted((task for task in every if task.definition), key=lambda task: task.position)


def options_of(group: str) -> dict[str, Path]:
    """Returns the files of a group by their names, from conf/ and then from other packages."""
    found: dict[str, Path] = {}
    for folder in (bundled("conf"), *package_conf_folders()):
        for path in sorted((folder / group).glob("*.yaml")):
            found.setdefault(path.stem, path)
    return found


def _resolve(command: str, overrides: Sequence[str]) -> dict[str, Any]:
    """Returns the values of a command's settings, before their types are checked."""
    # These are slow to import, and a worker that scores imports this module but never gets here.
    from hydra._internal.config_loader_impl import ConfigLoaderImpl
    from hydra._internal.utils import create_config_search_path
    from hydra.core.config_search_path import SearchPathQuery
    from hydra.errors import HydraException
    from hydra.types import RunMode
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    for_hydra, texts, names = _sort_overrides(overrides)
    try:
        with _hydra_lock:
            # Hydra's public loader is global, and may belong to the user's own program.
            search_path = create_config_search_path(str(bundled("conf")))
            for folder in package_conf_folders():
                search_path.append("task", f"file://{folder}", SearchPathQuery(provider="main"))
            loader = ConfigLoaderImpl(search_path)
            config = loader.load_configuration(command, for_hydra, RunMode.RUN, from_shell=False)
        config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        for group, name in names.items():
            if OmegaConf.is_missing(config[group], "name"):
                config[group].name = name.replace("${", r"\${")
        fields = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).splitlines()[0].removesuffix(".")
        if unknown := re.match(r"Could not override '([\w.]+)'", cause):
            known = [each.name for each in settings_of(command)]
            raise unknown_setting(unknown[1], known) from error
        raise InputError(
            f"A setting is wrong: {cause}. `vtc {command} --help` lists the settings."
        ) from error
    for key, text in texts.items():
        *parents, name = key.split(".")
        reduce(getitem, parents, fields)[name] = text
    return fields


def _sort_overrides(
    overrides: Sequence[str],
) -> tuple[list[str], dict[str, object], dict[str, str]]:
    """Returns the overrides for Hydra, the values that stay text, and the open groups' names."""
    for_hydra: list[str] = []
    texts: dict[str, object] = {}
    names: dict[str, str] = {}
    for override in overrides:
        key, _, value = override.lstrip("+").partition("=")
        if key in _VERBATIM:
            texts[key] = None if value == "null" else value
        elif key in ("instances", "method"):
            texts[key] = None if value == "null" else split_list(value)
        elif key in _OPEN_GROUPS:
            names[key] = value
            if value.lower() in options_of(key):
                for_hydra.append(override.lower())
        elif key == "study" and value not in options_of(key):
            raise InputError(
                f"There is no study {value!r}. Choose one of {', '.join(options_of(key))}."
            )
        else:
            for_hydra.append(override)
    return for_hydra, texts, names
