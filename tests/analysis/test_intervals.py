"""Intervals, and the words that `compare` and `rank` put on them."""

import json
from math import sqrt
from statistics import fmean, stdev

import numpy as np
import pytest

import vtc
from tests.analysis.simulation import SHAPES, false_leaders, false_leads_over_k, misses
from tests.support import ROOT, scored_draws, write_jsonl
from vtc import api, stats
from vtc.errors import InputError


def draws_of(model, instances, **fields):
    """`instances` has a string for each, in which a letter is an outcome and a dot a failure."""
    return [
        row
        for number, letters in enumerate(instances)
        for row in scored_draws(
            [list(each.strip(".")) for each in letters], f"i{number}", model=model, **fields
        )
    ]


@pytest.mark.parametrize(
    ("degrees", "alpha", "printed"),
    # From printed tables of Student's distribution.
    [
        (1, 0.05, 12.706),
        (2, 0.05, 4.303),
        (4, 0.05, 2.776),
        (5, 0.01, 4.032),
        (9, 0.05, 2.262),
        (10, 0.001, 4.587),
        (29, 0.05, 2.045),
        (120, 0.05, 1.980),
        (100_000, 0.05, 1.960),
    ],
)
def test_the_quantiles_are_those_of_the_tables(degrees, alpha, printed):
    assert round(stats.t_quantile(degrees, alpha), 3) == printed


@pytest.mark.parametrize("shape", SHAPES)
def test_equal_models_seldom_have_a_leader(shape):
    sample, random = SHAPES[shape][0], np.random.default_rng(1)
    for size in (5, 6, 7, 8, 13, 20):
        differences = sample(random, (size, 10_000)) - sample(random, (size, 10_000))
        assert misses(differences, 0).mean() < 0.075
        assert false_leaders(sample, random, 24, size) < 0.075


def test_looking_at_every_k_does_not_add_false_leads():
    assert false_leads_over_k(np.random.default_rng(1), 30, 50, 1000) < 0.075


def test_the_interval_is_student_s_and_needs_five_instances():
    instances = ["ab", "aa", "a.", "ab", "ab"]
    (row,) = vtc.coverage(draws_of("m", instances), k=2).rows
    margin = 2.776 * stdev([2, 1, 1, 2, 2]) / sqrt(5)
    assert (row["low"], row["high"]) == pytest.approx((1.6 - margin, 1.6 + margin), abs=1e-3)
    (row,) = vtc.coverage(draws_of("m", instances[:4]), k=2).rows
    assert (row["vtc"], row["low"], row["high"]) == (1.5, None, None)


def test_a_release_records_its_method_and_older_ones_keep_theirs(tmp_path):
    api.release(draws_of("m", ["ab", "aa"]), tmp_path / "r")
    assert json.loads((tmp_path / "r/manifest.json").read_text())["interval"] == "student"
    assert api.reproduce("figure1", release=tmp_path / "r", out=tmp_path).rows[0]["low"] is None
    old = api.reproduce("figure1", release=ROOT / "tests/stored/2/uneven-release", out=tmp_path)
    assert old.rows[0]["low"] is not None


STEADY, VARIED = ["aaaa"] * 12, ["abc.", "ab.."] * 6


def test_compare_names_a_lead_only_beyond_noise():
    table = vtc.compare(draws_of("a", STEADY), draws_of("b", VARIED), k=[1, 4])
    assert table.heading[-1] == "own: A leads at k=1. B leads at k=4. So the lead changes."
    assert table.rows[0]["lead_changes_at"] == 2

    few = vtc.compare(draws_of("a", STEADY[:4]), draws_of("b", VARIED[:4]))
    assert ("lead" in few.heading[-1], few.rows[0]["lead_changes_at"]) == (False, None)
    assert "at least 5 instances" in few.heading[-1]


