"""Reads the results of benchmarks that have already judged their samples."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, StrictBool

from vtc.errors import InputError
from vtc.records.draws import OWN_LABELS
from vtc.utils.jsonl import PlacedObjects
from vtc.utils.text_files import unpacked_name
from vtc.utils.validation import validate

_NUMBER = r"(?P<temperature>\d+(?:\.\d+)?)"
_CRUXEVAL_NAME = re.compile(rf"(?P<model>.+)_temp{_NUMBER}_(?P<mode>input|output)")
_LIVECODEBENCH_NAME = re.compile(
    rf"(?:Scenario\.)?(?P<scenario>[a-z]+)_\d+_{_NUMBER}(?P<cot>_cot)?_eval_all"
)


class _CruxEval(BaseModel):
    raw_generations: dict[str, list[str]]
    raw_scored_generations: dict[str, list[StrictBool]]


class _EvalPlusSample(BaseModel):
    solution: str
    base_status: str
    plus_status: str | None = None  # with --base-only


class _BigCodeBenchSample(BaseModel):
    solution: str
    status: str


class _Evaluation(BaseModel):
    hash: str | None = None
    eval: dict[str, list[_EvalPlusSample | _BigCodeBenchSample]]


class _LiveCodeBench(BaseModel):
    question_id: str | int | None = None
    id: str | int | None = None  # of a code-execution problem
    test_id: str | int | None = None  # of a test whose output is predicted
    code_list: list[str | None] | None = None
    pred_list: list[str | None] = []
    graded_list: list[StrictBool]


class _NoveltyBench(BaseModel):
    id: str | int
    model: str | None = None
    prompt: str | None = None
    generations: list[str]
    partition: list[int]


def cruxeval(path: Path, only_passing: bool, place: str, document: dict[str, Any]) -> PlacedObjects:
    results = validate(_CruxEval, document, place)
    labels = {"task": "cruxeval"}
    if named := _CRUXEVAL_NAME.fullmatch(unpacked_name(path).stem):
        labels = named.groupdict()
        labels["task"] = f"cruxeval_{labels.pop('mode')}"
    for name in results.raw_generations | results.raw_scored_generations:
        answers, verdicts = (
            results.raw_generations.get(name, []),
            results.raw_scored_generations.get(name, []),
        )
        yield from _judged(
            f"{place}, {name}", labels | {"instance": name}, answers, verdicts, only_passing
        )


def evalplus_or_bigcodebench(place: str, document: dict[str, Any]) -> PlacedObjects:
    """An EvalPlus sample passes if it passes the base tests, and the extra ones if they ran."""
    results = validate(
        _Evaluation,
        document,
        f"{place}, read as results of BigCodeBench, or of EvalPlus 0.2.1 or later",
    )
    evalplus = [
        s for samples in results.eval.values() for s in samples if isinstance(s, _EvalPlusSample)
    ]
    extra = any(sample.plus_status for sample in evalplus)
    task = "bigcodebench" if not evalplus else "evalplus" if extra else "evalplus_base"

    def passed(sample: _EvalPlusSample | _BigCodeBenchSample) -> bool:
        if isinstance(sample, _BigCodeBenchSample):
            return sample.status == "pass"
        return sample.base_status == "pass" and (sample.plus_status == "pass" or not extra)

    for name, samples in results.eval.items():
        labels = {"task": task, "edition": results.hash, "instance": name}
        yield from _judged(
            f"{place}, {name}", labels, [s.solution for s in samples], list(map(passed, samples))
        )


def livecodebench(
    path: Path, only_passing: bool, place: str, fields: dict[str, Any]
) -> PlacedObjects:
    problem = validate(_LiveCodeBench, fields, f"{place}, read as results of LiveCodeBench")
    ids = (problem.question_id if problem.id is None else problem.id, problem.test_id)
    labels = {"task": "livecodebench", "instance": "/".join(str(i) for i in ids if i is not None)}
    # LiveCodeBench writes MODEL/SCENARIO_N_TEMPERATURE_eval_all.json.
    if named := _LIVECODEBENCH_NAME.fullmatch(unpacked_name(path).stem):
        labels |= {
            "model": path.parent.name + (named["cot"] or ""),
            "temperature": named["temperature"],
        }
        labels["task"] = f"livecodebench_{named['scenario']}"
    answers = problem.pred_list if problem.code_list is None else problem.code_list
    return _judged(
        f"{place} ({labels['instance']})",
        labels,
        [each or "" for each in answers],
        problem.graded_list,
        only_passing,
    )


def noveltybench(place: str, fields: dict[str, Any]) -> PlacedObjects:
    prompt = validate(_NoveltyBench, fields, place)
    if not prompt.generations or len(prompt.generations) != len(prompt.partition):
        raise InputError(
            f"{place}: There are {len(prompt.generations)} generations and {len(prompt.partition)} "
            "classes, but each generation needs one class."
        )
    labels = {
        "task": "noveltybench",
        "model": prompt.model,
        "instance": prompt.id,
        "toolchain": OWN_LABELS,
    }
    for number, (text, part) in enumerate(zip(prompt.generations, prompt.partition, strict=True)):
        asked = {"prompt": prompt.prompt} if prompt.prompt and not number else {}
        yield place, labels | asked | {"draw": number, "output": text, "outcomes": [str(part)]}


def _judged(
    place: str,
    labels: dict[str, Any],
    answers: Sequence[str],
    verdicts: Sequence[bool],
    only_passing: bool = False,
) -> PlacedObjects:
    """Yields an instance's draws. One without a verdict, or without a sample, is an error."""
    if len(verdicts) > len(answers):
        raise InputError(
            f"{place}: There are {len(answers)} samples and {len(verdicts)} verdicts, but each "
            "sample needs one verdict."
        )
    if 0 < len(verdicts) < len(answers) and not only_passing:
        raise InputError(
            f"{place}: There are {len(answers)} samples and {len(verdicts)} verdicts, so it is not "
            "known which answers passed. For pass@k with the others as failed attempts, add "
            "outcome=pass and errors=empty."
        )
    for number, (answer, passed) in enumerate(zip(answers, verdicts, strict=False)):
        outcomes = [answer.strip() or "(empty)"] if passed else []
        yield (
            place,
            labels
            | {"draw": number, "output": answer, "quality": float(passed), "outcomes": outcomes},
        )
    for number in range(len(verdicts), len(answers) or 1):
        yield place, labels | {"draw": number, "outcomes": [], "error": "it has no verdict"}
