"""Defines the repair task. Docker and the parsers are imported only where they are needed."""

import asyncio
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from vtc.errors import Unavailable
from vtc.tasks.interface import (
    Baseline,
    Chat,
    Instance,
    Prepared,
    PrepareRequest,
    Submission,
    Task,
    Verdict,
)
from vtc.tasks.repair import git
from vtc.tasks.repair.prepare import prepare
from vtc.tasks.repair.target import Target
from vtc.utils.console import tracked
from vtc.utils.extras import require

if TYPE_CHECKING:
    from vtc.tasks.repair.environment import Environment

MAX_MESSAGES = 120
_GRAMMARS = ("python", "javascript", "typescript", "go")


class RepairTask(Task):
    """Has a model edit a repository to fix a vulnerability, and tests the diff in a container."""

    version = 1
    # One instance at a time, so that one image is needed at a time. Its patches run in parallel.
    batch_size = 10_000
    spreads_itself = True
    caches_verdicts = False  # it has a cache of its own, by the image's digest
    most_messages = MAX_MESSAGES
    uses_tools = True
    baselines = ("known-fixes",)

    def toolchain(self) -> dict[str, str]:
        for module in ("docker", "tree_sitter"):
            require(module, "repair")
        from vtc.tasks.repair import engine

        with engine.doing("tell its version") as api:
            docker = api.version()["Version"]
        parsers = " ".join(f"{name} {version(f'tree-sitter-{name}')}" for name in _GRAMMARS)
        return {"docker": docker, "git": git.version(), "tree-sitter": parsers}

    def prepare(self, request: PrepareRequest) -> Prepared:
        built = prepare(request, self.workspace, lambda each: self._environment(each).self_test())
        if self.options["download"]:
            wanted = [i for i in built.instances if request.wants(i.id)]
            # Reading an image's fixes copies its repository, which is all that drawing needs.
            copying = tracked(wanted, "Copying repositories", len(wanted), "images")
            if lacking := [i.id for i in copying if not self._environment(i).known_fixes()]:
                built.notes.append(f"No known fix ({len(lacking)}): {', '.join(lacking)}")
        return built

    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        environment = self._environment(instance)
        from vtc.tasks.repair.editor import Editor

        editor = Editor(await asyncio.to_thread(environment.snapshot))
        told = environment.target.model_dump(include={"cve", "description", "cwes"})
        await chat.work(
            "attempt",
            told,
            editor.tools,
            done=lambda: editor.submitted is not None,
            reminder="go_on",
            max_messages=MAX_MESSAGES,
        )
        return Submission(editor.submitted or "")

    def recall(self, instance: Instance, submission: Submission, characters: int) -> str:
        return submission.output  # a diff may mention <think>

    def score(self, instance: Instance, submissions: Sequence[Submission]) -> list[Verdict]:
        from vtc.tasks.repair.score import score_diffs

        # The paper scored all of its instances, whatever their tests are worth.
        return score_diffs(
            self._environment(instance),
            [each.output for each in submissions],
            needs_self_test=self.edition != "paper",
        )

    def fetch_ahead(self, instance: Instance, submissions: Sequence[Submission]) -> None:
        from vtc.tasks.repair.score import needs_image

        environment, outputs = self._environment(instance), [each.output for each in submissions]
        if not environment.images.present(environment.target) and needs_image(environment, outputs):
            environment.images.fetch(environment.target)

    def images(self, instance: Instance) -> list[str]:
        environment = self._environment(instance)
        from vtc.tasks.repair.images import recipe_tag

        # An image without a recipe is pulled, and PatchEval's are not ours to pass on.
        if recipe := environment.target.recipe:
            environment.images.fetch(environment.target)
        return [recipe_tag(environment.target, recipe)] if recipe else []

    def baseline(self, name: str, source: Path | None) -> Baseline:
        def draw(instance: Instance, random: Random) -> Submission:
            if not (fixes := self._environment(instance).known_fixes()):
                raise Unavailable(
                    f"The image of {instance.id} holds no known fix. Name the others with "
                    "instances=[...]."
                )
            return Submission(random.choice(fixes))

        return Baseline(draw)

    def _environment(self, instance: Instance) -> "Environment":
        require("docker", "repair")
        from vtc.tasks.repair.container import Limits
        from vtc.tasks.repair.environment import Environment

        target = Target.model_validate(instance.data)
        limits = Limits(*(self.options[name] for name in Limits._fields))
        return Environment(target, self.workspace, limits, self.workers, self.reuse_verdicts)
