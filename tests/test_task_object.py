"""A task as an object: its messages, its attempts, and its verdicts on replies in memory."""

import asyncio
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import vtc as package
from tests.diagnosis.script import EMBOLISM, INFARCTION, searching, submitting
from tests.repair.test_editions import FIXES, SUBMIT, edit
from tests.scoring.test_grouping import NEAR
from tests.stub_server import completion, failure, tool_calls
from tests.support import ROOT, read_jsonl, write_jsonl
from tests.test_evidence import search, select
from vtc import api, load_task
from vtc.errors import Incomplete, InputError

PROMPT = "MolLogP:0..2"
FIELDS = ("status", "quality", "outcomes", "units")
FIX = edit("notes/paths.py", *FIXES["notes-traversal"]["notes/paths.py::locate"])
OVERFLOW = failure(400, "This model's maximum context length is 8 tokens")

# For each task: an instance, and the replies within each of its attempts.
SCRIPTS = {
    "molecule": (
        None,
        [[completion(text)] for text in ("c1ccncc1", "Oc1ccccc1", "C1CCCCC1CCCC", "Cc1ccncc1 x")]
        + [[completion("c1ccncc1", "length")]],
    ),
    "bugs": (
        "is-prime",
        [[completion(text)] for text in ("```\n1\n```\n```\n49\n```", "```\n7\n```", "No.")],
    ),
    "evidence": (
        "home-0",
        [
            [search("packet", "serrated", "kneading"), select("P1", "p2")],
            [tool_calls(("search", '["bread"]')), select("P9")],
            [tool_calls(("search", '{"queries":' + "[" * 3000))],
            [completion("I would search.")],
        ],
    ),
    "diagnosis": (
        "chest-pain",
        [
            [
                completion("1. MI\n2. PE"),
                searching("MI"),
                completion("Done?"),
                submitting({"MI": [INFARCTION], "PE": [EMBOLISM]}),
            ],
            [completion("1. MI"), OVERFLOW],
        ],
    ),
    "repair": ("notes-traversal", [[tool_calls(FIX, SUBMIT)], [tool_calls(FIX), OVERFLOW]]),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [*list(SCRIPTS)[:-1], pytest.param("repair", marks=pytest.mark.container)]
)
def test_a_file_memory_and_generate_give_equal_verdicts(name, draw, stub, tmp_path, request):
    from openai import AsyncOpenAI

    for fixture in {"bugs": ["cpp"], "repair": ["docker"]}.get(name, ()):
        request.getfixturevalue(fixture)
    task, (instance, attempts) = load_task(name, edition="sample"), SCRIPTS[name]
    instance, script = instance or task.instances[0], [each for a in attempts for each in a]
    stub.reply = lambda number, _: script[number % len(script)]
    # Only in the main arm does evidence search go on to write an answer.
    arm = ("arm=control", "chains=1") if name == "evidence" else ()
    _, generated = draw(name, f'"{instance}"', f"draws={len(attempts)}", *arm)

    async def attempt_all():
        async with AsyncOpenAI(base_url=stub.address, api_key="none") as client:

            async def complete(messages, tools):
                reply = await client.chat.completions.create(
                    model="stub", messages=messages, tools=tools
                )
                (choice,) = reply.choices
                return choice.message.model_dump() | {"finish_reason": choice.finish_reason}

            return [await task.attempt(instance, complete) for _ in attempts]

    made = asyncio.run(attempt_all())
    rows = [
        {"instance": instance, "output": each.output, "trace": each.trace}
        | {"finish_reason": "length" if each.cut_off else "stop"}
        for each in made
    ]
    scored = tmp_path / "s.jsonl"
    api.score(write_jsonl(tmp_path / "d.jsonl", rows), scored, task=name, edition="sample")

    def verdicts(rows):
        return [[row[field] for field in FIELDS] for row in rows]

    in_memory = task.score(instance, made, units=True)
    assert verdicts(in_memory) == verdicts(generated) == verdicts(read_jsonl(scored))
    assert {bool(each.outcomes) for each in in_memory} == {True, False}
    brief = task.score(instance, made)
    assert [each.outcomes for each in brief] == [each.outcomes for each in in_memory]
    assert (
        package.coverage(brief, k=2).rows[0]["vtc"] == package.coverage(scored, k=2).rows[0]["vtc"]
    )

    def asked(request):
        tools = [each["function"] | {"strict": None} for each in request.get("tools") or ()]
        return request["messages"], tools

    sent = list(map(asked, stub.requests))
    assert sent[: len(script)] == sent[len(script) :]
    if name in ("molecule", "bugs"):
        assert task.messages(instance) == stub.requests[0]["messages"]


