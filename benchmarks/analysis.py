"""Times all tables from a made-up study of the paper's size, beside the floor.

The floor reads the columns that the tables need with polars, and does the bootstrap's matrix
products. Each side times itself in a fresh process, after its imports.
"""

import json
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.measure import ROUNDS, Figure, Inputs, medians, run

# Instances, draws, an instance's possible outcomes, and the most in one draw.
TASKS = {
    "molecule": (164, 50, 300, 1),
    "repair": (230, 20, 6, 1),
    "bugs": (188, 20, 34, 30),
    "diagnosis": (302, 20, 8, 3),
    "evidence": (739, 20, 4, 3),
}
CONFIGURATIONS = list(product("abcd", (False, True), (0.6, 1.0, 1.2)))
_VARIANTS = 2000  # verdicts to choose from, for each task
_PROVENANCE = {
    "instance_fingerprint": "0123456789abcdef",
    "settings_fingerprint": "0123456789abcdef",
    "settings": {"inspect": "openai-api/vllm/m", "max_tokens": 32768, "top_p": 0.95, "seed": None},
    "generator": {"inspect_ai": "0.3.241", "served_model": "m"},
    "stop_reason": "stop",
    "input_tokens": 300,
    "output_tokens": 2000,
    "toolchain": {"scorer": "1", "architecture": "x86_64"},
}


def verdict(task: str, chance: Random) -> dict[str, Any]:
    _, _, possible, most = TASKS[task]
    found = chance.sample(range(possible), chance.randint(1, most)) * (chance.random() < 0.7)
    names = [f"outcome-{n:04}" for n in found]
    units = {"surface": [f"{name}-{chance.randrange(20)}" for name in names[:4]]}
    if task == "molecule":
        units["ring_system"] = [name[:-1] for name in names]
    return {
        "status": "ok" if found else "invalid",
        "quality": bool(found) * (1.0 if most == 1 else chance.random()),
        "outcomes": names if most == 1 else dict.fromkeys(names, 1 / possible),
        "units": {} if task == "evidence" else units,
    }


def write_study(folder: Path, times: int) -> None:
    chance, provenance = Random(0), json.dumps(_PROVENANCE)[1:-1]
    folder.mkdir()
    for task, (instances, draws, _, _) in TASKS.items():
        verdicts = [json.dumps(verdict(task, chance))[1:] for _ in range(_VARIANTS)]
        with (folder / f"{task}.jsonl").open("w") as file:
            for (model, thinking, temperature), instance in product(
                CONFIGURATIONS, range(instances)
            ):
                labels = {"task": task, "edition": "paper", "model": model, "thinking": thinking}
                head = json.dumps(labels | {"temperature": temperature, "instance": f"i{instance}"})
                measure = f'"set_measures": {{"surface@10": {chance.random()}}}, ' * (
                    task == "evidence"
                )
                file.writelines(
                    f'{head[:-1]}, "draw": {n}, {provenance}, {"" if n else measure}{each}\n'
                    for n, each in enumerate(chance.choices(verdicts, k=draws * times))
                )


def floor(folder: Path) -> float:
    import numpy as np
    import polars as pl

    start = time.perf_counter()
    text = dict.fromkeys(("task", "edition", "arm", "model", "instance"), pl.String)
    labels = {**text, "thinking": pl.Boolean, "temperature": pl.Float64, "draw": pl.Int64}
    units = pl.Struct(dict.fromkeys(("surface", "ring_system"), pl.List(pl.String)))
    for task, (instances, _, possible, most) in TASKS.items():
        weights = pl.Struct({f"outcome-{n:04}": pl.Float64 for n in range(possible)})
        outcomes = pl.List(pl.String) if most == 1 else weights
        schema: dict[str, Any] = {
            **labels,
            "quality": pl.Float64,
            "outcomes": outcomes,
            "units": units,
        }
        pl.read_ndjson(folder / f"{task}.jsonl", schema=schema)
        np.ones((10_000, instances)) @ np.ones((instances, 4 * len(CONFIGURATIONS)))
    return time.perf_counter() - start


def tables(folder: Path) -> float:
    from vtc import api

    start = time.perf_counter()
    made = api.reproduce("tables", f"release={folder}", f"out={folder.parent / 'tables'}").rows
    # It has no chains, as the 897,120 draws are the main study's.
    if [row["exhibit"] for row in made if not row["made"]] != [f"table{n}" for n in (3, 5, 6, 7)]:
        raise SystemExit(str(made))
    return time.perf_counter() - start


def figures(inputs: Inputs) -> Iterator[Figure]:
    one, ten = inputs.folder / "one", inputs.folder / "ten"
    write_study(one, 1)
    write_study(ten, 10)
    peaks = {}

    def timed(side: str, study: Path) -> float:
        cost = run("-m", "benchmarks.analysis", side, study)
        peaks[side, study] = cost.peak_bytes
        return float(cost.out)

    sides = (("floor", one), ("tables", one), ("tables", ten))
    least, seconds, longer = medians(ROUNDS, *(partial(timed, *side) for side in sides))
    what = f"All tables from 897,120 draws ({seconds:.1f} s), to the floor"
    yield Figure("analysis", what, seconds / least, most=4)
    yield Figure("analysis", "Gigabytes for that", peaks["tables", one] / 1e9, most=1.5)
    yield Figure("analysis", "Time for ten times the draws", longer / seconds, most=12)


if __name__ == "__main__":
    print({"floor": floor, "tables": tables}[sys.argv[1]](Path(sys.argv[2])))
