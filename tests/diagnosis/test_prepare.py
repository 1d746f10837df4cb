import gzip
import json
import re
import shutil

import pytest
from inspect_ai.log import read_eval_log

from tests.diagnosis.script import (
    EMBOLISM,
    INFARCTION,
    PNEUMONIA,
    SCURVY,
    searching,
    submitting,
)
from tests.diagnosis.test_concepts import write_rrf
from tests.stub_server import completion, failure
from tests.support import read_jsonl, scored_draws, write_jsonl
from vtc import api
from vtc.executor import Executor
from vtc.records.editions import find_edition
from vtc.tasks.diagnosis.history import cut_history
from vtc.tasks.diagnosis.prepare import SAMPLE, prepare
from vtc.tasks.interface import PrepareRequest


@pytest.fixture
def prepare_cases(vtc, tmp_path):
    def run(name, content, *settings):
        folder = tmp_path / "own"
        shutil.rmtree(folder, ignore_errors=True)
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_bytes(content.encode())
        if not (folder / "concepts.obo").exists():
            shutil.copy(SAMPLE / "concepts.obo", folder)
        return vtc("prepare", "diagnosis", "edition=own", "source=own", *settings)

    return run


def case(name="1"):
    return find_edition("diagnosis", "own").instances[name].data


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.jsonl", json.dumps({"id": 1, "text": "Pain,\nsweat", "diagnoses": ["MI", "Scurvy"]})),
        (
            "c.jsonl",
            json.dumps({"ID": "1", "Text": "Pain,\nsweat", "targets": [SCURVY, INFARCTION]}),
        ),
        ("c.csv", 'id,text,diagnoses\n1,"Pain,\nsweat",heart attack; scurvy\n'),
        ("c.CSV", f'\ufeff\r\nId;Text;Targets\r\n;;\r\n1;"Pain,\r\nsweat";{SCURVY}, c9900001\r\n'),
        ("c.csv", 'id,text,diagnoses,Final diagnosis\n1,"Pain,\nsweat",MI,scurvy\n'),
        ("c.tsv", f'id\ttext\ttargets\tdiagnoses\n1\t"Pain,\nsweat"\t{SCURVY}\tMI\n'),
    ],
)
def test_cases_are_read_as_people_save_them(prepare_cases, name, content):
    assert prepare_cases(name, content).code == 0
    assert (case()["text"], case()["targets"]) == ("Pain,\nsweat", [INFARCTION, SCURVY])


@pytest.mark.parametrize(
    ("content", "setting", "message"),
    [
        ("1,Pain,,C0000001", "instances=[1]", "the vocabulary has no concept C0000001"),
        (
            "1,Pain, and sweat,MI,x",
            "instances=[1]",
            "line 2: This row does not have the 4 cells",
        ),
        ('1,"Pain,MI,', "instances=[1]", "line 2: This row does not have the 4 cells"),
        ("1,,MI,", "instances=[1]", "line 2: A case needs either 'text' or 'report'"),
        ("1,Pain,,", "instances=[1]", "needs 'targets' or 'diagnoses'"),
        ("1,Pain,MI,\n1,Pain,MI,", "instances=[1]", "line 3: A second case"),
        ("1,Pain,MI; odd fever,", "instances=[1]", "match no name exactly: 'odd fever'"),
        ("1,Pain,MI,", "edition=paper", "The paper has 302 cases"),
        ("1,Pain,MI,", "edition=open", "The open edition is phenopacket-store's"),
        ("1,Pain,MI,", "task.options.vocabulary=own/c.csv", "has no MRCONSO.RRF, and 0 OBO"),
    ],
)
def test_bad_cases_are_refused(prepare_cases, content, setting, message):
    result = prepare_cases("c.csv", f"id,text,diagnoses,targets\n{content}", setting)
    assert (result.code, message in result.err) == (2, True), result.err


def test_a_requested_case_without_a_target_does_not_cost_the_others(tmp_path):
    shutil.copy(SAMPLE / "concepts.obo", tmp_path)
    (tmp_path / "c.csv").write_text("id,text,diagnoses\na,Pain,MI\nb,Pain,odd fever\nc,Pain,PE")
    request = PrepareRequest("own", tmp_path, ["a", "b", "absent"], Executor())
    options = {"vocabulary": None, "exact_only": True, "stemming": False}
    assert [each.id for each in prepare(request, tmp_path / "w", options).instances] == ["a"]


