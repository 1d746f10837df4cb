"""Reads cases: a user's own, as JSON Lines or CSV, or those of phenopacket-store."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field

from vtc.errors import InputError
from vtc.readers.column_names import plain_name
from vtc.readers.csv_files import read_csv
from vtc.tasks.diagnosis.history import cut_history
from vtc.utils.console import notice, some
from vtc.utils.jsonl import read_document, read_objects
from vtc.utils.validation import Label, add_once, validate

_CASE_FILES = (".jsonl", ".jsonl.gz", ".jsonl.zst", ".csv", ".tsv")
_AGE_UNITS = {"Y": "years", "M": "months", "W": "weeks", "D": "days"}


class Case(NamedTuple):
    """Holds a patient's history, and the diagnoses that count as right."""

    id: str
    text: str
    targets: list[str]
    diagnoses: list[str]  # written ones, still to be coded
    is_public: bool


def _items(separators: str) -> BeforeValidator:
    """Lets a field be a list, or one text with such separators between its items."""

    def split(value: object) -> object:
        parts = re.split(separators, value) if isinstance(value, str) else value or []
        if not isinstance(parts, list) or not all(isinstance(part, str) for part in parts):
            return parts
        return [part.strip() for part in parts if part.strip()]

    return BeforeValidator(split)


class _OwnCase(BaseModel):
    id: Label
    text: str | None = None
    report: str | None = None
    targets: Annotated[list[str], _items(r"[\s,;|]")] = Field(default_factory=list)
    # A comma is often part of a diagnosis.
    diagnoses: Annotated[list[str], _items(r"[\n;|]")] = Field(default_factory=list)
    final_diagnosis: Annotated[list[str], _items(r"[\n;|]")] = Field(default_factory=list)


def read_cases(folder: Path, cuis: Mapping[str, list[str]]) -> list[Case]:
    """Returns the cases in a folder. `cuis` has the concepts of ids like OMIM:147791."""
    files = [
        file
        for file in sorted(folder.iterdir())
        if file.name.lower().endswith(_CASE_FILES) and not file.name.startswith(".")
    ]
    if len(files) == 1:
        return _read_own(files[0])
    if files or not (packets := sorted(folder.glob("**/phenopackets/*.json"))):
        raise InputError(
            f"{folder}: The folder needs one file of cases (JSON Lines or CSV), and has "
            f"{len(files)}."
        )
    cases: dict[str, Case] = {}
    for path in packets:
        case = _read_phenopacket(path, cuis)
        add_once(cases, case.id, case, str(path), "case")
    return list(cases.values())


def _read_own(path: Path) -> list[Case]:
    cases: dict[str, Case] = {}
    unread: set[str] = set()
    is_csv = path.suffix.lower() in (".csv", ".tsv")
    rows = (row for batch in read_csv(path, "id") for row in batch.objects())
    for place, row in rows if is_csv else read_objects(path):
        fields = {plain_name(name): cell.strip() if is_csv else cell for name, cell in row.items()}
        if len(fields) < len(row):
            raise InputError(f"{place}: Two fields have one name, in {some(row, 20)}. Rename one.")
        case = _from_own(validate(_OwnCase, fields, place), place)
        add_once(cases, case.id, case, place, "case")
        unread |= {name for name in fields.keys() - _OwnCase.model_fields.keys() if fields[name]}
    if unread:
        notice(f"{path}: These fields are not read: {some(sorted(unread))}")
    return list(cases.values())


def _from_own(row: _OwnCase, place: str) -> Case:
    text = (row.text or "").strip()
    if bool(text) == bool(row.report):
        raise InputError(f"{place}: A case needs either 'text' or 'report'.")
    if not (history := text or cut_history(row.report or "")):
        raise InputError(
            f"{place}: The report needs a line 'Presentation of Case' and a later clinical "
            "heading, such as 'Differential Diagnosis'. Add those, or give its history as 'text'."
        )
    written = [*row.diagnoses, *row.final_diagnosis]
    if not (row.targets or written):
        raise InputError(f"{place}: A case needs 'targets' or 'diagnoses'.")
    return Case(row.id, history, [cui.upper() for cui in row.targets], written, False)


def _read_phenopacket(path: Path, cuis: Mapping[str, list[str]]) -> Case:
    packet = read_document(path)
    try:
        subject, features = packet.get("subject", {}), packet.get("phenotypicFeatures", [])
        age = subject.get("timeAtLastEncounter", {}).get("age", {}).get("iso8601duration")
        parts = re.findall(r"(\d+)([YMWD])", (age or "").partition("T")[0])
        lines = {
            "Sex": subject["sex"].lower() if subject.get("sex") in ("FEMALE", "MALE") else "",
            "Age": " ".join(f"{number} {_AGE_UNITS[unit]}" for number, unit in parts),
            "Findings": "; ".join(f["type"]["label"] for f in features if not f.get("excluded")),
            "Not present": "; ".join(f["type"]["label"] for f in features if f.get("excluded")),
        }
        text = "\n".join(f"{name}: {value}." for name, value in lines.items() if value)
        diseases = [d["term"]["id"] for d in packet.get("diseases", []) if not d.get("excluded")]
        targets = [cui for disease in diseases for cui in cuis.get(disease, [])]
        return Case(str(packet["id"]), text if lines["Findings"] else "", targets, [], True)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: This is not a phenopacket: {error!r}") from error
