"""Two configurations on the same instances."""

from collections.abc import Sequence
from itertools import groupby, islice

import numpy as np
import polars as pl

from vtc import stats
from vtc.analysis.curves import Rows, at_tokens, every_budget, number, with_intervals
from vtc.analysis.runs import ScoredRun, check_paired
from vtc.errors import InputError
from vtc.settings.options import Bootstrap

MAX_SEARCHED_K = 1000


def paired_rows(
    a: ScoredRun,
    b: ScoredRun,
    ks: Sequence[int],
    tokens: Sequence[int],
    bootstrap: Bootstrap,
    unit: str,
) -> Rows:
    """B minus A at each budget, of tokens if there are any and otherwise of attempts."""
    _check_comparable(a, b)
    if tokens:
        axis, budgets = "tokens", tokens
        first, second = at_tokens(a, tokens, unit), at_tokens(b, tokens, unit)
    else:
        axis, budgets = "k", ks or every_budget(min(a.largest_k, b.largest_k))
        first, second = a.per_instance(budgets, unit), b.per_instance(budgets, unit)
    differences = with_intervals(second - first, "difference", bootstrap)
    means = ([number(stats.mean(column)) for column in side.T.tolist()] for side in (first, second))
    changes = {} if tokens else {"lead_changes_at": next(islice(leads(a, b, unit), 1, None), None)}
    return [
        {"task": a.configuration.task, axis: budget, "a": x, "b": y} | difference | changes
        for budget, x, y, difference in zip(budgets, *means, differences, strict=True)
    ]


def leads(a: ScoredRun, b: ScoredRun, unit: str) -> dict[int, str]:
    """Each k at which one side goes ahead, with that side. A tie changes nothing."""
    ks = range(1, min(a.largest_k, b.largest_k, MAX_SEARCHED_K) + 1)
    signs = np.sign(stats.difference(*(run.per_instance(ks, unit).mean(axis=0) for run in (b, a))))
    ahead = [(k, "B" if sign > 0 else "A") for k, sign in zip(ks, signs, strict=True) if sign]
    return dict(next(stretch) for _, stretch in groupby(ahead, lambda pair: pair[1]))


def _check_comparable(a: ScoredRun, b: ScoredRun) -> None:
    check_paired(a, b)
    pairs = [
        ("editions", a.configuration.edition, b.configuration.edition),
        ("versions of the scorer", *(run.provenance.toolchain.get("scorer") for run in (a, b))),
    ]
    ours, theirs = (
        dict(run.draws.select("instance", "instance_fingerprint").drop_nulls().unique().rows())
        for run in (a, b)
    )
    pairs += [
        (f"fingerprints of {name!r}", ours.get(name), theirs.get(name)) for name in a.instances
    ]
    for what, first, second in pairs:
        if first and second and first != second:
            raise InputError(f"{a.configuration} and {b.configuration} have different {what}")
    found_a, found_b = (pl.DataFrame(run.found()._asdict()) for run in (a, b))
    shared = found_a.join(found_b, ["instance", "outcome"])
    if (unequal := ~np.isclose(shared["weight"], shared["weight_right"], rtol=1e-9, atol=0)).any():
        name = a.instances[shared["instance"].to_numpy()[unequal].min()]
        raise InputError(f"an outcome of instance {name!r} has another weight in A than in B")
