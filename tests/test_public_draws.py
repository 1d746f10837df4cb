"""`vtc fetch`, and the findings on the public draws. An independent script gave the values."""

import csv
import gzip
import json
import shutil
from itertools import permutations
from pathlib import Path

import pytest

from tests.support import ROOT, doc_blocks, doc_commands, read_jsonl
from vtc import api
from vtc.public_draws import files, game24
from vtc.tasks.game24.task import Game24Task

outcomes = Game24Task(Path(), {}).outcomes


@pytest.fixture(scope="module")
def fetched(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("public")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VTC_DATA", str(folder / "data"))
        for name in ("cruxeval", "game24"):
            api.fetch(name, folder / name, source=shared / "data/logs" / name)
    return folder


def test_orders_and_groupings_are_one_outcome():
    products = [f"({a} * {b}) * ({c} * {d})" for a, b, c, d in permutations("1234")]
    same = [*products, "Answer: 4*3*2*1 = 24", "Steps:\n1 + 1\nanswer: 1 * (2 * (3 * 4))\n"]
    assert len({outcomes("1 2 3 4", each)[0] for each in same}) == 1
    assert outcomes("1 5 10 10", "10 - (1 - 5) + 10") == outcomes("1 5 10 10", "10 + 10 + 5 - 1")
    others = ["2 * 3 * 4 / 1", "(1 + 2 + 3) * 4", "(1 + 3) * (2 + 4)"]
    assert len({outcomes("1 2 3 4", each)[0] for each in [same[0], *others]}) == 4


def test_arithmetic_is_exact():
    assert outcomes("3 3 8 8", "8 / (3 - 8 / 3)")  # 23.99999999999999 in floating point


@pytest.mark.parametrize(
    "reply",
    [
        "1 + 2 + 3 + 4 = 24",
        "2 * 3 * 4",
        "24",
        "1 ** 2 * 3 * 4",
        "2 * 3 * 4 // 1",
        "-(1 - 3) * 4 * 2",
        "4 / (3 - 2 - 1)",
        "(1)(2)(3)(4)",
        "(" * 300,
        "2 * 3 * 4 * 1\nNo.",
        "",
        "1 2 3 4",
    ],
)
def test_anything_else_earns_nothing(reply):
    assert outcomes("1 2 3 4", reply) == []


@pytest.mark.real_data
def test_cruxeval_s_curves_are_those_of_the_independent_script(fetched, shared):
    rows = api.coverage(fetched / "cruxeval", k=range(1, 11)).rows
    assert len({row["model"] for row in rows}) == 26
    suffix = {"plain": "", "cot": "+cot"}
    ours = {
        (f"{r['model']}{suffix[r['method']]}_temp{r['temperature']}", r["k"]): r["vtc"]
        for r in rows
    }
    with (shared / "data/logs/cruxeval_expected.csv").open() as file:
        theirs = {
            (row["config"], k): float(row[f"vtc_ast_{k}"])
            for row in csv.DictReader(file)
            for k in range(1, 11)
        }
    assert ours == pytest.approx(theirs, abs=6e-7)


@pytest.mark.real_data
def test_game24_s_verdicts_are_its_authors_and_rescore(fetched):
    scores = read_jsonl(fetched / "game24/scores.jsonl.gz")
    assert sum(bool(row["outcomes"]) == row["authors_label"] for row in scores) == 20_000
    rows = api.coverage(fetched / "game24", k=[1, 100]).rows
    assert [round(row["vtc"], 3) for row in rows] == [0.073, 0.360, 0.040, 0.640]
    checked = api.verify(release=fetched / "game24", rescore=True)
    assert checked.rows[-1]["actual"] == "20000 equal verdicts"


@pytest.mark.real_data
def test_the_page_on_replication_shows_what_its_commands_print(vtc, fetched, tmp_path):
    for name in ("cruxeval", "game24"):
        (tmp_path / name).symlink_to(fetched / name)
    printed, compared = [], 0
    for block in doc_blocks(ROOT / "docs/replication.md"):
        if block.language == "text":
            assert set(block.text.splitlines()) - {"..."} <= set(printed)
            compared += 1
        for _, *arguments in (each for each in doc_commands(block) if each[1] != "fetch"):
            result = vtc(*arguments)
            assert result.code == 0, result.err
            printed = result.out.splitlines()
    assert compared >= 4


@pytest.mark.real_data
def test_a_download_is_pinned_and_checked(vtc, shared, file_server, monkeypatch, fetched, tmp_path):
    served, address = file_server
    monkeypatch.setattr(files, "RAW_FILES", address)
    for packed in (shared / "data/logs/game24").glob("*.gz"):
        folder = "src/tot/data/24" if packed.stem == "24.csv" else "logs/game24"
        (path := served / game24.REVISION / folder / packed.stem).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(gzip.decompress(packed.read_bytes()))
    clone = shutil.copytree(served / game24.REVISION, tmp_path / "clone")
    whole = path.read_bytes()
    for root in (served / game24.REVISION, clone):
        (root / folder / path.name).write_bytes(whole.replace(b"4", b"5", 1))
    for setting in ((), ("source=clone",)):
        result = vtc("fetch", "game24", "--out", "g", *setting)
        assert (result.code > 0, (tmp_path / "g").exists()) == (True, False)
    assert "checksum differs" in result.err

    path.write_bytes(whole)
    assert vtc("fetch", "game24", "--out", "g").code == 0
    for name in ("manifest.json", "scores.jsonl.gz"):
        assert (tmp_path / "g" / name).read_bytes() == (fetched / "game24" / name).read_bytes()


def test_models_names_a_method_that_an_earlier_fetch_made_part_of_the_model(vtc, tmp_path):
    answers = {"gpt-4": ["a", "a"], "gpt-4+cot": ["a", "b"], "other": [None, None]}
    draws = [{"model": m, "instance": "q", "outcome": o} for m in answers for o in answers[m]]
    api.release(draws, tmp_path / "earlier")

    def coverages(models):
        done = vtc("coverage", tmp_path / "earlier", "k=2", f"models={models}", "--format=json")
        return {row["model"]: row["vtc"] for row in json.loads(done.out)}

    assert coverages("[gpt-4+cot]") == {"gpt-4+cot": 2}
    assert coverages("[gpt-4]") == {"gpt-4": 1}
    assert coverages("[gpt-4*]") == {"gpt-4": 1, "gpt-4+cot": 2}
