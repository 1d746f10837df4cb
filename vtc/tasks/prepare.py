"""Has a task build an edition, and stores it without losing an earlier one."""

from dataclasses import replace

from vtc.errors import CheckFailed, InputError
from vtc.records.draws import DEFAULT_EDITION
from vtc.records.editions import (
    Edition,
    Instance,
    edition_path,
    frozen_edition,
    read_edition,
    write_edition,
)
from vtc.settings.schema import PrepareSettings
from vtc.tasks.identity import with_equal_workers
from vtc.tasks.interface import Assistant, PrepareRequest
from vtc.tasks.registry import load_task
from vtc.utils.console import notice, some
from vtc.utils.paths import data_dir


def prepare_edition(settings: PrepareSettings, coder: Assistant | None) -> list[Instance]:
    """Builds and stores an edition, and returns the instances that were asked for."""
    task_name, name = settings.task.name, settings.edition or DEFAULT_EDITION
    task = load_task(settings.task)
    if not task.needs_edition:
        raise InputError(
            f"{task_name} has no edition to prepare. Go straight to `vtc generate` or `vtc score`."
        )
    path = edition_path(data_dir(), task_name, name)
    if name == "sample" and settings.source:
        raise InputError(
            "The sample edition is bundled, so it takes no source=. For your own data, use "
            "edition=NAME."
        )
    if name not in (DEFAULT_EDITION, "open", "sample", *task.editions) and not settings.source:
        raise InputError(f"An edition of your own, such as {name!r}, needs source=PATH.")
    executor = with_equal_workers(settings.executor, settings.task)
    built = task.prepare(PrepareRequest(name, settings.source, settings.instances, executor, coder))
    for note in built.notes:
        notice(note)
    edition = Edition(task_name, name, built.provenance, {i.id: i for i in built.instances})
    chosen = edition.select(_qualifying(settings.instances, edition))
    edition = replace(edition, instances={instance.id: instance for instance in chosen})

    if frozen := frozen_edition(task_name, name):
        _compare_with_frozen(edition, frozen, whole=settings.instances is None)
        notice(f"This equals the bundled {name} edition, which is the one in use.")
        return chosen
    if path.is_file():
        edition = _extended(read_edition(path), edition, str(path))
    notice(f"Wrote {write_edition(data_dir(), edition)}")
    return chosen


def _qualifying(wanted: list[str] | None, built: Edition) -> list[str] | None:
    """Leaves out the names that the task did not build, unless that would leave none."""
    kept = [name for name in wanted or () if name in built.instances]
    if kept and (others := [repr(name) for name in wanted or () if name not in kept]):
        notice(f"These do not qualify or do not exist, and are left out: {some(others, 100)}.")
    return kept or wanted


def _compare_with_frozen(edition: Edition, frozen: Edition, *, whole: bool) -> None:
    ids = {*edition.instances, *(frozen.instances if whole else ())}
    for name in sorted(ids):
        built, bundled = edition.instances.get(name), frozen.instances.get(name)
        if not (built and bundled and built.model_dump() == bundled.model_dump()):
            raise CheckFailed(
                f"The instance {name!r} was not rebuilt as the bundled {frozen.name} edition has "
                "it. The bundled one stays in use. To keep other instances, add edition=NAME."
            )


def _extended(stored: Edition, built: Edition, place: str) -> Edition:
    """Adds new instances to the stored ones. Draws point to those, so they never change."""
    changed = [
        name
        for name, instance in built.instances.items()
        if name in stored.instances and stored.instances[name].fingerprint != instance.fingerprint
    ]
    if changed or stored.provenance != built.provenance:
        raise InputError(
            f"{place} was built from another source or with other settings. Choose another "
            "edition=NAME, or delete that file."
        )
    return replace(built, instances=stored.instances | built.instances)
