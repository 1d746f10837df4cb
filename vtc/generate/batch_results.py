"""Joins a batch's results to the requests that vtc exported, and makes draws of them."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from inspect_ai.model import (
    GenerateConfig,
    ModelCall,
    ModelOutput,
    model_output_from_openai,
    model_output_from_openai_responses,
)
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from vtc.errors import InputError
from vtc.generate.batch_files import Request, read_requests, write_requests
from vtc.generate.chat import details_of, has_thought, reply_text
from vtc.generate.guard import ServerFault, as_models_failure, checked
from vtc.readers.paths import at
from vtc.readers.source import Fields, Source, in_batches
from vtc.utils.console import notice, some
from vtc.utils.jsonl import read_objects

Draws = dict[str, tuple[str, Fields]]  # each after its place, by its request's id


def joined_results(results: Sequence[Path], first: Path, export: Path | None) -> Source:
    """Returns each request's draw or its error, and writes those with an error to `export`."""
    requests = read_requests(first)
    with ThreadPoolExecutor(1) as thread:  # the caller may have an event loop of its own
        draws = thread.submit(asyncio.run, _draws(results, requests, first)).result()
    if failed := [requests[name] for name, (_, draw) in draws.items() if "error" in draw]:
        step = "To send only those again, add export=FILE."
        if export:
            written = some(list(write_requests(export, failed, labelled=False)))
            step = f"Send {written}, and then score all results together."
        notice(f"There is no reply to {len(failed):,} of {len(requests):,} requests. {step}")
    return Source(
        name=str(first), batches=in_batches(draws.values()), files=[first, *results], is_own=True
    )


async def _draws(results: Sequence[Path], requests: dict[str, Request], first: Path) -> Draws:
    no_result = {"error": "it has no result"}
    draws = {name: (f"{first}, {name}", each.draw | no_result) for name, each in requests.items()}
    served: dict[str, str] = {}
    for place, line in (each for path in results for each in read_objects(path)):
        if (name := str(line.get("custom_id"))) not in requests:
            raise InputError(f"{place}: This is no result of {first}. Name only its own results.")
        draw, (earlier, so_far) = requests[name].draw, draws[name]
        reply = await _reply(line, draw, place)
        if "error" in so_far:
            draws[name] = place, draw | reply
        elif "error" not in reply:
            raise InputError(f"{place}: {earlier} answers the same request. Remove one of the two.")
        model = at(reply, "generator.served_model")
        if model and model != (before := served.setdefault(draw["model"], model)):
            raise InputError(f"{place}: This reply is from {model!r}, and others from {before!r}.")
    return draws


async def _reply(line: Fields, draw: Fields, place: str) -> Fields:
    """Reads a result with the code that reads a server's reply, so that the draws are equal."""
    try:
        output = await _output(line, GenerateConfig(max_tokens=draw["settings"]["max_tokens"]))
    except (ServerFault, AttributeError, LookupError, TypeError, ValueError) as fault:
        return {"error": str(fault) if isinstance(fault, ServerFault) else "it cannot be read"}
    is_openai = draw["settings"]["inspect"].startswith("openai/")
    if is_openai and has_thought(output) and not draw["thinking"]:
        raise InputError(
            f"{place}: The model thought, but the request has thinking=false. Export again with "
            "thinking=true, or with reasoning_effort=none."
        )
    return {"output": reply_text(output, draw["thinking"])} | details_of([output], {})


async def _output(line: Fields, config: GenerateConfig) -> ModelOutput:
    body: Any = at(line, "response.body") or {}
    # vLLM wraps its error in another, and OpenAI puts a request's error in the body.
    error = at(line, "error.error") or line.get("error") or body.get("error")
    if error or not body or at(line, "response.status_code", 200) != 200:
        if failure := as_models_failure(error):
            return failure
        raise ServerFault(error or "it has no reply")
    if "output" in body:
        output = await model_output_from_openai_responses(Response.construct(**body))
    else:
        output = await model_output_from_openai(ChatCompletion.construct(**body))
    return checked(output, config, ModelCall(request={}, response=body))
