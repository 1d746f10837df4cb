import json
import re
import shutil
from statistics import fmean

import polars
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

from tests.stub_server import completion, tool_calls
from tests.support import read_jsonl, write_jsonl
from vtc import api
from vtc.records.editions import find_edition
from vtc.tasks.evidence import prepare, selfbleu
from vtc.tasks.evidence.corpus import Corpus, write_corpus


def search(*queries):
    return tool_calls(("search", {"queries": queries}))


def select(*labels):
    return tool_calls(("select", {"labels": labels}))


def nltk_diversity(answers):
    texts = [words for answer in answers if (words := selfbleu.tokens(answer))]
    smoothing = SmoothingFunction().method2
    return 1 - fmean(
        sentence_bleu(texts[:n] + texts[n + 1 :], text, smoothing_function=smoothing)
        for n, text in enumerate(texts)
    )


@given(
    st.lists(st.lists(st.sampled_from("abc."), min_size=1, max_size=12).map(" ".join), min_size=2)
)
def test_selfbleu_equals_nltk(answers):
    assert selfbleu.diversity([*answers, " "]) == pytest.approx(nltk_diversity(answers), abs=1e-12)


@pytest.mark.real_data
def test_selfbleu_equals_nltk_on_real_text(shared):
    rows = read_jsonl(shared / "data/evidence/bright_biology_questions.jsonl.gz")[:10]
    texts = [row["query"] for row in rows]
    assert selfbleu.diversity(texts) == pytest.approx(nltk_diversity(texts), abs=1e-12)


def test_fewer_than_two_answers_have_no_diversity():
    assert selfbleu.diversity(["one", "", " "]) == 0


def corpus_of(documents, workspace):
    return Corpus(write_corpus(workspace, documents))


def test_the_pool_is_interleaved_by_rank_without_repeats(tmp_path):
    # Equal scores, so each query's ranks are in the documents' order.
    documents = {"both": "red blue"} | {
        f"{c}{n}": f"{c} xx" for c in ("red", "blue") for n in range(20)
    }
    pool = corpus_of(documents | {"green": "green"}, tmp_path).pool(["red", "green", "blue"])
    expected = [("both", 1, 1), ("green", 2, 1)]
    expected += [(f"{c}{n}", q, n + 2) for n in range(7) for c, q in (("red", 1), ("blue", 3))]
    assert [(each.document, each.query, each.rank) for each in pool] == expected[:15]


def test_the_pool_keeps_to_its_character_budget(tmp_path):
    documents = {str(n): "word " * 48_144 + "hidden end" for n in range(9)}
    pool = corpus_of(documents, tmp_path).pool(["hidden"])
    assert [len(each.text) for each in pool] == [4000] * 8


def test_two_turns_and_a_separate_answer_go_to_coverage_and_table_12(draw, stub, tmp_path):
    script, answers = [], [f"Hmm.</think>The yeast was {'very ' * n}old." for n in range(10)]
    for answer in [*answers, None]:
        choice = select("P1", "p2") if answer else select("[P3]")
        script += [search("packet", "serrated", "kneading"), choice]
        script += [completion(answer)] if answer else []
    stub.reply = lambda number, _: script[number]
    rows, scored = draw("evidence", "home-0", "draws=11")

    assert len(stub.requests) == 10 * 3 + 2
    assert scored[0]["trace"]["selected"] == ["yeast/old", "bread/knife"]
    assert (scored[0]["quality"], scored[0]["outcomes"]) == (0.5, {"home-0-a1": 3 / 6})
    assert (scored[10]["quality"], scored[10]["outcomes"]) == (1, {"home-0-a2": 2 / 6})
    assert rows[-1]["vtc"] == pytest.approx(5 / 6)
    assert (scored[9]["answer"], "answer" in scored[10]) == (answers[9], False)
    (only,) = stub.requests[2]["messages"]
    assert ("serrated" in only["content"], "Kneading" in only["content"]) == (True, False)

    expected = nltk_diversity([answer.partition("</think>")[2] for answer in answers])
    api.release("output", "r")
    assert api.reproduce("table12", "release=r").rows[0]["value"] == pytest.approx(
        expected, abs=1e-9
    )
    assert api.reproduce("table12", "release=r", "k=5").rows[0]["value"] is None
    assert api.verify("release=r", rescore=True).rows[-1]["verdict"] == "pass"
    scored[0]["set_measures"]["surface@10"] += 0.01
    api.release(write_jsonl(tmp_path / "changed.jsonl", scored), "changed")
    assert api.verify("release=changed", rescore=True).rows[-1]["verdict"] == "fail"


