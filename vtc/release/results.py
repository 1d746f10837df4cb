"""What a release states about its scores. `release` writes it and `verify` derives it again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from vtc.analysis.curves import Rows, curve_rows
from vtc.analysis.runs import ScoredRun
from vtc.errors import InputError
from vtc.paper.exhibits import EXHIBITS
from vtc.paper.study import Study
from vtc.records.draws import Configuration, Draw, ScoredDraw
from vtc.utils.fingerprint import fingerprint

DRAW_FINGERPRINT = "draw_fingerprint"
# Fixed by each release format, so that none can be dropped unnoticed.
TABLES = {
    1: ["table10", "table11", "table12"],
    2: [*(f"table{number}" for number in (2, 3, 5, 6, 7, 9, 10, 11, 12, 13)), "section6.3"],
}
# Those whose cells are means over draws. The others rank, and so can jump.
CELL_TABLES = ["table5", "table6", "table7", *TABLES[1]]


def compute_results(study: Study, version: int) -> dict[str, Rows]:
    coverage = curve_rows(study.runs, None, study.bootstrap)
    return {"coverage": coverage, **compute_tables(study, TABLES[version])}


def compute_tables(study: Study, names: Iterable[str]) -> dict[str, Rows]:
    """A table that the draws cannot support, for want of draws or of its task, has no rows."""
    tables: dict[str, Rows] = {}
    for name in names:
        try:
            tables[name] = EXHIBITS[name].build(study).rows
        except InputError:
            tables[name] = []
    return tables


def describe_configurations(runs: Sequence[ScoredRun], scores: Iterable[ScoredDraw]) -> Rows:
    members: defaultdict[Configuration, list[ScoredDraw]] = defaultdict(list)
    for score in scores:
        members[score.configuration].append(score)
    return [_describe(run, members[run.configuration]) for run in runs]


def _describe(run: ScoredRun, scores: Sequence[ScoredDraw]) -> dict[str, Any]:
    return {
        **run.configuration._asdict(),
        "instances": len(run.instances),
        "draws": len(scores),
        "statuses": dict(sorted(Counter(s.status for s in scores if s.status).items())),
        "settings": run.provenance.settings,
        "generators": _distinct(score.generator for score in scores),
        "toolchains": _distinct(score.toolchain for score in scores),
    }


def _distinct(versions: Iterable[dict[str, str] | None]) -> list[dict[str, str]]:
    return [dict(items) for items in sorted({tuple(sorted(v.items())) for v in versions if v})]


def content_fingerprint(draw: Draw) -> str:
    """Ties a score to the very reply that it was given for."""
    return fingerprint([draw.output, draw.trace, draw.answer])
