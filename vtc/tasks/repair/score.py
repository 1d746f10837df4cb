"""Turns diffs into their verdicts."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from vtc.errors import Unavailable
from vtc.tasks.interface import NO_KNOWN_ANSWER, Verdict
from vtc.tasks.repair.environment import Environment
from vtc.tasks.repair.git import scratch_repository
from vtc.tasks.repair.patches import Change, NoCredit, apply_patch, read_patch
from vtc.tasks.repair.sites import outcome_keys

Applied = dict[str, tuple[bytes, list[Change]]]  # a patch and its changes, by the output


def score_diffs(
    environment: Environment, outputs: Sequence[str], *, needs_self_test: bool = True
) -> list[Verdict]:
    """Returns a verdict for each diff.

    A failed self-test raises `Unavailable` with `needs_self_test`, and is recorded otherwise.
    """
    applied, verdicts = _apply(environment, outputs)
    patches = [patch for patch, _ in applied.values()]
    failure = environment.self_test() if environment.has_new(patches) else None
    if failure and needs_self_test:
        raise Unavailable(str(failure))
    how = failure.how if failure else None
    results = environment.validate(patches, how)
    if patches and not failure and not environment.known_fixes():
        how = NO_KNOWN_ANSWER
    for (output, (_, changes)), result in zip(applied.items(), results, strict=True):
        if result.passed:
            sites, product = outcome_keys(changes)
            verdict = Verdict("ok", 1.0, [sites], {"surface": [output], "product_code": [product]})
        else:
            verdict = _no_credit("over_limit" if result.hit_a_limit else "test_failed")
        verdicts[output] = verdict._replace(environment=environment.digest)
    return [verdicts[output]._replace(failed_self_test=how) for output in outputs]


def needs_image(environment: Environment, outputs: Sequence[str]) -> bool:
    """Tells whether scoring these diffs would run a test."""
    applied, _ = _apply(environment, outputs)
    return environment.has_new([patch for patch, _ in applied.values()])


def _apply(environment: Environment, outputs: Sequence[str]) -> tuple[Applied, dict[str, Verdict]]:
    """Returns the diffs that apply to the repository, and the verdicts of the others."""
    applied: Applied = {}
    verdicts: dict[str, Verdict] = {}

    def apply(output: str) -> None:
        with scratch_repository() as repository:
            try:
                patch = read_patch(output, repository)
                applied[output] = patch.text, apply_patch(patch, environment.snapshot(), repository)
            except NoCredit as reason:
                verdicts[output] = _no_credit(str(reason))

    with ThreadPoolExecutor(environment.workers) as pool:
        list(pool.map(apply, outputs))
    return applied, verdicts


def _no_credit(status: str) -> Verdict:
    return Verdict(status, 0.0, [], {"surface": [], "product_code": []})