def test_an_edition_names_the_search_that_it_was_prepared_with(prepare_cases):
    indices = []
    for name, settings in {"stemmed": ["task.options.stemming=true"], "usual": []}.items():
        prepare_cases("c.csv", "id,text,diagnoses\n1,Pain,MI", f"edition={name}", *settings)
        indices.append(find_edition("diagnosis", name).instances["1"].data["vocabulary"])
    sample = find_edition("diagnosis", "sample").instances["chest-pain"].data["vocabulary"]
    assert indices[0] == sample != indices[1]


def test_no_column_is_lost_unnoticed(prepare_cases):
    twice = prepare_cases("c.csv", "id,text,diagnoses,Diagnoses\n1,Pain,MI,PE")
    assert "Two fields have one name" in twice.err
    assert "not read: final" in prepare_cases("c.csv", "id,text,diagnoses,final\n1,Pain,MI,PE").err


def test_umls_cannot_enter_the_open_edition(prepare_cases, tmp_path):
    umls = f"task.options.vocabulary={write_rrf(tmp_path / 'umls', 'gzip')}"
    result = prepare_cases("g/phenopackets/p.json", '{"id": "p"}', umls, "edition=open")
    assert (result.code, "with an open ontology" in result.err) == (2, True)


def test_a_phenopacket_s_disease_is_coded_through_the_ontology(prepare_cases, tmp_path):
    ontology = (
        (SAMPLE / "concepts.obo")
        .read_text()
        .replace("xref: UMLS:C9900007", "xref: UMLS:C9900007\nxref: MIM:1")
    )
    (tmp_path / "with-omim.obo").write_text(ontology)
    packet = {
        "id": "p",
        "subject": {"sex": "MALE", "timeAtLastEncounter": {"age": {"iso8601duration": "P1Y2M"}}},
        "phenotypicFeatures": [
            {"type": {"label": "Bruise"}},
            {"type": {"label": "Fever"}, "excluded": True},
        ],
        "diseases": [{"term": {"id": "OMIM:1", "label": "Scurvy"}}],
    }
    prepare_cases(
        "g/phenopackets/p.json", json.dumps(packet), "task.options.vocabulary=with-omim.obo"
    )
    assert (
        case("p")["text"]
        == "Sex: male.\nAge: 1 years 2 months.\nFindings: Bruise.\nNot present: Fever."
    )
    assert case("p")["targets"] == [SCURVY]


def test_written_diagnoses_are_coded_once_with_a_record_of_who_coded_them(prepare_cases, stub):
    broken = True

    def reply(_, request):
        if "odd fever" in request["messages"][0]["content"]:
            return (
                completion("<tool_call>") if broken else submitting({"odd fever": [PNEUMONIA]})
            )  # never retrieved
        return (
            submitting({"lung clots": [EMBOLISM]})
            if len(request["messages"]) > 1
            else searching("embolism")
        )

    stub.reply = reply
    cases = "id,text,diagnoses\n1,Secret pain,MI; lung clots; odd fever\n2,Pain,lung clots"
    coder = ("coder=openai-api/local/stub", f"base_url={stub.address}")
    assert prepare_cases("c.csv", cases, *coder).code == 1
    broken = False
    assert "1 of them found no concept: odd fever" in prepare_cases("c.csv", cases, *coder).err
    assert len(stub.requests) == 2 + 30 + 1
    assert "Secret" not in json.dumps(stub.requests)
    assert case()["targets"] == [INFARCTION, EMBOLISM]
    assert [(each["term"], each["cuis"], each["by"]) for each in case()["coding"]] == [
        ("MI", [INFARCTION], "exact match"),
        ("lung clots", [EMBOLISM], "openai-api/local/stub"),
        ("odd fever", [], "openai-api/local/stub"),
    ]


