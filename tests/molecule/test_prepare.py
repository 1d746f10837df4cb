import csv
import gzip
import hashlib
import io
import tarfile

import pytest

from tests.support import molecule_draws, read_jsonl, write_jsonl
from vtc.records.editions import find_edition
from vtc.tasks.molecule import zinc

RINGS = ("c1ccccc1", "C1CC1", "C1CCNC1")
MOLECULES = [f"{'C' * n}{link}{ring}" for n in range(1, 8) for link in "NOS" for ring in RINGS]
TEXT = "".join(f"{smiles}\n" for smiles in MOLECULES)
ANY_SUPPORT = ("task.options.min_molecules=5", "task.options.min_scaffolds=2")


@pytest.fixture
def prepare_own(vtc, tmp_path):
    def run(text, edition="mine"):
        (tmp_path / "own.smi").write_bytes(text.encode())
        settings = (f"edition={edition}", "source=own.smi", *ANY_SUPPORT)
        return vtc("prepare", "molecule", *settings, "--format=json")

    return run


@pytest.mark.real_data
def test_zinc_gives_the_frozen_edition_and_an_independent_reading(vtc, shared):
    folder = shared / "data/molecule"
    result = vtc("prepare", "molecule", f"source={folder / 'zinc250k.smi.gz'}", "--format=json")
    assert "249,455 molecules, 379 candidates (29 + 350)" in result.err
    assert "equals the bundled paper edition" in result.err
    with (folder / "expected_specs.csv").open() as file:
        expected = {row["instance"]: int(row["molecules"]) for row in csv.DictReader(file)}
    assert [row["instance"] for row in result.rows] == list(expected)
    for row in result.rows:
        # That reading does not round, so it loses a few molecules that lie on a bound.
        slack = 10 if "MolLogP" in row["instance"] or "TPSA" in row["instance"] else 0
        assert 0 <= row["molecules"] - expected[row["instance"]] <= slack


def test_the_paper_edition_is_bundled():
    sizes = [len(i.data["ranges"]) for i in find_edition("molecule", "paper").instances.values()]
    assert (sizes.count(1), sizes.count(2), len(sizes)) == (29, 135, 164)


def test_own_molecules_become_an_edition_that_scores(prepare_own, vtc, tmp_path):
    instance = prepare_own(TEXT).rows[0]
    write_jsonl(tmp_path / "d.jsonl", molecule_draws(MOLECULES, instance["instance"]))
    assert vtc("score", "d.jsonl", "--out=s.jsonl", "edition=mine").code == 0
    valid = [row for row in read_jsonl(tmp_path / "s.jsonl") if row["outcomes"]]
    assert len(valid) == instance["molecules"]
    assert len({row["outcomes"][0] for row in valid}) == instance["scaffolds"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n\r\n"),
        "SMILES,name\n" + TEXT.replace("\n", ",a name\n"),
        "smiles;id\n" + "".join(f'"{smiles}";1\n' for smiles in MOLECULES),
        TEXT.replace("\n", "\tname\n"),
    ],
    ids=["bom and crlf", "csv", "quotes", "names"],
)
def test_a_variant_gives_the_clean_edition(prepare_own, text):
    assert prepare_own(text, "variant").rows == prepare_own(TEXT).rows


def test_an_edition_is_never_replaced_by_another(prepare_own):
    before = prepare_own(TEXT).rows
    result = prepare_own(TEXT + "CCCCCCCCCCCCCCCCc1ccccc1\n" * 30)
    assert (result.code, "Choose another edition" in result.err) == (2, True)
    assert len(find_edition("molecule", "mine").instances) == len(before)


def test_other_molecules_cannot_pass_for_the_paper_s(prepare_own):
    result = prepare_own(TEXT, "paper")
    assert (result.code, "is not ZINC250k" in result.err) == (2, True)


@pytest.fixture
def served_archive(file_server, monkeypatch):
    """Serves a text as upstream does: a tar archive that is named like a gzipped text."""
    folder, address = file_server

    def serve(text):
        with tarfile.open(folder / "zinc.txt.gz", "w:gz", compresslevel=1) as archive:
            member = tarfile.TarInfo("zinc.txt")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
        digest = hashlib.sha256((folder / "zinc.txt.gz").read_bytes()).hexdigest()
        monkeypatch.setattr(zinc, "URL", f"{address}/zinc.txt.gz")
        monkeypatch.setattr(zinc, "ARCHIVE_SHA256", digest)
        return folder / "zinc.txt.gz"

    return serve


@pytest.mark.real_data
def test_zinc_is_downloaded_once(served_archive, shared, tmp_path):
    served = served_archive(
        gzip.decompress((shared / "data/molecule/zinc250k.smi.gz").read_bytes())
    )
    assert len(zinc.load(None, tmp_path / "work").smiles) == 249_455
    served.unlink()
    assert zinc.load(None, tmp_path / "work").sha256 == zinc.TEXT_SHA256


def test_a_changed_download_is_refused(served_archive, vtc):
    served_archive(TEXT.encode()).write_bytes(b"something else")
    result = vtc("prepare", "molecule")
    assert (result.code, "SHA256" in result.err, "source=PATH" in result.err) == (1, True, True)
