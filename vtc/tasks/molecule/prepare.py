"""Derives the specifications from a pool of molecules, as the paper's appendix C.2 does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vtc.errors import InputError
from vtc.executor import Executor
from vtc.tasks.interface import Prepared, PrepareRequest
from vtc.tasks.molecule import chemistry, specs, zinc
from vtc.tasks.molecule.answer import NoCredit
from vtc.tasks.molecule.specs import DESCRIPTORS, Range, Spec
from vtc.utils.console import progress, some

_CHUNK = 2000
_SAMPLE: list[Spec] = [
    (Range("MolWt", 70.0, 200.0),),
    (Range("NumHDonors", 1.0, 3.0),),
    (Range("MolLogP", 0.0, 3.0), Range("NumRotatableBonds", 0.0, 2.0)),
]


class Pool(NamedTuple):
    """Holds the descriptors and scaffolds of the molecules that specifications are derived from."""

    values: dict[str, NDArray[np.float64]]  # by descriptor, one for each molecule
    scaffolds: NDArray[np.intp]  # equal numbers for equal scaffolds

    def support(self, spec: Spec) -> dict[str, int]:
        inside = np.logical_and.reduce(
            [(self.values[name] >= low) & (self.values[name] <= high) for name, low, high in spec]
        )
        scaffolds = np.count_nonzero(np.bincount(self.scaffolds[inside]))
        return {"molecules": int(inside.sum()), "scaffolds": int(scaffolds)}

    def windows(self, descriptor: str) -> list[Range]:
        ends = np.percentile(self.values[descriptor], specs.PERCENTILE_WINDOWS)
        return specs.windows(descriptor, ends.tolist())


def prepare(request: PrepareRequest, workspace: Path, options: Mapping[str, Any]) -> Prepared:
    """Returns the specifications that enough molecules and scaffolds of the source meet."""
    if request.edition == "sample":
        facts = {"molecules": None, "scaffolds": None}
        return Prepared([specs.to_instance(s, facts) for s in _SAMPLE], {"source": "model-written"})

    source = zinc.load(request.source, workspace)
    is_zinc = source.sha256 == zinc.TEXT_SHA256
    if request.edition == "paper" and not is_zinc:
        raise InputError(
            f"{request.source} is not ZINC250k: it has {len(source.smiles):,} SMILES and the "
            f"checksum {source.sha256[:12]}. For molecules of your own, add edition=NAME."
        )
    pool, invalid = _describe_all(source.smiles, request.executor)
    every_window = [pool.windows(name) for name in DESCRIPTORS]
    candidates = specs.singles_and_pairs(every_window, every_window)
    support = {spec: pool.support(spec) for spec in candidates}
    least = {"molecules": options["min_molecules"], "scaffolds": options["min_scaffolds"]}
    supported = {s for s in candidates if all(support[s][key] >= least[key] for key in least)}
    thinned = [specs.first_middle_last(ranges) for ranges in every_window]
    kept = [spec for spec in specs.singles_and_pairs(every_window, thinned) if spec in supported]
    if not kept:
        raise InputError(
            f"No specification has {least['molecules']} molecules and {least['scaffolds']} "
            f"scaffolds among these {len(pool.scaffolds):,} molecules. Lower "
            "task.options.min_molecules and task.options.min_scaffolds."
        )

    singles = sum(len(spec) == 1 for spec in candidates)
    notes = [
        f"{len(pool.scaffolds):,} molecules, {len(candidates)} candidates "
        f"({singles} + {len(candidates) - singles}), {len(supported)} with enough support, "
        f"{len(kept)} kept"
    ]
    if invalid:
        notes.append(f"left out, as not one valid molecule: {some(f'{s:.40}' for s in invalid)}")
    provenance = {
        "source": "ZINC250k" if is_zinc else "user",
        "sha256": source.sha256,
        "molecules": len(pool.scaffolds),
        "candidates": len(candidates),
        "least_support": least,
        "rdkit": chemistry.RDKIT_VERSION,
    }
    return Prepared([specs.to_instance(spec, support[spec]) for spec in kept], provenance, notes)


def _describe_all(smiles: list[str], executor: Executor) -> tuple[Pool, list[str]]:
    """Returns the valid molecules, and the SMILES that are not valid."""
    chunks = [smiles[start : start + _CHUNK] for start in range(0, len(smiles), _CHUNK)]
    rows: list[tuple[list[float], str]] = []
    invalid: list[str] = []
    with progress("Describing", len(smiles), "molecules") as bar:
        for chunk, described in executor.run(_describe, chunks):
            rows += filter(None, described)
            invalid += (text for text, row in zip(chunk, described, strict=True) if row is None)
            bar.update(len(chunk))
    if not rows:
        raise InputError(
            "No line of the source starts with a valid SMILES. Its lines start with "
            f"{some(invalid, 2)}."
        )
    columns = np.array([values for values, _ in rows]).T.copy()
    _, scaffolds = np.unique(np.array([name for _, name in rows], object), return_inverse=True)
    return Pool(dict(zip(DESCRIPTORS, columns, strict=True)), scaffolds), sorted(invalid)


def _describe(chunk: list[str]) -> list[tuple[list[float], str] | None]:
    rows: list[tuple[list[float], str] | None] = []
    with chemistry.quiet():
        for smiles in chunk:
            try:
                mol = chemistry.parse(smiles)
            except NoCredit:
                rows.append(None)
                continue
            values = [chemistry.measure(mol, name) for name in DESCRIPTORS]
            rows.append((values, chemistry.identify(mol, smiles).scaffold))
    return rows
