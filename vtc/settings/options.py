"""The options of the commands that read draws, as Python keywords and as `key=value` text.

Every option may be left out. `generate` and `prepare` take their settings from conf/ instead.
"""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import (
    Annotated,
    Any,
    Literal,
    TypedDict,
    TypeVar,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import msgspec
from msgspec import Meta

from vtc.errors import InputError

Arm = Literal["main", "chain", "control"]
Positive = Annotated[int, Meta(ge=1, lt=2**31)]
NonNegative = Annotated[float, Meta(ge=0, le=1e100)]
PathName = str | PathLike[str]
Options = TypeVar("Options")

_LIST_ITEM = re.compile(r""""[^"]*"|'[^']*'|[^,\s][^,]*""")


@dataclass(frozen=True)
class Bootstrap:
    """How often the instances are resampled for an interval, and from which seed."""

    resamples: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        if not (1 <= self.resamples <= 1_000_000 and 0 <= self.seed < 2**32):
            raise ValueError("resamples must be from 1 to 1,000,000, and seed from 0 to 2**32 - 1")


class BootstrapOptions(TypedDict, total=False):
    resamples: int
    seed: int


class ExecutorOptions(TypedDict, total=False):
    kind: Literal["local", "ray"]
    workers: Positive
    address: str


class Choice(TypedDict, total=False):
    """Picks one configuration of one side of a comparison."""

    model: str
    thinking: bool
    temperature: NonNegative
    arm: Arm


class ReadOptions(TypedDict, total=False):
    """How any draws are read."""

    errors: Literal["refuse", "empty"]  # "empty" counts errors and missing draws as failures
    draws: Positive  # the true number of draws of each instance
    uneven: Literal["refuse", "allow"]  # "allow" if the numbers of draws differ on purpose
    columns: dict[str, str]  # our name for a column, and the file's name for it
    ignore: Sequence[str]  # columns that mean nothing to vtc
    exclude: Sequence[str]  # instances to leave out of all configurations, as ID or TASK/ID


class ScoredOptions(ReadOptions, total=False):
    """How draws that have outcomes are read."""

    outcome: Literal["answer", "pass"]  # "pass" makes all passing answers one outcome
    na: Sequence[str]  # the spellings of a missing outcome
    scorer: str  # of an Inspect log that has several
    score_key: str  # of an Inspect score that is a dictionary


class LabelOptions(ReadOptions, total=False):
    """How replies are read. The labels replace what a file says, or fill in what it lacks."""

    task: str
    model: str
    thinking: bool
    temperature: NonNegative
    edition: str  # of the draws that name none
    ids: PathName  # a CSV file that maps another harness's `id` to our `instance`


class LoadOptions(ScoredOptions, LabelOptions, total=False):
    """All that `load` understands."""


class ScoreOptions(LabelOptions, total=False):
    executor: ExecutorOptions


class MixOptions(ScoredOptions, total=False):
    bootstrap: BootstrapOptions  # its seed also splits the instances of a mix


class CoverageOptions(MixOptions, total=False):
    unit: str  # one of the draws' `units`, such as "surface", to count in place of the outcomes


class CompareOptions(CoverageOptions, total=False):
    a: Choice
    b: Choice


class ReproduceOptions(MixOptions, total=False):
    release: PathName  # the draws; the reference release by default
    k: Positive  # replaces each task's budget
    out: PathName  # for figures, and for all that `all` writes


class ReleaseOptions(MixOptions, total=False):
    name: str  # the folder's name by default
    description: str  # whose draws these are; it heads every table


class VerifyOptions(TypedDict, total=False):
    release: PathName
    executor: ExecutorOptions
    analysis_tolerance: NonNegative
    skip: Sequence[str]  # tasks that are not to be rescored


class ArchiveOptions(TypedDict, total=False):
    release: PathName
    out: PathName
    services: Sequence[Annotated[str, Meta(pattern=r"^\w[\w-]*$")]]  # whose images are saved


def parse_options(kind: type[Options], settings: Sequence[str], keywords: Options) -> Options:
    """Joins `key=value` settings with keywords, and checks them all against their types."""
    given: dict[str, Any] = dict(keywords)  # type: ignore[call-overload]
    for setting in settings:
        key, value = split_setting(setting)
        # `executor=ray` names a kind, as it does for `generate`.
        name, dot, inner = ("executor.kind" if key == "executor" else key).partition(".")
        is_list = get_origin(_hints(kind).get(name)) is Sequence
        parsed = None if value == "null" else split_list(value) if is_list else value
        earlier = given.get(name) if isinstance(given.get(name), Mapping) else {}
        given[name] = {**earlier, inner: parsed} if dot else parsed  # type: ignore[dict-item]
    return _checked(given, kind, "")  # type: ignore[no-any-return]


def split_setting(setting: object) -> tuple[str, str]:
    key, equals, value = setting.partition("=") if isinstance(setting, str) else ("", "", "")
    if not equals:
        raise InputError(
            f"{setting!s:.100} is not a setting; settings are written key=value. "
            "In Python, give several files as one list"
        )
    if not value:
        raise InputError(f"the setting {key!r} has no value")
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
            known = ", ".join(prefix + name for name in hints)
            raise InputError(f"there is no setting '{prefix}{unknown[0]}' here; there are {known}")
        given = {name: each for name, each in value.items() if each is not None}
        return {name: _checked(each, hints[name], prefix + name) for name, each in given.items()}
    try:
        if kind == PathName:
            return str(Path(value).expanduser())
        return convert_value(value.tolist() if hasattr(value, "tolist") else value, kind)
    except (ValueError, TypeError) as error:
        choices = (
            f"it is one of {', '.join(kind.__args__)}" if get_origin(kind) is Literal else error
        )
        raise InputError(f"the setting '{key}' cannot be {value!r:.60}: {choices}") from error


def bootstrap_of(options: MixOptions) -> Bootstrap:
    try:
        return Bootstrap(**options.get("bootstrap", {}))
    except ValueError as error:
        raise InputError(f"the setting 'bootstrap' is out of range: {error}") from error
