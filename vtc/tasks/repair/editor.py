"""Defines the agent's tools. Their docstrings are what the model reads.

They work on a snapshot and on edits held in memory, so there is no file system to leave.
"""

import heapq
import posixpath
from collections.abc import Iterable

from vtc.tasks.interface import Tool, ToolMisuse
from vtc.tasks.repair import git
from vtc.tasks.repair.git import File, as_bytes, as_text
from vtc.tasks.repair.patches import ancestors, is_inside
from vtc.tasks.repair.snapshot import MAX_FILE_BYTES, OPAQUE, Snapshot

PAGE_CHARACTERS = 12_000
MAX_READ_LINE_LENGTH = 2000
MAX_FOUND_LINE_LENGTH = 200


class Editor:
    """Lets a model read and edit one repository, and holds the diff that it submits."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._edited: dict[str, File] = {}
        self.submitted: str | None = None

    @property
    def tools(self) -> list[Tool]:
        return [self.list_files, self.search, self.read_file, self.edit_file, self.submit]

    def list_files(self, path: str = "", start: int = 1) -> str:
        """List a folder. The names of folders end in a slash.

        Args:
            path: The folder. Leave it out for the root.
            start: The number of the first entry to show.
        """
        folder = _tidy(path)
        if not (paths := self._below(folder)):
            raise ToolMisuse(f"There is no folder {path!r}.")
        rests = (each.removeprefix(folder).lstrip("/").partition("/") for each in paths)
        names = sorted({name + slash for name, slash, _ in rests})
        start = max(start, 1)
        if start > len(names):
            raise ToolMisuse(f"The folder has {len(names)} entries.")
        return _page(names[start - 1 :], start, "Go on with start={}.")

    def search(self, text: str, path: str = "") -> str:
        """Find the lines that contain a text. Letter case matters.

        Args:
            text: The exact text, within one line. It is not a regular expression.
            path: The folder or file to search. Leave it out for the whole repository.
        """
        if not text or "\n" in text:
            raise ToolMisuse("Give a text within one line.")
        wanted, place = _encoded(text), _tidy(path)
        matches = (
            f"{name}:{number}: {_shown(line, MAX_FOUND_LINE_LENGTH)}"
            for name, file in self._candidates(wanted, place)
            if file.mode != git.LINK and file.content != OPAQUE
            for number, line in enumerate(file.content.split(b"\n"), 1)
            if wanted in line
        )
        return _page(matches, 1, "There are more; narrow the search.") or "No line contains that."

    def read_file(self, path: str, start_line: int = 1) -> str:
        """Read a file. Each line is shown after its number and a tab.

        Args:
            path: The file.
            start_line: The first line to show.
        """
        lines = self._text_file(_tidy(path)).content.removesuffix(b"\n").split(b"\n")
        start = max(start_line, 1)
        if start > len(lines):
            raise ToolMisuse(f"The file has {len(lines)} lines.")
        numbered = (
            f"{number}\t{_shown(line, MAX_READ_LINE_LENGTH)}"
            for number, line in enumerate(lines[start - 1 :], start)
        )
        return _page(numbered, start, f"Of {len(lines)} lines. Go on with start_line={{}}.")

    def edit_file(self, path: str, old_text: str, new_text: str) -> str:
        """Replace a text that occurs exactly once in a file, or create a file.

        Args:
            path: The file.
            old_text: The exact text to replace, without line numbers. Empty to create the file.
            new_text: The text to put in its place.
        """
        name, old, new = _tidy(path), _encoded(old_text), _encoded(new_text)
        if not old and self._file(name) is None:
            if self._below(name) or any(map(self._file, ancestors(name))):
                raise ToolMisuse("That path is a folder, or leads through a file or a link.")
            file = File(git.REGULAR, new)
        else:
            mode, content = self._text_file(name)
            file = File(mode, _replaced(content, old, new))
        if len(file.content) > MAX_FILE_BYTES:
            raise ToolMisuse("The file would be too large.")
        self._edited[name] = file
        return "Done."

    def submit(self) -> str:
        """Submit your edits as the final patch. This ends the task."""
        if self.submitted is None:
            originals = {path: self._snapshot.file(path) for path in self._edited}
            with git.scratch_repository() as repository:
                tree = repository.stage({path: file for path, file in originals.items() if file})
                repository.stage(self._edited)
                self.submitted = as_text(repository.diff(tree))
        return "Submitted."

    def _file(self, path: str) -> File | None:
        return self._edited.get(path) or self._snapshot.file(path)

    def _text_file(self, path: str) -> File:
        if (file := self._file(path)) is None:
            raise ToolMisuse(f"There is no file {path!r}.")
        if file.mode == git.LINK:
            raise ToolMisuse(f"That is a symbolic link to {_shown(file.content, 200)!r}.")
        if file.content == OPAQUE:
            raise ToolMisuse("That file is binary, or too large.")
        return file

    def _below(self, folder: str) -> list[str]:
        return [*self._snapshot.paths(folder), *self._edited_below(folder)]

    def _edited_below(self, folder: str) -> list[str]:
        return sorted(path for path in self._edited if not folder or path.startswith(f"{folder}/"))

    def _candidates(self, text: bytes, place: str) -> Iterable[tuple[str, File]]:
        if file := self._file(place):
            return [(place, file)]
        if place and not self._below(place):
            raise ToolMisuse(f"There is no folder or file {place!r}.")
        stored = self._snapshot.containing(text, place)
        unedited = (pair for pair in stored if pair[0] not in self._edited)
        edited = ((path, self._edited[path]) for path in self._edited_below(place))
        return heapq.merge(unedited, edited)


def _tidy(path: str) -> str:
    """Returns a path as it leads from the root, or "" for the root itself."""
    tidy = posixpath.normpath(path.lstrip("/") or ".")
    if tidy == ".":
        return ""
    if not (is_inside(tidy) and tidy.isprintable() and len(tidy) <= 1000):
        raise ToolMisuse("That path is not in the repository.")
    return tidy


def _encoded(text: str) -> bytes:
    if "\0" in text:
        raise ToolMisuse("A text cannot hold a null character.")
    return text.encode(errors="replace")


def _replaced(content: bytes, old: bytes, new: bytes) -> bytes:
    # The model is shown no carriage returns, and must not change a file's line ends by chance.
    if b"\r\n" in content and (old not in content or b"\n" not in content.replace(b"\r\n", b"")):
        old, new = (text.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for text in (old, new))
    if content and not old:
        raise ToolMisuse("The file exists. Give the text to replace.")
    first = content.find(old)
    if first < 0:
        raise ToolMisuse("old_text is not in the file.")
    if content.find(old, first + 1) >= 0:
        raise ToolMisuse("old_text is in the file more than once. Give more of it.")
    return content.replace(old, new)


def _shown(line: bytes, longest: int) -> str:
    text = line.removesuffix(b"\r").decode(errors="replace")
    return text if len(text) <= longest else f"{text[:longest]} [the line goes on]"


def _page(lines: Iterable[str], start: int, more: str) -> str:
    """Joins the lines that fit on a page. `more` is given the number of the first that does not."""
    shown, room = [], PAGE_CHARACTERS
    for number, line in enumerate(lines, start):
        room -= len(line) + 1
        shown.append(line if room >= 0 else f"[{more.format(number)}]")
        if room < 0:
            break
    # A file's name need not be UTF-8, and a request must be.
    return as_bytes("\n".join(shown)).decode(errors="replace")
