"""Finds out before the first draw what would spoil a run."""

import asyncio
from collections.abc import Iterator, Sequence

from inspect_ai.model import ModelOutput
from inspect_ai.tool import ToolDef

from vtc.generate.chat import has_thought, root_cause
from vtc.generate.sampler import Sampler
from vtc.generate.server import served_name
from vtc.utils.checks import Check, verdict_of
from vtc.utils.console import notice, progress

MIN_PROMPT_TOKENS = 256
_QUESTION = "What is 17 + 25? Reply with the number only."
_REQUEST_FOR_A_CALL = "Use the tool to look up the weather in Paris."
_TRIES = 3


async def get_weather(city: str) -> str:
    """Get the current weather in a city.

    Args:
        city: The city's name.
    """
    return "sunny"  # the check only looks at the call, and never runs it


def check_models(samplers: Sequence[Sampler], ask_the_model: bool) -> Iterator[Check]:
    """Checks the server of each model, and if that passes and `ask_the_model`, a few replies."""
    for name in dict.fromkeys(each.run.configuration.model for each in samplers):
        of_model = [each for each in samplers if each.run.configuration.model == name]
        yield from (stated := list(_check_server(of_model)))
        if ask_the_model and all(check.verdict != "fail" for check in stated):
            yield from _check_replies(of_model)


def _check_server(samplers: Sequence[Sampler]) -> Iterator[Check]:
    """Checks what the server says of itself. All samplers are of one model."""
    server, model = samplers[0].server, samplers[0].run.settings.model
    name, cap = served_name(model.inspect), max(each.run.settings.token_cap for each in samplers)
    check = f"served model for {model.name}"
    if server.error:
        yield Check(check, name, str(server.error), "fail")
        return
    if server.models:
        listed = ", ".join(server.models[:10])
        hint = "" if server.serves_ours else "; choose it with model=, or serve the other"
        yield Check(check, name, listed + hint, verdict_of(server.serves_ours))
    else:
        yield Check(check, name, "the provider does not say", "skipped")
    check, needed = f"context of {model.name}", f"the cap of {cap} and {MIN_PROMPT_TOKENS} tokens"
    if server.context:
        fits = server.context >= cap + MIN_PROMPT_TOKENS
        yield Check(check, needed, f"{server.context} tokens", verdict_of(fits))
    else:
        yield Check(check, needed, "the provider does not say", "skipped")


def _check_replies(samplers: Sequence[Sampler]) -> Iterator[Check]:
    """Checks a few requests, made as the draws will be. All samplers are of one model."""
    for thinking in dict.fromkeys(each.run.configuration.thinking for each in samplers):
        of_mode = [each for each in samplers if each.run.configuration.thinking == thinking]
        # A server that cannot hold the largest cap refuses it.
        sampler = max(of_mode, key=lambda each: each.run.settings.token_cap)
        name = f"{sampler.run.configuration.model}, thinking {'on' if thinking else 'off'}"
        notice(f"Asking {name} a question, to check its thinking")
        yield _check_thinking(name, sampler, thinking)
        if any(each.run.task.uses_tools for each in of_mode):
            notice(f"Asking {name} to call a tool")
            yield _check_tools(name, sampler)


def _check_thinking(name: str, sampler: Sampler, thinking: bool) -> Check:
    expected = "a reply with thinking" if thinking else "a reply without thinking"
    for _ in range(_TRIES if thinking else 1):
        if isinstance(reply := _ask(sampler, _QUESTION, []), str):
            return Check(name, expected, reply, "fail")
        if has_thought(reply) == thinking:
            return Check(name, expected, expected, "pass")
    settings = sampler.run.settings
    if thinking and settings.reasoning_effort and not settings.model.is_local:
        # It was asked to think, but it may hide its thinking or need none for an easy question.
        return Check(name, expected, "the provider shows none", "skipped")
    actual = "thinking; pass thinking=true"
    if thinking:
        actual = "none; pass thinking=false reasoning_effort=null"
    return Check(name, expected, f"{actual}, or name the switch in model.thinking_switch", "fail")


def _check_tools(name: str, sampler: Sampler) -> Check:
    check, expected = f"{name}: tools", "a call of get_weather for Paris"
    for _ in range(_TRIES):
        if isinstance(reply := _ask(sampler, _REQUEST_FOR_A_CALL, [ToolDef(get_weather)]), str):
            return Check(check, expected, reply, "fail")
        calls = reply.message.tool_calls or []
        # A wrong parser may pass on the whole of the arguments as the first one's text.
        cities = (
            str(c.arguments.get("city")).lower() for c in calls if c.function == "get_weather"
        )
        if any(city.startswith("paris") for city in cities):
            return Check(check, expected, expected, "pass")
        if calls:
            written = f"{calls[0].function}({calls[0].parse_error or calls[0].arguments})"
            actual = f"{written:.150}; the server may have the wrong tool-call parser"
        else:
            actual = f"{reply.completion!r:.100}; the server may lack the model's tool-call parser"
    return Check(check, expected, actual, "fail")


def _ask(sampler: Sampler, text: str, tools: list[ToolDef]) -> ModelOutput | str:
    """Sends one request, and returns the reply or the reason why there is none."""

    async def ask() -> ModelOutput:
        async with sampler.open_model() as model:
            reply = asyncio.create_task(model.generate(text, tools, cache=False))
            while not (await asyncio.wait([reply], timeout=1))[0]:
                bar.update()  # a reply can take minutes on a CPU
            return reply.result()

    try:
        with progress("Waiting for the reply", None, "s") as bar:
            reply = asyncio.run(ask())
    except Exception as error:  # noqa: BLE001 - each provider has its own
        return root_cause(error)
    if reply.stop_reason == "model_length":
        return f"the context does not hold the cap of {sampler.run.settings.token_cap} tokens"
    return reply
