import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.bugs.programs import doubling
from tests.stub_server import completion
from tests.support import read_jsonl, write_jsonl
from vtc import api
from vtc.errors import Unavailable
from vtc.records.editions import find_edition
from vtc.tasks.bugs.answer import as_reply
from vtc.tasks.bugs.judge import Judge, Limits, _judge
from vtc.tasks.bugs.problem import FrozenProblem
from vtc.tasks.bugs.score import ProblemScorer
from vtc.tasks.bugs.task import BugsTask
from vtc.tasks.interface import Instance, Submission

pytestmark = pytest.mark.usefixtures("shared_binaries")


# At 10 one reference fails, at 11 two do, and at 12 one disagrees.
PROBLEM = FrozenProblem(
    statement="Double it.",
    limits=Limits(0.2, 64 << 20),
    references=[
        doubling("if (n == 10 || n == 11) abort()"),
        doubling("if (n == 11) return 1"),
        doubling("if (n == 12) n++"),
    ],
    classes={
        "wrong": [doubling("if (n == 1 || n >= 10) n++"), doubling("if (n == 2) n++")],
        "crashes": [doubling("if (n == 1) abort()")],
        "spins": [doubling("for (volatile int i = 0; n == 3;) i = 1")],
        "exits": [doubling('if (n == 4) return printf("8")')],
    },
    stored_inputs=[],
)


@pytest.mark.parametrize(
    ("inputs", "status", "quality", "classes", "surface"),
    [
        (["1"], "ok", 1, ["wrong", "crashes"], ["1"]),
        (["2"], "ok", 1, ["wrong"], ["2"]),
        (["3", "4"], "ok", 1, ["spins", "exits"], ["3", "4"]),
        (["1", "2", "5", "12"], "ok", 0.5, ["wrong", "crashes"], ["1", "2"]),
        (["2", "2  \n", "", "5"], "ok", 0.5, ["wrong"], ["2"]),
        (["10"], "ok", 1, ["wrong"], ["10"]),
        (["11", "12", ""], "no_valid_input", 0, [], []),
        (["5"] * 5 + ["1"], "nothing_exposed", 0, [], []),
        ([], "no_input", 0, [], []),
    ],
)
def test_the_rules_of_appendix_c4(judge, inputs, status, quality, classes, surface):
    verdict = ProblemScorer(PROBLEM, judge).score(as_reply(inputs))
    assert verdict[:4] == (status, quality, dict.fromkeys(classes, 0.25), {"surface": surface})


def test_thinking_is_never_searched_for_inputs(judge):
    scorer = ProblemScorer(PROBLEM, judge)
    assert scorer.score("<think>```\n1\n```").status == "unfinished_thinking"
    assert scorer.score("```\n1\n```</think>```\n2\n```").units == {"surface": ["2"]}


def test_an_expected_output_neither_exposes_a_class_nor_lowers_quality(judge):
    reply = "Input:\n```\n2\n```\nExpected output:\n```\n4\n```"
    assert ProblemScorer(PROBLEM, judge).score(reply)[:3] == ("ok", 1, {"wrong": 0.25})


def test_long_inputs_have_short_keys_that_still_differ(judge):
    inputs = [f"2 {'7 ' * 500}{last}" for last in "89"]
    keys = ProblemScorer(PROBLEM, judge).score(as_reply(inputs)).units["surface"]
    assert len(set(keys)) == 2
    assert max(map(len, keys)) < 250


def test_a_class_stops_at_its_first_exposed_member_and_an_input_runs_once(judge, monkeypatch):
    scorer, started, run = ProblemScorer(PROBLEM, judge), [], judge.run
    monkeypatch.setattr(judge, "run", lambda *a: started.append(a[0].source) or run(*a))
    first = scorer.score(as_reply(["1", "1"]))
    assert started == PROBLEM.references + [members[0] for members in PROBLEM.classes.values()]

    scorer.score(as_reply(list("56789")))  # which displaces the output of the first input
    started.clear()
    assert scorer.score("Again:\n" + as_reply(["1 "])) == first
    assert not started


def test_an_input_whose_output_was_forgotten_still_meets_the_remaining_classes(judge):
    scorer = ProblemScorer(PROBLEM, judge)
    scorer.score(as_reply(["2", "1"]))  # the first exposes "wrong", so the second skips that class
    scorer.score(as_reply(list("56789")))
    assert list(scorer.score(as_reply(["1"])).outcomes) == ["wrong", "crashes"]


@pytest.mark.parametrize(
    "source", ["not C++", "#include <thread>\nint main() { std::thread([] {}); }"]
)
def test_a_program_that_cannot_be_judged_here_makes_the_instance_unscorable(judge, source):
    with pytest.raises(Unavailable):
        ProblemScorer(PROBLEM.model_copy(update={"classes": {"c": [source]}}), judge)


def test_a_process_tests_its_judge_once_and_holds_nothing_between_calls(own_cache, monkeypatch):
    made = []
    monkeypatch.setattr(_judge, "Judge", lambda folder: made.append(folder) or Judge(folder))
    task = BugsTask(own_cache.parent, {})
    folder = own_cache.rename(task.workspace / "judge")
    task.toolchain()
    for text, classes in (("1", ["wrong", "crashes"]), ("4", ["exits"])):
        instance = Instance(id="double", data=PROBLEM.model_dump())
        (verdict,) = task.score(instance, [Submission(as_reply([text]))])
        assert list(verdict.outcomes) == classes
        assert not list(folder.glob("*/scratch-*"))
    assert made == [folder]


