"""Results of benchmarks that have already judged their samples."""

import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, StrictBool

from vtc.errors import InputError
from vtc.records.draws import OWN_LABELS, Label
from vtc.records.files import Placed, stem
from vtc.utils.jsonl import read_objects, validate

_CRUXEVAL_NAME = re.compile(
    r"(?P<model>.+)_temp(?P<temperature>\d+(?:\.\d+)?)_(?P<mode>input|output)"
)


class _CruxEval(BaseModel):
    raw_generations: dict[str, list[str]]
    raw_scored_generations: dict[str, list[StrictBool]]


class _EvalPlusSample(BaseModel):
    solution: str
    base_status: str
    plus_status: str | None = None  # with --base-only


class _EvalPlus(BaseModel):
    hash: str | None = None
    eval: dict[str, list[_EvalPlusSample]]


class _NoveltyBench(BaseModel):
    id: Label
    model: str | None = None
    generations: list[str]
    partition: list[int]


def _judged(answer: str, passed: bool) -> dict[str, Any]:
    outcome = answer.strip() or "(empty)"
    return {"quality": float(passed), "outcomes": [outcome] if passed else []}


def cruxeval(path: Path, document: dict[str, Any]) -> Placed:
    results = validate(_CruxEval, document, str(path))
    labels = {"task": "cruxeval"}
    if named := _CRUXEVAL_NAME.fullmatch(stem(path)):
        labels = named.groupdict()
        labels["task"] = f"cruxeval_{labels.pop('mode')}"
    for name in results.raw_generations | results.raw_scored_generations:
        answers = results.raw_generations.get(name, [])
        verdicts = results.raw_scored_generations.get(name, [])
        place = f"{path}, {name}"
        _check_lengths(place, answers, verdicts)
        for number, (answer, passed) in enumerate(zip(answers, verdicts, strict=True)):
            draw = {"instance": name, "draw": number, "output": answer}
            yield place, labels | draw | _judged(answer, passed)


def evalplus(path: Path, document: dict[str, Any]) -> Placed:
    """A sample passes if it passes the base tests, and the extra ones if they were run."""
    results = validate(_EvalPlus, document, f"{path}, read as results of EvalPlus 0.2.1 or later")
    extra = any(sample.plus_status for samples in results.eval.values() for sample in samples)
    labels = {"task": "evalplus" if extra else "evalplus_base", "edition": results.hash}
    for name, samples in results.eval.items():
        _check_lengths(f"{path}, {name}", samples, samples)
        for number, sample in enumerate(samples):
            passed = sample.base_status == "pass" and (sample.plus_status == "pass" or not extra)
            draw = {"instance": name, "draw": number, "output": sample.solution}
            yield f"{path}, {name}", labels | draw | _judged(sample.solution, passed)


def noveltybench(path: Path) -> Placed:
    for place, fields in read_objects(path):
        prompt = validate(_NoveltyBench, fields, place)
        _check_lengths(place, prompt.generations, prompt.partition)
        labels = {"task": "noveltybench", "instance": prompt.id, "toolchain": OWN_LABELS}
        labels |= {"model": prompt.model} if prompt.model else {}
        for number, (text, part) in enumerate(
            zip(prompt.generations, prompt.partition, strict=True)
        ):
            yield place, labels | {"draw": number, "output": text, "outcomes": [part]}


def _check_lengths(place: str, samples: list[Any], verdicts: list[Any]) -> None:
    if not samples or len(samples) != len(verdicts):
        raise InputError(f"{place}: {len(samples)} samples and {len(verdicts)} verdicts")
