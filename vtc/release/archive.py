"""Writes one folder for deposit, which runs with no registry and no network."""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vtc.errors import CheckFailed, Incomplete, InputError, Unavailable
from vtc.records import manifest as layout
from vtc.records.editions import edition_path, read_edition
from vtc.records.files import MANIFEST
from vtc.release.verify import verify_release
from vtc.settings.compose import task_settings
from vtc.settings.options import ArchiveOptions
from vtc.tasks.registry import installed_tasks, load_task
from vtc.utils.atomic import new_folder, written
from vtc.utils.checks import FAILURES
from vtc.utils.console import notice
from vtc.utils.extras import require
from vtc.utils.fingerprint import file_sha256
from vtc.utils.jsonl import read_document, write_document
from vtc.utils.paths import bundled

# The compose services whose images are saved by default. Each has an image of its own.
SERVICES = ("reproduce", "molecule", "bugs", "repair", "diagnosis", "evidence", "verify")


def write_archive(options: ArchiveOptions) -> dict[str, str]:
    """Returns each file's checksum."""
    require("hatchling", "archive")
    clone, release = bundled(), Path(options.get("release", layout.reference_release()))
    out, services = Path(options.get("out", "output/archive")), options.get("services", SERVICES)
    commit = _clean_commit(clone)
    if any(c.verdict in FAILURES for c in verify_release(release, {})):
        raise CheckFailed(f"{release} does not verify. `vtc verify release={release}` says why.")
    version = tomllib.loads((clone / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    # Compose names the images after the folder, so these never stand in for another clone's.
    name = f"vtc-{commit[:12]}"
    with new_folder(out) as folder, tempfile.TemporaryDirectory() as scratch:
        packed = folder / "source.tar.gz"
        _run(clone, "git", "archive", f"--prefix={name}/", f"--output={packed}", commit)
        _run(Path(scratch), "tar", "-xzf", packed)
        source = Path(scratch, name)
        _run(source, sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder)
        locks = source.glob("images/**/*.txt")
        _pack(folder / "locks.tar.gz", {p.relative_to(source).as_posix(): p for p in locks})
        kept = [MANIFEST, *layout.read_manifest(release).sha256]
        _pack(folder / "release.tar.gz", {f"release/{each}": release / each for each in kept})

        images = _build_images(source, services)
        images += _images_of_instances(release, services)
        _save_images(images, folder / "images.tar.gz")
        write_document(folder / "images.json", _describe_images(images))
        shutil.copy(source / "CITATION.cff", folder)
        shutil.copy(source / "scripts" / "restore", folder / "restore.sh")
        deposit = read_document(source / ".zenodo.json") | {"version": version}
        deposit["notes"] = f"Commit {commit}. To run it without a network: sh restore.sh"
        write_document(folder / "zenodo.json", {"metadata": deposit})

        sums = {path.name: file_sha256(path) for path in sorted(folder.iterdir())}
        lines = "".join(f"{digest}  {file}\n" for file, digest in sums.items())
        (folder / "SHA256SUMS").write_bytes(lines.encode())
    return sums


def _clean_commit(clone: Path) -> str:
    if not (clone / ".git").exists():
        raise InputError("An archive is made from a git clone. Run `uv run vtc archive` in one.")
    if _run(clone, "git", "status", "--porcelain", "--untracked-files=no"):
        raise InputError(
            f"{clone} has changes that an archive would leave out. Please commit them first."
        )
    return _run(clone, "git", "rev-parse", "HEAD").strip()


def _build_images(source: Path, services: Sequence[str]) -> list[str]:
    compose_command = ("docker", "compose", "--project-name", source.name, "--profile=*")
    known = json.loads(_run(source, *compose_command, "config", "--format=json"))["services"]
    if unknown := [each for each in services if "build" not in known.get(each, {})]:
        raise InputError(
            f"There is no service {unknown[0]!r} with an image of ours. Name services of "
            "compose.yaml, such as reproduce."
        )
    for service in services:
        notice(f"Building the image of {service}")
        _run(source, *compose_command, "build", service)
    return list(dict.fromkeys(known[service]["image"] for service in services))


def _images_of_instances(release: Path, services: Sequence[str]) -> list[str]:
    tags = []
    for entry in layout.read_manifest(release).editions:
        if entry.task in services and entry.task in installed_tasks():
            task = load_task(task_settings(entry.task))
            edition = read_edition(edition_path(release, entry.task, entry.edition))
            tags += [tag for each in edition.instances.values() for tag in task.images(each)]
    return list(dict.fromkeys(tags))


def _save_images(images: Sequence[str], path: Path) -> None:
    notice(f"Saving {len(images)} images")
    command = ["docker", "save", *images]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as docker, written(path) as packed:
        assert docker.stdout
        shutil.copyfileobj(docker.stdout, packed, 1 << 20)
    if docker.returncode:
        raise Incomplete(
            "`docker save` failed. Check that the disk has room for the images, and try again."
        )


def _describe_images(images: Sequence[str]) -> list[dict[str, Any]]:
    facts = json.loads(_run(Path.cwd(), "docker", "image", "inspect", *images))
    return [
        {"image": name, "id": each["Id"], "architecture": each["Architecture"]}
        | {"layers": each["RootFS"]["Layers"]}
        for name, each in zip(images, facts, strict=True)
    ]


def _pack(path: Path, files: Mapping[str, Path]) -> None:
    """Packs files with no owner and no time, so that equal files give equal bytes."""
    with written(path) as packed, tarfile.open(fileobj=packed, mode="w|") as archive:
        for name in sorted(files):
            member = tarfile.TarInfo(name)
            member.size = files[name].stat().st_size
            with files[name].open("rb") as content:
                archive.addfile(member, content)


def _run(folder: Path, *command: str | Path) -> str:
    if not shutil.which(str(command[0])):
        raise Unavailable(
            f"An archive needs `{command[0]}`, which is not installed. Install it first."
        )
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        shown = " ".join(map(str, command))
        raise Incomplete(f"`{shown}` failed:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout
