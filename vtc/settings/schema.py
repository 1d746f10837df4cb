"""Declares the types of the settings of `prepare` and `generate`. Their defaults are in conf/."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)

from vtc.executor import Executor
from vtc.settings.options import SHARE, Arm, Bootstrap, Method

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
EFFORTS = get_args(Effort)
Item = TypeVar("Item")
OneOrMore = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
]
UserPath = Annotated[Path, BeforeValidator(lambda text: Path(text).expanduser())]


class Settings(BaseModel):
    """Holds a group of settings, which cannot be changed and takes no unknown key."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TokenCaps(Settings):
    plain: PositiveInt
    thinking: PositiveInt


class ChainSettings(Settings):
    budget: PositiveInt
    submissions: PositiveInt
    characters: Annotated[int, Field(ge=100)]


class Definition(Settings):
    attempt: str
    validation: str
    outcome: str
    utility: str
    limit: str


class Explanations(Settings):
    """Holds what the report says about a task. conf/task/default.yaml describes each field."""

    steps: str | None
    outcomes: str | None
    nouns: str | None
    reply: str | None
    baselines: dict[str, str]


class TaskFile(Settings):
    """Holds a task's one Python file, as it was when the command started."""

    path: Path
    text: str
    data: dict[str, bytes]  # the files in its FILES, by their paths from its folder
    read_at: int  # so that each command runs it anew, since the data that it reads may have changed


class TaskSettings(Settings):
    name: str
    file: TaskFile | None = None  # only ever one that the user has named
    title: str | None
    position: int
    definition: Definition | None
    budget: PositiveInt | None
    draws: PositiveInt
    paper_instances: PositiveInt | None
    chain: ChainSettings
    max_tokens: TokenCaps
    total_weight: PositiveFloat | None
    granularities: dict[str, str]
    cell_tolerance: NonNegativeFloat | None
    earlier_scorers: dict[str, str]
    answer_seconds: PositiveFloat
    explanations: Explanations
    statuses: dict[str, str]
    options: dict[str, Any]


class ModelSettings(Settings):
    name: str
    inspect: str
    args: dict[str, Any]
    extra_body: dict[str, Any]
    top_k: int | None
    server: Literal["vllm", "llamacpp", "other"] | None
    address: str | None
    thinking_switch: str | None
    serve: dict[str, Any]

    @property
    def provider(self) -> str:
        """Returns the first part of Inspect's name for the model, such as "openai"."""
        return self.inspect.partition("/")[0]

    @property
    def is_local(self) -> bool:
        """Tells whether Inspect passes on every setting, or runs the model itself."""
        local = ("openai-api", "vllm", "vllm-completions", "sglang", "hf", "mockllm")
        return self.provider in local


class MethodSettings(Settings):
    """Says how a model is asked. conf/method/plain.yaml explains each field."""

    name: str
    system: str | None
    answers: Annotated[int, Field(ge=1, le=1000)]
    extra_body: dict[str, Any]
    templates: dict[str, dict[str, str]]
    template: str


class Prices(Settings):
    input: NonNegativeFloat | None
    output: NonNegativeFloat | None

    def cost_of(self, input_tokens: float, output_tokens: float) -> float:
        """Returns what some tokens cost, if both prices are known."""
        return (input_tokens * (self.input or 0) + output_tokens * (self.output or 0)) / 1e6


class _EditionSettings(Settings):
    task: TaskSettings
    executor: Executor
    edition: str | None
    source: UserPath | None
    instances: OneOrMore[str] | None
    base_url: str | None


class PrepareSettings(_EditionSettings):
    coder: str | None


class Sweep(Settings):
    tasks: list[str]
    models: list[str]
    per_task: dict[str, dict[str, Any]]


class GenerateSettings(_EditionSettings):
    """Holds the settings of one task, one model, one method and one value of each sweep."""

    sweep: Sweep
    model: ModelSettings
    interval: Method
    bootstrap: Bootstrap
    prompts: UserPath | None
    limit: PositiveInt | Annotated[str, Field(pattern=SHARE)] | None
    temperature: OneOrMore[NonNegativeFloat | None]
    thinking: OneOrMore[bool]
    reasoning_effort: Effort | None
    arm: OneOrMore[Arm]
    draws: PositiveInt | None
    chains: PositiveInt
    max_tokens: PositiveInt | None
    max_messages: Annotated[int, Field(ge=6)] | None
    top_p: Annotated[float, Field(gt=0, le=1)] | None
    top_k: int | None
    min_p: Annotated[float, Field(ge=0, le=1)] | None
    repetition_penalty: PositiveFloat | None
    presence_penalty: float | None
    frequency_penalty: float | None
    seed: int | None
    connections: PositiveInt
    request_seconds: PositiveInt
    request_retries: NonNegativeInt
    rounds: PositiveInt
    dry_run: bool
    check: bool | None
    long_run: NonNegativeInt
    out: UserPath
    export: UserPath | None
    score: bool
    price: Prices
    max_cost: PositiveFloat | None
    method: OneOrMore[str]
    chosen_method: MethodSettings | None = None
    """This is the method that these settings are for, or None if that is plain."""
    swept: tuple[str, ...] = ()
    """These sampling settings were given as lists, and so they are labels."""
    asked: frozenset[str] = frozenset()
    """This says which of `temperature`, `top_p` and `thinking` the user chose."""

    @property
    def token_cap(self) -> int:
        """Returns the most tokens that a reply may have in the first thinking mode."""
        caps = self.task.max_tokens
        return self.max_tokens or (caps.thinking if self.thinking[0] else caps.plain)
