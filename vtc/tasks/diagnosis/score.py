"""From a differential and its coding to a verdict."""

import re

from pydantic import BaseModel

from vtc.records.jsonl import validate
from vtc.tasks.diagnosis.coding import Code, tidy_cui
from vtc.tasks.diagnosis.concepts import Concepts, normalise
from vtc.tasks.interface import Submission, Verdict
from vtc.thinking import final_reply

MOST_DIAGNOSES = 7

_NUMBERED = re.compile(r"^([ \t]*+)(?:#++ *+|\*\*)?\d{1,2}[.):](?!\d)(.*)$", re.MULTILINE)
_BULLETED = re.compile(r"^([ \t]*+)[-*•][ \t](.*)$", re.MULTILINE)
_BOLD_HEAD = re.compile(r"\s*(?:\*\*)?([^*]+)\*\*")
_EXPLANATION = re.compile(r":\s|\s[-\u2013\u2014]\s")


class _Trace(BaseModel):
    searches: list[str]
    codes: list[Code]


def diagnoses(reply: str) -> list[str]:
    """The first seven items of the list, without what explains them."""
    text = final_reply(reply) or ""
    items = _NUMBERED.findall(text) or _BULLETED.findall(text)
    # Items under an item explain it. Numbers may be aligned to the right.
    margin = min((len(indent) for indent, _ in items), default=0) + 1
    heads = (_head(item) for indent, item in items if len(indent) <= margin)
    return [head for head in heads if normalise(head)][:MOST_DIAGNOSES]


def _head(item: str) -> str:
    bold = _BOLD_HEAD.match(item)
    return _EXPLANATION.split(bold[1] if bold else item)[0].strip(" \t\r*:.")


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
