"""Scores files of draws into files of scored draws."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from vtc.errors import InputError, Unavailable
from vtc.executor import Executor
from vtc.records.draws import Draw
from vtc.records.editions import DEFAULT_EDITION, find_edition
from vtc.records.files import SUFFIXES, holds_scores, read_draws
from vtc.scoring.pending import PendingDraws, Scored, open_pending_draws
from vtc.scoring.scorer import EditionScorer, check_instance
from vtc.settings.compose import task_settings
from vtc.tasks.registry import load_task
from vtc.utils.jsonl import write_lines

_DRAWS_BEFORE_WARMING_UP = 5000

Reader = Callable[[Sequence[Path]], Iterable[tuple[str, Draw]]]
Scorers = dict[tuple[str, str], EditionScorer]  # by task and edition


def score_files(
    sources: Mapping[Path, Sequence[Path]],
    edition: str | None,
    executor: Executor,
    read: Reader,
) -> Counter[str]:
    """Writes each key's files of draws to it, and counts the statuses.

    All are scored in one pass, so an instance's programs or image are set up once. All input is
    checked before that, as it can take hours.
    """
    scorers: Scorers = {}
    statuses: Counter[str] = Counter()
    with open_pending_draws() as pending:
        for destination, (out, files) in enumerate(sources.items()):
            for count, (place, draw) in enumerate(read(files)):
                _place_in_edition(draw, place, edition, scorers)
                pending.add(draw, place, destination)
                if (destination, count) == (0, _DRAWS_BEFORE_WARMING_UP):
                    scorers[draw.task_edition].warm_up(executor)
            _check_destination(out, files, pending, destination)
        for scorer in scorers.values():
            scorer.score(pending, executor)
        if refusals := [pair for each in scorers.values() for pair in each.refusals.items()]:
            lines = (f"{name!r} cannot be scored here: {reason}" for name, reason in refusals)
            raise Unavailable("\n".join(lines))
        outs = list(sources)
        for destination, rows in groupby(pending.scored(), lambda row: row.destination):
            write_lines(outs[destination], _lines(rows, scorers, statuses))
    return statuses


def _place_in_edition(draw: Draw, place: str, edition: str | None, scorers: Scorers) -> None:
    if edition and draw.edition not in (None, edition):
        raise InputError(f"{place}: a draw of edition {draw.edition!r}, not {edition!r}")
    fields = vars(draw)  # much quicker than pydantic's assignment
    fields["edition"] = draw.edition or edition or DEFAULT_EDITION
    if (names := (draw.task, fields["edition"])) not in scorers:
        try:
            load_task(task_settings(draw.task))
            scorers[names] = EditionScorer(find_edition(*names))
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    fields["instance_fingerprint"] = check_instance(draw, scorers[names].edition, place).fingerprint


def _lines(rows: Iterable[Scored], scorers: Scorers, statuses: Counter[str]) -> Iterator[str]:
    """Each is its draw's JSON object, joined with its verdict's."""
    toolchains = {names: json.dumps(scorer.toolchain) for names, scorer in scorers.items()}
    for _, target, fields, verdict, measures in rows:
        assert verdict
        statuses[_status(verdict.partition(', "quality": ')[0])] += 1
        measured = f', "set_measures": {measures}' if measures else ""
        yield f'{fields[:-1]}, {verdict[1:-1]}{measured}, "toolchain": {toolchains[target[:2]]}}}\n'


@lru_cache
def _status(start_of_a_verdict: str) -> str:
    return str(json.loads(start_of_a_verdict + "}")["status"])


def _check_destination(
    out: Path, files: Sequence[Path], pending: PendingDraws, destination: int
) -> None:
    if not out.name.lower().endswith(SUFFIXES):
        raise InputError(f"--out {out} must end in one of {', '.join(SUFFIXES)}")
    if not out.exists():
        return
    if any(path.samefile(out) for path in files):
        raise InputError(f"--out {out} is also an input, and an input is never overwritten")
    try:
        replaceable = out.stat().st_size == 0 or (
            holds_scores(out)
            and all(
                pending.output_of(old.key, destination) == old.output for _, old in read_draws(out)
            )
        )
    except InputError:
        replaceable = False
    if not replaceable:
        raise InputError(
            f"--out {out} holds more than scores of these draws, so it is not replaced"
        )
