"""Pulls or builds an instance's image on demand, remembers which it was, and bounds the disk."""

import io
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
from docker.errors import APIError, ImageNotFound
from docker.utils import create_archive
from pydantic import BaseModel

from vtc.errors import Incomplete, InputError
from vtc.tasks.repair import engine
from vtc.tasks.repair.build import build_context
from vtc.tasks.repair.target import Recipe, Target
from vtc.utils.console import notice
from vtc.utils.fingerprint import fingerprint
from vtc.utils.jsonl import read_document, write_document
from vtc.utils.validation import validate

DISK_VARIABLE = "VTC_REPAIR_DISK_GB"
DEFAULT_DISK_GB = "50"
# The same as in the project's Dockerfile, which an installed package does not have.
BASE_IMAGE = (
    "docker.io/library/debian:bookworm-20261123-slim"
    "@sha256:e67eeead736ff7bbe258ef088bff683635c561b1fcfefad0806c1df4ab49ce0e"
)
# PatchEval publishes no other. An engine would otherwise ask for its own.
PULLED_PLATFORM = "linux/amd64"
# Scoring pulls ahead, so the image in use, the next one and the one after it must all stay.
ALWAYS_KEPT = 3


class Image(BaseModel):
    digest: str  # `name@sha256:...` in its registry, or the id of a local image
    id: str
    pulled_as: str | None = None  # set only while we hold it, and may therefore remove it


@dataclass(frozen=True)
class Images:
    """Keeps a record in `folder` of each image that was pulled or built."""

    folder: Path

    def known(self, target: Target) -> Image | None:
        """Returns the image that was last used. It need not be on this machine any more."""
        path = self._record(target)
        image = _read(path) if path.is_file() else None
        # A tag that no registry vouches for is the user's own, and means what it means now.
        return image if image and (target.recipe or "@" in image.digest) else None

    def present(self, target: Target) -> Image | None:
        """Returns the image that was last used, if it is still on this machine."""
        with engine.doing(f"get the image of {target.cve}") as api:
            return image if (image := self.known(target)) and _inspect(api, image.id) else None

    def fetch(self, target: Target) -> Image:
        """Returns an instance's image, and pulls or builds it if it is not on this machine."""
        bound, path = _disk_bound(), self._record(target)
        # An image that is here must not wait for the pull of another.
        if (image := self.present(target)) is None:
            lock = filelock.FileLock(self.folder / "lock")
            with engine.doing(f"get the image of {target.cve}") as api, lock:
                image = self.present(target) or self._obtain(api, target)
                write_document(path, image.model_dump())
                self._trim(api, bound)
        path.touch()  # marks it as recently used
        return image

    def _obtain(self, api: Any, target: Target) -> Image:
        recipe = target.recipe
        return _build(api, target, recipe) if recipe else _pull(api, target, self.known(target))

    def _record(self, target: Target) -> Path:
        origin = build_context(target, target.recipe) if target.recipe else target.image
        return self.folder / f"{fingerprint(origin)}.json"

    def _trim(self, api: Any, bound: float) -> None:
        """Removes the least recently used images, but only those that were pulled from here."""
        paths = sorted(self.folder.glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
        held = [(path, image) for path in paths if (image := _read(path)).pulled_as]
        # On the containerd store, inspecting an image may give only its compressed size. The list
        # also counts the unpacked layers.
        sizes = {each["Id"]: each["Size"] for each in api.images()} if held else {}
        excess = sum(sizes.get(image.id, 0) for _, image in held) - bound
        for path, image in held[:-ALWAYS_KEPT]:
            if excess > 0:
                with suppress(APIError):  # a container is using it
                    with suppress(ImageNotFound):
                        api.remove_image(image.pulled_as)
                    write_document(path, Image(digest=image.digest, id=image.id).model_dump())
                    excess -= sizes.get(image.id, 0)


def _read(path: Path) -> Image:
    return validate(Image, read_document(path), str(path))


def _disk_bound() -> float:
    text = os.environ.get(DISK_VARIABLE) or DEFAULT_DISK_GB
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text):
        raise InputError(f"{DISK_VARIABLE} is {text!r}, and must be a number of gigabytes.")
    return float(text) * 1e9


def _inspect(api: Any, name: str) -> Any:
    try:
        return api.inspect_image(name)
    except ImageNotFound:
        return None


def _pull(api: Any, target: Target, earlier: Image | None) -> Image:
    # A tag can move, so a second pull asks for the digest of the first.
    name = earlier.digest if earlier else str(target.image)
    missing = _inspect(api, name) is None
    if missing:
        notice(f"Pulling {name}")
        events = api.pull(name, platform=PULLED_PLATFORM, stream=True, decode=True)
        _follow(events, f"pull {name}")
    facts = api.inspect_image(name)
    digests = facts.get("RepoDigests") or []
    own = (digest for digest in digests if name.startswith(digest.partition("@")[0]))
    return Image(digest=next(own, facts["Id"]), id=facts["Id"], pulled_as=name if missing else None)


def recipe_tag(target: Target, recipe: Recipe) -> str:
    """Returns the tag of a recipe's image, which changes with anything that goes into it."""
    return f"vtc-repair:{fingerprint(build_context(target, recipe))}"


def _build(api: Any, target: Target, recipe: Recipe) -> Image:
    tag = recipe_tag(target, recipe)
    if _inspect(api, tag) is None:
        notice(f"Building the image of {target.cve}")
        bundle = os.environ.get("SSL_CERT_FILE")
        files = build_context(target, recipe)
        files["ca.pem"] = Path(bundle).read_text("utf-8", "replace") if bundle else ""
        events = api.build(
            fileobj=create_archive(".", [], io.BytesIO(), extra_files=files.items()),
            custom_context=True,
            tag=tag,
            buildargs={"BASE_IMAGE": os.environ.get("BASE_IMAGE") or BASE_IMAGE},
            network_mode=os.environ.get("BUILD_NETWORK") or None,
            forcerm=True,
            decode=True,
        )
        _follow(events, f"build the image of {target.cve}")
    identity = api.inspect_image(tag)["Id"]
    return Image(digest=identity, id=identity)


def _follow(events: Iterable[dict[str, Any]], what: str) -> None:
    """Waits for a pull or a build. Docker reports a failure as an event, with the status 200."""
    log = ""
    for event in events:
        log = (log + event.get("stream", ""))[-1500:]
        if "error" in event:
            raise Incomplete(f"Docker could not {what}:\n{log}{event['error']}")
