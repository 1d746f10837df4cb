"""Reads `key=value` settings, and checks them and Python's keywords against their types."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_origin, get_type_hints, is_typeddict

import msgspec

from vtc.errors import InputError
from vtc.settings.options import PathName

Options = TypeVar("Options")

_LIST_ITEM = re.compile(r""""[^"]*"|'[^']*'|[^,\s][^,]*""")


def parse_options(kind: type[Options], settings: Sequence[str], keywords: Options) -> Options:
    """Joins `key=value` settings with keywords, and checks them all against their types."""
    given: dict[str, Any] = dict(keywords)  # type: ignore[call-overload]
    for setting in settings:
        key, value = split_setting(setting)
        # `executor=ray` names a kind, as it does for `generate`.
        name, dot, inner = ("executor.kind" if key == "executor" else key).partition(".")
        is_list = get_origin(bare_type(_hints(kind).get(name))) is Sequence
        parsed = None if value == "null" else split_list(value) if is_list else value
        if isinstance(parsed, list) and isinstance(given.get(name), list):  # given twice
            parsed = [*given[name], *parsed]
        earlier = given.get(name) if isinstance(given.get(name), Mapping) else {}
        given[name] = {**earlier, inner: parsed} if dot else parsed  # type: ignore[dict-item]
    return _checked(given, kind, "")  # type: ignore[no-any-return]


def split_setting(setting: object) -> tuple[str, str]:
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
    items = _LIST_ITEM.findall(value.removeprefix("[").removesuffix("]"))
    return [item.strip().strip("'\"") for item in items]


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
            number = msgspec.convert(float(value.replace(",", ".")), kind, strict=False)
            # A comma in a whole number may separate thousands.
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
        if bare_type(kind) == PathName:
            return str(Path(value).expanduser())
        return convert_value(value.tolist() if hasattr(value, "tolist") else value, kind)
    except (ValueError, TypeError) as error:
        kind = bare_type(kind)
        choices = (
            f"it is one of {', '.join(kind.__args__)}" if get_origin(kind) is Literal else error
        )
        raise InputError(f"The setting '{key}' cannot be {value!r:.60}: {choices}.") from error


def bare_type(kind: Any) -> Any:
    """Returns a type without its description and its bounds."""
    return kind.__origin__ if get_origin(kind) is Annotated else kind


def unknown_setting(name: str, known: Sequence[str]) -> InputError:
    if similar := get_close_matches(name.lower(), known, 1):
        return InputError(f"There is no setting {name!r} here. Did you mean {similar[0]!r}?")
    return InputError(f"There is no setting {name!r} here. The settings are {', '.join(known)}.")
