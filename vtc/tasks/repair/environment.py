"""One instance's repository and validation. Its image is fetched only when something needs it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import filelock

from vtc.errors import Unavailable
from vtc.tasks.repair.container import Limits, Result, Runner
from vtc.tasks.repair.git import as_bytes, as_text
from vtc.tasks.repair.images import Image, Images, recipe_tag
from vtc.tasks.repair.snapshot import Snapshot, take_snapshot
from vtc.tasks.repair.target import Target
from vtc.utils.cache import CacheFile
from vtc.utils.fingerprint import fingerprint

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

    def built_tags(self) -> list[str]:
        """None for an image that is pulled: PatchEval's are not ours to pass on."""
        if not self.target.recipe:
            return []
        self._images.fetch(self.target)
        return [recipe_tag(self.target, self.target.recipe)]

    def known_fixes(self) -> list[str]:
        if self.target.recipe and self.target.recipe.known_fixes:
            return self.target.recipe.known_fixes
        return [fix] if (fix := self.snapshot().known_fix()) else []

    def self_test(self) -> None:
        """Raises `Unavailable` unless validation tells a fix from none, here and now."""

        def check(patch: bytes, result: Result) -> None:
            if result.passed and patch == _HARMLESS:
                raise Unavailable(f"{self.target.cve} passes its test without a fix")
            if not result.passed and patch != _HARMLESS:
                raise Unavailable(f"a known fix of {self.target.cve} fails here:\n{result.log}")

        self._run([_HARMLESS, *map(as_bytes, self.known_fixes())], check)

    def has_new(self, patches: Sequence[bytes]) -> bool:
        """Tells whether any of the patches has no stored result."""
        return len(self._stored(patches)) < len(set(patches))

    def validate(self, patches: Sequence[bytes]) -> list[Result]:
        """Equal patches run once, and each result is kept as soon as it is there."""
        results = self._stored(patches)

        def keep(patch: bytes, result: Result) -> None:
            results[patch] = result
            if self.reuse_results:
                self._cache().add({self._result_key(patch): result._asdict()})

        if new := [patch for patch in dict.fromkeys(patches) if patch not in results]:
            self._run(new, keep)
        return [results[patch] for patch in patches]

    def _stored(self, patches: Sequence[bytes]) -> dict[bytes, Result]:
        known = self._cache().read() if self.reuse_results and patches else {}
        found = {patch: known.get(self._result_key(patch)) for patch in patches}
        return {patch: Result(**fields) for patch, fields in found.items() if fields}

    def _run(self, patches: list[bytes], finished: Callable[[bytes, Result], None]) -> None:
        runner = Runner(self._image.id, self.limits)

        def is_settled(patch: bytes) -> bool:
            result = runner.run(patch)
            # A limit that was hit beside other containers is not yet the patch's fault.
            if settled := result.passed or not result.hit_a_limit:
                finished(patch, result)
            return settled

        with ThreadPoolExecutor(self.workers) as pool:
            try:
                settled = list(pool.map(is_settled, patches))
            except BaseException:
                runner.stop()
                raise
        for patch, done in zip(patches, settled, strict=True):
            if not done:
                finished(patch, runner.run(patch))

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

    def _cache(self) -> CacheFile:
        return CacheFile(self.workspace / "results" / f"{self._key()}.log")

    def _result_key(self, patch: bytes) -> str:
        return fingerprint([asdict(self.limits), as_text(patch)])
