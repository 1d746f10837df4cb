"""Every patch of Inspect and every use of its private names, to check with each new release."""

import asyncio
import logging
import os
import re
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, NoReturn
from unittest.mock import patch
from urllib.request import getproxies

import openai
from inspect_ai._util.constants import TRACE
from inspect_ai._util.dotenv import init_dotenv
from inspect_ai._util.rich import truncate_traceback
from inspect_ai.hooks._hooks import get_all_hooks, start_sample_event_emitter
from inspect_ai.log._recorders.eval import EvalRecorder
from inspect_ai.model import (
    ChatMessageUser,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    Model,
    ModelCall,
    ModelOutput,
)
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.model._providers._vllm_lora import _vllm_servers
from inspect_ai.tool import ToolCall
from openai.resources.chat.completions import AsyncCompletions

from vtc.errors import InputError
from vtc.generate.ollama import OllamaContext
from vtc.generate.requests import not_sent

NOT_SENT = "vtc_not_sent"
# The words of vLLM and OpenRouter, of llama.cpp, and two of SGLang's, which Inspect does not know.
_CONTEXT_OVERFLOW = re.compile(
    "maximum context length|exceeds the available context size"
    "|is longer than the model.{1,3}s context length|exceeds the maximum allowed length"
)
# Finish reasons that Inspect does not know.
_CUT_OFF = re.compile(r"(?:\w+_)?length|max_\w+|\w*context_window\w*", re.IGNORECASE)
_MODELS_OWN_END = re.compile(r"eos\w*|stop(?:_\w+)?|end_\w+|(?:tool|function)_\w+", re.IGNORECASE)
_SERVERS_FAULT = re.compile(
    "abort|error|overload|cancel|timeout|server|engine|resource|incomplete", re.IGNORECASE
)
_SURROGATE = re.compile("[\ud800-\udfff]")
MAX_ARGUMENT_DEPTH = 20
MIN_KEY_LENGTH = 8
_ABOUT_CONTENT = re.compile("content|prompt|polic|safety|filter|flagged", re.IGNORECASE)
_ABOUT_ACCOUNT = re.compile(r"\bkey\b|account|organi[sz]ation|billing|region", re.IGNORECASE)
# llama.cpp answers a reply that it cannot parse with an error 500. Asking again would keep only
# the well-formed ones.
_UNPARSABLE = re.compile("output that does not match the expected|Failed to parse input at pos")


def read_dotenv() -> None:
    """Reads .env now. Inspect would wait for its first run, and change the address after checks."""
    init_dotenv()


def forget_vllm_addresses() -> None:
    """Inspect would keep the first address that this process gave for a model's name."""
    _vllm_servers.clear()


def given_base_url(model: Model) -> str | None:
    """Returns the server's address, which some providers hide until their first request."""
    return getattr(model.api, "_init_base_url", None) or model.api.base_url


def has_fixed_seed(model: Model) -> bool:
    return model.config.seed is not None or active_generate_config().seed is not None


def tune_openai_client(model: Model, seconds: float, *, strict_tools: bool) -> None:
    """Sets up the client of any provider that speaks OpenAI's protocol."""
    api: Any = model.api
    if hasattr(api, "_resolve_server"):  # vLLM's provider would make its client only when asked
        api._resolve_server()
    if not isinstance(getattr(api, "client", None), openai.AsyncOpenAI):
        return
    # OpenAI refuses a strict tool that has an optional parameter.
    api.strict_tools = strict_tools
    # The client would give up after ten minutes and ask again, which favours short replies.
    api.client_timeout = seconds
    # httpx's own transport takes ten times the CPU with many connections. aiohttp has no SOCKS.
    if not any(proxy.startswith("socks") for proxy in getproxies().values()):
        api.http_client = openai.DefaultAioHttpClient()
    api.initialize()
    # The client's own retries would come before the guard sees whose failure it is.
    api.client.max_retries = 0


class _Unsent(BaseException):
    """Carries a request out of a provider, past the handlers that it has for errors."""


