"""The plain RDKit loop that molecule scoring is measured against."""

import json
import sys
from pathlib import Path

NAMES = ("MolWt", "MolLogP", "TPSA", "NumHDonors", "NumHAcceptors", "NumRotatableBonds")


def plain_loop(draws: Path, out: Path) -> None:
    from rdkit import Chem
    from rdkit.Chem import Descriptors
    from rdkit.Chem.Scaffolds import MurckoScaffold

    descriptors = [getattr(Descriptors, name) for name in NAMES]
    with draws.open() as lines, out.open("w") as file:
        for line in lines:
            mol = Chem.MolFromSmiles(json.loads(line)["output"])
            values = [descriptor(mol) for descriptor in descriptors]
            scaffold = Chem.MolToSmiles(MurckoScaffold.GetScaffoldForMol(mol))
            print(json.dumps([values, scaffold, Chem.MolToSmiles(mol)]), file=file)


if __name__ == "__main__":
    plain_loop(*map(Path, sys.argv[1:]))
