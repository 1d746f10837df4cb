"""Reads the results of benchmarks that have already judged their samples."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.readers.source import Fields
from vtc.utils.jsonl import PlacedObjects
from vtc.utils.text_files import unpacked_name

_NUMBER = r"(?P<temperature>\d+(?:\.\d+)?)"
_CRUXEVAL_NAME = re.compile(rf"(?P<model>.+)_temp{_NUMBER}_(?P<mode>input|output)")
_LIVECODEBENCH_NAME = re.compile(
    rf"(?:Scenario\.)?(?P<scenario>[a-z]+)_\d+_{_NUMBER}(?P<cot>_cot)?_eval_all"
)


def cruxeval(path: Path, only_passing: bool, place: str, document: Fields) -> PlacedObjects:
    """Yields the draws in one of CRUXEval's files of results."""
    labels = {"task": "cruxeval"}
    if named := _CRUXEVAL_NAME.fullmatch(unpacked_name(path).stem):
        labels = named.groupdict()
        labels["task"] = f"cruxeval_{labels.pop('mode')}"
    answers, verdicts = document["raw_generations"], document["raw_scored_generations"]
    for name in answers | verdicts:
        samples = answers.get(name, []), verdicts.get(name, [])
        yield from _judged(f"{place}, {name}", labels | {"instance": name}, *samples, only_passing)


def evalplus_or_bigcodebench(place: str, document: Fields) -> PlacedObjects:
    """Yields the draws of either tool.

    An EvalPlus sample passes if it passes the base tests, and the extra ones if they ran.
    """
    every = [sample for samples in document["eval"].values() for sample in samples]
    task, tests = "bigcodebench", ["status"]
    if any(sample.get("plus_status") for sample in every):
        task, tests = "evalplus", ["base_status", "plus_status"]
    elif any("base_status" in sample for sample in every):
        task, tests = "evalplus_base", ["base_status"]
    for name, samples in document["eval"].items():
        labels = {"task": task, "edition": document.get("hash"), "instance": name}
        verdicts = [all(sample[each] == "pass" for each in tests) for sample in samples]
        yield from _judged(f"{place}, {name}", labels, [s["solution"] for s in samples], verdicts)


def livecodebench(path: Path, only_passing: bool, place: str, problem: Fields) -> PlacedObjects:
    """Yields the draws of one of LiveCodeBench's problems."""
    # A problem of code execution has its own id, and so has a test whose output is predicted.
    ids = (problem.get("id", problem.get("question_id")), problem.get("test_id"))
    labels = {"task": "livecodebench", "instance": "/".join(str(i) for i in ids if i is not None)}
    # LiveCodeBench writes MODEL/SCENARIO_N_TEMPERATURE_eval_all.json.
    if named := _LIVECODEBENCH_NAME.fullmatch(unpacked_name(path).stem):
        labels["model"] = path.parent.name + (named["cot"] or "")
        labels["temperature"] = named["temperature"]
        labels["task"] = f"livecodebench_{named['scenario']}"
    answers = [each or "" for each in problem.get("code_list") or problem.get("pred_list", [])]
    place = f"{place} ({labels['instance']})"
    return _judged(place, labels, answers, problem["graded_list"], only_passing)


def _judged(
    place: str, labels: Any, answers: Any, verdicts: Sequence[bool], only_passing: bool = False
) -> PlacedObjects:
    """Yields an instance's draws. One without a verdict, or without a sample, is an error."""
    if not (isinstance(answers, list) and all(type(each) is bool for each in verdicts)):
        raise TypeError("its samples must be a list, and each verdict true or false")
    if len(verdicts) > len(answers) or (0 < len(verdicts) < len(answers) and not only_passing):
        raise InputError(
            f"{place}: There are {len(answers)} samples and {len(verdicts)} verdicts, so it is not "
            "known which answers passed. For pass@k with the samples that lack a verdict as failed "
            "attempts, add outcome=pass and errors=empty."
        )
    for number, (answer, passed) in enumerate(zip(answers, verdicts, strict=False)):
        outcomes = [answer.strip() or "(empty)"] if passed else []
        draw = {"draw": number, "output": answer, "quality": float(passed), "outcomes": outcomes}
        yield place, labels | draw
    for number in range(len(verdicts), len(answers) or 1):
        yield place, labels | {"draw": number, "outcomes": [], "error": "it has no verdict"}
