"""Hashes content. The hashes are stored in users' files, so their definition never changes."""

import hashlib
import json
from pathlib import Path

_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def fingerprint(value: object) -> str:
    """Returns the first 16 hex digits of the SHA-256 of compact JSON with sorted keys."""
    return hashlib.sha256(_canonical_json(value).encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    """Returns a file's SHA-256 in hex digits."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
