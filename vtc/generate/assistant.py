"""Opens the model that helps a task to prepare an edition."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from vtc.errors import Incomplete, InputError
from vtc.generate.chat import InspectChat, root_cause
from vtc.generate.guard import guarded
from vtc.generate.prompts import Prompts
from vtc.generate.provider import check_preconditions, open_model
from vtc.settings.compose import compose
from vtc.settings.schema import GenerateSettings, PrepareSettings
from vtc.tasks.interface import Chat
from vtc.tasks.registry import load_task
from vtc.utils.console import progress

Job = Callable[[Chat], Awaitable[None]]


@dataclass(frozen=True)
class InspectAssistant:
    """Implements the `Assistant` of `vtc.tasks.interface` with a model of Inspect's."""

    settings: GenerateSettings
    prompts: Prompts

    @property
    def name(self) -> str:
        return self.settings.model.name

    def run(self, jobs: Sequence[Job]) -> None:
        if jobs and (errors := asyncio.run(self._run_all(jobs))):
            for error in errors:
                if isinstance(error, InputError):
                    raise error
            raise Incomplete(
                f"{len(errors)} of {len(jobs)} conversations with {self.name} failed. Last error: "
                f"{root_cause(errors[-1])}\nThe same command makes only the rest."
            )

    async def _run_all(self, jobs: Sequence[Job]) -> list[BaseException]:
        check_preconditions(self.settings)
        model = guarded(open_model(self.settings))
        slots = asyncio.Semaphore(self.settings.connections)

        async def run(job: Job) -> None:
            async with slots:
                await job(InspectChat(model.generate, self.prompts))
                bar.update()

        with progress(f"Asking {self.name}", len(jobs), "requests") as bar:
            async with model:
                results = await asyncio.gather(*map(run, jobs), return_exceptions=True)
        return [result for result in results if result is not None]


def open_assistant(settings: PrepareSettings) -> InspectAssistant:
    """Returns the model that `coder=` names, at temperature 0."""
    given = [f"task={settings.task.name}", f"model={settings.coder}", "temperature=0"]
    # Anthropic refuses a request that has both a temperature and top-p.
    given += ["top_p=null"] if str(settings.coder).startswith("anthropic/") else []
    given += [f"base_url={settings.base_url}"] if settings.base_url else []
    prompts = Prompts(load_task(settings.task).prompts)
    return InspectAssistant(compose(GenerateSettings, given), prompts)
