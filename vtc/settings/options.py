"""Declares each setting of the commands that read draws, once.

The command line's `key=value` and `--key value`, the Python keyword and the line in `--help` all
come from here. `generate` and `prepare` declare their settings in conf/ instead.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Annotated, Any, Literal, SupportsIndex, TypedDict

from msgspec import Meta

from vtc.errors import InputError

Arm = Literal["main", "chain", "control"]
Method = Literal["gaffke", "student", "percentile"]
Positive = Annotated[int, Meta(ge=1, lt=2**31)]
NonNegative = Annotated[float, Meta(ge=0, le=1e100)]
PathName = str | PathLike[str]
Budgets = SupportsIndex | Iterable[SupportsIndex] | None
Choice = str | dict[str, Any]
"""A choice is a configuration's name, or some of its columns and their values."""

# Relative and absolute. Analysis is exact but for the order of additions.
ANALYSIS_TOLERANCE = 1e-12
PLAIN = "plain"  # the method of a configuration that has no label for one
SHARE = r"^(100|[1-9]\d?(\.\d+)?|0\.\d*[1-9]\d*)%$"  # of the instances, for limit=
REQUEST_PREFIX = "vtc-request-"  # starts the id of an exported request
_AS_IN_FILE = "as the file says"
_REFERENCE = "the reference release"


@dataclass(frozen=True)
class Bootstrap:
    """Says how often the instances are resampled for an interval, and from which seed."""

    resamples: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        if not (1 <= self.resamples <= 1_000_000 and 0 <= self.seed < 2**32):
            raise ValueError("resamples must be from 1 to 1,000,000, and seed from 0 to 2**32 - 1")


@dataclass(frozen=True)
class Intervals:
    """Says how a curve's intervals are made. Only the percentile method resamples."""

    method: Method = "gaffke"
    bootstrap: Bootstrap = Bootstrap()


def _about(meaning: str, default: object = None) -> Meta:
    """Describes a setting for `--help`."""
    return Meta(description=meaning, extra={"default": default})


class BootstrapOptions(TypedDict, total=False):
    resamples: Annotated[
        int, _about("Says how often the bootstrap resamples.", Bootstrap.resamples)
    ]
    seed: Annotated[int, _about("Seeds the bootstrap, and the split of a mix.", Bootstrap.seed)]


class ExecutorOptions(TypedDict, total=False):
    kind: Annotated[Literal["local", "ray"], _about("Says where scoring runs.", "local")]
    workers: Annotated[Positive, _about("Says how many jobs run at once.", "one for each core")]
    address: Annotated[str, _about("Gives the address of a Ray cluster.")]


class ReadOptions(TypedDict, total=False):
    """These settings say how any draws are read."""

    columns: Annotated[
        dict[str, str],
        _about("Says where your file has one of vtc's columns, as a name or a path like a.b[].c."),
    ]
    labels: Annotated[
        Sequence[str], _about("Makes these columns part of the configuration, as the model is.")
    ]
    model: Annotated[
        str, _about("Names the model, which joins several files into one.", _AS_IN_FILE)
    ]
    ignore: Annotated[
        Sequence[str], _about("Leaves these columns unread. A * stands for all of your own.")
    ]
    errors: Annotated[
        Literal["refuse", "empty"],
        _about(
            "With empty, it counts errors, null verdicts and missing draws as failures.", "refuse"
        ),
    ]
    draws: Annotated[Positive, _about("Gives the true number of draws of each instance.")]
    uneven: Annotated[
        Literal["refuse", "allow"],
        _about("With allow, the numbers of draws may differ between instances.", "refuse"),
    ]
    exclude: Annotated[
        Sequence[str], _about("Leaves these instances out everywhere. Each is an ID or TASK/ID.")
    ]


