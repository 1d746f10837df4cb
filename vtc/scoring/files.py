"""Scores files of draws into one file of scored draws."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.records.draws import Draw, DrawKey, Verdict
from vtc.records.editions import DEFAULT_EDITION, find_edition
from vtc.records.files import holds_scores, read_draws
from vtc.records.jsonl import write_objects
from vtc.scoring.scorer import check_instance, full_toolchain, judge
from vtc.settings.compose import task_settings
from vtc.tasks.registry import load_task


def score_files(
    files: Sequence[Path], out: Path, edition: str | None, executor: Executor
) -> Counter[str]:
    """Writes the draws in their order, all or none, and returns how many have each status."""
    _check_destination(files, out)
    draws = _read_all(files, edition)
    groups: defaultdict[tuple[str, str], list[tuple[str, Draw]]] = defaultdict(list)
    for place, draw in draws.values():
        groups[draw.task, draw.edition or DEFAULT_EDITION].append((place, draw))

    # All input is checked before any scoring, which can take hours.
    jobs = []
    for (name, edition_name), members in groups.items():
        try:
            task = load_task(task_settings(name))
            found = find_edition(name, edition_name)
        except InputError as error:
            raise InputError(f"{members[0][0]}: {error}") from error
        for place, draw in members:
            draw.instance_fingerprint = check_instance(draw, found, place).fingerprint
        jobs.append((task, full_toolchain(task), found, [draw for _, draw in members]))

    scores: dict[int, tuple[Verdict, dict[str, str]]] = {}
    for task, toolchain, found, group in jobs:
        for draw, verdict in zip(group, judge(task, found, group, executor), strict=True):
            if isinstance(verdict, Unavailable):
                raise Unavailable(f"instance {draw.instance!r} cannot be scored here: {verdict}")
            scores[id(draw)] = verdict, toolchain
    write_objects(out, (_scored(draw, *scores[id(draw)]) for _, draw in draws.values()))
    return Counter(verdict.status for verdict, _ in scores.values())


def _scored(draw: Draw, verdict: Verdict, toolchain: dict[str, str]) -> dict[str, Any]:
    return {**draw.as_json(), **verdict._asdict(), "toolchain": toolchain}


def _check_destination(files: Sequence[Path], out: Path) -> None:
    if not out.exists():
        return
    if not out.is_file():
        raise InputError(f"--out {out} is not a file")
    if any(path.exists() and path.samefile(out) for path in files):
        raise InputError(f"--out {out} is also an input, and an input is never overwritten")
    try:
        replaceable = out.stat().st_size == 0 or holds_scores(out)
    except InputError:
        replaceable = False
    if not replaceable:
        raise InputError(f"--out {out} exists and holds no scored draws, so it is not replaced")


def _read_all(files: Sequence[Path], edition: str | None) -> dict[DrawKey, tuple[str, Draw]]:
    draws: dict[DrawKey, tuple[str, Draw]] = {}
    for path in files:
        for place, draw in read_draws(path):
            if draw.edition is None:
                draw.edition = edition or DEFAULT_EDITION
            elif edition not in (None, draw.edition):
                raise InputError(f"{place}: a draw of edition {draw.edition!r}, not {edition!r}")
            if (key := draw.key) in draws:
                raise InputError(f"{place}: duplicate: {key} is also at {draws[key][0]}")
            draws[key] = place, draw
    return draws
