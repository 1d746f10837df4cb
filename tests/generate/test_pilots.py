"""Trying a run on some of its instances, and what a run says about itself."""

import gzip
import re
from base64 import b64decode
from dataclasses import replace
from pathlib import Path

import pytest

import vtc as package
from tests.generate.conftest import INSTANCE
from tests.stub_server import completion, failure, tool_calls
from tests.support import read_jsonl
from vtc.records.editions import Instance, find_edition, write_edition


@pytest.fixture
def whole(generate, data_dir):
    """Draws once on each instance of an edition that has 22."""
    sample = find_edition("molecule", "sample")
    data = sample.instances[INSTANCE].data
    instances = {f"i{n}": Instance(id=f"i{n}", data=data) for n in range(22)}
    write_edition(data_dir, replace(sample, name="large", instances=instances))
    return lambda *settings: generate("edition=large", "instances=null", "draws=1", *settings)


@pytest.mark.slow
def test_a_pilot_and_then_the_full_run_make_each_draw_once(whole, vtc, stub, stored):
    stub.reply = lambda *_: completion("CCO")
    samples = []
    for limit in ("2", "25%", "null"):
        assert whole(f"limit={limit}").code == 0
        samples.append({draw["instance"] for draw in stored()})
        assert len(stub.requests) == len(stored()) == len(samples[-1])
        assert ("pilot" in vtc("coverage", "output").out.lower()) == (limit != "null")
    assert list(map(len, samples)) == [2, 6, 22]
    assert samples[0] < samples[1] < samples[2]


def test_a_dry_run_estimates_the_rest_from_a_pilot(generate, vtc, arguments):
    study = ("instances=null", "draws=4")
    assert generate(*study, "limit=1").code == 0
    (row,) = generate(*study, "price.input=2", "price.output=10", "--dry-run").rows
    # The stub says that each reply took 5 tokens in and 3 out. Two instances are left.
    assert (row["draws_left"], row["input_tokens"], row["output_tokens"]) == (8, 40, 24)
    assert row["cost"] == pytest.approx((40 * 2 + 24 * 10) / 1e6)
    assert row["hours"] > 0
    assert "8 more draws" in vtc(*arguments, *study, "--dry-run").out


@pytest.mark.slow
def test_a_full_run_is_narrowed_only_on_request(generate, vtc, stub, tmp_path):
    stub.reply = lambda *_: completion("c1ccccc1")
    (full, *_) = generate("instances=null", "draws=2").rows
    (pilot, *_) = generate("instances=null", "draws=2", "limit=1", "temperature=0.5").rows
    assert full["vtc"] != pilot["vtc"]
    assert [row["vtc"] for row in package.coverage("output", k=1).rows] == [
        pilot["vtc"],
        full["vtc"],
    ]
    assert [row["vtc"] for row in package.rank("output", k=1).rows] == [full["vtc"]]
    sides = sorted(tmp_path.glob("output/scored/*/*/*.jsonl"))
    table = package.compare(*sides, k=1, limit=1)
    assert (table.rows[0]["a"], table.rows[0]["b"]) == (pilot["vtc"], pilot["vtc"])
    assert "on 1 of its 3 instances" in table.heading[-1]
    assert vtc("release", "output/scored", "--out", "frozen").code == 0
    assert len(read_jsonl(tmp_path / "frozen/scores.jsonl.gz")) == 2 * 3 + 2
    assert vtc("verify", "release=frozen").code == 0
    assert "pilot" in vtc("reproduce", "table10", "release=frozen", "k=2").out


def test_a_pilot_with_another_cap_gives_no_estimate(generate):
    assert generate("instances=null", "draws=1", "limit=1").code == 0
    assert "cost" not in generate("instances=null", "max_tokens=9000", "--dry-run").rows[0]


@pytest.mark.slow
def test_an_unfinished_run_keeps_its_claim_on_a_folder(generate, stub):
    study = ("instances=null", "draws=2", "connections=1", "rounds=1")
    stub.reply = lambda number, _: completion("C") if number < 3 else failure(503)
    assert generate(*study).code == 1
    stub.reply = lambda *_: completion("C")
    assert generate("draws=2", "temperature=0.5").code == 2
    assert generate(*study).code == 0


@pytest.fixture
def interrupted(generate, stub):
    """Starts a run whose server fails after so many draws."""

    def run(draws, *settings):
        last = len(stub.requests) + draws
        stub.reply = lambda number, _: completion("C") if number < last else failure(503)
        assert generate("connections=1", "rounds=1", "request_retries=0", *settings).code == 1
        stub.reply = lambda *_: completion("C")

    return run


@pytest.mark.slow
def test_a_pilot_that_only_reuses_draws_is_labelled(generate, interrupted, vtc, stub):
    interrupted(5, "instances=null", "draws=2")
    before = len(stub.requests)
    assert generate("instances=null", "draws=1", "limit=2").code == 0
    assert len(stub.requests) == before
    assert "on 2 of its 3 instances" in vtc("coverage", "output").out


