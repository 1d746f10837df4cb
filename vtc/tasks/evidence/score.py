"""Turns a trace into its verdict. The queries are run again, so it cannot invent a passage."""

from pydantic import BaseModel

from vtc.tasks.evidence.attempt import are_queries, is_selection
from vtc.tasks.evidence.corpus import Corpus
from vtc.tasks.interface import Verdict
from vtc.utils.validation import validate


class Question(BaseModel):
    """Holds an instance's `data`."""

    question: str
    corpus: str  # the fingerprint of its domain's documents
    aspects: dict[str, float]  # their weights, which sum to 1
    gold: dict[str, list[str]]  # the aspects of each gold document


class _Trace(BaseModel):
    queries: list[str]
    selected: list[str]  # document ids


def score_trace(question: Question, corpus: Corpus, fields: object, place: str) -> Verdict:
    """Credits the aspects that the selected passages support. `fields` is a draw's trace."""
    trace = validate(_Trace, fields or {}, place)
    if not are_queries(trace.queries):
        return _no_credit("malformed_search")
    pool = {passage.document for passage in corpus.pool(trace.queries)}
    if not pool:
        return _no_credit("nothing_found")
    if not is_selection(trace.selected):
        return _no_credit("malformed_selection")
    if not pool.issuperset(trace.selected):
        return _no_credit("not_in_pool")
    if not (gold := [name for name in trace.selected if name in question.gold]):
        return _no_credit("no_gold")
    supported = {aspect for name in gold for aspect in question.gold[name]}
    outcomes = {name: weight for name, weight in question.aspects.items() if name in supported}
    return Verdict("ok", len(gold) / len(trace.selected), outcomes, {})


def _no_credit(status: str) -> Verdict:
    return Verdict(status, 0.0, {}, {})
