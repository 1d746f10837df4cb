"""Reads `key=value` settings, and checks them and Python's keywords against their types."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from operator import index
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Literal,
    SupportsIndex,
    TypeVar,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec

from vtc.errors import InputError
from vtc.settings.options import Budgets, PathName

Options = TypeVar("Options")

MAX_BUDGETS = 10_000
_SETTING = re.compile(r"\+{0,2}[a-z_][\w]*(?:\.[^=/]+)?=")
_LIST_ITEM = re.compile(r""""[^"]*"|'[^']*'|[^,\s][^,]*""")
_SPAN = re.compile(r"([0-9]{1,9})(?:(?:\.\.|-)([0-9]{1,9}))?")


def parse_options(kind: type[Options], settings: Sequence[str], keywords: Options) -> Options:
    """Joins `key=value` settings with keywords, and checks them all against their types."""
    given: dict[str, Any] = dict(keywords)  # type: ignore[call-overload]
    for setting in settings:
        key, value = split_setting(setting)
        # `executor=ray` names a kind, as it does for `generate`.
        name, dot, inner = ("executor.kind" if key == "executor" else key).partition(".")
        parsed = _from_text(value, bare_type(_hints(kind).get(name)), key)
        if isinstance(parsed, list) and isinstance(given.get(name), list):  # given twice
            parsed = [*given[name], *parsed]
        earlier = given.get(name)
        if earlier is not None and isinstance(earlier, Mapping) != bool(dot):
            raise InputError(f"Give either {name}= or settings like {name}.NAME=, and not both.")
        given[name] = {**(earlier or {}), inner: parsed} if dot else parsed
    return _checked(given, kind, "")  # type: ignore[no-any-return]


def parse_with_out(
    kind: type[Options], arguments: Sequence[PathName], keywords: Options, default: str = ""
) -> tuple[Path, Options]:
    """Returns a command's `out` and its options. In Python, `out` may be the first argument."""
    settings: list[Any] = list(arguments)
    if settings and not is_setting(settings[0]):
        settings[0] = f"out={settings[0]}"
    options: Any = parse_options(kind, settings, keywords)
    if not (out := options.pop("out", default)):
        raise InputError("Say where to write, with --out PATH or out=PATH.")
    return Path(out), options


def is_setting(argument: object) -> bool:
    """Tells `key=value` from a path. A path such as lr=0.1/a.csv starts with a name that exists."""
    is_shaped = isinstance(argument, str) and _SETTING.match(argument)
    return bool(is_shaped) and not os.path.exists(str(argument).partition("/")[0])  # noqa: PTH110


def _from_text(text: str, kind: Any, key: str) -> object:
    if text == "null":
        return None
    if kind == Budgets:
        return _spans(text, key)
    return split_list(text) if get_origin(kind) is Sequence else text