@pytest.mark.slow
def test_a_ranking_names_a_run_that_is_unfinished(generate, interrupted, vtc):
    assert generate("draws=2").code == 0
    interrupted(1, "draws=2", "temperature=0.5")
    for folder in ("output", "output/scored"):
        assert "unfinished: molecule/sample/" in package.rank(folder).heading[-1]
    assert generate("draws=2", "temperature=0.5").code == 0
    assert "unfinished" not in vtc("rank", "output").out


@pytest.mark.slow
def test_the_advice_for_our_own_uneven_run_is_to_finish_it(generate, interrupted, vtc):
    assert generate("instances=null", "draws=1").code == 0
    interrupted(1, "instances=null", "draws=3")
    assert generate("draws=2").code == 0
    result = vtc("coverage", "output")
    assert (result.code, "Finish the run" in result.err, "errors=" in result.err) == (
        1,
        True,
        False,
    )
    assert generate("instances=null", "draws=2").code == 0
    assert vtc("coverage", "output").code == 0


def test_other_instances_are_refused_before_they_spoil_a_folder(generate, stub):
    assert generate("draws=1").code == 0
    result = generate("draws=1", "temperature=0.5", "instances=[NumHDonors:1..3]")
    assert (result.code, "different instances" in result.err, len(stub.requests)) == (2, True, 1)
    assert generate("draws=2", "instances=[NumHDonors:1..3]").code == 2


def test_a_run_ends_with_its_statuses_and_tokens(generate, stub):
    stub.reply = lambda number, _: completion("c1ccccc1" if number else "C(")
    summary = generate("draws=4").err
    assert "4 draws (3 ok, 1 " in summary
    assert "20 input and 12 output tokens" in summary


def test_replies_that_were_cut_off_come_first_and_name_the_cap(generate, stub):
    stub.reply = lambda *_: completion("Let me see", "length")
    said = generate("draws=4").err
    assert 0 < said.index("max_tokens=256") < said.index("'Let me see'") < said.index("4 draws (")


def test_a_wrong_tool_parser_is_named_before_and_after_a_run(generate, stub):
    stub.reply = lambda _, request: (
        tool_calls((request["tools"][0]["function"]["name"], '"{\\"city\\": \\"Paris\\"}"'))
        if "tools" in request
        else completion("42")
    )
    study = ("task=evidence", "instances=[home-0]", "draws=4")
    assert "wrong tool-call parser" in generate(*study, "--check").out
    assert "tool-call parser" in generate(*study).err


def test_a_draw_with_tools_has_an_account_that_the_report_shows(generate, stub, stored, vtc):
    replies = [
        completion("1. Gout"),
        completion("Let me", "length"),
        tool_calls(("search_concepts", "{not json"), ("search_concepts", {"query": "gout"})),
        tool_calls(("submit_codes", {"codes": []})),
    ]
    stub.reply = lambda number, _: replies[min(number, 3)]
    assert generate("task=diagnosis", "instances=null", "limit=1", "draws=1").code == 0
    counts = {"turns": 4, "cut_off_turns": 1, "turns_without_a_call": 1}
    assert stored()[0]["account"] == counts | {"calls": 3, "malformed_calls": 1}
    assert vtc("report", "output").code == 0
    (packed,) = re.findall(r'data-run=".*?">(.*?)<', Path("report.html").read_text())
    assert "It made 3 calls, with 1 malformed." in gzip.decompress(b64decode(packed)).decode()


def test_a_check_names_all_that_is_missing(generate):
    rows = generate("task=[bugs,evidence]", "edition=mine", "thinking=true", "--check").rows
    failed = " ".join(row["check"] for row in rows if row["verdict"] == "fail")
    assert all(name in failed for name in ("mine of bugs", "mine of evidence", "thinking on"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "reason"),
    [
        *[("", each) for each in (None, "odd", "backend_error", "context_canceled")],
        ("c1cc", "engine_overloaded"),
    ],
)
def test_a_reply_that_the_server_gave_up_on_is_drawn_again(generate, stub, stored, text, reason):
    stub.reply = lambda number, _: completion("c1ccccc1") if number else completion(text, reason)
    assert generate("draws=1", f"instances=[{INSTANCE}]").code == 0
    assert [draw["status"] for draw in stored()] == ["ok"]


def test_sglang_s_context_overflow_is_the_model_s_failure(generate, stub, stored):
    words = "The input (9000 tokens) is longer than the model's context length (8192 tokens)."
    stub.reply = lambda *_: failure(400, words)
    assert generate("draws=1").code == 0
    assert [draw["stop_reason"] for draw in stored()] == ["model_length"]
