"""Derives one problem's references and bug classes, as the paper's appendix C.4 does."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial

from pydantic import BaseModel, Field

from vtc.tasks.bugs.judge import (
    CompileFailure,
    Judge,
    NeedsAnotherProcessor,
    Unjudgeable,
    same_output,
)
from vtc.tasks.bugs.problem import FrozenProblem, Problem, as_bytes

PROBE_TESTS = 80
MAX_REFERENCES = 5
FEWEST_REFERENCES = 3
FEWEST_INCORRECT = 5

Pattern = tuple[bool, ...]  # for each test of the probe, whether a program fails it


class Derived(BaseModel):
    """Holds either the frozen problem, or the reason why there is none."""

    frozen: FrozenProblem | None = None
    dropped_because: str | None = None
    dropped_programs: dict[str, int] = Field(default_factory=dict)  # by reason


def static_objection(problem: Problem) -> str | None:
    """Returns a reason to drop a problem that shows without running it, if there is one."""
    objections = {
        "needs file I/O": problem.uses_files,
        "has an image": "<image>" in problem.statement,
        f"fewer than {FEWEST_REFERENCES} accepted C++ programs": (
            len(problem.accepted) < FEWEST_REFERENCES
        ),
        f"fewer than {FEWEST_INCORRECT} incorrect C++ programs": (
            len(problem.incorrect) < FEWEST_INCORRECT
        ),
        "no stored test": not problem.tests,
    }
    return next((reason for reason, applies in objections.items() if applies), None)


def derive(problem: Problem, judge: Judge) -> Derived:
    """Runs a problem's programs on its first tests, and groups them by the tests that they fail."""
    left_out: Counter[str] = Counter()
    usable = partial(_usable, problem, judge, left_out)

    def drop(reason: str) -> Derived:
        return Derived(dropped_because=reason, dropped_programs=left_out)

    try:
        references = [source for source, _ in usable(problem.accepted[:MAX_REFERENCES], "accepted")]
        if len(references) < FEWEST_REFERENCES:
            return drop(f"fewer than {FEWEST_REFERENCES} accepted programs pass the probe")
        members: dict[Pattern, list[str]] = {}
        for source, pattern in usable(dict.fromkeys(problem.incorrect), "incorrect"):
            members.setdefault(pattern, []).append(source)
    except NeedsAnotherProcessor:
        # Leaving out only that program would give other classes than on another machine.
        return drop("a program needs another processor")
    if not members:
        return drop("no incorrect program fails the probe")
    frozen = FrozenProblem(
        statement=problem.statement,
        limits=problem.limits,
        references=references,
        classes={f"class-{n}": sources for n, sources in enumerate(members.values(), 1)},
        stored_inputs=list(dict.fromkeys(stdin for stdin, _ in problem.tests)),
    )
    return Derived(frozen=frozen, dropped_programs=left_out)


def _usable(
    problem: Problem, judge: Judge, left_out: Counter[str], sources: Iterable[str], kind: str
) -> Iterator[tuple[str, Pattern]]:
    """Yields the sources that the probe keeps, and counts the others in `left_out` by reason."""
    for source in sources:
        judge.release_programs()  # the probe never returns to an earlier program
        try:
            found = _probe(source, problem, judge, is_accepted=kind == "accepted")
        except NeedsAnotherProcessor:
            raise
        except Unjudgeable:
            found = "beyond the judge (such as threads)"
        if isinstance(found, str):
            left_out[f"{kind}, but {found}"] += 1
        else:
            yield source, found


def _probe(source: str, problem: Problem, judge: Judge, *, is_accepted: bool) -> Pattern | str:
    """Returns the tests that a program fails, or the reason why it is not used."""
    program, tests = judge.compile(source), problem.tests[:PROBE_TESTS]
    if isinstance(program, CompileFailure):
        return "does not compile"

    def failures() -> Iterator[bool]:
        for stdin, expected in tests:
            run = judge.run(program, as_bytes(stdin), problem.limits)
            yield not (run.ok and same_output(as_bytes(expected), run.output))

    if is_accepted and any(failures()):
        return "fails the probe"
    pattern = (False,) * len(tests) if is_accepted else tuple(failures())
    if not (is_accepted or any(pattern)):
        return "passes the probe"
    if any(a != b for a, b in zip(pattern, failures(), strict=True)):
        return "its verdicts do not repeat"
    return pattern
