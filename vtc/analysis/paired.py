"""Compares two configurations on the same instances."""

from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np
import polars as pl

from vtc import stats
from vtc.analysis.budgets import ATTEMPTS, TOKENS, Scale
from vtc.analysis.curves import Rows, every_budget, number, paired_estimates, round_budgets
from vtc.analysis.runs import (
    ScoredRun,
    check_outcomes_match,
    check_paired,
    shared_ceilings,
    size_columns,
)
from vtc.errors import InputError
from vtc.stats import Array

MAX_SEARCHED_K = 1000


def compare_runs(
    a: ScoredRun, b: ScoredRun, amounts: Sequence[float], unit: str, scale: Scale = ATTEMPTS
) -> tuple[Rows, str]:
    """Returns B minus A at each budget, and what that shows in words."""
    _check_comparable(a, b)
    budgets = amounts or every_budget(min(a.largest_k, b.largest_k))
    first, second = (scale.coverages(run, budgets, unit) for run in (a, b))
    ceilings = np.maximum(*(scale.ceilings(run, budgets, unit) for run in (a, b)))
    differences = stats.difference(second, first)
    found = paired_estimates(differences, ceilings, "difference")
    means = (map(number, stats.column_means(side)) for side in (first, second))
    changes = {} if scale.prices else {"lead_changes_at": _first_change_of_lead(a, b, unit)}
    rows = [
        _sides(a, b) | {scale.name: n, "a": x, "b": y} | estimate | changes | size_columns([a, b])
        for n, x, y, estimate in zip(budgets, *means, found, strict=True)
    ]
    summary = [_describe(rows, scale, differences, ceilings)]
    if not scale.prices:
        summary = with_equal_tokens(
            summary, [a, b], int(budgets[-1]), lambda n: [compare_runs(a, b, [n], unit, TOKENS)[1]]
        )
    return rows, " ".join(summary)


def differ_in_answers(runs: Sequence[ScoredRun]) -> bool:
    """Tells whether a draw has more answers in some runs, by their settings or their outcomes."""
    has_lists = len({run.lists_outcomes for run in runs}) > 1 and all(map(TOKENS.can_price, runs))
    return has_lists or len({run.answers for run in runs}) > 1


def with_equal_tokens(
    at_equal_k: list[str], runs: Sequence[ScoredRun], k: int, at_tokens: Callable[[int], list[str]]
) -> list[str]:
    """Adds the result at equal tokens to some findings, if a draw's answers differ in number.

    That budget is what k draws of the cheapest run cost, which all the others reach too.
    """
    if not differ_in_answers(runs):
        return at_equal_k
    reason = "A draw has more answers in some of these configurations than in others."
    if all(map(TOKENS.can_price, runs)):
        budget = max(1, int(min(TOKENS.spent(run, k) for run in runs)))
        return [*at_equal_k, reason, *at_tokens(budget)]
    advice = (
        "So no leader is named. A comparison at equal tokens needs each draw's 'output_tokens'."
    )
    return [reason, advice]


def exclusive_outcomes(a: ScoredRun, b: ScoredRun, unit: str) -> tuple[Rows, str]:
    """Returns the outcomes that only one side found in all its draws, and a count in words."""
    _check_comparable(a, b)
    check_outcomes_match([a, b])
    first, second = (run.found(unit).as_frame() for run in (a, b))
    sides = [
        ours.join(theirs, ["instance", "outcome"], "anti").with_columns(only=pl.lit(name))
        for name, ours, theirs in (("A", first, second), ("B", second, first))
    ]
    ordered = pl.concat(sides).sort("instance", "only", -pl.col("hits"), "outcome")
    rows = [
        _sides(a, b)
        | {"instance": a.instances[index], "only": side}
        | {"draws": hits, "weight": weight, "outcome": outcome}
        | size_columns([a, b])
        for index, outcome, hits, weight, side in ordered.iter_rows()
    ]
    only_a, only_b = map(len, sides)
    both = len(first) - only_a
    return rows, f"Outcomes: {only_a:,} only in A, {only_b:,} only in B, {both:,} in both."


