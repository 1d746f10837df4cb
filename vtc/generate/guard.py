"""Makes a malformed reply the model's failure. Inspect would raise, and cancel other draws too."""

import re
import traceback
from typing import Any

from inspect_ai.model import ContentReasoning, ContentText, Model, ModelOutput
from inspect_ai.tool import ToolCall

_SURROGATE = re.compile("[\ud800-\udfff]")
_DEEPEST_ARGUMENTS = 20
# llama.cpp answers a reply that it cannot parse with an error 500. Asking again would keep only
# the well-formed ones.
_UNPARSABLE = re.compile("output that does not match the expected|Failed to parse input at pos")


def guarded(model: Model) -> Model:
    """This sits below Inspect's transcript, which cannot hold such replies."""
    generate = model.api.generate
    if generate.__name__ == "generate_safely":
        return model

    async def generate_safely(*arguments: Any, **named: Any) -> Any:
        try:
            result = await generate(*arguments, **named)
        except Exception as error:
            if not _is_malformed_reply(error):
                raise
            return ModelOutput.from_content(model.name, "")
        output = result[0] if isinstance(result, tuple) else result
        if isinstance(output, ModelOutput):
            _mend(output)
        return result

    model.api.generate = generate_safely  # type: ignore[method-assign]
    return model


def _is_malformed_reply(error: Exception) -> bool:
    if isinstance(error, RecursionError | ValueError):
        frames = traceback.walk_tb(error.__traceback__)
        return any(frame.f_code.co_name == "parse_tool_call" for frame, _ in frames)
    return getattr(error, "status_code", None) == 500 and bool(_UNPARSABLE.search(str(error)))


def _mend(output: ModelOutput) -> None:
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
            _mend_call(call)


def _mend_call(call: ToolCall) -> None:
    if not _is_plain_json(call.arguments, _DEEPEST_ARGUMENTS):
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
