"""`vtc release` and `vtc verify`, on the bundled real release and on changed copies of it."""

import hashlib
import json
import shutil
from collections import Counter

import pytest

from tests.support import ROOT, molecule_draws, read_jsonl, scored_draws, write_jsonl
from vtc import api
from vtc.errors import Unavailable
from vtc.tasks.molecule.task import MoleculeTask

REFERENCE = ROOT / "artifact/reference"
FILES = ["draws.jsonl.gz", "scores.jsonl.gz", "results.json", "editions/molecule/paper.jsonl"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """The reference release's molecule draws, as a release of their own."""
    folder = tmp_path_factory.mktemp("molecule")
    draws = [draw for draw in read_jsonl(REFERENCE / FILES[0]) if draw["task"] == "molecule"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VTC_DATA", str(folder))
        api.score(write_jsonl(folder / "d.jsonl", draws), folder / "s.jsonl")
    api.release(folder / "s.jsonl", folder / "release", "bootstrap.resamples=100")
    return folder / "release"


@pytest.fixture
def copy(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


@pytest.fixture
def failures(vtc):
    def verify(folder, *options):
        result = vtc("verify", f"release={folder}", "--format=json", *options)
        failed = [row["check"] for row in result.rows if row["verdict"] == "fail"]
        assert result.code == (1 if failed else 0)
        return failed

    return verify


def edit_document(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def edit_line(path, number, **fields):
    rows = read_jsonl(path)
    rows[number] |= fields
    write_jsonl(path, rows)


def update_checksums(folder):
    present = [name for name in FILES if (folder / name).exists()]
    sums = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in present}
    edit_document(folder / "manifest.json", lambda manifest: manifest.update(sha256=sums))


def first_failed_draw(folder):
    scores = read_jsonl(folder / "scores.jsonl.gz")
    return next((n, row) for n, row in enumerate(scores) if not row["outcomes"])


def change_draw(folder):
    edit_line(folder / "draws.jsonl.gz", 3, output="c1ccccc1")


def change_score(folder):
    edit_line(folder / "scores.jsonl.gz", first_failed_draw(folder)[0], outcomes=["C1CC1"])


def change_result(folder):
    def nudge(results):
        results["table10"][1]["value"] += 1e-9

    edit_document(folder / "results.json", nudge)


def drop_table(folder):
    edit_document(folder / "results.json", lambda results: results.pop("table13"))


def drop_draw(folder):
    for name in FILES[:2]:
        write_jsonl(folder / name, read_jsonl(folder / name)[:-1])


def change_instance(folder):
    path = folder / FILES[3]
    path.write_text(path.read_text().replace('"high": 2.0', '"high": 9.0'))


CHANGES = {
    change_draw: "draw 3 of instance",
    change_score: "table10, row",
    change_result: "table10, row 2",
    drop_table: "contents",
    drop_draw: "configurations, row",
    change_instance: "contents",
}


def test_the_reference_release_has_every_table_and_verifies(vtc):
    result = vtc("verify", "--format=json")
    assert (result.code, {row["verdict"] for row in result.rows}) == (0, {"pass"})
    assert sum(path.stat().st_size for path in REFERENCE.rglob("*")) < 10**7


@pytest.mark.container
@pytest.mark.usefixtures("cpp", "docker")
def test_every_task_of_the_reference_release_rescores():
    rows = [row for row in api.verify(rescore=True).rows if row["check"].startswith("rescore")]
    counts = Counter(draw["task"] for draw in read_jsonl(REFERENCE / FILES[0]))
    assert [(row["actual"], row["verdict"]) for row in rows] == [
        (f"{count} equal verdicts", "pass") for count in counts.values()
    ]
    passing = {score["task"] for score in read_jsonl(REFERENCE / FILES[1]) if score["outcomes"]}
    assert len(passing) == 5


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_fails_even_with_matching_checksums(copy, failures, change, hidden):
    change(copy)
    if hidden:
        update_checksums(copy)
    failed = failures(copy)
    assert any(check.startswith(CHANGES[change]) for check in failed)
    assert any(check.startswith("file ") for check in failed) != hidden


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("name", FILES)
def test_a_missing_file_fails_even_if_it_is_no_longer_listed(copy, failures, name, hidden):
    (copy / name).unlink()
    if hidden:
        update_checksums(copy)
    assert failures(copy) == [f"file {name}"]


def test_a_missing_manifest_fails(copy, failures):
    (copy / "manifest.json").unlink()
    assert failures(copy) == ["file manifest.json"]


@pytest.fixture
def scored(tmp_path):
    draws = write_jsonl(tmp_path / "d.jsonl", molecule_draws(["Cc1ccccc1", "no"] * 10))
    api.score(draws, tmp_path / "s.jsonl")
    return tmp_path / "s.jsonl"


def test_only_rescoring_finds_wrong_scores_that_are_consistent(scored, failures, tmp_path):
    for number in (1, 5):
        edit_line(scored, number, status="ok", quality=1.0, outcomes=["C1CC1"])
    api.release(scored, tmp_path / "r")
    assert failures(tmp_path / "r") == []
    *draws, summary = failures(tmp_path / "r", "--rescore")
    assert [check.split(": ")[1].split(" by ")[0] for check in draws] == [
        "draw 1 of instance 'MolLogP:0..2'",
        "draw 5 of instance 'MolLogP:0..2'",
    ]
    assert summary == "rescore molecule (paper)"


def test_scores_that_name_no_edition_are_rescored_too(scored, failures, tmp_path):
    write_jsonl(scored, [row | {"edition": None, "outcomes": ["x"]} for row in read_jsonl(scored)])
    api.release(scored, tmp_path / "r")
    assert len(failures(tmp_path / "r", "--rescore")) == 20 + 1


def test_what_cannot_be_rescored_here_is_skipped(monkeypatch, original):
    def lacking(_):
        raise Unavailable("no toolchain")

    monkeypatch.setattr(MoleculeTask, "toolchain", lacking)
    last = api.verify(f"release={original}", rescore=True).rows[-1]
    assert (last["actual"], last["verdict"]) == ("no toolchain", "skipped")


def test_a_release_is_rebuilt_from_its_raw_draws(original):
    stored = json.loads((REFERENCE / "results.json").read_text())["table10"]
    rebuilt = api.reproduce("table10", f"release={original}").rows
    assert rebuilt == [row for row in stored if row["task"] == "molecule"]


def test_the_same_scores_give_the_same_bytes(scored, tmp_path):
    first, second = (api.release(scored, tmp_path / out, "name=n").rows for out in "ab")
    assert first == second


def test_scores_without_draws_can_be_released(failures, tmp_path):
    api.release(write_jsonl(tmp_path / "s.jsonl", scored_draws([["x"], []])), tmp_path / "r")
    assert failures(tmp_path / "r", "--rescore") == []
    assert api.coverage(tmp_path / "r", k=[1]).rows[0]["vtc"] == 0.5


def test_a_release_is_never_overwritten(vtc, scored, copy, failures):
    assert vtc("release", scored, "--out", copy).code == 2
    assert failures(copy) == []


def test_a_table_is_never_printed_from_changed_scores(vtc, copy):
    change_score(copy)
    result = vtc("reproduce", "table10", f"release={copy}")
    assert (result.code, result.out) == (1, "")


def test_a_manifest_cannot_point_outside_its_folder(vtc, copy):
    edit_document(copy / "manifest.json", lambda m: m["sha256"].update({"../d.jsonl": "0"}))
    assert vtc("verify", f"release={copy}").code == 2


def test_a_link_cannot_lead_out_either(copy, failures, tmp_path):
    elsewhere = (copy / FILES[0]).rename(tmp_path / "elsewhere")
    (copy / FILES[0]).symlink_to(elsewhere)
    assert failures(copy) == [f"file {FILES[0]}"]
