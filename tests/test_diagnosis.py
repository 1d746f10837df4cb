import gzip
import json
import re
import shutil
import zipfile

import pytest
from inspect_ai.log import read_eval_log

from tests.stub_server import completion, failure, tool_calls
from tests.support import read_jsonl, write_jsonl
from vtc import api
from vtc.records.editions import find_edition
from vtc.search.store import find_folder
from vtc.tasks.diagnosis.concepts import Concepts, write_concepts
from vtc.tasks.diagnosis.differential import diagnoses
from vtc.tasks.diagnosis.history import cut_history
from vtc.tasks.diagnosis.obo import read_obo
from vtc.tasks.diagnosis.prepare import SAMPLE
from vtc.tasks.diagnosis.rrf import read_rrf

# The sample's invented identifiers.
INFARCTION, EMBOLISM, DISSECTION, PNEUMONIA, SCURVY = (f"C990000{n}" for n in (1, 2, 3, 6, 7))


def searching(*queries):
    return tool_calls(*(("search_concepts", {"query": query}) for query in queries))


def submitting(*cuis):
    codes = [{"diagnosis": number, "cuis": each} for number, each in enumerate(cuis, 1)]
    return tool_calls(("submit_codes", {"codes": codes}))


def concepts_of(vocabulary, workspace):
    return Concepts(find_folder(workspace, write_concepts(workspace, vocabulary)))


@pytest.mark.parametrize(
    "reply",
    [
        "1. Heart attack\n2. Type 2 diabetes",
        "My list:\r\n\r\n1) Heart attack.\r\n2) Type 2 diabetes\r\n\r\nI hope that helps.",
        "1. **Heart attack**: the pain fits it best\n   - a\n   1. b\n**2. Type 2 diabetes**",
        "- Heart attack - since the pain fits it best\n  - pain\n* Type 2 diabetes",
        "**1.** ***Heart* attack**\nIt fits.\n**2.** Type 2 **diabetes**",
        "Findings:\n1. Pain\nDifferential:\n1. Heart attack\n1. Type 2 diabetes\nNext:\n1. ECG",
        "(1) Heart attack\n2 - Type 2 diabetes\nNext steps:\n1. ECG",
        "My list:\nHeart attack\nType 2 diabetes",
        "<think>1. Flu</think>### 1. Heart attack\n2.5 mg\n### 2. Type 2 diabetes",
    ],
)
def test_a_differential_is_read_in_any_list_style(reply):
    assert diagnoses(reply) == ["Heart attack", "Type 2 diabetes"]


def test_a_short_qualifier_stays_with_its_diagnosis():
    assert diagnoses("1. Malignancy - lymphoma") == ["Malignancy - lymphoma"]


def test_codes_from_several_calls_of_one_reply_all_count(draw, stub):
    codes = [{"diagnosis": 1, "cuis": [INFARCTION]}, {"diagnosis": 2, "cuis": [EMBOLISM]}]
    script = [completion("1. MI\n2. PE"), searching("MI", "PE")]
    script.append(tool_calls(*(("submit_codes", {"codes": [code]}) for code in codes)))
    stub.reply = lambda number, _: script[number]
    assert draw("diagnosis", "chest-pain", "draws=1")[0][0]["vtc"] == 0.5


def test_two_stages_go_through_tool_calls_to_coverage(draw, stub):
    script = [
        completion("1. Heart attack\n2. Pneumonia\n3. MI!"),
        searching("heart attack", "pneumonia"),
        tool_calls(("show_concept", {"cui": INFARCTION}), ("show_concept", {"cui": "C0"})),
        submitting([INFARCTION], [PNEUMONIA], [INFARCTION.lower()]),
        completion("1. Embolism\n2. Dissection"),
        searching("embolism"),
        submitting([], [], [EMBOLISM]),
        submitting([EMBOLISM], [DISSECTION, "C1234567"]),
        completion("I am not a doctor."),
    ]
    stub.reply = lambda number, _: script[number]
    rows, (first, second, third) = draw("diagnosis", "chest-pain", "draws=3", "temperature=0.6")

    assert (first["quality"], first["outcomes"]) == (1 / 2, {INFARCTION: 0.25})
    assert first["units"] == {"surface": ["heart attack", "mi"]}
    # The dissection is in the target, but no search of this attempt found it.
    assert (second["quality"], second["outcomes"]) == (1 / 3, {EMBOLISM: 0.25})
    assert (third["status"], rows[-1]["vtc"]) == ("no_diagnosis", 0.5)

    assert len({(r["temperature"], r["top_p"], r["max_tokens"]) for r in stub.requests}) == 1
    assert "tools" not in stub.requests[0]
    case, own, coding, _, found, _, _, shown, _ = (
        m["content"] for m in stub.requests[3]["messages"]
    )
    assert ("A man of 58" in case, own) == (True, first["output"])
    assert not re.search("C99|embolism", case + coding)
    assert found.startswith(f"{INFARCTION}: myocardial infarction")
    assert "Synonyms: heart attack; MI\nDefinition: Death of heart muscle" in shown


