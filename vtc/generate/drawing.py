"""Makes a store's missing draws, and stores each as soon as it is finished.

The requests go through Inspect's models. Its `eval` is not used, because what that does for each
sample takes longer than a quick server's reply.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolDef

from vtc.errors import InputError, Unavailable
from vtc.generate.chat import InspectChat, has_thought, root_cause, tokens_of
from vtc.generate.inspect_patches import without_logging
from vtc.generate.plan import Slot
from vtc.generate.provider import why_not_sent
from vtc.generate.sampler import Sampler
from vtc.generate.spending import TOKENS_OF_A_CHAT_TEMPLATE, CostLimitReached, Spending
from vtc.generate.store import DrawStore
from vtc.generate.transcripts import Transcripts
from vtc.utils.console import DrawingBar, notice, some
from vtc.utils.grouping import grouped

# After this many failures in a row the server is taken to be gone, and a round sends no more.
_FAILURES_IN_A_ROW = 16
_NEARLY_ALL = 0.9


@dataclass
class Drawing:
    """Draws for one run until it is complete, or until the server keeps failing."""

    sampler: Sampler
    store: DrawStore
    bar: DrawingBar
    spending: Spending | None
    _last_error: str = field(default="see the log", init=False)
    _failures: list[str] = field(default_factory=list, init=False)  # instances, since the last draw
    _sound_calls: Counter[bool] = field(default_factory=Counter, init=False)
    _thought: set[bool] = field(default_factory=set, init=False)
    _fatal: Exception | None = field(default=None, init=False)

    @property
    def server_is_gone(self) -> bool:
        """Tells whether the last requests all failed, and on more than a few instances."""
        instances = min(_FAILURES_IN_A_ROW, len(self.sampler.run.instances))
        return len(self._failures) >= _FAILURES_IN_A_ROW and len(set(self._failures)) >= instances

    def run(self) -> str | None:
        """Makes the missing draws in rounds, and says which are still missing after that.

        A chain stops at a failure, so a round that gains a draw does not use one up.
        """
        rounds = self.sampler.run.settings.rounds
        with without_logging():
            while rounds and (before := self.store.missing()):
                self._failures.clear()
                asyncio.run(self._round(_in_turns(before)))
                if self._fatal:
                    raise self._fatal
                if self.store.missing() == before:
                    rounds = 0 if self.server_is_gone else rounds - 1
        self._warn_about_misconfiguration()
        if not (missing := self.store.missing()):
            return None
        return (
            f"{self.sampler.run.configuration} is incomplete. Missing: {some(missing, 10)}.\n"
            f"Last error: {self._last_error}"
        )

    async def _round(self, jobs: Iterator[list[Slot]]) -> None:
        settings, logs = self.sampler.run.settings, Transcripts(self.sampler.run)

        async def work(model: Model) -> None:
            for job in jobs:
                for slot in job:
                    if self._fatal or self.server_is_gone:
                        return
                    # Inspect keeps a transcript for each of asyncio's tasks.
                    if not await asyncio.create_task(self._attempt(model, slot, logs)):
                        break

        try:
            async with self.sampler.open_model(self.bar.retry) as model:
                await asyncio.gather(*(work(model) for _ in range(settings.connections)))
        finally:
            await logs.write()

    async def _attempt(self, model: Model, slot: Slot, logs: Transcripts) -> bool:
        """Makes one attempt and logs it. Returns False if it failed and should be made again."""
        run, failure = self.sampler.run, {}
        chat = InspectChat(
            partial(self._generate, model, slot),
            run.prompts,
            run.configuration.thinking,
            slot.draw if run.configuration.arm == "main" else None,
            run.settings.max_messages,
            self.sampler.history(self.store, slot),
        )
        try:
            await self._draw(chat, slot)
        except (InputError, Unavailable, CostLimitReached) as error:
            self._fatal = error
        except Exception as error:  # noqa: BLE001 - whatever it is, it is not the model's
            self._failures.append(slot.instance)
            self._last_error = failure["error"] = root_cause(error)
        await logs.add(str(slot), chat.messages, failure)
        return not failure

    async def _generate(
        self, model: Model, slot: Slot, messages: list[ChatMessage], tools: Sequence[ToolDef]
    ) -> ModelOutput:
        """Sends one request, as soon as any limit on the cost allows it."""
        config = GenerateConfig(seed=self.sampler.seed(slot))
        send = partial(model.generate, messages, tools, config=config, cache=False)
        if self.spending is None:
            return await send()
        # A token has at least one byte.
        sent = [*messages, *(tool.parameters for tool in tools)]
        size = sum(len(each.model_dump_json(exclude_none=True).encode()) for each in sent)
        most = size + TOKENS_OF_A_CHAT_TEMPLATE, self.sampler.run.settings.token_cap
        async with self.spending.reserving(*most):
            output = await send()
            self.spending.book(*tokens_of([output]) or most)
        return output

    async def _draw(self, chat: InspectChat, slot: Slot) -> None:
        run, started = self.sampler.run, time.monotonic()
        submission = await run.task.attempt(run.instances[slot.instance], chat)
        if chat.not_sent:
            raise InputError(why_not_sent(run.settings, sorted(chat.not_sent)))
        thought = any(map(has_thought, chat.outputs))
        # Some hosted models think whatever a request says, and only a reply shows it.
        may_think = run.configuration.thinking or run.settings.model.is_local
        if thought and not (may_think or self._thought):
            raise InputError(
                f"{run.configuration} thinks, so its draws cannot be recorded with thinking=false. "
                "Pass thinking=true, or ask it not to think with reasoning_effort=none."
            )
        self._failures.clear()
        self._sound_calls.update(chat.sound_calls)
        self._thought.add(thought)
        details = chat.details(self.sampler.server.recorded())
        extra: dict[str, object] = {"seconds": round(time.monotonic() - started, 3)}
        if run.task.uses_tools:
            extra["account"] = chat.account
        try:
            self.store.add(slot, submission, chat.prompt, **details, extra=extra)
        except OSError as error:
            self._fatal = error
        else:
            self.bar.add(details.get("input_tokens", 0) + details.get("output_tokens", 0))

    def _warn_about_misconfiguration(self) -> None:
        configuration = self.sampler.run.configuration
        unsound, total = self._sound_calls[False], self._sound_calls.total()
        if unsound >= _NEARLY_ALL * total > 0:
            notice(
                f"{unsound:,} of the {total:,} replies of {configuration} that should call a tool "
                "had no well-formed call. If the model can make one, the server's tool-call parser "
                "is wrong or missing: fix that, and draw again with another out=DIR."
            )
        if self._thought == {not configuration.thinking}:
            has_effort = self.sampler.run.settings.reasoning_effort
            switch = "reasoning_effort" if has_effort else "model.thinking_switch"
            notice(
                f"{'No' if configuration.thinking else 'Every'} draw of {configuration} shows "
                f"thinking. Check {switch}, and draw again with another out=DIR."
            )


def _in_turns(missing: list[Slot]) -> Iterator[list[Slot]]:
    """Returns jobs of one draw, or of the rest of one chain.

    The instances take turns, so that a problem with any of them shows early.
    """
    jobs = grouped(missing, lambda s: (s.draw if s.chain is None else s.chain, s.instance))
    return (jobs[key] for key in sorted(jobs, key=lambda key: key[0]))
