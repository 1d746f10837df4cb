"""Keeps draws on disk while they are scored, so that memory does not grow with their number."""

import hashlib
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from msgspec.structs import astuple

from vtc.errors import Incomplete
from vtc.records.draws import Configuration, Draw, DrawKey, ScoredDraw, Submission, Verdict
from vtc.utils.grouping import grouped

# The pickles never leave this process's own nameless database.
_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE draws (
    target INTEGER, configuration INTEGER, chain INTEGER, draw INTEGER, digest TEXT,
    destination INTEGER, record BLOB, UNIQUE (target, configuration, chain, draw)
);
CREATE TABLE verdicts (
    target INTEGER, digest TEXT, verdict BLOB, PRIMARY KEY (target, digest)
) WITHOUT ROWID;
CREATE TABLE amended (row INTEGER PRIMARY KEY, own_verdict BLOB);
"""


class Target(NamedTuple):
    """Names the instance that a draw is scored against."""

    task: str
    edition: str
    instance: str


class Entry(NamedTuple):
    """Identifies a pending draw without its record. `digest` names its answer."""

    row: int
    chain: int | None
    draw: int
    digest: str


class Scored(NamedTuple):
    """Holds a draw with its verdict, and the number of the file that it goes to."""

    destination: int
    draw: Draw
    verdict: Verdict | None  # None if its instance could not be scored


class PendingDraws:
    """Stores draws, and one verdict for each distinct answer to an instance."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._configurations: dict[Configuration, int] = {}
        self.targets: dict[Target, int] = {}

    def add(self, draw: Draw, destination: int = 0) -> None:
        target = self.targets.setdefault(
            Target(*draw.task_edition, draw.instance), len(self.targets)
        )
        configuration = self._configurations.setdefault(
            draw.configuration, len(self._configurations)
        )
        key = (target, configuration, draw.chain, draw.draw)
        row = (*key, digest(draw.submission), destination, _packed(draw))
        self._database.execute("INSERT INTO draws VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def find(self, destination: int, key: DrawKey) -> Draw | None:
        """Returns a draw, if it is here and goes there."""
        task, edition = key.configuration[:2]
        target = self.targets.get(Target(task, str(edition), key.instance))
        configuration = self._configurations.get(key.configuration)
        found = self._database.execute(
            "SELECT record FROM draws WHERE target = ? AND configuration = ? AND chain IS ? "
            "AND draw = ? AND destination = ?",
            (target, configuration, key.chain, key.draw, destination),
        ).fetchone()
        return _draw(found[0]) if found else None

    def draws_by_answer(self, target: Target) -> dict[str, int]:
        """Returns how many draws gave each distinct answer, by its digest."""
        query = "SELECT digest, COUNT(*) FROM draws WHERE target = ? GROUP BY digest"
        return dict(self._database.execute(query, [self.targets[target]]))

    def count_draws(self, target: Target) -> int:
        query = "SELECT COUNT(*) FROM draws WHERE target = ?"
        return int(self._database.execute(query, [self.targets[target]]).fetchone()[0])

    def answers(self, target: Target) -> Iterator[tuple[str, Submission]]:
        """Yields the distinct answers to an instance, each after its digest."""
        query = "SELECT digest, record FROM draws WHERE target = ?"
        seen = set()
        for name, record in self._database.execute(query, [self.targets[target]]):
            if name not in seen:
                seen.add(name)
                yield name, _draw(record).submission

    def by_configuration(self, target: Target) -> list[list[Entry]]:
        """Returns an instance's draws, with a list for each configuration."""
        query = "SELECT configuration, rowid, chain, draw, digest FROM draws WHERE target = ?"
        found = grouped(self._database.execute(query, [self.targets[target]]), lambda row: row[0])
        return [[Entry(*row[1:]) for row in rows] for rows in found.values()]

    def set_verdicts(self, target: Target, verdicts: dict[str, Verdict]) -> None:
        number = self.targets[target]
        rows = ((number, name, pickle.dumps(tuple(each))) for name, each in verdicts.items())
        self._database.executemany("INSERT INTO verdicts VALUES (?, ?, ?)", rows)

    def verdicts(self, target: Target) -> dict[str, Verdict]:
        """Returns the verdicts so far, by their answers' digests."""
        query = "SELECT digest, verdict FROM verdicts WHERE target = ?"
        rows = self._database.execute(query, [self.targets[target]])
        return {name: Verdict(*pickle.loads(verdict)) for name, verdict in rows}

    def amend(self, verdicts: dict[int, Verdict]) -> None:
        """Gives some draws, by their rows, another verdict than that of their answer."""
        rows = ((row, pickle.dumps(tuple(each))) for row, each in verdicts.items())
        self._database.executemany("INSERT INTO amended VALUES (?, ?)", rows)

    def scored(self) -> Iterator[Scored]:
        """Yields the draws with their verdicts, in the order in which they were added."""
        for destination, record, stored in self._database.execute(
            "SELECT destination, record, COALESCE(own_verdict, verdict) FROM draws "
            "LEFT JOIN verdicts USING (target, digest) "
            "LEFT JOIN amended ON row = draws.rowid ORDER BY draws.rowid"
        ):
            yield Scored(destination, _draw(record), stored and Verdict(*pickle.loads(stored)))


@contextmanager
def open_pending_draws() -> Iterator[PendingDraws]:
    """Opens a temporary store of draws.

    SQLite unlinks a nameless database at once, so not even a kill leaves it behind.
    """
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(_SCHEMA)
            yield PendingDraws(database)
    except sqlite3.OperationalError as error:
        raise Incomplete(
            f"The draws could not be held in a temporary file: {error}. Make room, or set TMPDIR. "
            "The same command goes on from here."
        ) from error


def digest(submission: Submission) -> str:
    """Returns a hash of all that a scorer sees, so that equal answers are scored once."""
    return hashlib.sha256(ascii(tuple(submission)).encode()).hexdigest()[:32]


def _packed(draw: Draw) -> bytes:
    """Pickles the fields alone, which is faster than pickling the record."""
    return pickle.dumps((isinstance(draw, ScoredDraw), astuple(draw)))


def _draw(record: bytes) -> Draw:
    is_scored, values = pickle.loads(record)
    kind = ScoredDraw if is_scored else Draw
    return kind(**dict(zip(kind.__struct_fields__, values, strict=True)))
