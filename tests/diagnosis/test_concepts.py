import gzip
import re
import zipfile

import pytest

from vtc.tasks.diagnosis.concepts import Concepts, Vocabulary, write_concepts
from vtc.tasks.diagnosis.obo import read_obo
from vtc.tasks.diagnosis.rrf import read_rrf
from vtc.tasks.diagnosis.targets import code_terms


def concepts_of(vocabulary, workspace, **options):
    return Concepts(write_concepts(workspace, vocabulary, **options))


def vocabulary_of(*names):
    rows = [(f"C{number:02}", name) for number, name in enumerate(names)]
    return Vocabulary(lambda: rows, list, is_open=True)


def atom(cui, name, language="ENG", preferred="N", suppress="N", source="MSH"):
    return f"{cui}|{language}|P|L|PF|S|{preferred}|A||||{source}|PT|1|{name}|0|{suppress}||\n"


SPANISH_SOURCES = ("MSHSPA", "SCTSPA", "MEDLINEPLUS_SPA")
RRF = {
    "MRCONSO.RRF": "".join(
        [
            atom("C0000001", "Fever, fever"),
            atom("C0000001", "Pyrexia", preferred="Y"),
            atom("C0000001", "PYREXIA"),
            *(atom("C0000001", "fiebre", "SPA", source=source) for source in SPANISH_SOURCES),
            atom("C0000001", "ague", suppress="O"),
            *(atom("C0000002", f"fever {n}") for n in range(100)),
            *(atom(f"C00001{n:02}", f"a fever of kind {n}") for n in range(20)),
            atom("C0000900", "Fever"),
        ]
    ),
    "MRSTY.RRF": "C0000001|T184|A2.2.2|Sign or Symptom|AT||\n",
    "MRDEF.RRF": "".join(
        [
            *(f"C0000001|A|AT||{source}|Calor.|N||\n" for source in SPANISH_SOURCES),
            "C0000001|A|AT||MDRGER|Hitze, from a source without names.|N||\n",
            'C0000001|A|AT||MSH|Too "warm".|N||\n',
        ]
    ),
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


@pytest.mark.parametrize("word", ["no", "not", "with"])
def test_every_word_counts_as_it_is_written_unless_the_index_stems(tmp_path, word):
    vocabulary = vocabulary_of("migraine aura", f"migraine {word} aura", "kidney stones")
    whole, stemmed = (concepts_of(vocabulary, tmp_path, stemming=each) for each in (False, True))
    query = f"{word} aura"
    assert (whole.search(query), whole.search("stone")) == (["C01", "C00"], [])
    assert (stemmed.search(query), stemmed.search("stone")) == (["C00", "C01"], ["C02"])


def test_a_target_coded_by_its_name_is_among_the_ten_retrieved(tmp_path):
    concepts = concepts_of(vocabulary_of(*["CAD"] * 12), tmp_path)
    coded = code_terms(["cad"], concepts, tmp_path, None, leave_rest=False)
    assert coded["cad"]["cuis"] == concepts.search("cad") == [f"C0{n}" for n in range(10)]


@pytest.mark.real_data
def test_a_real_ontology_gives_its_cross_references(shared, tmp_path):
    path = shared / "data/diagnosis/DO_infectious_disease_slim.obo.gz"
    concepts, checked = concepts_of(read_obo(path), tmp_path), 0
    for term in gzip.decompress(path.read_bytes()).decode().split("[Term]")[1:]:
        for cui in re.findall(r"^xref: UMLS_CUI:(\w+)", term, re.M):
            name = re.search("^name: (.*)", term, re.M)[1]
            found = concepts.exact(name)  # Kaposi's sarcoma has more than ten CUIs
            assert (cui in found or len(found) == 10) != ("is_obsolete: true" in term)
            checked += 1
    assert checked > 300
