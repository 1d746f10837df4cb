"""`release`, `verify` and `reproduce all` on real draws, and their memory with longer replies.

The floor is a script that parses the scored file, and writes it again through gzip.
"""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.coverage import real
from benchmarks.measure import ROUNDS, Figure, Inputs, medians, run

FLOOR = """
import gzip, json, sys
with open(sys.argv[1], "rb") as lines, gzip.open(sys.argv[2], "wt", 4) as out:
    out.writelines(json.dumps(json.loads(line)) + "\\n" for line in lines)
"""


def write_draws(rows: pl.DataFrame, path: Path, characters: int) -> Path:
    """Gives each draw a reply of its own, of about that length."""
    words = (pl.int_range(pl.len()).hash(seed).cast(pl.String) for seed in range(characters // 20))
    rows.with_columns(
        output=pl.concat_str(words, separator=" "),
        outcomes=pl.concat_list(pl.col("outcome").cast(pl.String)).list.drop_nulls(),
    ).drop("outcome").write_ndjson(path)
    return path


def figures(inputs: Inputs) -> Iterator[Figure]:
    if not inputs.cruxeval:
        raise SystemExit("the release stage needs --cruxeval DIR")
    rows, out, peaks = real(inputs.cruxeval), inputs.folder / "release", {}
    short, long = (write_draws(rows, inputs.folder / f"{n}.jsonl", n) for n in (60, 600))

    def timed(command: str, file: Path) -> float:
        if command == "release":
            shutil.rmtree(out, ignore_errors=True)
        arguments = {
            "release": ["release", file, "--out", out, "na=[]"],
            "verify": ["verify", f"release={out}"],
            "reproduce all": ["reproduce", "all", out, f"out={inputs.folder / 'exhibits'}"],
        }
        cost = run("-m", "vtc", *arguments[command])  # type: ignore[misc]
        peaks[command, file] = cost.peak_bytes
        return cost.seconds

    def plain() -> float:
        return run("-c", FLOOR, short, inputs.folder / "copy.gz").seconds

    commands = ("release", "verify", "reproduce all")
    floor, *times = medians(ROUNDS, plain, *(partial(timed, each, short) for each in commands))
    for command, seconds in zip(commands, times, strict=True):
        what = f"`{command}` on {len(rows):,} draws ({seconds:.1f} s), to copying them in Python"
        yield Figure("release", what, seconds / floor)
    for command in commands[:2]:
        timed(command, long)
        what = (
            f"Memory of `{command}` with ten times the text ({peaks[command, long] / 1e6:.0f} MB)"
        )
        yield Figure("release", what, peaks[command, long] / peaks[command, short], most=1.5)