def _spans(text: str, key: str) -> list[int]:
    """Reads whole numbers and ranges of them, as in 1,5,10..20."""
    numbers: list[int] = []
    for part in split_list(text) or [text]:
        match = _SPAN.fullmatch(part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise InputError(
                f"{key} takes whole numbers and ranges, as in 1,5,10..20, not {part!r}."
            )
        if len(numbers) + len(span) > MAX_BUDGETS:
            raise InputError(f"{key} takes at most {MAX_BUDGETS:,} values. Give a shorter range.")
        numbers += span
    return numbers


def split_setting(setting: object) -> tuple[str, str]:
    """Returns the key and the value of `key=value`, and refuses anything else."""
    key, equals, value = setting.partition("=") if isinstance(setting, str) else ("", "", "")
    if not equals:
        raise InputError(
            f"{setting!s:.100} is not a setting. Settings are written key=value. In Python, give "
            "several files as one list."
        )
    if not value:
        raise InputError(f"The setting {key!r} has no value. Write one after the equals sign.")
    return key.lstrip("+"), value


def split_list(value: str) -> list[str]:
    """Returns the items of `[a,b]` or `a,b`. An item in quotes may have commas."""
    items = _LIST_ITEM.findall(value[1:].removesuffix("]") if value.startswith("[") else value)
    return [item.strip().strip("'\"") for item in items]


def as_settings(keywords: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Spells Python's keywords as the `key=value` text that Hydra takes."""
    settings = []
    for name, value in keywords.items():
        key = prefix + name
        if isinstance(value, Mapping):
            settings += as_settings(value, f"{key}.")
        else:
            # Hydra wants to be told of a new key, such as one in model.extra_body.
            text = value if isinstance(value, str | os.PathLike) else _as_json(value)
            settings.append(f"{'++' if key.count('.') > 1 else ''}{key}={text}")
    return settings


def _as_json(value: object) -> str:
    def plain(each: Any) -> object:
        return each.tolist() if hasattr(each, "tolist") else str(each)

    return msgspec.json.encode(value, enc_hook=plain).decode()


def as_list(items: Iterable[str]) -> str:
    """Spells a list as `split_list` reads it, and quotes it for a shell where that is needed."""
    text = ",".join(f'"{each}"' if re.search(r"[,\[\]]", each) else each for each in items)
    return f"[{text}]" if re.fullmatch(r"[\w,.:/+-]*", text) else shlex.quote(f"[{text}]")


_TYPE_WORDS = {"int": "a whole number", "float": "a number", "bool": "true or false"}


def convert_value(value: object, kind: Any) -> Any:
    """Converts a value to a type, reading text as people type numbers. Raises `ValueError`."""
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError as error:
        if isinstance(value, str) and re.fullmatch(r"\+?\d*[.,]?\d+\.?", value):
            if re.fullmatch(r"\+?[1-9]\d{0,2},\d{3}", value):
                raise ValueError(
                    "its comma may mark thousands or decimals. Write it without a comma"
                ) from error
            number = msgspec.convert(float(value.replace(",", ".")), kind, strict=False)
            if isinstance(number, float) or "," not in value:
                return number
        expected = re.match(r"Expected `(int|float|bool)\b[^`]*`, got `\w+`$", str(error))
        cause = f"it must be {_TYPE_WORDS[expected[1]]}" if expected else str(error)
        raise ValueError(cause.replace("`", "")) from error


def _hints(kind: type) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def _checked(value: Any, kind: Any, key: str) -> Any:
    if is_typeddict(kind) and isinstance(value, Mapping):
        hints, prefix = _hints(kind), f"{key}." if key else ""
        if unknown := [name for name in value if name not in hints]:
            raise unknown_setting(f"{prefix}{unknown[0]}", [prefix + name for name in hints])
        given = {name: each for name, each in value.items() if each is not None}
        return {name: _checked(each, hints[name], prefix + name) for name, each in given.items()}
    try:
        value = value.tolist() if hasattr(value, "tolist") else value
        if get_origin(bare_type(kind)) is Sequence and isinstance(value, int | float):
            value = [value]
        if bare_type(kind) in (PathName, PathName | None):
            return str(Path(value).expanduser())
        return _whole_numbers(value) if bare_type(kind) == Budgets else convert_value(value, kind)
    except (ValueError, TypeError) as error:
        kind = bare_type(kind)
        choices = (
            f"it is one of {', '.join(kind.__args__)}" if get_origin(kind) is Literal else error
        )
        raise InputError(f"The setting '{key}' cannot be {value!r:.60}: {choices}.") from error


def _whole_numbers(value: Any) -> list[int]:
    values = list(value) if isinstance(value, Iterable) else [value]
    if any(isinstance(n, bool) or not isinstance(n, SupportsIndex) or index(n) < 1 for n in values):
        raise ValueError("it must be one or several whole numbers of 1 or more")
    return sorted(set(map(index, values)))


def bare_type(kind: Any) -> Any:
    """Returns a type without its description and its bounds."""
    return kind.__origin__ if get_origin(kind) is Annotated else kind


def unknown_setting(name: str, known: Sequence[str]) -> InputError:
    """Returns the error for a setting that does not exist, with the one that was likely meant."""
    if similar := get_close_matches(name.lower(), known, 1):
        return InputError(f"There is no setting {name!r} here. Did you mean {similar[0]!r}?")
    return InputError(f"There is no setting {name!r} here. The settings are {', '.join(known)}.")
