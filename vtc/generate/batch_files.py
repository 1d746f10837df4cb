"""Writes and reads files of requests in OpenAI's batch format, with their labels beside them.

A batch's line has no room for labels. So one more file has each request's draw, without its reply.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, count, groupby, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from vtc.errors import InputError
from vtc.settings.options import REQUEST_PREFIX
from vtc.utils.fingerprint import fingerprint
from vtc.utils.jsonl import read_objects, to_line, write_lines, write_objects

# OpenAI's limits for one file, which must also keep to one model and one endpoint.
MAX_REQUESTS, MAX_BYTES = 50_000, 200_000_000


class Request(NamedTuple):
    """Holds what is sent for one draw, and that draw without its reply."""

    draw: dict[str, Any]
    body: dict[str, Any]

    @property
    def id(self) -> str:
        """Returns a digest of all that is sent and recorded, so a result fits no other request."""
        shared_with_a_pilot = self.draw | {"pilot_of": None}
        return REQUEST_PREFIX + fingerprint([shared_with_a_pilot, self.body])

    @property
    def destination(self) -> tuple[str, str]:
        """Returns the model and the endpoint that the request goes to."""
        endpoint = "/v1/responses" if "input" in self.body else "/v1/chat/completions"
        return self.body["model"], endpoint

    def as_json(self) -> dict[str, Any]:
        url = self.destination[1]
        return {"custom_id": self.id, "method": "POST", "url": url, "body": self.body}


def write_requests(first: Path, requests: Sequence[Request], *, labelled: bool) -> dict[Path, int]:
    """Writes as many files as the limits need, and returns the number of requests in each."""
    ordered = sorted(requests, key=lambda each: each.destination)
    files = dict(zip(_paths(first), _parts(ordered), strict=False))
    for taken in filter(Path.exists, [*files, _labels(first)]):
        raise InputError(f"{taken} exists, and is never overwritten. Export to another file.")
    for path, lines in files.items():
        write_lines(path, lines)
    if labelled:
        write_objects(_labels(first), (each.draw for each in ordered))
    return {path: len(lines) for path, lines in files.items()}


def read_requests(first: Path) -> dict[str, Request]:
    """Returns all requests of the export that starts with this file, by their ids."""
    if not _labels(first).is_file():
        raise InputError(
            f"{_labels(first)} is missing. With requests=, name the file that you gave to `vtc "
            "generate --export`, and keep its labels beside it."
        )
    lines = chain.from_iterable(map(read_objects, takewhile(Path.exists, _paths(first))))
    requests = {}
    for _, draw in read_objects(_labels(first)):
        place, line = next(lines, (str(first), {}))
        if (request := Request(draw, line.get("body", {}))).id != line.get("custom_id"):
            raise InputError(
                f"{place}: A request was changed or removed after the export, so its labels may "
                "be wrong. Put back all files of the export as vtc wrote them."
            )
        requests[line["custom_id"]] = request
    return requests


def _labels(first: Path) -> Path:
    return first.with_name(f"{first.name}.labels")


def _paths(first: Path) -> Iterator[Path]:
    yield first
    yield from (first.with_stem(f"{first.stem}.part{number}") for number in count(2))


def _parts(requests: Sequence[Request]) -> Iterator[list[bytes]]:
    for _, alike in groupby(requests, lambda each: each.destination):
        lines: list[bytes] = []
        size = 0
        for line in (to_line(each.as_json()) for each in alike):
            if len(lines) == MAX_REQUESTS or size + len(line) > MAX_BYTES:
                yield lines
                lines, size = [], 0
            lines.append(line)
            size += len(line)
        yield lines
