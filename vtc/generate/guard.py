"""Decides whose failure a request's is: the model's is a draw, and the server's is an error.

Inspect raises for some of the model's failures, and hands on some of the server's as replies. A
failure is the model's only if we recognise it. Everything else is the server's.
"""

import os
import re
from collections.abc import Callable
from typing import Any

from inspect_ai.model import (
    ContentReasoning,
    ContentText,
    GenerateConfig,
    Model,
    ModelCall,
    ModelOutput,
    StopReason,
)
from inspect_ai.tool import ToolCall

from vtc.generate.inspect_patches import allow_one_try_at_a_call, is_malformed_call
from vtc.generate.ollama import OllamaContext
from vtc.generate.requests import not_sent

NOT_SENT = "vtc_not_sent"
MAX_ARGUMENT_DEPTH = 20
MIN_KEY_LENGTH = 8
# The codes of Azure, of OpenAI and OpenRouter, and three more of OpenAI's.
_FILTER_CODES = {"content_filter", "content_policy_violation"}
_FILTER_CODES |= {"invalid_prompt", "cyber_policy", "bio_policy"}
# These servers have no code for it: vLLM and OpenRouter, llama.cpp, and SGLang in two ways.
_CONTEXT_OVERFLOW = re.compile(
    "maximum context length|exceeds the available context size"
    "|is longer than the model.{1,3}s context length|exceeds the maximum allowed length"
)
# llama.cpp answers a reply that it cannot parse with an error 500.
_UNPARSABLE = re.compile("output that does not match the expected|Failed to parse input at pos")
# Finish reasons that Inspect does not know.
_CUT_OFF = re.compile(r"(?:\w+_)?length|max_\w+|\w*context_window\w*")
_MODELS_OWN_END = re.compile(r"eos\w*|stop\w*|end_\w+|complete|\w*(?:tool|function)_(?:call|use)s?")
_NO_CONTENT = ("", "(no content)")  # Inspect writes the second for an empty reply of Google's
_SURROGATE = re.compile("[\ud800-\udfff]")


class ServerFault(Exception):
    """What came back is no reply of the model's, although Inspect takes it for one."""


def guarded(
    model: Model, context: OllamaContext | None = None, on_error: Callable[[], None] = lambda: None
) -> Model:
    """Wraps a model's provider so that the model's failures are replies, and only ours are errors.

    The wrapper sits below Inspect's transcript, which cannot hold a malformed reply. A reply's
    metadata names the settings that its request lacked.
    """
    generate, should_retry = model.api.generate, model.api.should_retry
    if generate.__name__ == "generate_safely":
        return model
    allow_one_try_at_a_call(model)

    async def generate_safely(
        input: Any, tools: Any, tool_choice: Any, config: GenerateConfig
    ) -> Any:
        call = None
        try:
            if context and not await context.fits(input, tools):
                return _no_reply("model_length")
            # Only hf reads this, as its batch size. It gives each reply its whole batch's length.
            alone = config.model_copy(update={"max_connections": 1})
            result = await generate(input, tools, tool_choice, alone)
            output, call = result if isinstance(result, tuple) else (result, None)
            if isinstance(output, ModelOutput):
                if context and context.was_exceeded(output):
                    return _no_reply("model_length")
                return checked(output, config, call), call
            hide_keys(output, call)
            return as_models_failure(output) or result
        except Exception as error:
            if failure := as_models_failure(error):
                return failure
            on_error()
            hide_keys(error, call)
            raise

    def should_retry_faults(ex: Exception) -> Any:
        # Starting a whole conversation again would favour short ones. With no limit on retries,
        # which is Inspect's default, a fault that lasts would never end.
        is_limited = model.config.max_retries is not None
        return is_limited if isinstance(ex, ServerFault) else should_retry(ex)

    model.api.generate = generate_safely  # type: ignore[method-assign]
    model.api.should_retry = should_retry_faults  # type: ignore[method-assign]
    return model


def _no_reply(reason: StopReason) -> ModelOutput:
    """Returns a failed attempt. It names no model, since no server named one."""
    return ModelOutput.from_content("", "", stop_reason=reason)


def as_models_failure(error: object) -> ModelOutput | None:
    """Returns the failed attempt that an exception or a server's error object stands for."""
    body = getattr(error, "body", None) or getattr(error, "response", error)
    fields = body if isinstance(body, dict) else {}
    details = fields["metadata"] if isinstance(fields.get("metadata"), dict) else {}  # OpenRouter's
    codes = {str(getattr(error, name, None)) for name in ("code", "status_code")}
    codes |= {str(fields.get("code")), str(fields.get("type")), str(details.get("error_type"))}
    said = f"{error} {fields.get('message')}"
    if codes & _FILTER_CODES or "flagged_input" in details:
        return _no_reply("content_filter")
    if "context_length_exceeded" in codes or ("400" in codes and _CONTEXT_OVERFLOW.search(said)):
        return _no_reply("model_length")
    if is_malformed_call(error) or ("500" in codes and _UNPARSABLE.search(said)):
        return _no_reply("stop")
    return None


