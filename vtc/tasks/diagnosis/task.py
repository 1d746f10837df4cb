"""Defines the differential-diagnosis task."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from vtc.tasks.common.indexed import IndexedTask, trace_place
from vtc.tasks.diagnosis.coding import MAX_MESSAGES, Coding
from vtc.tasks.diagnosis.concepts import open_concepts
from vtc.tasks.diagnosis.names import MAX_DIAGNOSES, Differential
from vtc.tasks.diagnosis.score import listed_names, score_attempt
from vtc.tasks.interface import (
    Baseline,
    Chat,
    Instance,
    Prepared,
    PrepareRequest,
    Submission,
    Verdict,
)
from vtc.thinking import final_reply
from vtc.utils.extras import require


class DiagnosisTask(IndexedTask):
    """Asks for the diagnoses of a case, and then for their concepts in a vocabulary."""

    name, index_field, indexed = "diagnosis", "vocabulary", "concepts"
    version = 3
    most_messages = MAX_MESSAGES
    editions = ("avey",)
    baselines = ("case-text",)

    def prepare(self, request: PrepareRequest) -> Prepared:
        self.toolchain()
        require("fastobo", "diagnosis")
        from vtc.tasks.diagnosis.prepare import prepare

        return prepare(request, self.workspace, self.options)

    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        concepts = open_concepts(self.index_folder(instance))
        reply = await chat.ask("differential", case=instance.data["text"])
        coding = Coding(concepts, Differential(final_reply(reply) or ""))
        if not coding.differential.is_empty:
            await coding.run(chat)
        return Submission(reply, coding.trace())

    def recall(self, instance: Instance, submission: Submission, characters: int) -> str:
        names = listed_names(submission, trace_place(instance))
        return "\n".join(f"{number}. {name}" for number, name in enumerate(names, 1))

    def score(self, instance: Instance, submissions: Sequence[Submission]) -> list[Verdict]:
        concepts, place = open_concepts(self.index_folder(instance)), trace_place(instance)
        return [score_attempt(instance.data["targets"], concepts, s, place) for s in submissions]

    def outcome_names(self, instance: Instance) -> dict[str, str]:
        coded = instance.data.get("coding", ())
        return {cui: each["term"] for each in reversed(coded) for cui in each["cuis"]}

    def restricts(self, edition: str) -> bool:
        return edition not in ("open", "sample")

    def baseline(self, name: str, source: Path | None) -> Baseline:
        def draw(instance: Instance, random: Random) -> Submission:
            concepts, text = open_concepts(self.index_folder(instance)), instance.data["text"]
            found = concepts.search(text)
            chosen = random.sample(found, min(MAX_DIAGNOSES, len(found)))
            listed = "\n".join(f"{number}. {cui}" for number, cui in enumerate(chosen, 1))
            codes = [{"name": cui, "cuis": [cui]} for cui in chosen]
            return Submission(listed, {"searches": [text], "codes": codes})

        return Baseline(draw)