@pytest.mark.slow
def test_a_method_gives_the_messages_and_verdicts_of_generate(draw, stub):
    task = load_task("molecule", edition="sample")
    instance, reply = task.instances[0], "<answer>c1ccncc1</answer><answer>Oc1ccccc1</answer>"
    stub.reply = lambda *_: completion(reply)
    _, (generated,) = draw("molecule", f'"{instance}"', "draws=1", "method=list")
    assert task.messages(instance, method="list") == stub.requests[0]["messages"]
    (verdict,) = task.score(instance, [reply], method="list")
    assert (verdict.outcomes, verdict.quality) == (generated["outcomes"], 2 / 5)
    with pytest.raises(InputError, match="Say with method="):
        pickle.loads(pickle.dumps(task)).score(instance, [reply])


def test_many_instances_are_scored_at_once_and_nothing_is_written(data_dir):
    task = load_task("molecule")
    names = [PROMPT, task.instances[0]] * 50
    verdicts = task.score(names, [f"{'C' * (n // 2)}c1ccncc1" for n in range(100)])
    assert [each.instance for each in verdicts] == names
    # Pyridine's logP is 1.08, and it passes 2 with three more carbons.
    assert [each.outcomes for each in verdicts[::2]] == [["c1ccncc1"]] * 3 + [[]] * 47
    assert task.score(PROMPT, []) == []
    assert not data_dir.exists()
    with pytest.raises(AttributeError, match="no 'units'"):
        verdicts[0].units  # noqa: B018


def test_the_verdicts_of_several_calls_make_one_curve():
    task = load_task("molecule")
    first, second = (task.score(PROMPT, [each, "no"]) for each in ("c1ccncc1", "Oc1ccccc1"))
    assert package.coverage(first + second, k=4).rows[0]["vtc"] == 2
    labelled = [each | {"model": "a"} for each in first] + [v | {"model": "b"} for v in second]
    assert [row["vtc"] for row in package.coverage(labelled, k=2).rows] == [1, 1]


def test_thinking_that_was_cut_off_is_not_searched():
    reply = ["Perhaps the answer is c1ccncc1, but"]
    for thinking, status in [(False, "ok"), (True, "unfinished_thinking")]:
        task = load_task("molecule", thinking=thinking)
        assert task.score(PROMPT, reply, cut_off=[True])[0].status == status


@pytest.mark.parametrize(
    ("instance", "replies", "options", "message"),
    [
        (PROMPT, "CCO", {}, "as a list"),
        (PROMPT, [None], {}, "must be text"),
        ([PROMPT], ["C", "CC"], {}, "needs one instance"),
        (PROMPT, ["C"], {"cut_off": ["stop"]}, "True or False"),
        (PROMPT, ["C"], {"method": "unknown"}, "no method"),
        (PROMPT, ["C"], {"group_size": -1}, "at least 1"),
        ("unknown", ["C"], {}, "has no instance 'unknown'"),
    ],
)
def test_bad_input_is_refused(instance, replies, options, message):
    with pytest.raises(InputError, match=message):
        load_task("molecule").score(instance, replies, **options)


def outcomes_of(task, reply):
    return task.score(PROMPT, [reply])[0].outcomes


