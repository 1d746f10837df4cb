"""Builds a command's settings with Hydra."""

import threading
from collections.abc import Sequence
from functools import cache, reduce
from operator import getitem
from typing import Any, TypeVar, cast

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from vtc.errors import InputError
from vtc.settings.options import split_list, split_setting
from vtc.settings.schema import Settings, TaskSettings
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
    known = [*_keys(command), *(["study"] if command == "generate" else [])]
    for override in overrides:
        key, _ = split_setting(override)
        if key.split(".")[0] not in known:
            raise InputError(f"`vtc {command}` has no setting {key!r}; it has {', '.join(known)}")
    return validate(schema, _resolve(command, overrides), "settings")


@cache
def task_settings(name: str) -> TaskSettings:
    return validate(TaskSettings, _resolve("prepare", [f"task={name}"])["task"], "conf/task")


def paper_tasks() -> list[TaskSettings]:
    """In the order of the paper's tables."""
    every = (task_settings(name) for name in _options("task") if name != "default")
    return sorted((task for task in every if task.definition), key=lambda task: task.position)


@cache
def _keys(command: str) -> list[str]:
    """Those of the command's file, and of the groups that it takes in."""
    own = cast(
        dict[str, Any], OmegaConf.to_container(OmegaConf.load(bundled("conf", f"{command}.yaml")))
    )
    groups = [entry for entry in own.pop("defaults") if isinstance(entry, dict)]
    return [*(key for entry in groups for key in entry if entry[key]), *own]


def _options(group: str) -> list[str]:
    return sorted(path.stem for path in bundled("conf", group).glob("*.yaml"))


@cache
def _loader() -> ConfigLoaderImpl:
    """Makes our own loader, as Hydra's public one is global and may be the user's program's."""
    return ConfigLoaderImpl(create_config_search_path(str(bundled("conf"))))


def _resolve(command: str, overrides: Sequence[str]) -> dict[str, Any]:
    for_hydra, texts, names = _sort_overrides(overrides)
    try:
        with _hydra_lock:
            config = _loader().load_configuration(command, for_hydra, RunMode.RUN, from_shell=False)
        chosen = config.hydra.runtime.choices
        config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        for group in _OPEN_GROUPS:
            if group in config and OmegaConf.is_missing(config[group], "name"):
                if group not in names and chosen[group] == "default":
                    raise InputError(f"say which {group} to use, with {group}=NAME")
                config[group].name = names.get(group, chosen[group]).replace("${", r"\${")
        fields = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error).splitlines()[0].removesuffix(".")
        raise InputError(f"settings: {cause}. conf/{command}.yaml has them all") from error
    for key, text in texts.items():
        *parents, name = key.split(".")
        reduce(getitem, parents, fields)[name] = text
    return fields


def _sort_overrides(
    overrides: Sequence[str],
) -> tuple[list[str], dict[str, object], dict[str, str]]:
    """Those for Hydra, those whose value is plain text, and the open groups' names."""
    for_hydra: list[str] = []
    texts: dict[str, object] = {}
    names: dict[str, str] = {}
    for override in overrides:
        key, _, value = override.partition("=")
        if key in _VERBATIM:
            texts[key] = value
        elif key == "instances":
            texts[key] = None if value == "null" else split_list(value)
        elif key in _OPEN_GROUPS:
            names[key] = value
            if value.lower() in _options(key):
                for_hydra.append(override.lower())
        elif key == "study" and value not in _options(key):
            raise InputError(f"there is no study {value!r}; there is {', '.join(_options(key))}")
        else:
            for_hydra.append(override)
    return for_hydra, texts, names