def test_compare_says_how_many_instances_would_settle_it():
    differences = [1, 1, 1, -1, -1, 0, 0, 0]
    b = [{1: "ab", 0: "aa", -1: ".."}[each] for each in differences]
    summary = vtc.compare(draws_of("a", ["aa"] * 8), draws_of("b", b), k=2).heading[-1]
    needed = 7.85 * (stdev(differences) / fmean(differences)) ** 2  # the textbook rule
    assert f"within noise. About {round(needed, -1):.0f} instances" in summary


def test_compare_lists_what_only_one_side_found():
    sides = draws_of("a", ["xxy", "z.."]), draws_of("b", ["yww", "zzz"])
    rows = vtc.compare(*sides, show="outcomes").rows
    found = [(row["instance"], row["only"], row["outcome"], row["draws"]) for row in rows]
    assert found == [("i0", "A", "x", 2), ("i0", "B", "w", 2)]
    own = {"toolchain": {"outcomes": "numbered within a configuration"}}
    with pytest.raises(InputError, match="numbered in their own way"):
        vtc.compare(*([row | own for row in side] for side in sides), show="outcomes")


def test_rank_orders_marks_and_prices_the_choice_by_quality():
    draws = [
        *draws_of("steady", STEADY),
        *draws_of("varied", VARIED),
        *draws_of("close", ["ab..", *VARIED[1:]]),
        *draws_of("baseline/all", ["abcd"] * 12),
    ]
    table = vtc.rank(draws, k=4)
    columns = ("model", "rank", "rank_at_1", "within_noise")
    assert [tuple(map(row.get, columns)) for row in table.rows] == [
        ("baseline/all", None, None, None),
        ("varied", 1, 2, True),
        ("close", 2, 3, True),
        ("steady", 3, 1, False),
    ]
    assert [row["gap"] for row in table.rows] == pytest.approx([-1.5, 0, 1 / 12, 1.5])
    paired = vtc.compare(draws, draws, k=4, a={"model": "steady"}, b={"model": "varied"}).rows[0]
    assert (table.rows[3]["gap_low"], table.rows[3]["gap_high"]) == (paired["low"], paired["high"])
    notes = " ".join(table.notes)
    assert "so the lead changes" in notes
    assert "picks steady, which costs 1.500, or 60.0%" in notes
    assert f"a random one {(1.5 + 1 / 12) / 3 / 2.5:.1%}" in notes


def test_more_rivals_make_a_gap_harder_to_prove():
    leader, second = draws_of("a", ["ab"] * 10), draws_of("b", ["aa"] * 5 + ["ab"] * 5)
    others = [row for n in range(10) for row in draws_of(f"c{n}", [".."] * 10)]
    alone, among = (vtc.rank(leader + second + more).rows[1] for more in ([], others))
    assert (alone["within_noise"], among["within_noise"]) == (False, True)
    assert alone["gap_low"] == among["gap_low"] > 0


def test_equal_configurations_share_a_rank():
    rows = vtc.rank([*draws_of("a", STEADY), *draws_of("b", STEADY)]).rows
    assert [row["rank"] for row in rows] == [1, 1]


def test_ties_are_never_worded_as_leads_or_as_a_choice():
    draws = [
        row
        for n in range(1, 9)
        for row in draws_of(f"m{n}", ["abcdefgh"[: min(n, 7)].ljust(8, "a")] * 5)
    ]
    notes = " ".join(vtc.rank(draws).notes)
    assert "is shared by m7, m8. At k=1, m7 shares the highest VTC too" in notes
    assert "with the best quality" not in notes
    assert "order of the names decides" in api.reproduce("table2", data=draws).notes[-1]


def test_the_first_leader_falls_behind_when_anyone_passes_it():
    # At k=2 these have 1, 1.27 and 0.8, and at k=10 they have 1, 3 and 4.
    sides = {"first": "a" * 10, "early": "aaabbbc...", "late": "abcd......"}
    draws = [row for name, each in sides.items() for row in draws_of(name, [each] * 5)]
    assert "It falls behind at k=2, and is 3.000 behind" in " ".join(vtc.rank(draws).notes)