def unsent_request(model: Model, config: GenerateConfig) -> dict[str, Any]:
    """Returns the request that a provider builds. Providers record it just before they send it."""

    def stop(*arguments: Any, **named: Any) -> NoReturn:
        raise _Unsent(create(*arguments, **named).request)

    async def build() -> dict[str, Any]:
        try:
            await model.api.generate([ChatMessageUser(content="Hello.")], [], "none", config)
        except _Unsent as unsent:
            return unsent.args[0]  # type: ignore[no-any-return]
        except Exception as error:
            raise InputError(f"Inspect cannot make a request to {model}: {error}") from error
        raise InputError(
            f"Inspect does not show its requests to {model}, so vtc cannot tell which settings "
            "reach it. Use another provider, such as openai-api."
        )

    create = ModelCall.create
    with patch.object(ModelCall, "create", stop), without_logging():
        return asyncio.run(build())


@contextmanager
def without_logging(up_to: int = logging.CRITICAL) -> Iterator[None]:
    """Silences Inspect's warnings, and its trace file of failed requests in the user's home."""
    before = logging.root.manager.disable
    logging.disable(max(before, up_to))
    try:
        yield
    finally:
        logging.disable(before)


@contextmanager
def without_overhead() -> Iterator[None]:
    """Spares Inspect work that would limit the rate, and changes no request and no log's text."""
    flush, lock = EvalRecorder.flush, threading.Lock()

    async def flush_once(*arguments: Any, **named: Any) -> None:
        # Each sample that ends during a flush would copy the whole log once more.
        if lock.acquire(blocking=False):
            try:
                await flush(*arguments, **named)
            finally:
                lock.release()

    def emit_if_anyone_listens() -> None:
        if get_all_hooks():
            start_sample_event_emitter()

    async def without_omitted(fields: dict[str, Any], *_: Any, **__: Any) -> dict[str, Any]:
        # The SDK would walk through every message and tool, to rename keys that chats never have.
        return {k: v for k, v in fields.items() if not isinstance(v, openai.NotGiven | openai.Omit)}

    def plain_traceback(*error: Any) -> tuple[str, str]:
        # Colouring the source of each frame takes over half a second for every failed request.
        text, _ = truncate_traceback(*error)
        return text, text

    with (
        patch("inspect_ai.model._model.format_traceback", plain_traceback),
        patch.object(EvalRecorder, "flush", flush_once),
        patch("inspect_ai.hooks._hooks.start_sample_event_emitter", emit_if_anyone_listens),
        patch(f"{AsyncCompletions.__module__}.async_maybe_transform", without_omitted),
        # Each sample would translate its events for an editor, which cannot attach to our runs.
        patch("inspect_ai.agent._acp.transport.acp_session", nullcontext),
        without_logging(TRACE),
    ):
        yield


def guarded(
    model: Model, context: OllamaContext | None = None, on_error: Callable[[], None] = lambda: None
) -> Model:
    """Patches a model so that its own failures are replies, and only ours are errors.

    Inspect raises for a malformed reply and cancels other draws too, and it returns some errors
    as replies. The patch sits below Inspect's transcript, which cannot hold a malformed reply.
    A reply's metadata names the settings that its request lacked.
    """
    generate = model.api.generate
    if generate.__name__ == "generate_safely":
        return model
    if google := sys.modules.get("inspect_ai.model._providers.google"):
        google._malformed_function_retry = _refuse_a_second_try  # type: ignore[attr-defined]
    overflow = partial(ModelOutput.from_content, model.name, "", stop_reason="model_length")

    async def generate_checked(
        input: Any, tools: Any, tool_choice: Any, config: GenerateConfig
    ) -> Any:
        if context and not await context.fits(input, tools):
            return overflow()
        result = await generate(input, tools, tool_choice, config)
        output, call = result if isinstance(result, tuple) else (result, None)
        if not isinstance(output, ModelOutput):
            _hide_keys(output, call)
            return overflow() if _is_overflow(output) else result
        if context and context.was_exceeded(output):
            return overflow()
        _sanitize_output(output)
        _check_stop_reason(output, call and call.response)
        _note_what_was_not_sent(output, config, call)
        return result

    async def generate_safely(*arguments: Any, **named: Any) -> Any:
        try:
            return await generate_checked(*arguments, **named)
        except Exception as error:
            if _is_malformed_reply(error):
                return ModelOutput.from_content(model.name, "")
            on_error()
            _hide_keys(error)
            raise

    model.api.generate = generate_safely  # type: ignore[method-assign]
    return model


def _note_what_was_not_sent(
    output: ModelOutput, config: GenerateConfig, call: ModelCall | None
) -> None:
    if call and call.request and (lacking := not_sent(config, call.request)):
        output.metadata = (output.metadata or {}) | {NOT_SENT: lacking}


