"""The runs that some settings ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.generate.prompts import Prompts
from vtc.generate.store import Grid, relative_path
from vtc.records.draws import BASELINE_PREFIX, DEFAULT_EDITION, Configuration
from vtc.records.editions import Edition, find_edition, is_prepared
from vtc.settings.compose import task_settings
from vtc.settings.schema import GenerateSettings
from vtc.tasks.interface import Task
from vtc.tasks.registry import load_task


@dataclass(frozen=True)
class PlannedRun:
    """One configuration, and so one file of draws."""

    settings: GenerateSettings
    task: Task
    configuration: Configuration

    @property
    def grid(self) -> Grid:
        settings, arm = self.settings, self.configuration.arm
        if arm == "main":
            return Grid(settings.draws or settings.task.draws)
        length = settings.draws or settings.task.chain.budget
        return Grid(length, settings.chains) if arm == "chain" else Grid(length * settings.chains)

    @property
    def max_tokens(self) -> int:
        caps = self.settings.task.max_tokens
        return self.settings.max_tokens or (
            caps.thinking if self.configuration.thinking else caps.plain
        )

    def file(self, stage: str) -> Path:
        return self.settings.out / stage / relative_path(self.configuration)

    def edition(self) -> Edition:
        return find_edition(self.configuration.task, str(self.configuration.edition))

    def prompts(self) -> Prompts:
        return Prompts(self.task.prompts, self.settings.prompts)


def plan_runs(study: Sequence[GenerateSettings]) -> list[PlannedRun]:
    runs: dict[Path, PlannedRun] = {}
    for settings in study:
        task = load_task(settings.task)
        usual = task_settings(settings.task.name)
        if (settings.task.options, settings.task.answer_seconds) != (
            usual.options,
            usual.answer_seconds,
        ):
            raise InputError(
                "scoring takes task.options and task.answer_seconds from conf/task alone, so "
                "that rescoring agrees; change them there"
            )
        for configuration in _configurations(settings, task):
            run = PlannedRun(settings, task, configuration)
            if runs.setdefault(run.file("draws"), run) is not run:
                raise InputError(f"two of the models would share {run.file('draws')}")
    return list(runs.values())


def describe_runs(runs: Sequence[PlannedRun]) -> list[dict[str, Any]]:
    """`token_ceiling` is the output if every reply of every attempt reached the cap."""
    rows = []
    counts: dict[int, int] = {}
    for run in runs:
        if id(run.settings) not in counts:
            counts[id(run.settings)] = _count_instances(run)
        draws = counts[id(run.settings)] * run.grid.size
        cap = 0 if run.configuration.is_baseline else run.max_tokens
        messages = min(run.task.most_messages, run.settings.max_messages or run.task.most_messages)
        keys = ("task", "arm", "model", "thinking", "temperature")
        rows.append(
            {key: getattr(run.configuration, key) for key in keys}
            | {"draws": draws, "max_tokens": cap, "token_ceiling": draws * cap * (messages // 2)}
        )
    return rows


def _count_instances(run: PlannedRun) -> int:
    settings, edition = run.settings, str(run.configuration.edition)
    if not is_prepared(settings.task.name, edition):
        if settings.instances:
            return len(set(settings.instances))
        if edition == DEFAULT_EDITION and settings.task.paper_instances:
            return settings.task.paper_instances
    return len(run.edition().select(settings.instances))


def _configurations(settings: GenerateSettings, task: Task) -> Iterator[Configuration]:
    scope = (settings.task.name, settings.edition or DEFAULT_EDITION)
    model = settings.model
    if _is_baseline(model.inspect) != _is_baseline(model.name):
        raise InputError(f"the names of baselines, and only theirs, start with {BASELINE_PREFIX}")
    if settings.source and not (_is_baseline(model.name) and task.baselines_read_source):
        raise InputError("source= is for `vtc prepare`; here, name its result with edition=NAME")
    if not _is_baseline(model.name):
        modes = product(settings.arm, settings.thinking, settings.temperature)
        for arm, thinking, temperature in dict.fromkeys(modes):
            yield Configuration(*scope, arm, model.name, thinking, temperature)
    elif "main" not in settings.arm:
        raise InputError("a baseline reads no history, so it has only arm=main")
    else:
        for name in _baselines(settings, task):
            yield Configuration(*scope, "main", name, thinking=False, temperature=None)


def _is_baseline(name: str) -> bool:
    return f"{name}/".startswith(BASELINE_PREFIX)


def _baselines(settings: GenerateSettings, task: Task) -> list[str]:
    """A plain `baseline` stands for all of the task's."""
    known = [BASELINE_PREFIX + each for each in task.baselines]
    name = settings.model.inspect
    if not (chosen := [each for each in known if f"{each}/".startswith(f"{name}/")]):
        listed = ", ".join(known) or "none"
        raise InputError(f"{settings.task.name} has no baseline {name!r}; it has {listed}")
    return chosen
