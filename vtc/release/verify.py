"""Checks a release: its files, then all that follows from its scores."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from vtc.analysis.curves import Rows
from vtc.analysis.runs import runs_of
from vtc.errors import InputError, MissingDraws
from vtc.executor import Executor
from vtc.paper.study import Study
from vtc.readers import load
from vtc.readers.inputs import released_scores
from vtc.records import manifest as layout
from vtc.records.draws import REPLY_FIELDS, Draw, DrawKey, ScoredDraw
from vtc.records.editions import Edition, edition_path, read_edition
from vtc.records.files import read_draws, read_scored
from vtc.records.manifest import Manifest
from vtc.release.compare import compare_rows
from vtc.release.rescore import rescore_checks
from vtc.release.results import (
    DRAW_FINGERPRINT,
    compute_results,
    content_fingerprint,
    describe_configurations,
)
from vtc.scoring.scorer import check_instance
from vtc.settings.options import VerifyOptions
from vtc.utils.checks import Check, expect
from vtc.utils.jsonl import read_document
from vtc.utils.validation import validate

# Relative and absolute. Analysis is exact but for the order of additions.
ANALYSIS_TOLERANCE = 1e-12


class _Results(BaseModel, extra="allow"):
    version: int
    __pydantic_extra__: dict[str, Rows]


def verify_release(folder: Path, options: VerifyOptions, *, rescore: bool) -> list[Check]:
    if not folder.is_dir():
        raise InputError(f"release={folder} is not a folder")
    if not layout.is_release(folder):
        return [expect(f"file {layout.MANIFEST}", "present", "missing")]
    manifest = layout.read_manifest(folder)
    checks = list(_check_files(folder, manifest))
    if all(check.actual != "missing" for check in checks):
        # Going on after a wrong checksum shows what was changed.
        try:
            for check in _check_contents(folder, manifest, options, rescore):
                checks.append(check)
        except (InputError, MissingDraws) as error:
            checks.append(expect("contents", "readable and consistent", str(error)))
    return checks


def _check_files(folder: Path, manifest: Manifest) -> Iterator[Check]:
    editions = (edition_path(Path(), e.task, e.edition).as_posix() for e in manifest.editions)
    needed = {layout.SCORES, layout.RESULTS, *editions}
    if manifest.editions or (folder / layout.DRAWS).exists():
        needed.add(layout.DRAWS)
    for name in sorted(needed | manifest.sha256.keys()):
        listed, actual = manifest.sha256.get(name, "listed"), layout.actual_sha256(folder, name)
        check = expect(f"file {name}", listed, actual)
        yield check._replace(expected=listed[:16], actual=actual[:16])


def _check_contents(
    folder: Path, manifest: Manifest, options: VerifyOptions, rescore: bool
) -> Iterator[Check]:
    runs = runs_of(load(released_scores(folder / layout.SCORES)))
    study = Study(runs, manifest.bootstrap, manifest.budgets, manifest.chain_budgets)
    scores = {score.key: score for _, score in read_scored(folder / layout.SCORES)}
    draws = _read_draws(folder) if layout.DRAWS in manifest.sha256 else {}
    yield from _check_pairs(draws, scores)

    editions = [read_edition(edition_path(folder, e.task, e.edition)) for e in manifest.editions]
    for entry, edition in zip(manifest.editions, editions, strict=True):
        yield _check_edition(entry.fingerprint, edition, draws)
    described = describe_configurations(runs, scores.values())
    yield from compare_rows("configurations", manifest.configurations, described, 0)
    tolerance = options.get("analysis_tolerance", ANALYSIS_TOLERANCE)
    yield from _check_results(folder, manifest.version, study, tolerance)
    if rescore:
        yield from rescore_checks(
            draws, scores, editions, study, Executor(**options.get("executor", {}))
        )


def _read_draws(folder: Path) -> dict[DrawKey, Draw]:
    draws: dict[DrawKey, Draw] = {}
    for place, draw in read_draws(folder / layout.DRAWS):
        if draws.setdefault(draw.key, draw) is not draw:
            raise InputError(f"{place}: duplicate: {draw.key} was already read")
    return draws


def _check_pairs(draws: dict[DrawKey, Draw], scores: dict[DrawKey, ScoredDraw]) -> Iterator[Check]:
    failures = [expect(str(key), "a score", "none") for key in draws if key not in scores]
    for key, score in scores.items():
        draw = draws.get(key)
        scored_reply = score.extra.get(DRAW_FINGERPRINT)
        if draw is None:
            if scored_reply:
                failures.append(expect(str(key), "a raw draw", "none"))
        elif scored_reply != content_fingerprint(draw):
            failures.append(expect(str(key), "the reply that was scored", "another reply"))
        elif changed := _changed_details(draw, score):
            failures.append(expect(str(key), "details as in its score", f"another {changed}"))
    yield from failures
    if draws and not failures:
        yield expect("draws match their scores", f"{len(draws)} draws", f"{len(draws)} draws")


def _changed_details(draw: Draw, score: ScoredDraw) -> str:
    details = (name for name in Draw.__struct_fields__ if name not in (*REPLY_FIELDS, "extra"))
    return ", ".join(name for name in details if getattr(draw, name) != getattr(score, name))


def _check_edition(listed: str, edition: Edition, draws: dict[DrawKey, Draw]) -> Check:
    for key, draw in draws.items():
        if draw.task_edition == (edition.task, edition.name):
            check_instance(draw, edition, str(key))
    name = f"edition {edition.name} of {edition.task}"
    return expect(name, listed, edition.fingerprint)


def _check_results(folder: Path, version: int, study: Study, tolerance: float) -> Iterator[Check]:
    path = folder / layout.RESULTS
    stored = validate(_Results, read_document(path), str(path)).model_dump()
    if stored.pop("version") != version:
        raise InputError(f"{path}: its format version is not the manifest's")
    for name, rows in compute_results(study, version).items():
        if name not in stored:
            raise InputError(f"{path}: the field '{name}' is missing")
        yield from compare_rows(name, stored[name], rows, tolerance)
