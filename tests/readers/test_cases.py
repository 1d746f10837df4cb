"""Small files that are easy to misread, each with its right result."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest

CASES = Path(__file__).with_name("cases")
# A file, what the refusal names, the settings that resolve it, and each configuration's VTC@1.
DRAWS = [
    ("gap.jsonl", "errors=empty", "errors=empty", [0.75]),
    ("gap.jsonl", "uneven=allow", "uneven=allow", [1]),
    ("tail.jsonl", "draw 3 of instance 'q1'", "errors=empty", [0.625]),
    ("gap_silent.jsonl", "draws=N", "errors=empty", [0.2]),
    ("gap_silent.jsonl", "draws=N", "errors=empty draws=20", [0.1]),
    ("correct_false.jsonl", None, "", [0]),
    ("status_failed.jsonl", "status 'wrong_answer'", "columns.valid=status", [0]),
    ("status_failed.jsonl", "ignore=[status]", "ignore=[status]", [1]),
    ("is_correct.csv", "columns.valid=is_correct", "columns.valid=is_correct", [0]),
    ("score0.csv", "columns.valid=score", "columns.valid=score", [0]),
    ("score0.csv", "ignore=[score]", "ignore=[score]", [1]),
    ("models_unread.jsonl", "columns.model=model_name", "columns.model=model_name", [1, 1]),
    ("r_na.csv", "na=[NA]", "na=[NA,None,nan]", [0.25]),
    ("none.csv", "na=[None,nan]", "na=[NA,None,nan]", [0.25]),
    ("none.csv", "na=[]", "na=[]", [1]),
    ("pd_lists.csv", None, "", [1]),
    ("pd_explode_reset.csv", None, "", [1]),
    ("array.json", None, "", [0.75]),
    (
        "humaneval_results.jsonl",
        "columns.instance=",
        "columns.instance=task_id columns.outcome=completion",
        [0.5],
    ),
    ("bigcodebench_eval_results.json", None, "", [0.5]),
    ("lcb_eval_all.json", None, "", [0.5]),
    ("demo_temp0.2_input.json", "s0", "errors=empty outcome=pass", [0.5]),
    ("inspect_dict_score.json", "score_key=NAME", "outcome=pass score_key=solved", [0.5]),
    ("inspect_pass_without_answer.json", "outcome=pass", "outcome=pass", [0.5]),
]
REPLIES = [
    ("raw_finish_reason.jsonl", [], ["cut_off"]),
    ("raw_stop_reason.csv", [], ["cut_off"]),
    ("cut_thinking_batch.jsonl", ["thinking=true"], ["unfinished_thinking"]),
    ("anthropic_batch.jsonl", [f"ids={CASES}/replies/anthropic_ids.csv"], ["ok", "ok"]),
    ("responses_batch.jsonl", [], ["ok"]),
    ("samples_mol_t0.8.jsonl", ["temperature=0.8"], ["ok", "ok"]),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "refusal", "settings", "expected"), DRAWS)
def test_draws_give_their_right_result(vtc, curve, monkeypatch, name, refusal, settings, expected):
    path = CASES / "draws" / name
    if refusal:
        refused = vtc("coverage", path)
        assert (refused.code > 0, refused.out, refusal in refused.err) == (True, "", True)
    assert curve(path, "--k=1", *settings.split()) == pytest.approx(expected)
    with path.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert curve("-", "--k=1", *settings.split()) == pytest.approx(expected)


@pytest.mark.parametrize(("name", "settings", "statuses"), REPLIES)
def test_replies_get_their_right_status(score, name, settings, statuses):
    rows = score(CASES / "replies" / name, "task=molecule", *settings)
    assert [row["status"] for row in rows] == statuses


def test_lm_eval_s_temperature_is_not_guessed(score):
    refused = score(CASES / "replies/samples_mol_t0.8.jsonl", "task=molecule")
    assert (refused.code, "temperature=T" in refused.err) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "pack"), [("-", gzip.compress), ("/dev/stdin", bytes)])
def test_a_long_pipe_loses_nothing(name, pack):
    rows = [{"instance": "q", "outcomes": [] if n < 10_000 else ["x"]} for n in range(40_000)]
    data = pack("".join(json.dumps(row) + "\n" for row in rows).encode())
    command = [sys.executable, "-m", "vtc", "coverage", name, "--k=1", "--format=json"]
    assert json.loads(subprocess.check_output(command, input=data))[0]["vtc"] == 0.75
