"""Stores one domain's documents, and finds the pool of passages for some queries."""

import sqlite3
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from vtc.tasks.common import bm25
from vtc.tasks.common.index_store import Rows, ensure_folder

POOL_SIZE = 15
PASSAGE_CHARACTERS = 4000
POOL_CHARACTERS = 32_000


class Passage(NamedTuple):
    document: str
    text: str
    query: int  # that found it first; this and the rank count from 1
    rank: int


def write_corpus(workspace: Path, documents: dict[str, str]) -> Path:
    """Indexes the texts by id, and returns the folder, which is named by their fingerprint."""

    def fill(database: sqlite3.Connection, folder: Path) -> None:
        database.execute(
            "CREATE TABLE documents (position INTEGER PRIMARY KEY, id TEXT, text TEXT)"
        )
        shown = (
            (position, name, text[:PASSAGE_CHARACTERS])
            for position, (name, text) in enumerate(documents.items())
        )
        database.executemany("INSERT INTO documents VALUES (?, ?, ?)", shown)
        bm25.write_index(documents.values(), bm25.PASSAGES, folder)

    return ensure_folder(workspace, documents.items(), fill)


class Corpus:
    """Searches one domain's documents."""

    def __init__(self, folder: Path) -> None:
        self._index = bm25.Index(folder, bm25.PASSAGES)
        self._rows = Rows(folder)
        self._best = lru_cache(maxsize=1024)(self.best)

    def best(self, query: str) -> list[int]:
        """Returns the positions of the documents that match a query best."""
        return list(islice(self._index.ranked(query), POOL_SIZE))

    def pool(self, queries: Sequence[str]) -> list[Passage]:
        """Returns what the model sees: results interleaved by rank, without repeats, and cut."""
        found: dict[int, tuple[int, int]] = {}
        for rank, positions in enumerate(zip_longest(*map(self._best, queries)), 1):
            for query, position in enumerate(positions, 1):
                if position is not None:
                    found.setdefault(position, (query, rank))
        pool, room = [], POOL_CHARACTERS
        for position, origin in islice(found.items(), POOL_SIZE):
            (row,) = self._rows.select(
                "SELECT id, text FROM documents WHERE position = ?", position
            )
            room -= len(row[1])
            if room < 0:
                break
            pool.append(Passage(row[0], row[1], *origin))
        return pool


open_corpus = lru_cache(maxsize=16)(Corpus)
