"""Scores one instance's answers on a worker, so that a hang or a crash costs only its cause."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vtc.errors import Incomplete, InputError, Unavailable, VtcError
from vtc.executor import ChildFailed, isolated
from vtc.records.draws import COUNTED_AS_EMPTY, SCORER_FAILURE_PREFIX, Submission, Verdict
from vtc.records.editions import Instance
from vtc.settings.schema import TaskSettings
from vtc.tasks.answers import score_replies
from vtc.tasks.interface import Task
from vtc.tasks.registry import load_task
from vtc.utils.atomic import atomic_path
from vtc.utils.console import notice
from vtc.utils.paths import task_workspace

_ANSWERS_PER_TIME_LIMIT = 100  # a batch that takes longer is only split, so this loses nothing
_SECONDS_TO_START = 5
_FRAMES_SHOWN = 10
_VTC = Path(__file__).parents[1]
_CONTROLS = 4  # of a batch's answers, beside an empty one, to show that the scorer works at all

SharedFile = tuple[str, list[Callable[[], bytes]]]  # a name, and its content in parts


class Batch(NamedTuple):
    """Holds some distinct answers to one instance, and all else that a worker needs for them."""

    instance: Instance
    submissions: list[Submission]
    digests: list[str]
    folders: dict[str, list[SharedFile]]  # by their place in the task's workspace


@dataclass(frozen=True)
class BatchScorer:
    """Scores batches in other processes, and finds the answer that causes a crash or a hang."""

    settings: TaskSettings
    edition: str
    reuse_verdicts: bool
    wants_units: bool = True

    def __call__(self, batch: Batch, cores: int) -> list[Verdict] | str:
        """Returns a verdict for each answer, or says why the instance cannot be scored."""
        self._fetch(batch.folders)
        attempt = partial(self._attempt, batch.instance, cores)
        real = [each for each in batch.submissions if each.trace != COUNTED_AS_EMPTY]
        controls = [Submission(""), *real[:: -(-len(real) // _CONTROLS) or 1]]
        try:
            verdicts = iter(
                _bisect_failures(attempt, real, batch.instance.id, controls) if real else ()
            )
        except (Incomplete, OSError, Unavailable) as reason:
            return str(reason)
        empty = Verdict(COUNTED_AS_EMPTY, 0.0, [], {})
        return [empty if s.trace == COUNTED_AS_EMPTY else next(verdicts) for s in batch.submissions]

    def in_a_fresh_process(self, batches: Sequence[Batch]) -> list[list[Verdict]]:
        """Scores some batches in their order, in one process that has no past."""
        seconds = self.settings.answer_seconds * len(batches)
        return isolated(partial(self._score_each, batches), _SECONDS_TO_START + seconds, fresh=True)

    def _score_each(self, batches: Sequence[Batch]) -> list[list[Verdict]]:
        return [self._score(batch.instance, batch.submissions, 1) for batch in batches]

    def _attempt(
        self, instance: Instance, cores: int, submissions: Sequence[Submission]
    ) -> list[Verdict] | ChildFailed:
        answers = sum(each.answers for each in submissions)
        seconds = self.settings.answer_seconds * (1 + answers / _ANSWERS_PER_TIME_LIMIT)
        work = partial(self._score, instance, submissions, cores)
        try:
            return isolated(work, _SECONDS_TO_START + seconds)
        except ChildFailed as failure:
            return failure

    def _score(
        self, instance: Instance, submissions: Sequence[Submission], cores: int
    ) -> list[Verdict]:
        task = load_task(self.settings, reuse_verdicts=self.reuse_verdicts)
        task = replace(task, workers=cores, edition=self.edition, wants_units=self.wants_units)
        with explaining_errors(task):
            return score_replies(task, instance, submissions)

    def _fetch(self, folders: dict[str, list[SharedFile]]) -> None:
        for place, files in folders.items():
            folder = task_workspace(self.settings.name) / place
            if folder.is_dir():
                continue
            try:
                with atomic_path(folder, any_copy_will_do=True) as staging:
                    staging.mkdir()
                    for name, parts in files:
                        with (staging / name).open("wb") as file:
                            file.writelines(part() for part in parts)
            except OSError as error:
                raise Incomplete(f"A worker could not store {folder}: {error}") from error


Attempt = Callable[[Sequence[Submission]], list[Verdict] | ChildFailed]


def _bisect_failures(
    attempt: Attempt, submissions: Sequence[Submission], name: str, controls: Sequence[Submission]
) -> list[Verdict]:
    if not isinstance(first := attempt(submissions), ChildFailed):
        return first
    if half := len(submissions) // 2:
        parts = (submissions[:half], submissions[half:])
        return [each for part in parts for each in _bisect_failures(attempt, part, name, controls)]
    # It is the answer's doing only if the scorer gets through another one, and then fails again.
    if not any(_gets_through(attempt, control) for control in controls):
        raise Incomplete(f"The scorer fails on every answer to {name!r} that was tried: {first}")
    if not isinstance(second := attempt(submissions), ChildFailed):
        return second
    if second.reason != first.reason:
        raise Incomplete(f"The scorer failed in two ways on one answer to {name!r}: {second}")
    if second.details:
        notice(f"The scorer failed on an answer to {name!r}: {_last_lines(second.details)}")
    status = (
        f"{SCORER_FAILURE_PREFIX}crashed: {second.reason}"
        if second.reason
        else f"{SCORER_FAILURE_PREFIX}timed_out"
    )
    return [Verdict(status, 0.0, [], {})]


def _gets_through(attempt: Attempt, control: Submission) -> bool:
    """Tells whether the scorer survives an answer. An error about a made-up one is never raised."""
    try:
        return not isinstance(attempt([control]), ChildFailed)
    except VtcError as error:
        return isinstance(error, InputError)  # it has worked well enough to refuse the answer


@contextmanager
def explaining_errors(task: Task) -> Iterator[None]:
    """Turns an exception in a user's task into `Incomplete`, with the user's own frames."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if task.is_built_in or isinstance(error, VtcError):
            raise
        frames = traceback.extract_tb(error.__traceback__)[1:]
        theirs = [frame for frame in frames if not Path(frame.filename).is_relative_to(_VTC)]
        lines = traceback.format_exception_only(error) + traceback.format_list(
            theirs[-_FRAMES_SHOWN:]
        )
        raise Incomplete(f"its scorer raised {''.join(lines).rstrip()}") from error


def _last_lines(details: str) -> str:
    """Returns the innermost place in a traceback, and the error."""
    lines = [line.strip() for line in details.splitlines()]
    return " ".join([*[line for line in lines if line.startswith("File ")][-1:], lines[-1][:300]])
