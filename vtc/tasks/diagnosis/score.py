"""From a differential and its coding to a verdict."""

from pydantic import BaseModel

from vtc.tasks.diagnosis.coding import Code, tidy_cui
from vtc.tasks.diagnosis.concepts import Concepts, normalise
from vtc.tasks.diagnosis.differential import diagnoses
from vtc.tasks.interface import Submission, Verdict
from vtc.thinking import final_reply
from vtc.utils.validation import validate


class _Trace(BaseModel):
    searches: list[str]
    codes: list[Code]


def score_attempt(
    targets: list[str], concepts: Concepts, submission: Submission, place: str
) -> Verdict:
    trace = validate(_Trace, submission.trace or {}, place)
    if final_reply(submission.output) is None:
        return _no_credit("unfinished_thinking")
    if not (terms := diagnoses(submission.output)):
        return _no_credit("no_diagnosis")
    coded = [
        (terms[code.diagnosis - 1], cui)
        for code in trace.codes
        if 1 <= code.diagnosis <= len(terms)
        for cui in filter(None, map(tidy_cui, code.cuis))
    ]
    if not (submitted := {cui for _, cui in coded}):
        return _no_credit("no_code")
    if not (in_target := [cui for cui in targets if cui in submitted]):
        return _no_credit("off_target")
    # The searches are run again, which also shows that a concept exists.
    hits = [c for c in in_target if any(c in concepts.search(query) for query in trace.searches)]
    if not hits:
        return _no_credit("not_retrieved")
    surface = list(dict.fromkeys(normalise(term) for term, cui in coded if cui in hits))
    outcomes = dict.fromkeys(hits, 1 / len(targets))
    return Verdict("ok", len(hits) / len(submitted), outcomes, {"surface": surface})


def _no_credit(status: str) -> Verdict:
    return Verdict(status, 0.0, {}, {"surface": []})
