"""What a release states about its scores. `release` writes it and `verify` derives it again."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vtc.analysis.curves import curve_rows
from vtc.analysis.study import Run
from vtc.errors import InputError
from vtc.fingerprint import fingerprint
from vtc.records.draws import Configuration, Draw, ScoredDraw
from vtc.report.exhibits import EXHIBITS, build_exhibit
from vtc.settings.schema import Bootstrap

Rows = list[dict[str, Any]]

# Fixed by the release format, so that none can be dropped unnoticed.
TABLES = ("table10", "table11", "table12")
DRAW_FINGERPRINT = "draw_fingerprint"


def compute_results(
    runs: Sequence[Run], budgets: Mapping[str, int], bootstrap: Bootstrap
) -> dict[str, Rows]:
    return {"coverage": curve_rows(runs, None, bootstrap), **compute_tables(runs, budgets)}


def compute_tables(runs: Sequence[Run], budgets: Mapping[str, int]) -> dict[str, Rows]:
    """A table that the draws cannot support, for want of draws or of its task, has no rows."""
    tables: dict[str, Rows] = {}
    for name in TABLES:
        try:
            tables[name] = build_exhibit(EXHIBITS[name], runs, budgets).rows
        except InputError:
            tables[name] = []
    return tables


def describe_configurations(runs: Sequence[Run], scores: Iterable[ScoredDraw]) -> Rows:
    members: defaultdict[Configuration, list[ScoredDraw]] = defaultdict(list)
    for score in scores:
        members[score.configuration].append(score)
    return [_describe(run, members[run.configuration]) for run in runs]


def _describe(run: Run, scores: Sequence[ScoredDraw]) -> dict[str, Any]:
    return {
        **run.configuration._asdict(),
        "instances": len(run.pools),
        "draws": len(scores),
        "statuses": dict(sorted(Counter(s.status for s in scores if s.status).items())),
        "settings": run.settings,
        "generators": _distinct(score.generator for score in scores),
        "toolchains": _distinct(score.toolchain for score in scores),
    }


def _distinct(versions: Iterable[dict[str, str] | None]) -> list[dict[str, str]]:
    return [dict(items) for items in sorted({tuple(sorted(v.items())) for v in versions if v})]


def content_fingerprint(draw: Draw) -> str:
    """Ties a score to the very reply that it was given for."""
    return fingerprint([draw.output, draw.trace, draw.answer])
