"""Defines the bug-finding task. The judge needs Linux, so it is imported only where it is used."""

import sys
from collections.abc import Sequence
from pathlib import Path
from random import Random

from vtc.errors import Unavailable
from vtc.tasks.bugs.answer import MAX_INPUTS, as_reply, extract_inputs
from vtc.tasks.interface import (
    Baseline,
    Chat,
    Instance,
    Prepared,
    PrepareRequest,
    Submission,
    Task,
    Verdict,
    shortened,
)
from vtc.thinking import final_reply


class BugsTask(Task):
    """Asks for test inputs that expose the bugs in wrong solutions to a programming problem."""

    version = 2
    batch_size = 10_000  # all of a problem's, so that one node compiles its programs
    baselines = ("stored-tests",)

    def toolchain(self) -> dict[str, str]:
        if sys.platform != "linux":
            raise Unavailable(
                "The C++ judge needs Linux. Use `docker compose run bugs ...` instead."
            )
        from vtc.tasks.bugs.judge import shared_judge, toolchain

        shared_judge(self.workspace / "judge")  # for its self-test
        return toolchain()

    def prepare(self, request: PrepareRequest) -> Prepared:
        self.toolchain()
        from vtc.tasks.bugs.prepare import prepare

        return prepare(request, self.workspace)

    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        return Submission(await chat.ask("attempt", statement=instance.data["statement"].strip()))

    def recall(self, instance: Instance, submission: Submission, characters: int) -> str:
        inputs = extract_inputs(final_reply(submission.output) or "")
        fences = len(as_reply([""] * len(inputs)))
        return as_reply([shortened(each, (characters - fences) // len(inputs)) for each in inputs])

    def score(self, instance: Instance, submissions: Sequence[Submission]) -> list[Verdict]:
        from vtc.tasks.bugs.judge import shared_judge
        from vtc.tasks.bugs.problem import FrozenProblem
        from vtc.tasks.bugs.score import ProblemScorer

        with shared_judge(self.workspace / "judge") as judge:
            scorer = ProblemScorer(FrozenProblem.model_validate(instance.data), judge)
            return [scorer.score(submission.output) for submission in submissions]

    def baseline(self, name: str, source: Path | None) -> Baseline:
        def draw(instance: Instance, random: Random) -> Submission:
            stored = instance.data["stored_inputs"]
            return Submission(as_reply(random.sample(stored, min(MAX_INPUTS, len(stored)))))

        return Baseline(draw)
