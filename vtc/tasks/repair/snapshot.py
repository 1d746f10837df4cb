"""Keeps an image's repository as rows of a database, so that no path in it leads elsewhere."""

import posixpath
import sqlite3
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.errors import NotFound

from vtc.errors import Unavailable
from vtc.tasks.repair import engine, git
from vtc.tasks.repair.git import File, as_bytes, as_text
from vtc.utils.atomic import atomic_path

MAX_FILE_BYTES = 20_000_000
# What stands in for a binary or larger file, which nobody here reads or edits.
OPAQUE = b"\0"
SCHEMA = """
CREATE TABLE files (path BLOB PRIMARY KEY, mode TEXT, content BLOB);
CREATE TABLE known_fix (patch BLOB);
"""
# PatchEval's first README calls llm.patch the official fix, and its later runner hides fix.patch.
_FIX_FILES = ("/workspace/fix.patch", "/workspace/llm.patch")
_VALIDATION_FILES = ("fix-run.sh", "vul-run.sh", "unit_test.sh", "prepare.sh")


@dataclass(frozen=True)
class Snapshot:
    """Reads the files of a repository that `take_snapshot` has copied."""

    database: Path

    def file(self, path: str) -> File | None:
        rows = self._query("SELECT mode, content FROM files WHERE path = ?", as_bytes(path))
        return next((File(*row) for row in rows), None)

    def paths(self, folder: str) -> list[str]:
        """Lists the paths of all files below a folder, where "" is the root."""
        rows = self._query("SELECT path FROM files WHERE path >= ? AND path < ?", *_range(folder))
        return [as_text(path) for (path,) in rows]

    def containing(self, text: bytes, folder: str) -> Iterator[tuple[str, File]]:
        """Finds the files that contain a text, in the order of their paths."""
        query = (
            "SELECT path, mode, content FROM files "
            "WHERE path >= ? AND path < ? AND instr(content, ?) ORDER BY path"
        )
        for path, mode, content in self._query(query, *_range(folder), text):
            yield as_text(path), File(mode, content)

    def known_fixes(self) -> list[str]:
        """Returns the fixes that the image holds beside its repository."""
        return [as_text(patch) for (patch,) in self._query("SELECT * FROM known_fix")]

    def _query(self, query: str, *values: bytes) -> Iterator[tuple[Any, ...]]:
        address = f"{self.database.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            yield from database.execute(query, values)


def _range(folder: str) -> tuple[bytes, bytes]:
    # "0" follows "/" in ASCII.
    return (as_bytes(f"{folder}/"), as_bytes(f"{folder}0")) if folder else (b"", b"\xff\xff")


def take_snapshot(image: str, repository: str, path: Path) -> None:
    """Copies a repository and its known fixes out of an image, into a database at `path`."""
    with (
        engine.doing("copy a repository out of its image") as api,
        engine.created(api, image, entrypoint=["true"], network_disabled=True) as container,
        atomic_path(path) as temporary,
        closing(sqlite3.connect(temporary)) as database,
        database,
    ):
        database.executescript(SCHEMA)
        fixes = sorted({fix for name in _FIX_FILES if (fix := _read_file(api, container, name))})
        database.executemany("INSERT INTO known_fix VALUES (?)", ([fix] for fix in fixes))
        root, visible = _find_repository(api, container, repository)
        with _archive(api, container, f"{root}/.") as archive:
            for member in archive:
                name = posixpath.normpath(member.name)
                hidden = ".git" in name.split("/") or (visible is not None and name not in visible)
                if not hidden and (file := _as_file(archive, member)) and file.content not in fixes:
                    database.execute("INSERT INTO files VALUES (?, ?, ?)", (as_bytes(name), *file))


def _find_repository(api: Any, container: str, name: str) -> tuple[str, set[str] | None]:
    """Returns the repository's folder, and its own paths if the validation's files lie there."""
    for root in (f"/workspace/{name}", f"/workspace/{name.lower()}"):
        if _read_file(api, container, f"{root}/.git/HEAD"):
            return root, None
    if not (index := _read_file(api, container, "/workspace/.git/index")):
        raise Unavailable(f"Its image has no git repository at /workspace/{name} or /workspace.")
    with git.scratch_repository() as repository:
        tracked = repository.tracked(index)
    return "/workspace", {
        path
        for path in tracked
        if "/" in path or not (path in _VALIDATION_FILES or path.endswith(".patch"))
    }


def _as_file(archive: tarfile.TarFile, member: tarfile.TarInfo) -> File | None:
    if member.issym():
        return File(git.LINK, as_bytes(member.linkname))
    if not (member.isfile() or member.islnk()) or (reader := archive.extractfile(member)) is None:
        return None
    content = reader.read(MAX_FILE_BYTES + 1)
    opaque = len(content) > MAX_FILE_BYTES or b"\0" in content[:8000]  # git's test for binary
    mode = git.EXECUTABLE if member.mode & 0o100 else git.REGULAR
    return File(mode, OPAQUE if opaque else content)


def _read_file(api: Any, container: str, path: str) -> bytes | None:
    try:
        with _archive(api, container, path) as archive:
            member = archive.getmembers()[0]
            reader = archive.extractfile(member) if member.isfile() else None
            return reader.read() if reader else None
    except NotFound:
        return None


@contextmanager
def _archive(api: Any, container: str, path: str) -> Iterator[tarfile.TarFile]:
    chunks, _ = api.get_archive(container, path)
    with tempfile.TemporaryFile() as spool:
        spool.writelines(chunks)
        spool.seek(0)
        with tarfile.open(fileobj=spool, encoding="utf-8") as archive:
            yield archive
