import gzip
import re
import zipfile

import pytest

from vtc.tasks.common.index_store import find_folder
from vtc.tasks.diagnosis.concepts import Concepts, write_concepts
from vtc.tasks.diagnosis.obo import read_obo
from vtc.tasks.diagnosis.rrf import read_rrf


def concepts_of(vocabulary, workspace):
    return Concepts(find_folder(workspace, write_concepts(workspace, vocabulary)))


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
