"""Turns a reply into its verdict."""

from functools import cache, lru_cache
from itertools import combinations

from vtc.errors import Unavailable
from vtc.tasks.bugs.answer import MAX_INPUTS, extract_inputs
from vtc.tasks.bugs.judge import CompileFailure, Judge, Program, same_output
from vtc.tasks.bugs.problem import FrozenProblem, as_bytes
from vtc.tasks.interface import Verdict
from vtc.thinking import final_reply
from vtc.utils.fingerprint import fingerprint

MAX_SURFACE_KEY_LENGTH = 200


class ProblemScorer:
    """Scores the replies to one problem, and remembers what each input did.

    Raises `Unavailable` unless every frozen program builds here as it did when it was frozen.
    """

    def __init__(self, problem: FrozenProblem, judge: Judge) -> None:
        self._judge = judge
        self._limits = problem.limits
        self._references = list(map(self._compile, problem.references))
        self._classes = {
            name: list(map(self._compile, members)) for name, members in problem.classes.items()
        }
        # An output may be huge, so only those of the latest reply are kept.
        self._expected = lru_cache(MAX_INPUTS)(self._agreed_output)
        self._is_valid = cache(lambda text: self._expected(text) is not None)
        self._exposes = cache(self._fails_a_member)

    def score(self, reply: str) -> Verdict:
        """Credits each class of which a valid input in the reply makes some member fail."""
        text = final_reply(reply)
        if text is None:
            return _no_credit("unfinished_thinking")
        if not (inputs := extract_inputs(text)):
            return _no_credit("no_input")
        valid = [each for each in dict.fromkeys(inputs) if each and self._is_valid(each)]
        if not valid:
            return _no_credit("no_valid_input")

        exposed: set[str] = set()
        useful = []
        for each in valid:
            new = [c for c in self._classes if c not in exposed and self._exposes(each, c)]
            # A class that the attempt has already matters only for whether this input is useful.
            if new or any(self._exposes(each, c) for c in sorted(exposed)):
                useful.append(each)
            exposed.update(new)
        if not exposed:
            return _no_credit("nothing_exposed")
        outcomes = {name: 1 / len(self._classes) for name in self._classes if name in exposed}
        quality = sum(each in useful for each in inputs) / len(inputs)
        return Verdict("ok", quality, outcomes, {"surface": list(map(_surface_key, useful))})

    def _compile(self, source: str) -> Program:
        program = self._judge.compile(source)
        if isinstance(program, CompileFailure):
            raise Unavailable(f"This g++ rejects one of its programs: {program.message}")
        return program

    def _agreed_output(self, text: str) -> bytes | None:
        """Returns the output that the references agree on, or None if the input is invalid."""
        runs = (self._judge.run(each, _stdin(text), self._limits) for each in self._references)
        outputs = [run.output for run in runs if run.ok]
        agree = len(outputs) >= 2 and all(same_output(*pair) for pair in combinations(outputs, 2))
        return outputs[0] if agree else None

    def _fails_a_member(self, text: str, name: str) -> bool:
        if (expected := self._expected(text)) is None:
            return False
        runs = (self._judge.run(each, _stdin(text), self._limits) for each in self._classes[name])
        return any(not (run.ok and same_output(expected, run.output)) for run in runs)


def _stdin(text: str) -> bytes:
    return as_bytes(text) + b"\n"


def _surface_key(text: str) -> str:
    """Returns an input's key, which is never blank. A long one is cut, to keep scores small."""
    if len(text) <= MAX_SURFACE_KEY_LENGTH and text.strip():
        return text
    return f"{text[:MAX_SURFACE_KEY_LENGTH]}... {fingerprint(text)}"


def _no_credit(status: str) -> Verdict:
    return Verdict(status, 0.0, {}, {"surface": []})
