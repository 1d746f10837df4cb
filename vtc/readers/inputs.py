"""Finds the sources in what a user names, and recognises each one's format by its content."""

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from vtc.errors import InputError
from vtc.readers.cells import as_nested
from vtc.readers.column_names import VERDICTS, first_step, plain_name
from vtc.readers.csv_files import read_csv
from vtc.readers.inspect_logs import read_archive
from vtc.readers.other_tools import with_reader
from vtc.readers.paths import at
from vtc.readers.replies import batch_output, single_replies
from vtc.readers.source import Batch, Source, in_batches
from vtc.records.files import SUFFIXES, is_release
from vtc.settings.options import LoadOptions
from vtc.utils.console import notice, some, tracked
from vtc.utils.jsonl import PlacedObjects, as_plain_json, parse_json, read_numbered_objects
from vtc.utils.text_files import File, Pipe, opened, read_parts, read_text, unpacked_name

Data = Any
"""A path, a list of dicts, a polars or pandas DataFrame, or a list of paths and DataFrames."""

IN_MEMORY = "data"
_TABLES = {".csv", ".tsv", ".json", ".eval", ".parquet"}
_SECOND_OBJECT = re.compile(rb"\}[ \t]*[\r\n]\s*\{")  # never within one JSON document


def open_sources(data: Data, options: LoadOptions, *, scored: bool) -> Iterator[Source]:
    """Yields the sources in some data. Each is opened when its turn comes."""
    inputs = _inputs(data)
    stems = Counter(unpacked_name(each).stem for each in inputs if isinstance(each, File))
    batch_files = []
    for number, each in enumerate(tracked(inputs, "Reading", len(inputs), "files"), 1):
        if isinstance(each, Source):
            source = each
        elif isinstance(each, File):
            source, stem = _open(each, options, scored), unpacked_name(each).stem
            source.files = [each] if isinstance(each, Path) else []
            source.default_model = stem if stems[stem] == 1 else source.name
        else:
            name = f"{IN_MEMORY} {number}" if len(inputs) > 1 else IN_MEMORY
            source = Source(name=name, batches=_in_memory(each, name), default_model=name)
        key = first_step(options.get("columns", {}).get("instance", "instance"))
        if key in map(first_step, first := source.first_row):  # then it is read by its columns
            yield _own_or_plain(source, options, scored)
        elif "custom_id" in first and not first.keys().isdisjoint({"response", "result", "error"}):
            batch_files.append(source)
        else:
            yield source if source.is_own else with_reader(source, options, scored=scored)
    if batch_files:  # a request that failed in one may be answered in another, so they are joined
        paths = [path for each in batch_files for path in each.files]
        batches = in_batches(batch_output(batch_files))
        yield replace(batch_files[0], batches=batches, files=paths, is_own=True)


def _inputs(data: Data) -> list[Any]:
    """Lists the files, releases and tables in memory that some data stands for."""
    is_frame = isinstance(data, pl.DataFrame | pl.LazyFrame) or hasattr(data, "iloc")
    is_one = is_frame or isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable)
    if not (items := [data] if is_one else list(data)):
        raise InputError("There are no draws. Name at least one file, or give at least one row.")
    inputs: list[Any] = []
    for item in [items] if isinstance(items[0], Mapping) else items:
        if not isinstance(item, str | PathLike):
            inputs.append(item)
        elif Path(item).is_dir() and is_release(Path(item)):
            inputs.append(_release(Path(item)))
        else:
            inputs += _files(Path(item))
    paths = Counter(each.resolve() for each in inputs if isinstance(each, Path))
    for path in (path for path, count in paths.items() if count > 1):
        raise InputError(f"{path} is named twice, so each draw would be a duplicate. Name it once.")
    return inputs


def _own_or_plain(source: Source, options: LoadOptions, scored: bool) -> Source:
    """Decides from its first row whether a source is vtc's own."""
    first = source.first_row
    chosen = (ours for ours, path in options.get("columns", {}).items() if path in first)
    # The draws of `generate` are the user's own once the user has judged them.
    is_judged = not VERDICTS.isdisjoint([*map(plain_name, first), *chosen])
    is_scored = at(as_nested(first.get("toolchain")), "scorer") is not None
    source.is_own |= is_scored or ("settings_fingerprint" in first and not is_judged)
    if scored and "resps" in first and "resps" not in options.get("ignore", ()):
        return replace(source, batches=in_batches(single_replies(source)))
    return source


