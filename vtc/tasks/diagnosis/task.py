"""The differential-diagnosis task. Its libraries are imported only where they are needed."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

from vtc.executor import Executor
from vtc.extras import require
from vtc.search import search_toolchain
from vtc.search.store import prepared_folders, require_folder
from vtc.tasks.diagnosis.coding import MAX_MESSAGES, Coding
from vtc.tasks.diagnosis.differential import MOST_DIAGNOSES, diagnoses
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

if TYPE_CHECKING:
    from vtc.tasks.diagnosis.concepts import Concepts


class DiagnosisTask(Task):
    version = 1
    most_messages = MAX_MESSAGES
    uses_tools = True
    baselines = ("case-text",)

    def toolchain(self) -> dict[str, str]:
        return search_toolchain("diagnosis")

    def prepare(self, request: PrepareRequest) -> Prepared:
        self.toolchain()
        require("fastobo", "diagnosis")
        from vtc.tasks.diagnosis.prepare import prepare

        return prepare(request, self.workspace, self.options)

    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        concepts = self._concepts(instance)
        reply = await chat.ask("differential", case=instance.data["text"])
        coding = Coding(concepts, diagnoses(reply))
        if coding.terms:
            await coding.run(chat)
        return Submission(reply, coding.trace())

    def recall(self, instance: Instance, submission: Submission, characters: int) -> str:
        return "\n".join(f"{n}. {term}" for n, term in enumerate(diagnoses(submission.output), 1))

    def score(self, instance: Instance, submissions: Sequence[Submission]) -> list[Verdict]:
        from vtc.tasks.diagnosis.score import score_attempt

        concepts, place = self._concepts(instance), f"the 'trace' of a draw of {instance.id!r}"
        return [score_attempt(instance.data["targets"], concepts, s, place) for s in submissions]

    def restricts(self, edition: str) -> bool:
        return edition not in ("open", "sample")

    def folders(self, instance: Instance) -> list[Path]:
        return prepared_folders(self.workspace, instance.data["vocabulary"])

    def baseline(self, name: str, source: Path | None) -> Baseline:
        def draw(instance: Instance, random: Random) -> Submission:
            concepts, text = self._concepts(instance), instance.data["text"]
            found = concepts.search(text)
            chosen = list(enumerate(random.sample(found, min(MOST_DIAGNOSES, len(found))), 1))
            listed = "\n".join(f"{number}. {cui}" for number, cui in chosen)
            codes = [{"diagnosis": number, "cuis": [cui]} for number, cui in chosen]
            return Submission(listed, {"searches": [text], "codes": codes})

        return Baseline(draw)

    def _concepts(self, instance: Instance) -> "Concepts":
        require("bm25s", "diagnosis")
        from vtc.tasks.diagnosis.concepts import open_concepts

        folder = require_folder(
            self.workspace,
            instance.data["vocabulary"],
            lambda: self.prepare(PrepareRequest("sample", None, None, Executor())),
            task="diagnosis",
            content="concepts",
        )
        return open_concepts(folder)
