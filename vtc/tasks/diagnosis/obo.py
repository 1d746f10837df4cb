"""Reads an OBO ontology whose terms refer to UMLS, such as Mondo or the Disease Ontology."""

import io
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import fastobo

from vtc.errors import InputError
from vtc.tasks.diagnosis.concepts import DEFINITION, Vocabulary
from vtc.utils.text_files import read_text

_UMLS = re.compile(r"UMLS(?:_CUI)?:(C\d{7})")


def read_obo(path: Path) -> Vocabulary:
    """Returns the UMLS concepts that an ontology's terms refer to, under those terms' names."""
    names: defaultdict[str, list[str]] = defaultdict(list)
    details = []
    equivalents: defaultdict[str, list[str]] = defaultdict(list)
    for term, clauses in _terms(path):
        references = [str(clause.xref.id) for clause in clauses["xref"]]
        cuis = [match[1] for match in map(_UMLS.fullmatch, references) if match]
        for cui in cuis:
            names[cui] += (clause.name for clause in clauses["name"])
            # Broad, narrow and related synonyms name something else.
            synonyms = (clause.synonym for clause in clauses["synonym"])
            names[cui] += (synonym.desc for synonym in synonyms if synonym.scope == "EXACT")
            details += [(cui, DEFINITION, clause.definition) for clause in clauses["def"]]
        for reference in (term, *references):
            # The Disease Ontology's prefix for OMIM.
            equivalents[re.sub("^MIM:", "OMIM:", reference)] += cuis
    rows = [(cui, name) for cui in sorted(names) for name in names[cui]]
    return Vocabulary(lambda: rows, lambda: details, is_open=True, cuis=dict(equivalents))


def _terms(path: Path) -> list[tuple[str, defaultdict[str, list[Any]]]]:
    """Returns each current term's id, and its clauses by tag."""
    try:
        frames = list(fastobo.load(io.BytesIO(f"{read_text(path)}\n".encode()), threads=1))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: This is not an OBO file: {error}") from error
    terms = []
    for frame in frames:
        clauses: defaultdict[str, list[Any]] = defaultdict(list)
        for clause in frame:
            clauses[clause.raw_tag()].append(clause)
        obsolete = any(clause.obsolete for clause in clauses["is_obsolete"])
        if isinstance(frame, fastobo.term.TermFrame) and not obsolete:
            terms.append((str(frame.id), clauses))
    return terms
