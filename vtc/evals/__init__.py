"""Offers vtc's tasks and its metric to Inspect AI's own commands, which load this entry point."""

import inspect_ai

from vtc.evals._metric import vtc_at
from vtc.settings.plugins import task_entry_points

__all__ = ["vtc_at"]


def _register(name: str) -> None:
    @inspect_ai.task(name=name)
    def make(
        edition: str | None = None,
        instances: str | list[str] | None = None,
        draws: int | None = None,
        k: int | list[int] | None = None,
        thinking: bool = False,
        thinking_switch: str | None = None,
    ) -> inspect_ai.Task:
        # Inspect loads this module whenever it starts, and most of its runs need no task of ours.
        from vtc.evals._tasks import inspect_task

        ids = [instances] if isinstance(instances, str) else instances  # an id may hold a comma
        settings = {"task": name, "edition": edition, "instances": ids, "draws": draws}
        return inspect_task(settings | {"thinking": thinking}, thinking_switch, k)


for _name in task_entry_points().names:
    _register(_name)