@pytest.mark.slow
def test_it_works_in_threads_under_an_event_loop_and_in_other_processes():
    task, rings = load_task("molecule"), ["c1ccncc1", "c1ccccc1", "C1CCOC1", "c1ccoc1"]
    expected = [[each] for each in rings]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(outcomes_of, [task] * 4, rings)) == expected

    async def under_a_loop():
        return task.messages(PROMPT), outcomes_of(task, rings[0])

    assert asyncio.run(under_a_loop()) == (task.messages(PROMPT), expected[0])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.starmap(outcomes_of, [(task, each) for each in rings]) == expected


@pytest.mark.slow
def test_it_needs_no_inspect_without_tools():
    program = f"""
import sys, vtc
sys.modules["inspect_ai"] = None
task = vtc.load_task("molecule")
print(task.messages({PROMPT!r}, method="list")[0]["role"])
print(vtc.coverage_rewards(task.score({PROMPT!r}, ["CCCO"], method="plain"), k=1))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "user\n[1.0]\n", done.stderr


@pytest.mark.slow
def test_a_fault_of_the_user_s_function_is_raised_and_an_empty_message_is_a_reply():
    task = load_task("evidence", edition="sample")

    def attempt(complete):
        return asyncio.run(task.attempt("home-0", complete))

    with pytest.raises(InputError, match="more than send one request"):
        task.messages("home-0")
    with pytest.raises(ZeroDivisionError):
        attempt(lambda *_: 1 / 0)
    with pytest.raises(InputError, match="not an assistant's message"):
        attempt(lambda *_: "text")
    empty = attempt(lambda *_: {"role": "assistant", "content": ""})
    assert task.score("home-0", [empty])[0].status == "malformed_search"


@pytest.mark.slow
def test_same_gives_right_coverage_and_rewards_and_two_calls_are_never_pooled(tmp_path):
    (tmp_path / "near.py").write_text(NEAR)
    task = load_task(tmp_path / "near.py")
    verdicts = task.score("q", ["1", "2", "3", "3", "7 8", ""])
    # 3 is the most frequent, and takes 2. Then 1 is alone, and 7 takes 8.
    assert package.coverage(verdicts, k=6).rows[0]["vtc"] == 3
    assert package.coverage_rewards(verdicts, k=6) == [1, 0, 0, 0, 1, 0]
    pooled = verdicts + task.score("q", ["8"])
    with pytest.raises(InputError, match="duplicate"):
        package.coverage(pooled, k=6)
    with pytest.raises(InputError, match="one call"):
        package.coverage_rewards(pooled, k=6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "message"), [("stateful.py", "fresh process"), ("buggy.py", "IndexError")]
)
def test_a_user_s_scorer_is_checked_in_every_call(file, message):
    task = load_task(ROOT / "tests/scoring/cases" / file, workers=1)
    assert task.score("q", ["2"])[0].status == "ok"
    with pytest.raises(Incomplete, match=message):
        task.score("q", ["3", "7"])


FRAGILE = """
import os, time
ANSWER_SECONDS = 0.1

def outcomes(instance, reply):
    if reply == "crash":
        os._exit(3)
    if reply == "disk":
        raise OSError(28, "No space left on device")
    time.sleep(3600 if reply == "hang" else 0)
    return reply.split()
"""


@pytest.mark.slow
def test_a_crash_or_a_hang_costs_its_own_reply_and_a_fault_of_the_machine_raises(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    task = load_task(tmp_path / "fragile.py")
    with pytest.raises(Incomplete, match="credits none"):
        task.score("q", ["crash"])
    assert [each.status for each in task.score("q", ["a", "hang"])] == ["ok", "scorer_timed_out"]
    # The scorer has now shown that it works, so a group without credit is no sign against it.
    assert task.score("q", ["crash"])[0].status == "scorer_crashed: exit 3"
    with pytest.raises(Incomplete, match="No space left"):
        task.score("q", ["disk"])
    assert task.score("q", ["b"])[0].outcomes == ["b"]
