"""Keeps each database and its index in a folder named by the fingerprint of what went in."""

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


def find_folder(workspace: Path, name: str) -> Path | None:
    """Returns the folder of that name, if any. A task's image has its sample's built in."""
    candidates = (bundled("indices", name), workspace / "indices" / name)
    return next((folder for folder in candidates if folder.is_dir()), None)


def ensure_folder(
    workspace: Path, content: Iterable[object], fill: Callable[[sqlite3.Connection, Path], None]
) -> Path:
    """Has `fill` build a folder unless it is there, and returns it.

    Its name is the fingerprint of `content`. The folder appears whole or not at all.
    """
    digest = hashlib.sha256()
    for row in content:
        digest.update(json.dumps(row).encode() + b"\n")
    if found := find_folder(workspace, name := digest.hexdigest()[:16]):
        return found
    with atomic_path(folder := workspace / "indices" / name, any_copy_will_do=True) as staging:
        staging.mkdir()
        with closing(sqlite3.connect(staging / DATABASE)) as database, database:
            database.execute("PRAGMA journal_mode = OFF")
            fill(database, staging)
    return folder


class Rows:
    """Reads a folder's database, and is safe to use from several threads."""

    def __init__(self, folder: Path) -> None:
        address = f"{(folder / DATABASE).absolute().as_uri()}?immutable=1"
        self._database = sqlite3.connect(
            address, uri=True, check_same_thread=False, cached_statements=0
        )

    def select(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(query, values).fetchall()
