"""Sums up a run's draws, and says what most likely went wrong if they came to little."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from vtc.generate.plan import PlannedRun
from vtc.records.draws import Configuration, Draw
from vtc.records.files import read_draws, read_scored

_MANY, _NEARLY_ALL = 0.1, 0.9  # shares of a configuration's draws
_MIN_DRAWS_FOR_A_PATTERN = 3
_EXAMPLE_CHARACTERS = 300
_STOPS = {
    "max_tokens": "were cut off at the token cap. Raise max_tokens={cap}, with another out=DIR",
    "model_length": "did not fit the server's context, and count as failed attempts. Give the "
    "server a larger context, or lower max_tokens={cap}",
    "content_filter": "were stopped by the provider's filter, whatever max_tokens={cap} allows",
}


def summarise(runs: Sequence[PlannedRun], seconds: dict[Configuration, float]) -> list[str]:
    """Returns the warnings of all runs, and then a line for each run."""
    summaries = [_summary(run, seconds[run.configuration]) for run in runs]
    return [each for warnings, _ in summaries for each in warnings] + [s for _, s in summaries]


def _summary(run: PlannedRun, seconds: float) -> tuple[list[str], str]:
    """Returns a run's warnings and its line. Without scores, a draw's status is why it stopped."""
    statuses, stops, examples = Counter[str](), Counter[str | None](), dict[str, Draw]()
    scored, whose, read, written = run.settings.score, run.configuration, 0, 0
    for _, draw in read_scored(run.file("scored")) if scored else read_draws(run.file("draws")):
        status = getattr(draw, "status", None) or draw.stop_reason or "drawn"
        statuses[status] += 1
        stops[draw.stop_reason] += 1
        examples.setdefault(status, draw)
        read += draw.input_tokens or 0
        written += draw.output_tokens or 0
    total, cap = statuses.total(), run.settings.token_cap
    warnings = [
        f"{stops[reason]:,} of the {total:,} replies of {whose} {advice.format(cap=cap)}."
        for reason, advice in _STOPS.items()
        if stops[reason] >= _MANY * total
    ]
    ((status, count),) = statuses.most_common(1)
    if scored and status != "ok" and count >= max(_NEARLY_ALL * total, _MIN_DRAWS_FOR_A_PATTERN):
        warnings.append(
            f"{count:,} of the {total:,} draws of {whose} failed in the same way: {status}. "
            f"One reply was: {examples[status].output!r:.{_EXAMPLE_CHARACTERS}}"
        )
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    return warnings, (
        f"{whose}: {total:,} draws ({counts}), {read:,} input and {written:,} output tokens. "
        f"Drawing took {timedelta(seconds=round(seconds))}."
    )
