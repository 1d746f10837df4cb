"""Finds the sources in what a user names, and recognises each one's format by its content."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from vtc.errors import CheckFailed, InputError
from vtc.readers.column_names import ColumnNames
from vtc.readers.csv_rows import Csv
from vtc.readers.data_frames import Frame, pandas_rows, read_parquet
from vtc.readers.json_rows import InMemory, JsonLines, Objects
from vtc.readers.source import Source
from vtc.records.files import SUFFIXES
from vtc.settings.options import LoadOptions
from vtc.utils.console import notice, some
from vtc.utils.jsonl import PlacedObjects, parse_json
from vtc.utils.text_files import File, Pipe, opened, read_parts, read_text, unpacked_name

Data = Any
"""A path, a list of dicts, a polars or pandas DataFrame, or a list of paths and DataFrames."""

IN_MEMORY = "data"
_SECOND_OBJECT = re.compile(rb"\}[ \t]*[\r\n]\s*\{")  # never within one JSON document
# A field that only another tool's files have.
_OTHER_TOOLS = {"raw_generations", "eval", "graded_list", "partition", "resps", "custom_id"}


def open_sources(data: Data, options: LoadOptions, *, scored: bool) -> list[Source]:
    items = [data] if _is_one_input(data) or not isinstance(data, Iterable) else list(data)
    if not items:
        raise InputError("There are no draws. Name at least one file, or give at least one row.")
    if isinstance(items[0], Mapping):
        items = [items]
    sources: list[Source] = []
    for number, item in enumerate(items, 1):
        if isinstance(item, Source):
            sources.append(item)
        elif not isinstance(item, str | PathLike):
            sources.append(
                _in_memory(item, IN_MEMORY + f" {number}" * (len(items) > 1), options, scored)
            )
        elif Path(item).is_dir() and _is_release(Path(item)):
            sources.append(_release(Path(item)))
        else:
            for file in _files(Path(item)):
                sources.append(source := _open(file, options, scored))
                source.default_model = unpacked_name(file).stem
                source.paths = [file] if isinstance(file, Path) else []
    sources = _with_batches_joined(sources)
    stems = Counter(source.default_model for source in sources)
    for source in sources:
        if not source.default_model or stems[source.default_model] > 1:
            source.default_model = source.name
    return sources


def _with_batches_joined(sources: list[Source]) -> list[Source]:
    if batches := [source for source in sources if source.is_batch]:
        from vtc.readers.replies import batch_output

        # A request that failed in one file may be answered in another, so they are read as one.
        make = partial(batch_output, [each.objects for each in batches])
        joined = Objects(
            name=batches[0].name, default_model=batches[0].default_model, make=make, is_exact=True
        )
        joined.paths = [path for each in batches for path in each.paths]
        sources = [*(source for source in sources if not source.is_batch), joined]
    return sources


def _is_one_input(data: object) -> bool:
    is_frame = isinstance(data, pl.DataFrame | pl.LazyFrame) or hasattr(data, "iloc")
    return is_frame or isinstance(data, str | bytes | PathLike | Mapping)


def _in_memory(data: Any, name: str, options: LoadOptions, scored: bool) -> Source:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return Frame(name=name, frame=data.lazy().collect())
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        return InMemory(name=name, make=partial(pandas_rows, name, data))
    if isinstance(data, list | tuple):
        rows = InMemory(name=name, make=partial(_elements, name, "row", data))
        return _recognised(rows, None, options, scored)
    raise InputError(
        f"Draws cannot be read from a {type(data).__name__}. Give a path, a list of dicts, or a "
        "polars or pandas DataFrame."
    )


def _elements(name: str, word: str, values: Iterable[object]) -> PlacedObjects:
    for number, value in enumerate(values, 1):
        if not isinstance(value, Mapping):
            raise InputError(
                f"{name}, {word} {number}: This is not an object with a draw's fields, such as "
                "'instance' and 'outcome'."
            )
        yield f"{name}, {word} {number}", {str(key): each for key, each in value.items()}


def _files(path: Path) -> list[File]:
    if str(path) == "-":
        return [Pipe("standard input", sys.stdin.buffer)]
    if path.exists() and not (path.is_dir() or path.is_file()):
        with opened(path) as stream:
            return [Pipe(str(path), stream)]
    if not path.is_dir():
        return [path]
    files = sorted(
        p
        for p in path.rglob("*")
        if p.name.lower().endswith(SUFFIXES) and not p.name.startswith(".")
    )
    # A release inside the folder is most often a copy of draws that are there already.
    releases = {
        file.parent for file in files if file.name == "scores.jsonl.gz" and _is_release(file.parent)
    }
    for release in sorted(releases):
        notice(f"The release {release} is not read. To read it, name it by itself.")
    files = [file for file in files if releases.isdisjoint(file.parents)] or sorted(
        path.glob("*.eval")
    )
    if not files:
        raise InputError(
            f"{path}: This is neither a release nor a folder with draws (*.jsonl) or Inspect's "
            "logs. Name the files themselves."
        )
    others = (
        each
        for ending in ("csv", "tsv", "json", "eval", "parquet")
        for each in path.glob(f"*.{ending}*")
    )
    if unread := sorted(each.name for each in others if each not in files):
        notice(f"These files in {path} are not read: {some(unread)}. To read them, name them.")
    return list(files)


def _is_release(folder: Path) -> bool:
    from vtc.records.manifest import is_release  # late, since pydantic is slow to import

    return is_release(folder)


def _release(folder: Path) -> Source:
    from vtc.records.manifest import SCORES, actual_sha256, read_manifest

    if actual_sha256(folder, SCORES) != read_manifest(folder).sha256.get(SCORES):
        raise CheckFailed(
            f"{folder / SCORES} is missing or was changed. Run `vtc verify` on the release to see "
            "what differs."
        )
    return released_scores(folder / SCORES)


def released_scores(path: Path) -> Source:
    """Opens a release's scores as they were frozen, without checking them against its manifest."""
    return JsonLines(name=str(path), file=path, paths=[path], is_exact=True, is_release=True)


