"""Turns a reply into its verdict."""

from collections.abc import Sequence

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
    by_answer: dict[str, Verdict] = {}
    verdicts = []
    with chemistry.quiet():
        for reply in replies:
            try:
                smiles = extract_answer(reply.output, cut_off=reply.cut_off)
            except NoCredit as reason:
                verdicts.append(_no_credit(str(reason)))
                continue
            if smiles not in by_answer:
                by_answer[smiles] = _score_smiles(ranges, smiles, units)
            verdicts.append(by_answer[smiles])
    return verdicts


def _score_smiles(ranges: Sequence[Range], smiles: str, units: bool) -> Verdict:
    try:
        mol = chemistry.parse(smiles)
    except NoCredit as reason:
        return _no_credit(str(reason))
    if not all(low <= chemistry.measure(mol, name) <= high for name, low, high in ranges):
        return _no_credit("off_spec")
    molecule, scaffold, ring_system = chemistry.identify(mol, smiles, with_ring_system=units)
    found = {"surface": [molecule], "ring_system": [ring_system]} if units else {}
    return Verdict("ok", 1.0, [scaffold], found)


def _no_credit(status: str) -> Verdict:
    return Verdict(status, 0.0, [], {"surface": [], "ring_system": []})