def test_only_the_first_seven_diagnoses_count(tmp_path):
    listed = "\n".join(f"{n}. Disease {n}" for n in range(1, 9))
    common = {"task": "diagnosis", "edition": "sample", "model": "m", "instance": "chest-pain"}
    traces = [
        {"searches": ["MI"], "codes": [{"diagnosis": n, "cuis": [INFARCTION]}]} for n in (7, 8)
    ]
    traces.append(traces[0] | {"searches": ["scurvy"]})
    draws = [common | {"draw": n, "output": listed, "trace": t} for n, t in enumerate(traces)]
    api.score(write_jsonl(tmp_path / "d.jsonl", draws), tmp_path / "s.jsonl")
    statuses = [row["status"] for row in read_jsonl(tmp_path / "s.jsonl")]
    assert statuses == ["ok", "no_code", "not_retrieved"]


def atom(cui, name, language="ENG", preferred="N", suppress="N"):
    return f"{cui}|{language}|P|L|PF|S|{preferred}|A||||SAB|PT|1|{name}|0|{suppress}||\n"


RRF = {
    "MRCONSO.RRF": "".join(
        [
            atom("C0000001", "Fever, fever"),
            atom("C0000001", "Pyrexia", preferred="Y"),
            atom("C0000001", "PYREXIA"),
            atom("C0000001", "fiebre", language="SPA"),
            atom("C0000001", "ague", suppress="O"),
            *(atom("C0000002", f"fever {n}") for n in range(100)),
            *(atom(f"C00001{n:02}", f"a fever of kind {n}") for n in range(20)),
            atom("C0000900", "Fever"),
        ]
    ),
    "MRSTY.RRF": "C0000001|T184|A2.2.2|Sign or Symptom|AT||\n",
    "MRDEF.RRF": 'C0000001|A|AT||MSHSPA|Calor.|N||\nC0000001|A|AT||MSH|Too "warm".|N||\n',
}


def write_rrf(folder, form):
    folder.mkdir()
    if form == "zip":
        with zipfile.ZipFile(folder / "umls.zip", "w") as archive:
            for name, text in RRF.items():
                archive.writestr(f"2025AB/META/{name}", text)
        return folder / "umls.zip"
    for name, text in RRF.items():
        if form == "gzip":
            (folder / f"{name}.gz").write_bytes(gzip.compress(text.encode()))
        else:
            (folder / name.lower()).write_bytes(f"\ufeff{text}\n".replace("\n", "\r\n").encode())
    return folder


def test_umls_is_searched_by_exact_match_and_then_bm25(tmp_path):
    vocabularies = [read_rrf(write_rrf(tmp_path / form, form)) for form in ("zip", "gzip", "saved")]
    assert len({write_concepts(tmp_path, each) for each in vocabularies}) == 1
    concepts = concepts_of(vocabularies[0], tmp_path)
    assert concepts.search(" FEVER. ") == [
        *("C0000900", "C0000001", "C0000002"),
        *(f"C000010{n}" for n in range(7)),
    ]
    assert concepts.search("fiebre ague") == concepts.search("") == []
    assert concepts.concept("C0000001") == (
        ["Pyrexia", "Fever, fever"],
        ["Sign or Symptom"],
        ['Too "warm".'],
    )


@pytest.mark.real_data
def test_a_real_ontology_gives_its_cross_references(shared, tmp_path):
    path = shared / "data/diagnosis/DO_infectious_disease_slim.obo.gz"
    concepts, checked = concepts_of(read_obo(path).vocabulary, tmp_path), 0
    for term in gzip.decompress(path.read_bytes()).decode().split("[Term]")[1:]:
        for cui in re.findall(r"^xref: UMLS_CUI:(\w+)", term, re.M):
            name = re.search("^name: (.*)", term, re.M)[1]
            assert (cui in concepts.exact(name)) != ("is_obsolete: true" in term)
            checked += 1
    assert checked > 300


