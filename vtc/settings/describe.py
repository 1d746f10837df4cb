"""Describes each command's settings, from the type or the file in conf/ that defines them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, get_origin, get_type_hints, is_typeddict

from vtc.settings import options
from vtc.settings.parsing import bare_type
from vtc.utils.paths import bundled

# A key of a YAML file or of its defaults list, with the comments above it and the one beside it.
_ENTRY = re.compile(r"^((?:#.*\n)*)(?: {0,2}- )?([a-z]\w*):([^#\n]*)(#.*)?$", re.MULTILINE)
_GROUP_FILES = {"task": "default", "model": "default", "executor": "ray"}
# The others describe a task, and cannot be changed for one run.
_TASK_SETTINGS = ("chain", "max_tokens", "options")
_SWITCH = "true|false"
_NOT_SET = ("", "null", "default", "???", "{}", "${.name}")


class Setting(NamedTuple):
    """Holds what `--help` says about one setting."""

    name: str
    meaning: str
    default: object  # None if it is simply not set
    values: str = ""  # how a value is written, where that is not obvious

    @property
    def is_switch(self) -> bool:
        """Tells whether its flag needs no value, as --rescore stands for rescore=true."""
        return self.values == _SWITCH


def settings_of(command: str) -> list[Setting]:
    """Returns the settings of a command, in the order of its `--help`."""
    if (file := bundled("conf", f"{command}.yaml")).is_file():
        return list(_from_conf(file))
    return list(_from_type(getattr(options, f"{command.capitalize()}Options")))


def _from_type(kind: type, prefix: str = "") -> Iterator[Setting]:
    for name, hint in get_type_hints(kind, include_extras=True).items():
        if is_typeddict(hint):
            yield from _from_type(hint, f"{name}.")
            continue
        about, bare = hint.__metadata__[-1], bare_type(hint)
        origin = get_origin(bare)
        usual = {Sequence: "[A,B]", bool: _SWITCH}.get(origin or bare, "")
        values = "|".join(bare.__args__) if origin is Literal else usual
        key = prefix + name + (".NAME" if origin is dict else "")
        yield Setting(key, about.description, about.extra["default"], values)


def _from_conf(file: Path, group: str = "") -> Iterator[Setting]:
    for above, name, value, beside in _ENTRY.findall(file.read_text(encoding="utf-8")):
        if name in ("defaults", "kind") or (group == "task" and name not in _TASK_SETTINGS):
            continue
        meaning = " ".join(line.strip("# ") for line in f"{above}{beside}".splitlines())
        default = None if value.strip() in _NOT_SET else value.strip()
        is_switch = default in ("true", "false") or meaning.startswith("With true,")
        yield Setting(f"{group}.{name}".lstrip("."), meaning, default, _SWITCH if is_switch else "")
        if not group and name in _GROUP_FILES:
            yield from _from_conf(file.with_name(name) / f"{_GROUP_FILES[name]}.yaml", name)
