"""Makes a store's missing draws as the epochs of an Inspect task.

Draws are stored by the solver, never read back from a log: a log can say "success" while
errored epochs are absent from it, and its summaries shorten long replies.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.solver import Generate, Solver, TaskState, solver

from vtc.console import notice, progress
from vtc.errors import InputError, Unavailable
from vtc.fingerprint import fingerprint
from vtc.generate.chat import InspectChat
from vtc.generate.prompts import Prompts
from vtc.generate.provider import open_model
from vtc.generate.store import DrawStore
from vtc.settings.schema import GenerateSettings
from vtc.tasks.interface import Task

# After this many failures in a row the server is taken to be gone, and a round sends no more.
_FAILURES_IN_A_ROW = 16


@dataclass
class Drawing:
    task: Task
    prompts: Prompts
    store: DrawStore
    settings: GenerateSettings
    sampling: dict[str, Any]
    last_error: BaseException | None = None
    _failures: int = field(default=0, init=False)
    _called_a_tool: set[bool] = field(default_factory=set, init=False)
    _fatal: Exception | None = field(default=None, init=False)

    def run(self, log_dir: Path, *, transcripts: bool) -> None:
        total = sum(map(len, self.store.missing().values()))
        bar = progress(f"Drawing {self.store.path.stem}", total, "draws")
        with bar as self._bar, nullcontext() if transcripts else _without_traces():
            for _ in range(self.settings.rounds):
                before = self.store.missing()
                self._failures = 0
                self._round(before, log_dir, transcripts)
                server_is_gone = self._failures >= _FAILURES_IN_A_ROW
                if server_is_gone and self.store.missing() == before:
                    break
        if self._called_a_tool == {False}:
            notice(
                f"No reply of {self.store.configuration} called a tool. If the model can, the "
                "server lacks its tool-call parser: fix that, and draw again with another out=DIR."
            )

    def _round(self, missing: dict[str, list[int]], log_dir: Path, transcripts: bool) -> None:
        by_count: defaultdict[int, list[str]] = defaultdict(list)
        for name, numbers in missing.items():
            by_count[len(numbers)].append(name)
        if not by_count:
            return
        configuration = self.store.configuration
        logs = inspect_ai.eval(
            [
                inspect_ai.Task(
                    dataset=[Sample(input=name, id=name) for name in names],
                    solver=_draw(self, missing),
                    epochs=epochs,
                    name=configuration.task,
                )
                for epochs, names in by_count.items()
            ],
            model=open_model(self.settings, self.sampling, configuration.temperature),
            log_dir=str(log_dir),
            log_samples=transcripts,
            log_model_api=False,
            fail_on_error=False,
            max_samples=self.settings.connections,
            max_tasks=1,
            score=False,
            display="none",
            log_level="error",
            log_realtime=False,
            ctl_server=False,
        )
        if self._fatal:
            raise self._fatal
        if len(logs) < len(by_count) or any(log.status == "cancelled" for log in logs):
            raise KeyboardInterrupt  # Inspect has caught the real one

    async def attempt(self, state: TaskState, number: int) -> None:
        if self._fatal or self._failures >= _FAILURES_IN_A_ROW:
            return
        name, configuration = str(state.sample_id), self.store.configuration
        seed = self.settings.seed
        if seed is not None:
            seed = int(fingerprint([seed, configuration, name, number]), 16) % 2**31
        chat = InspectChat(get_model(), self.prompts, configuration.thinking, seed, number)
        try:
            submission = await self.task.attempt(self.store.instances[name], chat)
        except (InputError, Unavailable) as error:
            self._fatal = error
            raise
        except Exception as error:
            self._failures += 1
            self.last_error = error
            raise
        self._failures = 0
        self._called_a_tool |= chat.called_a_tool
        state.messages = chat.messages  # for the log
        try:
            self.store.add(name, number, submission, **chat.details())
        except (InputError, OSError) as error:
            self._fatal = error
            raise
        self._bar.update()


@contextmanager
def _without_traces() -> Iterator[None]:
    """Inspect keeps failed requests and tool calls in a trace file in the user's home."""
    before = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(before)


def _draw(drawing: Drawing, missing: dict[str, list[int]]) -> Solver:
    @solver(name="vtc_draw")
    def draw() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            await drawing.attempt(state, missing[str(state.sample_id)][state.epoch - 1])
            return state

        return solve

    return draw()