@pytest.mark.real_data
def test_the_model_sees_nothing_that_tells_which_passages_are_gold(draw, stub, shared):
    source = shared / "data/evidence/argkp"
    rows = api.prepare("evidence", "edition=argkp", f"source={source}").rows
    assert (len(rows), sum(row["aspects"] for row in rows)) == (62, 276)
    script = [search("assisted suicide crime"), select("P1", "P2", "P3"), completion("An answer.")]
    stub.reply = lambda number, _: script[number % 3]
    _, (scored,) = draw("evidence", "argkp-1", "edition=argkp", "draws=1")

    tables = {t: polars.read_parquet(source / t / "argkp.parquet") for t in prepare._TABLES}
    example = tables["examples"].row(1, named=True)
    aspects = tables["aspects"].filter(polars.col("id").str.starts_with("argkp-1-"))
    sent = json.dumps(stub.requests)
    for secret in (
        *tables["documents"]["id"],
        *aspects["id"],
        *aspects["content"],
        example["reference_answer"],
    ):
        assert secret not in sent
    shown = stub.requests[1]["messages"][2]["content"]
    texts = dict(tables["documents"].iter_rows())
    passages = re.split(
        r"(?:\n\n)?\[P\d+\] \(query 1, rank \d+\)\n", shown.rpartition("\n\nCall")[0]
    )[1:]
    assert (len(passages), set(passages) <= set(texts.values())) == (15, True)

    selected = scored["trace"]["selected"]
    assert [texts[name] for name in selected] == passages[:3]
    assert scored["quality"] == fmean(name in example["gold_ids"] for name in selected) > 0
    supported = [name for name, *_, docs in aspects.iter_rows() if set(docs) & set(selected)]
    assert scored["outcomes"] == dict.fromkeys(supported, 1 / len(aspects))


def test_a_malformed_call_is_a_draw_that_scores_zero(draw, stub):
    raw = [
        "{oops",
        "2020-01-05",
        "2020-13-45",
        '{"queries":' + "[" * 3000,
        '{"queries": ["\\ud83d"]}',
    ]
    raw += ['{"queries":' + "[" * 300 + "]" * 300 + "}", '{"queries": [' + "9" * 5000 + "]}"]
    bad_searches = [
        *(tool_calls(("search", text)) for text in raw),
        *(completion("I would search."), search(), search(*"abcd"), search("yeast", " ")),
        tool_calls(("search", {"queries": "yeast"})),
        tool_calls(("select", {"labels": ["P1"]})),
        tool_calls(*[("search", {"queries": ["yeast"]})] * 2),
    ]
    bad_selections = [select(), select("P1", "P1"), select("P9"), select("yeast/old"), search("x")]
    bad_selections.append(select(*(f"P{n}" for n in range(1, 7))))
    script = [*bad_searches, search("zebra")]
    script += [reply for bad in bad_selections for reply in (search("bread"), bad)]
    stub.reply = lambda number, _: script[number]
    expected = ["malformed_search"] * 14 + ["nothing_found"] + ["malformed_selection"] * 6
    rows, scored = draw("evidence", "home-0", f"draws={len(expected)}")
    assert [row["status"] for row in scored] == expected
    assert rows[-1]["vtc"] == 0
    assert scored[-4]["output"] == 'select({"labels": ["P9"]})'
    assert [message["role"] for message in stub.requests[-1]["messages"]] == [
        "user",
        "assistant",
        "tool",
    ]


def test_a_server_that_never_returns_a_tool_call_is_pointed_out(vtc, stub):
    stub.reply = lambda *_: completion("<tool_call>")
    model = ("model=openai-api/local/stub", f"base_url={stub.address}")
    assert (
        "tool-call parser"
        in vtc("generate", "task=evidence", "edition=sample", *model, "draws=1").err
    )


def score(vtc, tmp_path, *traces, **fields):
    common = {"task": "evidence", "edition": "sample", "model": "m", "instance": "home-0"} | fields
    draws = [common | {"draw": n, "output": "", "trace": each} for n, each in enumerate(traces)]
    return vtc("score", write_jsonl(tmp_path / "d.jsonl", draws), "--out=s.jsonl")


def test_scoring_rejects_a_selection_that_was_not_in_the_pool(vtc, tmp_path):
    selections = (["yeast/old", "yeast/hot"], ["yeast/old", "proof/cold"])
    score(vtc, tmp_path, *({"queries": ["yeast"], "selected": each} for each in selections))
    assert [(row["status"], row["outcomes"]) for row in read_jsonl(tmp_path / "s.jsonl")] == [
        ("ok", {"home-0-a1": 0.5}),
        ("not_in_pool", {}),
    ]


