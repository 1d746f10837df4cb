"""Defines what a task implements, whether it is built in or comes from another package."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Protocol

from vtc.executor import Executor
from vtc.records.draws import Submission as Submission
from vtc.records.draws import Verdict as Verdict
from vtc.records.editions import Instance as Instance
from vtc.thinking import final_reply

NO_KNOWN_ANSWER = "there is no known answer to test them with"
"""This is a verdict's `failed_self_test` if there was no test. It never blames the machine."""


@dataclass(frozen=True)
class PrepareRequest:
    """Says which edition the user wants built, and from what."""

    edition: str
    source: Path | None
    instances: Sequence[str] | None
    executor: Executor
    coder: "Assistant | None" = None

    def wants(self, instance: str) -> bool:
        """Tells whether the user asked for an instance, by its id or by naming none."""
        return self.instances is None or instance in self.instances


@dataclass(frozen=True)
class Prepared:
    """Holds what a task built. `provenance` names its source and method; users see `notes`."""

    instances: list[Instance]
    provenance: dict[str, Any]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Baseline:
    """Draws without a model. `settings` holds whatever else its draws depend on."""

    draw: Callable[[Instance, Random], Submission]
    settings: dict[str, Any] = field(default_factory=dict)


Tool = Callable[..., str]
"""The model sees a tool's name, typed parameters and docstring, with its "Args:" section."""


class ToolMisuse(Exception):
    """A tool raises this to refuse a call. The model is shown the message and goes on."""


class Chat(Protocol):
    """Talks to the model under test, for the length of one attempt."""

    number: int | None
    """This is the draw's number in the main arm, or None for any other conversation."""

    def begin_with(self, messages: Sequence[Mapping[str, str]]) -> None:
        """Puts messages, each with a `role` and its `content`, before the first that is sent."""

    async def ask(self, template: str, **values: object) -> str:
        """Fills in the task's template of that name, sends it, and returns the raw reply."""

    async def aside(self, template: str, **values: object) -> str:
        """Asks as `ask` does, but in a conversation of its own that is no part of the attempt."""

    async def call(self, template: str, tool: Tool, **values: object) -> str:
        """Sends a template, and runs the tool if the one reply is exactly one call.

        Returns that reply's text and calls, for the record.
        """

    async def work(
        self,
        template: str,
        values: Mapping[str, object],
        tools: Sequence[Tool],
        *,
        done: Callable[[], bool],
        reminder: str,
        max_messages: int,
    ) -> None:
        """Sends a template, and then runs the model's tool calls until `done`.

        A reply without a call gets the template `reminder`. It also ends when the conversation
        has `max_messages`, or no longer fits the model's context. The user may lower that
        limit, so the template gets the one in force as `messages`.
        """


class Assistant(Protocol):
    """Talks to a model that the user has named to help prepare an edition."""

    @property
    def name(self) -> str: ...

    def run(self, jobs: Sequence[Callable[[Chat], Awaitable[None]]]) -> None:
        """Gives each job its own conversation. Raises `Incomplete` if any of them failed."""


def shortened(text: str, characters: int) -> str:
    """Returns a text, cut to that length and marked as cut if it is longer."""
    mark = " [cut]"
    return text if len(text) <= characters else text[: max(0, characters - len(mark))] + mark