def _in_memory(data: Any, name: str) -> Iterator[Batch]:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        rows = data.lazy().collect()
    elif hasattr(data, "iloc") and hasattr(data, "columns"):
        rows = as_plain_json(_pandas_rows(name, data))
    elif isinstance(data, list | tuple):
        rows = as_plain_json([row for _, row in _elements(name, "row", data)])
    else:
        raise InputError(
            f"Draws cannot be read from a {type(data).__name__}. Give a path, a list of dicts, or "
            "a polars or pandas DataFrame."
        )
    yield Batch(rows, lambda row: f"{name}, row {row + 1}")


def _pandas_rows(name: str, frame: Any) -> Any:
    """Returns the rows of a pandas DataFrame, which polars could take only with pyarrow."""
    if named := [each for each in frame.index.names if each is not None and each not in frame]:
        frame = frame.reset_index(named)
    if frame.columns.has_duplicates:
        raise InputError(
            f"{name}: The column {frame.columns[frame.columns.duplicated()][0]!r} is there twice. "
            "Rename or remove one."
        )
    return frame.rename(columns=str).to_dict("records")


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
    visible = sorted(each for each in path.rglob("*") if not each.name.startswith("."))
    # A release inside the folder is most often a copy of draws that are there already.
    releases = [f.parent for f in visible if f.name == "scores.jsonl.gz" and is_release(f.parent)]
    for release in releases:
        notice(f"The release {release} is not read. To read it, name it by itself.")
    outside = [file for file in visible if set(releases).isdisjoint(file.parents)]
    files = [file for file in outside if file.name.lower().endswith(SUFFIXES)]
    files = files or sorted(path.glob("*.eval"))
    if not files:
        raise InputError(
            f"{path}: This is neither a release nor a folder with draws (*.jsonl) or Inspect's "
            "logs. Name the files themselves, or finish the `vtc generate` that was writing there."
        )
    others = (each for each in path.iterdir() if not _TABLES.isdisjoint(each.suffixes))
    if unread := sorted(each.name for each in others if each not in files):
        notice(f"These files in {path} are not read: {some(unread)}. To read them, name them.")
    return list(files)


def _release(folder: Path) -> Source:
    from vtc.records.manifest import SCORES, check_unchanged

    check_unchanged(folder, SCORES)
    return own_file(folder / SCORES, is_release=True)


def own_file(path: Path, *, is_release: bool = False) -> Source:
    """Opens records that vtc has written, such as a release's scores, without checking them."""
    batches = _json_lines(path)
    return Source(name=str(path), batches=batches, files=[path], is_own=True, is_release=is_release)


def _open(file: File, options: LoadOptions, scored: bool) -> Source:
    name, suffix = str(file), unpacked_name(file).suffix.lower()
    with opened(file) as raw:
        signature = raw.read(4)
    if signature == b"PAR1" or suffix == ".parquet":
        return Source(name=name, batches=_in_memory(_read_parquet(file), name))
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{file}: vtc cannot read a spreadsheet. Please save it as CSV.")
    if signature == b"PK\x03\x04" or suffix == ".eval":
        batches = in_batches(read_archive(file, options, scored))
        return Source(name=name, batches=batches, is_own=True)
    head = b"".join(islice(read_parts(file), 2)).lstrip()  # which has the whole first line
    start = chr(head[0]) if head else "{"
    if suffix in (".csv", ".tsv") or (start not in "[{" and suffix not in (".json", ".jsonl")):
        key = options.get("columns", {}).get("instance", "instance")
        advice = "Name the column of the prompt's id with columns.instance=NAME."
        return Source(name=name, batches=read_csv(file, key, advice), is_csv=True)
    if start == "[" or (start == "{" and suffix != ".jsonl" and not _SECOND_OBJECT.search(head)):
        return Source(name=name, batches=in_batches(_document(file)))
    return Source(name=name, batches=_json_lines(file))


def _json_lines(file: File) -> Iterator[Batch]:
    for lines, objects in read_numbered_objects(file):
        yield Batch(objects, lambda row, lines=lines: f"{file}, line {lines[row]}")  # type: ignore[misc]


def _read_parquet(file: File) -> pl.DataFrame:
    try:
        with opened(file) as raw:
            return pl.read_parquet(raw)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{file}: This is not a readable Parquet file: {error!s:.200}") from error


def _document(file: File) -> PlacedObjects:
    if isinstance(value := parse_json(read_text(file), str(file), "JSON"), list):
        return _elements(str(file), "element", value)
    return [(str(file), value)]
