"""Intervals, and the words that `compare` and `rank` put on them."""

import json
import re
from math import sqrt
from statistics import fmean, stdev

import numpy as np
import pytest

import vtc
from tests.analysis import simulation
from tests.analysis.simulation import SHAPES, false_leads_over_k
from tests.support import ROOT, scored_draws, write_jsonl
from vtc import api, stats
from vtc.errors import InputError
from vtc.records import pilots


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


@pytest.mark.parametrize("name", SHAPES)
def test_equal_models_seldom_have_a_leader(name):
    shape, random = SHAPES[name], np.random.default_rng(1)
    for size in (5, 8, 20, 30):
        assert simulation.false_leads(shape, shape, random, size, 5000) < 0.075
        assert simulation.false_leaders(shape, random, 24, size) < 0.075


@pytest.mark.parametrize("size", [10, 30, 100])
def test_one_model_s_interval_seldom_misses(size):
    random = np.random.default_rng(size)
    for rate in simulation.RATES[::4]:
        for shape in (simulation.passes(rate), simulation.shares(rate, 1)):
            assert simulation.misses(shape, random, size, 1000) < 0.1
    for name in ("skewed", "mostly zero"):
        assert simulation.misses(SHAPES[name], random, size, 5000) < 0.15


@pytest.mark.parametrize("size", [10, 20, 30])
def test_a_steady_model_seldom_leads_one_that_rarely_finds_many(size):
    pair = simulation.STEADY, simulation.rarely_many(10)
    assert simulation.false_leads(*pair, np.random.default_rng(1), size, 5000) < 0.06


@pytest.mark.parametrize(
    ("passing", "size", "printed"),
    # From printed tables of Clopper and Pearson's 95% limits.
    [
        (0, 10, (0, 0.308)),
        (1, 10, (0.003, 0.445)),
        (5, 10, (0.187, 0.813)),
        (20, 100, (0.127, 0.292)),
    ],
)
def test_pass_or_fail_has_the_exact_binomial_interval(passing, size, printed):
    draws = draws_of("m", ["a"] * passing + ["."] * (size - passing))
    (row,) = vtc.coverage(draws).rows
    assert (row["low"], row["high"]) == pytest.approx(printed, abs=0.002)


def test_the_bounds_are_quantiles_of_randomly_weighted_means():
    random = np.random.default_rng(3)
    for size in (6, 15, 60):
        values = random.beta(0.7, 1.5, size)
        weights = random.dirichlet(np.ones(size + 1), 100_000)
        expected = [np.quantile(weights @ [*values, end], q) for end, q in [(0, 0.025), (1, 0.975)]]
        found = stats.mean_interval(values[:, None], np.ones(1))
        assert np.ravel(found) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_an_interval_has_a_width_and_stays_within_what_is_possible(seed):
    random = np.random.default_rng(seed)
    letters, size = ["a", ".", "a.", "abc."][seed % 4], [5, 12, 40][seed % 3]
    a, b = (
        draws_of(name, ["".join(random.choice(list(letters), 3)) for _ in range(size)])
        for name in "ab"
    )
    for settings, most in [({}, [1, 2, 3]), ({"outcome": "pass"}, [1] * 3)]:
        for row, end in zip(vtc.coverage(a, k=[1, 2, 3], **settings).rows, most, strict=True):
            assert 0 <= row["low"] <= row["vtc"] <= row["high"] <= end
            assert row["low"] < row["high"]
        for row, end in zip(vtc.compare(a, b, **settings).rows, most, strict=True):
            assert -end <= row["low"] < row["high"] <= end


def test_shares_and_a_task_s_total_bound_the_interval():
    def high(outcomes, **fields):
        rows = [{"instance": n, "outcomes": each} | fields for n in range(6) for each in outcomes]
        return vtc.coverage(rows, k=2).rows[0]["high"]

    assert high([{"a": 0.5}, {"b": 0.5}]) == 1
    assert high([["a"], ["a"]], task="diagnosis", toolchain={"scorer": "1"}) == 1
    assert high([["a"], ["a"]]) > 1


