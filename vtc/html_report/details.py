"""Describes what lies behind a number: a run's instances, their outcomes and their replies.

Each run's details are compressed on their own, and the page unpacks them only when asked to.
"""

import base64
import gzip
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from vtc import stats
from vtc.analysis.runs import ScoredRun
from vtc.errors import Unavailable
from vtc.html_report.replies import Replies, shortened
from vtc.html_report.sections import Section
from vtc.records.draws import OUTCOMES
from vtc.settings.compose import task_settings
from vtc.tasks.registry import installed_tasks, load_task
from vtc.utils.jsonl import as_json

MAX_OUTCOMES = 100  # of an instance, unless the user has named it
MAX_OUTCOME_CHARACTERS = 1000
MAX_PICTURES = 400
_OF_INDEPENDENT_DRAWS = (
    "Each outcome below adds its weight, which is 1 unless it is shown, times the chance that k of "
    "the draws include it."
)
_OF_CHAINS = (
    "In each chain, an outcome adds its weight if one of the first k draws has it. The number is "
    "the mean over the chains."
)


@dataclass
class Pictures:
    """Holds drawings of outcomes, such as molecules, by task and outcome."""

    drawn: dict[str, dict[str, str]] = field(default_factory=dict)
    lacking: dict[str, str] = field(default_factory=dict)  # why a task has not all of them

    def add(self, task: str, outcomes: Sequence[str]) -> None:
        """Draws some outcomes if their task can, until it has `MAX_PICTURES`."""
        if task in self.lacking or task not in installed_tasks():
            return
        painter, drawn = load_task(task_settings(task)), self.drawn.setdefault(task, {})
        try:
            for outcome in (each for each in outcomes if each not in drawn):
                if len(drawn) == MAX_PICTURES:
                    self.lacking[task] = (
                        f"For size, only the first {MAX_PICTURES} outcomes have a picture."
                    )
                    return
                if svg := painter.picture(outcome):
                    drawn[outcome] = svg_address(svg.encode())
        except Unavailable as reason:
            self.lacking[task] = f"The outcomes have no pictures. {reason}"


def run_details(
    run: ScoredRun, section: Section, measures: Mapping[str, Sequence[float]], pictures: Pictures
) -> dict[str, Any]:
    """Returns all that a run's detail views show. Its lists have an entry for each instance."""
    replies = section.replies[run.configuration]
    details: dict[str, Any] = {
        "task": run.configuration.task,
        "title": f"{section.title}: {run.configuration.variant}",
        "steps": section.about.steps,
        "replyLabel": section.about.reply,
        "outcomeNouns": section.about.nouns,
        "statuses": {status: section.explain(status) for status in section.statuses},
        "instances": run.instances,
        "sizes": run.sizes.tolist(),
        "measures": {name: np.round(values, 4).tolist() for name, values in measures.items()},
        "distinct": np.bincount(run.found().instance, minlength=len(run.sizes)).tolist(),
        "means": {name: stats.mean(values) for name, values in measures.items()},
        "formula": _OF_CHAINS if run.configuration.arm == "chain" else _OF_INDEPENDENT_DRAWS,
        "isShare": run.total_weight == 1,
        "private": replies.is_private,
        "hasReplies": bool(replies.stop_reasons),
    }
    if replies.is_private:
        return details
    outcomes, named = _outcomes(run, replies), replies.named
    pairs = zip(run.instances, outcomes, strict=True)
    shown = [name for instance, found in pairs if instance in named or not named for name in found]
    pictures.add(run.configuration.task, shown)
    listed = [list(each.values()) for each in outcomes]
    return details | {"outcomes": listed, "draws": _draws(run, replies, outcomes)}


def _outcomes(run: ScoredRun, replies: Replies) -> list[dict[str, dict[str, Any]]]:
    """Describes each instance's outcomes, with the most frequent first."""
    outcomes: list[dict[str, dict[str, Any]]] = [{} for _ in run.instances]
    names = [replies.explainer.outcome_names(run.configuration, each) for each in run.instances]
    ordered = run.found().as_frame().sort("instance", -pl.col("hits"), "outcome")
    for index, outcome, hits, weight in ordered.iter_rows():
        is_named = (instance := run.instances[index]) in replies.named
        if is_named or len(outcomes[index]) < MAX_OUTCOMES:
            groups = replies.groups.get(instance, {})
            texts = [outcome, *sorted(n for n, group in groups.items() if group == outcome != n)]
            first, *members = (
                t if is_named else shortened(t, MAX_OUTCOME_CHARACTERS) for t in texts
            )
            found = {"id": first, "name": names[index].get(outcome), "members": members}
            outcomes[index][outcome] = found | {"hits": hits, "weight": weight}
    return outcomes


def _draws(
    run: ScoredRun, replies: Replies, outcomes: list[dict[str, dict[str, Any]]]
) -> list[list[dict[str, Any]]]:
    """Describes each instance's draws. `found` has the places of a draw's outcomes in the list."""
    key = ["instance", "chain", "draw"]
    earned = run.outcomes.filter(pl.col("unit") == OUTCOMES).group_by(key).agg("outcome")
    draws = run.draws.filter(pl.col("instance").is_in(list(replies.by_instance)))
    draws = draws.select(*key, "status", "quality").join(earned, key, "left", nulls_equal=True)
    places = {
        instance: {name: place for place, name in enumerate(each)}
        for instance, each in zip(run.instances, outcomes, strict=True)
    }
    found: dict[str, list[dict[str, Any]]] = {name: [] for name in run.instances}
    for instance, chain, number, status, quality, names in draws.sort(key).iter_rows():
        draw = {"chain": chain, "number": number, "status": status, "quality": quality}
        draw["found"] = [places[instance].get(name) for name in names or ()]
        found[instance].append(draw | replies.by_instance[instance].get((chain, number), {}))
    return list(found.values())


def packed(value: object) -> str:
    """Returns a value as JSON that is compressed with gzip and spelled in base64."""
    return base64.b64encode(gzip.compress(as_json(value), 4, mtime=0)).decode()


def svg_address(svg: bytes) -> str:
    """Returns an SVG as a data address. As the source of an image, it can run no script."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