class ScoredOptions(ReadOptions, total=False):
    """These settings say how draws that have outcomes are read."""

    models: Annotated[Sequence[str], _about("Reads only these models. A * is any text.", "all")]
    limit: Annotated[
        Positive | Annotated[str, Meta(pattern=SHARE)],
        _about("Reads only the instances of a pilot of this size, such as 20 or 25%.", "all"),
    ]
    outcome: Annotated[
        Literal["answer", "pass"],
        _about("With pass, all passing answers are one outcome, which gives pass@k.", "answer"),
    ]
    threshold: Annotated[
        Annotated[float, Meta(ge=-1e100, le=1e100)],
        _about("Lets a numeric verdict pass if it is this or more."),
    ]
    total_weight: Annotated[
        NonNegative, _about("Gives the most that an instance can cover, which bounds intervals.")
    ]
    na: Annotated[Sequence[str], _about("Lists the spellings of a missing outcome.")]
    scorer: Annotated[str, _about("Chooses the scorer to read, if an Inspect log has several.")]
    score_key: Annotated[str, _about("Chooses the key to read, if an Inspect score has several.")]


class ReplyOptions(ReadOptions, total=False):
    """These settings replace what a file of replies says, or fill in what it lacks."""

    task: Annotated[str, _about("Names the task, or a .py file that defines it.", _AS_IN_FILE)]
    thinking: Annotated[bool, _about("Says whether the model was thinking.", _AS_IN_FILE)]
    temperature: Annotated[NonNegative, _about("Gives the sampling temperature.", _AS_IN_FILE)]
    edition: Annotated[str, _about("Gives the edition of the draws that name none.", "paper")]
    answers: Annotated[
        Positive, _about("Says how many answers a reply was asked for, within <answer> tags.", 1)
    ]
    ids: Annotated[PathName, _about("Names a CSV file that maps other ids to vtc's instances.")]


class SubgroupOptions(ScoredOptions, total=False):
    by: Annotated[
        str, _about("Gives a result for each group of instances in this column, and then for all.")
    ]


class LoadOptions(SubgroupOptions, ReplyOptions, total=False):
    """These are all the settings that `load` understands."""


class ScoreOptions(ReplyOptions, total=False):
    out: Annotated[PathName, _about("Names the file of scored draws to write.")]
    requests: Annotated[
        PathName, _about("Names the file from `generate --export` that these are the results of.")
    ]
    export: Annotated[
        PathName, _about("With requests=, it writes the unanswered requests to this new file.")
    ]
    executor: ExecutorOptions


class ResamplingOptions(ScoredOptions, total=False):
    bootstrap: BootstrapOptions


class IntervalOptions(ResamplingOptions, total=False):
    interval: Annotated[
        Method, _about("Chooses the method for a curve's intervals.", Intervals.method)
    ]


class BudgetOptions(TypedDict, total=False):
    k: Annotated[Budgets, _about("Gives the numbers of attempts, such as 1,5,20 or 1..20.")]
    plot: Annotated[PathName | None, _about("Draws the result in this .png, .svg or .pdf file.")]


class PriceOptions(TypedDict, total=False):
    input: Annotated[NonNegative, _about("Gives the price of a million input tokens.")]
    output: Annotated[NonNegative, _about("Gives the price of a million output tokens.")]


class TokenOptions(TypedDict, total=False):
    tokens: Annotated[
        Budgets, _about("Gives budgets of output tokens for an instance, in place of k.")
    ]
    cost: Annotated[
        Sequence[Annotated[float, Meta(gt=0, le=1e100)]],
        _about("Gives budgets of money for an instance, at the prices in price.*, in place of k."),
    ]
    price: PriceOptions


class QuestionOptions(SubgroupOptions, BudgetOptions, total=False):
    unit: Annotated[str, _about("Says what to count, such as surface.", "outcomes")]


class AxisOptions(TypedDict, total=False):
    x: Annotated[
        str, _about("Puts this numeric label on the plot's x axis, with a line for each k.")
    ]


class MixOptions(ResamplingOptions, BudgetOptions, total=False):
    """`mix` has no settings of its own."""