def test_a_better_baseline_and_pass_at_k_are_named():
    draws = [*draws_of("m", STEADY), *draws_of("baseline/all", ["abcd"] * 12)]
    expected = "At k=4, m has a VTC of 1.000. But baseline/all has a VTC of 4.000"
    assert vtc.rank(draws).notes[1].startswith(expected)
    assert vtc.rank(draws, outcome="pass").heading[-1].endswith("VTC@k is pass@k")


def test_a_default_quality_is_never_set_against_a_stated_one(tmp_path):
    sides = {"a": draws_of("a", STEADY, quality=0.9), "b": draws_of("b", STEADY)}
    files = [write_jsonl(tmp_path / f"{name}.jsonl", rows) for name, rows in sides.items()]
    assert "quality" not in " ".join(vtc.rank(files).notes)


def test_rank_leaves_out_a_task_with_too_few_draws_and_a_pilot_narrows_only_its_arm():
    draws = [*draws_of("m", STEADY), *draws_of("m", ["ab"] * 2, arm="chain", chain=0, pilot_of=12)]
    table = vtc.rank(draws, k=4)
    assert table.heading == [
        "own (chain arm) has no draws beyond k=2",
        "own: 12 instances, 4 draws each",
    ]
    with pytest.raises(InputError, match="largest k is 4"):
        vtc.rank(draws, k=5)


def test_a_pilot_of_chains_narrows_its_control_but_no_table_or_mix_of_the_main_arm(tmp_path):
    instances = ["aaaa"] * 2 + ["abcd"] * 10
    main = [*draws_of("m", instances), *draws_of("n", STEADY)]
    chained = draws_of("m", ["abab"] * 2, arm="chain", chain=0, pilot_of=12)
    chained += draws_of("m", instances, arm="control")
    file = write_jsonl(tmp_path / "s.jsonl", main + chained)

    def values(table, metric):
        rows = api.reproduce(table, release=file).rows
        return [row["value"] for row in rows if row["metric"] == metric]

    assert values("table10", "vtc") == [(2 * 1 + 10 * 4) / 12, 1]
    assert (values("table5", "vtc_chain"), values("table5", "vtc_iid")) == ([2], [1])
    assert vtc.mix(file, k=2).rows == vtc.mix(main, k=2).rows
    assert "This is a pilot of own (chain arm), on 2 of its 12 instances" in (
        vtc.coverage(file).heading
    )


@pytest.mark.slow
def test_the_reference_regrets_of_the_printed_table_are_in_the_audit():
    rows = [r for r in api.verify(paper=True).rows if r["check"].startswith("reference regrets")]
    assert [row["actual"] for row in rows[:5]] == [
        f"floor {floor}, at random {random}: quality is {judgement} than chance"
        for floor, random, judgement in [
            (5.6, 30.7, "better"),
            (4.4, 27.3, "better"),
            (1.7, 10.2, "worse"),
            (2.2, 8.7, "worse"),
            (1.4, 10.4, "better"),
        ]
    ]


def test_exhibits_come_straight_from_files_and_from_some_of_their_models(vtc, tmp_path):
    for n in range(1, 8):
        letters = "abcdefg"[:n] + "a" * (7 - n) if n < 3 else "abcdefg"[:n].ljust(7, ".")
        write_jsonl(tmp_path / f"m{n}.jsonl", draws_of(f"m{n}", [letters]))
    files = [f"m{n}.jsonl" for n in range(1, 8)]
    # By the share of valid draws, the best five are m1, m2, m7, m6 and m5.
    regret = vtc("reproduce", "table2", *files, "--format=json")
    assert regret.rows[0]["value"] == pytest.approx(100 * (1 - fmean([1, 2, 7, 6, 5]) / 7))
    assert "perfect proxy has a regret of 28.6%, and choosing at random 42.9%" in regret.err
    some = vtc("reproduce", "table10", *files, "models=[m1,m?7,*2]", "--format=json")
    assert (some.code, "'m?7'" in some.err) == (2, True)
    some = vtc("reproduce", "table10", *files, "models=[m1,*2]", "--format=json")
    assert {row["model"] for row in some.rows} == {"m1", "m2"}
