"""Works out the runs that some settings ask for, and the draws that each run is to have."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.generate.prompts import Prompts
from vtc.records import pilots
from vtc.records.draws import BASELINE_PREFIX, DEFAULT_EDITION, OWN_EDITION, Configuration, Draw
from vtc.records.editions import Edition, Instance, find_edition
from vtc.records.labels import METHOD, as_labels, label_value
from vtc.settings.compose import task_settings
from vtc.settings.schema import GenerateSettings
from vtc.tasks.answers import check_takes_several
from vtc.tasks.interface import PrepareRequest, Task
from vtc.tasks.registry import installed_tasks, load_task
from vtc.utils.extras import require


class Slot(NamedTuple):
    """Names the place of one draw among those of a configuration."""

    instance: str
    chain: int | None
    draw: int

    def __str__(self) -> str:
        chain = "" if self.chain is None else f" of chain {self.chain}"
        return f"{self.instance!r} draw {self.draw}{chain}"


@dataclass(frozen=True)
class PlannedRun:
    """Describes the run of one configuration, which has one temperature and one thinking mode."""

    settings: GenerateSettings
    task: Task
    configuration: Configuration
    edition: Callable[[], Edition]  # runs on one edition share it, so that it is read only once

    @cached_property
    def grid(self) -> list[tuple[int | None, int]]:
        """Returns the chain and the number of each draw that an instance gets."""
        settings, arm = self.settings, self.configuration.arm
        usual = settings.task.draws if arm == "main" else settings.task.chain.budget
        draws = (settings.draws or usual) * (settings.chains if arm == "control" else 1)
        return list(product(range(settings.chains) if arm == "chain" else [None], range(draws)))

    @cached_property
    def instances(self) -> dict[str, Instance]:
        """Returns the instances to draw on, by their ids."""
        chosen = {each.id: each for each in self.edition().select(self.settings.instances)}
        size = pilots.sample_size(self.settings.limit, len(chosen))
        sample = pilots.sample(self.configuration.task, chosen, size)
        return {name: each for name, each in chosen.items() if name in sample}

    @cached_property
    def pilot_of(self) -> int | None:
        """Returns the number of instances of the whole run, if `limit` leaves some out."""
        whole = len(self.edition().select(self.settings.instances))
        return whole if len(self.instances) < whole else None

    @cached_property
    def prompts(self) -> Prompts:
        settings, task = self.settings, self.configuration.task
        return Prompts(self.task.prompts, settings.prompts, settings.chosen_method, task)

    def slots(self) -> list[Slot]:
        """Returns the place of each draw that the run is to have."""
        return [Slot(instance, *place) for instance in self.instances for place in self.grid]

    def new_draw(self, slot: Slot, prompt: str | None, **fields: Any) -> Draw:
        """Returns a draw with some fields, and with those that say where it belongs."""
        fields |= self.configuration.as_fields() | slot._asdict() | {"pilot_of": self.pilot_of}
        draw = Draw(**fields, instance_fingerprint=self.instances[slot.instance].fingerprint)
        # An instance's independent draws share their prompt, so the first keeps it for all.
        keeps_prompt = slot.chain is not None or not slot.draw
        if prompt and keeps_prompt and not self.edition().is_restricted:
            draw.extra["prompt"] = prompt
        return draw

    def file(self, stage: str) -> Path:
        """Returns the run's file in the folder of a stage, which is "draws" or "scored"."""
        task, edition, arm, model, thinking, temperature, labels = self.configuration
        parts = [
            re.sub(r"[^A-Za-z0-9.-]+", "_", model).strip("._")[-120:] or "model",
            "thinking" if thinking else "",
            "" if temperature is None else f"T{temperature}",
            *(re.sub(r"[^\w.-]+", "_", f"{name}-{value}") for name, value in labels),
            "" if arm == "main" else arm,
        ]
        name = "_".join(filter(None, parts)) + ".jsonl"
        return Path(self.settings.out, stage, task, str(edition), name)

    def files_to_score(self) -> list[Path]:
        """Returns its file of draws, with its rivals' if the scorer is a user's own.

        What such a scorer reads may have changed, and old verdicts must not meet new ones.
        """
        own = self.file("draws")
        return [own] if self.task.is_built_in else sorted(own.parent.glob("[!.]*.jsonl"))


def edition_name(task: Task, given: str | None) -> str:
    """Returns the edition that the user has named, or else the task's usual one."""
    return given or (DEFAULT_EDITION if task.needs_edition else OWN_EDITION)


def open_edition(task: Task, task_name: str, name: str, executor: Executor) -> Edition:
    """Reads a prepared edition, or builds the instances of a task that needs no preparing."""
    if task.needs_edition:
        return find_edition(task_name, name)
    built = task.prepare(PrepareRequest(name, None, None, executor))
    return Edition(task_name, name, built.provenance, {each.id: each for each in built.instances})


