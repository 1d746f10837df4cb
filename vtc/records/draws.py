"""Defines a draw, before and after scoring. docs/formats.md describes each field."""

from typing import Annotated, Any, NamedTuple, Self, TypeVar

import msgspec
from msgspec import Meta

from vtc.errors import InputError
from vtc.records.labels import METHOD, Labels, LabelValue, describe_labels, natural_key
from vtc.settings.options import PLAIN, Arm, NonNegative
from vtc.utils.jsonl import check_version, to_line

DRAW_FORMAT = 1
# A draw with labels has this version, so that an earlier vtc refuses it and does not pool it.
LABELLED_DRAW_FORMAT = 2
DEFAULT_EDITION = "paper"
OWN_EDITION = "own"  # that of a task in one file
BASELINE_PREFIX = "baseline/"
MAX_REPLY_CHARACTERS = 8_000_000
OUTCOMES = "outcomes"  # the unit that VTC counts, as opposed to those in a draw's `units`
PASS = "pass"  # the one outcome of all passing draws, with outcome=pass
OWN_LABELS = {"outcomes": "numbered within a configuration"}  # in a toolchain
CONCEALED = "numbering "  # starts that entry if a restricted edition's outcomes became numbers
COUNTED_AS_EMPTY = "counted_as_empty"  # the trace and the status of an imported error
SCORER_FAILURE_PREFIX = "scorer_"  # starts the status of an answer on which the scorer fails
ANSWERS = "answers_per_reply"  # in the settings of a draw, if it was asked for several
THOUGHT_APART = "thought_apart"  # marks an imported reply whose thinking was given apart from it
NOT_SCORED = "not_scored"  # says why, in place of the outcomes of a draw that has no verdict
# The keys of "account", which says in a draw how an attempt with tools went.
ACCOUNT_COUNTS = ("turns", "cut_off_turns", "turns_without_a_call", "calls", "malformed_calls")
REPLY_FIELDS = ("output", "trace", "answer")
CUT_OFF_REASONS = ("max_tokens", "model_length", "length")  # Inspect's two words, and OpenAI's

