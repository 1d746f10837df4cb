"""Turns a reply into its verdict."""

from collections.abc import Sequence
from functools import cache, partial

from vtc.tasks.interface import Submission, Verdict
from vtc.tasks.molecule import chemistry
from vtc.tasks.molecule.answer import NoCredit, extract_answer
from vtc.tasks.molecule.specs import Range, Spec


def score_replies(
    spec: Spec, replies: Sequence[Submission], *, units: bool = True
) -> list[Verdict]:
    """Returns a verdict for each reply. Without `units`, it skips the ring systems."""
    by_cost = list(chemistry.CALCULATORS)
    ranges = sorted(spec, key=lambda each: by_cost.index(each.descriptor))
    score = cache(partial(_score_smiles, ranges, units))  # replies often differ only in their prose
    verdicts = []
    with chemistry.quiet():
        for reply in replies:
            try:
                verdicts.append(score(extract_answer(reply.output, cut_off=reply.cut_off)))
            except NoCredit as reason:
                verdicts.append(_no_credit(str(reason)))
    return verdicts


def _score_smiles(ranges: Sequence[Range], units: bool, smiles: str) -> Verdict:
    mol = chemistry.parse(smiles)
    if not all(low <= chemistry.measure(mol, name) <= high for name, low, high in ranges):
        return _no_credit("off_spec")
    molecule, scaffold, ring_system = chemistry.identify(mol, smiles, with_ring_system=units)
    found = {"surface": [molecule], "ring_system": [ring_system]} if units else {}
    return Verdict("ok", 1.0, [scaffold], found)


def _no_credit(status: str) -> Verdict:
    return Verdict(status, 0.0, [], {"surface": [], "ring_system": []})
