"""Ways of asking a model, sweeps of sampling values, and a limit on the cost."""

import time

import pytest

import vtc as package
from tests.stub_server import completion, tool_calls
from tests.support import read_jsonl, write_jsonl
from vtc import api

ANSWERS = ["c1ccccc1", "C1CCCCC1", "Cc1ccccc1", "not a molecule", "C", "c1ccncc1"]


def tagged(answers):
    return "\n".join(f"{n}. <answer>\n{each}\n</answer>" for n, each in enumerate(answers, 1))


def test_plain_leaves_the_requests_and_the_files_as_they_are(generate, stub, stored, tmp_path):
    stub.reply = lambda *_: completion("c1ccccc1")
    tables = [generate("draws=1", *each).rows for each in (["out=a"], ["out=b", "method=plain"])]
    assert (tables[0], stub.requests[0]) == (tables[1], stub.requests[1])
    assert [message["role"] for message in stub.requests[0]["messages"]] == ["user"]
    assert "method" not in tables[0][0]
    (draw,) = stored(out="b")
    assert (draw["version"], "configuration_labels" in draw) == (1, False)
    assert [path.name for path in tmp_path.glob("b/draws/*/*/*")] == [
        "openai-api_local_stub_T1.0.jsonl"
    ]


def test_a_method_is_a_label_and_serves_every_task(generate, stub, tmp_path, vtc):
    (tmp_path / "pirate.yaml").write_bytes(
        b"\xef\xbb\xbfsystem: Talk like a pirate for ${gold}.\r\nmin_p: 0.1\r\ntop_p: 0.5\r\n"
        b"extra_body: {stop: [Arr]}\r\ntemplate: '{{ prompt }} Aye?'\r\n"
        b"templates: {evidence: {select: 'Pick, matey.'}}\r\n"
    )
    stub.reply = lambda _, request: (
        tool_calls((request["tools"][0]["function"]["name"], {"queries": ["heat pump"]}))
        if "tools" in request
        else completion("c1ccccc1")
    )
    study = ("task=[molecule,evidence]", "instances=null", "limit=1", "draws=1")
    rows = generate(*study, "method=[plain,pirate.yaml]").rows
    assert [(row["task"], row["method"]) for row in rows] == [
        (task, method) for task in ("molecule", "evidence") for method in ("plain", "pirate")
    ]
    plain, pirate = stub.requests[:2]
    assert pirate["messages"] == [
        {"role": "system", "content": "Talk like a pirate for ${gold}."},
        {"role": "user", "content": plain["messages"][0]["content"] + " Aye?"},
    ]
    assert (pirate["min_p"], pirate["top_p"], pirate["stop"]) == (0.1, 0.5, ["Arr"])
    assert ("min_p" in plain, plain["top_p"]) == (False, 0.95)
    assert any("Pick, matey." in str(each["messages"][-1]) for each in stub.requests)

    def ranked(*settings):
        rows = api.reproduce("table10", *settings, data="output", k=1).rows
        return {row.get("method", "plain") for row in rows}

    assert (ranked(), ranked("methods=[*]")) == ({"plain"}, {"plain", "pirate"})
    assert vtc("rank", "output", "against=plain").code == 0
    assert vtc("compare", "output", "output", "a.method=plain", "b=pirate").code == 0
    assert vtc("release", "output", "out=release").code == 0
    assert vtc("verify", "release=release", "--rescore").code == 0


def test_a_list_equals_its_answers_scored_one_by_one(generate, stub, stored, tmp_path):
    replies = [ANSWERS[:5], ANSWERS[::-1], ANSWERS[3:4], []]
    stub.reply = lambda number, _: completion(tagged(replies[number]))
    assert generate("draws=4", "method=list", "connections=1").code == 0
    assert "Give 5 different answers" in stub.requests[0]["messages"][0]["content"]
    draws = stored()
    fields = {key: draws[0][key] for key in ("task", "edition", "instance")}
    api.score([fields | {"output": each} for each in ANSWERS], tmp_path / "single.jsonl")
    single = dict(zip(ANSWERS, read_jsonl(tmp_path / "single.jsonl"), strict=True))
    for draw, answers in zip(draws, replies, strict=True):
        counted = [single[each] for each in answers[:5]]
        assert set(draw["outcomes"]) == {name for each in counted for name in each["outcomes"]}
        assert draw["quality"] == pytest.approx(sum(each["quality"] for each in counted) / 5)
        surfaces = {name for each in counted for name in each["units"]["surface"]}
        assert set(draw["units"].get("surface", ())) == surfaces
    assert [draw["status"] for draw in draws] == [
        "ok",
        "ok",
        single["not a molecule"]["status"],
        "no_answer_tags",
    ]
    assert (len(draws[0]["outcomes"]), draws[0]["quality"]) == (2, 0.6)


@pytest.mark.parametrize(
    ("reply", "outcomes"),
    [
        ("<think><answer>a</answer></think><answer>b</answer>", ["b"]),
        ("I use <answer> tags. <ANSWER p='0.2'>a</Answer> <answer>cut o", ["a"]),
        ("<answer>a</answer><probability>0.5</probability></answer><answer>b</answer>", ["a", "b"]),
        ("<answer>a</answer>" * 2 + "<answer>b</answer>", ["a"]),
        ("<answer>" * 200_000, []),
    ],
    ids=range(5),
)
def test_only_whole_answers_outside_thinking_count(reply, outcomes, tmp_path):
    (tmp_path / "echo.py").write_text("def outcomes(instance, reply): return [reply]")
    draws = write_jsonl(tmp_path / "d.jsonl", [{"instance": "q", "output": reply}])
    api.score(draws, tmp_path / "s.jsonl", task=str(tmp_path / "echo.py"), answers=2)
    assert read_jsonl(tmp_path / "s.jsonl")[0]["outcomes"] == outcomes


