"""Each exhibit against a plain reimplementation, on a study of 24 configurations."""

import csv
import json
from itertools import permutations, product
from statistics import fmean

import numpy as np
import pytest

from tests.analysis.synthetic import CHAINED, CONFIGURATIONS, MODELS, TASKS, interval, resamples
from tests.support import ROOT, scored_draws, write_jsonl
from vtc import api

RESAMPLES = 60
WARMER = [((m, t, 0.6), (m, t, 1.2)) for m, t in product(MODELS, (False, True))]
THINKING = [((m, False, t), (m, True, t)) for m, t in product(MODELS, (0.6, 1.0, 1.2))]


@pytest.fixture(scope="module")
def folder(synthetic, tmp_path_factory):
    out = tmp_path_factory.mktemp("exhibits")
    settings = (f"release={synthetic[0]}", f"out={out}", f"bootstrap.resamples={RESAMPLES}")
    assert {row["made"] for row in api.reproduce("all", *settings).rows} == {True}
    return out


@pytest.fixture
def plain(synthetic):
    return synthetic[1]


def cells(folder, name, value="value"):
    rows = json.loads((folder / f"{name}.json").read_text())
    keys = [key for key in rows[0] if key not in ("value", "low", "high")]
    return {tuple(row[key] for key in keys): row[value] for row in rows}


def plotted(folder, name):
    with (folder / f"{name}.csv").open() as file:
        for row in csv.DictReader(file):
            yield (row["model"], row["thinking"] == "true", float(row["temperature"])), row


def close(expected):
    return pytest.approx(expected, abs=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "metrics"),
    [
        ("table10", {"quality": ("quality",), "vtc": ("outcomes",)}),
        ("table12", {"surface": ("surface",), "vtc": ("outcomes",)}),
        (
            "table11",
            {"vtc_at_1": ("outcomes", 1), "molecule": ("surface",)}
            | {"scaffold": ("outcomes",), "ring_system": ("ring_system",)},
        ),
    ],
)
def test_main_tables(folder, plain, table, metrics):
    tasks = ["molecule"] if table == "table11" else TASKS
    every = product(CONFIGURATIONS, tasks, metrics)
    assert cells(folder, table) == close(
        {(*c, t, m): plain.mean(t, c, *metrics[m]) for c, t, m in every}
    )


@pytest.mark.parametrize(("table", "name"), [(5, "vtc"), (6, "quality"), (7, "surface")])
def test_chained_tables(folder, plain, table, name):
    measure = name.replace("vtc", "outcomes")
    assert cells(folder, f"table{table}") == close(
        {
            (*c, task, f"{name}_{column}"): plain.mean(task, c, measure, arm=arm)
            for c, task, (column, arm) in product(
                CHAINED, TASKS, [("chain",) * 2, ("iid", "control")]
            )
            if (task, name) != ("evidence", "surface")
        }
    )


def top_five_rows(plain, prefix, measure, k=None):
    found = {task: plain.top_five(task, measure, k) for task in TASKS}
    found["all"] = fmean(r for r, _ in found.values()), sum(a for _, a in found.values())
    names = (f"{prefix}regret_percent", f"{prefix}agreement")
    return {(task, name): n for task in found for name, n in zip(names, found[task], strict=True)}


def test_table_2(folder, plain):
    expected = top_five_rows(plain, "quality_", "quality") | top_five_rows(
        plain, "surface_", "surface"
    )
    assert cells(folder, "table2") == close(expected)


def test_table_9(folder, plain):
    gains = {
        (t, "gain"): fmean(
            plain.mean(t, c, "outcomes") - plain.mean(t, c, "outcomes", 1) for c in CONFIGURATIONS
        )
        for t in TASKS
    }
    assert cells(folder, "table9") == close(top_five_rows(plain, "", "outcomes", 1) | gains)


def test_table_3(folder, plain):
    expected = {}
    for task in TASKS:
        arms = [
            [plain.mean(task, c, "outcomes", arm=a) for a in ("chain", "control")] for c in CHAINED
        ]
        changes = [100 * (chain / control - 1) for chain, control in arms]
        expected |= {
            (task, f"{n}_percent"): f(changes)
            for n, f in (("mean", fmean), ("min", min), ("max", max))
        }
        expected[task, "positive"] = sum(change > 0 for change in changes)
    assert cells(folder, "table3") == close(expected)


