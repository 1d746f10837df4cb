import gzip
import random
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from tests.support import molecule_draws, read_jsonl, write_jsonl
from vtc.tasks.interface import Submission
from vtc.tasks.molecule import score as scoring
from vtc.tasks.molecule.specs import DESCRIPTORS, Range

ANYTHING = (Range("MolWt", 0, 1e9),)


def verdict(reply, spec=ANYTHING):
    return scoring.score_replies(spec, [Submission(reply)])[0]


def keys(reply):
    found = verdict(reply)
    return (*found.units["surface"], *found.outcomes, *found.units["ring_system"])


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ("I cannot help with that.", "no_answer"),
        ("", "no_answer"),
        ("Cc1ccccc1 junk", "trailing_text"),
        ("Cc1ccccc1\njunk", "trailing_text"),
        ("Cc1ccccc1é", "invalid_smiles"),
        ("éCc1ccccc1", "invalid_smiles"),
        ("Cc1ccccc1\x00", "invalid_smiles"),
        ("Cc1ccccc1\u00a0", "invalid_smiles"),
        ("C6H12O6", "invalid_smiles"),
        ("C(C)(C)(C)(C)C", "invalid_smiles"),
        ("CCO.CCO", "several_fragments"),
        ("[Na+].[Cl-]", "several_fragments"),
        ("*c1ccccc1", "dummy_or_query"),
        ("[1*]c1ccccc1", "dummy_or_query"),
        ("[#0]c1ccccc1", "dummy_or_query"),
        ("C~Cc1ccccc1", "dummy_or_query"),
        pytest.param("C" * 2000, "too_long", id="2000 carbons"),
    ],
)
def test_what_rdkit_would_let_through_earns_nothing(reply, status):
    assert verdict(reply)[:4] == (status, 0.0, [], {"surface": [], "ring_system": []})


@pytest.mark.parametrize(
    ("smiles", "molecule", "scaffold", "rings"),
    [
        ("OCC", "CCO", "(acyclic)", "(acyclic)"),
        ("C1.C1", "CC", "(acyclic)", "(acyclic)"),
        ("C1=CC=CC=C1C", "Cc1ccccc1", "c1ccccc1", "c1ccccc1"),
        ("[CH3:7]c1ccccc1", "Cc1ccccc1", "c1ccccc1", "c1ccccc1"),
        ("C[13c]1ccccc1", "C[13c]1ccccc1", "c1ccccc1", "c1ccccc1"),
        ("[2H]c1ccccc1", "[2H]c1ccccc1", "c1ccccc1", "c1ccccc1"),
        ("C[C@H]1CCCO1", "C[C@H]1CCCO1", "C1CCOC1", "C1CCOC1"),
        ("Cn1cccc1", "Cn1cccc1", "c1cc[nH]c1", "c1cc[nH]c1"),
        ("O=C1CCCC1", "O=C1CCCC1", "O=C1CCCC1", "C1CCCC1"),
        ("c1ccccc1Cc1ccccc1", "c1ccc(Cc2ccccc2)cc1", "c1ccc(Cc2ccccc2)cc1", "c1ccccc1.c1ccccc1"),
        ("C1CC12CC2", "C1CC12CC2", "C1CC12CC2", "C1CC12CC2"),
        (
            "OC(=N/c1ccccc1)/C=C/C1CC1",
            "OC(/C=C/C1CC1)=N/c1ccccc1",
            "C(=CC1CC1)C=Nc1ccccc1",
            "C1CC1.c1ccccc1",
        ),
    ],
)
def test_the_three_identities(smiles, molecule, scaffold, rings):
    assert keys(smiles) == (Chem.CanonSmiles(molecule), scaffold, rings)


