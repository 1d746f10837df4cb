"""Configurations with labels of the user's own, and subgroups of the instances."""

import json
import random
from itertools import combinations, product
from statistics import fmean

import pytest

import vtc as package
from tests.analysis.test_intervals import draws_of
from tests.support import ROOT, molecule_draws, read_jsonl, write_jsonl
from vtc import api
from vtc.errors import InputError
from vtc.records.labels import RESULT_COLUMNS, label_value, natural_key

STEPS = [1000, 0, 50]
LEVELS = {f"q{n}": "hard" if n % 2 else "easy" for n in range(12)}
LABELS = {"labels": ["step"]}


def experiment():
    chance = random.Random(0)
    return [
        {"model": "m", "step": step, "instance": name, "level": level, "output_tokens": 5}
        | {"outcome": chance.choice([None, *"abcdef"[: 1 + len(str(step))]])}
        for step, (name, level), _ in product(STEPS, LEVELS.items(), range(4))
    ]


ROWS = experiment()


def brute_force(step, k, level=None):
    pools = (
        [row["outcome"] for row in ROWS if (row["step"], row["instance"]) == (step, name)]
        for name, own in LEVELS.items()
        if level in (None, own)
    )
    return fmean(fmean(len(set(c) - {None}) for c in combinations(pool, k)) for pool in pools)


def test_each_subgroup_has_its_result_and_then_all_instances_do():
    table = package.coverage(ROWS, k=2, by="level", **LABELS)
    keys = list(product(["easy", "hard", None], [0, 50, 1000]))
    assert [(row["level"], row["step"]) for row in table.rows] == keys
    assert [row["vtc"] for row in table.rows] == pytest.approx(
        [brute_force(s, 2, n) for n, s in keys]
    )
    assert [(r["instances"], r["total_draws"]) for r in table.rows[::3]] == [
        (6, 24),
        (6, 24),
        (12, 48),
    ]
    assert table.heading[1:] == [
        "own, level=hard: 6 instances, 4 draws each",
        "own, all instances: 12 instances, 4 draws each",
    ]
    assert [panel.get_title() for panel in table.figure().axes] == [
        "level=easy",
        "level=hard",
        "all instances",
    ]
    assert api.render(table, "latex").count(" & 1000 & ") == 3


def test_rank_and_compare_agree_on_the_gap_to_a_chosen_configuration():
    for against in ("0", "m step=0", {"step": 0}):
        ranked = package.rank(ROWS, k=3, by="level", against=against, **LABELS).rows
        for row in ranked:
            gap = brute_force(0, 3, row["level"]) - brute_force(row["step"], 3, row["level"])
            assert row["gap"] == pytest.approx(gap)
    compared = package.compare(ROWS, ROWS, "a.step=1000", b={"step": 0}, k=3, by="level", **LABELS)
    assert [(r["level"], r["a.step"], r["difference"], r["low"]) for r in compared.rows] == [
        (row["level"], 1000, pytest.approx(row["gap"]), pytest.approx(row["gap_low"]))
        for row in ranked
        if row["step"] == 1000
    ]


def test_a_numeric_label_can_be_the_x_axis():
    (panel,) = package.coverage(ROWS, k=[1, 4], x="step", **LABELS).figure().axes
    assert [line.get_xydata().tolist() for line in panel.lines] == [
        [[step, pytest.approx(brute_force(step, k))] for step in sorted(STEPS)] for k in (1, 4)
    ]


def test_a_plot_of_two_budgets_shows_the_curve_between_them():
    (panel,) = package.coverage(ROWS, k=[1, 4], **LABELS).figure().axes
    assert list(panel.lines[0].get_ydata()) == pytest.approx(
        [brute_force(0, k) for k in (1, 2, 3, 4)]
    )


def test_a_configuration_may_lack_a_label():
    base = [{"model": "base"} | {k: row[k] for k in ("instance", "outcome")} for row in ROWS[:48]]
    table = package.rank([ROWS, base], k=2, against="base", x="step", **LABELS)
    assert {(row["model"], row["step"]) for row in table.rows if row["gap"] == 0} == {
        ("base", None),
        ("m", 1000),
    }
    assert len({tuple(row) for row in table.rows}) == 1
    assert [each.get_linestyle() for each in table.figure().axes[0].lines].count(":") == 1


