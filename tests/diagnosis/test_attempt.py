import re

import pytest

from tests.diagnosis.script import (
    DISSECTION,
    EMBOLISM,
    INFARCTION,
    PNEUMONIA,
    codes,
    searching,
    submitting,
)
from tests.diagnosis.store import write_store
from tests.stub_server import completion, tool_calls
from vtc import api


def test_codes_from_several_calls_of_one_reply_all_count(draw, stub):
    entries = codes({"MI": [INFARCTION], "PE": [EMBOLISM]})
    script = [completion("1. MI\n2. PE"), searching("MI", "PE")]
    script.append(tool_calls(*(("submit_codes", {"codes": [code]}) for code in entries)))
    stub.reply = lambda number, _: script[number]
    assert draw("diagnosis", "chest-pain", "draws=1")[0][0]["vtc"] == 0.5


def test_two_stages_go_through_tool_calls_to_coverage(draw, stub):
    script = [
        completion("1. Heart attack\n2. Pneumonia\n3. MI!"),
        searching("heart attack", "pneumonia"),
        tool_calls(("show_concept", {"cui": INFARCTION}), ("show_concept", {"cui": "C0"})),
        submitting(
            {"Heart attack": [INFARCTION], "Pneumonia": [PNEUMONIA], "MI": [INFARCTION.lower()]}
        ),
        completion("1. Embolism\n2. Dissection"),
        searching("embolism"),
        submitting({"Embolism": [EMBOLISM], "Dissection": [DISSECTION, "C1234567"]}),
        completion("I am not a doctor."),
        submitting({}),
    ]
    stub.reply = lambda number, _: script[number]
    rows, (first, second, third) = draw("diagnosis", "chest-pain", "draws=3", "temperature=0.6")

    assert (first["quality"], first["outcomes"]) == (1 / 2, {INFARCTION: 0.25})
    assert first["units"] == {"surface": ["heart attack", "mi"]}
    # The dissection is in the target, but no search of this attempt found it.
    assert (second["quality"], second["outcomes"]) == (1 / 3, {EMBOLISM: 0.25})
    assert (third["status"], rows[-1]["vtc"]) == ("no_code", 0.5)

    assert len({(r["temperature"], r["top_p"], r["max_tokens"]) for r in stub.requests}) == 1
    assert "tools" not in stub.requests[0]
    case, own, coding, _, found, _, _, shown, _ = (
        m["content"] for m in stub.requests[3]["messages"]
    )
    assert ("A man of 58" in case, own) == (True, first["output"])
    assert not re.search("C99|embolism", case + coding)
    assert found.startswith(f"{INFARCTION}: myocardial infarction")
    assert "Synonyms: heart attack; MI\nDefinition: Death of heart muscle" in shown


def test_the_model_is_told_of_a_name_that_it_did_not_list_and_may_correct_it(draw, stub):
    calls = [{"Lung clot": [EMBOLISM], "Pneumonia": [PNEUMONIA]}, {"MI": [INFARCTION]}]
    script = [
        completion("1. MI\n2. PE"),
        searching("MI", "PE"),
        tool_calls(*(("submit_codes", {"codes": codes(each)}) for each in calls)),
        submitting({"PE": [EMBOLISM]}),
    ]
    stub.reply = lambda number, _: script[number]
    _, (scored,) = draw("diagnosis", "chest-pain", "draws=1")
    assert "do not occur in the list: 'Lung clot', 'Pneumonia'." in str(
        stub.requests[3]["messages"][-2]
    )
    assert (scored["quality"], scored["units"]) == (1, {"surface": ["mi", "pe"]})


def test_a_name_that_is_never_corrected_does_not_cost_the_others(draw, stub):
    script = [completion("1. MI\n2. PE"), searching("MI", "PE")]
    wrong = submitting({"MI": [INFARCTION], "Lung clot": [EMBOLISM]})
    stub.reply = lambda number, _: script[number] if number < 2 else wrong
    _, (scored,) = draw("diagnosis", "chest-pain", "draws=1", "max_messages=10")
    assert (scored["stop_reason"], scored["outcomes"]) == ("message_limit", {INFARCTION: 0.25})


@pytest.mark.parametrize(
    ("reply", "status"), [("...", "no_diagnosis"), ("<think>1. MI", "unfinished_thinking")]
)
def test_a_reply_without_words_is_not_coded(draw, stub, reply, status):
    stub.reply = lambda *_: completion(reply)
    _, (scored,) = draw("diagnosis", "chest-pain", "draws=1")
    assert (scored["status"], len(stub.requests)) == (status, 1)


@pytest.mark.real_data
def test_real_cases_and_names_go_through_tool_calls_to_coverage(draw, stub, shared, tmp_path):
    source = f"source={write_store(shared, tmp_path / 'store')}"
    assert len(api.prepare("diagnosis", "edition=open", source).rows) == 10_139

    def reply(_, request):
        last = request["messages"][-1]
        if last["role"] == "tool":
            return submitting({"Jacobsen": [last["content"].partition(":")[0]]})
        return searching("Jacobsen syndrome") if "tools" in request else completion("1. Jacobsen")

    stub.reply = reply
    rows, (scored,) = draw("diagnosis", "PMID_15266616_100", "edition=open", "draws=1")
    assert (scored["outcomes"], rows[0]["vtc"]) == ({"C0795841": 1}, 1)
    prompt = stub.requests[0]["messages"][0]["content"]
    assert "Age: 6 years.\nFindings: High forehead;" in prompt
    assert "Jacobsen" not in prompt
    api.release("output", "r")
    assert api.verify("release=r", rescore=True).rows[-1]["verdict"] == "pass"