class _MalformedCall(Exception):
    pass


def _refuse_a_second_try(*_: object) -> NoReturn:
    """Inspect would give Google's models three tries at a tool call, and all others one."""
    raise _MalformedCall


def _is_overflow(error: Exception) -> bool:
    return getattr(error, "status_code", None) == 400 and bool(_CONTEXT_OVERFLOW.search(str(error)))


def _check_stop_reason(output: ModelOutput, response: Any) -> None:
    """Raises for our failures that Inspect would hand on as replies."""
    if not output.choices:
        raise RuntimeError("the server sent no reply")
    choice = output.choices[0]
    # Inspect takes any refusal with the word "blocked" for a filter, also that of a key.
    said = output.completion
    is_filter = output.usage or (_ABOUT_CONTENT.search(said) and not _ABOUT_ACCOUNT.search(said))
    if choice.stop_reason == "content_filter" and not is_filter:
        raise RuntimeError(_without_keys(f"the server refused: {said}"))
    if not isinstance(response, dict):
        return
    # The Responses API has a status, which Inspect reads as "stop" unless it comes with a reason.
    if choice.stop_reason == "stop" and response.get("status") in ("incomplete", "cancelled"):
        raise RuntimeError(f"the server gave up on a reply: its status is {response['status']}")
    if choice.stop_reason == "unknown":
        first = next(iter(response.get("choices") or response.get("candidates") or [response]))
        reason = str(
            first.get("finish_reason") or first.get("finishReason") or first.get("stop_reason")
        )
        is_empty = not (said.strip() or choice.message.tool_calls)
        if _CUT_OFF.fullmatch(reason):
            choice.stop_reason = "max_tokens"
        elif _SERVERS_FAULT.search(reason) or (is_empty and not _MODELS_OWN_END.fullmatch(reason)):
            raise RuntimeError(f"the server gave up on a reply: its finish_reason is {reason:.80}")
        else:  # a word of this server's own. Asking again would keep only the other replies
            choice.stop_reason = "stop"


def _hide_keys(error: BaseException, call: ModelCall | None = None) -> None:
    """Some servers repeat a key that they refuse, and errors are logged."""
    if (hidden := _without_keys(str(error))) != str(error):
        if call:
            call.response = None
        error.args = (hidden,)
        raise RuntimeError(hidden) from None


def _without_keys(text: str) -> str:
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN")) and len(value) >= MIN_KEY_LENGTH:
            text = text.replace(value, f"${name}")
    return text


def _is_malformed_reply(error: Exception) -> bool:
    if isinstance(error, RecursionError | ValueError):
        frames = traceback.walk_tb(error.__traceback__)
        return any(frame.f_code.co_name == "parse_tool_call" for frame, _ in frames)
    if isinstance(error, _MalformedCall):
        return True
    return getattr(error, "status_code", None) == 500 and bool(_UNPARSABLE.search(str(error)))


def _sanitize_output(output: ModelOutput) -> None:
    output.completion = _whole(output.completion)
    for message in (choice.message for choice in output.choices):
        if isinstance(message.content, str):
            message.content = _whole(message.content)
        for part in message.content if isinstance(message.content, list) else ():
            if isinstance(part, ContentText):
                part.text = _whole(part.text)
            elif isinstance(part, ContentReasoning):
                part.reasoning = _whole(part.reasoning)
        for call in message.tool_calls or ():
            _sanitize_call(call)


def _sanitize_call(call: ToolCall) -> None:
    if not _is_plain_json(call.arguments, MAX_ARGUMENT_DEPTH):
        call.arguments, call.parse_error = {}, "The arguments are not valid JSON."
    call.function = _whole(call.function)
    call.parse_error = call.parse_error and _whole(call.parse_error)


def _is_plain_json(value: object, depth: int) -> bool:
    """Inspect reads arguments as YAML if need be, which can give dates and the like."""
    if isinstance(value, dict):
        named = all(isinstance(key, str) for key in value)
        return named and _is_plain_json([*value, *value.values()], depth)
    if isinstance(value, list):
        return depth > 0 and all(_is_plain_json(item, depth - 1) for item in value)
    if isinstance(value, str):
        return not _SURROGATE.search(value)
    return value is None or (isinstance(value, int | float) and abs(value) < 2**63)


def _whole(text: str) -> str:
    """Half of a surrogate pair cannot be sent back to a server."""
    return _SURROGATE.sub("\ufffd", text)
