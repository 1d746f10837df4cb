"""One self-contained page with every exhibit."""

import base64
import hashlib
from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from vtc.analysis.curves import curve_rows, every_budget
from vtc.analysis.runs import ScoredRun
from vtc.errors import InputError
from vtc.html_report.details import ReportInputs, details, svg_address
from vtc.paper.exhibits import EXHIBITS, write_text
from vtc.paper.headings import task_title
from vtc.paper.study import Study
from vtc.report import figures
from vtc.report.drawing import as_bytes
from vtc.report.table import Table
from vtc.utils.console import printable

_PAGE = Path(__file__).with_name("assets")


def write_report(
    study: Study, made: Mapping[str, Table | InputError], inputs: ReportInputs, folder: Path
) -> Path:
    """The figures' files must be in `folder` already."""
    anchors: dict[object, str] = {r.configuration: f"run-{n}" for n, r in enumerate(study.runs)}
    tasks = study.by_task("main", "chain", "control")
    anchors |= {(task,): f"task-{n}" for n, task in enumerate(tasks)}
    script = (_PAGE / "report.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    page = environment.get_template("report.html").render(
        origin=study.origin,
        exhibits=[_exhibit(name, result, folder) for name, result in made.items()],
        tasks=[_task(study, task, members) for task, members in tasks.items()],
        anchors=anchors,
        details=details(study, inputs),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    write_text(folder / "report.html", page)
    return folder / "report.html"


def _exhibit(name: str, result: Table | InputError, folder: Path) -> dict[str, Any]:
    exhibit = EXHIBITS[name]
    shown: dict[str, Any] = {"name": name, "title": exhibit.title, "image": None, "grid": None}
    if isinstance(result, InputError):
        return shown | {"notes": [], "lacks": str(result)}
    shown |= {"notes": result.heading[1:], "lacks": None}
    if exhibit.is_figure:
        return shown | {"image": svg_address((folder / f"{name}.svg").read_bytes())}
    grid = result.grid()
    groups = [
        (group, len(list(members))) for group, members in groupby(c.group for c in grid.columns)
    ]
    return shown | {"grid": grid, "groups": groups if any(group for group, _ in groups) else []}


def _task(study: Study, task: str, runs: list[ScoredRun]) -> dict[str, Any]:
    parts = [
        [run for run in runs if (run.configuration.arm == "main") == main] for main in (True, False)
    ]
    totals = sum((run.statuses for run in runs), Counter[str | None]())
    statuses = sorted(totals, key=lambda status: (status != "ok", -totals[status], status or ""))
    return {
        "name": task,
        "title": task_title(task),
        "images": [image for part in parts if part and (image := _bands(study, part))],
        "statuses": [status or "(not stated)" for status in statuses],
        "runs": [
            {
                "configuration": run.configuration,
                "label": str(run.configuration.variant),
                "draws": run.statuses.total(),
                "shares": [run.statuses[status] / run.statuses.total() for status in statuses],
            }
            for run in runs
        ],
    }


def _bands(study: Study, runs: list[ScoredRun]) -> str | None:
    # A control has more draws than its chains are long.
    largest = min(run.largest_k for run in runs)
    rows = curve_rows(runs, every_budget(largest, 20), study.bootstrap)
    try:
        return svg_address(as_bytes(figures.bands_by_model(rows), "svg"))
    except InputError:  # too many models for one figure
        return None
