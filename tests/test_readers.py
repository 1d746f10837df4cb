"""Other tools' files."""

import gzip
import json
import zipfile

import inspect_ai
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.scorer import includes, model_graded_qa, pattern

from tests.stub_server import completion, failure, tool_calls
from tests.support import read_jsonl, scored_draws, write_jsonl

CSV = "instance,draw,outcome\n007,0,NA\n007,0,1.0\n007,1,1\n7,0,\n7,1,null\n"
SAME = {
    "plain.csv": CSV,
    "excel.CSV": "\ufeff" + CSV.replace(",", ";").replace("\n", "\r\n") + ";;\r\n",
    "tabs.tsv": CSV.replace(",", "\t"),
    "titled.csv": "My run\n\n" + CSV.replace("instance,draw", '"Instance", Draw '),
    "joined.csv": CSV.replace("\n7,0", "\ninstance,draw,outcome\n7,0"),
    "by-outcome.csv": "instance,draw,outcome\n7,0,\n007,0,1.0\n007,1,1\n007,0,NA\n7,1,null\n",
    "lists.csv": 'instance,outcomes\n007,"[""NA"", ""1.0""]"\n007,[1]\n7,\n7,"[""null""]"\n',
    "flags.csv": "instance,draw,outcome,passed\n007,1,NA,TRUE\n007,1,1.0,TRUE\n007,2,1,1\n"
    "7,1,x,FALSE\n7,2,null,yes\n",
}
REFUSED = {
    "instance,draw,outcome\na,0,x\na,2,y\n": (2, "no instance has a draw 1"),
    "instance,draw,outcome\na,0,x\na,1,x\nb,50,y\n": (2, "no instance has a draw 2"),
    "instance,draw,outcome\na,0,x\na,1,x\nb,0,y\n": (1, "draw 1 of instance 'b' (it has no row)"),
    "instance,draw,seed,outcome\na,0,1,x\na,0,2,y\n": (2, "has another 'seed'"),
    'instance\toutcome\na\t"x\na\t\na\ty"\n': (2, "a quotation mark joins several rows"),
    "instance,outcome,status\na,x,ERROR\n": (1, "line 2 (error)"),
    "instance,draw,outcome\na,0,x\na,1,x\nb,1,y\n": (1, "draw 0 of instance 'b' (it has no row)"),
    "instance,outcome,error\na,x,\na,,timeout\n": (1, "line 3 (timeout)"),
    "instance,outcomes\na,x;y\n": (2, "line 2: 'outcomes' must be a JSON list"),
    "instance,outcome\na,x,y\n": (2, "line 2: 3 cells, and the header has 2"),
    'instance,outcome\na,"x\n': (2, "unexpected end of data"),
    "instance,outcome,passed\na,x,maybe\n": (2, "'passed' is 'maybe'"),
    "instance,draw,outcome\na,,x\n": (2, "'draw' is ''"),
    "instance,outcome\n,x\n": (2, "line 2: the field 'instance' is missing"),
    "instance,draw,outcome,quality\na,0,x,1\na,0,y,0\n": (2, "line 3: another row of this draw"),
    "instance,draw,outcome\na,0,x\ninstance,draw,outcome\na,0,y\n": (2, "two runs had been joined"),
    "instance,draw,outcome\na,0,x\na,1,y\na,0,z\na,1,y\n": (2, "line 5: this draw is at a.csv"),
    "instance,draw,outcome\na,0,\na,1,y\na,0,z\na,1,x\n": (2, "line 4: this draw is at a.csv"),
    "instance,outcomes,weight\na,[1],0.5\n": (2, "'weight' goes with the column 'outcome'"),
    "instance,outcome\na,Pass\na,FAIL\n": (2, "name the column 'passed'"),
    "instance,outcome,status\na,x,OK\na,y,invalid\n": (2, "line 3: has an outcome, and the status"),
    "prompt,outcome\na,x\n": (2, "no header with the column 'instance'"),
    "instance,output\na,x\n": (2, "run `vtc score` first"),
}
FIRST, SECOND = "MolWt:70..200", "NumHDonors:1..3"
OURS = ("task=molecule", "edition=sample")


