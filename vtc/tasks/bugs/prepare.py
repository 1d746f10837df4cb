"""Builds an edition: filters the problems, derives each one once, and says what was dropped."""

import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.executor import Executor
from vtc.tasks.bugs.classes import Derived, derive, static_objection
from vtc.tasks.bugs.judge import Limits, shared_judge, toolchain
from vtc.tasks.bugs.problem import FrozenProblem, Problem
from vtc.tasks.interface import Instance, Prepared, PrepareRequest
from vtc.utils.cache import CacheFile
from vtc.utils.console import some, tracked
from vtc.utils.fingerprint import file_sha256, fingerprint
from vtc.utils.paths import task_workspace

# Raise it when the same problem and toolchain would be derived differently.
METHOD = 2
PAPER_COUNTS = "; the paper has 188 problems and 6,422 classes"


def prepare(request: PrepareRequest, workspace: Path) -> Prepared:
    """Derives the bug classes of each requested problem that qualifies."""
    problems, provenance = _load(request, workspace)
    if unknown := set(request.instances or ()) - {problem.id for problem in problems}:
        raise InputError(
            f"The source has no problem {some(sorted(map(repr, unknown)))}. It has "
            f"{some((problem.id for problem in problems), 3)}."
        )
    problems = [problem for problem in problems if request.wants(problem.id)]

    results = {p.id: Derived(dropped_because=static_objection(p)) for p in problems}
    eligible = [p for p in problems if not results[p.id].dropped_because]
    # The longest first, so that no core is left alone with one at the end.
    eligible.sort(key=lambda problem: -len(problem.incorrect))
    derived = _derive_all(eligible, request.executor, workspace)
    results.update(tracked(derived, "Deriving bug classes", len(eligible), "problems"))

    instances = [_instance(name, r.frozen) for name, r in results.items() if r.frozen]
    notes = _what_was_dropped(results)
    if not instances:
        raise InputError("\n".join(["No problem is left. These are the reasons:", *notes]))
    classes = sum(instance.facts["classes"] for instance in instances)
    notes.append(
        f"{len(problems)} problems, {len(eligible)} pass the static filters, {len(instances)} "
        f"kept with {classes:,} classes" + (PAPER_COUNTS if request.edition == "paper" else "")
    )
    return Prepared(instances, provenance | {"method": METHOD, "toolchain": toolchain()}, notes)


def _load(request: PrepareRequest, workspace: Path) -> tuple[list[Problem], dict[str, Any]]:
    if request.edition == "sample":
        files = sorted((Path(__file__).parent / "sample").glob("*.toml"))
        return list(map(_sample_problem, files)), {"source": "model-written"}
    from vtc.tasks.bugs import contests

    files = contests.find_files(request.source, workspace)
    checksums = sorted(map(file_sha256, files))
    if checksums == sorted(contests.PINNED.values()):
        origin = f"{contests.DATA_SET} at {contests.REVISION}"
    elif request.edition == "paper":
        raise InputError(
            f"{request.source} is not the pinned valid and test splits of CodeContests. For other "
            "problems, add edition=NAME."
        )
    else:
        origin = "user"
    return contests.read_problems(files), {"source": origin, "sha256": checksums}


def _sample_problem(path: Path) -> Problem:
    fields = tomllib.loads(path.read_text(encoding="utf-8"))
    return Problem(path.stem, limits=Limits.for_problem(fields.pop("seconds"), None), **fields)


def _derive_all(
    problems: list[Problem], executor: Executor, workspace: Path
) -> Iterator[tuple[str, Derived]]:
    """Yields each problem's id and result. These are cached, so an interrupted run can go on."""

    def cache_of(problem: Problem) -> CacheFile:
        content = problem._asdict() | {"limits": asdict(problem.limits)}
        return CacheFile(
            workspace / "derived" / f"{fingerprint([METHOD, toolchain(), content])}.log"
        )

    new = []
    for problem in problems:
        if stored := cache_of(problem).read():
            yield problem.id, Derived.model_validate(stored)
        else:
            new.append(problem)
    for problem, derived in executor.run(_derive, new) if new else ():
        cache_of(problem).add(derived.model_dump())
        yield problem.id, derived


def _derive(problem: Problem) -> Derived:
    with shared_judge(task_workspace("bugs") / "judge") as judge:  # the worker's own
        return derive(problem, judge)


def _instance(name: str, frozen: FrozenProblem) -> Instance:
    facts = {"references": len(frozen.references), "classes": len(frozen.classes)}
    return Instance(id=name, data=frozen.model_dump(), facts=facts)


def _what_was_dropped(results: dict[str, Derived]) -> list[str]:
    problems: dict[str, list[str]] = {}
    programs: Counter[str] = Counter()
    for name, result in results.items():
        programs.update(result.dropped_programs)
        if result.dropped_because:
            problems.setdefault(result.dropped_because, []).append(name)
    return [
        *(f"Dropped, {why} ({len(names)}): {', '.join(names)}" for why, names in problems.items()),
        *(f"Programs left out, {why}: {count}" for why, count in sorted(programs.items())),
    ]
