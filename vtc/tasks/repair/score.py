"""From diffs to their verdicts."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from vtc.errors import Unavailable
from vtc.tasks.interface import Verdict
from vtc.tasks.repair.environment import Environment
from vtc.tasks.repair.git import scratch_repository
from vtc.tasks.repair.patches import Change, NoCredit, apply_patch, read_patch
from vtc.tasks.repair.sites import outcome_keys


def score_diffs(
    environment: Environment, outputs: Sequence[str], *, needs_self_test: bool = True
) -> list[Verdict]:
    """Raises `Unavailable` for a failed self-test if it `needs_self_test`, or else records it."""
    verdicts: dict[str, Verdict] = {}
    applied: dict[str, tuple[bytes, list[Change]]] = {}

    def apply(output: str) -> None:
        with scratch_repository() as repository:
            try:
                patch = read_patch(output, repository)
                applied[output] = patch.text, apply_patch(patch, environment.snapshot(), repository)
            except NoCredit as reason:
                verdicts[output] = _no_credit(str(reason))

    with ThreadPoolExecutor(environment.workers) as pool:
        list(pool.map(apply, outputs))
    patches = [patch for patch, _ in applied.values()]
    failure = environment.self_test() if environment.has_new(patches) else None
    if failure and needs_self_test:
        raise Unavailable(str(failure))
    how = failure.how if failure else None
    results = environment.validate(patches, how)
    for (output, (_, changes)), result in zip(applied.items(), results, strict=True):
        if result.passed:
            sites, product = outcome_keys(changes)
            verdict = Verdict("ok", 1.0, [sites], {"surface": [output], "product_code": [product]})
        else:
            verdict = _no_credit("over_limit" if result.hit_a_limit else "test_failed")
        verdicts[output] = verdict._replace(environment=environment.digest)
    return [verdicts[output]._replace(failed_self_test=how) for output in outputs]


def _no_credit(status: str) -> Verdict:
    return Verdict(status, 0.0, [], {"surface": [], "product_code": []})
