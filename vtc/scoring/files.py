"""Scores files of draws into one file of scored draws."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.records.draws import Draw, DrawKey, Verdict
from vtc.records.editions import DEFAULT_EDITION, find_edition
from vtc.records.files import SUFFIXES, holds_scores, read_draws
from vtc.records.jsonl import write_objects
from vtc.scoring.scorer import check_instance, full_toolchain, judge
from vtc.settings.compose import task_settings
from vtc.tasks.registry import load_task

Placed = tuple[str, Draw]
Score = tuple[Verdict, dict[str, str]]  # with its toolchain


def score_files(
    sources: Mapping[Path, Sequence[Path]], edition: str | None, executor: Executor
) -> Counter[str]:
    """Writes each key's files of draws to it, all or none, and counts the statuses.

    All are scored in one pass, so an instance's programs or image are set up once.
    """
    draws = {out: _read_all(files, edition) for out, files in sources.items()}
    for out, files in sources.items():
        _check_destination(out, files, draws[out])
    scores = _score(chain.from_iterable(draws.values()), executor)
    for out, placed in draws.items():
        write_objects(out, (_scored(draw, *scores[id(draw)]) for _, draw in placed))
    return Counter(verdict.status for verdict, _ in scores.values())


def _score(placed: Iterable[Placed], executor: Executor) -> dict[int, Score]:
    """By the id of each draw."""
    groups: defaultdict[tuple[str, str], list[Placed]] = defaultdict(list)
    for place, draw in placed:
        groups[draw.task_edition].append((place, draw))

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

    scores: dict[int, Score] = {}
    refusals: dict[str, str] = {}
    for task, toolchain, found, group in jobs:
        for draw, verdict in zip(group, judge(task, found, group, executor), strict=True):
            if isinstance(verdict, Unavailable):
                refusals[draw.instance] = f"{draw.instance!r} cannot be scored here: {verdict}"
            else:
                scores[id(draw)] = verdict, toolchain
    if refusals:
        raise Unavailable("\n".join(refusals.values()))
    return scores


def _scored(draw: Draw, verdict: Verdict, toolchain: dict[str, str]) -> dict[str, Any]:
    fields = {name: value for name, value in verdict._asdict().items() if value is not None}
    return {**draw.as_json(), **fields, "toolchain": toolchain}


def _check_destination(out: Path, files: Sequence[Path], draws: Sequence[Placed]) -> None:
    if not out.name.lower().endswith(SUFFIXES):
        raise InputError(f"--out {out} must end in one of {', '.join(SUFFIXES)}")
    if not out.exists():
        return
    if any(path.samefile(out) for path in files):
        raise InputError(f"--out {out} is also an input, and an input is never overwritten")
    replies = {(draw.key, draw.output) for _, draw in draws}
    try:
        replaceable = out.stat().st_size == 0 or (
            holds_scores(out)
            and all((old.key, old.output) in replies for _, old in read_draws(out))
        )
    except InputError:
        replaceable = False
    if not replaceable:
        raise InputError(
            f"--out {out} holds more than scores of these draws, so it is not replaced"
        )


def _read_all(files: Sequence[Path], edition: str | None) -> list[Placed]:
    draws: dict[DrawKey, Placed] = {}
    for path in files:
        for place, draw in read_draws(path):
            if draw.edition is None:
                draw.edition = edition or DEFAULT_EDITION
            elif edition not in (None, draw.edition):
                raise InputError(f"{place}: a draw of edition {draw.edition!r}, not {edition!r}")
            if (key := draw.key) in draws:
                raise InputError(f"{place}: duplicate: {key} is also at {draws[key][0]}")
            draws[key] = place, draw
    return list(draws.values())