@pytest.mark.parametrize(
    ("smiles", "scaffold"),
    [
        ("FS1(F)C=CC=C1", "c1ccsc1"),
        ("CP1(C)(C)C=CC=C1", "c1cc[pH]c1"),
        ("CC1=CC(C)=CC1=SC", "[SH]=C1C=CC=C1"),
        ("C1CC1=[C](C)C", "C=C1CC1"),
        ("C1CC1=[C@](C)C", "C=C1CC1"),
        ("C[N+]1(C)CCCC1", "C1CC[NH2+]C1"),
        ("[O-][n+]1ccccc1", "c1cc[nH+]cc1"),
        ("CC1CCS(=O)(=O)C1", "O=S1(=O)CCCC1"),
        ("C1CC1[C]1CC1", "C1CC1[C]1CC1"),
    ],
)
def test_unusual_atoms_and_needless_brackets_give_one_scaffold_in_any_spelling(smiles, scaffold):
    in_brackets = Chem.MolToSmiles(Chem.MolFromSmiles(smiles), allHsExplicit=True)
    found = {keys(each) for each in [smiles, in_brackets, *spellings(smiles, 5)]}
    assert [each[1] for each in found] == [Chem.CanonSmiles(scaffold)]


def test_mirror_images_are_two_molecules_with_one_scaffold():
    left, right = keys("C1CC1[C@H]1CCCO1"), keys("C1CC1[C@@H]1CCCO1")
    assert left[0] != right[0]
    assert left[1:] == right[1:]


@given(st.text("CcNnOS12()=[]H@+-/\\.", max_size=14))
def test_a_credited_answer_is_what_rdkit_reads_whole(text):
    found = verdict(text)
    assert (found.status == "ok") == bool(found.outcomes) == bool(found.quality)
    if found.outcomes:
        assert keys(found.units["surface"][0]) == keys(text)


@pytest.fixture(scope="module")
def zinc(shared):
    with gzip.open(shared / "data/molecule/zinc250k.smi.gz", "rt") as lines:
        return [line.strip() for line in islice(lines, 0, None, 500)]


def spellings(smiles, count):
    return Chem.MolToRandomSmilesVect(Chem.MolFromSmiles(smiles), count, randomSeed=1)


@pytest.mark.real_data
def test_real_scaffolds_are_rdkit_s_own_in_any_spelling(zinc):
    for smiles in zinc:
        flat = Chem.CanonSmiles(smiles, useChiral=0)
        (identity,) = {keys(spelling) for spelling in [smiles, *spellings(smiles, 2)]}
        assert identity[1] == (Chem.CanonSmiles(MurckoScaffoldSmiles(flat)) or "(acyclic)")


@pytest.mark.real_data
def test_descriptors_are_rdkit_s_defaults_and_bounds_are_inclusive(zinc):
    for smiles in zinc[:50]:
        for name in DESCRIPTORS:
            value = round(getattr(Descriptors, name)(Chem.MolFromSmiles(smiles)), 6)
            assert verdict(smiles, (Range(name, value, value),)).status == "ok"
            assert verdict(smiles, (Range(name, value + 1e-5, 1e9),)).status == "off_spec"


def test_a_value_on_a_bound_counts_in_every_spelling():
    smiles = spellings("COc1ccccc1CCC(=O)Nc1ccn(C)n1", 50)
    raw = {Descriptors.MolLogP(Chem.MolFromSmiles(each)) for each in smiles}
    assert min(raw) < 2.0 <= max(raw) < 2.0 + 1e-9
    for spec in (Range("MolLogP", 0, 2), Range("MolLogP", 2, 3)):
        assert {verdict(each, (spec,)).status for each in smiles} == {"ok"}


def test_repeated_answers_are_scored_once(monkeypatch):
    parsed, parse = [], scoring.chemistry.parse
    monkeypatch.setattr(scoring.chemistry, "parse", lambda text: parsed.append(text) or parse(text))
    assert (
        len(scoring.score_replies(ANYTHING, list(map(Submission, ["CCO", "`CCO`", "CCN", "CCO"]))))
        == 4
    )
    assert parsed == ["CCO", "CCN"]


