"""Draws while they are scored. They wait on disk, so memory does not grow with their number."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, cast

from vtc.errors import Incomplete, InputError
from vtc.records.blocks import configuration_of
from vtc.records.draws import Draw, DrawKey, Submission
from vtc.utils.jsonl import from_json

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -16000;
CREATE TABLE draws (
    target INTEGER, configuration INTEGER, chain INTEGER, draw INTEGER, digest TEXT,
    destination INTEGER, place BLOB, fields TEXT, UNIQUE (target, configuration, chain, draw)
);
CREATE TABLE verdicts (
    target INTEGER, digest TEXT, verdict TEXT, PRIMARY KEY (target, digest)
) WITHOUT ROWID;
CREATE TABLE measures (row INTEGER PRIMARY KEY, measures TEXT);
"""
_NO_CHAIN = -1


class Target(NamedTuple):
    task: str
    edition: str
    instance: str


class Scored(NamedTuple):
    """The last three are JSON."""

    destination: int
    target: Target
    fields: str
    verdict: str | None
    measures: str | None


class PendingDraws:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._configurations: dict[object, int] = {}
        self.targets: dict[Target, int] = {}

    def add(self, draw: Draw, place: str, destination: int = 0) -> None:
        # Plain tuples find their named equals, and are made faster.
        names, whose = (draw.task, draw.task_edition[1], draw.instance), configuration_of(draw)
        if (target := self.targets.get(cast(Target, names))) is None:
            target = self.targets[Target(*names)] = len(self.targets)
        configuration = self._configurations.setdefault(whose, len(self._configurations))
        key = (target, configuration, *_position(draw.chain, draw.draw))
        fields = json.dumps(draw.as_json())
        row = (*key, digest(draw.submission), destination, _encoded(place), fields)
        try:
            self._database.execute("INSERT INTO draws VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        except sqlite3.IntegrityError:
            other = self._find("place", draw.key)[0].decode(errors="surrogatepass")
            raise InputError(f"{place}: duplicate: {draw.key} is also at {other}") from None

    def output_of(self, key: DrawKey, destination: int) -> str | None:
        """The reply, if that draw is here and goes there."""
        found = self._find("destination, fields", key)
        return json.loads(found[1])["output"] if found and found[0] == destination else None

    def count_answers(self, targets: Iterable[Target]) -> int:
        query = "SELECT COUNT(DISTINCT digest) FROM draws WHERE target = ?"
        return sum(self._database.execute(query, [self.targets[t]]).fetchone()[0] for t in targets)

    def answers(self, target: Target) -> Iterator[tuple[str, Submission]]:
        """The distinct ones, by digest."""
        query = "SELECT digest, fields FROM draws WHERE target = ?"
        seen = set()
        for name, fields in self._database.execute(query, [self.targets[target]]):
            if name not in seen:
                seen.add(name)
                yield name, Submission.of(from_json(fields))

    def sets(self, target: Target) -> Iterator[tuple[int, list[Submission]]]:
        """Each configuration's independent draws 0, 1, 2 and so on, after the row of the first."""
        query = "SELECT configuration, draw, rowid FROM draws WHERE target=? AND chain=? ORDER BY 1"
        found = self._database.execute(query, [self.targets[target], _NO_CHAIN]).fetchall()
        for _, members in groupby(found, itemgetter(0)):
            rows = {number: row for _, number, row in members}
            unbroken: list[Submission] = []
            while row := rows.get(len(unbroken)):
                unbroken.append(self._submission(row))
            if unbroken:
                yield rows[0], unbroken

    def set_verdicts(self, target: Target, verdicts: dict[str, str]) -> None:
        rows = ((self.targets[target], *pair) for pair in verdicts.items())
        self._database.executemany("INSERT INTO verdicts VALUES (?, ?, ?)", rows)

    def has_credit(self, target: Target) -> bool:
        rows = self._database.execute(
            "SELECT verdict FROM verdicts WHERE target = ?", [self.targets[target]]
        )
        return any(json.loads(verdict)["outcomes"] for (verdict,) in rows)

    def set_measures(self, row: int, measures: dict[str, float]) -> None:
        self._database.execute("INSERT INTO measures VALUES (?, ?)", (row, json.dumps(measures)))

    def scored(self) -> Iterator[Scored]:
        """In the order in which they were added."""
        targets = list(self.targets)
        for destination, target, *rest in self._database.execute(
            "SELECT destination, target, fields, verdict, measures FROM draws "
            "LEFT JOIN verdicts USING (target, digest) "
            "LEFT JOIN measures ON row = draws.rowid ORDER BY draws.rowid"
        ):
            yield Scored(destination, targets[target], *rest)

    def _submission(self, row: int) -> Submission:
        query = "SELECT fields FROM draws WHERE rowid = ?"
        return Submission.of(from_json(self._database.execute(query, [row]).fetchone()[0]))

    def _find(self, columns: str, key: DrawKey) -> tuple[Any, ...]:
        task, edition = key.configuration[:2]
        target = self.targets.get(Target(task, str(edition), key.instance))
        found = self._database.execute(
            f"SELECT {columns} FROM draws "
            "WHERE target = ? AND configuration = ? AND chain = ? AND draw = ?",
            (target, self._configurations.get(key.configuration), *_position(key.chain, key.draw)),
        )
        return tuple(found.fetchone() or ())


@contextmanager
def open_pending_draws() -> Iterator[PendingDraws]:
    """SQLite unlinks a nameless database at once, so not even a kill leaves it behind."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(_SCHEMA)
            yield PendingDraws(database)
    except sqlite3.OperationalError as error:
        raise Incomplete(
            f"the draws could not be held in a temporary file: {error}. "
            "Make room, or set TMPDIR; the same command goes on from here"
        ) from error


def digest(submission: Submission) -> str:
    return hashlib.sha256(ascii(tuple(submission)).encode()).hexdigest()[:32]


def _position(chain: int | None, draw: int) -> tuple[int, int]:
    return _NO_CHAIN if chain is None else chain, draw


def _encoded(text: str) -> bytes:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="surrogatepass")
