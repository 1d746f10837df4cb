"""Builds an edition from a folder with a vocabulary and cases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.tasks.diagnosis.avey import read_avey
from vtc.tasks.diagnosis.cases import Case, read_cases
from vtc.tasks.diagnosis.concepts import Concepts, Vocabulary, open_concepts, write_concepts
from vtc.tasks.diagnosis.obo import read_obo
from vtc.tasks.diagnosis.rrf import read_rrf
from vtc.tasks.diagnosis.targets import Record, code_terms
from vtc.tasks.interface import Instance, Prepared, PrepareRequest
from vtc.utils.console import notice, some

SAMPLE = Path(__file__).parent / "sample"
PAPER_CASES = 302
_ORIGINS = {"sample": "model-written", "open": "phenopacket-store", "avey": "Hammoud et al. (2024)"}


def prepare(request: PrepareRequest, workspace: Path, options: Mapping[str, Any]) -> Prepared:
    """Indexes the vocabulary, and gives each case the concepts of its diagnoses as targets."""
    edition = request.edition
    source = SAMPLE if edition == "sample" else request.source
    given = options["vocabulary"] and edition != "sample"
    vocabulary_path = Path(options["vocabulary"]).expanduser() if given else source
    if vocabulary_path is None or not (source.is_dir() if source else edition == "avey"):
        raise InputError(
            f"The {edition} edition of diagnosis needs source=DIR, a folder with a vocabulary and "
            "any cases that are not downloaded, as docs/diagnosis.md describes. To try the task "
            "without those, use edition=sample."
        )
    vocabulary = _read_vocabulary(vocabulary_path)
    provenance: dict[str, Any] = {"source": _ORIGINS.get(edition, "user")}
    notes: list[str] = []
    if source and edition != "avey":
        cases = read_cases(source, vocabulary.cuis)
    else:
        cases, provenance["sha256"], notes = read_avey(source, workspace)
    _check_name(edition, cases, vocabulary.is_open)
    cases = [case for case in cases if request.wants(case.id)]
    if edition != "sample":
        notice("Indexing the concepts")
    # The sample is frozen with a stemming search, under which its released draws were made.
    stemming = options["stemming"] or edition == "sample"
    indexed = write_concepts(workspace, vocabulary, stemming=stemming)
    concepts, index = open_concepts(indexed), indexed.name

    known = _known_targets(cases, concepts)
    terms = list(dict.fromkeys(term for case in cases for term in case.diagnoses))
    folder = workspace / "coded" / index
    coded = code_terms(terms, concepts, folder, request.coder, leave_rest=options["exact_only"])
    instances = {case.id: _instance(case, known, coded, index) for case in cases}
    kept = [instance for instance in instances.values() if instance]
    if not kept:
        raise InputError(
            f"{source or edition}: No case that was asked for has a text and a target. "
            "Phenopackets need an OBO file that refers to OMIM."
        )
    notes.append(f"{len(kept):,} of {len(cases):,} cases kept; {len(terms):,} written diagnoses")
    if unmapped := [term for term in terms if not coded[term]["cuis"]]:
        notes.append(f"{len(unmapped):,} of them found no concept: {'; '.join(unmapped)}")
    if dropped := [name for name, instance in instances.items() if not instance]:
        notes.append(f"Dropped for want of a text or a target ({len(dropped)}): {some(dropped)}")
    provenance |= {"vocabulary": index, "restricted": edition not in ("open", "sample")}
    return Prepared(kept, provenance, notes)


def _read_vocabulary(source: Path) -> Vocabulary:
    files = sorted(source.iterdir()) if source.is_dir() else [source]
    for candidate in (source, *(file for file in files if file.suffix.lower() == ".zip")):
        if vocabulary := read_rrf(candidate):
            return vocabulary
    ontologies = [file for file in files if file.name.lower().endswith((".obo", ".obo.gz"))]
    if len(ontologies) != 1:
        raise InputError(
            f"{source}: The folder has no MRCONSO.RRF, and {len(ontologies)} OBO files. Name one "
            "vocabulary with task.options.vocabulary=PATH."
        )
    return read_obo(ontologies[0])


def _check_name(edition: str, cases: list[Case], open_vocabulary: bool) -> None:
    """Checks the edition's name, which decides what is released and what it is compared with."""
    if edition == "open" and not (open_vocabulary and all(case.is_public for case in cases)):
        raise InputError(
            "The open edition is phenopacket-store's cases with an open ontology. For other cases, "
            "or for UMLS, use edition=NAME."
        )
    if edition == "paper" and len(cases) != PAPER_CASES:
        raise InputError(
            f"The paper has {PAPER_CASES} cases, and these are {len(cases):,}. To use them, add "
            "edition=NAME."
        )


def _known_targets(cases: list[Case], concepts: Concepts) -> set[str]:
    """Returns the targets that are in the vocabulary. A user's own case may have no other."""
    known = {cui for cui in {t for case in cases for t in case.targets} if concepts.concept(cui)}
    for case in cases:
        if not case.is_public and (unknown := sorted(set(case.targets) - known)):
            raise InputError(
                f"The case {case.id!r} has a target that cannot be found: the vocabulary has no "
                f"concept {some(unknown)}. Correct it, or use another vocabulary."
            )
    return known


def _instance(case: Case, known: set[str], coded: dict[str, Record], index: str) -> Instance | None:
    coding = [coded[term] for term in case.diagnoses]
    targets = sorted(known.intersection(case.targets).union(*(each["cuis"] for each in coding)))
    data = {"text": case.text, "targets": targets, "coding": coding, "vocabulary": index}
    usable = case.text and targets
    return Instance(id=case.id, data=data, facts={"targets": len(targets)}) if usable else None
