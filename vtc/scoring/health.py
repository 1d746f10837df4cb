"""Decides which instances' verdicts cannot be trusted, and when to stop scoring a task."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from vtc.records.draws import Verdict
from vtc.tasks.interface import NO_KNOWN_ANSWER
from vtc.utils.console import some

# More draws than both of these that a scorer cannot get through mean that it is broken.
MAX_SCORER_FAILURES = 5
MAX_SCORER_FAILURE_SHARE = 0.01
MAX_SCORER_FAILURES_WITHOUT_CREDIT = 1  # in one instance
MIN_SELF_TESTS_TO_STOP_EARLY = 20  # so that a few bad instances in a row stop nothing
_MAX_REASONS = 5  # in one message


def describe_refusals(refusals: Iterable[tuple[str, str, str]]) -> str:
    """Says why some instances have no scores. Each is given as its task, its name and the cause."""
    instances: dict[tuple[str, str], list[str]] = {}
    for task, instance, reason in sorted(refusals):
        instances.setdefault((task, reason), []).append(repr(instance))
    lines = [
        f"{some(names, 20)} of {task} could not be scored: {reason}"
        for (task, reason), names in instances.items()
    ]
    others = [name for names in list(instances.values())[_MAX_REASONS:] for name in names]
    return "\n".join(lines[:_MAX_REASONS] + ([f"Nor could {some(others, 20)}."] if others else []))


@dataclass
class Health:
    """Keeps track of what has gone wrong while one edition is scored."""

    task: str
    draws: int
    refusals: dict[str, str]  # why an instance has no scores, by its name
    self_tests: dict[str, bool] = field(default_factory=dict)  # whether it failed, by instance
    _failures: dict[str, Counter[str]] = field(default_factory=dict)  # statuses, by instance

    def record(
        self, instance: str, verdicts: Mapping[str, Verdict], draws: Mapping[str, int]
    ) -> None:
        """Notes some answers' verdicts. `draws` says how many draws gave each answer."""
        for answer, verdict in verdicts.items():
            if verdict.is_scorer_failure:
                self._failures.setdefault(instance, Counter())[verdict.status] += draws[answer]
            # Only an instance whose answers ran in its image has had a self-test.
            has_run = verdict.environment or verdict.failed_self_test
            if has_run and verdict.failed_self_test != NO_KNOWN_ANSWER:
                self.self_tests[instance] = bool(verdict.failed_self_test)

    def reason_to_stop(self) -> str | None:
        """Says why it is no use to go on, if the faults are too widespread for that."""
        return (
            (len(self._failures) > MAX_SCORER_FAILURES and self._broken_scorer())
            or (len(self.self_tests) >= MIN_SELF_TESTS_TO_STOP_EARLY and self._broken_machine())
            or None
        )

    def conclude(
        self, earning: Callable[[str], bool], instances: Sequence[str], has_credited: bool
    ) -> None:
        """Refuses each instance whose zeros may be our fault and not the model's.

        `instances` are those being scored. `earning` tells whether one of their answers has an
        outcome, and `has_credited` whether the scorer has given any credit before.
        """
        if reason := self._broken_machine():
            self.refusals |= {name: reason for name in instances if self.self_tests.get(name)}
        # Where each instance has one right answer, a scorer may fail on just that one.
        earns_nothing = bool(self._failures) and not (has_credited or any(map(earning, instances)))
        for name, statuses in list(self._failures.items()):
            is_repeated = statuses.total() > MAX_SCORER_FAILURES_WITHOUT_CREDIT
            if earns_nothing or (is_repeated and not earning(name)):
                reason = f"the scorer fails on {statuses.total()} of its draws and credits none"
                self.refusals.setdefault(name, f"{reason}, so the fault may be its own")
        if not self.reason_to_stop():
            self._failures = {n: s for n, s in self._failures.items() if n not in self.refusals}
        if reason := self._broken_scorer():
            self.refusals |= dict.fromkeys(self._failures, reason)

    def _broken_scorer(self) -> str | None:
        statuses = sum(self._failures.values(), Counter[str]())
        if statuses.total() <= max(MAX_SCORER_FAILURES, MAX_SCORER_FAILURE_SHARE * self.draws):
            return None
        return (
            f"the {self.task} scorer fails on {statuses.total()} of {self.draws} draws "
            f"({some(statuses)}), which is too many to be their fault"
        )

    def _broken_machine(self) -> str | None:
        failed, tested = sum(self.self_tests.values()), len(self.self_tests)
        if 2 * failed <= tested:
            return None
        return (
            f"{failed} of {tested} self-tests failed, which points at this machine and not at the "
            "instances. Check its memory, its disk and its processor's architecture"
        )
