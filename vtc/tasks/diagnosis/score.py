"""Turns a list of diagnoses and its coding into a verdict."""

from pydantic import BaseModel

from vtc.tasks.diagnosis.concepts import Concepts
from vtc.tasks.diagnosis.names import MAX_DIAGNOSES, Code, Differential, normalise, tidy_cui
from vtc.tasks.interface import Submission, Verdict
from vtc.thinking import final_reply
from vtc.utils.validation import validate


class _NumberedCode(BaseModel):
    """Holds a code as vtc 0.3.0 and earlier stored it, with a place in the list and no name."""

    diagnosis: int
    cuis: list[str]
    name: None = None


class _Trace(BaseModel):
    searches: list[str]
    codes: list[Code] | list[_NumberedCode]


def listed_names(submission: Submission, place: str) -> list[str]:
    """Returns the names of the diagnoses that count, as the model submitted them."""
    codes = validate(_Trace, submission.trace or {}, place).codes
    differential = Differential(final_reply(submission.output) or "")
    return [code.name for code in differential.counted(c for c in codes if isinstance(c, Code))]


def score_attempt(
    targets: list[str], concepts: Concepts, submission: Submission, place: str
) -> Verdict:
    """Credits each target concept that was submitted, if one of the searches returns it."""
    trace = validate(_Trace, submission.trace or {}, place)
    if (reply := final_reply(submission.output)) is None:
        return _no_credit("unfinished_thinking")
    differential = Differential(reply)
    named = differential.counted(code for code in trace.codes if isinstance(code, Code))
    # The tool took only numbers that were in the list, so these need no check against the reply.
    numbered = [
        code
        for code in trace.codes
        if isinstance(code, _NumberedCode) and 1 <= code.diagnosis <= MAX_DIAGNOSES
    ]
    counted: list[Code | _NumberedCode] = [*named, *numbered]
    if differential.is_empty or (trace.codes and not counted):
        return _no_credit("no_diagnosis")
    if not (submitted := {tidy_cui(cui) for code in counted for cui in code.cuis} - {""}):
        return _no_credit("no_code")
    if not (in_target := [cui for cui in targets if cui in submitted]):
        return _no_credit("off_target")
    # The searches are run again, which also shows that a concept exists.
    hits = [c for c in in_target if any(c in concepts.search(query) for query in trace.searches)]
    if not hits:
        return _no_credit("not_retrieved")
    surface = [normalise(c.name) for c in named if any(tidy_cui(cui) in hits for cui in c.cuis)]
    # Without names the surface diversity is unknown, and an empty list would make it zero.
    units = {"surface": surface} if named else {}
    return Verdict("ok", len(hits) / len(submitted), dict.fromkeys(hits, 1 / len(targets)), units)


def _no_credit(status: str) -> Verdict:
    return Verdict(status, 0.0, {}, {"surface": []})
