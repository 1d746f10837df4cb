"""Builds the requests that some runs would send, for a batch API or an offline engine."""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vtc.errors import InputError
from vtc.generate.batch_files import Request, write_requests
from vtc.generate.chat import as_messages
from vtc.generate.inspect_patches import unsent_request
from vtc.generate.opening import only_request
from vtc.generate.plan import PlannedRun
from vtc.generate.prompts import as_text
from vtc.generate.provider import open_model, why_not_sent
from vtc.generate.requests import not_sent
from vtc.generate.sampler import Sampler
from vtc.generate.server import Server
from vtc.utils.fingerprint import fingerprint
from vtc.utils.jsonl import as_plain_json

_NOWHERE = "http://unused.invalid"  # Inspect insists on an address, but nothing is sent


def export_requests(runs: Sequence[PlannedRun], first: Path) -> dict[Path, int]:
    """Writes a request for each draw, and returns the number of requests in each file."""
    for run in runs:
        if reason := _obstacle(run):
            raise InputError(f"{run.configuration} cannot be exported. {reason}")
    return write_requests(first, [each for run in runs for each in _requests(run)], labelled=True)


def _obstacle(run: PlannedRun) -> str | None:
    """Says why a run cannot be exported, if there is a reason."""
    model = run.settings.model
    if model.provider not in ("openai", "openai-api"):
        return "A batch has OpenAI's format, so use model=openai/NAME or openai-api/SERVICE/NAME."
    if model.provider == "openai-api" and not model.server:
        return (
            "No server is asked what it is, so add model.server=vllm, which turns off the sampling "
            "that vLLM would add, or else model.server=other."
        )
    if run.task.uses_tools or run.configuration.arm == "chain":
        return "With tools or in a chain, a request depends on an earlier reply. Use a server."
    if run.settings.max_cost:
        return "vtc cannot stop a batch at max_cost. Leave that out."
    return None


def _requests(run: PlannedRun) -> Iterator[Request]:
    sampler = Sampler(run, Server())
    model = open_model(run.settings.model_copy(update={"base_url": _NOWHERE}), api_key="unused")
    config, settings = model.config.merge({"seed": run.settings.seed}), sampler.recorded()
    recorded = {"settings": settings, "settings_fingerprint": fingerprint(settings)}
    bodies: dict[str, dict[str, Any]] = {}  # by their messages
    for slot, opening in zip(run.slots(), asyncio.run(_openings(run)), strict=True):
        if (key := repr(opening)) not in bodies:
            request = unsent_request(model, config, as_messages(opening))
            if lacking := not_sent(config, request):
                raise InputError(why_not_sent(run.settings, lacking))
            bodies[key] = _body(request)
        draw = run.new_draw(slot, as_text(opening), **recorded)
        seed = {} if run.settings.seed is None else {"seed": sampler.seed(slot)}
        yield Request(as_plain_json(draw.as_json()), bodies[key] | seed)


async def _openings(run: PlannedRun) -> list[list[dict[str, str]]]:
    """Returns the messages of each draw's one request."""
    is_main = run.configuration.arm == "main"
    return [
        await only_request(run.task, run.instances[name], run.prompts, draw if is_main else None)
        for name, _, draw in run.slots()
    ]


def _body(request: dict[str, Any]) -> dict[str, Any]:
    """Returns what OpenAI's SDK would post, given these arguments."""
    body = {name: value for name, value in request.items() if value is not None}
    body.pop("extra_headers", None)
    body.update(body.pop("extra_body", {}))
    return body
