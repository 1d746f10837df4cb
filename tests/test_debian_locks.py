"""Locking Debian's packages and installing them, with a mirror and a snapshot on loopback."""

import hashlib
import os
import re
import shutil
import subprocess
import uuid
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from tests.support import ROOT, serving
from vtc.tasks.repair.images import BASE_IMAGE

SNAPSHOT = "snapshot/20200103T000000Z"  # two days after the release's date
# Debian rebuilds a package for one architecture under a version of its own.
LOCKED = {"amd64": "1:1.0", "arm64": "1:1.0+b1"}
NEWER = {"amd64": "1:2.0", "arm64": "1:2.0"}
EXPIRED = "Valid-Until: Wed, 08 Jan 2020 00:00:00 UTC\n"


class Debian:
    """Repositories of a made-up compiler and its library, and a copy of our scripts."""

    def __init__(self, folder, address):
        self.folder, self.address = folder, address
        self.images = folder / "images"
        for name, package in {"base": "vtc-library", "task": "vtc-compiler"}.items():
            (self.images / name).mkdir(parents=True)
            (self.images / name / "packages.txt").write_text(f"{package}\n")
        for script in ("lock-debian", "install-debian"):
            shutil.copy(ROOT / "images" / script, self.images)

    def publish(self, where, versions, release="", description="made up"):
        root = self.folder / where
        shutil.rmtree(root, ignore_errors=True)
        release += "Suite: bookworm\nDate: Wed, 01 Jan 2020 10:00:00 UTC\nSHA256:\n"
        for architecture, version in versions.items():
            common = f"Version: {version}\nArchitecture: {architecture}\nMaintainer: vtc\n"
            common += f"Description: {description}\n"
            depends = {
                "vtc-compiler": f"Depends: vtc-headers, vtc-library (= {version})\n",
                "vtc-headers": "",
                "vtc-library": "",
            }
            entries = (_package(root, f"Package: {n}\n{common}{d}") for n, d in depends.items())
            index = "\n".join(entries).encode()
            name = f"main/binary-{architecture}/Packages"
            (root / "dists/bookworm" / name).parent.mkdir(parents=True)
            (root / "dists/bookworm" / name).write_bytes(index)
            release += f" {hashlib.sha256(index).hexdigest()} {len(index)} {name}\n"
        (root / "dists/bookworm/Release").write_text(release)

    def lock(self, *arguments):
        mirror = {"DEBIAN_MIRROR": f"[trusted=yes] {self.address}/mirror"}
        command = ["sh", self.images / "lock-debian", *arguments]
        return subprocess.run(command, env=os.environ | mirror, capture_output=True, text=True)

    def use_mirror(self):
        """The command that leaves a container with the loopback mirror as its only source."""
        source = f"deb [trusted=yes] {self.address}/mirror bookworm main"
        return f"rm -f /etc/apt/sources.list.d/* && echo '{source}' >/etc/apt/sources.list"

    def install(self, before="true", **variables):
        """Returns the exit status, the releases of the installed packages, and the messages."""
        script = f"""{self.use_mirror()} && {{ {before}; }} >&2 || exit 99
            sh /images/install-debian /images/task >&2
            status=$?
            dpkg-query --show --showformat='${{Version}} ' 'vtc-*'
            exit $status"""
        variables["DEBIAN_SNAPSHOT"] = f"{self.address}/snapshot"
        command = ["docker", "run", "--rm", "--network=host", f"--volume={self.images}:/images:z"]
        command += [f"--env={name}={value}" for name, value in variables.items()]
        command += [os.environ.get("BASE_IMAGE", BASE_IMAGE), "sh", "-c", script]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, re.findall(r"1:(\d\.0)", done.stdout), done.stderr


def _package(root, control):
    """Builds an empty package in the repository, and returns its entry for the index."""
    name = uuid.uuid4().hex
    (root / name / "DEBIAN").mkdir(parents=True, mode=0o755)
    (root / name / "DEBIAN/control").write_text(control)
    build = ["dpkg-deb", "--root-owner-group", "--build", root / name]
    # With a fixed time, the same package has the same bytes in every repository.
    environment = os.environ | {"SOURCE_DATE_EPOCH": "1"}
    subprocess.run(build, env=environment, check=True, capture_output=True)
    packed = (root / f"{name}.deb").read_bytes()
    checksum = hashlib.sha256(packed).hexdigest()
    return f"{control}Filename: {name}.deb\nSize: {len(packed)}\nSHA256: {checksum}\n"


