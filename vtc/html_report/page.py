"""Writes one self-contained page with the findings, their evidence and the paper's exhibits."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, takewhile
from operator import attrgetter
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from vtc.analysis.budgets import Scale
from vtc.analysis.ranking import Ranking
from vtc.analysis.runs import rivals_among
from vtc.analysis.scope import describe_faults, describe_group, describe_scope
from vtc.errors import InputError
from vtc.html_report import links
from vtc.html_report.details import Pictures, packed, run_details, svg_address
from vtc.html_report.replies import Replies, collect_replies
from vtc.html_report.sections import Section
from vtc.paper.exhibits import EXHIBITS, Made
from vtc.paper.figure_files import svg_figures
from vtc.paper.headings import task_title
from vtc.paper.study import Study
from vtc.readers import DrawTable
from vtc.records.draws import Configuration
from vtc.report.fitting import groups_of
from vtc.report.grid import Evidence, Grid, show
from vtc.report.table import Table
from vtc.settings.compose import task_settings
from vtc.utils.atomic import write_bytes
from vtc.utils.console import counted, printable, some, tracked

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("dom.js", "tables.js", "charts.js", "details.js")
Measures = Mapping[Configuration, dict[str, Sequence[float]]]


def write_report(
    path: Path,
    draws: DrawTable,
    study: Study,
    exhibits: Made,
    named: Sequence[str],
    files: Path | None = None,
    costs: Sequence[tuple[Scale, float]] = (),
) -> None:
    """Writes the page, with the instances that are `named` in full.

    If `files` is a folder, the figures' images are written there meanwhile. Each task is
    also ranked at each budget in `costs`.
    """
    if unknown := set(named).difference(*(run.instances for run in study.runs)):
        raise InputError(
            f"replies= names {some(map(repr, sorted(unknown)))}, which no draw has. Name instances "
            "of these draws."
        )
    drawn = {n: table for n, table in exhibits.items() if isinstance(table, Table) and table.draw}
    # Drawing the figures takes longer than all the rest, so other processes do it.
    with ThreadPoolExecutor(1) as pool:
        figures = pool.submit(svg_figures, drawn, files)
        sections = _sections(study, collect_replies(draws, study.runs, named), costs)
        content = _content(study, sections, exhibits)
        shown = [_exhibit(name, result, figures.result()) for name, result in exhibits.items()]
    write_bytes(path, _template().render(content, exhibits=shown).encode(errors="backslashreplace"))


def _content(study: Study, sections: Sequence[Section], exhibits: Made) -> dict[str, Any]:
    configurations = [run.configuration for run in study.runs]
    main = [each for each in sections if not any(_is_arm_of(each, other) for other in sections)]
    measures, pictures = _measures(sections, exhibits), Pictures()
    # The leaders come first, so that theirs are the outcomes with pictures.
    runs = [(section, run) for section in sections for run in section.runs]
    details = {
        links.run_id(run.configuration): packed(
            run_details(run, section, measures[run.configuration], pictures)
        )
        for section, run in tracked(runs, "Packing", len(runs), "configurations")
    }
    script = "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    return {
        "origin": study.origin,
        "models": sorted({each.model for each in configurations if not each.is_baseline}),
        "baselines": len({each.model for each in configurations if each.is_baseline}),
        "draws": sum(len(run.draws) for run in study.runs),
        "result": _result(main),
        "has_pilots": any(each.pilot for each in sections),
        "cautions": [*describe_scope(study.runs, pilots=False), *describe_faults(study.runs)],
        "main": main,
        "arms": {each.id: [s for s in sections if _is_arm_of(s, each)] for each in main},
        "task_sections": {each.configuration.task: each.id for each in reversed(sections)},
        "charts": packed({section.id: section.chart() for section in sections}),
        "details": details,
        "pictures": packed({"drawn": pictures.drawn, "lacking": pictures.lacking}),
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def _is_arm_of(section: Section, other: Section) -> bool:
    ours, theirs = section.configuration, other.configuration
    return ours[:2] == theirs[:2] and ours.arm != "main" and theirs.arm == "main"


def _result(sections: Sequence[Section]) -> str:
    """Says in one sentence who has the highest VTC."""
    rankings = [[each.ranking, *each.at_costs][-1] for each in sections]
    if len(rankings) == 1:
        return f"Result: {rankings[0].describe_leader()}."
    sure = [each.title for each, r in zip(sections, rankings, strict=True) if r.has_sure_leader]
    if not sure:
        return f"Result: no configuration leads beyond noise in any of the {len(sections)} tasks."
    share = f"{len(sure)} of the {len(sections)} tasks"
    return f"Result: one configuration leads beyond noise in {share} ({some(sure)})."


def _leading_labels(grid: Grid) -> int:
    """Counts the columns at the start of a table that name its rows."""
    return max(1, len(list(takewhile(attrgetter("is_label"), grid.columns))))


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Every text that enters the page has its invisible characters spelled out.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"number": show, "counted": counted}
    environment.globals |= {
        "run_link": links.run_link,
        "groups_of": groups_of,
        "leading_labels": _leading_labels,
    }
    return environment.get_template("report.html")


def _sections(
    study: Study, replies: Mapping[Configuration, Replies], costs: Sequence[tuple[Scale, float]]
) -> list[Section]:
    groups = rivals_among(study.runs)
    groups.sort(key=lambda runs: task_settings(runs[0].configuration.task).position)
    firsts = [runs[0].configuration for runs in groups]
    sections = []
    for runs, first in zip(groups, firsts, strict=True):
        has_siblings = any(
            each.task == first.task and each.edition != first.edition for each in firsts
        )
        name = links.section_id(first.task, first.edition if has_siblings else None, first.arm)
        title = task_title(first.task) + describe_group(first, firsts).removeprefix(first.task)
        ranking = Ranking(runs, min(map(study.budget_of, runs)))
        models = [run for run in runs if not run.configuration.is_baseline]
        at_costs = [Ranking(models, amount, scale=scale) for scale, amount in costs if models]
        sections.append(Section(name, title, ranking, at_costs, study.series, replies))
    return sections


def _measures(sections: Sequence[Section], exhibits: Made) -> Measures:
    """Gathers each instance's value of every measure that a link leads to."""
    measures: Measures = defaultdict(dict)
    for section in sections:
        for run in section.runs:
            for k in (section.ranking.budget, 1):
                measures[run.configuration][f"VTC@{k}"] = run.coverages(k) or []
    grids = (each.layout for each in exhibits.values() if isinstance(each, Table) and each.layout)
    for cell in chain.from_iterable(line for grid in grids for line in grid.lines):
        if isinstance(cell.source, Evidence):
            measures[cell.source.configuration][cell.source.measure] = cell.source.values
    return measures


def _exhibit(name: str, result: Table | str, figures: Mapping[str, bytes]) -> dict[str, Any]:
    table, lacks = (None, result) if isinstance(result, str) else (result, None)
    image = svg_address(figures[name]) if name in figures else None
    shown = {"name": name, "title": EXHIBITS[name].title}
    return shown | {"table": table, "lacks": lacks, "image": image}
