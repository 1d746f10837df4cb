"""Gives an instance's repository and validation, and fetches its image only when needed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import filelock

from vtc.tasks.repair.container import Limits, Result, Runner
from vtc.tasks.repair.git import as_bytes, as_text
from vtc.tasks.repair.images import Image, Images
from vtc.tasks.repair.snapshot import Snapshot, take_snapshot
from vtc.tasks.repair.target import Target
from vtc.utils.cache import CacheFile
from vtc.utils.fingerprint import fingerprint

_CACHE_VERSION = 2  # Raise it when a snapshot or a self-test would come out differently.
# An empty patch would fail at `git apply`, before any test has run.
_HARMLESS = b"--- /dev/null\n+++ b/vtc-self-test.txt\n@@ -0,0 +1 @@\n+This fixes nothing.\n"


class SelfTestFailure(NamedTuple):
    """Says how an instance failed its self-test, with the end of the test's log."""

    how: str
    log: str

    def __str__(self) -> str:
        return f"it fails its self-test, since {self.how}\n{self.log}".strip()


@dataclass
class Environment:
    """Tests patches for one instance, and caches the results by its image's digest."""

    target: Target
    workspace: Path
    limits: Limits
    workers: int = 1
    reuse_results: bool = True

    @property
    def images(self) -> Images:
        return Images(self.workspace / "images")

    @cached_property
    def image(self) -> Image:
        """Returns the image, after pulling or building it if it is not on this machine."""
        return self.images.fetch(self.target)

    @property
    def digest(self) -> str:
        """Returns the image's digest, without fetching the image if it was used before."""
        known = self.reuse_results and self.images.known(self.target)
        return (known or self.image).digest

    def snapshot(self) -> Snapshot:
        """Returns the repository's files, which are copied out of the image once."""
        with filelock.FileLock(self.workspace / "snapshots" / f"{self._key()}.lock"):
            if not self._snapshot_path().is_file():
                image = self.image.id  # first, since fetching can change the digest
                take_snapshot(image, self.target.repository, self._snapshot_path())
            return Snapshot(self._snapshot_path())

    def known_fixes(self) -> list[str]:
        """Returns the diffs that are known to pass, from the recipe or else from the image."""
        if self.target.recipe and self.target.recipe.known_fixes:
            return self.target.recipe.known_fixes
        return self.snapshot().known_fixes()

    def self_test(self) -> SelfTestFailure | None:
        """Says how validation fails to tell a fix from none, here and now, if it does."""
        results: dict[bytes, Result] = {}
        self._run([_HARMLESS, *map(as_bytes, self.known_fixes())], results.__setitem__)
        if results.pop(_HARMLESS).passed:
            return SelfTestFailure("the test passes without a fix", "")
        failed = [result for result in results.values() if not result.passed]
        # A recipe vouches for each of its fixes. Of the two in an image, one may be a leftover.
        if failed and (self.target.recipe or len(failed) == len(results)):
            return SelfTestFailure("the known fix fails", failed[0].log)
        return None

    def has_new(self, patches: Sequence[bytes]) -> bool:
        """Tells whether any of the patches has no result from after a passed self-test."""
        return len(self._stored(patches, None)) < len(set(patches))

    def validate(self, patches: Sequence[bytes], failure: str | None = None) -> list[Result]:
        """Tests some patches.

        Equal patches run once, and each result is kept as soon as it is there.

        Results from after a failed self-test are kept apart, since the machine may be to blame.
        """
        results = self._stored(patches, failure)

        def keep(patch: bytes, result: Result) -> None:
            results[patch] = result
            if self.reuse_results:
                self._cache().add({self._result_key(patch, failure): result._asdict()})

        if new := [patch for patch in dict.fromkeys(patches) if patch not in results]:
            self._run(new, keep)
        return [results[patch] for patch in patches]

    def _stored(self, patches: Sequence[bytes], failure: str | None) -> dict[bytes, Result]:
        known = self._cache().read() if self.reuse_results and patches else {}
        found = {patch: known.get(self._result_key(patch, failure)) for patch in patches}
        return {patch: Result(**fields) for patch, fields in found.items() if fields}

    def _run(self, patches: list[bytes], finished: Callable[[bytes, Result], None]) -> None:
        runner = Runner(self.image.id, self.limits)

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

    def _key(self) -> str:
        return fingerprint([_CACHE_VERSION, self.digest, self.target.repository])

    def _snapshot_path(self) -> Path:
        return self.workspace / "snapshots" / f"{self._key()}.sqlite"

    def _cache(self) -> CacheFile:
        return CacheFile(self.workspace / "results" / f"{self._key()}.log")

    def _result_key(self, patch: bytes, failure: str | None) -> str:
        return fingerprint([self.limits._asdict(), as_text(patch), *filter(None, [failure])])
