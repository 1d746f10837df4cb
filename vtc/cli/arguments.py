"""Splits a command line into names and settings. Each setting can also be written as a flag."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from vtc.errors import InputError
from vtc.report.formats import Format
from vtc.settings.describe import settings_of
from vtc.settings.parsing import is_setting

_TRUTH_VALUES = re.compile(r"true|false|\[.*\]", re.IGNORECASE)


class Arguments(NamedTuple):
    """Holds what a command line gives after the name of its command."""

    names: list[str]  # of files, or of what else the command works on
    settings: list[str]  # each as key=value
    style: Format


def parse_arguments(command: str, usage: str, words: list[str]) -> Arguments:
    """Sorts a command's words, and counts its names against a `usage` such as "A [FILE]..."."""
    names, settings, style = [], [], "table"
    for word, is_flag in _with_flags_as_settings(command, words):
        if not (is_flag or is_setting(word)):
            names.append(word)
        elif word.startswith("format="):
            style = word.removeprefix("format=").lower()
        else:
            settings.append(word)
    needed = [part for part in usage.split() if not part.startswith("[")]
    if len(names) < len(needed):
        raise InputError(f"This command needs {usage}. `vtc {command} --help` has examples.")
    if len(names) > len(needed) and not usage.endswith("..."):
        raise InputError(
            f"{names[len(needed)]:.100} is not a setting. Settings are written key=value."
        )
    if style not in list(Format):
        raise InputError(f"The format cannot be {style!r:.60}: it is one of {', '.join(Format)}.")
    return Arguments(names, settings, Format(style))


def _with_flags_as_settings(command: str, words: list[str]) -> Iterator[tuple[str, bool]]:
    """Spells `--k 5` as `k=5` and `--dry-run` as `dry_run=true`, and marks what was a flag."""
    remaining = deque(words)
    while remaining:
        if not (word := remaining.popleft()).startswith("--"):
            yield word, False
            continue
        flag, equals, value = word.partition("=")
        key = flag[2:].replace("-", "_")
        if not equals:
            following = remaining[0] if remaining else "--"
            is_switch = any(each.name == key and each.is_switch for each in settings_of(command))
            if is_switch and not _TRUTH_VALUES.fullmatch(following):
                value = "true"
            elif not following.startswith("--"):
                value = remaining.popleft()
        yield f"{key}={value}", True
