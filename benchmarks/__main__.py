"""Measures each stage beside its peer or its floor, and prints docs/performance.md's table.

    uv run python -m benchmarks [STAGE...] --zinc zinc250k.smi.gz --bugs EDITION --cruxeval DIR

Exits 1 if a goal is missed. Run it on an idle machine.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.measure import Figure, Inputs, report

STAGES = (
    "generate",
    "molecule",
    "judge",
    "cluster",
    "repair",
    "search",
    "analysis",
    "coverage",
    "imports",
)


def figures(
    stages: list[str], zinc: Path | None, bugs: str, cruxeval: Path | None
) -> Iterator[Figure]:
    for stage in stages:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield from import_module(f"benchmarks.{stage}").figures(
                Inputs(Path(folder), zinc, bugs, cruxeval)
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=f"of {', '.join(STAGES)}")
    parser.add_argument("--zinc", type=Path, help="ZINC250k's SMILES; default: download them")
    parser.add_argument("--bugs", default="paper", help="a prepared edition of bug finding")
    parser.add_argument("--cruxeval", type=Path, help="a folder of CRUXEval's *_input.json results")
    given = parser.parse_args()
    if unknown := set(given.stages) - set(STAGES):
        parser.error(f"there is no stage {unknown.pop()}")
    sys.exit(report(figures(given.stages or list(STAGES), given.zinc, given.bugs, given.cruxeval)))
