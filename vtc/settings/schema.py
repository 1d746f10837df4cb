"""The types of the settings. Their defaults and meanings stand in conf/."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
)

from vtc.executor import Executor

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


class TaskSettings(Settings):
    name: str
    title: str | None
    position: int
    budget: PositiveInt | None
    draws: PositiveInt
    max_tokens: TokenCaps
    granularities: dict[str, str]
    cell_tolerance: NonNegativeFloat | None
    options: dict[str, Any]


class ModelSettings(Settings):
    name: str
    inspect: str
    args: dict[str, Any]
    extra_body: dict[str, Any]
    top_k: int | None
    thinking_switch: str | None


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


class GenerateSettings(_EditionSettings):
    model: ModelSettings
    bootstrap: Bootstrap
    prompts: UserPath | None
    temperature: OneOrMore[NonNegativeFloat]
    thinking: OneOrMore[bool]
    draws: PositiveInt
    max_tokens: PositiveInt | None
    top_p: Annotated[float, Field(gt=0, le=1)]
    seed: int | None
    connections: PositiveInt
    request_seconds: PositiveInt
    request_retries: NonNegativeInt
    rounds: PositiveInt
    out: UserPath
    score: bool


class ScoreSettings(Settings):
    executor: Executor
    edition: str | None


class CoverageSettings(Settings):
    bootstrap: Bootstrap
    unit: str


class ReproduceSettings(Settings):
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
