import io
import os
import shutil
import socket
import sqlite3
import subprocess
import tarfile
import time
import uuid
from contextlib import closing

import pytest

from vtc.tasks.repair import engine
from vtc.tasks.repair.git import REGULAR, File, as_bytes
from vtc.tasks.repair.images import BASE_IMAGE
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


def as_tar(files):
    """Returns a tar archive of some files, given by their paths."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@pytest.fixture
def image_of(api):
    tags = []

    def build(files, script="true", tag=None):
        tags.append(tag or f"vtc-test:{uuid.uuid4().hex}")
        dockerfile = f"""FROM {os.environ.get("BASE_IMAGE", BASE_IMAGE)}
            COPY workspace /workspace
            RUN cd /workspace && {script}"""
        context = {f"workspace/{name}": text for name, text in files.items()}
        context = {
            n: t if isinstance(t, bytes) else t.encode()
            for n, t in (context | {"Dockerfile": dockerfile}).items()
        }
        packed = io.BytesIO(as_tar(context))
        options = {"tag": tags[-1], "network_mode": "none", "forcerm": True, "decode": True}
        assert not [
            e for e in api.build(fileobj=packed, custom_context=True, **options) if "error" in e
        ]
        return tags[-1]

    yield build
    for tag in tags:
        if api.images(tag):
            api.remove_image(tag)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def registry(tmp_path):
    if not shutil.which("docker-registry"):
        pytest.skip("needs Debian's docker-registry")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    storage = f"{{filesystem: {{rootdirectory: {tmp_path}/registry}}}}"
    (tmp_path / "c.yml").write_text(
        f"version: 0.1\nstorage: {storage}\nhttp: {{addr: '{address}'}}"
    )
    command = ["docker-registry", "serve", tmp_path / "c.yml"]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(lambda: "listening on" in (tmp_path / "log").read_text())
            yield address
        finally:
            server.kill()
