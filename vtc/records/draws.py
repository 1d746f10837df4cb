"""One attempt of a model, before and after scoring. docs/formats.md describes each field."""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from vtc.records.editions import DEFAULT_EDITION
from vtc.settings.schema import Arm

DRAW_FORMAT = 1
BASELINE_PREFIX = "baseline/"
MAX_REPLY_CHARACTERS = 8_000_000
OWN_LABELS = {"outcomes": "numbered within a configuration"}  # in a toolchain
COUNTED_AS_EMPTY = "counted_as_empty"  # the trace and the status of an imported error
LEAST_WITH_THE_SAME_SEEDS = 3  # instances, for equal draw numbers with gaps to pass as seeds
REPLY_FIELDS = ("output", "trace", "answer")
_CUT_OFF = ("max_tokens", "model_length", "length")  # Inspect's two words, and OpenAI's


def check_outcomes(value: object) -> list[str] | dict[str, float]:
    if isinstance(value, list):
        # Whole numbers are common labels of a partition. Any other type is a mistake.
        keys = [str(key) if type(key) is int else key for key in value]
    elif isinstance(value, dict):
        keys = list(value)
        if not all(type(w) in (int, float) and 0 <= w < 1e100 for w in value.values()):
            raise ValueError("each weight must be a number of 0 or more")
    else:
        raise ValueError("must be a list of outcomes ([] for none) or a map to weights")
    if not all(isinstance(key, str) and key.strip() for key in keys):
        raise ValueError("each outcome must be text that is not empty")
    return value if isinstance(value, dict) else keys


def _whole_number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


Outcomes = Annotated[list[str] | dict[str, float], BeforeValidator(check_outcomes)]
Label = Annotated[str, Field(min_length=1), BeforeValidator(_whole_number_as_text)]
Count = Annotated[int, Field(ge=0, lt=2**63)]


class Variant(NamedTuple):
    """A configuration, whatever the task: a row of Table 10."""

    model: str
    thinking: bool
    temperature: float | None

    @property
    def is_baseline(self) -> bool:
        return self.model.startswith(BASELINE_PREFIX)

    def order(self) -> tuple[object, ...]:
        """The paper's row order, with baselines last."""
        temperature = -1.0 if self.temperature is None else self.temperature
        return self.is_baseline, self.model, self.thinking, temperature

    def __str__(self) -> str:
        temperature = "" if self.temperature is None else f" T={self.temperature}"
        return self.model + temperature + " thinking" * self.thinking


class Configuration(NamedTuple):
    """Whose draws are pooled into one curve."""

    task: str
    edition: str | None
    arm: str
    model: str
    thinking: bool
    temperature: float | None

    @property
    def variant(self) -> Variant:
        return Variant(self.model, self.thinking, self.temperature)

    @property
    def is_baseline(self) -> bool:
        return self.variant.is_baseline

    def order(self) -> tuple[object, ...]:
        return (self.task, self.edition or "", self.arm != "main", self.arm, *self.variant.order())

    def __str__(self) -> str:
        details = [
            self.task,
            self.edition and f"edition {self.edition}",
            self.arm != "main" and f"{self.arm} arm",
            self.thinking and "thinking",
            self.temperature is not None and f"T={self.temperature}",
        ]
        return f"{self.model!r} ({', '.join(detail for detail in details if detail)})"


class DrawKey(NamedTuple):
    configuration: Configuration
    instance: str
    chain: int | None
    draw: int

    def order(self) -> tuple[object, ...]:
        return (*self.configuration.order(), self.instance, self.chain or 0, self.draw)

    def __str__(self) -> str:
        chain = "" if self.chain is None else f" of chain {self.chain}"
        return f"draw {self.draw}{chain} of instance {self.instance!r} by {self.configuration}"


class Submission(NamedTuple):
    """All that a scorer sees of a draw."""

    output: str
    trace: Any = None
    answer: str | None = None
    cut_off: bool = False  # by the token cap or the context; an attempt need not set it

    @classmethod
    def of(cls, draw: Mapping[str, Any]) -> "Submission":
        cut_off = draw.get("stop_reason") in _CUT_OFF
        return cls(draw["output"], draw.get("trace"), draw.get("answer"), cut_off)


class Verdict(NamedTuple):
    """What a scorer says of a submission. `status` is "ok" or the reason for no credit."""

    status: str
    quality: float
    outcomes: list[str] | dict[str, float]
    units: dict[str, list[str]]
    environment: str | None = None  # the image that it ran in, where each instance has its own
    set_measures: dict[str, float] | None = None  # added to draw 0, from `Task.measure_set`


class Record(BaseModel):
    # Users' own fields are kept, so that scoring loses nothing.
    model_config = ConfigDict(extra="allow", allow_inf_nan=False, protected_namespaces=())

    version: int = DRAW_FORMAT
    task: Label
    edition: Label | None = None
    arm: Arm = "main"
    model: Label
    thinking: bool = False
    temperature: Annotated[float, Field(ge=0)] | None = None
    instance: Label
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

    @model_validator(mode="after")
    def _chain_goes_with_its_arm(self) -> Self:
        if (self.arm == "chain") != (self.chain is not None):
            raise ValueError("a draw has a 'chain' number if, and only if, its 'arm' is 'chain'")
        return self

    @property
    def configuration(self) -> Configuration:
        return Configuration(
            self.task, self.edition, self.arm, self.model, self.thinking, self.temperature
        )

    @property
    def task_edition(self) -> tuple[str, str]:
        """The task and edition to score it against."""
        return self.task, self.edition or DEFAULT_EDITION

    @property
    def key(self) -> DrawKey:
        return DrawKey(self.configuration, self.instance, self.chain, self.draw)

    def as_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in self.__dict__.items() if value is not None}
        return fields | (self.model_extra or {})


class Draw(Record):
    output: str

    @model_validator(mode="after")
    def _is_of_a_size_that_models_write(self) -> Self:
        if max(len(self.output), len(self.answer or "")) > MAX_REPLY_CHARACTERS:
            raise ValueError(f"the reply is longer than {MAX_REPLY_CHARACTERS:,} characters")
        return self

    @property
    def submission(self) -> Submission:
        return Submission.of(self.__dict__)


class ScoredDraw(Record):
    status: str | None = None
    quality: float | None = None
    outcomes: Outcomes
    units: dict[str, Outcomes] = Field(default_factory=dict)
    toolchain: dict[str, str] | None = None
    environment: str | None = None
    set_measures: dict[str, float] | None = None


VERDICT_FIELDS = frozenset(ScoredDraw.model_fields) - frozenset(Record.model_fields)
