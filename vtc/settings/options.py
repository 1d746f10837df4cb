"""The options of the commands that read draws, as Python keywords and as `key=value` text.

Every option may be left out. `generate` and `prepare` take their settings from conf/ instead.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import (
    Annotated,
    Literal,
    TypedDict,
)

from msgspec import Meta

from vtc.errors import InputError

Arm = Literal["main", "chain", "control"]
Method = Literal["student", "percentile"]
Positive = Annotated[int, Meta(ge=1, lt=2**31)]
NonNegative = Annotated[float, Meta(ge=0, le=1e100)]
PathName = str | PathLike[str]

# Relative and absolute. Analysis is exact but for the order of additions.
ANALYSIS_TOLERANCE = 1e-12
_AS_IN_FILE = "as the file says"
_REFERENCE = "the reference release"


@dataclass(frozen=True)
class Bootstrap:
    """How often the instances are resampled for an interval, and from which seed."""

    resamples: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        if not (1 <= self.resamples <= 1_000_000 and 0 <= self.seed < 2**32):
            raise ValueError("resamples must be from 1 to 1,000,000, and seed from 0 to 2**32 - 1")


@dataclass(frozen=True)
class Intervals:
    """How a curve's intervals are made. Only the percentile method resamples."""

    method: Method = "student"
    bootstrap: Bootstrap = Bootstrap()


def _about(meaning: str, default: object = None) -> Meta:
    """Describes a setting for `--help`."""
    return Meta(description=meaning, extra={"default": default})


class BootstrapOptions(TypedDict, total=False):
    resamples: Annotated[int, _about("Resamples for a percentile interval.", Bootstrap.resamples)]
    seed: Annotated[int, _about("Their seed, which also splits a mix's instances.", Bootstrap.seed)]


class ExecutorOptions(TypedDict, total=False):
    kind: Annotated[Literal["local", "ray"], _about("Where scoring runs.", "local")]
    workers: Annotated[Positive, _about("The jobs that run at once.", "one for each core")]
    address: Annotated[str, _about("The address of a Ray cluster.")]


class Choice(TypedDict, total=False):
    """Picks one configuration of one side of a comparison."""

    model: Annotated[str, _about("Chooses this side's model.")]
    thinking: Annotated[bool, _about("Chooses its thinking mode.")]
    temperature: Annotated[NonNegative, _about("Chooses its temperature.")]
    arm: Annotated[Arm, _about("Chooses its arm.")]


class ReadOptions(TypedDict, total=False):
    """How any draws are read."""

    columns: Annotated[dict[str, str], _about("Your file's name for one of vtc's columns.")]
    ignore: Annotated[Sequence[str], _about("Columns that mean nothing to vtc.")]
    errors: Annotated[
        Literal["refuse", "empty"],
        _about("With empty, errors and missing draws count as failed attempts.", "refuse"),
    ]
    draws: Annotated[Positive, _about("The true number of draws of each instance.")]
    uneven: Annotated[
        Literal["refuse", "allow"],
        _about("With allow, the numbers of draws may differ between instances.", "refuse"),
    ]
    exclude: Annotated[
        Sequence[str], _about("Instances to leave out of all configurations, as ID or TASK/ID.")
    ]


class ScoredOptions(ReadOptions, total=False):
    """How draws that have outcomes are read."""

    models: Annotated[Sequence[str], _about("The models to read, where * is any text.", "all")]
    outcome: Annotated[
        Literal["answer", "pass"],
        _about("With pass, all passing answers are one outcome, which gives pass@k.", "answer"),
    ]
    na: Annotated[Sequence[str], _about("The spellings of a missing outcome.")]
    scorer: Annotated[str, _about("The scorer to read, if an Inspect log has several.")]
    score_key: Annotated[str, _about("The key to read, if an Inspect score is a dictionary.")]


