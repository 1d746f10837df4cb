"""One bad instance costs no other its scores, and is never taken for a failure of the model."""

import pytest

from tests.support import read_jsonl, scored_draws, write_jsonl
from vtc import api
from vtc.errors import Incomplete, InputError
from vtc.records.draws import Verdict
from vtc.scoring.health import Health
from vtc.tasks.interface import NO_KNOWN_ANSWER

SCORE = ("score", "d.jsonl", "--out", "s.jsonl")
READERS = [
    ("coverage", "s.jsonl"),
    ("compare", "s.jsonl", "s.jsonl"),
    ("reproduce", "table10", "release=s.jsonl"),
    ("release", "s.jsonl", "--out", "r"),
]


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        (["x", "y"], "its image is gone"),
        (["x", "disk"], "No space left"),
        (["raise 1", "raise 2"], "the fault may be its own"),
    ],
)
def test_the_other_instances_keep_their_scores(vtc, faulty, monkeypatch, tmp_path, answers, reason):
    monkeypatch.setenv("FAULTY_UNAVAILABLE", "b" * (answers[1] == "y"))
    faulty(["1", answers[0], "2", "3", answers[1], "2"], "abc")
    result = vtc(*SCORE)
    assert result.code == 1
    for words in ("'b' of faulty could not be scored", reason, "exclude=[b]"):
        assert words in result.err
    rows = read_jsonl(tmp_path / "s.jsonl")
    assert [row.get("outcomes") for row in rows] == [["1"], None, ["2"], ["3"], None, ["2"]]
    assert [row["output"] for row in rows if "not_scored" in row] == answers


@pytest.fixture
def partial(vtc, faulty, monkeypatch):
    faulty(["1", "x", "2", "3", "y", "2"], "abc")
    with monkeypatch.context() as patch:
        patch.setenv("FAULTY_UNAVAILABLE", "b")
        assert vtc(*SCORE).code == 1


@pytest.mark.usefixtures("partial")
def test_a_partial_file_is_read_only_without_its_unscored_instances(vtc):
    for command in READERS:
        for setting in ((), ("errors=empty",), ("uneven=allow",), ("exclude=[a]",)):
            result = vtc(*command, *setting)
            assert (result.code, result.out, "exclude=[b]" in result.err) == (1, "", True)
        result = vtc(*command, "exclude=[b]")
        assert (result.code, "Left out of faulty: b" in result.out) == (0, True)
    # The release remembers it.
    released = api.coverage("r", k=2)
    assert (released.heading[1:], released.rows[0]["vtc"]) == (["Left out of faulty: b"], 1.5)
    assert "Left out of faulty: b" in vtc("reproduce", "table10", "release=r").out
    assert vtc("verify", "--rescore", "release=r").err.endswith("Rescored 4 of 4 draws.\n")


@pytest.mark.usefixtures("partial")
@pytest.mark.parametrize("again", [SCORE, ("score", "s.jsonl", "--out", "t.jsonl")])
def test_scoring_again_completes_a_partial_file(vtc, again, tmp_path):
    assert vtc(*again).code == 0
    assert api.coverage(again[-1], k=2).rows[0]["vtc"] == 5 / 3
    assert not any("not_scored" in row for row in read_jsonl(tmp_path / again[-1]))


@pytest.mark.usefixtures("partial")
def test_what_score_leaves_out_is_named_by_later_commands(vtc):
    result = vtc(*SCORE, "exclude=[faulty/b]")
    assert (result.code, "Left out of faulty: b" in result.out) == (0, True)
    for options in ({}, {"exclude": ["b"]}):
        assert api.coverage("s.jsonl", **options).heading[1:] == ["Left out of faulty: b"]


def test_earlier_scores_survive_a_run_that_cannot_repeat_them(vtc, faulty, monkeypatch, tmp_path):
    faulty(["1", "x"], "ab")
    assert vtc(*SCORE).code == 0
    before = read_jsonl(tmp_path / "s.jsonl")[1]
    monkeypatch.setenv("FAULTY_UNAVAILABLE", "b")
    monkeypatch.setenv("FAULTY_TOOL", "2")  # so that no cached verdict fits
    assert vtc(*SCORE).code == 1
    assert read_jsonl(tmp_path / "s.jsonl")[1] == before