@pytest.mark.slow
def test_a_user_s_cases_and_concepts_stay_out_of_logs_and_releases(
    prepare_cases, draw, stub, tmp_path, caplog
):
    prepare_cases("c.csv", "id,text,diagnoses\n1,Secret pain,MI; scurvy; PE")
    script = [
        completion("Secret pain:\n1. Heart attack"),
        searching("MI"),
        submitting({"Heart attack": [INFARCTION]}),
    ]
    script += [completion("1. Scurvy"), searching("scurvy"), submitting({"Scurvy": [SCURVY]})]
    stub.reply = lambda number, _: script[(number - 1) % 6] if number else failure(400)
    draw("diagnosis", "1", "edition=own", "draws=5")
    api.release("output", "r")
    for table in ("table10", "table12"):
        assert api.reproduce(table, "release=r").rows == api.reproduce(table, "release=output").rows
    for skip, failing in (([], ["rescore diagnosis (own)"]), (["diagnosis"], [])):
        rows = api.verify("release=r", rescore=True, skip=skip).rows
        assert [row["check"] for row in rows if row["verdict"] == "fail"] == failing

    released = [path.read_bytes() for path in (tmp_path / "r").rglob("*") if path.is_file()]
    texts = [gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in released]
    texts += [read_eval_log(log).model_dump_json().encode() for log in tmp_path.rglob("*.eval")]
    api.reproduce("all", "release=output", "out=exhibits", "bootstrap.resamples=10")
    texts.append((tmp_path / "exhibits/report.html").read_bytes())
    assert len(texts) == 3 + 1
    texts += [record.getMessage().encode() for record in caplog.records]
    assert not re.search(rb"(?i)secret|C99000|heart attack|scurvy", b"".join(texts))


@pytest.mark.parametrize("edition", ["paper", None])
def test_a_release_shuffles_concepts_even_where_the_edition_is_not_at_hand(tmp_path, edition):
    cuis = [f"C99000{n:02}" for n in range(1, 7)]
    labels = {"task": "diagnosis", "edition": edition, "instance_fingerprint": "f"}
    rows = [
        row for n in range(8) for row in scored_draws([[cui] for cui in cuis], str(n), **labels)
    ]
    api.release(write_jsonl(tmp_path / "s.jsonl", rows), tmp_path / "r")
    released = read_jsonl(tmp_path / "r/scores.jsonl.gz")
    orders = {"".join(row["outcomes"][0] for row in released[n : n + 6]) for n in range(0, 48, 6)}
    assert (len(orders) > 6, {"".join(sorted(order)) for order in orders}) == (True, {"123456"})
    assert not any("instance_fingerprint" in row for row in released)


REPORT = """Case 1: A Woman with Gout

From the Departments of Medicine and Pathology.

PRESENTATION OF CASE

Dr. A: A woman was admitted with pain in
n engl j med 380;1 January 3, 2019
\fThe New England Journal of Medicine
one toe. Her management had been simple (Table 1).

Table 1. Laboratory Data.

Variable     Range     Result
Urate        2-6       11

Figure 1. A Toe.
Panel A shows crystals.

From the Department of Radiology.

A test was done.

Differential Diagnosis

Gout is likely.
"""


def test_the_history_is_cut_out_of_a_report(prepare_cases):
    prepare_cases(
        "c.jsonl",
        json.dumps({"id": 1, "report": REPORT.replace("\n\f", "\r\n"), "diagnoses": "MI"}),
    )
    assert (
        case()["text"]
        == cut_history(REPORT)
        == (
            "Dr. A: A woman was admitted with pain in one toe. Her management had been simple "
            "(Table 1).\n\nA test was done."
        )
    )
    assert cut_history(REPORT.replace("Differential Diagnosis", "Thoughts")) is None


@pytest.mark.parametrize(
    "heading",
    ["Differential Diagnosis:\u00a0", "Differential\nDiagnosis", "Differ en t i a l Di agnosis"],
)
def test_the_discussion_is_cut_off_however_its_heading_came_out(heading):
    history = (
        "Dr. A: He had received a diagnosis\nof asthma, under\nmanagement\nat home.   He bled."
    )
    report = f"Presentation of Case\n{history}\n\n{heading}\nScurvy.\n\nClinical Diagnosis\nScurvy"
    assert cut_history(report) == " ".join(history.split())


def test_the_sample_is_as_bundled(vtc):
    assert "equals the bundled sample edition" in vtc("prepare", "diagnosis", "edition=sample").err
