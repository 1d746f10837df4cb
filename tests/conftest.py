import json
import os
import shutil
import subprocess
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler
from typing import NamedTuple

import pytest
from hypothesis import settings

from tests.stub_server import Stub
from tests.support import ROOT, read_jsonl, serving
from vtc.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SHARED = ROOT.parent / "shared"
SLOW_MARKS = {"slow", "container", "real_data", "vllm"}


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the slow tests")


def runs_slow_tests(config):
    return bool(config.getoption("--slow") or os.environ.get("VTC_NO_SKIPS"))


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        return "shared" in item.fixturenames or SLOW_MARKS & {m.name for m in item.iter_markers()}

    if not runs_slow_tests(config):
        config.hook.pytest_deselected(items=list(filter(is_slow, items)))
        items[:] = [item for item in items if not is_slow(item)]


def pytest_terminal_summary(terminalreporter, config):
    if not runs_slow_tests(config):
        terminalreporter.write_line(
            "The slow tests were skipped, with all that need Docker, vLLM or the data in "
            "../shared. Add --slow to run them."
        )


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the third-party data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def docker():
    def works(*command):
        return subprocess.run(["docker", *command], capture_output=True).returncode == 0

    if not (shutil.which("docker") and works("info") and works("compose", "version")):
        pytest.skip("needs a Docker engine with Compose")


@pytest.fixture(scope="session")
def cpp():
    if sys.platform != "linux":
        pytest.skip("needs Linux")
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    header = subprocess.run(
        ["g++", "-E", "-x", "c", "-"], input=b"#include <seccomp.h>", capture_output=True
    )
    if header.returncode:
        pytest.skip("needs libseccomp-dev")


@pytest.fixture(autouse=True)
def data_dir(tmp_path, monkeypatch):
    """No test sees or changes the user's own editions."""
    monkeypatch.setenv("VTC_DATA", str(tmp_path / "vtc-data"))
    return tmp_path / "vtc-data"


class Finished(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return json.loads(self.out)


@pytest.fixture
def vtc(capsys, monkeypatch, tmp_path):
    """Runs the command line in `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["vtc", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Finished(ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def file_server(tmp_path):
    """A folder, and the loopback address that serves it."""
    folder = tmp_path / "served"
    folder.mkdir()
    with serving(partial(SimpleHTTPRequestHandler, directory=folder)) as address:
        yield folder, address


@pytest.fixture
def stub(tmp_path, monkeypatch):
    for variable in ("XDG_DATA_HOME", "XDG_CACHE_HOME"):  # where Inspect keeps traces and replies
        monkeypatch.setenv(variable, str(tmp_path / "inspect"))
    server = Stub()
    with serving(server.handler()) as address:
        server.address = f"{address}/v1"
        yield server


@pytest.fixture
def draw(vtc, stub, tmp_path):
    """Draws from the stub server, one request at a time. Gives coverage and scored draws."""

    def run(task, instance, *settings):
        model = ("model=openai-api/local/stub", f"base_url={stub.address}", "connections=1")
        study = (f"task={task}", "edition=sample", f"instances=[{instance}]")
        result = vtc("generate", *model, *study, *settings, "--format=json")
        assert result.code == 0, result.err
        return result.rows, read_jsonl(next(tmp_path.glob("output/scored/*/*/*.jsonl")))

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("VTC_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which VTC_NO_SKIPS forbids: {report.longrepr[2]}"
    return report