def exposed_bugs(instance, outcomes):
    """The comments with which the sample's programs name their bugs."""
    classes = find_edition("bugs", "sample").instances[instance].data["classes"]
    return [re.search("// (.*)", classes[name][0])[1] for name in outcomes]


@pytest.mark.slow
def test_a_model_s_reply_goes_from_generate_to_a_verified_release(vtc, stub, tmp_path):
    stub.reply = lambda n, _: completion(as_reply([["341", "0"], ["121"]][n % 2]))
    model = ("model=openai-api/local/stub", f"base_url={stub.address}", "connections=1")
    study = ("task=bugs", "edition=sample", "instances=[is-prime]", "draws=6")
    rows = vtc("generate", *model, *study, "--format=json").rows
    assert (rows[0]["vtc"], rows[-1]["vtc"]) == (pytest.approx(0.2), pytest.approx(0.4))
    (prompt,) = {request["messages"][0]["content"] for request in stub.requests}
    assert "Decide whether an integer is prime" in prompt
    assert not re.search("#include|561|differ|divers|distinct|var[iy]|rank|best", prompt)
    assert stub.requests[0]["max_tokens"] == 8192

    first, second, *_ = read_jsonl(next(tmp_path.glob("output/scored/bugs/*/*.jsonl")))
    assert exposed_bugs("is-prime", first["outcomes"]) == ["trusts Fermat's test to base 2"]
    assert exposed_bugs("is-prime", second["outcomes"]) == ["stops before the square root"]
    assert api.reproduce("table10", "release=output").rows[0]["value"] == 0.75
    api.release("output", "r")
    last = api.verify("release=r", rescore=True).rows[-1]
    assert (last["actual"], last["verdict"]) == ("6 equal verdicts", "pass")


def test_rescoring_tolerates_a_changed_draw_only_within_the_bound_on_cells(tmp_path):
    common = {"task": "bugs", "edition": "sample", "model": "m", "instance": "is-prime"}
    draws = [common | {"draw": n, "output": as_reply(["1"])} for n in range(400)]
    api.score(write_jsonl(tmp_path / "d.jsonl", draws), tmp_path / "s.jsonl")
    scored = read_jsonl(tmp_path / "s.jsonl")
    for changed, verdict in ((1, "pass"), (3, "fail")):
        wrong = [row | {"quality": 0.0} for row in scored[:changed]] + scored[changed:]
        api.release(write_jsonl(tmp_path / "w.jsonl", wrong), tmp_path / verdict)
        rows = api.verify(f"release={tmp_path / verdict}", rescore=True).rows
        assert [row["verdict"] for row in rows].count("tolerated") == changed
        assert rows[-1]["verdict"] == verdict


def test_the_bound_holds_at_every_k_of_every_configuration(tmp_path):
    common = {
        "task": "bugs",
        "edition": "sample",
        "instance": "is-prime",
        "output": as_reply(["1"]),
    }
    draws = [common | {"model": model} for model in ["many"] * 5 + ["greedy"]]
    api.score(draws, tmp_path / "s.jsonl")
    forged = [
        row | {"outcomes": {f"{name}-{n}": weight for name, weight in row["outcomes"].items()}}
        for n, row in enumerate(read_jsonl(tmp_path / "s.jsonl"))
    ]
    api.release(write_jsonl(tmp_path / "w.jsonl", forged), tmp_path / "r")
    assert api.verify(release=tmp_path / "r", rescore=True).rows[-1]["verdict"] == "fail"


@pytest.mark.slow
def test_scores_are_equal_on_an_idle_and_a_loaded_machine(tmp_path):
    # On the first input the references use some CPU time, and one program runs out of it.
    inputs = [["999999999989"], ["49", "561"], ["2", "1000003"]]
    common = {"task": "bugs", "edition": "sample", "model": "m", "instance": "is-prime"}
    draws = [common | {"draw": n, "output": as_reply(each)} for n, each in enumerate(inputs)]
    api.score(write_jsonl(tmp_path / "d.jsonl", draws), tmp_path / "s.jsonl")
    slow = read_jsonl(tmp_path / "s.jsonl")[0]["outcomes"]
    assert exposed_bugs("is-prime", slow) == ["tries every divisor below n"]
    api.release(tmp_path / "s.jsonl", tmp_path / "r")
    with ExitStack() as load:
        for _ in range(3 * len(os.sched_getaffinity(0))):
            process = load.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            load.callback(process.kill)
        rows = api.verify(f"release={tmp_path / 'r'}", rescore=True).rows
    assert rows[-1]["actual"] == "3 equal verdicts"


def test_the_baseline_draws_five_stored_tests(vtc, tmp_path):
    study = ("task=bugs", "edition=sample", "instances=[median]", "model=baseline/stored-tests")
    rows = vtc("generate", *study, "--format=json").rows
    stored = find_edition("bugs", "sample").instances["median"].data["stored_inputs"]
    for draw in read_jsonl(next(tmp_path.glob("output/draws/bugs/*/*.jsonl"))):
        assert sum(f"```\n{text}```" in draw["output"] for text in stored) == 5
    assert rows[0]["vtc"] < rows[-1]["vtc"] == 1