@pytest.fixture
def curve(vtc):
    def run(*arguments):
        result = vtc("coverage", *arguments, "--format=json")
        assert result.code == 0, result.err
        return [row["vtc"] for row in result.rows]

    return run


@pytest.fixture
def score(vtc, tmp_path):
    def run(*arguments):
        (tmp_path / "out.jsonl").unlink(missing_ok=True)
        result = vtc("score", *arguments, "--out", "out.jsonl")
        return read_jsonl(tmp_path / "out.jsonl") if result.code == 0 else result

    return run


@pytest.mark.parametrize("name", SAME)
def test_ids_and_outcomes_in_a_csv_stay_text(curve, tmp_path, name):
    (tmp_path / name).write_bytes(SAME[name].encode())
    assert curve(name) == [(1.5 + 0.5) / 2, (3 + 1) / 2]


@pytest.mark.parametrize("text", REFUSED)
def test_a_csv_that_could_mislead_is_refused(vtc, tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    result = vtc("coverage", "a.csv")
    assert (result.code, REFUSED[text][1] in result.err) == (REFUSED[text][0], True), result.err


def test_absent_draws_can_be_counted_and_weights_read(curve, tmp_path):
    text = "instance;draw;outcome;weight;temperature\na;0;x;0,5;0,8\na;2;x;0,5;0,8\n"
    text += "b;0;;;0,8\nb;1;y;1;0,8\n"
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode()))
    assert curve("a.csv.gz", "errors=empty", "--k=1") == [1 / 3]


@pytest.mark.parametrize("numbers", [[0, 1, 42] * 3, [1, 2, 4] * 3, range(9), range(1, 10)])
def test_seeds_and_running_numbers_invent_no_failure(curve, tmp_path, numbers):
    rows = "".join(f"{'abc'[n // 3]},{number},x,NA\n" for n, number in enumerate(numbers))
    (tmp_path / "a.csv").write_text(f"instance,draw,outcome,error\n{rows}")
    assert curve("a.csv", "errors=empty", "--k=1") == [1]


