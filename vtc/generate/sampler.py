"""Sets up the model and the conversation for each draw of a run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from inspect_ai.model import Model

from vtc.generate.guard import guarded
from vtc.generate.ollama import OllamaContext
from vtc.generate.plan import PlannedRun, Slot
from vtc.generate.provider import check_for_ollama, open_model, sampling_settings
from vtc.generate.server import Server, address, served_name
from vtc.generate.store import DrawStore, stored_draws
from vtc.tasks.answers import answers_in
from vtc.tasks.interface import shortened
from vtc.utils.fingerprint import fingerprint


@dataclass(frozen=True)
class Sampler:
    """Says how a run's model is asked, given what its server has said about itself."""

    run: PlannedRun
    server: Server

    def __post_init__(self) -> None:
        if self.server.kind == "ollama":
            check_for_ollama(self.run.settings)

    def recorded(self) -> dict[str, Any]:
        """Returns the settings that each draw carries, and that a resumed run must share."""
        settings, chained = self.run.settings, self.run.configuration.arm == "chain"
        kind = self.server.kind
        if self.server.error:  # a finished run can still be scored, and its draws name the server
            draws = stored_draws(self.run.file("draws"))
            kind = next(((draw.generator or {}).get("server") for draw in draws), None)
        recorded = sampling_settings(settings, kind) | self.run.prompts.recorded(chained=chained)
        if settings.max_messages and settings.max_messages < self.run.task.most_messages:
            recorded["max_messages"] = settings.max_messages
        if chained:
            recorded["history"] = settings.task.chain.model_dump(exclude={"budget"})
        return recorded

    def open_model(self, on_error: Callable[[], None] = lambda: None) -> Model:
        """Returns the run's model, which calls `on_error` whenever a request fails."""
        settings, context = self.run.settings, None
        if self.server.kind == "ollama":
            url = str(address(settings)).rstrip("/").removesuffix("/v1")
            name = served_name(settings.model.inspect)
            context = OllamaContext(url, name, self.server.context, settings.request_seconds)
        return guarded(open_model(settings, self.server.kind), context, on_error)

    def seed(self, slot: Slot) -> int | None:
        """Returns a draw's own seed, if the run has one."""
        if (seed := self.run.settings.seed) is None:
            return None
        place = [part for part in slot if part is not None]
        *fields, labels = self.run.configuration
        return int(fingerprint([seed, [*fields, *labels], *place]), 16) % 2**31

    def history(self, store: DrawStore, slot: Slot) -> list[str]:
        """Returns the earlier answers that a draw in a chain is shown.

        They come from stored draws alone, so that a resumed chain sees what an unbroken one would.
        """
        bound, instance = self.run.settings.task.chain, self.run.instances[slot.instance]
        recalled = (
            self.run.task.recall(instance, answer, bound.characters).strip("\n")
            for submission in store.earlier(slot)
            for answer in answers_in(submission)
        )
        submitted = [shortened(text, bound.characters) for text in recalled if text.strip()]
        return submitted[-bound.submissions :]
