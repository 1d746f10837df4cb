"""Reads UMLS's Rich Release Format: MRCONSO, MRSTY and MRDEF, from a folder or NLM's zip."""

import gzip
import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from vtc.errors import InputError
from vtc.tasks.diagnosis.concepts import DEFINITION, TYPE, Vocabulary

# Each table's number of columns. A row ends in one more bar.
_COLUMNS = {"MRCONSO": 18, "MRSTY": 6, "MRDEF": 8}
_OPEN_SOURCES = {"MONDO", "DOID"}
_FILE = re.compile(r"(?:.*/)?(MRCONSO|MRSTY|MRDEF)\.RRF(?:\.gz)?", re.IGNORECASE)


def read_rrf(source: Path) -> Vocabulary | None:
    """Returns the vocabulary in a folder or a zip, or None if that has none of the tables."""
    if not (members := _members(source)):
        return None
    for table in _COLUMNS:
        if len(members.get(table, [])) != 1:
            raise InputError(
                f"{source}: It has {len(members.get(table, []))} files named {table}.RRF or "
                f"{table}.RRF.gz, and needs one. NLM's Metathesaurus zip has them. Its full "
                "release must go through MetamorphoSys first."
            )

    def rows(table: str) -> Iterator[list[str]]:
        return _rows(source, members[table][0], _COLUMNS[table])

    # MRDEF gives a definition's source but no language. A translation is a source of its own,
    # so the language is that of the source's names.
    languages: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows("MRCONSO"):
        languages[row[11]].add(row[1])

    def names() -> Iterator[tuple[str, str]]:
        usable = (row for row in rows("MRCONSO") if row[1] == "ENG" and row[16] == "N")
        for cui, atoms in groupby(usable, lambda row: row[0]):
            # TS, STT and ISPREF together mark the concept's preferred name.
            ordered = sorted(atoms, key=lambda row: (row[2], row[4], row[6]) != ("P", "PF", "Y"))
            yield from ((cui, row[14]) for row in ordered)

    def details() -> Iterator[tuple[str, str, str]]:
        yield from ((row[0], TYPE, row[3]) for row in rows("MRSTY"))
        usable = (row for row in rows("MRDEF") if row[6] == "N" and languages[row[4]] == {"ENG"})
        yield from ((row[0], DEFINITION, row[5]) for row in usable)

    return Vocabulary(names, details, languages.keys() <= _OPEN_SOURCES)


def _members(source: Path) -> dict[str, list[str]]:
    """Returns the paths of each table's files within a folder or a zip."""
    names: list[str] = []
    if source.is_dir():
        names = [path.relative_to(source).as_posix() for path in source.rglob("[Mm][Rr]*")]
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as archive:
            names = archive.namelist()
    members: dict[str, list[str]] = {}
    for match in filter(None, map(_FILE.fullmatch, names)):
        members.setdefault(match[1].upper(), []).append(match[0])
    return members


def _rows(source: Path, name: str, columns: int) -> Iterator[list[str]]:
    try:
        path = source / name if source.is_dir() else zipfile.Path(source, name)
        with path.open("rb") as raw, gzip.open(raw) if name[-3:].lower() == ".gz" else raw as file:
            for number, line in enumerate(io.TextIOWrapper(file, "utf-8-sig", newline="\n"), 1):
                if len(row := line.split("|")) == columns + 1:
                    yield row
                elif not line.isspace():
                    raise InputError(
                        f"{source / name}, line {number}: The line has {len(row) - 1} bars, not "
                        f"{columns}. The file may be damaged, so get a new copy."
                    )
    except (UnicodeDecodeError, OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{source / name}: The file cannot be read: {error}") from error