Value = TypeVar("Value")
Name = Annotated[str, Meta(min_length=1)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Number = Annotated[float, Meta(ge=-1e300, le=1e300)]  # the bounds keep out NaN and infinity
Outcomes = list[str] | dict[str, NonNegative]


class Variant(NamedTuple):
    """Names a model and its labels whatever the task, as a row of Table 10 does."""

    model: str
    thinking: bool
    temperature: float | None
    labels: Labels = ()

    @property
    def is_baseline(self) -> bool:
        return self.model.startswith(BASELINE_PREFIX)

    def as_row(self) -> dict[str, Any]:
        """Returns its columns in a result, where each label has one of its own."""
        return dict(zip(self._fields, self[:-1], strict=False)) | dict(self.labels)

    def order(self) -> tuple[object, ...]:
        """Returns the key that rows are shown by: the paper's order, with baselines last."""
        is_baseline, model, thinking, temperature, labels = self.stored_order()
        return is_baseline, natural_key(model), thinking, temperature, labels

    def stored_order(self) -> tuple[Any, ...]:
        """Returns the key that sorts stored files and breaks ties. Releases depend on it."""
        temperature = -1.0 if self.temperature is None else self.temperature
        labels = [(name, natural_key(value)) for name, value in self.labels]
        return self.is_baseline, self.model, self.thinking, temperature, labels

    def __str__(self) -> str:
        temperature = None if self.temperature is None else f"T={self.temperature}"
        details = [
            temperature,
            "thinking" if self.thinking else None,
            *describe_labels(self.labels),
        ]
        return " ".join([self.model, *filter(None, details)])


class Configuration(NamedTuple):
    """Says whose draws are pooled into one curve."""

    task: str
    edition: str | None
    arm: str
    model: str
    thinking: bool
    temperature: float | None
    labels: Labels = ()

    @property
    def variant(self) -> Variant:
        return Variant(*self[3:])

    @property
    def is_baseline(self) -> bool:
        return self.variant.is_baseline

    @property
    def method(self) -> LabelValue:
        return dict(self.labels).get(METHOD, PLAIN)

    def as_row(self) -> dict[str, Any]:
        """Returns its columns in a result, where each label has one of its own."""
        return {"task": self.task, "edition": self.edition, "arm": self.arm} | self.variant.as_row()

    def as_fields(self) -> dict[str, Any]:
        """Returns the fields that one of its draws is stored with."""
        fields = dict(
            zip(CONFIGURATION_FIELDS, (*self[:-1], dict(self.labels) or None), strict=True)
        )
        return fields | {"version": LABELLED_DRAW_FORMAT if self.labels else DRAW_FORMAT}

    def order(self) -> tuple[object, ...]:
        """Returns the key that rows are shown by."""
        task, edition = natural_key(self.task), natural_key(self.edition or "")
        return (task, edition, self.arm != "main", self.arm, *self.variant.order())

    def stored_order(self) -> tuple[object, ...]:
        """Returns the key that sorts stored files and breaks ties. Releases depend on it."""
        group = (self.task, self.edition or "", self.arm != "main", self.arm)
        return (*group, *self.variant.stored_order())

    def __str__(self) -> str:
        details = [
            self.task,
            self.edition and f"edition {self.edition}",
            self.arm != "main" and f"{self.arm} arm",
            self.thinking and "thinking",
            self.temperature is not None and f"T={self.temperature}",
            *describe_labels(self.labels),
        ]
        return f"{self.model!r} ({', '.join(detail for detail in details if detail)})"


class DrawKey(NamedTuple):
    """Tells one draw from all others."""

    configuration: Configuration
    instance: str
    chain: int | None
    draw: int

    def stored_order(self) -> tuple[object, ...]:
        return (*self.configuration.stored_order(), self.instance, self.chain or 0, self.draw)

    def __str__(self) -> str:
        chain = "" if self.chain is None else f" of chain {self.chain}"
        return f"draw {self.draw}{chain} of instance {self.instance!r} by {self.configuration}"


class Submission(NamedTuple):
    """Holds all that a scorer sees of a draw."""

    output: str
    trace: Any = None
    answer: str | None = None
    cut_off: bool = False  # by the token cap or the context; an attempt need not set it
    answers: int = 1  # that the reply was asked for. A task's scorer only ever sees one


def answers_asked(settings: dict[str, Any] | None) -> int:
    """Returns how many answers each reply was asked for, from the settings of its draw."""
    answers = settings.get(ANSWERS) if settings else None
    return answers if type(answers) is int and answers > 1 else 1


class Verdict(NamedTuple):
    """Holds what a scorer says of a submission. `status` is "ok" or the reason for no credit."""

    status: str
    quality: float
    outcomes: list[str] | dict[str, float]
    units: dict[str, list[str]]
    environment: str | None = None  # the image that it ran in, where each instance has its own
    set_measures: dict[str, float] | None = None  # added to draw 0, from `Task.measure_set`
    failed_self_test: str | None = None  # how its validation fails to tell right from wrong
    grouped_as: dict[str, str] | None = None  # each outcome's group, if the task has `same`

    @property
    def is_scorer_failure(self) -> bool:
        return self.status.startswith(SCORER_FAILURE_PREFIX)


def _always_written(default: Value) -> Value:
    """Gives a field a default that is written out, since msgspec omits only plain defaults."""
    return msgspec.field(default_factory=lambda: default)


class Draw(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """Records one attempt. This is the only definition of its fields and their types."""

    version: int = _always_written(DRAW_FORMAT)
    task: Name
    edition: Name | None = None
    arm: Arm = _always_written("main")
    model: Name
    thinking: bool = _always_written(False)
    temperature: NonNegative | None = None
    configuration_labels: dict[str, LabelValue] | None = None
    instance: Name
    chain: Count | None = None
    draw: Count
    output: str | None = None
    trace: Any = None
    answer: str | None = None
    instance_fingerprint: str | None = None
    settings_fingerprint: str | None = None
    settings: dict[str, Any] | None = None
    generator: dict[str, str] | None = None
    stop_reason: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    pilot_of: Count | None = None
    excluded_instances: list[str] | None = None
    extra: dict[str, Any] = {}  # the user's own fields, kept so that scoring loses nothing

    @classmethod
    def from_json(cls, fields: dict[str, Any], place: str) -> Self:
        """Checks a JSON object, and names `place` if it is not a valid record."""
        if fields.get("version", DRAW_FORMAT) != DRAW_FORMAT:
            check_version(fields, LABELLED_DRAW_FORMAT, place)
        if not _FIELD_NAMES.issuperset(fields):
            fields = fields | {"extra": {n: v for n, v in fields.items() if n not in _FIELD_NAMES}}
        try:
            draw = msgspec.convert(fields, cls, strict=False)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InputError(f"{place}: This is not a valid draw: {error}") from error
        if (
            len(draw.output or "") > MAX_REPLY_CHARACTERS
            or len(draw.answer or "") > MAX_REPLY_CHARACTERS
        ):
            raise InputError(
                f"{place}: The reply is longer than {MAX_REPLY_CHARACTERS:,} characters, which is "
                "the limit."
            )
        return draw

    @property
    def configuration(self) -> Configuration:
        labels = tuple(self.configuration_labels.items()) if self.configuration_labels else ()
        return Configuration(
            self.task, self.edition, self.arm, self.model, self.thinking, self.temperature, labels
        )

    @property
    def task_edition(self) -> tuple[str, str]:
        """Returns the task and the edition to score it against."""
        return self.task, self.edition or DEFAULT_EDITION

    @property
    def key(self) -> DrawKey:
        return DrawKey(self.configuration, self.instance, self.chain, self.draw)

    @property
    def submission(self) -> Submission:
        is_cut_off, answers = self.stop_reason in CUT_OFF_REASONS, answers_asked(self.settings)
        return Submission(self.output or "", self.trace, self.answer, is_cut_off, answers)

    def as_json(self) -> dict[str, Any]:
        fields = msgspec.structs.asdict(self)
        extra: dict[str, Any] = fields.pop("extra")
        return {name: value for name, value in fields.items() if value is not None} | extra

    def as_line(self) -> bytes:
        """Returns the record as a line of a file."""
        # msgspec is several times as fast as json, but would write a NaN as null.
        try:
            if self.trace is None and not self.extra:
                return _encode(self) + b"\n"
            typed = _encode(msgspec.structs.replace(self, trace=None, extra={}))
        except UnicodeEncodeError:  # half of a surrogate pair
            return to_line(self.as_json())
        free = self.extra if self.trace is None else {"trace": self.trace} | self.extra
        return b"%s,%s" % (typed[:-1], to_line(free)[1:])


class ScoredDraw(Draw, kw_only=True):
    """Records a draw together with the fields that scoring adds."""

    status: str | None = None
    quality: Number | None = None
    outcomes: Outcomes
    units: dict[str, Outcomes] = msgspec.field(default_factory=lambda: {})  # always written
    toolchain: dict[str, str] | None = None
    environment: str | None = None
    set_measures: dict[str, Number] | None = None
    failed_self_test: str | None = None
    grouped_as: dict[str, str] | None = None

    @property
    def is_from_a_scorer(self) -> bool:
        """Tells whether one of vtc's scorers gave the verdict, as opposed to another tool."""
        return self.toolchain is not None and "scorer" in self.toolchain


CONFIGURATION_FIELDS = (*Configuration._fields[:-1], "configuration_labels")  # those of a draw
FIELD_TYPES = {f.name: f.type for f in msgspec.structs.fields(ScoredDraw) if f.name != "extra"}
_FIELD_NAMES = frozenset(FIELD_TYPES)
_encode = msgspec.json.Encoder().encode
VERDICT_FIELDS = frozenset(ScoredDraw.__struct_fields__) - frozenset(Draw.__struct_fields__)