def test_looking_at_every_k_does_not_add_false_leads():
    assert false_leads_over_k(np.random.default_rng(1), 30, 50, 1000) < 0.075


def test_student_s_interval_can_be_chosen_and_each_needs_five_instances():
    instances = ["ab", "aa", "a.", "ab", "ab"]
    (row,) = vtc.coverage(draws_of("m", instances), k=2, interval="student").rows
    margin = 2.776 * stdev([2, 1, 1, 2, 2]) / sqrt(5)
    assert (row["low"], row["high"]) == pytest.approx((1.6 - margin, 1.6 + margin), abs=1e-3)
    (row,) = vtc.coverage(draws_of("m", instances[:4]), k=2).rows
    assert (row["vtc"], row["low"], row["high"]) == (1.5, None, None)


def test_a_release_records_its_method_and_older_ones_keep_theirs(tmp_path):
    api.release(draws_of("m", ["ab", "aa"]), tmp_path / "r")
    assert json.loads((tmp_path / "r/manifest.json").read_text())["interval"] == "gaffke"
    assert api.reproduce("figure1", release=tmp_path / "r", out=tmp_path).rows[0]["low"] is None
    old = api.reproduce("figure1", release=ROOT / "tests/stored/2/uneven-release", out=tmp_path)
    assert old.rows[0]["low"] is not None


STEADY, VARIED = ["aaaa"] * 30, ["abc.", "ab.."] * 15


def test_compare_names_a_lead_only_beyond_noise():
    table = vtc.compare(draws_of("a", STEADY), draws_of("b", VARIED), k=[1, 4])
    assert table.heading[-1] == "own: A leads at k=1. B leads at k=4. So the lead changes."
    assert table.rows[0]["lead_changes_at"] == 2

    few = vtc.compare(draws_of("a", STEADY[:4]), draws_of("b", VARIED[:4]))
    assert ("lead" in few.heading[-1], few.rows[0]["lead_changes_at"]) == (False, None)
    assert "too few instances for an interval" in few.heading[-1]
    assert "noise" not in few.heading[-1]


def test_compare_says_how_many_instances_would_settle_it():
    differences = [1, 1, 1, -1, -1, 0, 0, 0]
    b = [{1: "ab", 0: "aa", -1: ".."}[each] for each in differences]
    summary = vtc.compare(draws_of("a", ["aa"] * 8), draws_of("b", b), k=2).heading[-1]
    needed = 7.85 * (stdev(differences) / fmean(differences)) ** 2  # the textbook rule
    (stated,) = re.findall(r"within noise. About (\d+) instances", summary)
    assert int(stated) == pytest.approx(needed, rel=0.15)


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
        *draws_of("baseline/all", ["abcd"] * 30),
    ]
    table = vtc.rank(draws, k=4)
    columns = ("model", "rank", "rank_at_1", "within_noise")
    assert [tuple(map(row.get, columns)) for row in table.rows] == [
        ("baseline/all", None, None, None),
        ("varied", 1, 2, True),
        ("close", 2, 3, True),
        ("steady", 3, 1, False),
    ]
    assert [row["gap"] for row in table.rows] == pytest.approx([-1.5, 0, 1 / 30, 1.5])
    paired = vtc.compare(draws, draws, k=4, a={"model": "steady"}, b={"model": "varied"}).rows[0]
    assert (table.rows[3]["gap_low"], table.rows[3]["gap_high"]) == (paired["low"], paired["high"])
    notes = " ".join(table.notes)
    assert "so the lead changes" in notes
    assert "picks steady, which costs 1.500, or 60.0%" in notes
    assert f"a random one {(1.5 + 1 / 30) / 3 / 2.5:.1%}" in notes


def test_more_rivals_make_a_gap_harder_to_prove():
    leader, second = draws_of("a", ["ab"] * 30), draws_of("b", ["aa"] * 8 + ["ab"] * 22)
    others = [row for n in range(10) for row in draws_of(f"c{n}", [".."] * 30)]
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
    draws = [*draws_of("m", STEADY), *draws_of("baseline/all", ["abcd"] * 30)]
    expected = "At k=4, m has a VTC of 1.000. But baseline/all has a VTC of 4.000"
    assert vtc.rank(draws).notes[1].startswith(expected)
    assert vtc.rank(draws, outcome="pass").heading[-1].endswith("VTC@k is pass@k")


