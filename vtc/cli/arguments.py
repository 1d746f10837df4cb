"""Reads the arguments that typer cannot."""

import re
from pathlib import Path

from vtc.errors import InputError

_SETTING = re.compile(r"\+{0,2}[a-z_][\w.]*=")
_BUDGETS = re.compile(r"([0-9]{1,9})(?:(?:\.\.|-)([0-9]{1,9}))?")
MAX_BUDGETS = 10_000


def files_and_settings(arguments: list[str]) -> tuple[list[str], list[str]]:
    """`key=value` is a setting, unless there is a file of that name."""
    settings = [each for each in arguments if _SETTING.match(each) and not Path(each).exists()]
    return [each for each in arguments if each not in settings], settings


def budgets(options: list[str] | None, name: str) -> list[int]:
    ks: list[int] = []
    for part in (part.strip() for option in options or () for part in option.split(",")):
        match = _BUDGETS.fullmatch(part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise InputError(
                f"{name} takes whole numbers and ranges, as in 1,5,10..20, not {part!r}."
            )
        if len(ks) + len(span) > MAX_BUDGETS:
            raise InputError(f"{name} takes at most {MAX_BUDGETS:,} values. Give a shorter range.")
        ks += span
    return ks
