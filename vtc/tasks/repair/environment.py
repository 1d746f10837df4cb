"""One instance's repository and validation. Its image is fetched only when something needs it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import filelock

from vtc.errors import Unavailable
from vtc.fingerprint import fingerprint
from vtc.records.jsonl import read_document, write_document
from vtc.tasks.repair.container import Limits, Result, Runner
from vtc.tasks.repair.git import as_bytes, as_text
from vtc.tasks.repair.images import Image, Images
from vtc.tasks.repair.snapshot import Snapshot, take_snapshot
from vtc.tasks.repair.target import Target

# An empty patch would fail at `git apply`, before any test has run.
_HARMLESS = b"--- /dev/null\n+++ b/vtc-self-test.txt\n@@ -0,0 +1 @@\n+This fixes nothing.\n"


@dataclass
class Environment:
    target: Target
    workspace: Path
    limits: Limits
    workers: int = 1
    reuse_results: bool = True

    @property
    def digest(self) -> str:
        known = self.reuse_results and self._images.known(self.target)
        return (known or self._image).digest

    def snapshot(self) -> Snapshot:
        with filelock.FileLock(self.workspace / "snapshots" / f"{self._key()}.lock"):
            if not self._snapshot_path().is_file():
                image = self._image.id  # first, since fetching can change the digest
                take_snapshot(image, self.target.repository, self._snapshot_path())
            return Snapshot(self._snapshot_path())

    def known_fixes(self) -> list[str]:
        if self.target.recipe and self.target.recipe.known_fixes:
            return self.target.recipe.known_fixes
        return [fix] if (fix := self.snapshot().known_fix()) else []

    def self_test(self) -> None:
        """Raises `Unavailable` unless validation tells a fix from none on this machine."""
        patches = [_HARMLESS, *map(as_bytes, self.known_fixes())]
        for patch, result in zip(patches, self.validate(patches), strict=True):
            if result.passed == (patch == _HARMLESS):
                self._result_path(patch).unlink()  # the cause may be gone next time
                raise Unavailable(
                    f"{self.target.cve} passes its test without a fix"
                    if result.passed
                    else f"a known fix of {self.target.cve} fails here:\n{result.log}"
                )

    def validate(self, patches: Sequence[bytes]) -> list[Result]:
        """Equal patches run once."""
        results = {patch: self._remembered(patch) for patch in patches}
        if todo := [patch for patch, result in results.items() if result is None]:
            runner = Runner(self._image.id, self.limits)

            def run(patch: bytes, *, alone: bool = False) -> None:
                result = runner.run(patch)
                if result.passed or alone or not result.hit_a_limit:
                    results[patch] = result
                    write_document(self._result_path(patch), result._asdict())

            with ThreadPoolExecutor(self.workers) as pool:
                try:
                    list(pool.map(run, todo))
                except BaseException:
                    runner.stop()
                    raise
            # A limit that was hit beside other containers is not yet the patch's fault.
            for patch in todo:
                if results[patch] is None:
                    run(patch, alone=True)
        return [result for patch in patches if (result := results[patch]) is not None]

    @property
    def _images(self) -> Images:
        return Images(self.workspace / "images")

    @cached_property
    def _image(self) -> Image:
        return self._images.fetch(self.target)

    def _key(self) -> str:
        return fingerprint([self.digest, self.target.repository])

    def _snapshot_path(self) -> Path:
        return self.workspace / "snapshots" / f"{self._key()}.sqlite"

    def _result_path(self, patch: bytes) -> Path:
        name = fingerprint([asdict(self.limits), as_text(patch)])
        return self.workspace / "results" / self._key() / f"{name}.json"

    def _remembered(self, patch: bytes) -> Result | None:
        path = self._result_path(patch)
        return Result(**read_document(path)) if self.reuse_results and path.is_file() else None