def checked(output: ModelOutput, config: GenerateConfig, call: ModelCall | None) -> ModelOutput:
    """Returns a reply, checked against the server's own response, or raises `ServerFault`."""
    response: dict[str, Any] = (call and call.response) or {}
    choice = next(iter(response.get("choices") or response.get("candidates") or [response]))
    if output.choices and output.stop_reason == "model_length" and not output.usage:
        return _no_reply("model_length")  # its text is the server's refusal
    refusal = call and call.error and response
    if error := response.get("error") or choice.get("error") or refusal or output.error:
        if failure := as_models_failure(error):
            return failure
        raise ServerFault(f"the server sent an error: {error}")
    # The Responses API has a status, which Inspect reads as "stop" unless it comes with a reason.
    is_abandoned = response.get("status") in ("incomplete", "cancelled")
    # Inspect takes any feedback of Google's for a filter if it comes without a reply.
    is_unexplained = output.completion.startswith("BLOCKED: UNKNOWN") and choice is response
    if not output.choices or is_unexplained or (is_abandoned and output.stop_reason == "stop"):
        raise ServerFault("the server gave up on a reply")
    if output.stop_reason == "unknown":
        output.choices[0].stop_reason = _stop_reason(choice, output, config)
    if _is_empty(output):
        raise ServerFault("the server sent a reply with no content and no output tokens")
    _sanitize_output(output)
    if call and call.request and (lacking := not_sent(config, call.request)):
        output.metadata = (output.metadata or {}) | {NOT_SENT: lacking}
    return output


def _stop_reason(choice: dict[str, Any], output: ModelOutput, config: GenerateConfig) -> StopReason:
    """Reads a finish reason that Inspect does not know. Some providers, such as hf, give none."""
    given = choice.get("finish_reason") or choice.get("finishReason") or choice.get("stop_reason")
    reason = str(given or "").lower()
    used_its_cap = output.usage and 0 < (config.max_tokens or 0) <= output.usage.output_tokens
    if _CUT_OFF.fullmatch(reason) or (not reason and used_its_cap):
        return "max_tokens"
    # A server that names no end and sends nothing has broken off. hf has no server, so no choice.
    is_whole = output.completion.strip() or output.message.tool_calls or not choice
    if _MODELS_OWN_END.fullmatch(reason) or (not reason and is_whole):
        return "stop"
    raise ServerFault(f"the server gave up on a reply: its finish_reason is {given!s:.80}")


def _is_empty(output: ModelOutput) -> bool:
    """Tells whether nothing shows that the model ran. Even an immediate end is one token."""
    usage, message = output.usage, output.message
    if usage and (usage.output_tokens or usage.reasoning_tokens):
        return False
    # A filter leaves nothing, and so may hidden thinking at the cap if tokens are not counted.
    if output.stop_reason == "content_filter" or (output.stop_reason == "max_tokens" and not usage):
        return False
    has_thought = any(isinstance(part, ContentReasoning) for part in message.content)
    return message.text.strip() in _NO_CONTENT and not (has_thought or message.tool_calls)


def hide_keys(error: BaseException, call: ModelCall | None) -> None:
    """Takes API keys out of an error, since some servers repeat them and errors are logged."""
    hidden = str(error)
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN")) and len(value) >= MIN_KEY_LENGTH:
            hidden = hidden.replace(value, f"${name}")
    if hidden != str(error):
        if call:
            call.response = None
        error.args = (hidden,)
        raise RuntimeError(hidden) from None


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
    """Tells whether JSON can hold a value. Inspect may read arguments as YAML, which has dates."""
    if isinstance(value, dict):
        named = all(isinstance(key, str) for key in value)
        return named and _is_plain_json([*value, *value.values()], depth)
    if isinstance(value, list):
        return depth > 0 and all(_is_plain_json(item, depth - 1) for item in value)
    if isinstance(value, str):
        return not _SURROGATE.search(value)
    return value is None or (isinstance(value, int | float) and abs(value) < 2**63)


def _whole(text: str) -> str:
    """Replaces each half of a surrogate pair, which could not be sent back to a server."""
    return _SURROGATE.sub("\ufffd", text)
