"""Scores draws of one edition. Equal submissions to an instance are scored once."""

import json
import platform
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, takewhile
from typing import NamedTuple

from vtc.console import progress
from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.records.draws import Draw, Submission, Verdict
from vtc.records.editions import Edition, Instance
from vtc.tasks.interface import Task


class _Batch(NamedTuple):
    instance: Instance
    submissions: list[Submission]
    slots: list[int]  # where each verdict goes


def full_toolchain(task: Task) -> dict[str, str]:
    return {"scorer": str(task.version), **task.toolchain(), "architecture": platform.machine()}


def check_instance(draw: Draw, edition: Edition, place: str) -> Instance:
    if draw.instance not in edition.instances:
        raise InputError(
            f"{place}: the {edition.name} edition of {edition.task} has no instance "
            f"{draw.instance!r}; its ids look like {next(iter(edition.instances))!r}"
        )
    instance = edition.instances[draw.instance]
    if draw.instance_fingerprint not in (None, instance.fingerprint):
        raise InputError(
            f"{place}: the draw's fingerprint of instance {draw.instance!r} is not that of the "
            f"{edition.name} edition here, so the model was asked something else"
        )
    return instance


def judge(
    task: Task, edition: Edition, draws: Sequence[Draw], executor: Executor
) -> list[Verdict | Unavailable]:
    """For each draw its verdict, or why this machine cannot score its instance."""
    slot_of: dict[object, int] = {}
    slots = []
    distinct: dict[str, list[tuple[Submission, int]]] = {}
    for draw in draws:
        trace = None if draw.trace is None else json.dumps(draw.trace)
        submission = draw.submission
        identity = (draw.instance, draw.output, trace, draw.answer, submission.cut_off)
        if identity not in slot_of:
            slot_of[identity] = len(slot_of)
            distinct.setdefault(draw.instance, []).append((submission, slot_of[identity]))
        slots.append(slot_of[identity])

    if len(slot_of) <= task.worth_a_process:
        task = replace(task, workers=executor.cores)
        executor = Executor(workers=1)
    batches = list(_batches(edition, distinct, task.batch_size))
    verdicts: dict[int, Verdict | Unavailable] = {}
    with progress(f"Scoring {edition.task}", len(slot_of), "answers") as bar:
        for batch, results in executor.run(partial(_score_batch, task), batches):
            verdicts.update(zip(batch.slots, results, strict=True))
            bar.update(len(results))
    return _with_set_measures(task, draws, [verdicts[slot] for slot in slots])


def _with_set_measures(
    task: Task, draws: Sequence[Draw], verdicts: list[Verdict | Unavailable]
) -> list[Verdict | Unavailable]:
    sets: dict[object, dict[int, int]] = {}  # each draw's index, by its number
    for index, draw in enumerate(draws):
        if draw.chain is None:
            sets.setdefault((draw.configuration, draw.instance), {})[draw.draw] = index
    for indices in sets.values():
        unbroken = takewhile(indices.__contains__, count())
        measures = task.measure_set([draws[indices[number]].submission for number in unbroken])
        if measures and isinstance(first := verdicts[indices[0]], Verdict):
            verdicts[indices[0]] = first._replace(set_measures=measures)
    return verdicts


def _batches(
    edition: Edition, distinct: dict[str, list[tuple[Submission, int]]], size: int
) -> Iterator[_Batch]:
    for name, pairs in distinct.items():
        for start in range(0, len(pairs), size):
            submissions, slots = zip(*pairs[start : start + size], strict=True)
            yield _Batch(edition.instances[name], list(submissions), list(slots))


def _score_batch(task: Task, batch: _Batch) -> Sequence[Verdict | Unavailable]:
    try:
        return task.score(batch.instance, batch.submissions)
    except Unavailable as reason:
        return [reason] * len(batch.submissions)
