"""What several test files share. Draws made here are synthetic and never leave the tests."""

import gzip
import json
import re
import shlex
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]


def write_jsonl(path, rows):
    text = "".join(json.dumps(row) + "\n" for row in rows).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def read_jsonl(path):
    data = path.read_bytes()
    lines = (gzip.decompress(data) if path.suffix == ".gz" else data).splitlines()
    return [json.loads(line) for line in lines]


def molecule_draws(outputs, instance="MolLogP:0..2", **fields):
    common = {"task": "molecule", "model": "m", "temperature": 1.0, "instance": instance}
    return [common | {"draw": n, "output": text} | fields for n, text in enumerate(outputs)]


def scored_draws(outcomes, instance="a", **fields):
    common = {"task": "own", "model": "m", "instance": instance}
    return [common | {"draw": n, "outcomes": each} | fields for n, each in enumerate(outcomes)]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def serving(handler, tls=None):
    """The address of a loopback server."""
    server = _Server(("127.0.0.1", 0), handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()
        thread.join()


def install_task(folder, name, target):
    """What pip would leave in `folder` for a package with this task."""
    info = folder / f"{name}_task-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}-task\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[vtc.tasks]\n{name} = {target}\n")


class DocBlock(NamedTuple):
    needs: str  # what a test lacks to run it
    language: str
    title: str  # the file that it shows
    text: str


def doc_blocks(page):
    fence = r"^(?:<!-- needs (.*?) -->\n)?```(\w+)(?: title=(\S+))?\n((?:.*\n)*?)```$"
    return [DocBlock(*found) for found in re.findall(fence, page.read_text(), re.MULTILINE)]


def doc_commands(block):
    lines = block.text.replace("\\\n", " ").splitlines() if block.language == "sh" else []
    commands = (shlex.split(line.removeprefix("uv run "), comments=True) for line in lines)
    return list(filter(None, commands))
