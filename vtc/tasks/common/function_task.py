"""Defines a task whose whole scorer is one function from an id and a reply to outcomes."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real

from vtc.errors import Incomplete
from vtc.tasks.interface import Chat, Instance, Submission, Task, Verdict
from vtc.thinking import final_reply
from vtc.utils.fingerprint import fingerprint

Outcomes = list[str] | dict[str, float]


class FunctionTask(Task):
    """Sends one prompt, and gives full quality to any reply that has an outcome."""

    needs_edition = False

    @abstractmethod
    def outcomes(self, instance: str, reply: str) -> object:
        """Returns a list of valid outcomes, or a map from them to weights."""

    def failure(self, instance: str, reply: str) -> str:
        """Returns the status of a reply that has no outcome."""
        return "no_valid_outcome"

    def toolchain(self) -> dict[str, str]:
        return {}

    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        return Submission(await chat.ask("attempt", **instance.data))

    def score(self, instance: Instance, submissions: Sequence[Submission]) -> list[Verdict]:
        return [self._verdict(instance.id, final_reply(each.output)) for each in submissions]

    def _verdict(self, instance: str, reply: str | None) -> Verdict:
        if reply is None:
            return Verdict("unfinished_thinking", 0.0, [], {"surface": []})
        if found := _checked(self.outcomes(instance, reply), instance):
            return Verdict("ok", 1.0, found, {"surface": [fingerprint(reply.strip())]})
        return Verdict(self.failure(instance, reply), 0.0, [], {"surface": []})


def _checked(result: object, instance: str) -> Outcomes:
    """Refuses what would be misread, such as one string, which is a list of its letters."""

    def refuse(cause: str) -> Incomplete:
        return Incomplete(f"outcomes({instance!r}, ...) returned {result!r:.80}, but {cause}.")

    if isinstance(result, str | bytes) or not isinstance(result, Iterable):
        raise refuse("it must return a list ([] for none), or a map from outcomes to weights")
    items = list(result)
    if not all(
        isinstance(i, str | Integral) and not isinstance(i, bool) and f"{i}".strip() for i in items
    ):
        raise refuse("each outcome must be a whole number, or text that is not empty")
    if not isinstance(result, Mapping):
        return sorted(set(map(str, items)))
    if not all(
        isinstance(weight, Real) and 0 < float(weight) <= 1e100 for weight in result.values()
    ):
        raise refuse("each weight must be a number above 0")
    return dict(sorted((str(name), float(weight)) for name, weight in result.items()))