def _open(file: File, options: LoadOptions, scored: bool) -> Source:
    name, suffix = str(file), unpacked_name(file).suffix.lower()
    with opened(file) as raw:
        signature = raw.read(4)
    if signature == b"PAR1" or suffix == ".parquet":
        return Frame(name=name, frame=read_parquet(file))
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{file}: vtc cannot read a spreadsheet. Please save it as CSV.")
    if signature == b"PK\x03\x04" or suffix == ".eval":
        from vtc.readers.inspect_logs import read_archive

        return Objects(name=name, make=partial(read_archive, file, options, scored), is_exact=True)
    start = next((chr(text[0]) for part in read_parts(file) if (text := part.lstrip())), "{")
    if suffix in (".csv", ".tsv") or (start not in "[{" and suffix not in (".json", ".jsonl")):
        return Csv(name=name, file=file, key=ColumnNames(options).theirs("instance"))
    source: Source = JsonLines(name=name, file=file)
    if start == "[" or (start == "{" and suffix != ".jsonl" and not _has_several_objects(file)):
        source = Objects(name=name, make=partial(_document, file))
    return _recognised(source, file, options, scored)


def _has_several_objects(file: File) -> bool:
    end = b""
    for part in read_parts(file):
        if _SECOND_OBJECT.search(end + part):
            return True
        end = part[-100:]
    return False


def _document(file: File) -> PlacedObjects:
    value = parse_json(read_text(file), str(file), "JSON")
    return (
        _elements(str(file), "element", value) if isinstance(value, list) else [(str(file), value)]
    )


def _recognised(source: Source, file: File | None, options: LoadOptions, scored: bool) -> Source:
    """Returns the reader for another tool's objects, or else the source as it is."""
    first = next((fields for _, fields in source.objects()), {})
    is_ours = any(ColumnNames(options).ours(name) == ["instance"] for name in first)
    if is_ours or first.keys().isdisjoint(_OTHER_TOOLS):
        return source
    from vtc.readers.other_tools import reader_for

    return reader_for(source, first, file, options, scored)
