"""Specifications: one or two inclusive ranges of descriptors (the paper's appendix C.2)."""

from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

from vtc.tasks.interface import Instance

PERCENTILE_WINDOWS = ((5, 35), (20, 50), (35, 65), (50, 80), (65, 95))


class Descriptor(NamedTuple):
    wording: str
    step: float  # a window's ends are rounded to multiples of this


# Keyed by the function's name in rdkit.Chem.Descriptors.
DESCRIPTORS = {
    "MolWt": Descriptor("molecular weight in Da", 10),
    "MolLogP": Descriptor("logP", 0.5),
    "TPSA": Descriptor("topological polar surface area in square angstroms", 5),
    "NumHDonors": Descriptor("number of hydrogen-bond donors", 1),
    "NumHAcceptors": Descriptor("number of hydrogen-bond acceptors", 1),
    "NumRotatableBonds": Descriptor("number of rotatable bonds", 1),
}


class Range(NamedTuple):
    descriptor: str
    low: float
    high: float


Spec = tuple[Range, ...]


def to_instance(spec: Spec, facts: Mapping[str, int | None]) -> Instance:
    """Returns the instance that asks for a specification, and is named after it."""
    name = "+".join(f"{r.descriptor}:{r.low:g}..{r.high:g}" for r in spec)
    return Instance(id=name, data={"ranges": [r._asdict() for r in spec]}, facts=dict(facts))


def from_instance(instance: Instance) -> Spec:
    """Returns the specification that an instance asks for."""
    return tuple(Range(**fields) for fields in instance.data["ranges"])


def windows(descriptor: str, percentiles: Sequence[tuple[float, float]]) -> list[Range]:
    """Returns the rounded windows, without those that rounding made equal to an earlier one."""
    step = DESCRIPTORS[descriptor].step
    rounded = (
        Range(descriptor, float(round(low / step) * step), float(round(high / step) * step))
        for low, high in percentiles
    )
    return list(dict.fromkeys(rounded))


def first_middle_last(ranges: Sequence[Range]) -> list[Range]:
    """Returns the first, the middle and the last of some ranges, without repeats."""
    return list(dict.fromkeys((ranges[0], ranges[len(ranges) // 2], ranges[-1])))


def singles_and_pairs(
    alone: Sequence[Sequence[Range]], paired: Sequence[Sequence[Range]]
) -> list[Spec]:
    """Makes specifications of one range and of two.

    Both arguments hold each descriptor's windows.
    """
    singles: list[Spec] = [(window,) for ranges in alone for window in ranges]
    return singles + [pair for a, b in combinations(paired, 2) for pair in product(a, b)]