def describe_noise(differences: Array, ceiling: float, alpha: float) -> str:
    """Says what it would take to settle a difference that is within noise."""
    if (needed := stats.instances_to_settle(differences, ceiling, alpha)) is None:
        return "The means are equal, so there is no difference for more instances to settle."
    rounded = max(float(f"{needed:.2g}"), len(differences) + 1)
    return f"About {rounded:,.0f} instances would settle a difference of this size."


def _sides(a: ScoredRun, b: ScoredRun) -> dict[str, object]:
    """Returns a row's first columns: the task, and each side's labels as `a.NAME` and `b.NAME`."""
    sides = (("a", a.configuration), ("b", b.configuration))
    labels = {f"{side}.{name}": value for side, each in sides for name, value in each.labels}
    return {"task": a.configuration.task, **labels}


def alpha_for(budgets: Sequence[int]) -> float:
    """Shares the chance of a false lead among several budgets.

    Neighbouring budgets give nearly the same verdict, so only 1, 2, 5, 10 and so on count as apart.
    """
    return stats.ALPHA / min(len(budgets), len(round_budgets(max(budgets))))


def _first_change_of_lead(a: ScoredRun, b: ScoredRun, unit: str) -> int | None:
    """Returns the first k at which one side leads beyond noise after the other has."""
    ks = range(1, min(a.largest_k, b.largest_k, MAX_SEARCHED_K) + 1)
    signs = stats.signs_beyond_noise(
        b.per_instance(ks, unit) - a.per_instance(ks, unit),
        shared_ceilings([a, b], ks, unit),
        alpha_for(ks),
    )
    first = next(filter(None, signs), 0)
    return next((k for k, sign in zip(ks, signs, strict=True) if sign and sign != first), None)


def _describe(rows: Rows, scale: Scale, differences: Array, ceilings: Array) -> str:
    known = [index for index, row in enumerate(rows) if row["difference"] is not None]
    if not known:
        return "The draws do not reach these budgets."
    if len(differences) < stats.MIN_INSTANCES:
        return f"There are too few instances for an interval, which needs {stats.MIN_INSTANCES}."
    budgets = [row[scale.name] for row in rows]
    alpha = stats.ALPHA / len(budgets) if scale.name == "cost" else alpha_for(budgets)
    signs = stats.signs_beyond_noise(differences, ceilings, alpha)

    def where(sign: int) -> str:
        spans = []
        for found, members in groupby(known, signs.__getitem__):
            first, *rest = (scale.spell(budgets[index]) for index in members)
            spans += [f"{first} to {rest[-1]}" if rest else first] * (found == sign)
        return scale.describe(", ".join(spans))

    leaders = list(dict.fromkeys(filter(None, signs)))
    sentences = [f"{'B' if sign > 0 else 'A'} leads at {where(sign)}." for sign in leaders]
    sentences += ["So the lead changes."] if len(leaders) > 1 else []
    if unsettled := [index for index in known if not signs[index]]:
        advice = describe_noise(differences[:, unsettled[-1]], ceilings[unsettled[-1]], alpha)
        if len(unsettled) > 1:
            advice = f"At {scale.describe(budgets[unsettled[-1]])}, {advice[0].lower()}{advice[1:]}"
        is_narrow = any(stats.signs_beyond_noise(differences[:, unsettled], ceilings[unsettled]))
        allowance = ", once the number of budgets is allowed for" if is_narrow else ""
        sentences += [f"At {where(0)} the difference is within noise{allowance}.", advice]
    return " ".join(sentences)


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
            raise InputError(
                f"{a.configuration} and {b.configuration} have different {what}, so they cannot be "
                "compared. Draw and score both sides in the same way."
            )
    found_a, found_b = (run.found().as_frame() for run in (a, b))
    shared = found_a.join(found_b, ["instance", "outcome"])
    if (unequal := ~np.isclose(shared["weight"], shared["weight_right"], rtol=1e-9, atol=0)).any():
        name = a.instances[shared["instance"].to_numpy()[unequal].min()]
        raise InputError(
            f"An outcome of instance {name!r} has another weight in A than in B. Give it the same "
            "weight on both sides."
        )