def test_a_failed_self_test_is_listed_under_every_result(vtc, faulty, monkeypatch):
    monkeypatch.setenv("FAULTY_TESTS", "b")
    faulty(["1", "2"], "ab")
    note = "These instances of faulty are counted although the known fix fails: b"
    for command in (SCORE, SCORE, *READERS, ("reproduce", "table10", "release=r")):
        assert vtc(*command).out.endswith(f"\n{note}\n")
    assert api.coverage("s.jsonl", exclude=["b"]).notes == []


def test_self_tests_that_mostly_fail_are_the_machine_s_fault(vtc, faulty, monkeypatch, tmp_path):
    monkeypatch.setenv("FAULTY_TESTS", "bc")
    faulty(["1", "2", "3"], "abc")
    for _ in range(2):  # the second time from the cache
        result = vtc(*SCORE)
        assert (result.code, "2 of 3 self-tests failed" in result.err) == (1, True)
        assert ["outcomes" in row for row in read_jsonl(tmp_path / "s.jsonl")] == [
            True,
            False,
            False,
        ]


@pytest.mark.parametrize(("failing", "stops_after"), [(3, None), (10, None), (11, 20), (230, 20)])
def test_a_long_run_stops_early_only_if_most_self_tests_fail(failing, stops_after):
    health = Health("repair", 230, {})
    for count in range(1, 231):
        failure = "the known fix fails" if count <= failing else None
        health.record(str(count), {"a": Verdict("ok", 1, [], {}, "image", None, failure)}, {"a": 1})
        if health.reason_to_stop():
            break
    assert count == (stops_after or 230)


def test_instances_without_a_known_answer_never_point_at_the_machine():
    health, names = Health("repair", 230, {}), [str(n) for n in range(230)]
    for name in names:
        health.record(
            name, {"a": Verdict("ok", 1, [], {}, "image", None, NO_KNOWN_ANSWER)}, {"a": 1}
        )
    health.conclude(lambda _: True, names, has_credited=False)
    assert (health.reason_to_stop(), health.refusals) == (None, {})


def test_an_exclusion_is_for_all_configurations_and_is_never_a_slip(tmp_path):
    rows = [
        row
        for model, names in (("m", "ab"), ("n", "a"))
        for name in names
        for row in scored_draws([[name], []], name, model=model)
    ]
    file = write_jsonl(tmp_path / "s.jsonl", rows)
    assert [row["vtc"] for row in api.coverage(file, k=1, exclude=["b"]).rows] == [0.5, 0.5]
    assert api.compare(rows[:4], rows[4:], k=1, exclude=["b"]).rows[0]["difference"] == 0
    with pytest.raises(InputError, match="names 'B'"):
        api.coverage(file, exclude=["b", "B"])
    with pytest.raises(InputError, match="every instance"):
        api.coverage(file, exclude=["a", "b"])


@pytest.mark.usefixtures("faulty")
def test_prepare_keeps_the_instances_that_qualify(vtc):
    result = vtc("prepare", "faulty", "edition=open", "instances=[a,z]", "--format=json")
    assert (result.code, result.rows, "'z'" in result.err) == (0, [{"instance": "a"}], True)
    assert vtc("prepare", "faulty", "edition=open", "instances=[z]").code == 2


def test_an_excluded_instance_still_shows_that_draws_are_missing(vtc, tmp_path):
    (tmp_path / "s.csv").write_text("instance,draw,outcome\nq1,0,a\nq1,4,b\nq2,0,c\nq3,0,d\n")
    command = ("coverage", "s.csv", "exclude=[q1]", "--k=1", "--format=json")
    refused = vtc(*command)
    assert (refused.code, "8 in all" in refused.err) == (1, True)
    assert vtc(*command, "errors=empty").rows[0]["vtc"] == 0.2


def test_self_tests_in_memory_are_counted_over_all_calls(faulty, monkeypatch):
    monkeypatch.setenv("FAULTY_TESTS", "bc")
    task = api.load_task("faulty", edition="open")
    assert task.score("a", ["1"])[0].status == "ok"
    assert task.score("b", ["1"])[0].failed_self_test == "the known fix fails"
    with pytest.raises(Incomplete, match="2 of 3 self-tests failed"):
        task.score("c", ["1"])
    assert task.score("a", ["2"])[0].status == "ok"
