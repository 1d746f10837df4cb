"""Folders of a database and its index, each named by the fingerprint of what went in."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

from vtc.utils.atomic import atomic_path
from vtc.utils.paths import bundled

DATABASE = "rows.sqlite"


def stream_fingerprint(rows: Iterable[object]) -> str:
    """Like `fingerprint`, for more than fits in memory."""
    digest = hashlib.sha256()
    for row in rows:
        digest.update(json.dumps(row).encode() + b"\n")
    return digest.hexdigest()[:16]


def find_folder(workspace: Path, name: str) -> Path | None:
    """A task's image has its sample's folder built in."""
    candidates = (bundled("indices", name), workspace / "indices" / name)
    return next((folder for folder in candidates if folder.is_dir()), None)


def ensure_folder(
    workspace: Path, name: str, fill: Callable[[sqlite3.Connection, Path], None]
) -> Path:
    """The folder is there whole, or not at all."""
    if found := find_folder(workspace, name):
        return found
    folder = workspace / "indices" / name
    with atomic_path(folder, any_copy_will_do=True) as staging:
        staging.mkdir()
        with closing(sqlite3.connect(staging / DATABASE)) as database, database:
            database.execute("PRAGMA journal_mode = OFF")
            fill(database, staging)
    return folder.resolve(strict=True)


class Rows:
    """Read-only, and safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        address = f"{(folder / DATABASE).absolute().as_uri()}?immutable=1"
        self._database = sqlite3.connect(
            address, uri=True, check_same_thread=False, cached_statements=0
        )

    def select(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(query, values).fetchall()
