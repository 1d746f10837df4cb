"""What lies under the report's cells: each run's instances, their outcomes and some raw draws."""

import base64
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from vtc.analysis.runs import ScoredRun
from vtc.paper.headings import task_title
from vtc.paper.study import Study
from vtc.records.draws import Configuration, ScoredDraw

MAX_DRAWS = 6000  # in the whole report
MAX_DRAWS_PER_INSTANCE = 20
MAX_OUTCOMES = 300_000  # in the whole report
MAX_PICTURES = 400
REPLY_CHARACTERS = 1500
OUTCOME_CHARACTERS = 300


@dataclass(frozen=True)
class ReportInputs:
    """What the report needs beyond the numbers."""

    draws: Callable[[Callable[[Configuration, str], bool]], Iterable[ScoredDraw]]
    """Those with a reply whose configuration and instance are wanted."""
    is_private: Callable[[Configuration], bool]
    picture: Callable[[str, str], str | None]
    """An SVG of a task's outcome."""


def details(study: Study, inputs: ReportInputs) -> dict[str, Any]:
    pools = sum(len(run.instances) for run in study.runs)
    draws = _raw_draws(study, inputs, pools)
    texts: dict[tuple[str, str], int] = {}
    runs = []
    for run in study.runs:
        k = _budget(study, run)
        is_private = inputs.is_private(run.configuration)
        found: list[list[tuple[int, str]]] = [[] for _ in run.instances]
        for index, outcome, hits, _ in zip(*run.found(), strict=True):
            found[index].append((-int(hits), outcome))
        coverages, instances = run.per_instance([k])[:, 0].tolist(), []
        for index, name in enumerate(run.instances):
            commonest = [] if is_private else sorted(found[index])[: max(3, MAX_OUTCOMES // pools)]
            shown = [
                [texts.setdefault((run.configuration.task, outcome), len(texts)), -rank]
                for rank, outcome in commonest
            ]
            quality = round(run.qualities[index], 4) if run.qualities else None
            numbers = [
                int(run.sizes[index]),
                quality,
                round(coverages[index], 4),
                len(found[index]),
            ]
            instances.append([name, *numbers, shown, draws.get((run.configuration, name), [])])
        runs.append({"title": title_of(run), "k": k, "private": is_private, "instances": instances})
    return {
        "runs": runs,
        "outcomes": [_cut(outcome, OUTCOME_CHARACTERS) for _, outcome in texts],
        "pictures": _pictures(texts, inputs),
    }


def title_of(run: ScoredRun) -> str:
    task, _, arm, *_ = run.configuration
    return f"{task_title(task)}: {run.configuration.variant}" + f" ({arm})" * (arm != "main")


def svg_address(svg: bytes) -> str:
    """As an image's source, an SVG runs no script."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _budget(study: Study, run: ScoredRun) -> int:
    budgets = study.budgets if run.configuration.arm == "main" else study.chain_budgets
    return min(budgets.get(run.configuration.task, run.largest_k), run.largest_k)


def _raw_draws(study: Study, inputs: ReportInputs, pools: int) -> dict[object, list[list[object]]]:
    """The first draws of the first instances, so that nothing is picked by its verdict."""
    each = min(MAX_DRAWS_PER_INSTANCE, max(2, MAX_DRAWS // pools))
    instances = None if each * pools <= MAX_DRAWS else max(1, MAX_DRAWS // each // len(study.runs))
    found: dict[object, list[list[object]]] = {
        (run.configuration, name): []
        for run in study.runs
        if not inputs.is_private(run.configuration)
        for name in run.instances[:instances]
    }

    def is_wanted(configuration: Configuration, instance: str) -> bool:
        return len(found.get((configuration, instance), range(each))) < each

    for draw in inputs.draws(is_wanted):
        name = f"Draw {draw.draw}" + ("" if draw.chain is None else f" of chain {draw.chain}")
        trace = (
            "" if draw.trace is None else f"\n\nTrace: {json.dumps(draw.trace, ensure_ascii=False)}"
        )
        text = _cut(f"{draw.output}{trace}", REPLY_CHARACTERS)
        found[draw.configuration, draw.instance].append([name, draw.status, text])
    return found


def _pictures(texts: dict[tuple[str, str], int], inputs: ReportInputs) -> dict[int, str]:
    pictures: dict[int, str] = {}
    for (task, outcome), index in texts.items():
        if len(pictures) < MAX_PICTURES and (svg := inputs.picture(task, outcome)):
            pictures[index] = svg_address(svg.encode())
    return pictures


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]} [cut]"
