"""Writes a release."""

from collections import defaultdict
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from vtc.analysis.runs import runs_of
from vtc.errors import InputError
from vtc.paper.study import Study
from vtc.readers import Data, load
from vtc.readers.inputs import released_scores
from vtc.readers.records import scored_draws
from vtc.records import manifest as layout
from vtc.records.draws import REPLY_FIELDS, Draw, ScoredDraw
from vtc.records.editions import Edition, find_edition, write_edition
from vtc.records.files import write_records
from vtc.records.manifest import EditionEntry, Manifest
from vtc.release.restricted import without_restricted_content
from vtc.release.results import (
    DRAW_FINGERPRINT,
    compute_results,
    content_fingerprint,
    describe_configurations,
)
from vtc.scoring.scorer import check_instance
from vtc.settings.options import ReleaseOptions, bootstrap_of
from vtc.tasks.registry import installed_tasks
from vtc.utils.atomic import new_folder
from vtc.utils.console import notice
from vtc.utils.fingerprint import file_sha256
from vtc.utils.jsonl import write_document, write_objects


def freeze(data: Data, out: Path, options: ReleaseOptions) -> Manifest:
    with new_folder(out) as folder:
        placed = without_restricted_content(
            sorted(_read(data, options), key=lambda pair: pair[1].key.order())
        )
        draws = {place: _raw(score) for place, score in placed if score.output is not None}
        editions = _editions(draws)
        if draws:
            write_records(folder / layout.DRAWS, draws.values())
        scores = (_without_reply(score, draws.get(place)) for place, score in placed)
        write_objects(folder / layout.SCORES, scores)

        # The results come from the file as it is frozen, just as they will for `verify`.
        runs = runs_of(load(released_scores(folder / layout.SCORES)))
        study = Study(runs, bootstrap_of(options))
        results = compute_results(study, layout.RELEASE_FORMAT)
        if unsupported := [name for name, rows in results.items() if not rows]:
            notice(
                f"These draws cannot support {', '.join(unsupported)}; `vtc reproduce` says why."
            )
        write_document(folder / layout.RESULTS, {"version": layout.RELEASE_FORMAT, **results})
        for edition in editions:
            write_edition(folder, edition)
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        manifest = Manifest(
            version=layout.RELEASE_FORMAT,
            name=options.get("name") or out.resolve().name,
            description=options.get("description", ""),
            made_with={package: version(package) for package in ("vtc", "numpy")},
            bootstrap=study.bootstrap,
            budgets=study.budgets,
            chain_budgets=study.chain_budgets,
            editions=[_entry(edition) for edition in editions],
            configurations=describe_configurations(runs, (score for _, score in placed)),
            sha256={path.relative_to(folder).as_posix(): file_sha256(path) for path in files},
        )
        write_document(folder / layout.MANIFEST, manifest.model_dump())
    return manifest


def _entry(edition: Edition) -> EditionEntry:
    return EditionEntry(
        task=edition.task,
        edition=edition.name,
        instances=len(edition.instances),
        fingerprint=edition.fingerprint,
    )


def _read(data: Data, options: ReleaseOptions) -> list[tuple[str, ScoredDraw]]:
    # Places serve as keys, and another tool's file has one for several draws.
    placed = [(f"{place} (draw {s.draw})", s) for place, s in scored_draws(load(data, options))]
    for place, score in placed:
        if DRAW_FINGERPRINT in score.extra:
            raise InputError(
                f"{place}: a release's scores lack their replies; "
                f"run `vtc score` on its {layout.DRAWS} and release that"
            )
    return placed


def _raw(score: ScoredDraw) -> Draw:
    return Draw(**{name: getattr(score, name) for name in Draw.__struct_fields__})


def _without_reply(score: ScoredDraw, draw: Draw | None) -> dict[str, object]:
    if draw is None:
        return score.as_json()
    fields = {key: value for key, value in score.as_json().items() if key not in REPLY_FIELDS}
    return fields | {DRAW_FINGERPRINT: content_fingerprint(draw)}


def _editions(draws: dict[str, Draw]) -> list[Edition]:
    """The instances that rescoring will need, so that it never has to derive them again."""
    tasks = installed_tasks()
    members: defaultdict[tuple[str, str], dict[str, Draw]] = defaultdict(dict)
    for place, draw in draws.items():
        if draw.task in tasks:
            members[draw.task_edition][place] = draw
    editions = []
    for (task, name), placed in members.items():
        edition = find_edition(task, name)
        used = (check_instance(draw, edition, place) for place, draw in placed.items())
        editions.append(replace(edition, instances={instance.id: instance for instance in used}))
    return editions
