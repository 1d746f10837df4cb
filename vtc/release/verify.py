"""Checks a release: its files, then all that follows from its scores."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path

from pydantic import BaseModel

from vtc.analysis.curves import Rows
from vtc.analysis.runs import in_stored_order
from vtc.errors import InputError, MissingDraws
from vtc.executor import isolated
from vtc.paper.study import open_study
from vtc.readers import load
from vtc.readers.inputs import own_file
from vtc.records import manifest as layout
from vtc.records.draws import COUNTED_AS_EMPTY, REPLY_FIELDS, Draw, ScoredDraw
from vtc.records.editions import Edition, edition_path, read_edition
from vtc.records.files import MANIFEST, is_release
from vtc.records.manifest import EditionEntry, Manifest
from vtc.release.compare import compare_rows
from vtc.release.origin import check_origin
from vtc.release.pairs import read_pairs
from vtc.release.rescore import Rescoring
from vtc.release.restricted import may_be_concealed
from vtc.release.results import Versions, compute_results, content_fingerprint
from vtc.scoring.scorer import check_instance
from vtc.settings.options import ANALYSIS_TOLERANCE, VerifyOptions
from vtc.utils.checks import Check, expect
from vtc.utils.console import counted, some, tracked
from vtc.utils.jsonl import read_document
from vtc.utils.validation import validate

_DRAWS_WORTH_A_PROCESS = 50_000
_DETAILS = [name for name in Draw.__struct_fields__ if name not in (*REPLY_FIELDS, "extra")]
_details = attrgetter(*_DETAILS)


class _Results(BaseModel, extra="allow"):
    version: int
    __pydantic_extra__: dict[str, Rows]


def verify_release(
    folder: Path, options: VerifyOptions, rescoring: Rescoring | None = None
) -> list[Check]:
    """Returns a release's checks. With `rescoring`, its raw draws are also scored again."""
    if not folder.is_dir():
        raise InputError(
            f"release={folder} is not a folder. Name the folder that holds manifest.json."
        )
    if not is_release(folder):
        return [expect(f"file {MANIFEST}", "present", "missing")]
    manifest = layout.read_manifest(folder)
    if rescoring:
        rescoring.check_skipped_tasks(manifest)
    checks = list(_check_files(folder, manifest))
    if all(check.actual != "missing" for check in checks):
        # Going on after a wrong checksum shows what was changed.
        try:
            for check in _check_contents(folder, manifest, options, rescoring):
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
    # Hidden files, which a file manager or a hub may add, are never read.
    found = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    visible = {p.as_posix() for p in found if not any(part.startswith(".") for part in p.parts)}
    for name in sorted(visible - {MANIFEST, *needed, *manifest.sha256}):
        yield expect(f"file {name}", "listed in the manifest", "not listed")


def _check_contents(
    folder: Path, manifest: Manifest, options: VerifyOptions, rescoring: Rescoring | None
) -> Iterator[Check]:
    editions = [read_edition(edition_path(folder, e.task, e.edition)) for e in manifest.editions]
    tolerance = options.get("analysis_tolerance", ANALYSIS_TOLERANCE)
    total = sum(n for each in manifest.configurations if type(n := each.get("draws")) is int)
    read = partial(_read_records, folder, editions, total)
    # The records are checked on another core, while this one computes the results.
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(partial(isolated, read) if total > _DRAWS_WORTH_A_PROCESS else read)
        study = open_study(load(own_file(folder / layout.SCORES, is_release=True)), {})
        runs = in_stored_order(study.every_run)
        results = compute_results(replace(study, runs=runs), manifest.version)
        records = reading.result()
    yield from records.checks()
    for entry, edition in zip(manifest.editions, editions, strict=True):
        is_used = records.used[edition.task, edition.name] == edition.instances.keys()
        found = _describe(EditionEntry.of(edition)) if is_used else "instances that no draw uses"
        yield expect(f"edition {entry.edition} of {entry.task}", _describe(entry), found)
        yield check_origin(edition)
    described = records.versions.describe(runs)
    yield from compare_rows("configurations", manifest.configurations, described, 0)
    yield from _check_results(folder, manifest.version, results, tolerance)
    if rescoring:
        yield from rescoring.checks(folder, manifest, editions, runs)


def _read_records(folder: Path, editions: list[Edition], total: int) -> "_Records":
    records = _Records(editions)
    for pair in tracked(read_pairs(folder), "Checking", total, "draws"):
        records.add(*pair)
    return records


def _describe(entry: EditionEntry) -> str:
    return f"{counted(entry.instances, 'instance')}, {entry.fingerprint}"


class _Records:
    """Checks each score against its raw draw, and that against the edition."""

    def __init__(self, editions: list[Edition]) -> None:
        self.versions = Versions()
        self._editions = {(each.task, each.name): each for each in editions}
        self.used = {names: set[str]() for names in self._editions}  # the instances of each
        self._failures: list[Check] = []
        self._pairs = self._alone = 0
        self._may_be_concealed: dict[object, bool] = {}

    def add(self, draw: Draw | None, score: ScoredDraw | None, scored_reply: object) -> None:
        if score is None:
            self._fail(draw, "one score", "none")
            return
        self.versions.add(score)
        if draw is None:
            if scored_reply or (score.is_from_a_scorer and not self._is_concealed(score)):
                self._fail(score, "a raw draw", "none")
            self._alone += score.status != COUNTED_AS_EMPTY
            return
        self._pairs += 1
        if scored_reply != content_fingerprint(draw):
            self._fail(score, "the reply that was scored", "another reply")
        elif _details(draw) != _details(score):
            changed = (name for name in _DETAILS if getattr(draw, name) != getattr(score, name))
            self._fail(score, "details as in its score", f"another {', '.join(changed)}")
        if edition := self._editions.get(draw.task_edition):
            self.used[draw.task_edition].add(check_instance(draw, edition, layout.DRAWS).id)

    def checks(self) -> Iterator[Check]:
        yield from self._failures
        if self._pairs and not self._failures:
            yield Check("draws match their scores", "all", counted(self._pairs, "draw"), "pass")
        if self._alone and not self._failures:
            reason = "restricted, or scored by another tool"
            yield Check("draws without a reply", counted(self._alone, "score"), reason, "skipped")

    def _fail(self, record: Draw | None, expected: str, actual: str) -> None:
        self._failures.append(expect(str(record and record.key), expected, actual))

    def _is_concealed(self, score: ScoredDraw) -> bool:
        if (
            key := (score.task_edition, (score.toolchain or {}).get("outcomes"))
        ) not in self._may_be_concealed:
            self._may_be_concealed[key] = may_be_concealed(score)
        return self._may_be_concealed[key]


def _check_results(
    folder: Path, version: int, results: dict[str, Rows], tolerance: float
) -> Iterator[Check]:
    path = folder / layout.RESULTS
    stored = validate(_Results, read_document(path), str(path)).model_dump()
    if stored.pop("version") != version:
        raise InputError(f"{path}: Its format version is not the manifest's.")
    for name, rows in results.items():
        if name not in stored:
            raise InputError(f"{path}: The field '{name}' is missing.")
        yield from compare_rows(name, stored.pop(name), rows, tolerance)
    if stored:
        raise InputError(f"{path}: It has {some(map(repr, stored))}, which no release has.")