def plan_runs(study: Sequence[GenerateSettings]) -> list[PlannedRun]:
    """Returns a run for each configuration that the settings of a study ask for."""
    runs: dict[Path, PlannedRun] = {}
    editions: dict[tuple[str, str], Callable[[], Edition]] = {}
    for settings in study:
        task = load_task(settings.task)
        usual = task_settings(settings.task.name)
        # A task in one file states its own time limit.
        has_usual_limit = settings.task.file or settings.task.answer_seconds == usual.answer_seconds
        if settings.task.options != usual.options or not has_usual_limit:
            raise InputError(
                "Scoring takes task.options and task.answer_seconds from conf/task alone, so that "
                "rescoring gives the same result. Change them there."
            )
        for own, configuration in _configurations(settings, task):
            names = configuration.task, str(configuration.edition)
            edition = cache(partial(open_edition, task, *names, settings.executor))
            run = PlannedRun(own, task, configuration, editions.setdefault(names, edition))
            earlier = runs.setdefault(run.file("draws"), run)
            # A baseline asks no model, so it is the same run for every method.
            if earlier is not run and not configuration.is_baseline:
                raise InputError(
                    f"Two of the runs would share the file {run.file('draws')}. Give each method "
                    "a name of its own, or run each model apart with its own model.name=."
                )
    _check_templates(study)
    return list(runs.values())


def _check_templates(study: Sequence[GenerateSettings]) -> None:
    """Refuses a method whose templates are all for unknown tasks, as one with a slip would be."""
    known = {*installed_tasks(), *(settings.task.name for settings in study)}
    for method in filter(None, (settings.chosen_method for settings in study)):
        if method.templates and known.isdisjoint(method.templates):
            raise InputError(
                f"The method {method.name} has templates for {min(method.templates)!r}, and the "
                f"tasks are {', '.join(sorted(known))}."
            )


def _configurations(
    settings: GenerateSettings, task: Task
) -> Iterator[tuple[GenerateSettings, Configuration]]:
    """Yields each configuration of some settings, together with the settings that are its own."""
    scope = settings.task.name, edition_name(task, settings.edition)
    model = settings.model
    if _is_baseline(model.inspect) != _is_baseline(model.name):
        raise InputError(
            f"The names of baselines, and only theirs, start with {BASELINE_PREFIX}. Choose "
            "another model.name=."
        )
    if settings.source and not (_is_baseline(model.name) and task.baselines_read_source):
        raise InputError(
            "source= is for `vtc prepare`. Run that first, and name its result here with "
            "edition=NAME."
        )
    if _is_baseline(model.name):
        for name in _baselines(settings, task):
            yield settings, Configuration(*scope, "main", name, thinking=False, temperature=None)
        return
    if (method := settings.chosen_method) and method.answers > 1:
        check_takes_several(task, settings.task.name)
    swept = {key: label_value(str(getattr(settings, key)).lower()) for key in settings.swept}
    labels = as_labels(swept | {METHOD: method and label_value(method.name)})
    for arm, mode in product(dict.fromkeys(settings.arm), _thinking_modes(settings)):
        for temperature in dict.fromkeys(mode.temperature):
            own = mode.model_copy(update={"temperature": [temperature]})
            yield own, Configuration(*scope, arm, model.name, own.thinking[0], temperature, labels)


def _thinking_modes(settings: GenerateSettings) -> Iterator[GenerateSettings]:
    """Yields the settings of each thinking mode, as they will reach the model."""
    effort, modes = settings.reasoning_effort, list(dict.fromkeys(settings.thinking))
    if effort and "thinking" not in settings.asked:
        modes = [effort != "none"]
    elif effort and (True in modes) == (effort == "none"):
        raise InputError(f"reasoning_effort={effort} contradicts thinking=. Leave one of them out.")
    for thinking in modes:
        own_effort = effort if thinking or effort == "none" else None
        mode = settings.model_copy(update={"thinking": [thinking], "reasoning_effort": own_effort})
        if not settings.model.is_local:
            # A dry run needs no provider's package. A real run names what is missing later.
            with suppress(Unavailable):
                require("inspect_ai", "generate")
                from vtc.generate.rehearsal import as_sent

                mode = as_sent(mode)
        yield mode


def _is_baseline(name: str) -> bool:
    return f"{name}/".startswith(BASELINE_PREFIX)


def _baselines(settings: GenerateSettings, task: Task) -> list[str]:
    """Returns the baselines that model= names. A plain `baseline` stands for all of the task's."""
    if "main" not in settings.arm:
        raise InputError(
            "A baseline reads no history, so it has only arm=main. Pass that, or use a model."
        )
    known = [BASELINE_PREFIX + each for each in task.baselines]
    name = settings.model.inspect
    if not (chosen := [each for each in known if f"{each}/".startswith(f"{name}/")]):
        listed = ", ".join(known) or "none"
        raise InputError(
            f"The task {settings.task.name} has no baseline {name!r}. It has {listed}."
        )
    return chosen
