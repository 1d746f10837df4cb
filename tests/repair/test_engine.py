"""Which engine repair talks to, and what it asks of it. The engines are stubs on loopback."""

import json
import subprocess
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support import serving
from vtc.errors import Unavailable
from vtc.tasks.repair import engine
from vtc.tasks.repair.images import Images
from vtc.tasks.repair.target import Target


def arm_engine(name):
    """An engine on arm64, whose registry has an image for amd64 only."""
    pulled = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path.endswith("/version"):
                self.reply(200, {"ApiVersion": "1.41", "Version": name, "Arch": "arm64"})
            elif pulled:
                self.reply(200, {"Id": "sha256:pulled", "Size": 1})
            else:
                self.reply(404, {"message": "No such image"})

        def do_POST(self):
            query = parse_qs(urlsplit(self.path).query)
            if query.get("platform") == ["linux/amd64"]:
                pulled.append(query)
                self.reply(200, {"status": "Downloaded"})
            else:
                self.reply(200, {"error": "no matching manifest for linux/arm64"})

        def reply(self, status, document):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

    return Handler


@pytest.fixture
def engines(tmp_path, monkeypatch):
    """The addresses of three engines, for a user whose Docker has no settings yet."""
    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
    engine.client.cache_clear()
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(serving(arm_engine(name))).replace("http:", "tcp:")
            for name in ("desktop", "colima", "named")
        }
    engine.client.cache_clear()


@pytest.mark.container
def test_the_engine_is_the_one_that_the_docker_command_uses(docker, engines, monkeypatch):
    def context(*arguments):
        return subprocess.check_output(["docker", "context", *arguments], text=True).strip()

    def assert_both_use(name):
        engine.client.cache_clear()
        assert engine.client().version()["Version"] == name
        assert context("inspect", "--format={{.Endpoints.docker.Host}}") == engines[name]

    for name in ("desktop", "colima"):
        context("create", name, f"--docker=host={engines[name]}")
    context("use", "desktop")
    assert_both_use("desktop")
    monkeypatch.setenv("DOCKER_CONTEXT", "colima")
    assert_both_use("colima")
    monkeypatch.setenv("DOCKER_HOST", engines["named"])
    assert_both_use("named")


def test_a_missing_context_is_named_and_no_other_engine_stands_in(engines, monkeypatch):
    monkeypatch.setenv("DOCKER_CONTEXT", "removed")
    with pytest.raises(Unavailable, match="context 'removed' not found"):
        engine.client()


def test_an_engine_on_arm64_pulls_the_image_for_amd64(engines, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", engines["named"])
    fields = {"cve": "CVE-0", "description": "", "cwes": {}, "language": "Go"}
    target = Target(**fields, repository="Repo", image="localhost/cve:0")
    assert Images(tmp_path / "images").fetch(target).id == "sha256:pulled"
