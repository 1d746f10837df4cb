"""The studies in conf/, the paper's model files, and the checks before a run."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from itertools import product

import pytest

from tests.stub_server import completion, failure, tool_calls
from tests.support import ROOT

# Table 4: instances, K_max, and the caps without and with thinking.
TABLE_4 = {
    "molecule": (164, 50, 256, 32768),
    "repair": (230, 20, 16384, 16384),
    "bugs": (188, 20, 8192, 32768),
    "diagnosis": (302, 20, 2048, 32768),
    "evidence": (739, 20, 2048, 32768),
}
CHECKPOINTS = {
    "qwen3.6-27b": ("Qwen/Qwen3.6-27B-FP8", "enable_thinking", "qwen3", "qwen3_coder"),
    "qwen3.6-35b-a3b": ("Qwen/Qwen3.6-35B-A3B-FP8", "enable_thinking", "qwen3", "qwen3_coder"),
    "glm-4.7": ("zai-org/GLM-4.7-FP8", "enable_thinking", "glm45", "glm47"),
    "deepseek-v4-flash": (
        "deepseek-ai/DeepSeek-V4-Flash",
        "thinking",
        "deepseek_v4",
        "deepseek_v4",
    ),
}
SMALL = ("edition=sample", "draws=1", "request_retries=0")
THINKING = ("thinking=[false,true]", "model.thinking_switch=enable_thinking")


@pytest.mark.slow
def test_the_paper_s_study_needs_no_data_to_be_listed(vtc, tmp_path):
    rows = vtc("generate", "study=paper", "--dry-run", "--format=json").rows
    names = [checkpoint.partition("/")[2] for checkpoint, *_ in CHECKPOINTS.values()]
    found = [(r["task"], r["model"], r["thinking"], r["temperature"]) for r in rows]
    assert sorted(found) == sorted(product(TABLE_4, names, (False, True), (0.6, 1.0, 1.2)))
    for row in rows:
        instances, draws, *caps = TABLE_4[row["task"]]
        assert (row["draws"], row["max_tokens"]) == (instances * draws, caps[row["thinking"]])
    assert sum(row["draws"] for row in rows) == 897_120
    ceilings = {r["task"]: r["token_ceiling"] for r in rows if not r["thinking"]}
    assert (ceilings["molecule"], ceilings["repair"]) == (164 * 50 * 256, 230 * 20 * 60 * 16384)
    assert list(tmp_path.iterdir()) == []


def test_the_chained_study_is_appendix_b(vtc):
    slice_ = ("model=GLM-4.7", "task=[molecule,evidence]")
    rows = vtc("generate", "study=chained", *slice_, "--dry-run", "--format=json").rows
    assert [(r["task"], r["arm"], r["thinking"], r["temperature"], r["draws"]) for r in rows] == [
        (task, arm, thinking, 1.0, draws)
        for task, draws in (("molecule", 164 * 60), ("evidence", 739 * 15))
        for arm, thinking in product(("chain", "control"), (False, True))
    ]


def test_the_command_line_wins_over_a_study_s_settings_for_a_task(vtc):
    study = ("generate", "study=reference", "model=a/b", "task=bugs", "--dry-run", "--format=json")
    assert {row["max_tokens"] for row in vtc(*study).rows} == {512}
    assert {row["max_tokens"] for row in vtc(*study, "max_tokens=7").rows} == {7}


@pytest.mark.slow
def test_slices_add_up_to_one_study_and_send_what_vllm_reads(vtc, stub, stored):
    for name in ("deepseek-v4-flash", "qwen3.6-27b"):
        checkpoint, switch, *_ = CHECKPOINTS[name]
        stub.pose_as("vllm", checkpoint, max_model_len=262144)
        stub.requests.clear()
        slice_ = (f"model={name}", "task=[molecule]", f"base_url={stub.address}")
        assert vtc("generate", "study=paper", *slice_, *SMALL).code == 0
        assert {k: v for k, v in stub.requests[-1].items() if k != "messages"} == {
            "model": checkpoint,
            "max_tokens": 32768,
            "temperature": 1.2,
            "top_p": 0.95,
            "top_k": 0,
            "min_p": 0,
            "repetition_penalty": 1,
            "chat_template_kwargs": {switch: True},
        }
        assert stub.requests[0]["chat_template_kwargs"] == {switch: False}
    assert stored()[0]["settings"]["extra_body"]["top_k"] == 0
    rows = vtc("reproduce", "table10", "release=output", "k=1", "--format=json").rows
    assert len(rows) == 2 * 6 * 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner", "setting", "added"),
    [
        ("vllm", "seed=null", {"top_k": 0, "min_p": 0, "repetition_penalty": 1}),
        ("vllm", "model.top_k=20", {"top_k": 20, "min_p": 0, "repetition_penalty": 1}),
        ("vllm", "model.server=other", {}),
        ("llamacpp", "seed=null", {"samplers": ["temperature", "top_p"]}),
        ("llamacpp", "model.top_k=5", {"samplers": ["temperature", "top_k", "top_p"], "top_k": 5}),
        ("someone", "seed=null", {}),
    ],
)
def test_a_known_server_adds_nothing_to_the_sampling(generate, stub, owner, setting, added):
    stub.pose_as(owner)
    generate("draws=1", setting)
    usual = ("messages", "model", "max_tokens", "temperature", "top_p")
    assert {key: value for key, value in stub.requests[0].items() if key not in usual} == added


@pytest.mark.slow
def test_a_finished_run_is_scored_without_its_server(generate, stub):
    stub.pose_as("vllm")
    generate("draws=2", "score=false")
    gone = "base_url=http://127.0.0.1:1/v1"
    assert len(generate("draws=2", gone).rows) == 2
    more = generate("draws=3", gone)
    assert (more.code, "No server answers" in more.err) == (1, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("owner", "card", "message"),
    [
        ("vllm", {"name": "org/stub"}, "found org/stub"),
        ("llamacpp", {"name": "other.gguf"}, "found other.gguf"),
        ("vllm", {"max_model_len": 300}, "found 300 tokens"),
        ("llamacpp", {"meta": {"n_ctx": 300}}, "found 300 tokens"),
        ("llamacpp", {"name": "/models/Stub-f16.gguf"}, "found 400 tokens"),
    ],
)
def test_another_model_or_a_small_context_stops_any_run(generate, stub, owner, card, message):
    stub.pose_as(owner, **card)
    stub.pages["/props"] = {"default_generation_settings": {"n_ctx": 400}}
    result = generate("draws=1")
    assert (result.code, stub.requests) == (1, [])
    assert message in result.err
    assert generate("draws=1", "check=false").code == 0


def test_a_disk_that_is_too_small_stops_a_run(generate, stub, monkeypatch):
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    assert "disk: expected" in generate("draws=1").err
    assert stub.requests == []


def sound(request):
    if request.get("tools"):
        return tool_calls(("get_weather", {"city": "Paris"}))
    thinks = request["chat_template_kwargs"]["enable_thinking"]
    return completion("42", reasoning="Add them.") if thinks else completion("<think></think>42")


def unless_tools(reply):
    return lambda request: sound(request) if request.get("tools") else reply


FAULTS = {
    "sound": (sound, []),
    "never thinks": (unless_tools(completion("42")), ["on"]),
    "always thinks": (unless_tools(completion("Add them.</think>42")), ["off"]),
    "has no tool parser": (
        lambda request: completion("<tool_call>") if request.get("tools") else sound(request),
        ["off: tools", "on: tools"],
    ),
    "cannot hold the cap": (
        lambda request: (
            failure(400, "This model's maximum context length is 8192 tokens")
            if request["max_tokens"] > 8192
            else sound(request)
        ),
        ["on", "on: tools"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_asks_the_model(vtc, stub, tmp_path, fault):
    reply, failing = FAULTS[fault]
    stub.reply = lambda _, request: reply(request)
    model = ("model=openai-api/local/stub", f"base_url={stub.address}", *THINKING)
    result = vtc("generate", "task=evidence", *model, *SMALL, "--check", "--format=json")
    failed = [row["check"] for row in result.rows if row["verdict"] == "fail"]
    assert [check.partition(", thinking ")[2] for check in failed] == failing
    assert (result.code, (tmp_path / "output").exists()) == (1 if failing else 0, False)


@pytest.mark.slow
def test_only_a_long_run_asks_the_model_first(generate, stub, stored):
    stub.reply = lambda *_: completion("C")
    assert "Nothing was drawn" in generate("draws=250", *THINKING).err
    assert stored("draws") == []
    assert "No draw of" in generate("draws=2", *THINKING).err


def test_one_configuration_that_fails_does_not_hold_up_the_others(generate, stub, stored):
    stub.reply = lambda _, request: failure(500) if request["temperature"] < 1 else completion("C")
    result = generate("draws=2", "temperature=[0.6,1.2]")
    assert (result.code, "2 of 4 draws are kept" in result.err) == (1, True)
    assert Counter(draw["temperature"] for draw in stored("draws")) == {1.2: 2}


def test_plain_baseline_stands_for_each_task_s_own(vtc):
    study = ("task=[evidence,diagnosis]", "model=baseline", *SMALL, "--format=json")
    models = [row["model"] for row in vtc("generate", *study).rows]
    assert models == ["baseline/question", "baseline/case-text"]


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_the_vllm_service_gets_each_checkpoint_s_parsers(tmp_path, name):
    (tmp_path / "vllm").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "vllm").chmod(0o755)
    script = [sys.executable, ROOT / "images/serve_vllm.py", ROOT / "conf/model", name, "-tp=2"]
    path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    command = subprocess.check_output(script, env=os.environ | path, text=True)
    checkpoint, _, reasoning, tools = CHECKPOINTS[name]
    assert command.startswith(
        f"serve {checkpoint} --enable-auto-tool-choice --generation-config vllm"
    )
    assert f"--reasoning-parser {reasoning} --tool-call-parser {tools} " in command
    assert command.endswith(" -tp=2\n")