def test_a_default_quality_is_never_set_against_a_stated_one(tmp_path):
    sides = {"a": draws_of("a", STEADY, quality=0.9), "b": draws_of("b", STEADY)}
    files = [write_jsonl(tmp_path / f"{name}.jsonl", rows) for name, rows in sides.items()]
    assert "quality" not in " ".join(vtc.rank(files).notes)


def test_rank_leaves_out_a_task_with_too_few_draws():
    draws = [*draws_of("m", STEADY), *draws_of("m", ["ab"] * 2, arm="chain", chain=0, pilot_of=30)]
    table = vtc.rank(draws, k=4)
    assert table.heading == [
        "own (chain arm) has no draws beyond k=2",
        "own: 30 instances, 4 draws each",
    ]
    with pytest.raises(InputError, match="largest k is 4"):
        vtc.rank(draws, k=5)


def test_a_pilot_changes_no_other_number_and_limit_narrows_all(tmp_path):
    sampled = pilots.sample("own", [f"i{n}" for n in range(8)], 4)
    instances = [".." if f"i{n}" in sampled else "aa" for n in range(8)]
    pilot = [r for r in draws_of("p", ["ab"] * 8, pilot_of=8) if r["instance"] in sampled]
    draws = [*draws_of("m", instances), *draws_of("n", instances), *pilot]

    def values(**settings):
        ranking = vtc.rank(draws, k=2, **settings)
        table = api.reproduce("table10", data=draws, k=2, **settings)
        found = {row["model"]: row["value"] for row in table.rows if row["metric"] == "vtc"}
        assert found == {row["model"]: row["vtc"] for row in ranking.rows}
        mix = vtc.mix(draws, k=2, **settings)
        return found, [" ".join(each.heading) for each in (ranking, table, mix)]

    found, headings = values()
    assert found == {"m": 0.5, "n": 0.5}
    assert all(re.search("Left out: 'p'.*pilot on 4 instances.*limit=4", h) for h in headings)
    for limit in (4, "50%"):
        found, headings = values(limit=limit)
        assert found == {"m": 0, "n": 0, "p": 2}
        assert all("pilot of own, on 4 of its 8" in h and "Left out" not in h for h in headings)
    sides = {"a": "m", "b": "p", "k": 2}
    with pytest.raises(InputError, match="add limit=4"):
        vtc.compare(draws, draws, **sides)
    assert vtc.compare(draws, draws, **sides, limit=4).rows[0]["difference"] == 2
    for name, settings in [("whole", {}), ("narrowed", {"limit": 4})]:
        api.release(draws, tmp_path / name, **settings)
        assert {row["verdict"] for row in api.verify(release=tmp_path / name).rows} - {
            "skipped"
        } == {"pass"}
        assert api.report(tmp_path / name, tmp_path / f"{name}.html").rows
    assert [row["vtc"] for row in vtc.coverage(tmp_path / "whole", k=2).rows] == [0.5, 0.5, 2]
    assert "on 4 of its 8" in vtc.coverage(tmp_path / "narrowed", models=["m"]).heading[-1]


def test_a_release_that_was_narrowed_to_its_pilot_still_verifies():
    rows = api.verify(release=ROOT / "tests/stored/3/pilot-release").rows
    assert {row["verdict"] for row in rows} - {"skipped"} == {"pass"}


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


def test_a_change_of_lead_says_when_its_verdict_allows_for_many_comparisons():
    steady = draws_of("steady", ["aaaa"] * 40)
    varied = draws_of("varied", ["abcd"] * 24 + ["abc."] * 16)
    others = [row for n in range(20) for row in draws_of(f"m{n}", ["a..."] * 40)]
    assert api.compare(varied, steady, k=1).rows[0]["low"] > 0
    assert "so the lead changes" in api.rank([*steady, *varied]).notes[1]
    allowing = "cannot be told apart, once the number of comparisons is allowed for."
    assert api.rank([*steady, *varied, *others]).notes[1].endswith(allowing)
