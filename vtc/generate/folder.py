"""Guards an output folder: one writer at a time, and only draws that can be analysed together."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import filelock

from vtc.errors import InputError
from vtc.generate.plan import PlannedRun, Slot
from vtc.generate.store import JOURNAL_SUFFIX, journal_of, slot_of, stored_draws
from vtc.records.draws import Configuration
from vtc.records.pilots import is_smaller_pilot
from vtc.utils.console import some


class _Contents(NamedTuple):
    configuration: Configuration
    slots: set[Slot]
    pilot_of: int


def check_fits_folder(runs: Sequence[PlannedRun]) -> None:
    """Refuses runs on one edition whose draws could not be compared with the folder's."""
    found = runs[0].file("draws").parent.glob("[!.]*")
    paths = {p.with_suffix(".jsonl") for p in found if p.suffix in (".jsonl", JOURNAL_SUFFIX)}
    files = {path: contents for path in sorted(paths) if (contents := _read(path))}
    ours = set()  # the files that get new draws
    for run in runs:
        path = run.file("draws")
        _, before, pilot_of = files.get(path, (None, set(), 0))
        if (slots := before | set(run.slots())) == before:
            continue
        is_uneven = len(set(Counter(slot.instance for slot in slots).values())) > 1
        if is_uneven and not journal_of(path).exists():
            raise InputError(
                f"{path} would have more draws of some instances than of others. Ask for the same "
                "draws= and chains= on all of its instances, or use another out=DIR."
            )
        files[path] = _Contents(run.configuration, slots, run.pilot_of or pilot_of)
        ours.add(path)
    instances = {path: {slot.instance for slot in each.slots} for path, each in files.items()}
    for first, second in combinations(sorted(files, key=lambda path: len(instances[path])), 2):
        small, large, few, many = files[first], files[second], instances[first], instances[second]
        is_pilot = is_smaller_pilot(few, small.pilot_of, many)
        are_rivals = small.configuration.arm == large.configuration.arm
        # An unfinished run has yet to draw on some of its instances.
        may_grow = few < many and first not in ours and journal_of(first).exists()
        if few != many and are_rivals and not (is_pilot or may_grow) and ours & {first, second}:
            raise InputError(
                f"{small.configuration} and {large.configuration} would have different instances "
                f"in {runs[0].settings.out}, such as {some(map(repr, sorted(few ^ many)), 3)}, so "
                "they could not be analysed together. Use the same instances=, or another out=DIR. "
                "For a pilot, use limit=N."
            )


def _read(path: Path) -> _Contents | None:
    configuration, slots, pilot_of = None, set(), 0
    for draw in stored_draws(path):
        configuration = configuration or draw.configuration
        slots.add(slot_of(draw))
        pilot_of = max(pilot_of, draw.pilot_of or 0)
    return configuration and _Contents(configuration, slots, pilot_of)


@contextmanager
def lock_output_folder(out: Path) -> Iterator[None]:
    """Keeps other commands from writing to a folder, and removes what a killed one left there."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(out / ".lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(
            f"Another `vtc generate` is writing to {out}. Wait for it, or use another out=DIR."
        ) from error
    with lock:
        for left_by_a_kill in [*out.glob("draws/*/*/.*.tmp"), *out.glob("scored/*/*/.*.tmp")]:
            left_by_a_kill.unlink()
        yield
