"""The types of the settings of `prepare` and `generate`. Their defaults stand in conf/."""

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
from vtc.settings.options import Arm, Bootstrap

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
