"""Fills the grid of configurations, instances and draws in an output folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

import filelock

from vtc.console import some
from vtc.errors import Incomplete, InputError
from vtc.extras import require
from vtc.generate.prompts import Prompts
from vtc.generate.store import DrawStore, relative_path
from vtc.records.draws import BASELINE_PREFIX, Configuration
from vtc.records.editions import DEFAULT_EDITION, Edition, Instance, find_edition
from vtc.settings.compose import compose
from vtc.settings.schema import GenerateSettings, PrepareSettings
from vtc.tasks.interface import Assistant, Task
from vtc.tasks.registry import load_task


def configurations(settings: GenerateSettings) -> list[Configuration]:
    task, edition = settings.task.name, settings.edition or DEFAULT_EDITION
    name = settings.model.name
    if settings.model.inspect.startswith(BASELINE_PREFIX) != name.startswith(BASELINE_PREFIX):
        raise InputError(f"the names of baselines, and only theirs, start with {BASELINE_PREFIX}")
    if name.startswith(BASELINE_PREFIX):
        return [Configuration(task, edition, "main", name, thinking=False, temperature=None)]
    modes = dict.fromkeys(product(settings.thinking, settings.temperature))
    return [Configuration(task, edition, "main", name, *mode) for mode in modes]


def _edition(settings: GenerateSettings) -> Edition:
    return find_edition(settings.task.name, settings.edition or DEFAULT_EDITION)


def chosen_instances(settings: GenerateSettings) -> list[Instance]:
    return _edition(settings).select(settings.instances)


def assistant(settings: PrepareSettings) -> Assistant | None:
    """The model that `coder=` names, at temperature 0."""
    if settings.coder is None:
        return None
    require("inspect_ai", "generate")
    from vtc.generate.assistant import InspectAssistant

    given = [f"task={settings.task.name}", f"model={settings.coder}", "temperature=0"]
    given += [f"base_url={settings.base_url}"] if settings.base_url else []
    prompts = Prompts(load_task(settings.task).prompts, None)
    return InspectAssistant(compose(GenerateSettings, given), prompts)


def generate_draws(settings: GenerateSettings) -> list[Path]:
    """Makes the draws that the folder lacks, and returns each configuration's file."""
    task = load_task(settings.task)
    instances = chosen_instances(settings)
    if settings.score:
        task.toolchain()  # better to learn of a missing one now than after days of drawing
    planned = configurations(settings)
    if settings.source and not (planned[0].is_baseline and task.baselines_read_source):
        raise InputError("source= is for `vtc prepare`; here, name its result with edition=NAME")
    fill = _fill_from_baseline if planned[0].is_baseline else _fill_from_model
    with _only_writer(settings.out):
        fill(task, instances, planned, settings)
    return [settings.out / "draws" / relative_path(configuration) for configuration in planned]


def _open_store(
    settings: GenerateSettings,
    instances: Sequence[Instance],
    configuration: Configuration,
    recorded: dict[str, Any],
) -> DrawStore:
    path = settings.out / "draws" / relative_path(configuration)
    return DrawStore(path, configuration, recorded, instances, settings.draws)


def _fill_from_baseline(
    task: Task, instances: list[Instance], planned: list[Configuration], settings: GenerateSettings
) -> None:
    name = settings.model.inspect.removeprefix(BASELINE_PREFIX)
    if name not in task.baselines:
        known = ", ".join(BASELINE_PREFIX + each for each in task.baselines) or "none"
        raise InputError(f"{settings.task.name} has no baseline {name!r}; it has {known}")
    baseline = task.baseline(name, settings.source)
    seed = settings.seed or 0
    store = _open_store(settings, instances, planned[0], baseline.settings | {"seed": seed})
    for instance, numbers in store.missing().items():
        for number in numbers:
            random = Random(f"{seed}/{instance}/{number}")
            store.add(instance, number, baseline.draw(store.instances[instance], random))
    store.finish()


def _fill_from_model(
    task: Task, instances: list[Instance], planned: list[Configuration], settings: GenerateSettings
) -> None:
    require("inspect_ai", "generate")
    from vtc.generate.chat import root_cause
    from vtc.generate.epochs import Drawing
    from vtc.generate.provider import sampling_settings

    prompts = Prompts(task.prompts, settings.prompts)
    # Every configuration is checked against the folder before the first request.
    drawings = []
    for configuration in planned:
        sampling = sampling_settings(settings, configuration.thinking)
        recorded = sampling | {"prompts": prompts.fingerprints}
        store = _open_store(settings, instances, configuration, recorded)
        drawings.append(Drawing(task, prompts, store, settings, sampling))
    transcripts = not _edition(settings).is_restricted
    for drawing in drawings:
        drawing.run(settings.out / "logs", transcripts=transcripts)
        if missing := drawing.store.missing():
            names = (f"{name!r} draw {n}" for name, numbers in missing.items() for n in numbers)
            raise Incomplete(
                f"{drawing.store.configuration} is incomplete. Missing: {some(names, 10)}.\n"
                f"Last error: {root_cause(drawing.last_error):.500}\n"
                "Finished draws are kept; the same command makes the rest."
            )
        drawing.store.finish()


@contextmanager
def _only_writer(out: Path) -> Iterator[None]:
    out.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(out / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"another `vtc generate` is writing to {out}") from error
    try:
        yield
    finally:
        lock.release()
