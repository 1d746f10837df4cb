"""Holds what the tasks that search a frozen BM25 index have in common."""

from importlib.metadata import version
from pathlib import Path
from typing import ClassVar

from vtc.errors import Unavailable
from vtc.executor import Executor
from vtc.tasks.common.index_store import find_folder
from vtc.tasks.interface import Instance, PrepareRequest, Task
from vtc.utils.extras import require

_VERSIONS = {"bm25s": "0.3.9", "PyStemmer": "3.1.0"}


class IndexedTask(Task):
    """Is a task whose instances each name the index that their attempts search."""

    uses_tools = True
    name: ClassVar[str]
    index_field: ClassVar[str]
    """This field of an instance's data holds the fingerprint of its index."""
    indexed: ClassVar[str]
    """Messages use this word for what is in the index."""

    def toolchain(self) -> dict[str, str]:
        for module in ("bm25s", "Stemmer"):
            require(module, self.name)
        for package, wanted in _VERSIONS.items():
            if version(package) != wanted:
                raise Unavailable(
                    f"Searches repeat only under {package} {wanted}, and this is "
                    f"{version(package)}. Run `pip install '.[{self.name}]'` in vtc's folder."
                )
        return dict(_VERSIONS)

    def folders(self, instance: Instance) -> list[Path]:
        found = find_folder(self.workspace, instance.data[self.index_field])
        return [found] if found and found.is_relative_to(self.workspace) else []

    def index_folder(self, instance: Instance) -> Path:
        """Returns the folder of an instance's index, or raises `Unavailable`."""
        require("bm25s", self.name)
        fingerprint = instance.data[self.index_field]
        if not find_folder(self.workspace, fingerprint):
            # The sample needs no `vtc prepare`, and takes no time.
            self.prepare(PrepareRequest("sample", None, None, Executor()))
        if folder := find_folder(self.workspace, fingerprint):
            return folder
        raise Unavailable(
            f"Its {self.indexed} are not indexed here. Run `vtc prepare {self.name}` with its "
            "edition= and source=."
        )


def trace_place(instance: Instance) -> str:
    """Returns the words that name a faulty trace in a message."""
    return f"the 'trace' of a draw of {instance.id!r}"
