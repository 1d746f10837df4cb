"""Finds the messages of an attempt that is one request, without a model and without Inspect."""

from collections.abc import Mapping, Sequence
from typing import Any

from vtc.errors import InputError
from vtc.generate.prompts import Prompts
from vtc.tasks.interface import Instance, Submission, Task

_REPLY = " <think>Any thought.</think> Any reply. "
_NOT_ONE_REQUEST = (
    "An attempt at this task does more than send one request and submit the reply, so it needs a "
    "model. Run `vtc generate` with a server, or `await task.attempt(instance, complete)`."
)


class _OneRequest:
    """Stands in for a task's `Chat`, and notes the messages of the one request that it allows."""

    def __init__(self, prompts: Prompts, number: int | None) -> None:
        self._prompts, self.number = prompts, number
        self._before: Sequence[Mapping[str, str]] = ()
        self.messages: list[dict[str, str]] = []

    def begin_with(self, messages: Sequence[Mapping[str, str]]) -> None:
        self._before = messages

    async def ask(self, template: str, **values: object) -> str:
        if self.messages:
            raise InputError(_NOT_ONE_REQUEST)
        self.messages = self._prompts.opening(self._before, self._prompts.render(template, values))
        return _REPLY

    aside = ask


async def only_request(
    task: Task, instance: Instance, prompts: Prompts, number: int | None = None
) -> list[dict[str, str]]:
    """Returns the messages of an attempt that asks once and submits the reply as it is."""
    chat: Any = _OneRequest(prompts, number)
    submission = None if task.uses_tools else await task.attempt(instance, chat)
    if submission != Submission(_REPLY) or not chat.messages:
        raise InputError(_NOT_ONE_REQUEST)
    return list(chat.messages)
