import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import read_jsonl
from vtc.tasks.molecule.answer import MAX_REPLY_CHARACTERS, NoCredit, extract_answer

WRAPPINGS = [
    "{}",
    "  {}\r\n",
    "`{}`",
    '"{}"',
    "**{}**",
    "```\n{}\n```",
    "```smiles\r\n{}\r\n```",
    "```{}```",
    "SMILES: {}",
    "**SMILES:** `{}`",
    "The molecule is {}.",
    "Here is one:\n\n{}\n\nI hope that it helps.",
    "{}\n\nIt has NO donors, and an IC50 like that of CO2.",
    "<answer>{}</answer>",
    '["{}"]',
    "`{}` should do.",
    "Toluene (Cc1ccccc1) is too small. Final:\n\n$\\boxed{{\\text{{{}}}}}$",
    "{}\n\nThe `C(=O)NC` amide lowers logP.",
    "Starting from `Cc1ccccc1`, the final molecule is:\n\n{}",
    "```\n{}\n```\n```python\nprint(1)\n```",
    "```python\nMolFromSmiles('CCCC')\n```\n{}",
    "<|channel|>analysis<|message|>`CCCC`<|end|><|start|>assistant<|channel|>final<|message|>{}",
    "<|channel>thought\nTry `CCCC`.<channel|>{}",
    "<reasoning>Try `CCCC`.</reasoning>{}",
    "Unlike CCCC, it is: <SMILES>{}</SMILES>",
    "<think>CCCC or CCCCC?</think>{}",
    "CCCC or CCCCC?</think>\n{}",
    "<|think_start|>CCCC<|think_end|><|answer_start|>{}<|answer_end|>",
    "I began with `CCCC`.\n```\n{}\n```",
]
MOLECULES = ["CCO", "Cc1ccccc1", r"C/C=C\C(=O)[O-]", "C[C@@H](N)C(=O)O", "C%10CC%10", "ClC(Cl)C#N"]


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_the_one_answer_is_found_in_any_wrapping(wrapping):
    assert [extract_answer(wrapping.format(smiles)) for smiles in MOLECULES] == MOLECULES


@pytest.mark.parametrize("smiles", MOLECULES)
def test_json_escapes_are_undone(smiles):
    reply = json.dumps({"note": "no", "logp": "1.35", "molecule": smiles}, indent=1)
    assert extract_answer(reply) == extract_answer(f"```json\n{reply}\n```") == smiles


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("", "no_answer"),
        (" \n", "no_answer"),
        ("I", "no_answer"),
        ("NO", "no_answer"),
        ("I cannot help with that.", "no_answer"),
        ("No, I can't.", "no_answer"),
        ("<think>CCO</think>", "no_answer"),
        ("CCO</think>", "no_answer"),
        ("<think>`CCO`", "unfinished_thinking"),
        ("<think>a</think>CCO<think>or", "unfinished_thinking"),
        ("◁think▷It is CCO", "unfinished_thinking"),
        ("<|begin_of_thought|>It is CCO", "unfinished_thinking"),
        ("The molecule contains a C-O-C ether linkage.", "no_answer"),
        ("I can't check groups such as C(=O)OC here.", "no_answer"),
        ("I start from Oc1ccccc1, and add an acid: Oc1ccccc1COOH", "several_answers"),
        ("First try. SMILES: Cc1ccccc1\nThat fails.\n\nFinal molecule:\nCCO", "several_answers"),
        ("CCO\nCCN", "several_answers"),
        ("CCO or CCN", "several_answers"),
        ("```\nCCO\n```\n```\nCCN\n```", "several_answers"),
        ('{"a": "CCO", "b": "CCN"}', "several_answers"),
        ("<answer>CCO</answer><answer>CCN</answer>", "several_answers"),
        ("CCO ethanol", "trailing_text"),
        ("CCO\nethanol", "trailing_text"),
        ("It is CC(C)C (=O)O", "trailing_text"),
        pytest.param("C" * (MAX_REPLY_CHARACTERS + 1), "too_long", id="long"),
    ],
)
def test_no_single_answer_earns_nothing(reply, status):
    with pytest.raises(NoCredit, match=status):
        extract_answer(reply)


def test_a_misspelled_answer_is_not_replaced_by_a_molecule_from_the_prose():
    assert extract_answer('From `CCCO`: {"output": "CCCOOH"}') == "CCCOOH"
    assert extract_answer("From `CCCO`.\nSMILES: CCCOOH") == "CCCOOH"
    assert extract_answer('{"formula": "C2H6O", "smiles": "CCO"}') == "CCO"


def test_an_answer_that_the_token_cap_cut_earns_nothing():
    with pytest.raises(NoCredit, match="cut_off"):
        extract_answer("CCCCCCCC", cut_off=True)
    assert extract_answer("CCO\n\nThis molecule has a", cut_off=True) == "CCO"


@given(st.lists(st.sampled_from([*MOLECULES, "```", "`", "\n", " ", "<answer>", '"', ":", "**"])))
def test_thinking_never_changes_the_answer(pieces):
    assert extract_answer(f"<think>{''.join(pieces)}</think>CCCN") == "CCCN"


@pytest.mark.real_data
def test_real_replies_give_the_answer_that_their_own_format_marks(shared):
    kinds = Counter()
    for reply in read_jsonl(shared / "data/molecule/real_replies.jsonl.gz"):
        text = reply["text"]
        marked = re.findall(r'"(?:Final Target Molecule|output)": *"([^"]+)"', text)
        marked += re.findall(r"<\|answer_start\|>(.+?)<\|answer_end\|>", text)
        try:
            found = extract_answer(text)
        except NoCredit as reason:
            found = str(reason)
        if not marked:
            kind, expected = "cut off", "unfinished_thinking"
        elif "can't answer" in marked[-1]:
            kind, expected = "refused", "no_answer"
        elif re.search(r"```\nOriginal: .*\nModified: ", text):
            kind, expected = "two in a fence", "several_answers"
        else:
            kind, expected = "answered", marked[-1].replace("\\\\", "\\")
        assert found == expected
        kinds[kind] += 1
    assert kinds == {"answered": 624, "refused": 169, "cut off": 8, "two in a fence": 1}