class RankOptions(QuestionOptions, TokenOptions, AxisOptions, total=False):
    against: Annotated[
        Choice,
        _about(
            "Measures gaps from this model, or from the one with against.LABEL=VALUE.", "the leader"
        ),
    ]


class CoverageOptions(QuestionOptions, TokenOptions, IntervalOptions, AxisOptions, total=False):
    extrapolate: Annotated[bool, _about("Estimates coverage up to twice the draws that were made.")]


class CompareOptions(QuestionOptions, TokenOptions, ResamplingOptions, total=False):
    a: Annotated[
        Choice, _about("Chooses side A by name, or with a.model=, a.temperature= or a.LABEL=.")
    ]
    b: Annotated[Choice, _about("Chooses side B in the same way.")]
    show: Annotated[
        Literal["differences", "outcomes"],
        _about("With outcomes, it lists those that only one side found.", "differences"),
    ]


class MethodOptions(TypedDict, total=False):
    methods: Annotated[
        Sequence[str], _about("Lists the methods that the paper's tables rank. A * is all.", PLAIN)
    ]


class StudyOptions(IntervalOptions, MethodOptions, total=False):
    k: Annotated[Positive, _about("Gives the number of attempts.", "each task's budget")]
    replies: Annotated[
        Sequence[str], _about("Shows the replies of these instances in full.", "as many as fit")
    ]


class ReportOptions(StudyOptions, TokenOptions, total=False):
    out: Annotated[PathName, _about("Names the .html file to write.", "report.html")]


class ReproduceOptions(StudyOptions, total=False):
    release: Annotated[
        PathName, _about("Names a release, a folder or a file of draws.", _REFERENCE)
    ]
    out: Annotated[
        PathName, _about("Names the folder that tables and figures go to.", "output/exhibits")
    ]
    paper: Annotated[bool, _about("Shows table10 among the paper's printed rows.")]


class ReleaseOptions(ResamplingOptions, MethodOptions, total=False):
    out: Annotated[PathName, _about("Names the new folder to write.")]
    name: Annotated[str, _about("Names the release.", "the folder's name")]
    description: Annotated[str, _about("Says whose draws these are. It heads every table.")]


class FetchOptions(TypedDict, total=False):
    out: Annotated[PathName, _about("Names the new folder to write.")]
    source: Annotated[
        PathName, _about("Names a folder that has the files, plain or gzipped.", "a download")
    ]


class VerifyOptions(TypedDict, total=False):
    release: Annotated[PathName, _about("Names the release to check.", _REFERENCE)]
    rescore: Annotated[bool, _about("Also scores the raw draws again.")]
    paper: Annotated[bool, _about("Also audits the paper, and a rerun of its study.")]
    skip: Annotated[Sequence[str], _about("Lists the tasks that --rescore may leave out.")]
    task: Annotated[Sequence[str], _about("Lists the .py files of tasks that --rescore may run.")]
    analysis_tolerance: Annotated[
        NonNegative, _about("Says how far a recomputed result may differ.", ANALYSIS_TOLERANCE)
    ]
    executor: ExecutorOptions


class ArchiveOptions(TypedDict, total=False):
    release: Annotated[PathName, _about("Names the release to include.", _REFERENCE)]
    out: Annotated[PathName, _about("Names the new folder to write.", "output/archive")]
    services: Annotated[
        Sequence[Annotated[str, Meta(pattern=r"^\w[\w-]*$")]],
        _about("Lists the compose services whose images are saved.", "all"),
    ]


class DoctorOptions(TypedDict, total=False):
    """`doctor` takes no settings."""


def intervals_of(options: Mapping[str, Any]) -> Intervals:
    """Returns the way of making intervals that the options `interval` and `bootstrap` ask for."""
    try:
        bootstrap = Bootstrap(**options.get("bootstrap", {}))
    except ValueError as error:
        raise InputError(f"The setting 'bootstrap' is out of range: {error}.") from error
    return Intervals(options.get("interval", Intervals.method), bootstrap)