def test_only_labels_are_outside_the_names_that_results_keep_for_themselves(tmp_path):
    sides = {"a": "0", "b": "50"}
    tables = [
        package.coverage(ROWS, extrapolate=True, **LABELS),
        package.coverage(ROWS, tokens=10, **LABELS),
        package.rank(ROWS, **LABELS),
        package.compare(ROWS, ROWS, **sides, **LABELS),
        package.compare(ROWS, ROWS, show="outcomes", **sides, **LABELS),
        package.mix(ROWS, k=2, **LABELS),
        *(
            api.reproduce(name, data=ROWS, out=tmp_path, **LABELS)
            for name in ("table10", "figure2")
        ),
    ]
    for table in tables:
        assert set(table.keys()) - RESULT_COLUMNS in ({"step"}, {"a.step", "b.step"})
    assert all({"instances", "total_draws"} <= set(table.keys()) for table in tables[:6])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["stop"], "ignore": ["*"]}, "no column 'stop', which labels= names"),
        ({"labels": ["rank"]}, "columns.my_rank=rank"),
        ({"by": "step", "ignore": ["*"]}, "one value for each instance"),
        ({"by": "size", **LABELS}, "which by= names"),
        ({"x": "level", **LABELS}, "values are numbers"),
        ({"against": "m", **LABELS}, "against.step="),
        ({"against": "other", **LABELS}, "none of"),
    ],
)
def test_a_slip_in_a_setting_is_named(options, message):
    with pytest.raises(InputError, match=message):
        package.rank(ROWS, **options)


def test_model_never_pools_two_models():
    with pytest.raises(InputError, match="would pool"):
        package.coverage([ROWS, [row | {"model": "n"} for row in ROWS]], model="m", **LABELS)


def test_joined_files_are_checked_for_a_label_that_only_differs_between_them():
    with pytest.raises(InputError, match=r"labels=\[step\]"):
        package.coverage([ROWS[:48], ROWS[96:]], model="m")


def test_labels_pass_through_scoring_a_release_and_its_report(vtc, tmp_path):
    draws = [
        row | {"step": step, "model": model}
        for (step, reply), model in product([(1000, "Cc1ccccc1"), (50, "no")], ["m7", "m13"])
        for row in molecule_draws([reply] * 20)
    ]
    write_jsonl(tmp_path / "raw.jsonl", draws)
    assert vtc("score", "raw.jsonl", "labels=[step]", "out=scored.jsonl").code == 0
    first = read_jsonl(tmp_path / "scored.jsonl")[0]
    assert (first["version"], first["configuration_labels"]) == (2, {"step": 1000})
    assert (
        vtc("release", "scored.jsonl", "out=r").code
        == vtc("verify", "--release", "r", "rescore=true").code
        == 0
    )
    rows = vtc("coverage", "r", "k=1", "format=json").rows
    expected = [(model, step, step == 1000) for model in ("m7", "m13") for step in (50, 1000)]
    assert [(row["model"], row["step"], row["vtc"]) for row in rows] == expected
    assert vtc("report", "r", "--k", "1").code == 0
    assert "label.step=1000" in (tmp_path / "report.html").read_text()


def test_a_stored_release_can_be_split_by_a_field_of_its_draws():
    rows = package.coverage(
        ROOT / "tests/stored/3/release", k=1, labels=["settings.max_tokens"]
    ).rows
    scores = read_jsonl(ROOT / "tests/stored/3/release/scores.jsonl.gz")
    assert {row["settings.max_tokens"] for row in rows} == {
        s["settings"].get("max_tokens") for s in scores
    }


def test_names_sort_naturally_and_a_value_is_the_same_in_every_spelling():
    names = ["step1000", "step50", "step9", "v1.5", "v1.25"]
    assert sorted(names, key=natural_key) == ["step9", "step50", "step1000", "v1.25", "v1.5"]
    spellings = ["50", "50.0", "5e1", "1e-05", "0.00001", "TRUE", "007", "1.10"]
    assert (
        json.dumps(list(map(label_value, spellings)))
        == '[50, 50, 50, 1e-05, 1e-05, true, "007", "1.10"]'
    )


def test_table_10_calls_the_usual_method_plain():
    draws = [row for each in ("cot", "plain") for row in draws_of("m", ["ab"] * 5, method=each)]
    grid = api.reproduce("table10", data=draws, labels=["method"], methods=["*"]).grid()
    assert [line[3].text for line in grid.lines] == ["plain", "cot"]
