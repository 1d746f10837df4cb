"""Freezing results, and checking them."""

from pathlib import Path

from vtc.api._doctor import diagnose
from vtc.api._files import File, Files, paths_of
from vtc.paper.audit import audit_paper, audit_rerun
from vtc.paper.opening import open_study
from vtc.records.manifest import read_manifest, reference_release
from vtc.release.archive import write_archive
from vtc.release.freeze import freeze
from vtc.release.verify import verify_release
from vtc.report.table import Table
from vtc.settings import schema
from vtc.settings.compose import compose
from vtc.utils.checks import FAILURES


def release(files: Files, out: File, *settings: str) -> Table:
    """Freezes scored draws in the new folder `out`. A row has a file and its checksum."""
    written = freeze(paths_of(files), Path(out), compose(schema.ReleaseSettings, settings))
    return _checksums(written.sha256)


def verify(*settings: str, rescore: bool = False, paper: bool = False) -> Table:
    """A row for each check. All is sound if no row's verdict is "fail" or "disagrees"."""
    chosen = compose(schema.VerifySettings, settings)
    folder = chosen.release or reference_release()
    checks = verify_release(folder, chosen, rescore=rescore)
    if paper:
        is_sound = not any(check.verdict in FAILURES for check in checks)
        checks += audit_paper()
        if is_sound:
            bootstrap = read_manifest(folder).bootstrap
            checks += audit_rerun(open_study(folder, None, bootstrap, own_bootstrap=False))
    return Table([check._asdict() for check in checks])


def archive(*settings: str) -> Table:
    """Writes a bundle for deposit. A row has a file and its checksum."""
    return _checksums(write_archive(compose(schema.ArchiveSettings, settings)))


def doctor() -> Table:
    """A row for each job: whether this machine can do it, and if not the step that it needs."""
    return Table([finding._asdict() for finding in diagnose()])


def _checksums(sha256: dict[str, str]) -> Table:
    return Table([{"file": name, "sha256": digest} for name, digest in sha256.items()])