@pytest.fixture
def debian(tmp_path):
    """The locks were made from the mirror, which still has those versions."""
    if not shutil.which("apt-get"):
        pytest.skip("needs apt")
    with serving(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as address:
        made = Debian(tmp_path, address)
        made.publish("mirror", LOCKED)
        assert (done := made.lock()).returncode == 0, done.stderr
        yield made


def test_a_lock_has_every_dependency_for_each_architecture_and_no_address(debian):
    text = (debian.images / "task/packages-lock.txt").read_text()
    _, snapshot, *lines = (line.split() for line in text.splitlines())
    assert "/".join(snapshot) == SNAPSHOT
    assert [line[:2] for line in lines] == [
        [architecture, f"vtc-{name}={version}"]
        for architecture, version in LOCKED.items()
        for name in ("compiler", "headers", "library")
    ]
    files = debian.folder.glob("mirror/*.deb")
    assert {line[2] for line in lines} == {
        hashlib.sha256(f.read_bytes()).hexdigest() for f in files
    }
    assert "127.0.0.1" not in text


@pytest.mark.parametrize("name", ["task/packages.txt", "task/packages-lock.txt"])
def test_the_check_finds_a_changed_list_or_an_edited_lock(debian, name):
    assert debian.lock("--check").returncode == 0
    with (debian.images / name).open("a") as file:
        file.write("vtc-headers\n")
    done = debian.lock("--check")
    assert (done.returncode, "task/packages-lock.txt is out of date" in done.stderr) == (1, True)


def test_repair_builds_on_the_digest_that_the_dockerfile_pins():
    assert re.fullmatch(r"\S+@sha256:[0-9a-f]{64}", BASE_IMAGE)
    assert f"\nARG BASE_IMAGE={BASE_IMAGE}\n" in (ROOT / "Dockerfile").read_text()


@pytest.mark.container
@pytest.mark.usefixtures("docker")
class TestInstalling:
    def test_the_mirror_is_enough_while_it_has_the_versions(self, debian):
        status, versions, messages = debian.install()
        assert (status, versions, "snapshot" in messages) == (0, ["1.0"] * 3, False)

    @pytest.mark.parametrize("lost", ["the versions", "the files", "the release"])
    def test_the_snapshot_supplies_what_the_mirror_has_lost(self, debian, lost):
        debian.publish(SNAPSHOT, LOCKED, release=EXPIRED)
        if lost == "the versions":
            debian.publish("mirror", NEWER)
        elif lost == "the files":
            for file in debian.folder.glob("mirror/*.deb"):
                file.unlink()
        else:
            shutil.rmtree(debian.folder / "mirror")
        assert debian.install()[:2] == (0, ["1.0"] * 3)

    def test_a_newer_package_of_the_base_image_goes_back_to_its_locked_version(self, debian):
        debian.publish(SNAPSHOT, LOCKED, release=EXPIRED)
        debian.publish("mirror", NEWER)
        newer_base = "apt-get update && apt-get install --yes vtc-library"
        assert debian.install(before=newer_base)[:2] == (0, ["1.0"] * 3)

    def test_without_the_versions_it_stops_and_names_the_variable_that_goes_on(self, debian):
        debian.publish("mirror", NEWER)
        debian.publish(SNAPSHOT, NEWER)
        for value in ("", "0", "no"):
            status, versions, messages = debian.install(ALLOW_NEWER_PACKAGES=value)
            assert (status, versions, "set ALLOW_NEWER_PACKAGES=1" in messages) == (1, [], True)
        status, versions, messages = debian.install(ALLOW_NEWER_PACKAGES=1)
        assert (status, versions, "is not used" in messages) == (0, ["2.0"] * 3, True)

    def test_another_file_under_a_locked_version_is_not_installed(self, debian):
        debian.publish("mirror", NEWER)
        debian.publish(SNAPSHOT, LOCKED, description="other bytes")
        status, versions, messages = debian.install()
        assert (status, versions, "another checksum" in messages) == (1, [], True)

    def test_a_dependency_that_the_lock_lacks_is_not_installed(self, debian):
        lock = debian.images / "task/packages-lock.txt"
        lock.write_text(re.sub(".*vtc-headers.*\n", "", lock.read_text()))
        status, versions, messages = debian.install()
        assert (status, versions) == (1, [])
        assert re.search(r"vtc-headers\S+ is not in", messages)

    def test_compose_hands_both_variables_to_the_build(self, debian):
        name = f"vtc-test-{uuid.uuid4().hex[:8]}"
        base = f"FROM {os.environ.get('BASE_IMAGE', BASE_IMAGE)}\nRUN {debian.use_mirror()}"
        build_base = ["docker", "build", "--network=none", f"--tag={name}", "-"]
        subprocess.run(build_base, input=base.encode(), check=True, capture_output=True)

        def failed_build(allow):
            variables = {
                "BASE_IMAGE": name,
                "BUILD_NETWORK": "host",
                "DEBIAN_SNAPSHOT": f"{debian.address}/snapshot",
                "ALLOW_NEWER_PACKAGES": allow,
            }
            command = ["docker", "compose", "--project-name", name, "build", "reproduce"]
            done = subprocess.run(
                command, cwd=ROOT, env=os.environ | variables, capture_output=True, text=True
            )
            assert done.returncode  # this mirror has no Python
            return done.stdout + done.stderr

        try:
            assert f"Trying {debian.address}/snapshot/20" in failed_build("")
            assert "packages-lock.txt is not used" in failed_build("1")
        finally:
            subprocess.run(["docker", "rmi", name], check=True, capture_output=True)
