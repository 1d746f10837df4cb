"""Every patch of Inspect and every use of its private names, to check with each new release."""

import os
import re
import traceback
from typing import Any

from inspect_ai._util.dotenv import init_dotenv
from inspect_ai.model import ContentReasoning, ContentText, Model, ModelCall, ModelOutput
from inspect_ai.model._generate_config import active_generate_config
from inspect_ai.model._providers._vllm_lora import _vllm_servers
from inspect_ai.tool import ToolCall

_SURROGATE = re.compile("[\ud800-\udfff]")
MAX_ARGUMENT_DEPTH = 20
MIN_KEY_LENGTH = 8
_ABOUT_CONTENT = re.compile("content|prompt|polic|safety|filter|flagged", re.IGNORECASE)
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


def guarded(model: Model) -> Model:
    """Patches a model so that its own failures are replies, and only ours are errors.

    Inspect raises for a malformed reply and cancels other draws too, and it returns some errors
    as replies. The patch sits below Inspect's transcript, which cannot hold a malformed reply.
    """
    generate = model.api.generate
    if generate.__name__ == "generate_safely":
        return model

    async def generate_safely(*arguments: Any, **named: Any) -> Any:
        try:
            result = await generate(*arguments, **named)
        except Exception as error:
            if _is_malformed_reply(error):
                return ModelOutput.from_content(model.name, "")
            _hide_keys(error)
            raise
        output, call = result if isinstance(result, tuple) else (result, None)
        if isinstance(output, ModelOutput):
            _sanitize_output(output)
            _check_stop_reason(output, call and call.response)
        else:
            _hide_keys(output, call)
        return result

    model.api.generate = generate_safely  # type: ignore[method-assign]
    return model


def _check_stop_reason(output: ModelOutput, response: Any) -> None:
    """Raises for our failures that Inspect would hand on as replies."""
    if not output.choices:
        return
    choice = output.choices[0]
    # Inspect takes any refusal with the word "blocked" for a filter, also that of a key.
    if choice.stop_reason == "content_filter" and not (
        output.usage or _ABOUT_CONTENT.search(output.completion)
    ):
        raise RuntimeError(_without_keys(f"the server refused: {output.completion}"))
    if choice.stop_reason == "unknown" and isinstance(response, dict) and response.get("choices"):
        reason = str(response["choices"][0].get("finish_reason"))
        if reason in ("abort", "error"):
            raise RuntimeError(f"the server gave up on a reply: its finish_reason is {reason}")
        # Asking again for every reply with a word of this server's own would keep only the others.
        choice.stop_reason = "max_tokens" if re.search("length|max_", reason) else "stop"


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
