"""Offers a task as an object, for a user's own loop of drawing or training."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.executor import Executor
from vtc.generate.opening import only_request
from vtc.generate.plan import edition_name, open_edition
from vtc.generate.prompts import Prompts
from vtc.records.draws import ANSWERS, Draw, Submission
from vtc.records.editions import Edition, find_edition
from vtc.scoring.memory import ScoredReply, score_in_memory
from vtc.scoring.scorer import EditionScorer
from vtc.settings.compose import is_task_file, task_file_settings, task_settings
from vtc.settings.methods import read_method
from vtc.settings.options import PLAIN
from vtc.settings.schema import TaskSettings
from vtc.tasks import registry
from vtc.tasks.answers import check_takes_several
from vtc.tasks.interface import Task
from vtc.thinking import mark_cut_off_thinking
from vtc.utils.extras import require
from vtc.utils.validation import validate


def load_task(
    task: str | Path,
    *,
    edition: str | None = None,
    thinking: bool = False,
    workers: int | None = None,
) -> "LoadedTask":
    """Returns an installed task, or the one in a .py file, as an object.

    `thinking` says that the model thinks, so that thinking which is cut off is never searched for
    an answer. `workers` limits the cores that one call of `score` uses.
    """
    name = str(task)
    settings = task_file_settings(name) if is_task_file(name) else task_settings(name)
    loaded = registry.load_task(settings)
    edition = edition_name(loaded, edition)
    stored = find_edition(settings.name, edition) if loaded.needs_edition else None
    executor = validate(Executor, {"workers": workers}, "load_task")
    return LoadedTask(settings.name, edition, thinking, settings, stored, executor)


@dataclass(eq=False)
class LoadedTask:
    """Gives a task's prompts and scores replies to them.

    It can be pickled, and used from several threads or under an event loop.
    """

    name: str
    edition: str
    thinking: bool
    _settings: TaskSettings = field(repr=False)
    _stored: Edition | None = field(repr=False)
    _executor: Executor = field(repr=False)
    _has_asked_for_lists: bool = field(default=False, repr=False)

    @property
    def instances(self) -> list[str]:
        """Returns the ids of the edition's instances."""
        return list(self._edition.instances)

    @property
    def uses_tools(self) -> bool:
        """Tells whether the task has tools, so that its replies must come from `attempt`."""
        return self._task.uses_tools

    def messages(self, instance: str, *, method: str = PLAIN) -> list[dict[str, str]]:
        """Returns what `generate` would send, for a task whose attempt is one request."""
        (chosen,) = self._edition.select([str(instance)])
        if self._answers(method) > 1:
            self._has_asked_for_lists = True
        request = only_request(self._task, chosen, self._prompts(method))
        with ThreadPoolExecutor(1) as thread:  # the caller's own may be running an event loop
            return thread.submit(asyncio.run, request).result()

    async def attempt(
        self, instance: str, complete: Callable[..., Any], *, method: str = PLAIN
    ) -> Submission:
        """Runs one attempt, and returns what `score` takes as a reply.

        `complete(messages, tools)` takes both in OpenAI's form, and returns the assistant's
        message. It may be async. It can add a "finish_reason" of "length" to a message.
        """
        require("inspect_ai", "generate")
        from vtc.generate.own_model import run_attempt

        (chosen,) = self._edition.select([str(instance)])
        answers, prompts = self._answers(method), self._prompts(method)
        # Inspect keeps a transcript for each of asyncio's tasks, which must end with the attempt.
        running = run_attempt(self._task, chosen, complete, prompts, self.thinking)
        return (await asyncio.create_task(running))._replace(answers=answers)

    def score(
        self,
        instance: str | Iterable[str],
        replies: Iterable[str | Submission],
        *,
        cut_off: Sequence[bool] | None = None,
        method: str | None = None,
        units: bool = False,
        group_size: int | None = None,
    ) -> list[ScoredReply]:
        """Returns a verdict for each reply, as `vtc score` would.

        `instance` is one id, or a list with one for each reply. `cut_off` says of each reply
        whether it reached its limit on tokens, and `method` is the one that it was asked with.
        `units` adds the task's other counts, such as ring systems. A task with `same` groups an
        instance's outcomes among all these replies, or among each `group_size` in a row.
        """
        if isinstance(replies, str | Submission):
            raise InputError("Give the replies as a list, even if there is only one.")
        if method is None and self._has_asked_for_lists:
            raise InputError(
                "This task has given prompts for lists of answers. Say with method= how these "
                "replies were asked for, even if that is 'plain'."
            )
        replies = list(replies)
        is_one = isinstance(instance, str) or not isinstance(instance, Iterable)
        names = [str(instance)] * len(replies) if is_one else list(map(str, instance))
        cuts = [False] * len(replies) if cut_off is None else list(cut_off)
        if not (len(names) == len(cuts) == len(replies) and set(cuts) <= {True, False}):
            raise InputError(
                f"Each of the {len(replies)} replies needs one instance, and one True or False in "
                "cut_off= if that is given."
            )
        if group_size is not None and group_size < 1:
            raise InputError(f"group_size must be at least 1, not {group_size}.")
        answers = self._answers(method or PLAIN)
        submissions = [self._submission(*pair, answers) for pair in zip(replies, cuts, strict=True)]
        draws = self._draws(names, submissions, group_size or len(replies))
        return score_in_memory(self._scorer, draws, self._executor, units=units)

    def _submission(self, reply: object, is_cut_off: bool, answers: int) -> Submission:
        if isinstance(reply, Submission):
            return reply._replace(cut_off=reply.cut_off or is_cut_off)
        if not isinstance(reply, str):
            raise InputError(f"A reply must be text or the result of `attempt`, not {reply!r:.80}.")
        text = mark_cut_off_thinking(reply) if self.thinking and is_cut_off else reply
        return Submission(str(text), cut_off=is_cut_off, answers=answers)

    def _draws(
        self, names: list[str], submissions: list[Submission], group_size: int
    ) -> Iterator[tuple[str, Draw]]:
        """Makes each group of replies a configuration, since `same` is applied within one."""
        numbers: Counter[tuple[int, str]] = Counter()
        for index, (name, each) in enumerate(zip(names, submissions, strict=True)):
            place, group = f"Reply {index + 1}", index // group_size
            fields: dict[str, Any] = {"task": self.name, "edition": self.edition}
            fields |= {"model": str(group), "instance": name, "draw": numbers[group, name]}
            fields |= {"output": each.output, "trace": each.trace, "answer": each.answer}
            fields["stop_reason"] = "length" if each.cut_off else None
            fields["settings"] = {ANSWERS: each.answers}
            numbers[group, name] += 1
            yield place, Draw.from_json(fields, place)

    def _answers(self, method: str) -> int:
        """Returns how many answers a method asks for in each reply."""
        chosen = self._prompts(method).method
        if chosen and chosen.answers > 1:
            check_takes_several(self._task, self.name)
        return chosen.answers if chosen else 1

    @cached_property
    def _prompts(self) -> Callable[[str], Prompts]:
        """Returns a function from a method to its prompts, which reads each method once."""
        folder, name = self._task.prompts, self.name
        return cache(lambda method: Prompts(folder, None, read_method(str(method))[0], name))

    @cached_property
    def _task(self) -> Task:
        return registry.load_task(self._settings)

    @cached_property
    def _edition(self) -> Edition:
        return self._stored or open_edition(self._task, self.name, self.edition, self._executor)

    @cached_property
    def _scorer(self) -> EditionScorer:
        # A loop's replies are too many to keep, and each call would read all earlier verdicts.
        edition = self._stored or Edition(self.name, self.edition, {}, {})
        return EditionScorer(self._settings, edition, stores_verdicts=False)

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out what was found on this machine, such as its toolchain and its folders."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
