"""Lists the size of each run and, after a pilot, estimates what the rest will cost."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from vtc.generate.plan import PlannedRun
from vtc.generate.store import slot_of, stored_draws
from vtc.records.draws import DEFAULT_EDITION
from vtc.records.editions import is_prepared
from vtc.records.pilots import sample_size
from vtc.utils.console import counted

# Each column of an estimate, and how the heading gives its total.
_ESTIMATES = {
    "draws_left": "{:,} more draws",
    "input_tokens": "{:,.0f} input tokens",
    "output_tokens": "{:,.0f} output tokens",
    "hours": "{:,.2f} hours",
    "cost": "{:,.2f} at your prices",
}


def describe_runs(runs: Sequence[PlannedRun]) -> tuple[list[dict[str, Any]], list[str]]:
    """Returns a row for each run, and a heading. In a dry run, they have the estimates too."""
    rows, settings = [_size(run) for run in runs], runs[0].settings
    draws, tokens = (sum(row[key] for row in rows) for key in ("draws", "token_ceiling"))
    heading = [
        f"{counted(len(rows), 'run')}, {counted(draws, 'draw')}, at most {tokens:,} output tokens"
    ]
    rests = [_rest(run) if settings.dry_run else {} for run in runs]
    if any(rests):
        for row, rest in zip(rows, rests, strict=True):
            row |= dict.fromkeys(_ESTIMATES) | {"draws_left": row["draws"]} | rest
        heading.append(_describe_rest([rest for rest in rests if rest], rests.count({})))
    elif settings.dry_run and settings.price.model_dump(exclude_none=True):
        heading.append(
            "There is no estimate of the cost, since these runs have no draws with these settings "
            "yet. Make a few with limit=2, and ask again"
        )
    return rows, heading


def _size(run: PlannedRun) -> dict[str, Any]:
    """Returns a run's row. `token_ceiling` is its output if every reply reached the cap."""
    draws = _count_instances(run) * len(run.grid)
    cap = 0 if run.configuration.is_baseline else run.settings.token_cap
    messages = min(run.task.most_messages, run.settings.max_messages or run.task.most_messages)
    row = {key: value for key, value in run.configuration.as_row().items() if key != "edition"}
    return row | {"draws": draws, "max_tokens": cap, "token_ceiling": draws * cap * (messages // 2)}


def _count_instances(run: PlannedRun) -> int:
    settings, edition = run.settings, str(run.configuration.edition)
    if not is_prepared(settings.task.name, edition):
        if settings.instances:
            return sample_size(settings.limit, len(set(settings.instances)))
        if edition == DEFAULT_EDITION and settings.task.paper_instances:
            return sample_size(settings.limit, settings.task.paper_instances)
    return len(run.instances)


def _rest(run: PlannedRun) -> dict[str, Any]:
    """Returns what can be estimated of a run's missing draws, from the mean of those so far."""
    settings = run.settings
    cost_drivers = {"max_tokens": settings.token_cap, "reasoning_effort": settings.reasoning_effort}
    made = {
        slot_of(draw): (draw.input_tokens, draw.output_tokens, draw.extra.get("seconds"))
        for draw in stored_draws(run.file("draws"))
        if all((draw.settings or {}).get(name) == value for name, value in cost_drivers.items())
    }
    if not made or run.configuration.is_baseline:
        return {}
    left = sum(slot not in made for slot in run.slots())
    columns = zip(*made.values(), strict=True)
    read, written, seconds = ([each for each in column if each is not None] for column in columns)
    rest: dict[str, float] = {"draws_left": left}
    if read and written:
        tokens = left * fmean(read), left * fmean(written)
        rest["input_tokens"], rest["output_tokens"] = map(round, tokens)
        if None not in (settings.price.input, settings.price.output):
            rest["cost"] = settings.price.cost_of(*tokens)
    if seconds:
        # A pilot that could not fill all connections does not show how the server copes with more.
        at_once = len({slot if slot.chain is None else slot[:2] for slot in made})
        rest["hours"] = left * fmean(seconds) / min(settings.connections, at_once) / 3600
    return rest


def _describe_rest(rests: list[dict[str, Any]], without_draws: int) -> str:
    totals = ", ".join(
        form.format(sum(rest[key] for rest in rests))
        for key, form in _ESTIMATES.items()
        if all(key in rest for rest in rests)
    )
    left_out = f". That leaves out {without_draws} runs with no draws of a model yet"
    return f"Estimated from the draws so far: {totals}{left_out if without_draws else ''}"
