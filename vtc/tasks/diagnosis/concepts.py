"""Builds and searches the frozen index of concepts."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from vtc.errors import InputError
from vtc.tasks.common import bm25
from vtc.tasks.common.index_store import Rows, ensure_folder
from vtc.tasks.diagnosis.names import normalise

RESULTS = 10
TYPE, DEFINITION = "type", "definition"
# An index states in its database's `user_version` how it split names into words. A search must
# repeat as the model saw it, so an index keeps its analyzer for good.
_ANALYZERS = (bm25.STEMMED_NAMES, bm25.NAMES)


class Vocabulary(NamedTuple):
    """Gives the names and details of concepts. They are read twice, as they may not fit memory."""

    names: Callable[[], Iterable[tuple[str, str]]]  # CUI and name; the preferred name first
    details: Callable[[], Iterable[tuple[str, str, str]]]  # CUI, TYPE or DEFINITION, and text
    is_open: bool  # needs no licence
    cuis: Mapping[str, list[str]] = {}  # by a term's id, and by each id that it refers to


class Concept(NamedTuple):
    names: list[str]
    types: list[str]
    definitions: list[str]


def write_concepts(workspace: Path, vocabulary: Vocabulary, *, stemming: bool = False) -> Path:
    """Builds the index unless it is there, and returns its folder.

    With `stemming`, its search stems words and drops stop words, which the paper's does not.
    """
    analyzer = bm25.STEMMED_NAMES if stemming else bm25.NAMES

    def fill(database: sqlite3.Connection, folder: Path) -> None:
        database.execute(f"PRAGMA user_version = {_ANALYZERS.index(analyzer)}")
        database.execute("CREATE TABLE names (position INTEGER PRIMARY KEY, cui, name, normal)")
        rows = ((n, *row) for n, row in enumerate(_distinct(vocabulary.names())))
        if not database.executemany("INSERT INTO names VALUES (?, ?, ?, ?)", rows).rowcount:
            raise InputError(
                "The vocabulary has no English, unsuppressed name with a CUI. Name another with "
                "task.options.vocabulary=PATH."
            )
        database.execute("CREATE TABLE details (cui, kind, text)")
        database.executemany("INSERT INTO details VALUES (?, ?, ?)", vocabulary.details())
        for table, column in (("names", "cui"), ("names", "normal"), ("details", "cui")):
            database.execute(f"CREATE INDEX {table}_{column} ON {table} ({column})")
        normals = database.execute("SELECT normal FROM names ORDER BY position")
        bm25.write_index((normal for (normal,) in normals), analyzer, folder)

    fields = chain([] if stemming else [("whole words",)], vocabulary.names(), vocabulary.details())
    return ensure_folder(workspace, map("|".join, fields), fill)


def _distinct(names: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str, str]]:
    for cui, rows in groupby(names, lambda row: row[0]):
        spellings: dict[str, str] = {}
        for _, name in rows:
            spellings.setdefault(normalise(name), name)
        yield from ((cui, name, normal) for normal, name in spellings.items() if normal)


class Concepts:
    """Searches a vocabulary's index. `search` is `find` with a cache."""

    def __init__(self, folder: Path) -> None:
        self._rows = Rows(folder)
        self._index = bm25.Index(folder, _ANALYZERS[self._rows.select("PRAGMA user_version")[0][0]])
        self.search = lru_cache(maxsize=1 << 15)(self.find)

    def exact(self, query: str) -> list[str]:
        """Returns the concepts that a search finds by exactly this name: ten at most."""
        rows = self._rows.select(
            "SELECT cui FROM names WHERE normal = ? ORDER BY position", normalise(query)
        )
        return list(dict.fromkeys(cui for (cui,) in rows))[:RESULTS]

    def find(self, query: str) -> list[str]:
        """Returns up to ten distinct CUIs, with exact matches first and the rest by BM25."""
        found = dict.fromkeys(self.exact(query))
        for position in self._index.ranked(normalise(query)):
            if len(found) == RESULTS:
                break
            [(cui,)] = self._rows.select("SELECT cui FROM names WHERE position = ?", position)
            found[cui] = None
        return list(found)

    def concept(self, cui: str) -> Concept | None:
        """Returns what the vocabulary says about a CUI, or None if it has no such concept."""
        if not cui.isascii():
            return None
        names = self._rows.select("SELECT name FROM names WHERE cui = ? ORDER BY position", cui)
        details = self._rows.select(
            "SELECT kind, text FROM details WHERE cui = ? ORDER BY rowid", cui
        )
        types, definitions = ([t for k, t in details if k == kind] for kind in (TYPE, DEFINITION))
        return Concept([name for (name,) in names], types, definitions) if names else None


open_concepts = lru_cache(maxsize=4)(Concepts)