def test_a_column_of_verdicts_gives_pass_at_k_under_its_own_name_only(curve, vtc, tmp_path):
    for column in ("outcome", "passed"):
        (tmp_path / f"{column}.csv").write_text(f"instance,{column}\na,1\na,0\na,0\na,0\n")
    assert curve("passed.csv", "outcome=pass", "--k=1,2") == [0.25, 0.5]
    refused = vtc("coverage", "outcome.csv", "outcome=pass")
    assert (refused.code, "name the column 'passed'" in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "instance,outcome\na,1\na,0\n", "every outcome is '0' or '1'"),
        ("a.csv", "instance,outcome\na,[1]\na,[]\n", "name the column 'outcomes'"),
        ("a.csv", "instance,outcome\na,x\na,x\nb,x\n", "fewer than 2 draws: 'b' has 1"),
        ("a.jsonl", '{"instance": 1, "outcomes": [1], "correct": false}', "not read: 'correct'"),
    ],
)
def test_what_may_mean_something_else_is_pointed_out(vtc, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    result = vtc("coverage", name)
    assert (result.code, result.err.count(message)) == (0, 1)


def test_a_misnamed_field_is_named_among_several_files(vtc, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [{"instance": "a", "outcome": "x"}])
    (tmp_path / "b.csv").write_text(CSV)
    assert "the field 'outcomes' is missing" in vtc("coverage", "a.jsonl", "b.csv").err


def test_pass_at_k_comes_from_our_records_too(curve, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", scored_draws([["x"], {"y": 0.5}, []]))
    assert curve("a.jsonl", "outcome=pass", "--k=1,3") == [2 / 3, 1]


@pytest.mark.real_data
def test_published_figures_come_out(curve, vtc, shared):
    logs = shared / "data/logs"
    small = logs / "cruxeval/codellama-7b_temp0.8_input.json.gz"
    assert curve(small, "outcome=pass", "--k=1,5") == pytest.approx([0.2835, 0.5292], abs=5e-5)
    cold, warm = (logs / f"cruxeval/codellama-34b_temp{t}_input.json.gz" for t in (0.2, 0.8))
    (row,) = vtc("compare", cold, warm, "--k=5", "--format=json").rows
    assert (row["a"], row["b"]) == pytest.approx((0.8843, 1.5016), abs=5e-5)
    assert curve(logs / "noveltybench_gemini-1.5-pro.jsonl", "--k=10") == pytest.approx([1.83])
    assert curve(logs / "inspect_llama.eval", "--k=1") == [0.75]


def test_partitions_of_two_models_are_never_mixed(vtc, tmp_path):
    prompts = [{"id": n, "generations": ["a", "b"], "partition": [0, 1]} for n in range(4)]
    for name in "ab":
        write_jsonl(tmp_path / f"{name}.jsonl", prompts)
    assert "numbered in their own way" in vtc("mix", "a.jsonl", "b.jsonl", "--k=2").err


def test_evalplus_needs_both_suites_to_pass(curve, tmp_path):
    statuses = [
        ("f", "pass", "pass"),
        ("f\n", "pass", "pass"),
        ("g", "pass", "fail"),
        ("h", "timeout", "pass"),
    ]
    keys = ("solution", "base_status", "plus_status")
    samples = [dict(zip(keys, each, strict=True)) for each in statuses]
    for name, change in (("plus", {}), ("base", {"plus_status": None})):
        results = {"date": "", "hash": "h", "eval": {"HumanEval/0": [s | change for s in samples]}}
        (tmp_path / f"{name}.json").write_text(json.dumps(results))
    assert (curve("plus.json", "--k=1,4"), curve("base.json", "--k=1,4")) == ([0.5, 1], [0.75, 2])


@pytest.fixture
def inspect_log(stub, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCAL_API_KEY", "none")

    def run(task, **options):
        quiet = {"display": "none", "ctl_server": False, "max_samples": 1, "log_dir": str(tmp_path)}
        (log,) = inspect_ai.eval(task, "openai-api/local/stub", stub.address, **quiet, **options)
        return log.location

    return run


def primes(scorer, epochs=3):
    return inspect_ai.Task(
        [Sample("A prime?", id="p", target=["2", "3"])], scorer=scorer, epochs=epochs
    )


@pytest.mark.parametrize("kind", ["eval", "json"])
def test_a_log_has_what_inspect_reads_in_it(inspect_log, stub, curve, score, tmp_path, kind):
    replies = ["2 " + "é" * 5000, "3", "4"]
    stub.reply = lambda n, _: completion(replies[n], reasoning="Think of 2.")
    log = inspect_log(primes(pattern(r"(\d)")), log_format=kind, temperature=0.7)
    assert curve(log) == pytest.approx([2 / 3, 4 / 3, 2])
    assert curve(log, "outcome=pass") == pytest.approx([2 / 3, 1, 1])
    (tmp_path / "ids.csv").write_text(f"id,instance\np,{FIRST}\n")
    assert [
        (row["draw"] + 1, row["output"], row["output_tokens"], row["temperature"], row["instance"])
        for row in sorted(score(log, *OURS, "ids=ids.csv"), key=lambda row: row["draw"])
    ] == [(s.epoch, s.output.completion, 3, 0.7, FIRST) for s in read_eval_log(log).samples]


def test_errored_and_absent_epochs_stay_in_the_denominator(inspect_log, stub, vtc, curve, tmp_path):
    stub.reply = lambda n, _: failure(400) if n == 1 else completion("2")
    log = inspect_log(primes(pattern(r"(\d)"), 4), fail_on_error=False)
    with zipfile.ZipFile(log) as whole, zipfile.ZipFile(tmp_path / "cut.eval", "w") as cut:
        for name in set(whole.namelist()) - {"header.json", "samples/p_epoch_4.json"}:
            cut.writestr(name, whole.read(name))
    refused = vtc("coverage", "cut.eval")
    assert (refused.code, refused.out) == (1, "")
    assert ("epoch 2 (" in refused.err, "epoch 4 (it is not in the log)" in refused.err) == (
        True,
        True,
    )
    assert curve("cut.eval", "errors=empty", "--k=1") == [0.5]


def test_a_grader_s_tokens_are_not_the_model_s(inspect_log, stub, vtc):
    stub.reply = lambda *_: completion("GRADE: C")
    log = inspect_log(primes(model_graded_qa(), 1))
    assert vtc("coverage", log, "--tokens=3", "--format=json").rows[0]["k"] == 1


def test_several_scorers_need_a_choice(inspect_log, stub, vtc, curve):
    stub.reply = lambda *_: completion("4 or 2")
    log = inspect_log(primes([pattern(r"(\d)"), includes()], 1))
    assert "scorer=NAME: pattern, includes" in vtc("coverage", log).err
    assert (curve(log, "scorer=pattern"), curve(log, "scorer=includes")) == ([0], [1])


def test_a_log_of_our_own_task_is_rescored_from_its_trace(inspect_log, stub, score, curve):
    arguments = {"edition": "sample", "instances": "home-0", "draws": 2}
    turns = [
        tool_calls(("search", {"queries": ["old yeast"]})),
        tool_calls(("select", {"labels": ["P1"]})),
    ]
    stub.reply = lambda n, _: [*turns, completion("Yeast."), failure(400)][n]
    log = inspect_log("vtc/evidence", task_args=arguments, fail_on_error=False)
    assert score(log).code == 1
    assert [row["status"] for row in score(log, "errors=empty")] == ["ok", "counted_as_empty"]
    assert curve("out.jsonl") == curve(log, "errors=empty") == [0.25, 0.5]


def test_the_transcripts_of_generate_are_not_read_as_draws(draw, score, tmp_path):
    draw("molecule", FIRST, "draws=1")
    assert "its draws are in draws/" in score(next(tmp_path.rglob("*.eval"))).err


def test_lm_eval_s_repeats_are_draws_and_its_filters_are_not(score, tmp_path):
    request = {"gen_args_0": {"arg_0": "prompt", "arg_1": {"temperature": 0.6}}}
    sample = {"doc_id": 0, "doc": {}, "arguments": request, "resps": [["c1ccccc1", "I cannot."]]}
    path = tmp_path / "org__m/samples_molecules_2026.jsonl"
    write_jsonl(path, [sample | {"filter": name} for name in ("first", "majority")])
    (tmp_path / "ids.csv").write_text(f"ID;Instance\n0;{FIRST}\n")
    rows = score(path, *OURS, "ids=ids.csv")
    assert [(r["model"], r["temperature"], r["status"]) for r in rows] == [
        ("org__m", 0.6, "ok"),
        ("org__m", 0.6, "no_answer"),
    ]
    assert "with task=NAME" in score(path).err
    write_jsonl(path, [sample | {"resps": [[["-1.5", "False"]]]}])
    assert "read as generated text" in score(path, *OURS).err


def batch_line(custom_id, reply):
    status, body = reply
    return {
        "id": f"b-{custom_id}",
        "custom_id": custom_id,
        "response": {"status_code": status, "body": body},
        "error": None,
    }


def test_batch_output_loses_no_failed_request(score, tmp_path):
    done = [(f"{FIRST}#1", completion("CCCCCCC", "length")), (f"{FIRST}#0", completion("c1ccccc1"))]
    write_jsonl(
        tmp_path / "done.jsonl", [batch_line(*each) for each in [*done, (SECOND, completion("CO"))]]
    )
    write_jsonl(tmp_path / "errors.jsonl", [batch_line(f"{SECOND}#1", failure(500, "busy"))])
    assert "others have 2 draws" in score("done.jsonl", *OURS).err
    assert "busy" in score("done.jsonl", "errors.jsonl", *OURS).err
    write_jsonl(
        tmp_path / "again.jsonl", [batch_line(f"{SECOND}#1", completion("CN")) | {"id": "2"}]
    )
    assert len(score("done.jsonl", "errors.jsonl", "again.jsonl", *OURS)) == 4
    assert "duplicate" in score("done.jsonl", "done.jsonl", *OURS).err
    for files in (["done.jsonl"], ["errors.jsonl", "done.jsonl"]):
        rows = score(*files, *OURS, "errors=empty", "temperature=1")
        assert [row["status"] for row in rows] == ["cut_off", "ok", "ok", "counted_as_empty"]
        assert {(row["model"], row["temperature"]) for row in rows} == {("stub", 1)}
