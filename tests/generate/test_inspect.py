"""vtc inside Inspect's own commands."""

import json
import math
import subprocess
import sys
import tomllib

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.scorer import SampleScore, Score, pattern
from packaging.requirements import Requirement

from tests.generate.conftest import INSTANCE
from tests.stub_server import completion, failure, tool_calls
from tests.support import ROOT
from vtc.evals import vtc_at

ANSWERS = ["c1ccccc1", "C1CCCCC1", "Cc1ccccc1", "no"]


@pytest.fixture
def evaluate(stub, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", "none")

    def run(task, model="openai-api/local/stub", **options):
        options = {"model_base_url": stub.address, "max_samples": 1} | options
        quiet = {"display": "none", "ctl_server": False, "log_dir": str(tmp_path)}
        (log,) = inspect_ai.eval(task, model=model, **quiet, **options)
        return log

    return run


def metrics(log):
    return {name: m.value for score in log.results.scores for name, m in score.metrics.items()}


@pytest.mark.slow
@pytest.mark.usefixtures("evaluate")
def test_inspect_eval_finds_a_task_and_reports_vtc(stub, tmp_path):
    stub.reply = lambda n, _: completion(ANSWERS[n])
    only = f"instances={INSTANCE}"
    options = ["-T", "edition=sample", "-T", "draws=4", "-T", "k=[2,4]", "-T", only]
    model = ["--model", "openai-api/local/stub", "--model-base-url", stub.address]
    inspect = [sys.executable, "-m", "inspect_ai._cli.main"]
    command = [*inspect, "eval", "vtc/molecule", *model, *options, "--display=plain"]
    out = subprocess.check_output(command, cwd=tmp_path, text=True)
    log = read_eval_log(next(tmp_path.glob("logs/*.eval")))
    assert metrics(log) == {"mean": 0.75, "VTC@2": pytest.approx(4 / 3), "VTC@4": 2}
    assert "VTC@4" in out
    assert (stub.requests[0]["top_p"], stub.requests[0]["max_tokens"]) == (0.95, 256)


FIX = {"path": "NOTE.txt", "old_text": "", "new_text": "no fix\n"}
CODES = {"codes": [{"name": "Heart attack", "cuis": ["C9900001"]}]}
SCRIPTS = {
    "bugs": ("is-prime", [completion("```\n1\n```")], "ok"),
    "evidence": (
        "home-0",
        [
            tool_calls(("search", {"queries": ["old yeast"]})),
            tool_calls(("select", {"labels": ["P1"]})),
            completion("The yeast."),
        ],
        "ok",
    ),
    "diagnosis": (
        "chest-pain",
        [
            completion("1. Heart attack"),
            tool_calls(("search_concepts", {"query": "heart attack"}), ("submit_codes", CODES)),
        ],
        "ok",
    ),
    "repair": ("notes-traversal", [tool_calls(("edit_file", FIX), ("submit", {}))], "test_failed"),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "task", ["bugs", "evidence", "diagnosis", pytest.param("repair", marks=pytest.mark.container)]
)
def test_each_task_scores_as_vtc_generate_does(evaluate, draw, stub, request, task):
    if needed := {"bugs": "cpp", "repair": "docker"}.get(task):
        request.getfixturevalue(needed)
    instance, turns, status = SCRIPTS[task]
    stub.reply = lambda n, _: turns[n % len(turns)]
    log = evaluate(
        f"vtc/{task}", task_args={"edition": "sample", "instances": instance, "draws": 1}
    )
    rows, _ = draw(task, instance, "draws=1")
    assert metrics(log)["VTC@1"] == rows[0]["vtc"]
    assert [score.explanation for score in log.samples[0].scores.values()] == [status]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "vllm/org/m", "model_base_url": None}, "Start the model's server yourself"),
        ({"seed": 1}, "makes all draws equal"),
    ],
)
def test_what_would_spoil_a_run_is_refused_there_too(evaluate, stub, options, message):
    log = evaluate("vtc/molecule", task_args={"edition": "sample"}, **options)
    assert (message in log.error.message, stub.requests) == (True, [])


@pytest.mark.slow
def test_inspect_starts_without_loading_our_tasks():
    script = "import sys, vtc.evals; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"hydra", "polars", "vtc.tasks"} & set(loaded)


def test_our_ranges_allow_no_acp_that_the_oldest_inspect_cannot_import():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    ranges = {each.name: each.specifier for each in map(Requirement, extras["generate"])}
    assert not ("0.3.241" in ranges["inspect-ai"] and "1.2.0" in ranges["agent-client-protocol"])


def test_the_metric_goes_into_anyone_s_task(evaluate, stub):
    stub.reply = lambda n, _: completion(["2", "3", "2", "4"][n])
    task = inspect_ai.Task(
        dataset=[Sample(input="Name a small prime.", target=["2", "3", "5"])],
        scorer=pattern(r"(\d)"),
        metrics=[vtc_at([1, 4])],
        epochs=4,
    )
    assert metrics(evaluate(task)) == {"VTC@1": 0.75, "VTC@4": 2}


def test_the_metric_gives_no_number_if_all_epochs_of_a_sample_failed(evaluate, stub):
    stub.reply = lambda _, request: failure(400) if "odd" in str(request) else completion("2")
    samples = [Sample(f"Name an {kind} prime.", target=["2", "3"]) for kind in ("even", "odd")]
    task = inspect_ai.Task(samples, scorer=pattern(r"(\d)"), metrics=[vtc_at(1)], epochs=2)
    log = evaluate(task, fail_on_error=False)
    assert (log.results.completed_samples, math.isnan(metrics(log)["VTC@1"])) == (2, True)


@pytest.mark.parametrize("epochs", [[1, 1], [3, 2]])
def test_the_metric_gives_no_number_for_partial_epochs(epochs):
    score = Score(value="C", answer="x")
    scores = [SampleScore(score=score, sample_id=n) for n, e in enumerate(epochs) for _ in range(e)]
    assert math.isnan(vtc_at(2)(scores)["VTC@2"])


def test_the_metric_counts_an_outcome_once_if_its_weight_was_added_up_differently():
    weights = [{"x": 0.3}, {"x": 0.1 + 0.2}]
    scores = [
        SampleScore(score=Score(value=1, metadata={"outcomes": w}), sample_id=1) for w in weights
    ]
    assert vtc_at(2)(scores) == {"VTC@2": 0.3}


@pytest.mark.slow
def test_inspect_view_lists_our_logs_with_their_transcripts(generate, tmp_path):
    generate("draws=2")
    view = [sys.executable, "-m", "inspect_ai._cli.main", "view", "bundle"]
    subprocess.run([*view, "--log-dir=output/logs", "--output-dir=site"], cwd=tmp_path, check=True)
    ((name, listed),) = json.loads((tmp_path / "site/logs/listing.json").read_text()).items()
    assert (listed["task"], listed["status"]) == ("molecule", "success")
    samples = read_eval_log(tmp_path / "site/logs" / name).samples
    assert [[m.role for m in sample.messages] for sample in samples] == [["user", "assistant"]] * 2
    assert [[event.event for event in sample.events] for sample in samples] == [["model"]] * 2


def test_our_logs_are_not_mistaken_for_scores(generate, vtc):
    generate("draws=2")
    result = vtc("coverage", "output/logs")
    assert (result.code, "only transcripts" in result.err) == (2, True), result.err