def test_section_6_3(folder, plain):
    expected = {}
    for (name, pairs), scope in product(
        [("temperature", WARMER), ("thinking", THINKING)], [*TASKS, "all"]
    ):
        changes = [
            (plain.change(task, *pair), plain.change(task, *pair, "quality"))
            for task, pair in product(TASKS, pairs)
            if scope in (task, "all")
        ]
        counts = {
            "pairs": len(changes),
            "vtc_up": sum(vtc > 0 for vtc, _ in changes),
            "quality_up": sum(quality > 0 for _, quality in changes),
            "vtc_up_quality_down": sum(vtc > 0 > quality for vtc, quality in changes),
            "opposite": sum(min(pair) < 0 < max(pair) for pair in changes),
        }
        expected |= {(scope, f"{name}_{key}"): count for key, count in counts.items()}
    assert cells(folder, "section6.3") == expected
    assert (expected["all", "temperature_pairs"], expected["all", "thinking_pairs"]) == (40, 60)


def test_table_13(folder, plain):
    picks, expected = {task: resamples(task, RESAMPLES) for task in TASKS}, {}
    for task in TASKS:
        pair = plain.ranked(task, "outcomes", 1)[0], plain.ranked(task, "outcomes")[0]
        for name, k in (
            (("1", 1), ("h", None))
            if plain.change(task, *pair, k=1) < 0 < plain.change(task, *pair)
            else ()
        ):
            spread = [plain.change(task, *pair, k=k, instances=each) for each in picks[task]]
            expected[task, f"leader_delta_at_{name}"] = (
                plain.change(task, *pair, k=k),
                *interval(spread),
            )
        lows = [
            interval([plain.change(task, *p, instances=each) for each in picks[task]])[0]
            for p in WARMER
        ]
        expected[task, "temperature_above_zero"] = sum(low > 0 for low in lows), None, None
    for selector in ("quality", "surface"):
        again = [
            [plain.top_five(t, selector, None, picks[t][n]) for t in TASKS]
            for n in range(RESAMPLES)
        ]
        for index, (name, total) in enumerate([("regret_percent", fmean), ("agreement", sum)]):
            observed = total(plain.top_five(task, selector)[index] for task in TASKS)
            spread = [total(task[index] for task in tasks) for tasks in again]
            expected["all", f"{selector}_{name}"] = observed, *interval(spread)
    above = sum(expected[task, "temperature_above_zero"][0] for task in TASKS)
    raised = sum(plain.change(task, *pair) > 0 for task, pair in product(TASKS, WARMER))
    expected |= {("all", "temperature_above_zero"): (above, None, None)}
    expected |= {("all", "temperature_positive"): (raised, None, None)}
    assert any("leader" in metric for _, metric in expected)
    for index, column in enumerate(("value", "low", "high")):
        assert cells(folder, "table13", column) == close({k: v[index] for k, v in expected.items()})


def test_figure_1(folder, plain):
    points = list(plotted(folder, "figure1"))
    assert len(points) == 24 * sum(budget for budget, _ in TASKS.values())
    for configuration, row in points:
        if int(row["k"]) in (1, 2, 3, TASKS[row["task"]][0] - 1):
            assert float(row["vtc"]) == close(
                plain.mean(row["task"], configuration, "outcomes", int(row["k"]))
            )


@pytest.mark.parametrize("name", ["figure2", "figure3"])
def test_figures_2_and_3(folder, plain, name):
    points = list(plotted(folder, name))
    assert len(points) == 24 * 5
    for (configuration, row), (key, measure) in product(
        points, [("quality",) * 2, ("vtc", "outcomes")]
    ):
        assert float(row[key]) == close(plain.mean(row["task"], configuration, measure))
        if name == "figure2":
            assert plain.ranked(row["task"], measure)[int(row[f"{key}_rank"]) - 1] == configuration


def test_tables_1_and_4_are_the_paper_s(vtc):
    assert [list(row.values()) for row in vtc("reproduce", "table4", "--format=json").rows] == [
        ["molecule", 164, 50, 20, 256, 32768, "one SMILES"],
        ["repair", 230, 20, 10, 16384, 16384, "120 agent messages"],
        ["bugs", 188, 20, 5, 8192, 32768, "at most 5 inputs"],
        ["diagnosis", 302, 20, 5, 2048, 32768, "7 diagnoses"],
        ["evidence", 739, 20, 10, 2048, 32768, "3 queries; 5 passages"],
    ]
    rows = vtc("reproduce", "table1", "--format=json").rows
    assert [(row["instances"], row["budget"]) for row in rows][::4] == [(164, 20), (739, 10)]


