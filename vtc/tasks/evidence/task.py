"""Defines the evidence-search task."""

from collections.abc import Sequence
from pathlib import Path
from random import Random

from vtc.tasks.common.indexed import IndexedTask, trace_place
from vtc.tasks.evidence.attempt import MAX_SELECTED, Attempt
from vtc.tasks.evidence.corpus import open_corpus
from vtc.tasks.evidence.score import Question, score_trace
from vtc.tasks.evidence.selfbleu import diversity
from vtc.tasks.interface import (
    Baseline,
    Chat,
    Instance,
    Prepared,
    PrepareRequest,
    Submission,
    Verdict,
    shortened,
)
from vtc.thinking import final_reply

ANSWERED_ATTEMPTS = 10


class EvidenceTask(IndexedTask):
    """Has a model search a collection, and select passages as evidence for a question."""

    name, index_field, indexed = "evidence", "corpus", "documents"
    version = 1
    most_messages = 6
    baselines = ("question",)

    def prepare(self, request: PrepareRequest) -> Prepared:
        self.toolchain()
        from vtc.tasks.evidence.prepare import prepare

        return prepare(request, self.workspace)

    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        attempt = Attempt(open_corpus(self.index_folder(instance)))
        question = instance.data["question"]
        reply = await chat.call("search", attempt.search, question=question)
        if attempt.pool:
            reply = await chat.call("select", attempt.select)
        if chat.number is None or chat.number >= ANSWERED_ATTEMPTS:
            return Submission(reply, attempt.trace())
        passages = [each.text for each in attempt.selected]
        answer = (
            await chat.aside("answer", question=question, passages=passages) if passages else ""
        )
        return Submission(reply, attempt.trace(), answer)

    def recall(self, instance: Instance, submission: Submission, characters: int) -> str:
        queries, selected = submission.trace["queries"], submission.trace["selected"]
        pool = open_corpus(self.index_folder(instance)).pool(queries)
        texts = {each.document: each.text for each in pool}
        lines = [f"Query: {query}" for query in queries]
        lines += [f"Evidence: {texts[document]}" for document in selected]
        return "\n".join(
            shortened(" ".join(line.split()), characters // len(lines) - 1) for line in lines
        )

    def score(self, instance: Instance, submissions: Sequence[Submission]) -> list[Verdict]:
        question = Question.model_validate(instance.data)
        corpus, place = open_corpus(self.index_folder(instance)), trace_place(instance)
        return [score_trace(question, corpus, each.trace, place) for each in submissions]

    def measure_set(self, submissions: Sequence[Submission]) -> dict[str, float]:
        answers = [s.answer for s in submissions[:ANSWERED_ATTEMPTS] if s.answer is not None]
        if len(answers) < ANSWERED_ATTEMPTS:
            return {}
        # Rounded, since the last bit of a logarithm depends on the C library.
        value = round(diversity([final_reply(answer) or "" for answer in answers]), 9)
        return {f"surface@{ANSWERED_ATTEMPTS}": value}

    def baseline(self, name: str, source: Path | None) -> Baseline:
        def draw(instance: Instance, random: Random) -> Submission:
            attempt = Attempt(open_corpus(self.index_folder(instance)))
            attempt.search([instance.data["question"]])
            attempt.labels = random.sample(list(attempt.pool), min(MAX_SELECTED, len(attempt.pool)))
            return Submission(" ".join(attempt.labels), attempt.trace())

        return Baseline(draw)
