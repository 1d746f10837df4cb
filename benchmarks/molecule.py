"""`vtc score` beside a plain one-process RDKit loop, on all-distinct ZINC molecules.

    uv run python benchmarks/molecule.py zinc250k.smi.gz

Both sides are whole processes that read the draws and write their results. Exits 1 if the goal
is missed.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from vtc.records.editions import find_edition
from vtc.records.jsonl import read_objects, write_objects
from vtc.tasks.molecule import zinc
from vtc.tasks.molecule.specs import Spec, from_instance

MOLECULES = 49_200  # 300 for each of the 164 prompts
GOAL = 3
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


def seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def write_draws(path: Path, answers: list[tuple[str, str]]) -> Path:
    common = {"task": "molecule", "model": "benchmark"}
    rows = (
        common | {"instance": instance, "draw": number, "output": smiles}
        for number, (instance, smiles) in enumerate(answers)
    )
    write_objects(path, rows)
    return path


def fitting(specs: dict[str, Spec], values: list[float]) -> str:
    """One of the prompts that a molecule meets, if it meets any."""
    value = dict(zip(NAMES, values, strict=True))
    met = [name for name, spec in specs.items() if all(a <= value[d] <= b for d, a, b in spec)]
    return Random(str(values)).choice(met or list(specs))


def main(source: Path) -> int:
    edition = find_edition("molecule", "paper")
    specs = {name: from_instance(instance) for name, instance in edition.instances.items()}
    instances = list(specs)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scored = folder / "scored.jsonl"
        molecules = Random(0).sample(sorted(set(zinc.load(source, folder).smiles)), MOLECULES)
        spread = [(instances[n % len(instances)], smiles) for n, smiles in enumerate(molecules)]
        draws = write_draws(folder / "draws.jsonl", spread)
        plain = seconds(__file__, draws, folder / "plain.jsonl")

        def measure(draws: Path) -> float:
            scored.unlink(missing_ok=True)
            taken = seconds("-m", "vtc", "score", draws, "--out", scored)
            on_spec = sum(row["status"] == "ok" for _, row in read_objects(scored)) / MOLECULES
            print(f"{on_spec:4.0%} on spec: {taken:5.1f} s, {plain / taken:.1f} times as fast")
            return plain / taken

        print(f"plain loop, {MOLECULES:,} molecules: {plain:.1f} s")
        ratio = measure(draws)
        # The costly case: a molecule that meets its prompt needs all three identities.
        described = (json.loads(line) for line in (folder / "plain.jsonl").read_text().splitlines())
        fitted = [(fitting(specs, values), smiles) for values, _, smiles in described]
        measure(write_draws(folder / "fitted.jsonl", fitted))
    return 0 if ratio >= GOAL else 1


if __name__ == "__main__":
    match [Path(argument) for argument in sys.argv[1:]]:
        case [source]:
            sys.exit(main(source))
        case [draws, out]:
            plain_loop(draws, out)
        case _:
            sys.exit(__doc__)