@pytest.mark.real_data
def test_real_cases_and_names_go_through_tool_calls_to_coverage(draw, stub, shared):
    source = f"source={shared}/data/diagnosis"
    assert len(api.prepare("diagnosis", "edition=open", source).rows) == 10_139

    def reply(_, request):
        last = request["messages"][-1]
        if last["role"] == "tool":
            return submitting([last["content"].partition(":")[0]])
        return searching("Jacobsen syndrome") if "tools" in request else completion("1. Jacobsen")

    stub.reply = reply
    rows, (scored,) = draw("diagnosis", "PMID_15266616_100", "edition=open", "draws=1")
    assert (scored["outcomes"], rows[0]["vtc"]) == ({"C0795841": 1}, 1)
    prompt = stub.requests[0]["messages"][0]["content"]
    assert "Age: 6 years.\nFindings: High forehead;" in prompt
    assert "Jacobsen" not in prompt
    api.release("output", "r")
    assert api.verify("release=r", rescore=True).rows[-1]["verdict"] == "pass"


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
        ("1,Pain, and sweat,MI,x", "instances=[1]", "line 2: more cells than the header"),
        ('1,"Pain,MI,', "instances=[1]", "unexpected end of data"),
        ("1,,MI,", "instances=[1]", "line 2: a case needs either 'text' or 'report'"),
        ("1,Pain,,", "instances=[1]", "needs 'targets' or 'diagnoses'"),
        ("1,Pain,MI,\n1,Pain,MI,", "instances=[1]", "line 3: a second case"),
        ("1,Pain,MI; odd fever,", "instances=[1]", "match no name exactly: 'odd fever'"),
        ("1,Pain,MI,", "edition=paper", "the paper has 302 cases"),
        ("1,Pain,MI,", "edition=open", "the open edition is phenopacket-store's"),
        ("1,Pain,MI,", "task.options.vocabulary=own/c.csv", "has no MRCONSO.RRF, and 0 OBO"),
    ],
)
def test_bad_cases_are_refused(prepare_cases, content, setting, message):
    result = prepare_cases("c.csv", f"id,text,diagnoses,targets\n{content}", setting)
    assert (result.code, message in result.err) == (2, True), result.err


def test_no_column_is_lost_unnoticed(prepare_cases):
    twice = prepare_cases("c.csv", "id,text,diagnoses,Diagnoses\n1,Pain,MI,PE")
    assert "must name each column once" in twice.err
    assert "not read: final" in prepare_cases("c.csv", "id,text,diagnoses,final\n1,Pain,MI,PE").err


def test_umls_cannot_enter_the_open_edition(prepare_cases, tmp_path):
    row = {"id": 1, "present": ["Hot"], "absent": [], "diagnoses": [{"id": "x", "cui": "C0000001"}]}
    umls = f"task.options.vocabulary={write_rrf(tmp_path / 'umls', 'gzip')}"
    codes = [
        prepare_cases("c.jsonl", json.dumps(row), umls, f"edition={e}").code for e in ("open", "e")
    ]
    assert codes == [2, 0]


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
                completion("<tool_call>") if broken else submitting([PNEUMONIA])
            )  # never retrieved
        return submitting([EMBOLISM]) if len(request["messages"]) > 1 else searching("embolism")

    stub.reply = reply
    cases = "id,text,diagnoses\n1,Secret pain,MI; lung clots; odd fever\n2,Pain,lung clots"
    coder = ("coder=openai-api/local/stub", f"base_url={stub.address}")
    assert prepare_cases("c.csv", cases, *coder).code == 1
    broken = False
    assert "Unmapped (1): odd fever" in prepare_cases("c.csv", cases, *coder).err
    assert len(stub.requests) == 2 + 30 + 1
    assert "Secret" not in json.dumps(stub.requests)
    assert case()["targets"] == [INFARCTION, EMBOLISM]
    assert [(each["term"], each["cuis"], each["by"]) for each in case()["coding"]] == [
        ("MI", [INFARCTION], "exact match"),
        ("lung clots", [EMBOLISM], "openai-api/local/stub"),
        ("odd fever", [], "openai-api/local/stub"),
    ]


def test_a_user_s_cases_and_concepts_stay_out_of_logs_and_releases(
    prepare_cases, draw, stub, tmp_path, caplog
):
    prepare_cases("c.csv", "id,text,diagnoses\n1,Secret pain,MI; scurvy; PE")
    script = [
        completion("Secret pain:\n1. Heart attack"),
        searching("MI"),
        submitting([INFARCTION]),
    ]
    script += [completion("1. Scurvy"), searching("scurvy"), submitting([SCURVY])]
    stub.reply = lambda number, _: script[(number - 1) % 6] if number else failure(400)
    draw("diagnosis", "1", "edition=own", "draws=5")
    api.release("output", "r")
    for table in ("table10", "table12"):
        assert api.reproduce(table, "release=r").rows == api.reproduce(table, "release=output").rows
    assert "fail" not in {row["verdict"] for row in api.verify("release=r", rescore=True).rows}

    released = [path.read_bytes() for path in (tmp_path / "r").rglob("*") if path.is_file()]
    texts = [gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data for data in released]
    texts += [read_eval_log(log).model_dump_json().encode() for log in tmp_path.rglob("*.eval")]
    assert len(texts) == 3 + 2
    texts += [record.getMessage().encode() for record in caplog.records]
    assert not re.search(rb"(?i)secret|C99000|heart attack|scurvy", b"".join(texts))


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
