"""Reads ZINC250k, or a user's own list of molecules."""

import hashlib
import re
import tarfile
from pathlib import Path
from typing import NamedTuple

from vtc.errors import InputError
from vtc.utils.atomic import write_bytes
from vtc.utils.download import download
from vtc.utils.fingerprint import file_sha256
from vtc.utils.text_files import read_text

URL = (
    "https://raw.githubusercontent.com/wenhao-gao/mol_opt/"
    "2da631be85af8d10a2bb43f2de76a03171166190/data/zinc.txt.gz"
)
ARCHIVE_SHA256 = "cf1f05bfed0c334a38aa26f27e4a5016dd09f5e225b86dcad490bb5f203fb099"
TEXT_SHA256 = "df0aa677c770f15c9943684d6600cba8e7076c67be6a090c12f24da3aaa55b70"

# A .smi line may go on with a name, and a table's row with other columns.
_FIRST_FIELD = re.compile(r"[\s\"]*([^\s,;\"]*)")


class Molecules(NamedTuple):
    smiles: list[str]
    sha256: str  # of the SMILES, one to a line, so it does not depend on how they were saved


def load(source: Path | None, workspace: Path) -> Molecules:
    """Returns the molecules of a source.

    Once ZINC250k has been read from anywhere, it is kept and no source is needed again.
    """
    kept = workspace / "zinc250k.smi"
    if source is None and kept.is_file() and (molecules := _read(kept)).sha256 == TEXT_SHA256:
        return molecules
    molecules = _read(source or download(URL, ARCHIVE_SHA256, workspace))
    if molecules.sha256 == TEXT_SHA256:
        write_bytes(kept, _as_text(molecules.smiles))
    return molecules


def _read(path: Path) -> Molecules:
    lines = _lines_in_archive(path) or read_text(path).split("\n")
    fields = (match[1] for line in lines if (match := _FIRST_FIELD.match(line)))
    smiles = [field for field in fields if field and field.lower() != "smiles"]
    if not smiles:
        raise InputError(f"{path}: The file holds no SMILES. Put one at the start of each line.")
    return Molecules(smiles, hashlib.sha256(_as_text(smiles)).hexdigest())


def _lines_in_archive(path: Path) -> list[str]:
    """Returns the lines of the pinned zinc.txt.gz, which is a tar archive despite its name."""
    if not path.is_file() or file_sha256(path) != ARCHIVE_SHA256:
        return []
    with tarfile.open(path) as archive:
        member = archive.extractfile("zinc.txt")
        return member.read().decode().splitlines() if member else []


def _as_text(smiles: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in smiles).encode()
