"""Writes a release. The draws pass through one at a time, so their text need not fit in memory."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from vtc.analysis.runs import ScoredRun, in_stored_order, runs_of
from vtc.errors import InputError
from vtc.paper.study import Study
from vtc.readers import Data, DrawTable, load
from vtc.readers.column_names import VALIDITY
from vtc.readers.records import scored_draws
from vtc.records import manifest as layout
from vtc.records.draws import Configuration, Draw
from vtc.records.editions import Edition, find_edition, write_edition
from vtc.records.files import MANIFEST
from vtc.records.manifest import EditionEntry, Manifest
from vtc.release.restricted import concealers_of
from vtc.release.results import DRAW_FINGERPRINT, Versions, compute_results, content_fingerprint
from vtc.release.spool import Spool
from vtc.release.task_files import add_task_files
from vtc.scoring.scorer import check_instance
from vtc.settings.options import PLAIN, ReleaseOptions, intervals_of
from vtc.tasks.registry import needs_edition
from vtc.utils.atomic import new_folder
from vtc.utils.console import notice, tracked
from vtc.utils.fingerprint import file_sha256
from vtc.utils.jsonl import write_document, write_lines

_WITH_FINGERPRINT = b'%%s,"%s":"%%s"}\n' % DRAW_FINGERPRINT.encode()


def freeze(data: Data, out: Path, options: ReleaseOptions) -> tuple[Manifest, list[ScoredRun]]:
    """Writes the new folder `out`, and returns its manifest and its runs."""
    with new_folder(out) as folder:
        table = load(data, options, keep_rows=True)
        _check_verdicts_are_kept(table, options)
        runs = in_stored_order(runs_of(table))
        intervals = intervals_of(options)
        study = Study(runs, intervals, methods=options.get("methods", [PLAIN]))
        with (
            closing(Spool(folder)) as draws,
            closing(Spool(folder)) as scores,
            ThreadPoolExecutor() as pool,
        ):
            versions, editions = _split(table, runs, draws, scores)
            # Compressing leaves the interpreter free to compute the results meanwhile.
            order = _key_order(table)
            writing = [
                pool.submit(write_lines, folder / name, spool.in_order(order))
                for name, spool in ((layout.DRAWS, draws), (layout.SCORES, scores))
                if not spool.is_empty
            ]
            results = compute_results(study, layout.RELEASE_FORMAT)
            for each in writing:
                each.result()
        if unsupported := [name for name, rows in results.items() if not rows]:
            notice(
                f"These draws cannot support {', '.join(unsupported)}; `vtc reproduce` says why."
            )
        write_document(folder / layout.RESULTS, {"version": layout.RELEASE_FORMAT, **results})
        for edition in editions:
            write_edition(folder, edition)
        add_task_files(runs, folder)
        files = sorted(path for path in folder.rglob("*") if path.is_file())
        manifest = Manifest(
            version=layout.RELEASE_FORMAT,
            name=options.get("name") or out.resolve().name,
            description=options.get("description", ""),
            made_with={package: metadata.version(package) for package in ("vtc", "numpy")},
            interval=study.intervals.method,
            bootstrap=study.bootstrap,
            budgets=study.budgets,
            chain_budgets=study.chain_budgets,
            layouts=study.layouts,
            methods=list(study.methods),
            editions=[EditionEntry.of(edition) for edition in editions],
            configurations=versions.describe(runs),
            sha256={path.relative_to(folder).as_posix(): file_sha256(path) for path in files},
        )
        write_document(folder / MANIFEST, manifest.model_dump())
    return manifest, runs


def _check_verdicts_are_kept(table: DrawTable, options: ReleaseOptions) -> None:
    """Refuses settings that change what a scorer said, since rescoring could never agree."""
    chosen = options.get("columns", {}).keys() & {*VALIDITY, "outcome", "outcomes", "weight"}
    if table.scorer_versions and (options.get("outcome") == "pass" or options.get("na") or chosen):
        raise InputError(
            "These draws were scored by vtc, so a release keeps their outcomes as they are. Give "
            "outcome=, na= or columns. to the commands that read the release."
        )


def _split(
    table: DrawTable, runs: list[ScoredRun], draws: Spool, scores: Spool
) -> tuple[Versions, list[Edition]]:
    """Adds a line to each spool for each draw of the table."""
    versions, concealers, used = Versions(), concealers_of(runs), set[tuple[str, str, str]]()
    has_edition, edition_of = cache(needs_edition), cache(find_edition)
    for place, score in tracked(scored_draws(table), "Freezing", len(table.draws), "draws"):
        if DRAW_FINGERPRINT in score.extra:
            raise InputError(
                f"{place}: A release's scores lack their replies. Run `vtc score` on its "
                f"{layout.DRAWS}, and release the result."
            )
        if concealers and (concealer := concealers.get(score.task_edition)):
            score = concealer.conceal(score)
        elif score.output is None and score.is_from_a_scorer:
            raise InputError(
                f"{place}: This score has no 'output', so nobody could check it. Release the file "
                "as `vtc score` wrote it."
            )
        versions.add(score)
        if score.output is None:
            draws.add(b"")
            scores.add(score.as_line())
            continue
        draw = msgspec.convert(score, Draw, from_attributes=True)
        if has_edition(draw.task):
            instance = check_instance(draw, edition_of(*draw.task_edition), place)
            used.add((*draw.task_edition, instance.id))
        draws.add(draw.as_line())
        score.output = score.trace = score.answer = None
        scores.add(_WITH_FINGERPRINT % (score.as_line()[:-2], content_fingerprint(draw).encode()))
    editions = sorted({each[:2] for each in used})
    return versions, [_used_part(edition_of(*names), used) for names in editions]


def _key_order(table: DrawTable) -> NDArray[np.uint32]:
    """Returns the positions of the table's draws in the order of `DrawKey.stored_order`."""
    ordered = sorted(table.configurations, key=Configuration.stored_order)
    ranks = {configuration: rank for rank, configuration in enumerate(ordered)}
    rank = pl.Series([ranks[each] for each in table.configurations])
    keys = [rank.gather(table.draws["configuration"]), "instance", "chain", "draw"]
    return table.draws.select(pl.arg_sort_by(keys)).to_series().to_numpy()


def _used_part(edition: Edition, used: set[tuple[str, str, str]]) -> Edition:
    """Keeps the instances that rescoring will need, so that it never has to derive them again."""
    names = sorted(name for name in edition.instances if (edition.task, edition.name, name) in used)
    return replace(edition, instances={name: edition.instances[name] for name in names})
