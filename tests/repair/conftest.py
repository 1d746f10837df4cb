import sqlite3
from contextlib import closing

import pytest

from vtc.tasks.repair import engine
from vtc.tasks.repair.git import REGULAR, File, as_bytes
from vtc.tasks.repair.snapshot import SCHEMA, Snapshot


@pytest.fixture
def snapshot_of(tmp_path_factory):
    """A repository without an image. Each file is a text, bytes or a `File`."""

    def make(files):
        path = tmp_path_factory.mktemp("snapshot") / "files.sqlite"
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(SCHEMA)
            for name, file in files.items():
                content = file.encode() if isinstance(file, str) else file
                row = file if isinstance(file, File) else File(REGULAR, content)
                database.execute("INSERT INTO files VALUES (?, ?, ?)", (as_bytes(name), *row))
        return Snapshot(path)

    return make


@pytest.fixture
def api(docker):
    return engine.client()
