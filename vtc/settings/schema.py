"""The types of the settings. Their defaults and meanings stand in conf/."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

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

Arm = Literal["main", "chain", "control"]
Item = TypeVar("Item")
OneOrMore = Annotated[
    list[Item],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
]
UserPath = Annotated[Path, BeforeValidator(lambda text: Path(text).expanduser())]


class Settings(BaseModel):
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


class TaskSettings(Settings):
    name: str
    title: str | None
    position: int
    definition: Definition | None
    budget: PositiveInt | None
    draws: PositiveInt
    paper_instances: PositiveInt | None
    chain: ChainSettings
    max_tokens: TokenCaps
    granularities: dict[str, str]
    cell_tolerance: NonNegativeFloat | None
    answer_seconds: PositiveFloat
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


class Bootstrap(Settings):
    resamples: Annotated[int, Field(ge=1, le=1_000_000)]
    seed: Annotated[int, Field(ge=0, lt=2**32)]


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
    """Those of one task and one model."""

    sweep: Sweep
    model: ModelSettings
    bootstrap: Bootstrap
    prompts: UserPath | None
    temperature: OneOrMore[NonNegativeFloat]
    thinking: OneOrMore[bool]
    arm: OneOrMore[Arm]
    draws: PositiveInt | None
    chains: PositiveInt
    max_tokens: PositiveInt | None
    max_messages: Annotated[int, Field(ge=6)] | None
    top_p: Annotated[float, Field(gt=0, le=1)]
    seed: int | None
    connections: PositiveInt
    request_seconds: PositiveInt
    request_retries: NonNegativeInt
    rounds: PositiveInt
    check: bool | None
    long_run: NonNegativeInt
    out: UserPath
    score: bool


class Reading(Settings):
    """Each command has those of these that apply to it."""

    errors: Literal["refuse", "empty"] = "refuse"
    outcome: Literal["answer", "pass"] = "answer"
    scorer: str | None = None
    ids: UserPath | None = None
    task: str | None = None
    model: str | None = None
    thinking: bool | None = None
    temperature: NonNegativeFloat | None = None


class ScoreSettings(Reading):
    executor: Executor
    edition: str | None


class MixSettings(Reading):
    bootstrap: Bootstrap


class CoverageSettings(MixSettings):
    unit: str


class Choice(Settings):
    model: str | None
    thinking: bool | None
    temperature: NonNegativeFloat | None
    arm: Arm | None


class CompareSettings(CoverageSettings):
    a: Choice
    b: Choice


class ReproduceSettings(Settings):
    bootstrap: Bootstrap
    out: UserPath
    release: UserPath | None
    k: PositiveInt | None


class ReleaseSettings(Settings):
    bootstrap: Bootstrap
    name: str | None
    description: str


class VerifySettings(Settings):
    executor: Executor
    release: UserPath | None
    analysis_tolerance: NonNegativeFloat


class ArchiveSettings(Settings):
    out: UserPath
    release: UserPath | None
    services: OneOrMore[Annotated[str, Field(pattern=r"^\w[\w-]*$")]]