@dataclass
class Task(ABC):
    """Prepares instances, makes attempts at them, and scores those.

    Creating a task is cheap and needs no toolchain. It is copied to worker processes.
    """

    workspace: Path
    """The task keeps its downloads and caches in this folder, which may not exist yet."""
    options: Mapping[str, Any]
    """These are the `options` of the task's file in conf/task/."""
    reuse_verdicts: bool = True
    """This is False when the point of scoring is to check earlier verdicts."""

    workers: int = 1
    """A task that spreads a batch over several cores itself may use this many."""

    edition: str | None = None
    """The instances that `score` is given are from the edition of this name."""

    wants_units: bool = field(default=True, kw_only=True)
    """This is False if nobody will read the verdicts' `units`, so `score` can leave them out."""

    version: ClassVar[int]
    """This goes up whenever scores stop being comparable with earlier ones."""
    batch_size: ClassVar[int] = 1000
    """One call of `score` gets at most this many submissions."""
    smallest_share: ClassVar[int | None] = None
    """This many submissions are worth a core. If None, no batch is split to use more cores."""
    spreads_itself: ClassVar[bool] = False
    """If this is True, `score` uses `workers` cores, and so gets a whole machine."""
    most_messages: ClassVar[int] = 2
    """An attempt has at most this many messages, which bounds the tokens that a dry run lists."""
    uses_tools: ClassVar[bool] = False
    editions: ClassVar[Sequence[str]] = ()
    """The task can prepare these editions without `source=`, beside paper, open and sample."""
    baselines: ClassVar[Sequence[str]] = ()
    baselines_read_source: ClassVar[bool] = False
    """If this is True, the baselines read `source=`. Otherwise they need only the edition."""
    needs_edition: ClassVar[bool] = True
    """This is False if a verdict needs only an instance's id, so that any id can be scored."""

    @property
    def is_built_in(self) -> bool:
        """Tells whether the scorer is vtc's own code. Any other gets further checks."""
        return type(self).__module__.startswith("vtc.")

    @property
    def caches_verdicts(self) -> bool:
        """Tells whether a verdict may be used again in a later run.

        Set it to True only if the code, the instance, the options and the toolchain decide it.
        """
        return self.is_built_in

    @property
    def scorer_version(self) -> str:
        """Returns the version that each score records. Two versions are never compared."""
        return str(self.version)

    @property
    def prompts(self) -> Path:
        """Returns the folder of the task's NAME.jinja templates."""
        return Path(inspect.getfile(type(self))).parent / "prompts"

    @abstractmethod
    def toolchain(self) -> dict[str, str]:
        """Returns the versions that decide a verdict.

        Raises `Unavailable` if it cannot score here.
        """

    @abstractmethod
    def prepare(self, request: PrepareRequest) -> Prepared:
        """Builds at least those of the requested instances that qualify."""

    @abstractmethod
    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        """Makes one attempt. In a chain, `chat` adds the history to the first message."""

    def recall(self, instance: Instance, submission: Submission, characters: int) -> str:
        """Returns what later attempts in a chain are shown of this one.

        That is never anything of its verdict, and is empty if it submitted nothing.
        Text beyond `characters` is cut off.
        """
        return final_reply(submission.output) or ""

    @abstractmethod
    def score(self, instance: Instance, submissions: Sequence[Submission]) -> list[Verdict]:
        """Returns a verdict for each submission.

        It raises only for failures that are not the model's.

        It runs in a process of its own. An exception leaves the instance unscored. A crash or a
        hang that one answer keeps causing costs that draw its credit.
        """

    def restricts(self, edition: str) -> bool:
        """Tells whether an edition of that name is licensed, for a machine that lacks it."""
        return False

    def folders(self, instance: Instance) -> list[Path]:
        """Lists the folders in `workspace` that `score` reads, which a cluster's workers are sent.

        Each must be named after its content, and hold only files.
        """
        return []

    def fetch_ahead(self, instance: Instance, submissions: Sequence[Submission]) -> None:
        """Downloads what `score` will need, in another process, while the batch before is scored.

        `score` must not rely on it: it may fail or come late, and a cluster never calls it.
        """
        return

    def images(self, instance: Instance) -> list[str]:
        """Builds the Docker images that scoring it needs, and gives their tags for an archive."""
        return []

    def picture(self, outcome: str) -> str | None:
        """Returns an SVG of an outcome, for the report. It may raise `Unavailable`."""
        return None

    def outcome_names(self, instance: Instance) -> dict[str, str]:
        """Returns readable names for an instance's outcomes, for the report."""
        return {}

    def explain(self, instance: Instance, submission: Submission, status: str) -> str | None:
        """Returns a sentence on why a submission has that status. It may raise `Unavailable`."""
        return None

    def measure_set(self, submissions: Sequence[Submission]) -> dict[str, float]:
        """Measures an instance's draws as a whole, in order, under names like "surface@10"."""
        return {}

    def baseline(self, name: str, source: Path | None) -> Baseline:
        """Sets up one of `baselines`."""
        raise NotImplementedError
