"""Makes the paper's exhibits and the report, and freezes and checks results."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from vtc.analysis.budgets import budgets_of
from vtc.analysis.scope import describe_faults, describe_scope, describe_sizes
from vtc.api._doctor import diagnose
from vtc.errors import InputError
from vtc.executor import Executor
from vtc.paper.audit import audit_paper, audit_rerun
from vtc.paper.compare_with_paper import compare_with_paper
from vtc.paper.exhibits import GROUPS, find_exhibit, make_exhibits, write_exhibits
from vtc.paper.figure_files import start_loading_figures, svg_figure
from vtc.paper.study import Study, open_study
from vtc.readers import Data, load
from vtc.records.manifest import reference_release
from vtc.release.archive import write_archive
from vtc.release.freeze import freeze
from vtc.release.rescore import Rescoring
from vtc.release.verify import verify_release
from vtc.report.table import Table
from vtc.settings.compose import task_file_settings
from vtc.settings.options import (
    ArchiveOptions,
    DoctorOptions,
    FetchOptions,
    Intervals,
    PathName,
    ReleaseOptions,
    ReportOptions,
    ReproduceOptions,
    VerifyOptions,
)
from vtc.settings.parsing import parse_options, parse_with_out
from vtc.utils.checks import FAILURES
from vtc.utils.console import notice


def reproduce(
    exhibit: str, *settings: str, data: Data = None, **options: Unpack[ReproduceOptions]
) -> Table:
    """Returns one of the paper's exhibits. For `tables` and `all`, a row says what became of each.

    `data` is any draws that `coverage` takes, in place of `release`.
    With `paper`, Table 10 also shows the printed rows.
    """
    chosen = parse_options(ReproduceOptions, settings, options)
    paper, has_report = chosen.get("paper"), exhibit.lower() == "all"
    group = GROUPS.get(exhibit.lower())
    found = None if group else find_exhibit(exhibit)
    if paper and not (found and found.name == "table10"):
        raise InputError("--paper goes with table10 only. Leave it out for other exhibits.")
    if found and not found.needs_draws:
        return found.build(Study([], Intervals()))
    if data is not None and "release" in chosen:
        raise InputError("Name the draws either as files or with release=, not both.")
    out = Path(chosen.get("out", "output/exhibits"))
    if has_report:
        start_loading_figures()
    data = chosen.get("release", reference_release()) if data is None else data
    draws = load(data, chosen, keep_rows=has_report)
    study = open_study(draws, chosen)
    if found:
        table = (found._replace(compute=compare_with_paper) if paper else found).build(study)
        if found.is_figure:
            svg_figure((found.name, table, out))
            found.write_rows(table, out)
            notice("\n".join(f"Wrote {file}" for file in found.files(out)))
        return table

    made = make_exhibits(group or (), study)
    rows = [_outcome(name, result, out) for name, result in made.items()]
    if has_report:
        from vtc.html_report.page import write_report

        write_report(out / "report.html", draws, study, made, chosen.get("replies", ()), files=out)
        rows.append({"exhibit": "report", "made": True, "details": str(out / "report.html")})
    write_exhibits(made, out)
    heading = [study.origin, *describe_sizes(study.runs), *describe_scope(study.runs)]
    return Table(rows, heading, notes=describe_faults(study.runs))


def report(data: Data, *settings: PathName, **options: Unpack[ReportOptions]) -> Table:
    """Writes the HTML report of any draws that `coverage` takes to the file `out`."""
    from vtc.html_report.page import write_report

    path, chosen = parse_with_out(ReportOptions, settings, options, "report.html")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {path} must end in .html.")
    scale, amounts = budgets_of(chosen | {"k": []})
    costs = [(scale, amount) for amount in amounts]
    start_loading_figures()
    study = open_study(draws := load(data, chosen, keep_rows=True), chosen)
    made = make_exhibits(GROUPS["all"], study)
    write_report(path, draws, study, made, chosen.get("replies", ()), costs=costs)
    return Table([{"file": str(path)}], [study.origin, *describe_sizes(study.runs)])


def release(data: Data, *settings: PathName, **options: Unpack[ReleaseOptions]) -> Table:
    """Freezes scored draws in the new folder `out`. A row has a file and its checksum."""
    manifest, runs = freeze(data, *parse_with_out(ReleaseOptions, settings, options))
    rows = _checksums(manifest.sha256).rows
    return Table(rows, [*describe_sizes(runs), *describe_scope(runs)], notes=describe_faults(runs))


def fetch(name: str, *settings: PathName, **options: Unpack[FetchOptions]) -> Table:
    """Makes a release in the new folder `out` from public draws: "cruxeval" or "game24"."""
    from vtc.public_draws.fetch import fetch_release

    out, chosen = parse_with_out(FetchOptions, settings, options)
    manifest = fetch_release(name, out, Path(chosen["source"]) if "source" in chosen else None)
    return replace(_checksums(manifest.sha256), heading=[manifest.description])


def verify(*settings: str, **options: Unpack[VerifyOptions]) -> Table:
    """Returns a row for each check. All is sound if no row's verdict is "fail" or "disagrees".

    With `rescore`, a task that cannot be rescored fails unless `skip` names it, and the table's
    note says how many draws were rescored.
    """
    chosen = parse_options(VerifyOptions, settings, options)
    folder = Path(chosen.get("release", reference_release()))
    executor = Executor(**chosen.get("executor", {}))
    files = [task_file_settings(path) for path in chosen.get("task", ())]
    rescoring = (
        Rescoring(executor, chosen.get("skip", ()), files) if chosen.get("rescore") else None
    )
    checks = verify_release(folder, chosen, rescoring)
    if chosen.get("paper"):
        is_sound = not any(check.verdict in FAILURES for check in checks)
        checks += audit_paper()
        if is_sound:
            checks += audit_rerun(open_study(load(folder), {}))
    notes = [rescoring.summary()] if rescoring else []
    return Table([check._asdict() for check in checks], notes=notes)


def archive(*settings: str, **options: Unpack[ArchiveOptions]) -> Table:
    """Writes a bundle for deposit. A row has a file and its checksum."""
    return _checksums(write_archive(parse_options(ArchiveOptions, settings, options)))


def doctor(*settings: str) -> Table:
    """Returns a row for each job: whether this machine can do it, and the step that it needs."""
    parse_options(DoctorOptions, settings, {})
    return Table(list(diagnose()))


def _checksums(sha256: dict[str, str]) -> Table:
    return Table([{"file": name, "sha256": digest} for name, digest in sha256.items()])


def _outcome(name: str, result: Table | str, folder: Path) -> dict[str, object]:
    if isinstance(result, str):
        return {"exhibit": name, "made": False, "details": result}
    endings = ",".join(path.suffix[1:] for path in find_exhibit(name).files(folder))
    return {"exhibit": name, "made": True, "details": f"{folder / name}.{{{endings}}}"}