def test_score_writes_the_documented_record(vtc, tmp_path):
    draws = molecule_draws(["Cc1ccccc1", "CCCCCCCCCC"], mine={"kept": 1})
    result = vtc("score", write_jsonl(tmp_path / "d.jsonl", draws), "--out", "s.jsonl")
    first, second = read_jsonl(tmp_path / "s.jsonl")
    assert result.code == 0
    assert first.items() >= draws[0].items()
    assert (first["status"], first["quality"], first["outcomes"]) == ("ok", 1.0, ["c1ccccc1"])
    assert first["units"] == {"surface": ["Cc1ccccc1"], "ring_system": ["c1ccccc1"]}
    assert (first["version"], first["edition"]) == (1, "paper")
    assert first["toolchain"].keys() == {"scorer", "rdkit", "architecture"}
    assert (second["status"], second["outcomes"]) == ("off_spec", [])


def test_worker_processes_give_the_same_file_as_one_process(vtc, tmp_path):
    chance = random.Random(0)
    pieces = ["C", "O", "N", "C1CC1", "c1ccccc1", "C(=O)"]
    draws = molecule_draws("".join(chance.choices(pieces, k=6)) for _ in range(2400))
    path = write_jsonl(tmp_path / "d.jsonl", draws)
    for workers in (1, 2):
        vtc("score", path, "--out", f"{workers}.jsonl", f"executor.workers={workers}")
    assert (tmp_path / "1.jsonl").read_bytes() == (tmp_path / "2.jsonl").read_bytes()


def test_another_rdkit_is_refused(vtc, tmp_path, monkeypatch):
    monkeypatch.setattr(rdBase, "rdkitVersion", "2025.09.1")
    result = vtc("score", write_jsonl(tmp_path / "d.jsonl", molecule_draws("C")), "--out=s.jsonl")
    assert result.code == 2
    assert "RDKit 2026.03.3 only" in result.err
    assert not (tmp_path / "s.jsonl").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"instance": "MolLogP:0..9", "draw": 0}, "has no instance 'MolLogP:0..9'"),
        ({"instance_fingerprint": "0" * 16}, "asked something else"),
        ({"task": "molecules"}, "There is no task 'molecules'"),
        ({"edition": "mine"}, "vtc prepare molecule edition=mine"),
        ({"edition": "../x"}, "cannot name a task or an edition"),
        ({"quality": 4}, "Scoring writes the field 'quality'"),
        ({"draw": 0}, "duplicate"),
        ({"output": ["C"]}, "a reply must be text"),
    ],
)
def test_a_draw_that_cannot_be_scored_is_refused_with_its_line(vtc, tmp_path, change, message):
    good, bad = molecule_draws("CN")
    result = vtc("score", write_jsonl(tmp_path / "d.jsonl", [good, bad | change]), "--out=s.jsonl")
    assert result.code == 2
    assert "d.jsonl, line 2" in result.err
    assert message in result.err


@pytest.mark.parametrize("out", ["d.jsonl", "other.jsonl"])
def test_raw_draws_are_never_overwritten(vtc, tmp_path, out):
    for name in ("d.jsonl", "other.jsonl"):
        write_jsonl(tmp_path / name, molecule_draws("C"))
    assert vtc("score", "d.jsonl", "--out", out).code == 2
    assert read_jsonl(tmp_path / out) == molecule_draws("C")


def test_scores_are_replaced_only_by_scores_of_the_same_draws(vtc, tmp_path):
    for outputs, code in (("C", 0), ("CN", 0), ("C", 2), ("ON", 2)):
        write_jsonl(tmp_path / "d.jsonl", molecule_draws(outputs))
        assert vtc("score", "d.jsonl", "--out=s.jsonl").code == code
    assert [row["output"] for row in read_jsonl(tmp_path / "s.jsonl")] == ["C", "N"]


def test_the_same_text_is_scored_apart_where_it_was_cut_off(vtc, tmp_path):
    whole, cut = molecule_draws(["CCC"] * 2)
    write_jsonl(tmp_path / "d.jsonl", [whole, cut | {"stop_reason": "max_tokens"}])
    vtc("score", "d.jsonl", "--out=s.jsonl")
    assert [row["status"] for row in read_jsonl(tmp_path / "s.jsonl")] == ["ok", "cut_off"]
