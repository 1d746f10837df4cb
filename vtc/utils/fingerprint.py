"""Content hashes. They are stored in users' files, so their definition never changes."""

import hashlib
import json
from pathlib import Path


def fingerprint(value: object) -> str:
    """The first 16 hex digits of the SHA-256 of `value` as compact JSON with sorted keys."""
    text = json.dumps(value, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
