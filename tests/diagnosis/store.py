"""Lays out the real cases and names of the shared data as a clone of phenopacket-store has them."""

import json
from itertools import groupby

from tests.support import read_jsonl
from vtc.tasks.diagnosis.rrf import read_rrf


def write_store(shared, folder):
    (folder / "all/phenopackets").mkdir(parents=True)
    for number, row in enumerate(read_jsonl(shared / "data/diagnosis/phenopacket_cases.jsonl.gz")):
        age = {"age": {"iso8601duration": row["age"]}}
        packet = {
            "id": row["id"],
            "subject": {"sex": row["sex"], "timeAtLastEncounter": age},
            "phenotypicFeatures": [
                {"type": {"label": label}, "excluded": kind == "absent"}
                for kind in ("present", "absent")
                for label in row[kind]
            ],
            "diseases": [{"term": {"id": f"UMLS:{each.get('cui')}"}} for each in row["diagnoses"]],
        }
        (folder / f"all/phenopackets/{number:05}.json").write_text(json.dumps(packet))

    lines = ["format-version: 1.2"]
    for cui, rows in groupby(read_rrf(shared / "data/diagnosis/rrf").names(), lambda row: row[0]):
        first, *others = (name.replace("\\", "").replace('"', "'") for _, name in rows)
        lines += ["", "[Term]", f"id: X:{cui}", f"name: {first}", f"xref: UMLS:{cui}"]
        lines += [f'synonym: "{name}" EXACT []' for name in others]
    (folder / "names.obo").write_text("\n".join(lines), encoding="utf-8")
    return folder
