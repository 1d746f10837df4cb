"""Builds a command's settings with Hydra."""

import re
from collections.abc import Sequence
from functools import cache, reduce
from operator import getitem
from typing import Any, TypeVar, cast

import hydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from vtc.errors import InputError
from vtc.settings.schema import Settings, TaskSettings
from vtc.utils.jsonl import validate
from vtc.utils.paths import bundled

Chosen = TypeVar("Chosen", bound=Settings)

# Hydra's grammar would read `007` as a number and refuse most punctuation in a path.
_VERBATIM = frozenset(
    {"edition", "source", "prompts", "out", "release", "name", "description", "base_url"}
    | {"coder", "model.name", "model.inspect", "task.options.vocabulary", "executor.address"}
    | {"ids", "scorer", "a.model", "b.model", "model.address"}
)
# These name a file of the group if there is one, and otherwise take the group's default.
_OPEN_GROUPS = ("task", "model")
_LIST_ITEM = re.compile(r""""[^"]*"|'[^']*'|[^,\s][^,]*""")


def compose(schema: type[Chosen], overrides: Sequence[str]) -> Chosen:
    """`ScoreSettings` comes from conf/score.yaml, and so on."""
    command = schema.__name__.removesuffix("Settings").lower()
    known = [*_keys(command), *(["study"] if command == "generate" else [])]
    for override in overrides:
        key, equals, _ = override.partition("=")
        if not equals:
            raise InputError(f"{override!r} is not a setting; settings are written key=value")
        if key.lstrip("+").split(".")[0] not in known:
            raise InputError(f"`vtc {command}` has no setting {key!r}; it has {', '.join(known)}")
    return validate(schema, _resolve(command, overrides), "settings")


@cache
def task_settings(name: str) -> TaskSettings:
    return validate(TaskSettings, _resolve("prepare", [f"task={name}"])["task"], "conf/task")


def paper_tasks() -> list[TaskSettings]:
    """In the order of the paper's tables."""
    every = (task_settings(name) for name in _options("task") if name != "default")
    return sorted((task for task in every if task.definition), key=lambda task: task.position)


def split_list(value: str) -> list[str]:
    items = _LIST_ITEM.findall(value.removeprefix("[").removesuffix("]"))
    return [item.strip().strip("'\"") for item in items]


@cache
def _keys(command: str) -> list[str]:
    """Those of the command's file, and of the files and groups that it takes in."""
    own = cast(
        dict[str, Any], OmegaConf.to_container(OmegaConf.load(bundled("conf", f"{command}.yaml")))
    )
    keys: list[str] = []
    for entry in own.pop("defaults", []):
        if entry != "_self_":
            keys += (
                [key for key in entry if entry[key]] if isinstance(entry, dict) else _keys(entry)
            )
    return [*keys, *own]


def _options(group: str) -> list[str]:
    return sorted(path.stem for path in bundled("conf", group).glob("*.yaml"))


def _resolve(command: str, overrides: Sequence[str]) -> dict[str, Any]:
    groups = _OPEN_GROUPS if command in ("prepare", "generate") else ()
    for_hydra, texts, names = _sort_overrides(overrides, groups)
    try:
        with hydra.initialize_config_dir(str(bundled("conf")), version_base="1.3"):
            config = hydra.compose(command, for_hydra, return_hydra_config=True)
        chosen = config.hydra.runtime.choices
        config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        for group in groups:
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
    overrides: Sequence[str], groups: Sequence[str]
) -> tuple[list[str], dict[str, object], dict[str, str]]:
    """Those for Hydra, those whose value is plain text, and the open groups' names."""
    for_hydra: list[str] = []
    texts: dict[str, object] = {}
    names: dict[str, str] = {}
    for override in overrides:
        key, _, value = override.partition("=")
        if not value:
            raise InputError(f"the setting {key!r} has no value")
        if key in _VERBATIM or (key in _OPEN_GROUPS and not groups):
            texts[key] = value
        elif key == "instances":
            texts[key] = split_list(value)
        elif key in _OPEN_GROUPS:
            names[key] = value
            if value.lower() in _options(key):
                for_hydra.append(override.lower())
        elif key == "study" and value not in _options(key):
            raise InputError(f"there is no study {value!r}; there is {', '.join(_options(key))}")
        else:
            for_hydra.append(override)
    return for_hydra, texts, names
