"""What a clone needs on Windows, under SELinux and with Podman. Nothing here builds an image."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT

NO_ENV_FILE = f"--env-file={os.devnull}"
# The folder of images/ that each is built from.
SERVICES = {
    "all": "all",
    "reproduce": "base",
    "generate": "all",
    "repair": "repair",
    "node": "all",
}


def read_project():
    command = ["docker", "compose", NO_ENV_FILE, "--profile=*", "config", "--format=json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT))


@pytest.fixture
def project(docker, monkeypatch):
    """All services, as Docker Compose reads them for a user who has set no variable."""
    texts = (path.read_text() for path in [ROOT / "compose.yaml", *ROOT.glob("compose/*.yaml")])
    for name in re.findall(r"\$\{(\w+)", "".join(texts)):
        monkeypatch.delenv(name, raising=False)
    return read_project()


def bind_mounts(service):
    return [each for each in service["volumes"] if each["type"] == "bind"]


def test_a_checkout_with_windows_settings_has_the_same_bytes_and_valid_names(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git clone")
    # Git for Windows has these settings by default.
    windows = ["-c", "core.autocrlf=true", "-c", "core.eol=crlf", "-c", "core.symlinks=false"]
    for name, settings in {"here": ["-c", "core.autocrlf=false"], "windows": windows}.items():
        command = ["git", *settings, "checkout-index", "--all", f"--prefix={tmp_path / name}/"]
        subprocess.run(command, cwd=ROOT, check=True)
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]
    assert "images/install-debian" in names
    for name in names:
        assert (tmp_path / "windows" / name).read_bytes() == (tmp_path / "here" / name).read_bytes()
        assert not re.search(r'(?i)[<>:"\\|?*]|[. ](/|$)|(^|/)(con|prn|aux|nul)([./]|$)', name)
    assert len({name.lower() for name in names}) == len(names)


@pytest.mark.container
def test_by_default_only_the_docker_socket_comes_from_outside_the_clone(project):
    paths = {each["source"] for s in project["services"].values() for each in bind_mounts(s)}
    paths |= {secret["file"] for secret in project["secrets"].values()}
    ours = {path for path in paths if Path(path).is_relative_to(ROOT) and Path(path).exists()}
    assert paths - ours == {"/var/run/docker.sock"}
    assert Path(project["secrets"]["ca_bundle"]["file"]).read_bytes() == b""


@pytest.mark.container
def test_selinux_confines_all_but_repair_and_every_folder_has_a_label(project, monkeypatch):
    volumes = [v for s in project["services"].values() for v in s["volumes"]]
    assert not [each for each in volumes if each["type"] == "volume" and "bind" in each]
    for name in ("VTC_DATA_DIR", "VTC_WEIGHTS"):
        monkeypatch.setenv(name, "/a/folder")
    services = read_project()["services"]
    unlabelled = [
        (name, mount["target"])
        for name, service in services.items()
        for mount in bind_mounts(service)
        if mount.get("bind", {}).get("selinux") != "z"
    ]
    assert unlabelled == [("repair", "/var/run/docker.sock")]
    exempt = [name for name, s in services.items() if "label=disable" in s.get("security_opt", [])]
    assert exempt == ["repair"]


@pytest.mark.container
@pytest.mark.parametrize("name", [*SERVICES, "vllm"])
@pytest.mark.usefixtures("project")  # for Docker, and to unset the variables
def test_podman_compose_asks_podman_for_what_docker_compose_would_run(name, tmp_path, monkeypatch):
    if not shutil.which("podman-compose"):
        pytest.skip("needs podman-compose")
    podman, log = tmp_path / "podman", tmp_path / "log"
    podman.write_text(
        f'#!/bin/sh\necho "$* " >>{log}\n[ "$1" != --version ] || echo podman version 5.8.2\n'
    )
    podman.chmod(0o755)
    socket = tmp_path / "docker.sock"
    socket.touch()
    monkeypatch.setenv("DOCKER_SOCKET", str(socket))
    project = read_project()
    service = project["services"][name]
    profiles = [f"--profile={each}" for each in service.get("profiles", [])]
    command = ["podman-compose", NO_ENV_FILE, f"--podman-path={podman}", *profiles, "run", name]
    subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, check=True)
    calls = {line.split()[0]: line for line in log.read_text().splitlines()}

    assert f" {service['image']} " in calls["run"]
    assert ("--read-only" in calls["run"]) == service.get("read_only", False)
    for mount in bind_mounts(service):
        options = ["ro"] * mount.get("read_only", False) + ["z"] * ("selinux" in str(mount))
        expected = f"{mount['source']}:{mount['target']}:{','.join(options)}".rstrip(":")
        assert f" {expected} " in calls["run"]
    if name in SERVICES:
        assert f" --network={service['network_mode']}" in calls["run"]
        assert ["base", *re.findall(r" IMAGE=(\w+)", calls["build"])][-1] == SERVICES[name]
        assert f"src={project['secrets']['ca_bundle']['file']} " in calls["build"]
        assert (ROOT / calls["build"].split()[-1]).resolve() == ROOT
