"""Tells other tools' JSON files apart by the fields of their first object."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.readers import benchmarks, inspect_logs, replies
from vtc.readers.json_rows import Objects
from vtc.readers.source import Source
from vtc.settings.options import LoadOptions
from vtc.utils.jsonl import PlacedObjects
from vtc.utils.text_files import File

Reader = Callable[[str, dict[str, Any]], PlacedObjects]  # from one object and its place


def reader_for(
    source: Source, first: dict[str, Any], file: File | None, options: LoadOptions, scored: bool
) -> Source:
    # Some tools put the model and the temperature in the file's path.
    path = file.absolute() if isinstance(file, Path) else Path(source.name)
    is_batch = "custom_id" in first and not first.keys().isdisjoint({"response", "result", "error"})
    if scored and (is_batch or "resps" in first):
        raise InputError(
            f"{source.name}: The file holds replies without outcomes. Run `vtc score` on it first."
        )
    only_passing = options.get("outcome") == "pass"
    read: Reader
    if is_batch:
        source.is_batch = True
        return source
    if "resps" in first:
        read = partial(replies.lm_eval, path, first.get("filter"), "temperature" in options)
    elif "raw_generations" in first:
        read = partial(benchmarks.cruxeval, path, only_passing)
    elif "graded_list" in first:
        read = partial(benchmarks.livecodebench, path, only_passing)
    elif {"generations", "partition"} <= first.keys():
        read = benchmarks.noveltybench
    elif not isinstance(first.get("eval"), dict):
        return source
    elif "task" in first["eval"]:
        read = partial(inspect_logs.read_document, options, scored)
    else:
        read = benchmarks.evalplus_or_bigcodebench

    def rows() -> PlacedObjects:
        return (row for place, fields in source.objects() for row in read(place, fields))

    return Objects(name=source.name, make=rows, is_exact=True)
