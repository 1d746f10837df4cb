"""Estimates of coverage beyond the draws."""

from random import Random

import pytest

import vtc
from tests.analysis.test_intervals import draws_of
from tests.support import scored_draws, write_jsonl


def chao2(draws, seen, once, twice, k):
    """The formula for one community, in the form that iNEXT uses."""
    unseen = (draws - 1) / draws * (once**2 / (2 * twice) if twice else once * (once - 1) / 2)
    return seen + unseen * (1 - (1 - once / (once + draws * unseen)) ** (k - draws))


@pytest.mark.parametrize(
    ("instances", "counts"),
    [(["aabc.", "abbbb", "....."], (5, 3, 1)), (["abc..", "aaad."], (5, 4, 0))],
)
def test_it_is_chao2_on_the_pooled_counts(instances, counts):
    rows = vtc.coverage(draws_of("m", instances), k=[5, 6, 10], extrapolate=True).rows
    expected = [chao2(5, *counts, k) / len(instances) for k in (5, 6, 10)]
    assert [row["vtc"] for row in rows] == pytest.approx(expected)
    assert [row["estimated"] for row in rows] == [False, True, True]


def test_it_comes_close_to_a_known_truth():
    random, chances = Random(0), [0.3, 0.2, 0.1, 0.1, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05]
    instances = ["".join(random.choices("abcdefghij", chances, k=10)) for _ in range(500)]
    (row,) = vtc.coverage(draws_of("m", instances), k=20, extrapolate=True).rows
    assert row["vtc"] == pytest.approx(sum(1 - (1 - p) ** 20 for p in chances), rel=0.05)


@pytest.mark.parametrize("instances", [["aaa", "bbb"], ["...", "..."], ["a..", "..."]])
def test_without_evidence_of_rare_outcomes_the_curve_is_flat(instances):
    made, twice = vtc.coverage(draws_of("m", instances), k=[3, 6], extrapolate=True).rows
    assert made["vtc"] == twice["vtc"]


@pytest.mark.parametrize(
    ("fields", "options", "most"),
    [({"task": "bugs"}, {}, 1), ({}, {"total_weight": 1.1}, 1.1), ({}, {"outcome": "pass"}, 1)],
)
def test_it_never_passes_a_known_total(fields, options, most):
    outcomes = [{name: 0.3} for name in "abc"] if "outcome" not in options else [["a"], [], []]
    draws = [row for n in range(6) for row in scored_draws(outcomes, f"i{n}", **fields)]
    (row,) = vtc.coverage(draws, k=6, extrapolate=True, **options).rows
    assert (row["vtc"], row["high"]) == (most, most)


def test_an_instance_s_own_draws_are_used_as_far_as_they_go():
    draws = draws_of("m", ["aaa", "aaabbb"])
    assert vtc.coverage(draws, k=6, extrapolate=True, uneven="allow").rows[0]["vtc"] == 1.5


def test_beyond_twice_the_draws_it_refuses(vtc, tmp_path):
    write_jsonl(tmp_path / "s.jsonl", draws_of("m", ["abc"]))
    rows = vtc("coverage", "s.jsonl", "extrapolate=true", "--format=json").rows
    assert [row["k"] for row in rows] == [1, 2, 3, 5, 6]
    assert vtc("coverage", "s.jsonl", "extrapolate=true", "--k=7").code == 2
    assert vtc("coverage", "s.jsonl", "--k=4").code == 2


def test_estimates_are_dashed():
    (panel,) = vtc.coverage(draws_of("m", ["abc"]), extrapolate=True).figure().axes
    lines = [(line.get_linestyle(), list(line.get_xdata())) for line in panel.lines]
    assert lines == [("-", [1, 2, 3]), ("--", [3, 4, 5, 6])]
