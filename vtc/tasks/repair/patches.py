"""Finds what a submitted diff changes in a repository, or why it is no patch of it."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from vtc.tasks.repair import git
from vtc.tasks.repair.git import File, Hunk, Repository
from vtc.tasks.repair.snapshot import Snapshot
from vtc.thinking import final_reply, mentions_thinking

MAX_PATCH_CHARACTERS = 5_000_000
_FIRST_HEADER = re.compile(r"^(?:diff --git |--- )", re.MULTILINE)


class NoCredit(Exception):
    """This is raised for a diff that earns nothing. Its argument is the draw's status."""


class Patch(NamedTuple):
    text: bytes
    paths: list[str]


class Change(NamedTuple):
    path: str
    original: File | None
    hunks: list[Hunk]


def read_patch(output: str, repository: Repository) -> Patch:
    """Returns the patch in a draw's output, or raises `NoCredit`."""
    if len(output) > MAX_PATCH_CHARACTERS:
        raise NoCredit("too_long")
    # The code in a diff may well hold a thinking tag, so only what precedes it decides.
    preamble = _FIRST_HEADER.split(output, maxsplit=1)[0]
    text = final_reply(output) if mentions_thinking(preamble) else output
    if text is None:
        raise NoCredit("unfinished_thinking")
    if not text.strip():
        raise NoCredit("no_patch")
    try:
        patch = git.as_bytes(text if text.endswith("\n") else f"{text}\n")
        paths = repository.touched_paths(patch)
    except UnicodeEncodeError as error:
        raise NoCredit("broken_diff") from error
    except git.Rejected as error:
        status = "not_a_diff" if "No valid patches" in str(error) else "broken_diff"
        raise NoCredit(status) from error
    if not all(map(is_inside, paths)):
        raise NoCredit("outside_repository")
    return Patch(patch, paths)


def is_inside(path: str) -> bool:
    """Tells whether a path stays within the repository, and out of git's own folder."""
    return not {"", "..", ".git"}.intersection(path.lower().split("/"))


def ancestors(path: str) -> list[str]:
    """Returns the folders that lead to a path, without the root."""
    return [str(parent) for parent in PurePosixPath(path).parents[:-1]]


def apply_patch(patch: Patch, snapshot: Snapshot, repository: Repository) -> list[Change]:
    """Applies a patch to a repository.

    The changes are found by a new diff, so they do not depend on how the patch was written.
    """
    above = {parent for path in patch.paths for parent in ancestors(path)}
    originals = {path: file for path in {*patch.paths, *above} if (file := snapshot.file(path))}
    if any(path in above and file.mode == git.LINK for path, file in originals.items()):
        raise NoCredit("outside_repository")
    tree = repository.stage(originals)
    try:
        repository.apply(patch.text)
    except git.Rejected as error:
        leaves = "beyond a symbolic link" in str(error)
        raise NoCredit("outside_repository" if leaves else "does_not_apply") from error
    if not (changes := repository.changes(tree)):
        raise NoCredit("no_patch")
    return [Change(path, originals.get(path), hunks) for path, hunks in changes.items()]