@pytest.mark.parametrize("table", [f"table{n}" for n in (2, 3, 5, 6, 7, 9, 10, 11, 12, 13)])
def test_columns_and_metrics_are_the_paper_s(folder, table):
    ours, printed = (
        list(csv.DictReader((each / f"{table}.csv").read_text().splitlines()))
        for each in (folder, ROOT / "artifact/paper")
    )
    assert list(ours[0]) == list(printed[0])
    names = [[(row["task"], row["metric"]) for row in rows] for rows in (ours, printed)]
    assert (
        {m for _, m in names[0]} == {m for _, m in names[1]}
        if table == "table13"
        else names[0] == names[1]
    )


@pytest.mark.slow
def test_the_same_draws_give_the_same_bytes(synthetic, folder, tmp_path):
    settings = (f"release={synthetic[0]}", f"out={tmp_path}", f"bootstrap.resamples={RESAMPLES}")
    for name in ("figure3", "tables"):
        api.reproduce(name, *settings)
    files = list(tmp_path.iterdir())
    assert len(files) == 4 + 13 * 5
    assert [
        path.name for path in files if path.read_bytes() != (folder / path.name).read_bytes()
    ] == []


def study_of(qualities, coverages):
    return [
        row
        for model, (quality, count) in enumerate(zip(qualities, coverages, strict=True))
        for row in scored_draws([list("abcdefgh")[:count]], model=f"m{model}", quality=quality)
    ]


@pytest.mark.parametrize(
    ("rows", "expected", "reason"),
    [
        (study_of([1] * 6, [1, 1, 1, 1, 1, 4]), [75, 4], "lack a surface"),  # ties go by row order
        (study_of([1] * 6, [4, 1, 1, 1, 1, 1]), [60, 5], "lack a surface"),
        (study_of([1] * 5, [1, 2, 3, 4, 5]), [None, None], "needs more configurations"),
        (study_of([0] * 6, [0] * 6), [None, None], "every VTC is 0"),
    ],
)
def test_ties_and_undefined_ratios(vtc, tmp_path, rows, expected, reason):
    baseline = scored_draws([list("abcdefgh")], model="baseline/b", quality=1)
    write_jsonl(tmp_path / "s.jsonl", rows + baseline)
    result = vtc("reproduce", "table2", "release=.", "--format=json")
    assert [row["value"] for row in result.rows[:4]] == [*expected, None, None]
    assert reason in result.err


def test_an_exhibit_that_cannot_be_made_says_what_is_missing(vtc, tmp_path):
    write_jsonl(
        tmp_path / "s/s.jsonl",
        scored_draws([["x"]], quality=None) + scored_draws([[]], arm="chain", chain=0),
    )
    assert "no draws of 'm' (own, control arm)" in vtc("reproduce", "table5", "release=s").err
    (tmp_path / "table3.md").write_text("of another study")
    rows = vtc("reproduce", "all", "release=s", "out=.", "--format=json").rows
    lacking = {row["exhibit"]: row["details"] for row in rows if not row["made"]}
    assert list(lacking) == [
        *(f"table{n}" for n in (3, 5, 6, 7, 11)),
        "section6.3",
        "figure2",
        "figure3",
    ]
    assert ("quality" in lacking["figure2"], (tmp_path / "table3.md").exists()) == (True, False)


def test_a_tie_is_named_only_if_another_order_gives_another_regret():
    generator, seen = np.random.default_rng(0), set()
    for _ in range(30):
        qualities, coverages = generator.integers(1, 3, (2, 6)).tolist()
        covered_by_five = {
            sum(coverages[n] for n in sorted(order, key=lambda n: -qualities[n])[:5])
            for order in permutations(range(6))
        }
        notes = api.reproduce("table2", data=study_of(qualities, coverages)).notes
        seen.add(is_named := "A tie crosses fifth place" in notes[-1])
        assert is_named == (len(covered_by_five) > 1)
    assert seen == {False, True}