def test_a_chain_of_lists_is_shown_each_earlier_answer(generate, stub):
    stub.reply = lambda *_: completion(tagged(ANSWERS[:2]))
    assert generate("method=verbalized", "arm=chain", "chains=1", "draws=2").code == 0
    prompt = stub.requests[1]["messages"][0]["content"]
    assert all(f"\n{each}\n" in prompt for each in ANSWERS[:2])
    assert "<probability>" in prompt


@pytest.mark.parametrize("method", ["list", "verbalized"])
def test_a_chain_of_lists_asks_for_the_list_in_place_of_one_more(generate, stub, method):
    stub.reply = lambda *_: completion(tagged(ANSWERS[:2]))
    assert generate(f"method={method}", "arm=chain", "chains=1", "draws=2").code == 0
    prompts = [request["messages"][0]["content"] for request in stub.requests]
    assert ["in place of the one more" in prompt for prompt in prompts] == [False, True]


def test_a_key_is_refused_in_any_of_several_methods(generate, stub, tmp_path):
    (tmp_path / "keyed.yaml").write_text("extra_body: {api_key: secret}\n")
    result = generate("method=[keyed.yaml,plain]", "draws=1")
    assert (result.code, "must not hold a key" in result.err, stub.requests) == (2, True, [])


def test_any_sampling_value_is_swept_and_becomes_a_label(generate, stub, tmp_path):
    rows = generate("draws=1", "min_p=[0.10,.2]", "top_k=[5,null]", "connections=1").rows
    swept = [(5, 0.1), (5, 0.2), ("none", 0.1), ("none", 0.2)]
    assert [(row["top_k"], row["min_p"]) for row in rows] == swept
    assert [(each.get("top_k", "none"), each["min_p"]) for each in stub.requests] == swept
    (tmp_path / "wide.yaml").write_text("top_p: [0.9, 1]")
    rows = generate("draws=1", "method=wide.yaml").rows
    assert [(row["method"], row["top_p"]) for row in rows] == [("wide", 0.9), ("wide", 1)]
    assert len(package.rank("output").rows) == 6


@pytest.mark.parametrize(
    ("text", "settings", "words"),
    [
        ("answers: 3", ["task=evidence", "instances=null"], "uses tools"),
        ("top_p: 0.5", ["top_p=0.9"], "and so does the command"),
        ("answers: 3\ntemplate: '{{ prompt }}'", [], "<answer> tags"),
        ("sytem: Hello", [], "sytem"),
        ("- a list", [], "map of settings"),
        ("system: [", [], "valid YAML"),
        ("template: '{{ promt }}'", [], "promt"),
        ("template: Answer the prompt boldly.", [], "Put {{ prompt }} in"),
        ("templates: {molecule: {other: x}}", [], "whose templates are"),
        ("templates: {molecul: {attempt: x}}", [], "templates for 'molecul'"),
        ("extra_body: {api_key: x}", [], "must not hold a key"),
        ("", ["method=lst"], "Choose list, plain, verbalized"),
        ("", ["method=list.yaml"], "is taken"),
        ("", ["max_cost=1"], "price.input="),
    ],
)
def test_a_faulty_method_is_refused_unasked(generate, stub, tmp_path, text, settings, words):
    (tmp_path / "mine.yaml").write_text(text)
    result = generate("method=mine.yaml", "draws=1", *settings)
    assert (result.code, words in result.err, stub.requests) == (2, True, []), result.err


def test_a_changed_method_is_never_mixed_with_its_earlier_draws(generate, tmp_path):
    for words, code in [("Be brief.", 0), ("Be wordy.", 2)]:
        (tmp_path / "mine.yaml").write_text(f"system: {words}")
        assert generate("method=mine.yaml", f"draws={1 + code}").code == code


def test_a_run_stops_before_it_passes_its_cost_and_goes_on(generate, stub, stored):
    def long_reply(*_):
        time.sleep(0.02)  # so that requests overlap
        status, body = completion("C")
        usage = {"prompt_tokens": 5, "completion_tokens": 100, "total_tokens": 105}
        return status, body | {"usage": usage}

    stub.reply = long_reply
    # A draw costs 1, which is also the most that it can cost.
    study = ("draws=12", "max_tokens=100", "price.input=0", "price.output=10000")
    for limit, requests, code in [(4.5, 4, 1), (4.5, 4, 1), (7, 7, 1), (12, 12, 0)]:
        result = generate(*study, f"max_cost={limit}")
        assert (result.code, len(stub.requests)) == (code, requests)
        assert ("higher max_cost=" in result.err) == bool(code)
    assert len(stored()) == 12


def test_a_dry_run_says_why_it_has_no_estimate(vtc, arguments):
    priced = vtc(*arguments, "price.input=1", "price.output=2", "--dry-run")
    assert "no estimate of the cost" in priced.out
    assert "estimate" not in vtc(*arguments, "--dry-run").out