class LabelOptions(ReadOptions, total=False):
    """How replies are read. The labels replace what a file says, or fill in what it lacks."""

    task: Annotated[str, _about("The task's name, or a .py file that defines it.", _AS_IN_FILE)]
    model: Annotated[str, _about("The model's name.", _AS_IN_FILE)]
    thinking: Annotated[bool, _about("Whether the model was thinking.", _AS_IN_FILE)]
    temperature: Annotated[NonNegative, _about("The sampling temperature.", _AS_IN_FILE)]
    edition: Annotated[str, _about("The edition of the draws that name none.", "paper")]
    ids: Annotated[PathName, _about("A CSV file that maps another tool's id to our instance.")]


class LoadOptions(ScoredOptions, LabelOptions, total=False):
    """All that `load` understands."""


class ScoreOptions(LabelOptions, total=False):
    executor: ExecutorOptions


class MixOptions(ScoredOptions, total=False):
    bootstrap: BootstrapOptions


class IntervalOptions(MixOptions, total=False):
    interval: Annotated[
        Method, _about("For curves: Student's t, or the paper's percentile bootstrap.", "student")
    ]


class UnitOptions(TypedDict, total=False):
    unit: Annotated[str, _about("What to count, such as surface.", "outcomes")]


class RankOptions(ScoredOptions, UnitOptions, total=False):
    pass


class CoverageOptions(IntervalOptions, UnitOptions, total=False):
    extrapolate: Annotated[bool, _about("Estimates up to twice the draws that were made.", "false")]
    total_weight: Annotated[
        NonNegative, _about("The most that an instance can cover, as a cap on estimates.")
    ]


class CompareOptions(MixOptions, UnitOptions, total=False):
    a: Choice
    b: Choice
    show: Annotated[
        Literal["differences", "outcomes"],
        _about("With outcomes, it lists those that only one side found.", "differences"),
    ]


class ReportOptions(IntervalOptions, total=False):
    k: Annotated[Positive, _about("The number of attempts.", "each task's budget")]
    replies: Annotated[
        Sequence[str], _about("The instances whose replies are shown in full.", "as many as fit")
    ]


class ReproduceOptions(ReportOptions, total=False):
    release: Annotated[PathName, _about("A release, a folder or a file of draws.", _REFERENCE)]
    out: Annotated[PathName, _about("The folder for files.", "output/exhibits")]


class ReleaseOptions(MixOptions, total=False):
    name: Annotated[str, _about("The release's name.", "the folder's name")]
    description: Annotated[str, _about("Whose draws these are. It heads every table.")]


class FetchOptions(TypedDict, total=False):
    source: Annotated[PathName, _about("A folder with the files, plain or gzipped.", "a download")]


class VerifyOptions(TypedDict, total=False):
    release: Annotated[PathName, _about("The release to check.", _REFERENCE)]
    skip: Annotated[Sequence[str], _about("Tasks that --rescore may leave out.")]
    task: Annotated[Sequence[str], _about("The .py files of tasks that --rescore may run.")]
    analysis_tolerance: Annotated[
        NonNegative, _about("How far a recomputed result may differ.", ANALYSIS_TOLERANCE)
    ]
    executor: ExecutorOptions


class ArchiveOptions(TypedDict, total=False):
    release: Annotated[PathName, _about("The release to include.", _REFERENCE)]
    out: Annotated[PathName, _about("The new folder to write.", "output/archive")]
    services: Annotated[
        Sequence[Annotated[str, Meta(pattern=r"^\w[\w-]*$")]],
        _about("The compose services whose images are saved.", "all"),
    ]


def bootstrap_of(options: MixOptions) -> Bootstrap:
    try:
        return Bootstrap(**options.get("bootstrap", {}))
    except ValueError as error:
        raise InputError(f"The setting 'bootstrap' is out of range: {error}.") from error


def intervals_of(options: IntervalOptions) -> Intervals:
    return Intervals(options.get("interval", "student"), bootstrap_of(options))
