"""Scores files of draws into files of scored draws."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.readers import Data, DrawTable, load_replies
from vtc.readers.records import raw_draws
from vtc.records.draws import Draw
from vtc.records.editions import find_edition
from vtc.records.files import SUFFIXES, read_scored
from vtc.scoring.pending import PendingDraws, Scored, open_pending_draws
from vtc.scoring.scorer import EditionScorer, check_instance
from vtc.settings.compose import task_settings
from vtc.settings.options import LabelOptions
from vtc.tasks.registry import load_task
from vtc.thinking import OPENING_TAG
from vtc.utils.jsonl import write_objects

_DRAWS_WORTH_WARMING_UP_FOR = 5000

Scorers = dict[tuple[str, str], EditionScorer]  # by task and edition


def score_files(
    sources: Mapping[Path, Data], options: LabelOptions, executor: Executor
) -> Counter[str]:
    """Scores each key's draws into that file, and counts the statuses.

    All are scored in one pass, so an instance's programs or image are set up once. All input is
    checked before that, as it can take hours.
    """
    scorers: Scorers = {}
    statuses: Counter[str] = Counter()
    with open_pending_draws() as pending:
        for destination, (out, data) in enumerate(sources.items()):
            table = load_replies(data, options)
            for count, (place, draw) in enumerate(raw_draws(table)):
                _place_in_edition(draw, place, options.get("edition"), scorers)
                pending.add(draw, destination)
                if destination == count == 0 and len(table.draws) > _DRAWS_WORTH_WARMING_UP_FOR:
                    scorers[draw.task_edition].warm_up(executor)
            _check_destination(out, table, pending, destination)
        for scorer in scorers.values():
            scorer.score(pending, executor)
        if refusals := [pair for each in scorers.values() for pair in each.refusals.items()]:
            lines = (f"{name!r} cannot be scored here: {reason}" for name, reason in refusals)
            raise Unavailable("\n".join(lines))
        outs = list(sources)
        for destination, rows in groupby(pending.scored(), lambda row: row.destination):
            write_objects(outs[destination], _records(rows, scorers, statuses))
    return statuses


def _place_in_edition(draw: Draw, place: str, edition: str | None, scorers: Scorers) -> None:
    if edition and draw.edition != edition:
        raise InputError(f"{place}: a draw of edition {draw.edition!r}, not {edition!r}")
    if (names := draw.task_edition) not in scorers:
        try:
            load_task(task_settings(draw.task))
            scorers[names] = EditionScorer(find_edition(*names))
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    draw.instance_fingerprint = check_instance(draw, scorers[names].edition, place).fingerprint


def _records(
    rows: Iterable[Scored], scorers: Scorers, statuses: Counter[str]
) -> Iterator[dict[str, Any]]:
    for _, draw, verdict in rows:
        assert verdict
        statuses[verdict.status] += 1
        stated = {name: value for name, value in verdict._asdict().items() if value is not None}
        yield draw.as_json() | stated | {"toolchain": scorers[draw.task_edition].toolchain}


def _check_destination(
    out: Path, table: DrawTable, pending: PendingDraws, destination: int
) -> None:
    if not out.name.lower().endswith(SUFFIXES):
        raise InputError(f"--out {out} must end in one of {', '.join(SUFFIXES)}")
    if not out.exists():
        return
    if any(path.samefile(out) for source in table.sources for path in source.paths):
        raise InputError(f"--out {out} is also an input, and an input is never overwritten")

    def is_scored_again(old: Draw) -> bool:
        new = pending.output_of(old.key, destination)
        return new is not None and new in (old.output, f"{OPENING_TAG}{old.output}")

    try:
        replaceable = all(is_scored_again(old) for _, old in read_scored(out))
    except InputError:
        replaceable = False
    if not replaceable:
        raise InputError(
            f"--out {out} holds more than scores of these draws, so it is not replaced"
        )
