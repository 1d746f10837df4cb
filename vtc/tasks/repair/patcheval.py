"""Reads PatchEval-Verified's list of instances, and nothing of it that gives a fix away."""

from pathlib import Path

from pydantic import BaseModel

from vtc.errors import InputError
from vtc.tasks.repair.target import Target
from vtc.utils.download import download
from vtc.utils.jsonl import parse_json
from vtc.utils.text_files import read_text
from vtc.utils.validation import validate

COMMIT = "1da99730c0185252bdce6dde822d84931d6b7344"
URL = (
    f"https://raw.githubusercontent.com/bytedance/PatchEval/{COMMIT}"
    "/patcheval/datasets/patcheval_verified.json"
)
SHA256 = "9b2c0b2f96c1ddc23166896f9a9f5a6c1c1e44fd7c65ec30f2c7e5b14800d5f2"
# Of the instances' fingerprints, so that it does not depend on how the file was saved.
CONTENT_FINGERPRINT = "334184a7214a0ee9"


class _Weakness(BaseModel):
    name: str


class _Entry(BaseModel):
    cve_id: str
    cve_description: str
    cwe_info: dict[str, _Weakness]
    repo: str
    programing_language: str  # upstream's spelling
    image_url: str


def read_targets(source: Path | None, workspace: Path) -> list[Target]:
    """Returns the instances in a list of PatchEval's layout, which by default is downloaded."""
    path = source or download(URL, SHA256, workspace)
    entries = parse_json(read_text(path), str(path), "JSON")
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path}: This is not a list of instances in PatchEval's layout.")
    return [_target(entry, f"{path}, entry {n}") for n, entry in enumerate(entries, 1)]


def _target(fields: object, place: str) -> Target:
    entry = validate(_Entry, fields, place)
    target = {
        "cve": entry.cve_id,
        "description": entry.cve_description,
        "cwes": {name: weakness.name for name, weakness in entry.cwe_info.items()},
        "language": entry.programing_language,
        "repository": entry.repo.rstrip("/").rpartition("/")[2].removesuffix(".git"),
        "image": entry.image_url,
    }
    return validate(Target, target, place)
