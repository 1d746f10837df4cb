"""Asks a task what an outcome is called, and why a reply earned nothing."""

from contextlib import suppress
from functools import cache

from vtc.analysis.runs import ScoredRun
from vtc.errors import VtcError
from vtc.readers import DrawTable
from vtc.records.draws import CONCEALED, DEFAULT_EDITION, Configuration, ScoredDraw
from vtc.records.editions import Edition, edition_path, find_edition, read_edition
from vtc.settings.compose import task_settings
from vtc.tasks.interface import Task
from vtc.tasks.registry import is_restricted, load_task, needs_edition


class Explainer:
    """Explains draws, but says nothing if this machine lacks their task, toolchain or edition."""

    def __init__(self, table: DrawTable) -> None:
        self._releases = [each.files[0].parent for each in table.sources if each.is_release]
        self._open = cache(self._task_and_edition)
        self._is_restricted = cache(is_restricted)

    def is_private(self, run: ScoredRun) -> bool:
        """Tells whether a run's data is licensed, so that the report may show only its numbers."""
        is_concealed = run.provenance.toolchain.get("outcomes", "").startswith(CONCEALED)
        return self._is_restricted(*run.configuration[:2]) or is_concealed

    def outcome_names(self, configuration: Configuration, instance: str) -> dict[str, str]:
        """Returns the names that the task has for an instance's outcomes, by their ids."""
        if (found := self._open(*configuration[:2])) and instance in found[1].instances:
            return found[0].outcome_names(found[1].instances[instance])
        return {}

    def reason(self, draw: ScoredDraw) -> str | None:
        """Returns more than its status says about a draw without outcomes, if the task can."""
        found = None if draw.outcomes else self._open(draw.task, draw.edition)
        instance = found[1].instances.get(draw.instance) if found else None
        if found and instance and instance.fingerprint == draw.instance_fingerprint:
            with suppress(VtcError):
                return found[0].explain(instance, draw.submission, draw.status or "")
        return None

    def _task_and_edition(self, task: str, edition: str | None) -> tuple[Task, Edition] | None:
        name = edition or DEFAULT_EDITION
        with suppress(VtcError):
            if needs_edition(task):
                carried = (edition_path(folder, task, name) for folder in self._releases)
                path = next((each for each in carried if each.is_file()), None)
                found = read_edition(path) if path else find_edition(task, name)
                return load_task(task_settings(task)), found
        return None