def test_a_draw_without_a_trace_is_the_user_s_error_and_no_zero(vtc, tmp_path):
    result = score(vtc, tmp_path, None)
    assert (result.code, "The field 'queries' is missing" in result.err) == (2, True)


def write_domain(folder, domain, **changed):
    tables = {
        "examples": [{"id": 0, "query": f"About {domain}?", "gold_ids": ["a", "b"]}],
        "aspects": [
            {"id": f"{domain}-0-a1", "weight": 1, "supporting_docs": ["a"]},
            {"id": f"{domain}-0-a2", "weight": 3, "supporting_docs": ["a", "b"]},
        ],
        "documents": [{"id": name, "content": f"{domain} text"} for name in "abc"],
    } | changed
    for table, rows in tables.items():
        (folder / table).mkdir(parents=True, exist_ok=True)
        polars.DataFrame(rows).write_parquet(folder / table / f"{domain}.parquet")


def test_the_paper_edition_is_downloaded_and_its_totals_are_checked(
    vtc, file_server, monkeypatch, data_dir, tmp_path
):
    served, address = file_server
    for domain in prepare.DOMAINS:
        write_domain(served / f"datasets/yale-nlp/Bright-Pro/resolve/{prepare.REVISION}", domain)
    monkeypatch.setenv("HF_ENDPOINT", address)
    refusal = vtc("prepare", "evidence").err
    assert "has 7 questions, 14 aspects, 14 gold passages, 21 documents" in refusal
    assert "739 questions, 2,763 aspects, 5,272 gold passages, 526,319 documents" in refusal

    monkeypatch.setattr(
        prepare, "PAPER_TOTALS", dict(zip(prepare.PAPER_TOTALS, (7, 14, 14, 21), strict=True))
    )
    assert vtc("prepare", "evidence").code == 0
    instances = find_edition("evidence", "paper").instances
    assert instances["robotics-0"].data["aspects"] == {"robotics-0-a1": 0.25, "robotics-0-a2": 0.75}
    assert len({instance.data["corpus"] for instance in instances.values()}) == 7

    shutil.rmtree(data_dir / "tasks/evidence/indices")
    trace = {"queries": ["text"], "selected": ["a"]}
    result = score(vtc, tmp_path, trace, edition="paper", instance="biology-0")
    assert (result.code, "not indexed here" in result.err) == (1, True)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (
            {"aspects": [{"id": "x-0-a1", "weight": 1, "supporting_docs": ["a"]}]},
            "is not d-QUESTION-aN",
        ),
        (
            {"aspects": [{"id": "d-10-a1", "weight": 1, "supporting_docs": ["a"]}]},
            "0 has no aspects",
        ),
        ({"aspects": [{"id": "d-0-a1", "weight": 0, "supporting_docs": ["a"]}]}, "'weight' is 0"),
        ({"documents": [{"id": "a", "content": "x"}]}, "'b' is not among the documents"),
        ({"documents": [{"id": "a", "content": text} for text in "xy"]}, "A second, different"),
        ({"documents": [{"id": "a"}]}, "lacks the columns content"),
    ],
)
def test_data_that_does_not_fit_together_is_refused(vtc, tmp_path, changed, message):
    write_domain(tmp_path / "own", "d", **changed)
    result = vtc("prepare", "evidence", "edition=own", "source=own")
    assert (result.code, message in result.err) == (2, True)


def test_an_aspect_s_id_may_have_either_of_upstream_s_endings(vtc, tmp_path):
    weights = {"d-0-aspect-12": 3, "d-0-a1": 1}
    aspects = [{"id": name, "weight": w, "supporting_docs": ["a"]} for name, w in weights.items()]
    write_domain(tmp_path / "own", "d", aspects=aspects)
    assert vtc("prepare", "evidence", "edition=own", "source=own").code == 0
    (instance,) = find_edition("evidence", "own").instances.values()
    assert instance.data["aspects"] == {"d-0-aspect-12": 0.75, "d-0-a1": 0.25}


def test_an_aspect_that_no_draw_can_earn_is_named(vtc, tmp_path):
    write_domain(
        tmp_path / "own", "d", aspects=[{"id": "d-0-a1", "weight": 1, "supporting_docs": ["A"]}]
    )
    assert "no draw can earn: d-0-a1" in vtc("prepare", "evidence", "edition=own", "source=own").err


def test_the_sample_is_as_bundled(vtc):
    assert "equals the bundled sample edition" in vtc("prepare", "evidence", "edition=sample").err
