"""Scores files of draws into files of scored draws."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, product, starmap
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from vtc.errors import Incomplete, InputError
from vtc.executor import Executor
from vtc.readers import Data, load_replies
from vtc.readers.records import raw_draws
from vtc.records.draws import ANSWERS, NOT_SCORED, VERDICT_FIELDS, Draw, DrawKey, ScoredDraw
from vtc.records.editions import find_edition
from vtc.records.files import SUFFIXES, write_records
from vtc.scoring.health import describe_refusals
from vtc.scoring.pending import Scored, digest, open_pending_draws
from vtc.scoring.scorer import EditionScorer, warm_up_workers
from vtc.settings.compose import task_settings
from vtc.settings.options import REQUEST_PREFIX, ReplyOptions
from vtc.settings.parsing import as_list
from vtc.settings.schema import TaskSettings
from vtc.tasks.registry import keep_task_file
from vtc.thinking import OPENING_TAG
from vtc.utils.console import some, tracked
from vtc.utils.jsonl import read_objects

_DRAWS_WORTH_WARMING_UP_FOR = 5000
_MAX_REASON_LENGTH = 300

Scorers = dict[tuple[str, str], EditionScorer]  # by task and edition
KeptScores = dict[tuple[DrawKey, str], dict[str, Any]]  # by a draw and the digest of its reply


@dataclass
class Summary:
    """Counts the statuses of the scored draws, and notes the instances that a heading must name."""

    statuses: Counter[str] = field(default_factory=Counter)
    excluded: set[tuple[str, str]] = field(default_factory=set)  # a task and an instance
    failed_self_tests: set[tuple[str, str, str]] = field(default_factory=set)  # those, and how


def score_file(
    data: Data,
    out: Path,
    options: ReplyOptions,
    executor: Executor,
    task_files: Sequence[TaskSettings] = (),
) -> Summary:
    """Scores the replies in any data that vtc reads, and writes them to `out`."""
    if not out.name.lower().endswith(SUFFIXES):
        raise InputError(f"--out {out} must end in one of {', '.join(SUFFIXES)}.")
    return score_draws({out: _imported(data, out, options)}, executor, task_files)


def _imported(data: Data, out: Path, options: ReplyOptions) -> Iterator[tuple[str, Draw]]:
    table = load_replies(data, options)
    if out.exists() and any(path.samefile(out) for each in table.sources for path in each.files):
        raise InputError(
            f"--out {out} is also an input, and an input is never overwritten. Choose another file."
        )
    for place, draw in tracked(raw_draws(table), "Checking", len(table.draws), "draws"):
        if draw.instance.startswith(REQUEST_PREFIX):
            raise InputError(f"{place}: This is the result of an export. Add requests=FILE.")
        if draw.edition != (edition := options.get("edition", draw.edition)):
            raise InputError(
                f"{place}: This is a draw of edition {draw.edition!r}, not {edition!r}. Leave out "
                "edition=, or score each edition's draws apart."
            )
        if "answers" in options:
            draw.settings = (draw.settings or {}) | {ANSWERS: options["answers"]}
        yield place, draw


def score_draws(
    sources: Mapping[Path, Iterable[tuple[str, Draw]]],
    executor: Executor,
    task_files: Sequence[TaskSettings] = (),
) -> Summary:
    """Scores each key's draws into that file. Each draw comes after its place.

    All are scored in one pass, so an instance's programs or image are set up once. All input is
    checked before that, as it can take hours. If some instances cannot be scored, their draws are
    written without a verdict, which analysis refuses, and `Incomplete` is raised at the end.
    """
    scorers: Scorers = {}
    summary = Summary()
    with open_pending_draws() as pending:
        for destination, (out, draws) in enumerate(sources.items()):
            for count, (place, draw) in enumerate(draws):
                _place_in_edition(draw, place, scorers, task_files)
                pending.add(draw, destination)
                if draw.excluded_instances:
                    summary.excluded.update(product([draw.task], draw.excluded_instances))
                if (destination, count) == (0, _DRAWS_WORTH_WARMING_UP_FOR):
                    warm_up_workers(scorers[draw.task_edition].settings, executor)
            _check_destination(out, summary.excluded, partial(pending.find, destination))
        for scorer in scorers.values():
            scorer.score(pending, executor)
        refusals = [
            (s.edition.task, *pair) for s in scorers.values() for pair in s.refusals.items()
        ]
        if len(refusals) == len(pending.targets):
            raise Incomplete(describe_refusals(refusals))
        outs = list(sources)
        for destination, rows in groupby(pending.scored(), lambda row: row.destination):
            kept = _earlier_scores(outs[destination], scorers) if refusals else {}
            write_records(outs[destination], _records(rows, scorers, kept, summary))
    if refusals:
        raise Incomplete(
            f"{describe_refusals(refusals)}\nThe other instances' scores are in {some(outs, 2)}, "
            "and the same command goes on from there. To analyse them as they are, add "
            f"exclude={as_list(instance for _, instance, _ in refusals)}"
        )
    return summary


def _place_in_edition(
    draw: Draw, place: str, scorers: Scorers, task_files: Sequence[TaskSettings]
) -> None:
    if (names := draw.task_edition) not in scorers:
        try:
            settings = next(
                (t for t in task_files if t.name == draw.task), task_settings(draw.task)
            )
            find = partial(find_edition, *names)
            scorers[names] = EditionScorer.open(settings, names[1], find, reuse_verdicts=True)
            keep_task_file(settings)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
    scorers[names].admit(draw, place)


def _records(
    rows: Iterable[Scored], scorers: Scorers, kept: KeptScores, summary: Summary
) -> Iterator[Draw]:
    for _, draw, verdict in rows:
        scorer = scorers[draw.task_edition]
        if verdict is None or draw.instance in scorer.refusals:
            if (earlier := kept.get((draw.key, digest(draw.submission)))) is None:
                earlier = {NOT_SCORED: scorer.refusals[draw.instance][:_MAX_REASON_LENGTH]}
            draw.extra = draw.extra | {"toolchain": scorer.toolchain} | earlier
            yield draw
            continue
        summary.statuses[verdict.status] += 1
        if verdict.failed_self_test:
            summary.failed_self_tests.add((draw.task, draw.instance, verdict.failed_self_test))
        yield ScoredDraw(**asdict(draw), **verdict._asdict(), toolchain=scorer.toolchain)


def _earlier_scores(out: Path, scorers: Scorers) -> KeptScores:
    """Returns the verdicts that the file being replaced has for instances that have none now."""
    kept: KeptScores = {}
    for place, fields in read_objects(out) if out.exists() else ():
        old = Draw.from_json(fields, place)
        if not ((scorer := scorers.get(old.task_edition)) and scorer.trusts_earlier_runs):
            continue
        # Another version's scores could not be analysed together with the new ones.
        is_current = (fields.get("toolchain") or {}).get("scorer") == scorer.toolchain["scorer"]
        if "outcomes" in fields and is_current and old.instance in scorer.refusals:
            verdict = {name: value for name, value in fields.items() if name in VERDICT_FIELDS}
            kept[old.key, digest(old.submission)] = verdict
    return kept


def _check_destination(
    out: Path, excluded: set[tuple[str, str]], find: Callable[[DrawKey], Draw | None]
) -> None:
    if not out.exists():
        return

    def is_scored_again(place: str, fields: dict[str, Any]) -> bool:
        old = Draw.from_json(fields, place)
        new = find(old.key)
        is_same = new is not None and new.output in (old.output, f"{OPENING_TAG}{old.output}")
        if NOT_SCORED in fields:  # its instance may now be excluded, and the input still has it
            return is_same or (old.task, old.instance) in excluded
        return is_same and "outcomes" in fields

    try:
        replaceable = all(starmap(is_scored_again, read_objects(out)))
    except InputError:
        replaceable = False
    if not replaceable:
        raise InputError(
            f"--out {out} holds more than scores of these draws, so it is not replaced. Choose "
            "another file."
        )
