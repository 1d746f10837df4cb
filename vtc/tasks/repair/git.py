"""Makes and applies diffs in git's index alone, so no file is written where a model chose."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vtc.errors import Incomplete, Unavailable

REGULAR, EXECUTABLE, LINK = "100644", "100755", "120000"

# The user's own configuration must not change a diff.
_ENVIRONMENT = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": "C"}
_DIFF = ("--text", "--no-renames", "--diff-algorithm=myers", "--indent-heuristic")
# A last line that only gains its line end is not changed.
_LINES = ("diff", "--unified=0", "--ignore-cr-at-eol", *_DIFF)
_HUNK = re.compile(rb"^@@ -(\d+)(?:,(\d+))? .*\n((?:[-+\\].*\n)*)", re.MULTILINE)
_OUR_FAULT = re.compile(
    rb": (?:No space left|Disk quota|Input/output error|Too many open files|Out of memory"
    rb"|Cannot allocate memory|Read-only file system)"
)


class File(NamedTuple):
    mode: str
    content: bytes


class Hunk(NamedTuple):
    """Removes `length` lines from line `start` on. A length of 0 inserts after that line."""

    start: int
    length: int
    lines: bytes  # each after its sign


class Rejected(Exception):
    """This is raised if git does not accept a patch."""


def as_bytes(text: str) -> bytes:
    """Reverses `as_text`."""
    return text.encode(errors="surrogateescape")


def as_text(data: bytes) -> str:
    """Decodes bytes. Those that are not UTF-8 survive as lone surrogates, which JSON can hold."""
    return data.decode(errors="surrogateescape")


def version() -> str:
    """Returns git's version, or raises `Unavailable`."""
    if shutil.which("git") is None:
        raise Unavailable(
            "Repository repair needs git. Install it, or use `docker compose run repair ...`."
        )
    return subprocess.check_output(["git", "--version"], text=True).split()[2]


@contextmanager
def scratch_repository() -> Iterator["Repository"]:
    """Yields an empty repository, which is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="vtc-git-") as name:
        folder = Path(name)
        # All that `git init` would do, without its process.
        for part in ("objects", "refs"):
            (folder / part).mkdir()
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        (folder / "config").write_text("[core]\nbare=true\nprotectNTFS=false\nprotectHFS=false\n")
        yield Repository(folder)


class Repository:
    """Runs git on a repository that has an index and no working tree."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def touched_paths(self, patch: bytes) -> list[str]:
        """Returns the paths that a patch names, or raises `Rejected`."""
        # A rename is listed under its new name only, so the reverse patch gives the old one.
        numstat = partial(self._git, "apply", "--numstat", "-z", stdin=patch)
        entries = (numstat() + numstat("--reverse")).split(b"\0")[:-1]
        return sorted({as_text(entry.split(b"\t", 2)[2]) for entry in entries})

    def stage(self, files: Mapping[str, File]) -> str:
        """Makes these files the whole index, and returns their tree."""
        (self._folder / "index").unlink(missing_ok=True)
        for number, file in enumerate(files.values()):
            (self._folder / str(number)).write_bytes(file.content)
        names = "".join(f"{number}\n" for number in range(len(files))).encode()
        blobs = self._git("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names).split()
        entries = (
            b"%s %s\t%s\0" % (file.mode.encode(), blob, as_bytes(path))
            for (path, file), blob in zip(files.items(), blobs, strict=True)
        )
        self._git("update-index", "-z", "--index-info", stdin=b"".join(entries))
        return self._git("write-tree").decode().strip()

    def apply(self, patch: bytes) -> None:
        """Applies a patch to the index, or raises `Rejected`."""
        self._git("apply", "--cached", "--whitespace=nowarn", stdin=patch)

    def diff(self, tree: str) -> bytes:
        """Returns the diff from that tree to the index."""
        return self._git("diff-index", "--cached", "--patch", "--abbrev=7", *_DIFF, tree)

    def changes(self, tree: str) -> dict[str, list[Hunk]]:
        """Returns the changes by path.

        A file that is new, or changes only in mode, has no hunks.
        """
        fields = self._git("diff-index", "--cached", "-z", "--no-renames", tree).split(b"\0")[:-1]
        changes: dict[str, list[Hunk]] = {}
        for about, path in zip(fields[::2], fields[1::2], strict=True):
            _, _, old, new, kind = about.decode().split()
            if kind == "D":
                new = self._git("hash-object", "-w", "--stdin").decode().strip()
            diff = self._git(*_LINES, old, new) if kind in "MD" else b""
            changes[as_text(path)] = [
                Hunk(int(start), int(count or 1), line)
                for start, count, line in _HUNK.findall(diff)
            ]
        return changes

    def tracked(self, index: bytes) -> list[str]:
        """Returns the paths in another repository's index file."""
        (self._folder / "index").write_bytes(index)
        return as_text(self._git("ls-files", "-z")).split("\0")[:-1]

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        environment = _ENVIRONMENT | {"PATH": os.environ["PATH"], "GIT_DIR": str(self._folder)}
        done = subprocess.run(
            ["git", *arguments], input=stdin, capture_output=True, cwd=self._folder, env=environment
        )
        # Some contradictory headers make git fail an assertion.
        has_refused = done.returncode > 0 or done.returncode == -signal.SIGABRT
        if arguments[0] == "apply" and has_refused and not _OUR_FAULT.search(done.stderr):
            raise Rejected(done.stderr.decode(errors="replace"))
        if done.returncode:
            raise Incomplete(f"git {arguments[0]} failed ({done.returncode}): {done.stderr!r:.300}")
        return done.stdout
