"""Cached documents. One that is damaged reads as absent."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.utils.fingerprint import fingerprint
from vtc.utils.jsonl import read_document, write_document


def write_sealed(path: Path, content: dict[str, Any]) -> None:
    write_document(path, {"content": content, "seal": fingerprint([path.name, content])})


def read_sealed(path: Path) -> dict[str, Any] | None:
    with suppress(InputError):
        document = read_document(path)
        content = document.get("content")
        if isinstance(content, dict) and document.get("seal") == fingerprint([path.name, content]):
            return content
    return None
